"""Agent Skills and other Markdown documents. They are methods unless the import names another kind."""

import base64
import json
import re
from hashlib import sha256
from pathlib import Path
from typing import Any

from hardwon.errors import InvalidInputError
from hardwon.exchange.formats import columns, steps, yaml_text
from hardwon.exchange.options import Row

MAX_COMPANIONS = 10_000_000
NOTICE_START, NOTICE_END = "<!-- hardwon:begin -->", "<!-- hardwon:end -->"
_FRONTMATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+):(.*(?:\n(?:[ \t-].*|$))*)", re.MULTILINE)


def is_skill(path: Path) -> bool:
    return path.name.lower() == "skill.md"


def slug(text: str) -> str:
    return re.sub("[^a-z0-9]+", "-", text.lower())[:60].strip("-")


def digest(description: str, body: str, files: dict[str, str]) -> str:
    return sha256(json.dumps([description.strip(), body.strip(), files], sort_keys=True).encode()).hexdigest()


def _loose_value(field: re.Match[str]) -> Any:
    """Each field is read by itself, so that one loose line spoils no other."""
    try:
        return next(iter(next(yaml_text.items(field[0]))[1].values()))
    except InvalidInputError, AttributeError:
        return " ".join(field[2].split())


def _frontmatter(source: str) -> dict[str, Any]:
    try:
        fields: Any = next((value for _, value in yaml_text.items(source)), {})
    except InvalidInputError as error:
        if "not YAML" not in str(error):
            raise
        # Many published skills have a colon in an unquoted description, and agents load them.
        fields = {found[1]: _loose_value(found) for found in _FIELD.finditer(source)}
    if not isinstance(fields, dict):
        raise InvalidInputError("its frontmatter must be fields such as name and description.")
    return fields


def _companions(skill: Path) -> dict[str, str]:
    folder = skill.parent.resolve()
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.resolve() == path)
    kept = [
        p
        for p in paths
        if p != folder / skill.name and not any(part.startswith(".") for part in p.relative_to(folder).parts)
    ]
    if sum(path.stat().st_size for path in kept) > MAX_COMPANIONS:
        raise InvalidInputError(f"its companion files are over {MAX_COMPANIONS // 10**6} MB. Move the large ones out.")
    return {path.relative_to(folder).as_posix(): base64.b64encode(path.read_bytes()).decode() for path in kept}


def read(path: Path, source: str, kind: str) -> Row:
    top = _FRONTMATTER.match(source)
    fields, body = _frontmatter(top[1]) if top else {}, source[top.end() if top else 0 :].strip()
    if body.startswith(NOTICE_START):
        body = body.partition(NOTICE_END)[2].strip()
    files, description = _companions(path) if is_skill(path) else {}, str(fields.get("description") or "").strip()
    if not (body or description):
        return Row(str(path), left_out="it has no text")
    row, stated = Row(str(path), marks=["document", *columns.marks(fields)]), fields.get("metadata")
    ours = (
        {key: stated.pop(key) for key in list(stated) if str(key).startswith("hardwon-")}
        if isinstance(stated, dict)
        else {}
    )
    if stated == {}:
        del fields["metadata"]
    if "hardwon-id" in ours:
        edited = ours.get("hardwon-digest") != digest(description, body, files)
        row.marks += ["exported", "edited"] if edited else ["exported"]
        if not edited and "hardwon-frontmatter" in ours:  # it had to be altered to be valid
            fields = _frontmatter(str(ours["hardwon-frontmatter"]))
            description = str(fields.get("description") or "").strip()
    heading, found = steps.outline(body[:1_000_000])
    name = str(fields.get("name") or (path.resolve().parent.name if is_skill(path) else path.stem))
    row.record = {
        "kind": kind,
        "id": ours.get("hardwon-id") or slug(name) or "runbook",
        "title": ours.get("hardwon-title") or (name if is_skill(path) else str(fields.get("title") or heading or name)),
        "text": f"{description}\n\n{body}".strip(),
        "metadata": {"frontmatter": fields} if fields else {},
        "provenance": {"sources": [{"uri": path.resolve().as_uri(), "digest": digest(description, body, files)}]},
    }
    if kind == "method":
        row.record |= {"steps": found, "files": files}
    elif kind == "episode":  # it is never revised, so a changed file is another episode
        del row.record["id"]
        row.marks.remove("document")
    return row
