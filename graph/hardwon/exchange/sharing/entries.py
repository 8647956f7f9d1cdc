"""What one shared file holds: a record, a decision on one, or word that one was erased."""

from typing import Annotated, Any, Literal, TypedDict

from pydantic import ConfigDict, Field, JsonValue, with_config

from hardwon.core import drafts
from hardwon.ledger import Ruling, View, digest
from hardwon.records.base import Access, Model, Name, Time
from hardwon.records.kinds import Kind, Outcome
from hardwon.records.node import Node
from hardwon.records.state import Status

Ref = Annotated[str, Field(pattern=r"^[^\x00-\x1f\x7f]{1,256}~[0-9a-f]{8}$")]
"""A record's id and a digest. Two people may give one id to different records, and the digest tells them apart."""
Action = Literal[Ruling, "concluded", "inherited"]


@with_config(ConfigDict(extra="forbid"))
class Ruled(TypedDict, total=False):
    """The fields of a state that decisions set. Null clears one."""

    status: Status | None
    crystallized: bool | None
    override: bool | None
    pinned: bool | None
    retracted: bool | None
    proposal: bool | None
    cleared: bool | None
    confirmed: bool | None
    replacement: Ref | None
    outcome: Outcome | None
    checked: bool | None
    claimed: Outcome | None


@with_config(ConfigDict(extra="forbid"))
class Marks(Ruled, total=False):
    """The state that a record had when it was written, where another store could not work it out."""

    edited: bool
    reworded: bool
    drafted: bool
    written_up: bool
    external: bool
    access: Access
    day: Annotated[str, Field(pattern=r"^\d{4}-(0[1-9]|1[0-2])-[0-3]\d$")]
    receipted: bool
    corroborates: Ref | None


class SharedRecord(Model):
    record: Ref
    kind: Kind
    author: Name
    written: Time
    marks: Marks = Field(default_factory=lambda: Marks())
    content: dict[str, JsonValue] = Field(description="Its links, and its baseline, name records as `record` does.")


class SharedDecision(Model):
    decision: Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]
    on: Ref
    step: int = Field(description="One more than the decisions on that record which its maker knew. The highest wins.")
    action: Action
    by: Name
    at: Time
    reason: str | None = Field(description="Null once it has been erased.")
    sets: Ruled
    dismisses: list[Ref] = Field(default=[], description="The sides of a conflict that it dismissed or scoped.")


class SharedErasure(Model):
    erased: Ref
    with_later_versions: bool


Entry = SharedRecord | SharedDecision | SharedErasure


def suffix(kind: str, content: dict[str, Any], written: str) -> str:
    """An episode leaves without most of its content, so it goes by the time at which it was written."""
    said = {name: value for name, value in drafts.substance(content).items() if name != "baseline"}
    return "~" + digest(kind, written if kind == "episode" else said)[:8]


def ref_of(node: Node) -> str:
    ending = suffix(node.kind, node.written, node.state.written_at or node.state.recorded_at)
    return node.id.removesuffix(ending) + ending


def plain_id(ref: str) -> str:
    return ref.rpartition("~")[0]


def node_of(view: View, ref: str) -> Node | None:
    """A record has its plain id here, unless another had that first. An erased one cannot be told from another."""
    node = view.get(ref) or view.get(plain_id(ref))
    return node if node and node.lane and ref_of(node) == ref else None
