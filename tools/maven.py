"""Java libraries from Maven, kept in the user's cache."""

import os
import subprocess
from pathlib import Path

from filelock import FileLock

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "hardwon")
POM = """<project><modelVersion>4.0.0</modelVersion><groupId>hardwon</groupId><artifactId>fetch</artifactId>
<version>1</version><dependencies><dependency><groupId>{}</groupId><artifactId>{}</artifactId>
<version>{}</version></dependency></dependencies></project>"""


class FetchError(Exception):
    pass


def jars(group: str, artifact: str, version: str) -> Path:
    """The folder that holds the artifact and all that it needs."""
    folder = CACHE / f"{artifact}-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "lib").exists():
            (folder / "pom.xml").write_text(POM.format(group, artifact, version))
            command = "mvn -q -B dependency:copy-dependencies -DoutputDirectory=partial -DincludeScope=runtime".split()
            if (done := subprocess.run(command, cwd=folder, capture_output=True, text=True)).returncode:
                raise FetchError(f"mvn could not fetch {artifact} {version}: {done.stdout[-500:]}")
            (folder / "partial").rename(folder / "lib")
    return folder / "lib"
