"""What a recall finds."""

from typing import Literal

from pydantic import Field

from hardwon.curation.conflicts import Conflict
from hardwon.recall.query import Strategy
from hardwon.records.base import Model, Time
from hardwon.records.views import Brief, Stored

Support = Literal["grounded", "inferred", "speculative", "conflicted", "stale"]
Unknown = Literal["not_retrieved", "no_evidence", "conflicting", "out_of_scope"]
Reason = Literal[
    "deprecated",
    "proposal",
    "quarantined",
    "blocked",
    "precondition_failed",
    "transfer_limit",
    "other_context",
    "unproven",
    "closed",
]


class Hit(Stored):
    score: float
    parts: dict[str, float] = Field(description="What the score is the sum of.")
    fit: Literal["fitting", "weak"] = Field(description="A weak hit is only the nearest thing that the space has.")
    applicability: Literal["applies", "unverified"]
    to_check: list[str] = Field(default=[], description="Preconditions and limits that the context could not settle.")
    dated: Time = Field(description="When it happened or was written, or last had fresh support or a success.")
    age_days: int
    freshness: float = Field(description="1 when new or just renewed. It halves with each half-life of the policy.")
    confidence: float | None = Field(default=None, description="A claim's stated confidence, times its freshness.")
    support: Support
    steer: Literal["toward", "away"] | None = None
    caveats: list[Brief] = Field(default=[], description="The gravest five of its `objections`.")
    restated_by: list[str] = Field(default=[], description="Records that say the same, and are not served beside it.")
    passage: str = Field(default="", description="Of an episode's long task, the part that is most like this one.")
    around: list[Brief] = Field(
        default=[], description="The episodes before and after it, when a trajectory was asked for."
    )


class Omitted(Model):
    """A strong match that was held back. A quarantined one is named by id alone."""

    id: str
    reason: Reason
    title: str = ""
    detail: str = ""
    replacement: str | None = None


class Assessment(Model):
    confidence: float = Field(
        description="The chance that the best hit is about the task, within the range that `unknown` allows."
    )
    unknown: Unknown | None = None
    missing_evidence: list[str] = []
    next_action: str


class Findings(Model):
    task: str
    strategy: Strategy
    unasked: bool = False
    held_out: bool = Field(
        default=False, description="The policy held a method back by lot. Report the outcome anyway."
    )
    pinned: list[Hit] = Field(default=[], description="The standing rules of this scope, whatever the task.")
    methods: list[Hit]
    warnings: list[Hit]
    episodes: list[Hit]
    knowledge: list[Hit]
    conflicts: list[Conflict]
    omitted: list[Omitted]
    assessment: Assessment
    notes: list[str] = Field(default=[], description="What was masked, left unread or left out.")
    receipt: str
