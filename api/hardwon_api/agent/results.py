"""What the agent is given, and what it gives back."""

from typing import Literal, get_args

from hardwon.records.base import Model
from pydantic import Field

Mechanism = Literal[
    "memory", "attention", "review", "reflection", "prediction", "self_state", "planning", "options", "perspectives",
    "mood", "person", "narrative", "goals",
]  # fmt: skip
MECHANISMS: tuple[Mechanism, ...] = get_args(Mechanism)
DEFAULT_MECHANISMS: tuple[Mechanism, ...] = ("memory", "attention", "goals", "reflection")
"""docs/benchmarks.md has the measurements behind this choice."""
Wanted = Literal["answer", "plan", "hypothesis", "critique", "method"]
Status = Literal["answered", "speculative", "needs_input", "conflict", "refused", "failed"]


class Budget(Model):
    calls: int = Field(default=8, ge=1, description="To the model, for one task.")
    context: int = Field(default=3000, ge=200, description="Tokens that attention may put before the model.")
    reply: int = Field(default=2000, ge=1, description="Tokens in one reply.")
    seconds: float = Field(default=120, gt=0, description="For one call.")


class Result(Model):
    kind: Literal[Wanted, "uncertainty", "escalation"]
    status: Status = Field(description="It is `speculative` unless it cites a record or rests on a tool's result.")
    text: str
    citations: list[str] = Field(description="The records that it cites, and that a receipt shows it was served.")
    open_points: list[str]
    confidence: float = Field(description="The recall's, or 0 if there is no answer.")
    fired: list[str] = Field(description="The mechanisms that had an effect on this task.")
    grounded: bool | None = Field(description="Whether its account of its own workings is true. Null if it gave none.")
    calls: int
    tokens: int
    conversation: str
    episode: str = Field(description="Pass it to `conclude` once you know how this turned out.")
    trace: str
    wrote: list[str] = Field(default=[], description="The other records that it stored.")


class Idled(Model):
    worked: list[Result]
    closed: list[str] = Field(description="The gaps that it filled.")
    stopped: str
