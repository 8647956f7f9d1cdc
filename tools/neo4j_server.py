"""A real Neo4j on loopback, for tests, benchmarks and trying things out.

`python -m tools.neo4j_server` keeps one running until interrupted. Neo4j is GPL-3.0: it runs as a separate program,
and none of it ships with Hardwon.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tools import maven

VERSION = os.environ.get("NEO4J_TEST_VERSION", "2026.08.1")
SMALL = "2g"
FOR_TESTS = (  # a short-lived server never repays the full compiler, or the checking of its classes
    "-XX:TieredStopAtLevel=1",
    "-XX:Tier3InvocationThreshold=60",
    "-XX:ReservedCodeCacheSize=240m",
    "-XX:+UseSerialGC",
    "-Xms1g",
    "-Xmn400m",
    "-XX:+IgnoreUnrecognizedVMOptions",  # only Linux has the next one
    "-XX:+UseTransparentHugePages",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
)
FOR_BENCHMARKS = ("--add-modules=jdk.incubator.vector",)  # Lucene compares vectors with it
TEST_SETTINGS = {
    "dbms.cypher.min_replan_interval": "1h",  # else a small, growing database plans every query again and again
    "internal.dbms.bolt.netty_server_shutdown_quiet_period": "0",
}
OPENED = ("java.nio", "java.io", "sun.nio.ch", "java.util.concurrent")


class NoNeo4jError(Exception):
    pass


def _quiet(version: str) -> dict[str, str]:
    """Settings that stop Neo4j from reporting usage or announcing itself. An unknown key would stop the start."""
    release = tuple(map(int, version.split(".")[:2]))
    keys = ["dbms.usage_report.enabled", "server.bolt.telemetry.enabled", "client.allow_telemetry"]
    if release >= (2025, 11):
        keys.append("dbms.fleet_manager.enabled")
    if release >= (2026, 5):
        keys.append("server.fleet_discovery.enabled")
    return dict.fromkeys(keys, "false")


def _jars(version: str) -> Path:
    try:
        return maven.jars("org.neo4j", "neo4j", version)
    except maven.FetchError as error:
        raise NoNeo4jError(error) from None


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    """Neo4j from its Maven artifact. It can be killed and started again on the same data."""

    def __init__(
        self, home: Path, port: int = 0, version: str = VERSION, heap: str = SMALL, cache: str = "512m"
    ) -> None:
        java = Path(os.environ["JAVA_HOME"], "bin", "java") if "JAVA_HOME" in os.environ else shutil.which("java")
        if not (java and shutil.which("mvn")):
            raise NoNeo4jError("Set NEO4J_TEST_URI, start Docker, or install Java 25 and Maven.")
        jars, address = _jars(version), f"127.0.0.1:{port or free_port()}"
        self.home, self.uri = home, f"bolt://{address}"
        settings = _quiet(version) | {
            "server.default_listen_address": "127.0.0.1",
            "server.bolt.enabled": "true",
            "server.bolt.listen_address": address,
            "server.bolt.advertised_address": address,
            "server.http.enabled": "false",
            "dbms.security.auth_enabled": "false",
            "server.memory.pagecache.size": cache,
            "db.tx_log.preallocate": "false",
        }
        if heap == SMALL:
            settings |= TEST_SETTINGS
        (home / "conf").mkdir(parents=True, exist_ok=True)
        (home / "conf" / "neo4j.conf").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        with zipfile.ZipFile(jars / f"neo4j-{version}.jar") as jar:
            renamed = "org/neo4j/server/Neo4jCommunity.class" in jar.namelist()
        self._command = [
            str(java),
            f"-Xmx{heap}",
            *(FOR_TESTS if heap == SMALL else FOR_BENCHMARKS),
            "-Dfile.encoding=UTF-8",
            "-Dio.netty.tryReflectionSetAccessible=true",
            *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED),
            "--enable-native-access=ALL-UNNAMED",
            "-cp",
            f"{jars}/*",
            f"org.neo4j.server.{'Neo4jCommunity' if renamed else 'CommunityEntryPoint'}",
            f"--home-dir={home}",
            f"--config-dir={home / 'conf'}",
            "--console-mode",
        ]

    def start(self) -> None:
        log = self.home / "console.log"
        with log.open("w") as output:
            self.process = subprocess.Popen(self._command, stdout=output, stderr=subprocess.STDOUT)
        deadline = time.monotonic() + 300
        while "Started." not in log.read_text():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise NoNeo4jError(f"Neo4j did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.1)

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


@contextmanager
def _container() -> Iterator[str]:
    from testcontainers.community.neo4j import Neo4jContainer

    container = Neo4jContainer(f"neo4j:{VERSION}", username="neo4j", password="hardwon-test")
    for key, value in _quiet(VERSION).items():
        container.with_env("NEO4J_" + key.replace("_", "__").replace(".", "_"), value)
    os.environ.update(NEO4J_USERNAME="neo4j", NEO4J_PASSWORD="hardwon-test")
    with container:
        yield container.get_connection_url()


@contextmanager
def neo4j(home: Path | None = None, port: int = 0, **sizes: str) -> Iterator[str]:
    """The address of NEO4J_TEST_URI if set, else of a container where Docker runs, else of the Maven artifact."""
    if uri := os.environ.get("NEO4J_TEST_URI"):
        yield uri
    elif shutil.which("docker") and not subprocess.run(["docker", "info"], capture_output=True).returncode:
        with _container() as uri:
            yield uri
    else:
        with tempfile.TemporaryDirectory() as scratch:
            server = Server(home or Path(scratch), port, **sizes)
            server.start()
            try:
                yield server.uri
            finally:
                server.stop() if home else server.kill()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with neo4j(Path(".neo4j").absolute(), int(os.environ.get("NEO4J_PORT", 7687))) as address:
            login = "NEO4J_PASSWORD=hardwon-test " if os.environ.get("NEO4J_PASSWORD") == "hardwon-test" else ""
            print(f"Neo4j is running. Try: {login}hardwon --store {address} demo --keep\nCtrl-C stops it.", flush=True)
            signal.pause()
    except NoNeo4jError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass
