"""A run of an agent, as every format of messages and traces is read into it, and the episode that it becomes."""

import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from hardwon.search.text import excerpt

LONGEST_TASK = 99_000  # with the note of what was cut, it is within the limit on a task
UNNAMED = "(unnamed tool)"
_OF_A_TEXT_PART = {"type", "text", "annotations", "citations", "cache_control"}
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:?) (-?\d+)$", re.MULTILINE | re.IGNORECASE)
_OUTPUT = re.compile(r"^(?:Final o|O)utput:\n?", re.MULTILINE)
_STATED_ERROR = re.compile(
    r"(?i:error(?:: | (?:executing|calling|invoking|running|while) ))"
    r"|[A-Z]\w*(?:Error|Exception): |Traceback \(most recent call last\)|apply_patch verification failed"
)


def prose(content: Any) -> str:
    """A message's text, whether it is a string or a list of parts."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(prose, content)))
    if isinstance(content, dict):
        return prose(content.get("text") or content.get("content") or content.get("parts"))
    return "" if content is None else str(content)


def loaded(value: Any) -> Any:
    """Exports often hold an object as JSON text."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def with_exit_code(said: str) -> tuple[str, bool]:
    """OpenAI's shell tools put a command's exit code in a few lines above its output."""
    output = _OUTPUT.search(said, 0, 300)
    code = _EXIT_CODE.search(said, 0, output.start() if output else 300)
    return said[output.end() :] if output and code else said, bool(code and int(code[1]))


def _is_only_text(part: Any) -> bool:
    return isinstance(part, str) or (isinstance(part, dict) and "text" in part and part.keys() <= _OF_A_TEXT_PART)


def result_text(content: Any) -> str:
    """The words of a result that is all text, and the JSON of any other."""
    parts = content if isinstance(content, list) else [content]
    return (
        prose(content) if content is None or all(map(_is_only_text, parts)) else json.dumps(content, ensure_ascii=False)
    )


def states_failure(content: Any) -> bool:
    """For a format that has no flag for it. A result that only mentions errors is no failure."""
    if isinstance(fields := loaded(said := result_text(content)), dict):
        codes = [str(each.get("exit_code") or 0) for each in (fields, fields.get("metadata")) if isinstance(each, dict)]
        is_flagged = fields.get("status") in ("error", "failed") or False in (fields.get("success"), fields.get("ok"))
        return is_flagged or set(codes) != {"0"} or any(map(fields.get, ("error", "isError", "is_error")))
    return bool(_STATED_ERROR.match(said)) or with_exit_code(said)[1]


def invocation(name: str, arguments: Any) -> dict[str, Any]:
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return {"name": name, "arguments": None if arguments is None else excerpt(text)}


def episode(task: str, reply: str, calls: list[dict[str, Any]], model: str | None, **fields: Any) -> dict[str, Any]:
    """One that states no outcome has the outcome `unknown`."""
    access = "direct" if any(not call.get("error") for call in calls) else "indirect"
    record = {
        "kind": "episode",
        "task": excerpt(task.strip(), LONGEST_TASK),
        "text": excerpt(reply).strip(),
        "actions": [call["name"] for call in calls],
        "provenance": {"tool_invocations": calls, "ground_truth_access": access, "model": model},
    }
    return record | {name: value for name, value in fields.items() if value}


@dataclass
class Run:
    requests: list[str] = field(default_factory=list)
    replies: list[str] = field(default_factory=list)
    calls: list[dict[str, Any]] = field(default_factory=list)
    model: str | None = None
    skipped: Counter[str] = field(default_factory=Counter)
    """What it held that an episode has no place for, by sort."""
    _waiting: list[tuple[Any, dict[str, Any]]] = field(default_factory=list)

    def say(self, role: str, text: str) -> None:
        role = role.strip().casefold()
        if text and role in ("user", "human"):
            self.requests.append(text)
        elif text and role in ("assistant", "agent", "ai", "model"):
            self.replies.append(text)
        elif text:
            self.skipped[f"messages with the role {role[:40]!r}"] += 1

    def skip(self, sort: object) -> None:
        self.skipped[f"parts of type {str(sort)[:40]!r}"] += 1

    def call(self, id: Any, name: str, arguments: Any) -> None:
        self.calls.append(invocation(name, arguments))
        self._waiting.append((id, self.calls[-1]))

    def _place_of(self, id: Any, name: str | None) -> int | None:
        """By id. Where one of the two has none, it is the oldest call of that tool that still waits."""
        waiting = list(enumerate(self._waiting))
        by_id = (place for place, (own, _) in waiting if id and own == id)
        in_order = (place for place, (own, call) in waiting if not (id and own) and name in (None, call["name"]))
        return next(by_id, next(in_order, None))

    def answer(self, id: Any, content: Any, failed: bool | None = None, name: str | None = None) -> None:
        """A result whose call is not in the file shows a call all the same."""
        if (place := self._place_of(id, name)) is None:
            self.call(id, name or UNNAMED, None)
        _, call = self._waiting.pop(-1 if place is None else place)
        result = excerpt(result_text(content))
        if states_failure(content) if failed is None else failed:
            call["error"] = result or "(no output)"
        else:
            call["result"] = result

    def episode(self, task: str = "", **fields: Any) -> dict[str, Any]:
        """Without a task of its own, the first request is the task."""
        first = next(iter(self.requests), "")
        kept = (bool(first) and task in ("", first)) + bool(self.replies)
        self.skipped["messages besides each run's task and last reply"] += len(self.requests + self.replies) - kept
        return episode(task or first, next(reversed(self.replies), ""), self.calls, self.model, **fields)
