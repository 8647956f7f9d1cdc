"""A record's fields as lines for a reader. A field is shown unless it is named here as one that is not."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from hardwon.records.base import Record
from hardwon.records.conditions import Condition
from hardwon.records.kinds import Claim, Episode, Method

NOT_SHOWN = {
    *("id", "kind", "title", "links", "metadata", "provenance", "occurred_at", "review_by", "receipt", "trajectory"),
    *("outcome", "judgment", "cost", "integration_cost", "ids_state", "cluster", "commit", "changes"),
}
"""What a hit's heading says already, and what is about the record and no part of what it says."""
_PLAIN = ("text", "task", "rationale", "failed_pattern", "definition", "missing", "intake")
_LAST = ("context", "tags")
_LABELS = {
    "preconditions": "Needs",
    "dependencies": "Uses",
    "resource_profile": "May cost",
    "expected_outputs": "Gives",
    "failure_modes": "Can fail",
    "decision_pivots": "If",
    "transfer_limits": "Does not carry over to",
    "triggering_conditions": "When",
    "observed_harm": "Harm",
    "corrected_approach": "Instead",
    "context": "Where",
}


def _text(value: Any) -> str:
    if isinstance(value, Condition):
        return value.in_full()
    if isinstance(value, BaseModel):
        return _text(value.model_dump(exclude_defaults=True))
    if isinstance(value, dict):
        return ", ".join(f"{key}={item}" for key, item in value.items())
    return f"{value:%Y-%m-%d}" if isinstance(value, datetime) else str(value)


def _lines(record: Record, name: str, value: Any) -> Iterator[str]:
    label = _LABELS.get(name) or name.replace("_", " ").capitalize()
    if name in _PLAIN:
        yield value
    elif isinstance(record, Method) and name == "steps":
        yield from (f"{number}. {step}" for number, step in enumerate(record.steps_to_show(), 1))
    elif name in ("tags", "files"):
        yield f"{label}: {', '.join(value)}"
    elif isinstance(value, list):
        yield from (f"{label}: {_text(item)}" for item in value)
    else:
        yield f"{label}: {_text(value)}"


def details(record: Record, to_check: Collection[str] = ()) -> Iterator[str]:
    """All that the record says, less the conditions in `to_check`, which the caller lists itself."""
    fields = dict(record)
    if isinstance(record, Episode):
        fields["actions"] = ", ".join(record.attempted()) or []  # by name: arguments and results stay out of prompts
    if isinstance(record, Method):
        fields["preconditions"] = [each for each in record.preconditions if each.in_full() not in to_check]
    if isinstance(record, Claim) and record.subject and record.attribute and record.value is not None:
        yield record.text
        yield record.prose()[0]
        fields = {
            name: value for name, value in fields.items() if name not in ("text", "subject", "attribute", "value")
        }
    defaults = type(record).model_fields
    for name in sorted(fields, key=lambda name: (name not in _PLAIN, name != "steps", name in _LAST)):
        if name not in NOT_SHOWN and fields[name] not in (None, "", [], {}, defaults[name].default):
            yield from _lines(record, name, fields[name])
