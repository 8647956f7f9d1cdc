"""Lists of messages, in the shape of any maker's API. Each module here reads one shape into a `Run`."""

from typing import Any

from hardwon.exchange.formats.messages import chat, langchain, pydantic_ai, responses
from hardwon.exchange.formats.runs import Run

_SHAPES = (chat, pydantic_ai, langchain, responses)


def are_messages(value: Any) -> bool:
    if not (isinstance(value, list) and value and all(isinstance(each, dict) for each in value)):
        return False
    roles = [each.get("role") for each in value]  # agents may go by their own names, but not all of them do
    return all(map(is_message, value)) and any(role is None or str(role).casefold() in chat.SPEAKERS for role in roles)


def is_message(value: dict[str, Any]) -> bool:
    return any(shape.recognises(value) for shape in _SHAPES)


def read(messages: list[dict[str, Any]]) -> Run:
    run = Run()
    for message in messages:
        next(shape for shape in _SHAPES if shape.recognises(message)).read(run, message)
    return run
