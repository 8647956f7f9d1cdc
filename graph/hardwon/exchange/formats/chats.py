"""OpenAI-style message lists, as episodes."""

import json
from collections.abc import Iterator
from typing import Any

from hardwon.search.text import excerpt

LONGEST_TASK = 99_000  # with the note of what was cut, it is within the limit on a task
_OWN = ("id", "trajectory", "task_class", "stage", "diagnosis", "context", "tags", "occurred_at", "cost", "metrics")


def prose(content: Any) -> str:
    """A message's text, whether it is a string or a list of parts."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(prose, content)))
    if isinstance(content, dict):
        return prose(content.get("text") or content.get("content") or content.get("parts"))
    return "" if content is None else str(content)


def invocation(name: str, arguments: Any) -> dict[str, Any]:
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return {"name": name, "arguments": None if arguments is None else excerpt(text)}


def answer(call: dict[str, Any], content: Any) -> None:
    result = excerpt(prose(content) or content or "")
    call["error" if result.lower().startswith("error") else "result"] = result


def episode(task: str, reply: str, calls: list[dict[str, Any]], model: str | None, **fields: Any) -> dict[str, Any]:
    """What every trace format becomes. One that states no outcome has the outcome `unknown`."""
    access = "direct" if any(not call.get("error") for call in calls) else "indirect"
    record = {
        "kind": "episode",
        "task": excerpt(task.strip(), LONGEST_TASK),
        "text": excerpt(reply).strip(),
        "actions": [call["name"] for call in calls],
        "provenance": {"tool_invocations": calls, "ground_truth_access": access, "model": model},
    }
    return record | {name: value for name, value in fields.items() if value}


def _messages(value: Any) -> Any:
    return value.get("messages") if isinstance(value, dict) else value


def recognises(value: Any) -> bool:
    messages = _messages(value)
    return (
        isinstance(messages, list)
        and bool(messages)
        and all(isinstance(each, dict) and "role" in each for each in messages)
    )


def _calls(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    calls, waiting = [], list[tuple[Any, dict[str, Any]]]()
    for message in messages:
        older = [message["function_call"]] if message.get("function_call") else []
        for call in message.get("tool_calls") or message.get("calls") or older:
            function = call.get("function", call)
            calls.append(invocation(function["name"], function.get("arguments", function.get("args"))))
            waiting.append((call.get("id"), calls[-1]))
        if message["role"] in ("tool", "function") and waiting:
            place = next((place for place, (id, _) in enumerate(waiting) if id == message.get("tool_call_id")), 0)
            answer(waiting.pop(place)[1], message.get("content", message.get("text")))
    return calls


def records(value: Any) -> Iterator[dict[str, Any]]:
    messages, rest = _messages(value), dict(value) if isinstance(value, dict) else {}
    said = {
        role: [text for each in messages if each["role"] == role and (text := prose(each))]
        for role in ("user", "assistant")
    }
    fields = {name: rest.pop(name) for name in _OWN if name in rest}
    fields |= {name: str(fields[name]) for name in ("id", "trajectory") if name in fields}
    if "task_id" in rest:
        fields.setdefault("trajectory", f"task-{rest['task_id']}")
    success = rest.pop("success") if isinstance(rest.get("success"), bool) else None
    outcome = rest.pop("outcome", None) or {True: "success", False: "failure", None: "unknown"}[success]
    task, model = str(rest.pop("task", None) or next(iter(said["user"]), "")), rest.pop("model", None)
    metadata = {key: each for key, each in rest.items() if key not in ("messages", "tools", "kind")}
    yield episode(
        task,
        next(reversed(said["assistant"]), ""),
        _calls(messages),
        model,
        outcome=outcome,
        metadata=metadata,
        **fields,
    )
