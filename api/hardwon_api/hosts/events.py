"""What every host's hooks come down to."""

from dataclasses import dataclass
from typing import Any, Literal

Moment = Literal["start", "prompt", "before_call", "after_call", "reply", "stop", "abort", "end"]


@dataclass(frozen=True)
class Event:
    moment: Moment
    conversation: str
    agent: str = ""
    """A subagent's id. It has a context of its own, so it may be told what its parent already was."""
    text: str = ""
    """The prompt, or the model's reply."""
    forgot: bool = False
    """At a start: the host has cleared or compacted the conversation."""
    continued: bool = False
    """At a stop: a hook has already sent the model back once."""
    tool: str = ""
    arguments: Any = None
    output: str = ""
    failed: bool = False
    model: str | None = None


@dataclass
class Answer:
    context: str = ""
    """For the model."""
    message: str = ""
    """For the person."""
    request: str = ""
    """Sends the model back with this, in place of stopping."""
