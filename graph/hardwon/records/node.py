"""A node of the graph: content that never changes, and a state that the ledger projects."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypedDict, get_args

from hardwon.credentials import mask
from hardwon.records.base import Access, LinkType, Position, Record, first_line
from hardwon.records.kinds import EPISODIC, KINDS, Judgment, Outcome

Status = Literal["candidate", "promoted", "deprecated"]
ValidationState = Literal["nascent", "contested", "corroborated", "crystallized", "revised"]
Trust = Literal["external", "internal", "verified"]
Marks = dict[str, bool]
"""A set of ids, as a map, so that an event can add or drop one without repeating the rest."""


class State(TypedDict, total=False):
    """Opaque ids, enums, numbers and times only. A key that is false or empty is left out."""

    kind: str
    digest: str
    author: str
    recorded_at: str
    links: dict[str, list[str]]
    screened: bool  # its credentials were masked before it was written
    masked: list[str]  # the fields that held any
    changed_at: int  # the position of the last event that changed its standing
    # Standing
    status: Status
    validation_state: ValidationState
    crystallized: bool
    replacement: str
    override: str  # the note that gives the reason
    promoted_at: int
    shown: list[str]  # the warnings that its promotion settled
    reinstated_at: int  # when a curator brought it back, against any ruling made before
    retracted: bool
    erased: bool
    # Versions
    version: int
    proposal: bool
    successors: Marks
    # Provenance
    trust: Trust
    external: bool
    released: bool
    quarantined: bool
    undermined: bool
    cleared: bool  # a curator has ruled that it stands without its retracted parent
    began_at: str
    speaker: str  # whose words the author says these are
    confirmed: bool
    credited: str
    origin: str
    origin_at: str
    originator: str
    asserted: bool
    hops: int
    position: Position
    access: Access
    flags: Marks
    corroborates: str
    # What other records say of it
    warnings: Marks
    objections: dict[str, str]
    corroborations: Marks
    conflicts: Marks
    restates: str
    # Evidence, on a method
    track: dict[str, Any]
    lessons: dict[str, int]
    degraded: bool
    verdict: Literal["ready", "failing"]
    # Evidence, on an episode
    outcome: Outcome
    judgment: Judgment
    best: str
    surprise: float
    counted: bool
    day: str  # the day on which it counts as a trial
    receipted: bool  # a recall by its author had served all that it used
    trial_of: list[str]
    # Ideas and claims
    novelty: float
    renewed_at: str
    # Curation
    reviewed_at: str
    declined: str  # the verdict that a curator has seen and left
    drafted: bool  # written by consolidation
    snoozed_until: str
    # Conflicts
    cause: str
    members: Marks
    resolution: str
    kept: str
    # Consolidation
    distilled: str  # the draft or concept that this record went into
    cursor: int
    missed_until: str
    askers: Marks  # on a lacuna, the actors whose recalls it came of
    disowned_until: str  # on an actor, the time up to which its recalls were retracted
    llm_problem: str
    figures: dict[str, int]
    # Tokens
    barred: Marks  # the spaces from which its actor was erased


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

    @property
    def kind(self) -> str:
        return self.state["kind"]

    @property
    def position(self) -> int:
        return self.state.get("changed_at", self.seq)

    @cached_property
    def written(self) -> dict[str, Any]:
        """What its author wrote. Earlier releases stored credentials, so theirs are masked here."""
        if self.state.get("screened") or self.kind not in _WITH_TEXT:
            return self.raw
        return mask(self.raw)

    @cached_property
    def content(self) -> dict[str, Any]:
        """The same, with an outcome that was attached later."""
        if self.raw and (outcome := self.state.get("outcome", "unknown")) != self.raw.get("outcome", "unknown"):
            return self.written | {"outcome": outcome}
        return self.written

    @property
    def masked_fields(self) -> list[str]:
        if self.state.get("screened"):
            return self.state.get("masked", [])
        return [name for name, value in self.written.items() if value != self.raw[name]]

    @cached_property
    def record(self) -> Record:
        return KINDS[self.kind].model_validate({**self.content, "id": self.id})

    @property
    def headline(self) -> str:
        """As `record.headline()`, but without parsing the record when its title or text will do."""
        return self.content.get("title") or first_line(self.content.get("text", "")) or self.record.headline()

    def targets(self, *types: str) -> list[str]:
        links = self.state.get("links", {})
        return [to for type_ in types for to in links.get(type_, ())]

    @cached_property
    def lane(self) -> str | None:
        """Where it is indexed. Each lane is searched apart, so that no crowd in one starves another."""
        state = self.state
        if self.kind not in KINDS or state.get("erased"):
            return None
        if state.get("retracted") or state.get("successors"):
            return "past"
        if state.get("quarantined"):
            return "quarantined"
        if state.get("proposal") or state.get("status") == "deprecated":
            return "held"
        return home_lane(self.kind)

    @property
    def live(self) -> bool:
        return self.lane in LIVE_LANES

    @property
    def obstacle(self) -> str | None:
        """Why it is blocked, if it is. What is blocked is never served as advice."""
        if self.state.get("undermined"):
            return "it rests on a record that was retracted or deprecated"
        if "severe" in self.state.get("objections", {}).values():
            return "a severe objection stands against it"
        return None

    @property
    def concern(self) -> str | None:
        """The weightiest reason for which it awaits a curator."""
        state = self.state
        if self.kind == "conflict":
            return None if state.get("resolution") else "suspicion" if state["cause"] == "suspected" else "conflict"
        if self.lane == "quarantined":
            return "quarantined"
        if self.lane == "held":
            return "proposal" if state.get("proposal") else None
        if not self.live:
            return None
        if state.get("degraded"):
            return "degraded"
        if state.get("undermined") or "evidence_withdrawn" in state.get("flags", ()):
            return "undermined"
        if state.get("status") == "candidate" and state.get("verdict") not in (None, state.get("declined")):
            return state["verdict"]
        if state.get("reviewed_at"):
            return None
        if self.kind == "objection" and self.content.get("severity") == "severe" and self.targets("about"):
            return "objection"
        if state.get("restates"):
            return "restatement"
        if "wrong_credit" in state.get("flags", ()):
            return "wrong_credit"
        return "surprise" if state.get("surprise", 0) >= 0.5 else None

    @property
    def slots(self) -> dict[str, str]:
        """Every key by which a store can find it."""
        derived = {"kind": self.kind, "author": self.state.get("author"), "concern": self.concern}
        derived["status"] = self.state.get("status") if self.lane not in (None, "past") else None
        return self.keys | {slot: value for slot, value in derived.items() if value}


_WITH_TEXT = {*KINDS, "note", "source"}
KEYS = ("fingerprint", "family", "trial", "dated")
SLOTS = ("kind", "author", "concern", "status", *KEYS)
LIVE_LANES = ("method", "anti_pattern", "episode", "idea", "knowledge")
ANCESTRY = ("derived_from", "supersedes")
RELIANCE = (*ANCESTRY, "depends_on")
EDGE_TYPES = (*get_args(LinkType), "cites", "attributed_to")


def home_lane(kind: str) -> str:
    return "episode" if kind in EPISODIC else kind if kind in LIVE_LANES else "knowledge"
