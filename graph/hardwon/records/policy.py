"""The rules of a space that a curator can change."""

from typing import Annotated

from pydantic import Field

from hardwon.records.base import Model, Name, Words

Share = Annotated[float, Field(ge=0, le=1)]


class Policy(Model):
    threshold: Share = Field(
        default=0.6, description="The success rate that a method's trials must prove before it can be promoted."
    )
    class_thresholds: dict[str, Share] = Field(
        default={}, description="Thresholds for methods of a given `task_class`, in place of `threshold`."
    )
    breadth: int = Field(
        default=5, ge=1, le=20, description="On how many different tasks, or days, a method must have been tried."
    )
    auto_promote: bool = Field(
        default=False,
        description="Promote a method as soon as it passes the gate. Its trust does not become `verified`.",
    )
    holdout: float = Field(
        default=0.0,
        ge=0,
        le=0.5,
        description="The share of recalls from which the best method is held back by lot, to measure whether it helps.",
    )
    trusted: list[Name] = Field(
        default=[], description="Domains, URL prefixes and paths whose content is not quarantined."
    )
    relevance_floor: Share = Field(
        default=0.2, description="Recall ignores a record whose match in meaning and wording adds up to less than this."
    )
    half_life_days: float = Field(
        default=180, gt=0, description="The days in which a record's freshness, and a claim's confidence, fall by half."
    )
    receipt_days: int = Field(
        default=90,
        ge=0,
        le=36_500,
        description="After this many days, a receipt loses its text, and says only who was served what and when.",
    )
    receipt_expiry_days: int = Field(
        default=365, ge=0, le=36_500, description="After this many days, a receipt is deleted."
    )
    distil_after: int = Field(
        default=3,
        ge=2,
        le=20,
        description="How many similar episodes consolidation needs to write a method or a warning.",
    )
    nli: bool = Field(
        default=False,
        description="Look for contradictions with a natural language inference model. It needs the `models` extra.",
    )
    shapes: Words | None = Field(default=None, description="House rules: SHACL Core shapes, in Turtle.")
