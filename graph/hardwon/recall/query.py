"""One question, embedded and ready to search with."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from hardwon import text
from hardwon.embedding import Vectors
from hardwon.ledger import Space
from hardwon.reading import Filters
from hardwon.records.base import Context

Strategy = Literal["best", "explore", "adversarial"]


@dataclass(frozen=True)
class Query:
    task: str
    vector: Vectors
    terms: text.Terms
    context: Context
    limit: int
    now: datetime
    strategy: Strategy
    proven_only: bool
    rerank: bool
    filters: Filters

    @classmethod
    def of(
        cls,
        space: Space,
        task: str,
        context: Context,
        limit: int,
        as_of: datetime | None,
        strategy: Strategy,
        proven_only: bool,
        rerank: bool,
        filters: Filters,
    ) -> Query:
        terms = text.query_terms(text.hashed(text.words(task[:20_000])))
        now = as_of or datetime.now(UTC)
        return cls(task, space.embedder([task])[0], terms, context, limit, now, strategy, proven_only, rerank, filters)
