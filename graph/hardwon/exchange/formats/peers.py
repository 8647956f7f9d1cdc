"""Other memories' files: mem0's `get_all`, MCP's reference memory server, and a backup read as plain records."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from hardwon.exchange.formats import columns
from hardwon.exchange.options import Row
from hardwon.records.kinds import KINDS

_SCOPES = ("user_id", "agent_id", "run_id")


def recognises(value: Any) -> bool:
    if not isinstance(value, dict) or "kind" in value:
        return False
    shapes = (
        {"memory", "id"},
        {"entityType", "name"},
        {"relationType", "from", "to"},
        {"relationship", "source", "target"},
    )
    return any(shape <= value.keys() for shape in shapes)


def _valid_until(expiration_date: str | None) -> str | None:
    """mem0 serves a memory until that day has ended, in UTC."""
    return expiration_date and (date.fromisoformat(expiration_date[:10]) + timedelta(days=1)).isoformat()


def rows(place: str, value: dict[str, Any]) -> Iterator[Row]:
    return (Row(place, record) for record in _records(value))


def _records(value: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if "memory" in value:
        metadata = value.get("metadata") or {}
        rest = {
            key: each
            for key, each in value.items()
            if each and key not in ("id", "memory", "metadata", "categories", *_SCOPES)
        }
        yield {
            "kind": "claim",
            "text": value["memory"],
            "tags": value.get("categories") or [],
            "context": {key: value[key] for key in _SCOPES if value.get(key)},
            "occurred_at": value.get("updated_at") or value.get("created_at"),
            "valid_until": _valid_until(value.get("expiration_date") or metadata.get("expiration_date")),
            "metadata": metadata | {"mem0": rest | {"id": value["id"]}},
        }
    elif "entityType" in value:
        yield {"kind": "concept", "title": value["name"], "definition": value["entityType"]}
        for observation in value.get("observations") or ():
            yield {"kind": "claim", "subject": value["name"], "text": observation}
    else:
        # A subject may have many relations of one type, so they are not given as an attribute's rival values.
        subject, verb, other = (
            value.get(a) or value[b]
            for a, b in (("from", "source"), ("relationType", "relationship"), ("to", "target"))
        )
        yield {
            "kind": "claim",
            "subject": subject,
            "text": f"{subject} {verb.replace('_', ' ')} {other}",
            "metadata": {"relation": verb, "to": other},
        }


class Backup:
    def __init__(self) -> None:
        self._erased: set[str] = set()

    def rows(self, place: str, line: dict[str, Any]) -> Iterator[Row]:
        node = line.get("node")
        if not node or (state := node["state"])["kind"] not in KINDS:
            return
        if state.get("erased"):
            self._erased.add(node["id"])
            return
        record = node["content"] | {"id": node["id"], "kind": state["kind"]}
        if "outcome" in state:
            record["outcome"] = state["outcome"]
        record["links"] = [link for link in record.get("links", ()) if link["to"] not in self._erased]
        yield Row(place, record, columns.marks(state))
