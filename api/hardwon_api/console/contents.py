"""All that a record holds as lines of text, so that nothing is approved unseen."""

import base64
import json
from collections.abc import Iterator
from difflib import unified_diff
from hashlib import sha256
from typing import Any

from hardwon.records.base import Record
from hardwon.records.stored import content_of

SHOWN_APART = {"title", "text", "steps", "links", "provenance", "outcome"}


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _file(encoded: str) -> str:
    try:
        return base64.b64decode(encoded).decode()
    except ValueError:
        return f"(It is not text. The SHA-256 of its base64 is {sha256(encoded.encode()).hexdigest()}.)"


def parts(record: Record) -> dict[str, list[str]]:
    """By field. A condition shows its test as well as its words."""
    content, found = content_of(record), dict[str, list[str]]()
    for name, value in content.items():
        if name == "files":
            found |= {f"file {path}": [_file(encoded)] for path, encoded in value.items()}
        elif name.endswith(("conditions", "limits")):
            found[name] = [condition.in_full() for condition in getattr(record, name)]
        elif isinstance(value, dict):
            found[name] = [f"{key}: {as_text(each)}" for key, each in value.items()]
        else:
            found[name] = [*map(as_text, value)] if isinstance(value, list) else [as_text(value)]
    return found


def _lines(record: Record) -> Iterator[str]:
    found = parts(record) | {
        "links": [f"{link.type} {link.to}" for link in record.links if link.type != "supersedes"],
        "provenance": [f"source {source.uri}" for source in record.provenance.sources],
    }
    found["provenance"] += ["synthetic"] if record.provenance.synthetic else []
    if isinstance(value := getattr(record, "value", None), str):  # so that 10 and "10" differ
        found["value"] = [json.dumps(value, ensure_ascii=False)]
    for name, items in sorted(found.items()):
        label = "step" if name == "steps" else name
        yield from (f"{label}: {line}" for item in items for line in item.split("\n"))


def diff(old: Record, new: Record) -> list[str]:
    lines = list(unified_diff([*_lines(old)], [*_lines(new)], lineterm="", n=1))[2:]
    return [line for line in lines if not line.startswith("@@")]
