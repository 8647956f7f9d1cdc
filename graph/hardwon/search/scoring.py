"""BM25 and its blend with cosine. Both stores score through here, so their answers agree."""

from collections.abc import Iterable
from math import log, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Match = tuple[str, int, float, float]
"""The fields of a candidate."""
K1, B = 2.0, 0.6
LEXICAL_WEIGHT = 0.25


class Candidate(NamedTuple):
    id: str
    part: int
    cosine: float
    lexical: float


class Found(NamedTuple):
    """A lane's best candidates, and how many of its records have a learned entry."""

    candidates: list[Candidate]
    learned_share: float


class Totals(NamedTuple):
    """A lane's entries, their length in terms, its records, and its learned entries."""

    size: int
    length: int
    records: int
    learned: int

    @property
    def mean_length(self) -> float:
        return max(1.0, self.length / self.size)


def term_weights(frequencies: Iterable[int], entries: int) -> Floats:
    """Each query term's idf, scaled so that scores compare across queries and across lanes of any size."""
    idf = [log((entries + 1) / (frequency + 0.5)) for frequency in frequencies]
    scale = sqrt(log((entries + 1) / 0.5) * max(sum(idf), 1e-9))
    return np.array([each / scale for each in idf], dtype=np.float32)


def saturation(counts: NDArray[Any], lengths: NDArray[Any], mean_length: float) -> Floats:
    """How much a term that occurs `counts` times in entries of these lengths is worth."""
    worth: Floats = counts * (K1 + 1) / (counts + (lengths * (K1 * B / mean_length) + K1 * (1 - B)))
    return worth


def blend(cosine: Any, lexical: Any) -> Any:
    return cosine + LEXICAL_WEIGHT * lexical


def top(scores: NDArray[Any], count: int) -> NDArray[np.intp]:
    """The places of the highest scores, in no order."""
    return scores.argpartition(-count)[-count:] if len(scores) > count else np.arange(len(scores))


def best(matches: Iterable[Match], count: int, totals: Totals) -> Found:
    ranked = sorted(matches, key=lambda match: -blend(match[2], match[3]))
    return Found([*map(Candidate._make, ranked[:count])], totals.learned / max(1, totals.records))
