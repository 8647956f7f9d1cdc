"""A message with a role, as in OpenAI's Chat Completions. Other makers put their tool calls among its parts."""

from typing import Any

from hardwon.exchange.formats.messages import anthropic, bedrock, gemini
from hardwon.exchange.formats.runs import UNNAMED, Run, prose

_HOLDS = {"content", "parts", "text", "tool_calls", "calls", "function_call"}
_OF_A_RECORD = {"kind", "title", "steps"}
SPEAKERS = ("user", "assistant", "system", "developer", "tool", "function", "model", "human", "ai")


def recognises(message: dict[str, Any]) -> bool:
    """A row of a table may have a column `role` too."""
    if not isinstance(message.get("role"), str) or message.keys() & _OF_A_RECORD:
        return False
    return message["role"] in SPEAKERS or bool(message.keys() & _HOLDS)


def _text_of(run: Run, part: Any) -> str:
    """The words of a part. A tool's call or result goes into the run instead."""
    if not isinstance(part, dict):
        return prose(part)
    if any(maker.read(run, part) for maker in (anthropic, bedrock, gemini)):
        return ""
    if part.get("type") == "text" or ("text" in part and not part.get("thought") and part.get("type") != "reasoning"):
        return prose(part)
    run.skip(part.get("type") or next(iter(part), "empty"))
    return ""


def read(run: Run, message: dict[str, Any]) -> None:
    content = next((message[key] for key in ("content", "parts", "text") if message.get(key) is not None), None)
    if message["role"] in ("tool", "function") and "parts" not in message:
        failed = {"error": True, "success": False}.get(str(message.get("status")))
        run.answer(message.get("tool_call_id"), content, failed, message.get("name"))
        return
    before = len(run.calls)
    said = [_text_of(run, part) for part in (content if isinstance(content, list) else [content])]
    run.say(message["role"], "\n".join(filter(None, said)))
    for invalid in message.get("invalid_tool_calls") or ():
        run.call(id := object(), invalid.get("name") or UNNAMED, invalid.get("args"))
        run.answer(id, invalid.get("error") or "Its arguments could not be read.", failed=True)
        before += 1
    if len(run.calls) > before:  # LangChain repeats in `tool_calls` the calls that are among the parts
        return
    older = [message["function_call"]] if message.get("function_call") else []
    for call in message.get("tool_calls") or message.get("calls") or older:
        tool = call.get("function") or call.get("custom") or call
        run.call(call.get("id"), tool["name"], tool.get("arguments", tool.get("args", tool.get("input"))))
