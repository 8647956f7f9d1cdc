"""What a recall finds."""

from typing import Literal

from pydantic import Field

from hardwon.curation.conflicts import Conflict
from hardwon.recall.query import Strategy
from hardwon.records.base import Model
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
]


class Hit(Stored):
    score: float
    parts: dict[str, float] = Field(description="What the score is the sum of.")
    applicability: Literal["applies", "unverified"]
    to_check: list[str] = Field(default=[], description="Preconditions and limits that the context could not settle.")
    freshness: float = Field(description="1 when new or just renewed. It halves with each half-life of the policy.")
    confidence: float | None = Field(default=None, description="A claim's stated confidence, times its freshness.")
    support: Support
    steer: Literal["toward", "away"] | None = None
    caveats: list[Brief] = Field(default=[], description="The gravest five of its `objections`.")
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
    confidence: float = Field(description="The chance that the space holds an answer, and that it was served.")
    unknown: Unknown | None = None
    missing_evidence: list[str] = []
    next_action: str


class Findings(Model):
    task: str
    strategy: Strategy
    methods: list[Hit]
    warnings: list[Hit]
    episodes: list[Hit]
    knowledge: list[Hit]
    conflicts: list[Conflict]
    omitted: list[Omitted]
    assessment: Assessment
    notes: list[str] = Field(default=[], description="What was masked, left unread or left out.")
    receipt: str
