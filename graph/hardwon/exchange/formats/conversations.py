"""A list of messages as an episode, with what the file says of the run beside it."""

from collections.abc import Iterator
from typing import Any

from hardwon.exchange.formats import messages
from hardwon.exchange.formats.runs import Run, loaded, prose
from hardwon.exchange.options import Row

_OWN = ("id", "trajectory", "task_class", "stage", "diagnosis", "context", "tags", "occurred_at", "cost", "metrics")
_TASKS = ("task", "question", "instruction", "query", "problem_statement", "prompt", "goal", "input")
_VERDICTS = ("success", "is_correct", "correct", "passed", "resolved", "reward")
_REASONS = ("mistake_reason", "failure_reason", "error_reason")
_ANSWERS = ("output", "completion", "response", "choices")


def _lists(value: dict[str, Any]) -> list[str]:
    """The keys that hold its messages. A request's go on in a field such as `output` or `response`."""
    keys = [key for key, each in value.items() if messages.are_messages(each)]
    asked = ["messages"] if "messages" in keys else [key for key in keys if key not in _ANSWERS][:1]
    return asked + [key for key in _ANSWERS if key in keys or (asked and _messages_in(value.get(key)))]


def recognises(value: Any) -> bool:
    """A record of another kind may hold messages as an example."""
    if isinstance(value, dict):
        return value.get("kind") in (None, "episode") and bool(_lists(value))
    return messages.are_messages(value)


def _outcome(rest: dict[str, Any]) -> str:
    """A reward counts only if it is 0 or 1, since the scale of any other is unknown."""
    if stated := rest.pop("outcome", None):
        return str(stated)
    for key in _VERDICTS:
        if rest.get(key) in (0, 1):
            verdict = rest.pop(key) if key == "success" else rest[key]
            return "success" if verdict else "failure"
    return "unknown"


def _taken(rest: dict[str, Any], keys: tuple[str, ...]) -> str:
    return next((rest.pop(key) for key in keys if isinstance(rest.get(key), str) and rest[key]), "")


def rows(place: str, value: Any) -> Iterator[Row]:
    rest = dict(value) if isinstance(value, dict) else {"messages": value}
    run = messages.read([message for key in _lists(rest) for message in _messages_in(rest.pop(key))])
    fields = {name: rest.pop(name) for name in _OWN if name in rest}
    fields |= {name: str(fields[name]) for name in ("id", "trajectory") if name in fields}
    if "task_id" in rest:
        fields.setdefault("trajectory", f"task-{rest['task_id']}")
    fields["diagnosis"] = fields.get("diagnosis") or _taken(rest, _REASONS)
    task, outcome, run.model = _taken(rest, _TASKS), _outcome(rest), _taken(rest, ("model",)) or run.model
    run.skipped["definitions of tools"] += len(rest.pop("tools", None) or ())
    metadata = {key: each for key, each in rest.items() if key != "kind"}
    yield Row(place, run.episode(task, outcome=outcome, metadata=metadata, **fields), skipped=run.skipped)


def _messages_in(value: Any, depth: int = 4) -> list[dict[str, Any]]:
    """Tracers wrap them in many ways, such as `{"messages": [[...]]}` and `{"choices": [{"message": ...}]}`."""
    if isinstance(value, dict) and messages.is_message(value):
        return [value]
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [message for each in inside for message in _messages_in(each, depth - 1)] if depth >= 0 else []


def within(*payloads: Any) -> Run:
    """What the input and output of a span hold of a conversation."""
    return messages.read([message for each in payloads for message in _messages_in(loaded(each))])


def request_in(payload: Any) -> Any:
    """The last thing that the user said in a span's input, or else that input."""
    if requests := within(payload).requests:
        return requests[-1]
    fields = loaded(payload)
    asked = _taken(dict(fields), (*_TASKS, "message")) if isinstance(fields, dict) else ""
    return prose(asked) or payload
