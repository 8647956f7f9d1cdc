"""The rules of a space that a curator can change."""

from typing import Annotated

from pydantic import Field

from hardwon.records.base import Model, Name, Words

Share = Annotated[float, Field(ge=0, le=1)]


class Policy(Model):
    threshold: Share = Field(default=0.6, description="The success rate that a method's lower bound must clear.")
    class_thresholds: dict[str, Share] = Field(default={}, description="Other thresholds, by task class.")
    breadth: int = Field(default=5, ge=1, le=20, description="Distinct tasks, or days, needed for promotion.")
    auto_promote: bool = Field(default=False, description="Promote whatever passes the gate, without crystallizing it.")
    trusted: list[Name] = Field(
        default=[], description="Domains, URL prefixes and paths whose content is not quarantined."
    )
    relevance_floor: Share = Field(
        default=0.2, description="The least match of meaning and wording that recall serves."
    )
    half_life_days: float = Field(default=180, gt=0, description="How fast freshness and a claim's confidence decay.")
    receipt_days: int = Field(
        default=90, ge=0, le=36_500, description="After this, receipts keep only who, what and when."
    )
    receipt_expiry_days: int = Field(default=365, ge=0, le=36_500, description="After this, receipts are deleted.")
    distil_after: int = Field(default=3, ge=2, le=20, description="Like episodes needed for a draft.")
    nli: bool = Field(
        default=False, description="Have consolidation look for contradictions with an NLI model (models extra)."
    )
    shapes: Words | None = Field(default=None, description="House rules: SHACL Core shapes, in Turtle.")
