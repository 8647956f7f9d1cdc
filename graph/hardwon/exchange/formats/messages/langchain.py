"""LangChain's messages: as models, as `messages_to_dict` gives them, or as its `dumps` does."""

from typing import Any

from hardwon.exchange.formats.messages import chat
from hardwon.exchange.formats.runs import Run

_ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant", "tool": "tool", "system": "system"}


def _fields(message: dict[str, Any]) -> dict[str, Any]:
    inner = message.get("kwargs") if "lc" in message else message.get("data")
    return message | inner if isinstance(inner, dict) else message


def recognises(message: dict[str, Any]) -> bool:
    fields = _fields(message)
    return str(fields.get("type")) in _ROLES and "content" in fields and not fields.keys() & {"kind", "title"}


def read(run: Run, message: dict[str, Any]) -> None:
    fields = _fields(message)
    chat.read(run, fields | {"role": _ROLES[fields["type"]]})
