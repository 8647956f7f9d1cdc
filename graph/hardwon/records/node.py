"""A node of the graph: content that never changes, and a state that the ledger projects."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, Literal, get_args

from hardwon.credentials import mask
from hardwon.records import stored
from hardwon.records.base import LinkType, Record, first_line
from hardwon.records.kinds import EPISODIC, KINDS
from hardwon.records.state import State
from hardwon.records.track import Track

LiveLane = Literal["method", "anti_pattern", "episode", "idea", "knowledge"]
Lane = Literal[LiveLane, "held", "quarantined", "past"]
"""A part of the search index. Each is searched apart, so that thousands of episodes cannot push methods out."""


@dataclass
class Node:
    id: str
    seq: int
    state: State
    raw: dict[str, Any] = field(default_factory=dict)
    """The content as it is stored. Only the stores, backups, audits and erasure read it. All else reads `content`."""
    salt: str = ""
    keys: dict[str, str] = field(default_factory=dict)
    """Look-up keys made from the content. They lie outside the ledger, so that erasure can destroy them."""
    derived: dict[object, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    @cached_property
    def kind(self) -> str:
        return self.state.kind

    @property
    def position(self) -> int:
        return self.state.changed_at or self.seq

    @cached_property
    def written(self) -> dict[str, Any]:
        """What its author wrote. Earlier releases stored credentials, so theirs are masked here."""
        if self.state.screened or self.kind not in _WITH_TEXT:
            return self.raw
        return mask(self.raw)

    @cached_property
    def content(self) -> dict[str, Any]:
        """The same, with an outcome that was attached later."""
        if self.raw and (outcome := self.state.outcome or "unknown") != self.raw.get("outcome", "unknown"):
            return self.written | {"outcome": outcome}
        return self.written

    @property
    def masked_fields(self) -> list[str]:
        if self.state.screened:
            return list(self.state.masked)
        return [name for name, value in self.written.items() if value != self.raw[name]]

    @cached_property
    def record(self) -> Record:
        return stored.record_of(self.id, self.kind, self.content)

    @property
    def headline(self) -> str:
        """As `record.headline()`, but without parsing the record when its title or text will do."""
        text = "" if "task" in self.content else self.content.get("text", "")
        return self.content.get("title") or first_line(text) or self.record.headline()

    def targets(self, *types: str) -> list[str]:
        links = self.state.links
        return [to for type_ in types for to in links.get(type_, ())]

    @property
    def mentions(self) -> list[str]:
        """What is shown with it: its warnings, objections and open conflicts, or a conflict's sides."""
        state = self.state
        is_open = (id for id, is_open in state.conflicts.items() if is_open)
        return [*state.warnings, *state.objections, *is_open, *state.members]

    @cached_property
    def track(self) -> Track:
        return Track.of(self.state.track)

    @cached_property
    def lane(self) -> Lane | None:
        """Where it is indexed. A node that is no record, or was erased, is not."""
        state = self.state
        if self.kind not in KINDS or state.erased:
            return None
        if state.retracted or state.successors:
            return "past"
        if state.quarantined:
            return "quarantined"
        if state.proposal or state.status == "deprecated":
            return "held"
        return home_lane(self.kind)

    @property
    def index_lane(self) -> Lane | None:
        """An exchange with no outcome is set aside, or a question that is often asked would crowd out real runs."""
        is_exchange = self.lane == "episode" and EXCHANGE in self.raw.get("tags", ())
        return "past" if is_exchange and self.state.outcome in (None, "unknown") else self.lane

    @cached_property
    def live(self) -> bool:
        return self.lane in LIVE_LANES

    @property
    def obstacle(self) -> str | None:
        """Why it is blocked, if it is. What is blocked is never served as advice."""
        if self.state.undermined:
            return "it rests on a record that was retracted or deprecated"
        if "severe" in self.state.objections.values():
            return "a severe objection stands against it"
        return None

    @property
    def concern(self) -> str | None:
        """The weightiest reason for which it awaits a curator."""
        state = self.state
        if self.kind == "conflict":
            return None if state.resolution else "suspicion" if state.cause == "suspected" else "conflict"
        if self.lane == "quarantined":
            return "quarantined"
        if self.lane == "held":
            return "proposal" if state.proposal else None
        if not self.live:
            return None
        if state.degraded:
            return "degraded"
        if state.undermined or "evidence_withdrawn" in state.flags:
            return "undermined"
        if state.status == "candidate" and state.verdict not in (None, state.declined):
            return state.verdict
        if state.reviewed_at:
            return None
        if self.kind == "objection" and self.content.get("severity") == "severe" and self.targets("about"):
            return "objection"
        if state.restates:
            return "restatement"
        if "wrong_credit" in state.flags:
            return "wrong_credit"
        return "surprise" if (state.surprise or 0) >= 0.5 else None

    @property
    def slots(self) -> dict[str, str]:
        """Every key by which a store can find it."""
        derived = {"kind": self.kind, "author": self.state.author, "concern": self.concern}
        status = "checked" if self.state.checked else self.state.status
        derived["status"] = status if self.lane not in (None, "past") else None
        return self.keys | {slot: value for slot, value in derived.items() if value}


_WITH_TEXT = {*KINDS, "note", "source"}
KEYS = ("fingerprint", "family", "trial", "dated", "title", "pinned", "git_commit", "task")
EXCHANGE = "hardwon-ask"
"""The tag of the episodes and traces that `ask` writes."""
EVER_PINNED = "yes"
"""The key stays when a record is unpinned, so that a recall as of an earlier time still finds it."""
SLOTS = ("kind", "author", "concern", "status", *KEYS)
LIVE_LANES: tuple[LiveLane, ...] = get_args(LiveLane)
ANCESTRY = ("derived_from", "supersedes")
RELIANCE = (*ANCESTRY, "depends_on")
EDGE_TYPES = (*get_args(LinkType), "cites", "attributed_to")


def once_per_node[T](derive: Callable[[Node], T]) -> Callable[[Node], T]:
    """For what follows from a node alone. Later reads share the result, so nothing may change it."""

    @wraps(derive)
    def kept(node: Node) -> T:
        if derive not in node.derived:
            node.derived[derive] = derive(node)
        result: T = node.derived[derive]
        return result

    return kept


def home_lane(kind: str) -> LiveLane:
    if kind in EPISODIC:
        return "episode"
    return kind if kind in LIVE_LANES else "knowledge"
