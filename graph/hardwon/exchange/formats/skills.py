"""Agent Skills and Markdown runbooks, as methods."""

import base64
import json
import re
from hashlib import sha256
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from hardwon.errors import InvalidInputError
from hardwon.exchange.formats import yaml_text
from hardwon.exchange.options import Row

MAX_COMPANIONS = 10_000_000
NOTICE_START, NOTICE_END = "<!-- hardwon:begin -->", "<!-- hardwon:end -->"
_FRONTMATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_NUMBERED_HEADING = re.compile(r"(?:(?:step|phase)\s+\d+[:.)]?|\d+[.)])\s*[-\u2013\u2014]?\s*(.+)", re.IGNORECASE)
_PROCEDURE = re.compile("step|workflow|process|procedure|instruction|checklist|how to|quick start", re.IGNORECASE)


def is_skill(path: Path) -> bool:
    return path.name.lower() == "skill.md"


def slug(text: str) -> str:
    return re.sub("[^a-z0-9]+", "-", text.lower())[:60].strip("-")


def digest(description: str, body: str, files: dict[str, str]) -> str:
    return sha256(json.dumps([description.strip(), body.strip(), files], sort_keys=True).encode()).hexdigest()


def _frontmatter(source: str) -> dict[str, Any]:
    try:
        fields: Any = next((value for _, value in yaml_text.items(source)), {})
    except InvalidInputError as error:
        if "not YAML" not in str(error):
            raise
        # Many published skills have a colon in an unquoted description, and agents load them.
        fields = dict(re.findall(r"^([\w-]+):[ \t]*(.+)$", source, re.MULTILINE))
    if not isinstance(fields, dict):
        raise InvalidInputError("its frontmatter must be fields such as name and description.")
    return fields


def _outline(body: str) -> tuple[str, list[str]]:
    """The first heading, and the steps: numbered headings, else the numbered list that reads most like a procedure."""
    tokens = MarkdownIt().parse(body)
    headings: list[str] = []
    lists: list[tuple[bool, list[str]]] = []
    numbered = False
    for place, token in enumerate(tokens):
        if token.type == "heading_open":
            headings.append(tokens[place + 1].content)
        elif token.level == 0 and token.type.endswith("_list_open"):
            procedure = bool(headings and _PROCEDURE.search(headings[-1]))
            numbered = token.type == "ordered_list_open" or (procedure and len(headings[-1]) < 15)
            lists += [(procedure, [])] if numbered else []
        elif numbered and token.type == "inline" and token.level == 3 and tokens[place - 2].type == "list_item_open":
            lists[-1][1].append(token.content)
    by_heading = [found[1] for heading in headings if (found := _NUMBERED_HEADING.fullmatch(heading))]
    best = max(lists, key=lambda each: each[0], default=(False, []))
    return next(iter(headings), ""), by_heading if len(by_heading) > 1 else best[1]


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


def read(path: Path, source: str) -> Row:
    top = _FRONTMATTER.match(source)
    fields, body = _frontmatter(top[1]) if top else {}, source[top.end() if top else 0 :].strip()
    if body.startswith(NOTICE_START):
        body = body.partition(NOTICE_END)[2].strip()
    files, description = _companions(path) if is_skill(path) else {}, str(fields.get("description") or "").strip()
    if not (body or description):
        raise InvalidInputError("it is empty.")
    row, stated = Row(str(path), marks=["document"]), fields.get("metadata")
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
    heading, steps = _outline(body[:1_000_000])
    name = str(fields.get("name") or (path.resolve().parent.name if is_skill(path) else path.stem))
    row.record = {
        "kind": "method",
        "id": ours.get("hardwon-id") or slug(name) or "runbook",
        "title": ours.get("hardwon-title") or (name if is_skill(path) else str(fields.get("title") or heading or name)),
        "text": f"{description}\n\n{body}".strip(),
        "steps": steps,
        "files": files,
        "metadata": {"frontmatter": fields} if fields else {},
        "provenance": {"sources": [{"uri": path.resolve().as_uri(), "digest": digest(description, body, files)}]},
    }
    return row
