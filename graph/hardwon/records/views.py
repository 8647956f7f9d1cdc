"""A record as the store serves it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field, PlainValidator

from hardwon.records import kinds
from hardwon.records.base import Access, Link, Model, Position, Record, Time
from hardwon.records.kinds import AnyRecord, Cost, Judgment, Outcome
from hardwon.records.state import Status, Trust, ValidationState


class TrackRecord(Model):
    trials: int = Field(default=0, description="First attempts at one task on one day, in operation.")
    successes: int = 0
    low: float = Field(default=0.0, description="An anytime-valid 95% lower bound on the success rate.")
    high: float = 1.0
    checked: int = Field(default=0, description="Trials checked against ground truth.")
    attempts: int = Field(default=0, description="Operational outcomes, retries included.")
    rehearsals: int = Field(default=0, description="Simulated, dry-run and shadow outcomes. They never promote.")
    cost: Cost = Field(default={}, description="The mean, by resource.")


class Attribution(Model):
    """Provenance as the evidence bears it out. What was declared is in `record.provenance`."""

    originator: str = ""
    asserted: bool = Field(
        default=False, description="The author named the originator, and no curator has confirmed it."
    )
    origin: str = Field(default="", description="The first record of its chain.")
    parents: list[str] = []
    hops: int = 0
    epistemic_position: Position = "heterologous"
    ground_truth_access: Access = "indirect"


class Brief(Model):
    """A record by name. The title is empty when it is erased or quarantined."""

    id: str
    kind: str
    title: str
    author: str
    standing: str


if TYPE_CHECKING:

    class _FieldsOfAnyKind(  # type: ignore[misc]
        kinds.Method,
        kinds.AntiPattern,
        kinds.Episode,
        kinds.Trace,
        kinds.Claim,
        kinds.Origin,
        kinds.Concept,
        kinds.Idea,
        kinds.Goal,
        kinds.Lacuna,
        kinds.Objection,
        kinds.Benchmark,
    ):
        """So that a type checker accepts `stored.steps` and refuses `stored.stepz`."""

        kind: Any
        outcome: Any
        judgment: Any

else:
    _FieldsOfAnyKind = Model


class Stored(_FieldsOfAnyKind):
    """The fields of `record` can be read from here too, as in `stored.steps`."""

    id: str
    kind: str
    title: str = ""
    text: str = ""
    author: str
    recorded_at: Time
    position: int = Field(description="Where in the ledger its standing last changed. Pass it to a decision as `seen`.")
    version: int = 1
    status: Status | None = None
    validation_state: ValidationState
    trust: Trust
    quarantined: bool = False
    retracted: bool = False
    erased: bool = False
    degraded: bool = False
    blocked: bool = Field(
        default=False, description="It rests on a withdrawn record or has a severe objection, so recall omits it."
    )
    proposal: bool = False
    pinned: bool = Field(default=False, description="It comes with every recall in its scope.")
    synthetic: bool = False
    superseded_by: list[str] = []
    replacement: str | None = None
    override: str | None = Field(default=None, description="Why a curator promoted it past a failing gate.")
    flags: list[str] = []
    masked: list[str] = Field(default=[], description="The fields in which a credential was replaced by `<masked>`.")
    attribution: Attribution
    links: list[Link] = []
    warned_by: list[str] = []
    objections: list[str] = []
    conflicts: list[str] = Field(default=[], description="The ids of unsettled conflicts that it is part of.")
    track: TrackRecord | None = None
    outcome: Outcome | None = None
    claimed: Outcome | None = Field(default=None, description="If its outcome was checked: what its author had said.")
    judgment: Judgment | None = None
    prediction_error: float | None = None
    novelty: float | None = None
    near_twin: Brief | None = Field(
        default=None, description="From `add`: an earlier record that says nearly the same."
    )
    record: AnyRecord | None = Field(default=None, description="Absent when erased, or quarantined from this caller.")

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name.startswith("_") or self.record is None:
                raise AttributeError(name)
            return getattr(self.record, name)


class Page[T](Model):
    """Iterating over it gives its items."""

    items: list[T]
    cursor: int | str | None = Field(
        default=None, description="Pass it as `after` for the next page. Null on the last."
    )

    @classmethod
    def cut[S](cls, found: Iterable[S], limit: int, show: Callable[[S], T], place: Callable[[S], int | str]) -> Self:
        """The first of what was found. If there is more, the cursor is the place of the last one shown."""
        taken = list(islice(found, limit + 1))
        return cls(items=[*map(show, taken[:limit])], cursor=place(taken[limit - 1]) if taken[limit:] else None)

    def __iter__(self) -> Iterator[T]:  # type: ignore[override]
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> T:
        return self.items[index]


Given = Annotated[
    Record | Stored | Mapping[str, Any], PlainValidator(lambda given: given, json_schema_input_type=AnyRecord)
]
"""A record on its way in. `kinds.parse` checks it, so that an error can name it."""
Limit = Annotated[int, Field(ge=1, le=10_000)]
Cursor = Annotated[int, Field(ge=0, lt=2**62)]
