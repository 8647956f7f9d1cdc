"""One request, embedded and ready to search with."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from hardwon.core.reading import Filters
from hardwon.records.base import Context
from hardwon.search import text
from hardwon.search.embedding import Embedder, Vectors
from hardwon.search.windows import Window

Strategy = Literal["best", "explore", "adversarial"]
PerSection = Annotated[int, Field(ge=1, le=200)]


class Probe(NamedTuple):
    """One window of a request."""

    text: str
    pasted: bool
    vector: Vectors
    terms: text.Terms


def probes(embedder: Embedder, windows: Iterable[Window]) -> list[Probe]:
    windows = list(windows)
    vectors = embedder([window.text for window in windows])
    return [
        Probe(*window, vector, text.query_terms(text.hashed(text.words(window.text))))
        for window, vector in zip(windows, vectors, strict=True)
    ]


@dataclass(frozen=True)
class Query:
    task: str
    probes: list[Probe]
    context: Context
    limit: int
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    strategy: Strategy = "best"
    proven_only: bool = False
    rerank: bool = False
    filters: Filters = field(default_factory=Filters)
    only_fitting: bool = False
    pitfalls: bool = True
    """Whether a pitfall may be served for its meaning. For an error or a command, only its own may be."""
