"""What the ledger says of a node, as one class for each concern.

A concern serves twice. `State` has the fields of them all, so `node.state.retracted` reads one. And an instance with
only some fields given, such as `Standing(status="promoted")`, is the patch of an event. In a patch, None and False
remove a field, and a mapping changes only the keys that it names.

A state holds ids, enums, numbers and times, and never text, so that erasure leaves the ledger whole. A field's name
and its default are part of the stored format.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from operator import or_
from types import MappingProxyType
from typing import Any, Literal, Self, dataclass_transform

from hardwon.records.base import Access, Position
from hardwon.records.kinds import Judgment, Outcome

Status = Literal["candidate", "promoted", "deprecated"]
ValidationState = Literal["nascent", "contested", "corroborated", "crystallized", "revised"]
Trust = Literal["external", "internal", "verified"]
Verdict = Literal["ready", "failing"]
Cause = Literal["declared", "challenge", "value", "warning", "fork", "suspected"]
Resolution = Literal["keep", "scope", "dismiss"]
Gravity = Literal["low", "medium", "severe", "challenge", "qualification"]
LlmProblem = Literal["unreachable", "nonsense"]
Flag = Literal[
    "ungrounded",
    "relayed",
    "unearned_panlogous",
    "use_without_receipt",
    "wrong_credit",
    "judgment_disputed",
    "evidence_withdrawn",
    "since_retracted",
]
IdSet = Mapping[str, bool | None]
"""A set as a mapping, so that a patch can add an id (True) or drop one (None) without repeating the rest."""
_EMPTY: Any = MappingProxyType({})


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Concern:
    """It holds only the fields that it was given. The others read as their defaults."""

    def __init__(self, **fields: Any) -> None:
        if unknown := [name for name in fields if not hasattr(type(self), name)]:
            raise TypeError(f"{type(self).__name__} has no field {unknown[0]!r}")
        self.__dict__.update(fields)

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        """From its JSON, which is neither checked nor copied: a recall reads some sixty states."""
        concern = cls.__new__(cls)
        object.__setattr__(concern, "__dict__", stored)
        return concern

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("Only an event changes a state. Use `Change.update`.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Concern) and vars(self) == vars(other)

    def __or__(self, other: Concern) -> State:
        """Two patches as one."""
        merged = vars(self) | vars(other)
        for name, value in vars(self).items():
            if isinstance(value, dict) and isinstance(merged[name], dict):
                merged[name] = value | merged[name]
        return State.of(merged)


class Identity(Concern):
    kind: str = ""
    digest: str = ""
    author: str = ""  # the id of an actor's node
    recorded_at: str = ""
    links: Mapping[str, Sequence[str]] = _EMPTY  # the ids that it points at, by type of link
    screened: bool = False  # its credentials were masked before it was written
    masked: Sequence[str] = ()  # the fields that held any
    changed_at: int = 0  # the position of the last event that changed its standing


class Standing(Concern):
    status: Status | None = None
    validation_state: ValidationState = "nascent"
    crystallized: bool = False
    pinned: bool = False
    replacement: str | None = None
    override: str | None = None  # the note with the reason for promoting it past the gate
    promoted_at: int | None = None
    shown: Sequence[str] = ()  # the warnings that its promotion settled
    reinstated_at: int = 0  # when a curator brought it back, against any ruling made before
    retracted: bool = False
    erased: bool = False


class Versions(Concern):
    version: int = 1
    proposal: bool = False
    successors: IdSet = _EMPTY
    rewords: str | None = None  # its parent, if it says the same
    reworded_as: IdSet = _EMPTY


class Trustworthiness(Concern):
    trust: Trust = "internal"
    external: bool = False
    released: bool = False
    quarantined: bool = False
    undermined: bool = False  # it rests on a record that was retracted or deprecated
    cleared: bool = False  # a curator has ruled that it stands without that record
    position: Position = "heterologous"
    access: Access = "indirect"
    flags: Mapping[Flag, bool | None] = _EMPTY


class Authorship(Concern):
    began_at: str = ""
    written_at: str = ""  # in the clone that shared it
    speaker: str | None = None  # whose words the author says these are
    confirmed: bool = False  # a curator has vouched for that
    asserted: bool = False  # no one has yet, for the first record of its chain
    credited: str | None = None
    origin: str = ""
    origin_at: str = ""
    originator: str = ""
    hops: int | None = None
    restates: str | None = None
    drafted: bool = False  # consolidation wrote it
    assigned_to: str | None = None  # on a draft, the actor who was asked to write it up
    written_up: bool = False  # it is that actor's answer
    askers: IdSet = _EMPTY  # on a lacuna, the actors whose recalls it came of


class Reception(Concern):
    """What other records say of it, and it of another."""

    warnings: IdSet = _EMPTY
    objections: Mapping[str, Gravity | None] = _EMPTY
    corroborations: IdSet = _EMPTY
    conflicts: Mapping[str, bool] = _EMPTY  # whether each is open
    corroborates: str | None = None
    renewed_at: str | None = None  # when a claim last had fresh support
    novelty: float | None = None
    remarks: IdSet = _EMPTY  # the notes with feedback on it


class Remark(Concern):
    """On a note that holds the task of a recall."""

    remark_on: str = ""
    helps: bool = False  # the record was missed for that task. Otherwise it was irrelevant to it
    by_curator: bool = False


class Evidence(Concern):
    """On a method."""

    track: Mapping[str, Any] = _EMPTY  # read it as `Node.track`
    lessons: Mapping[str, int] = _EMPTY  # the successes by whose tasks it is found, with their positions
    degraded: bool = False
    verdict: Verdict | None = None
    chapters: int = 0  # how many its history is cut into, once that is long


class Chapter(Concern):
    """On a node that holds a run of one method's episodes. A full one has their `track` and `lessons` too."""

    episodes: Mapping[str, int] = _EMPTY  # each one's place in the run
    breakdown: Mapping[str, Any] = _EMPTY


class Trial(Concern):
    """On an episode."""

    outcome: Outcome | None = None
    checked: bool = False  # CI or a person gave the outcome
    claimed: Outcome | None = None  # what it was until then
    judgment: Judgment | None = None
    best: str | None = None  # the best episode of its trajectory so far
    surprise: float | None = None
    counted: bool = False
    day: str | None = None  # on which it counts
    receipted: bool = False  # a recall by its author had served all that it used
    trial_of: Sequence[str] = ()  # the methods for which it was the first attempt at its task on its day


class Review(Concern):
    reviewed_at: str = ""
    declined: Verdict | None = None  # the verdict that a curator has seen and left
    snoozed_until: str = ""


class Dispute(Concern):
    """On a conflict."""

    cause: Cause = "declared"
    members: IdSet = _EMPTY
    resolution: Resolution | None = None
    kept: str | None = None
    covers: str | None = None  # a claim such that every live one that overlaps it is a side of this conflict alone


class Progress(Concern):
    """Consolidation's. All but the first are on its cursor's node."""

    distilled: str | None = None  # the draft or concept that this record went into
    cursor: int = 0
    missed_until: str = ""
    llm_problem: LlmProblem | None = None
    llm_said: str | None = None  # the note with the server's own message
    figures: Mapping[str, int] = _EMPTY


class Tally(Concern):
    """Of one command or one error in a project."""

    runs: IdSet = _EMPTY  # the latest episodes in which the command failed, or the error was mended
    worked: bool = False
    pitfall: str | None = None


class Admission(Concern):
    barred: IdSet = _EMPTY  # on a token, the spaces from which its actor was erased
    disowned_until: str = ""  # on an actor, the time up to which its recalls were retracted


class State(
    Identity,
    Standing,
    Versions,
    Trustworthiness,
    Authorship,
    Reception,
    Remark,
    Evidence,
    Chapter,
    Trial,
    Review,
    Dispute,
    Progress,
    Tally,
    Admission,
):
    pass


def merged(patches: Iterable[Concern]) -> State:
    return reduce(or_, patches, State())


def unknown_fields(state: State) -> list[str]:
    """Format 2 also had `aged_until`, and its events stay in the ledger."""
    return [name for name in vars(state) if not hasattr(State, name) and name != "aged_until"]
