"""Methods as a folder of Agent Skills. A manifest lists what was written, and nothing else is ever touched."""

import base64
import binascii
import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import sha256
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from hardwon.exchange.formats import skills
from hardwon.exchange.options import Exportable, Exported
from hardwon.records.kinds import Method
from hardwon.records.views import Stored


def _line(text: str) -> str:
    return " ".join(text.replace("<!--", "&lt;!--").split())


def _notice(source: Exportable, stored: Stored) -> Iterator[str]:
    track = f"{stored.track.successes} of {stored.track.trials} trials succeeded" if stored.track else ""
    yield f"Status: {stored.status}{', degraded' if stored.degraded else ''}; {track}."
    yield f"First from {stored.attribution.originator}. Id: {stored.id}."
    if stored.override:
        yield f"Promoted by override: {stored.override}"
    for warning in map(source.get, stored.warned_by):
        if warning.record and not warning.quarantined:
            instead = f" Instead: {warning.corrected_approach}" if warning.corrected_approach else ""
            yield f"Warning: {warning.record.headline()}.{instead}"
    for conflict in source.conflicts(record=stored.id) if stored.conflicts else ():
        yield f"In conflict with: {'; '.join(side.title for side in conflict.sides if side.id != stored.id)}"


def _body(method: Method, description: str) -> str:
    sections: dict[str, list[Any]] = {
        "Preconditions": method.preconditions,
        "Steps": method.steps_to_show(),
        "Decision points": method.decision_pivots,
        "Expected outputs": method.expected_outputs,
        "Known failure modes": method.failure_modes,
        "Does not carry over to": method.transfer_limits,
        "Needs": method.dependencies,
    }
    lists = (
        f"## {heading}\n\n"
        + "\n".join(f"{f'{n}.' if heading == 'Steps' else '-'} {item}" for n, item in enumerate(items, 1))
        for heading, items in sections.items()
        if items
    )
    return "\n\n".join([method.text.removeprefix(description).strip(), *lists]).strip()


def _safe(name: str) -> bool:
    parts = PurePosixPath(name).parts
    return (
        bool(parts)
        and not set(name) & set("\\:")
        and not any(part.startswith((".", "/")) for part in parts)
        and name.lower() != "skill.md"
    )


def _files(source: Exportable, stored: Stored, method: Method, name: str) -> dict[str, bytes]:
    original: Any = found if isinstance(found := method.metadata.get("frontmatter"), dict) else {}
    stated = str(original.get("description") or "").strip()
    description = (stated or " ".join(f"{method.headline()}. {method.text[:300]}".split()))[:1024].strip()
    files, body = {path: data for path, data in method.files.items() if _safe(path)}, _body(method, stated)
    fields: dict[str, Any] = {"name": name, "description": description}
    fields |= {
        key: original[key]
        for key in ("license", "allowed-tools", "compatibility")
        if isinstance(original.get(key), str) and 0 < len(original[key]) <= 500
    }
    fields["metadata"] = {
        "hardwon-id": stored.id,
        "hardwon-title": method.headline(),
        "hardwon-status": str(stored.status),
        "hardwon-originator": stored.attribution.originator,
        "hardwon-digest": skills.digest(description, body, files),
        **(
            {"hardwon-frontmatter": json.dumps(original, ensure_ascii=False)} if original and original != fields else {}
        ),
    }
    # The reference validator ends the frontmatter at three hyphens anywhere, so they are escaped inside the quotes.
    top = yaml.safe_dump(fields, default_style='"', sort_keys=False, allow_unicode=True, width=10**9).replace(
        "--", "-\\x2D"
    )
    notice = "\n".join(f"> {_line(line)}\n>" for line in _notice(source, stored)).removesuffix("\n>")
    page = [f"---\n{_bare_keys(top)}---\n", skills.NOTICE_START, notice, skills.NOTICE_END, f"\n{body}\n"]
    written = {"SKILL.md": "\n".join(page).encode()}
    for path, data in files.items():
        with suppress(binascii.Error):
            written[path] = base64.b64decode(data)
    return {f"{name}/{path}": data for path, data in written.items()}


def _bare_keys(frontmatter: str) -> str:
    """Simple readers look for `name:` at the start of a line."""
    return "".join(line.replace('"', "", 2) for line in frontmatter.splitlines(keepends=True) if line)


def _skills(source: Exportable, promoted_only: bool, taken: Callable[[str], bool]) -> dict[str, dict[str, bytes]]:
    """Each skill's files, under a name that is not taken."""
    found: dict[str, dict[str, bytes]] = {}
    for stored in source.each(kind="method", status="promoted" if promoted_only else None):
        held = stored.quarantined or stored.proposal or stored.status == "deprecated"
        if isinstance(method := stored.record, Method) and not held and not stored.blocked:
            base = skills.slug(method.headline())[:56].strip("-") or "method"
            names = (base if number == 1 else f"{base}-{number}" for number in count(1))
            name = next(name for name in names if name not in found and not taken(name))
            found[name] = _files(source, stored, method, name)
    return found


def write(source: Exportable, folder: Path, promoted_only: bool) -> Exported:
    folder.mkdir(parents=True, exist_ok=True)
    folder = folder.resolve()
    manifest = folder / f".hardwon-{source.space}.json"
    before: dict[str, str] = json.loads(manifest.read_text("utf-8")) if manifest.is_file() else {}
    ours = {path.partition("/")[0] for path in before}
    found = _skills(source, promoted_only, lambda name: name not in ours and os.path.lexists(folder / name))
    wanted = {path: data for files in found.values() for path, data in files.items()}
    notes, after = [], dict[str, str]()
    for name in sorted(before.keys() | wanted.keys()):
        path = folder / name
        untouched = path.is_file() and sha256(path.read_bytes()).hexdigest() == before.get(name)
        if path.resolve() != path or not path.is_relative_to(folder) or (path.exists() and not untouched):
            notes.append(f"Left {name} as it is: it is not what the last export wrote.")
            after |= {name: before[name]} if name in before else {}
        elif name in wanted:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(wanted[name])
            after[name] = sha256(wanted[name]).hexdigest()
        elif untouched:
            path.unlink()
            for parent in path.relative_to(folder).parents[:-1]:
                with suppress(OSError):  # it still holds something
                    (folder / parent).rmdir()
    manifest.unlink(missing_ok=True)
    manifest.write_text(json.dumps(after, indent=1), "utf-8")
    return Exported(records=len(found), notes=notes)
