"""A record's content as it is stored. Fields that hold their usual value are left out.

What a missing field means is part of the stored format, so it is fixed here and not taken from the models. A model's
default may then change without changing any record that is already stored.
"""

from typing import Any

from hardwon.records.base import Record
from hardwon.records.kinds import KINDS

ABSENT: dict[str, dict[str, Any]] = {
    "method": {"integration_cost": 0.0},
    "episode": {"type": "run", "outcome": "unknown", "stage": "operational"},
    "claim": {"stance": "belief"},
    "goal": {"priority": 0.5, "valence": "approach", "state": "active"},
    "objection": {"force": "objection", "severity": "medium"},
    "benchmark": {"integration_cost": 0.0},
    "provenance": {"ground_truth_access": "indirect", "verifiability_latency": 1.0},
    "condition": {"op": "eq"},
}
"""Never change an entry. A missing field that is not listed is empty, false or null."""
_CONDITIONS = ("preconditions", "transfer_limits", "triggering_conditions")


def _pruned(dumped: dict[str, Any], model: object, sort: str) -> dict[str, Any]:
    for name, absent in ABSENT.get(sort, {}).items():
        if getattr(model, name) == absent:
            dumped.pop(name, None)
        else:
            dumped[name] = getattr(model, name)
    return dumped


def content_of(record: Record) -> dict[str, Any]:
    content = _pruned(
        record.model_dump(mode="json", exclude_defaults=True, exclude={"id", "kind"}), record, record.kind
    )
    if provenance := _pruned(content.pop("provenance", {}), record.provenance, "provenance"):
        content["provenance"] = provenance
    for name in _CONDITIONS:
        for dumped, condition in zip(content.get(name, ()), getattr(record, name, ()), strict=True):
            _pruned(dumped, condition, "condition")
    return content


def in_full(kind: str, content: dict[str, Any]) -> dict[str, Any]:
    """With the values that were left out."""
    fields = ABSENT.get(kind, {}) | content
    fields["provenance"] = ABSENT["provenance"] | content.get("provenance", {})
    for name in _CONDITIONS:
        if name in content:
            fields[name] = [ABSENT["condition"] | condition for condition in content[name]]
    return fields


def record_of(id: str, kind: str, content: dict[str, Any]) -> Record:
    return KINDS[kind].model_validate({**in_full(kind, content), "id": id})
