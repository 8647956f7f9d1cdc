"""Claude Code's transcripts and Codex's rollouts, as an episode for each turn that called a tool."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from hardwon.exchange.formats import turns
from hardwon.exchange.formats.runs import loaded, prose, states_failure, with_exit_code
from hardwon.exchange.options import Row

_CLAUDE_ROWS = frozenset(("user", "assistant", "queue-operation", "attachment", "system", "last-prompt", "ai-title"))
_CLAUDE_KEYS = frozenset(("sessionId", "leafUuid", "snapshot"))
_CODEX_ROWS = frozenset(("session_meta", "turn_context", "response_item", "event_msg"))
_FROM_THE_HOST = re.compile(r"\s*(<[a-z][\w -]*>|# AGENTS\.md instructions|\[Request interrupted|Stop hook feedback)")


@dataclass
class _Turn:
    task: str
    fields: dict[str, Any]
    calls: list[dict[str, Any]] = field(default_factory=list)
    reply: str = ""
    replies: int = 0


class _Session:
    def __init__(self) -> None:
        self.turns: list[_Turn] = []
        self.fields: dict[str, Any] = {}
        self.model: str | None = None
        self._waiting: dict[str, tuple[list[dict[str, Any]], int, str, Any]] = {}

    def prompt(self, said: str, at: Any) -> None:
        if said.strip() and not _FROM_THE_HOST.match(said):
            earlier = self.turns[-1].task if self.turns else ""
            self.turns.append(_Turn(turns.task_of(said, earlier), self.fields | {"occurred_at": at}))

    def _current(self) -> _Turn:
        if not self.turns:
            self.turns.append(_Turn("", dict(self.fields)))
        return self.turns[-1]

    def reply(self, said: str) -> None:
        self._current().reply = said or self._current().reply
        self._current().replies += bool(said)

    def call(self, id: str, name: str, arguments: Any) -> None:
        """Until its result comes, it has neither a result nor an error."""
        calls, kept = self._current().calls, turns.invocation(name, arguments, "", False)
        calls.append({"name": kept["name"], "arguments": kept["arguments"]})
        self._waiting[id] = calls, len(calls) - 1, name, arguments

    def result(self, id: str, output: str, failed: bool) -> None:
        if id in self._waiting:
            calls, place, name, arguments = self._waiting.pop(id)
            calls[place] = turns.invocation(name, arguments, output, failed)


def recognises(row: Any) -> bool:
    if not isinstance(row, dict) or not isinstance(row.get("type"), str) or "kind" in row:
        return False
    is_claude = bool(row.keys() & _CLAUDE_KEYS) and (
        row["type"] in _CLAUDE_ROWS or "-" in row["type"] or "leafUuid" in row
    )
    return is_claude or (row["type"] in _CODEX_ROWS and "payload" in row)


def _claude(session: _Session, row: dict[str, Any]) -> None:
    if row["type"] not in ("user", "assistant") or row.get("isMeta") or row.get("isCompactSummary"):
        return
    session.fields = {"trajectory": row.get("sessionId"), "branch": row.get("gitBranch")}
    session.model = row["message"].get("model") or session.model
    content = row["message"]["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    said = "\n".join(block["text"] for block in blocks if block["type"] == "text")
    if row["type"] == "assistant":
        session.reply(said)
    elif not any(block["type"] == "tool_result" for block in blocks):
        session.prompt(said, row.get("timestamp"))
    for block in blocks:
        if block["type"] == "tool_use":
            session.call(block["id"], block["name"], block.get("input"))
        elif block["type"] == "tool_result":
            session.result(block["tool_use_id"], prose(block.get("content")), bool(block.get("is_error")))


def _codex_result(output: Any) -> tuple[str, bool]:
    """Some of its tools answer in JSON."""
    if isinstance(fields := loaded(output), dict) and isinstance(metadata := fields.get("metadata"), dict):
        return prose(fields.get("output")), bool(metadata.get("exit_code"))
    return with_exit_code(prose(output))[0], states_failure(output)


def _codex(session: _Session, row: dict[str, Any]) -> None:
    item = row["payload"]
    sort = item.get("type") if row["type"] == "response_item" else row["type"]
    if sort == "session_meta":
        session.fields = {"trajectory": item.get("id"), "branch": (item.get("git") or {}).get("branch")}
    elif sort == "turn_context":
        session.model = item.get("model") or session.model
    elif sort == "message" and item["role"] == "user":
        session.prompt(prose(item["content"]), row.get("timestamp"))
    elif sort == "message" and item["role"] == "assistant":
        session.reply(prose(item["content"]))
    elif sort in ("function_call", "custom_tool_call"):
        arguments = item.get("arguments", item.get("input"))
        with suppress(ValueError, TypeError):  # a custom tool takes plain text
            arguments = json.loads(arguments)
        session.call(item["call_id"], item["name"], arguments)
    elif sort in ("function_call_output", "custom_tool_call_output", "local_shell_call_output"):
        session.result(item["call_id"], *_codex_result(item["output"]))
    elif str(sort).endswith("_call"):  # such as a search of the web
        session.call(item.get("call_id", ""), str(sort).removesuffix("_call"), item.get("action"))


def rows(file: str, lines: Iterable[dict[str, Any]]) -> Iterator[Row]:
    session = _Session()
    for row in lines:
        if isinstance(row.get("payload"), dict):
            _codex(session, row)
        elif "message" in row:
            _claude(session, row)
    if not (worked := [each for each in session.turns if each.calls]):
        yield Row(file, left_out="no turn of this conversation called a tool")
        return
    yield Row(file, skipped=Counter({"turns that called no tool": len(session.turns) - len(worked)}))
    for number, turn in enumerate(worked, 1):
        record = turns.episode(turn.task, turn.calls, turn.reply)
        record["provenance"]["model"] = session.model
        record |= {name: value for name, value in turn.fields.items() if value}
        skipped = {
            f"tool calls beyond {turns.MOST_CALLS} in one turn": record["metadata"].get("calls_left_out", 0),
            "messages besides each run's task and last reply": max(0, turn.replies - 1),
        }
        yield Row(f"{file} turn {number}", record, skipped=Counter(skipped))
