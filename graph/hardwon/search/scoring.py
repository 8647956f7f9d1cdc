"""BM25 and its blend with cosine. Both stores score through here, so their answers agree."""

from collections.abc import Iterable, Sequence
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

    @property
    def blend(self) -> float:
        return self.cosine + LEXICAL_WEIGHT * self.lexical


class Totals(NamedTuple):
    """A lane's entries, their length in terms, its records, and its learned entries."""

    size: int
    length: int
    records: int
    learned: int

    @property
    def mean_length(self) -> float:
        return max(1.0, self.length / self.size)

    @property
    def learned_share(self) -> float:
        return self.learned / max(1, self.records)


class Found(NamedTuple):
    """A lane's best candidates, with what it takes to score its other entries in the same way."""

    candidates: list[Candidate]
    totals: Totals
    weights: Floats
    """Of the query's terms."""
    cutoff: float = 0.0
    """No entry that the search left out scores above this."""


def term_weights(frequencies: Iterable[int], entries: int) -> Floats:
    """Each query term's idf, scaled so that scores compare across queries and across lanes of any size."""
    idf = [log((entries + 1) / (frequency + 0.5)) for frequency in frequencies]
    scale = sqrt(log((entries + 1) / 0.5) * max(sum(idf), 1e-9))
    return np.array([each / scale for each in idf], dtype=np.float32)


def saturation(counts: NDArray[Any], lengths: NDArray[Any], mean_length: float) -> Floats:
    """How much a term that occurs `counts` times in entries of these lengths is worth."""
    worth: Floats = counts * (K1 + 1) / (counts + (lengths * (K1 * B / mean_length) + K1 * (1 - B)))
    return worth


def lexical(
    entries: Sequence[NDArray[np.uint32]], terms: NDArray[np.uint32], weights: Floats, totals: Totals
) -> list[float]:
    """BM25 for entries that are given by their terms."""
    lengths = np.array([len(each) for each in entries])
    at, term = np.nonzero(np.concatenate(entries)[:, None] == terms)
    counts = np.zeros((len(entries), len(terms)))
    np.add.at(counts, (np.arange(len(entries)).repeat(lengths)[at], term), 1)
    scores: list[float] = (saturation(counts, lengths[:, None], totals.mean_length) @ weights).tolist()
    return scores


def blend(cosine: Any, lexical: Any) -> Any:
    return cosine + LEXICAL_WEIGHT * lexical


def top(scores: NDArray[Any], count: int) -> NDArray[np.intp]:
    """The places of the highest scores, in no order."""
    return scores.argpartition(-count)[-count:] if len(scores) > count else np.arange(len(scores))


def best(matches: Iterable[Match], count: int, totals: Totals, weights: Floats) -> Found:
    ranked = sorted(matches, key=lambda match: -blend(match[2], match[3]))
    kept = [*map(Candidate._make, ranked[:count])]
    return Found(kept, totals, weights, kept[-1].blend if kept else 0.0)
