"""Pydantic AI's messages, as `all_messages_json` gives them."""

from typing import Any

from hardwon.exchange.formats.runs import Run, prose

_ROLES = {"user-prompt": "user", "text": "assistant", "system-prompt": "system"}


def recognises(message: dict[str, Any]) -> bool:
    return message.get("kind") in ("request", "response") and isinstance(message.get("parts"), list)


def read(run: Run, message: dict[str, Any]) -> None:
    run.model = message.get("model_name") or run.model
    for part in message["parts"]:
        sort, id = part["part_kind"], part.get("tool_call_id")
        if sort in _ROLES:
            run.say(_ROLES[sort], prose(part["content"]))
        elif sort.endswith("tool-call"):
            run.call(id, part["tool_name"], part.get("args"))
        elif sort.endswith("tool-return"):
            run.answer(id, part["content"], part.get("outcome", "success") != "success", part["tool_name"])
        elif sort == "retry-prompt" and part.get("tool_name"):
            run.answer(id, part["content"], True, part["tool_name"])
        else:
            run.skip(sort)
