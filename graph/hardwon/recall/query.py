"""One question, embedded and ready to search with."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field

from hardwon.core.reading import Filters
from hardwon.records.base import Context
from hardwon.search import text
from hardwon.search.embedding import Vectors

Strategy = Literal["best", "explore", "adversarial"]
PerSection = Annotated[int, Field(ge=1, le=200)]


@dataclass(frozen=True)
class Query:
    task: str
    vector: Vectors
    context: Context
    limit: int
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    strategy: Strategy = "best"
    proven_only: bool = False
    rerank: bool = False
    filters: Filters = field(default_factory=Filters)

    @cached_property
    def terms(self) -> text.Terms:
        return text.query_terms(text.hashed(text.words(self.task[:20_000])))
