"""An immutable, searchable run of one lane's entries, held in NumPy arrays."""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
import simsimd
from numpy.typing import NDArray

from hardwon.embedding import Vectors
from hardwon.store import scoring
from hardwon.store.base import LEARNED, Candidate, Found
from hardwon.text import Terms

EXACT_UP_TO = 1500  # beyond this, one bit per dimension picks the vectors that are scored in full
SHORTLIST = 600
COMMON = 2000  # a term in more entries than this scores candidates but does not propose them


class Row(NamedTuple):
    number: int
    id: str
    part: int
    vector: bytes
    terms: bytes


class Segment:
    def __init__(self, arrays: dict[str, NDArray[Any]]) -> None:
        self.arrays = arrays
        self.ids: list[str] = orjson.loads(arrays["ids"].tobytes())
        self.rows, self.parts, self.lengths = arrays["rows"], arrays["parts"], arrays["lengths"]
        self.alive = np.ones(len(self.rows), dtype=bool)
        self.drop([])

    @classmethod
    def build(cls, rows: Sequence[Row]) -> "Segment":
        numbers, ids, parts, vector_bytes, term_bytes = zip(*rows, strict=True)
        vectors = np.frombuffer(b"".join(vector_bytes), np.float16).reshape(len(rows), -1)
        lengths = np.array([len(terms) // 4 for terms in term_bytes])
        terms = np.frombuffer(b"".join(term_bytes), np.uint32).astype(np.uint64)
        pairs, counts = np.unique(
            terms << 32 | np.repeat(np.arange(len(rows), dtype=np.uint64), lengths), return_counts=True
        )
        return cls(
            {
                "rows": np.array(numbers),
                "ids": np.frombuffer(orjson.dumps(ids), np.uint8),
                "parts": np.array(parts, np.int32),
                "vectors": vectors,
                "codes": np.packbits(vectors.view(np.int16) > 0, axis=1),
                "lengths": lengths.astype(np.float32),
                "terms": (pairs >> 32).astype(np.uint32),
                "places": pairs.astype(np.int32),
                "counts": counts.clip(max=255).astype(np.uint8),
            }
        )

    @classmethod
    def load(cls, data: bytes) -> "Segment":
        with np.load(io.BytesIO(data)) as archive:
            return cls(dict(archive))

    def dump(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **self.arrays)
        return buffer.getvalue()

    def drop(self, rows: Sequence[int]) -> None:
        places = self.rows.searchsorted(rows).clip(max=len(self.rows) - 1)
        self.alive[places[self.rows[places] == rows]] = False
        self.size = int(np.count_nonzero(self.alive))
        self.total_length = float(self.lengths[self.alive].sum())
        self.learned = int(np.count_nonzero(self.alive & (self.parts == LEARNED)))
        self.records = int(np.count_nonzero(self.alive & (self.parts == 0)))

    def postings(self, terms: Terms) -> list[tuple[NDArray[Any], NDArray[Any]]]:
        """For each term, the places of the live entries that hold it, and how often they do."""
        known, places, counts = self.arrays["terms"], self.arrays["places"], self.arrays["counts"]
        spans = zip(known.searchsorted(terms).tolist(), known.searchsorted(terms, "right").tolist(), strict=True)
        postings = [(places[start:end], counts[start:end]) for start, end in spans]
        if self.size == len(self.rows):
            return postings
        return [(at[live], times[live]) for at, times in postings for live in [self.alive[at]]]

    def _lexical(self, postings: Sequence[Any], weights: scoring.Floats, mean_length: float) -> tuple[Any, Any]:
        """The places that hold any of these terms, repeats included, and every place's BM25."""
        holders, counts = (np.concatenate([each[side] for each in postings]) for side in (0, 1))
        worth = scoring.saturation(counts, self.lengths[holders], mean_length)
        return holders, np.bincount(holders, worth * weights.repeat([len(at) for at, _ in postings]), len(self.rows))

    def best(
        self, vector: Vectors, postings: Sequence[Any], weights: scoring.Floats, mean_length: float, count: int
    ) -> list[Candidate]:
        rare = [i for i, (places, _) in enumerate(postings) if len(places) <= COMMON]
        holders, lexical = np.zeros(0, np.int32), np.zeros(len(self.rows))
        if rare:
            holders, lexical = self._lexical([postings[i] for i in rare], weights[rare], mean_length)
        places: NDArray[Any] = np.arange(len(self.rows))
        vectors = self.arrays["vectors"]
        if len(self.rows) > EXACT_UP_TO:
            places = self._shortlist(vector, holders[scoring.top(lexical[holders], 8 * count)], count)
            vectors, lexical = vectors.take(places, axis=0), lexical[places]
        cosine = np.asarray(simsimd.cdist(vector.astype(np.float16)[None], vectors, "dot"))[0]
        if self.size < len(self.rows):
            cosine[~self.alive[places]] = -np.inf
        if common := [i for i in range(len(postings)) if i not in rare]:  # they weigh little, so only the best get them
            leading = scoring.top(scoring.blend(cosine, lexical), 12 * count)
            places, cosine, lexical = places[leading], cosine[leading], lexical[leading]
        for i in common:
            holders, counts = postings[i]
            at = np.minimum(holders.searchsorted(places), len(holders) - 1)
            lexical = lexical + weights[i] * scoring.saturation(
                counts[at] * (holders[at] == places), self.lengths[places], mean_length
            )
        scores = scoring.blend(cosine, lexical)
        chosen = scoring.top(scores, min(count, self.size))
        columns = (places[chosen], self.parts[places[chosen]], cosine[chosen], lexical[chosen])
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return [Candidate(self.ids[place], part, near, shared) for place, part, near, shared in rows]

    def _shortlist(self, vector: Vectors, by_terms: NDArray[Any], count: int) -> NDArray[np.int32]:
        types: Any = {"dtype": "bin8", "out_dtype": "int16"}
        distances = np.asarray(simsimd.cdist(np.packbits(vector > 0)[None], self.arrays["codes"], "hamming", **types))[
            0
        ]
        if self.size < len(self.rows):
            distances[~self.alive] = len(vector) + 1
        wanted = min(self.size, max(SHORTLIST, 4 * count, min(self.size // 40, 2000)))
        stride = max(1, wanted // 100)  # a sample is enough to find the distance that admits so many
        near = distances <= np.sort(distances[::stride], kind="stable")[(wanted - 1) // stride]
        if np.count_nonzero(near) > 4 * wanted:  # a crowd of twins
            near[np.flatnonzero(near & (distances == distances[near].max()))[wanted:]] = False
        near[by_terms] = True
        return np.flatnonzero(near).astype(np.int32)


def search(segments: Sequence[Segment], vector: Vectors, terms: Terms, count: int) -> Found:
    """The best entries of one lane."""
    size = sum(segment.size for segment in segments)
    postings = [segment.postings(terms) for segment in segments]
    weights = scoring.term_weights(np.array([[len(at) for at, _ in each] for each in postings]).sum(axis=0), size)
    mean_length = max(1.0, sum(segment.total_length for segment in segments) / size)
    found = [
        candidate
        for segment, each in zip(segments, postings, strict=True)
        for candidate in segment.best(vector, each, weights, mean_length, count)
    ]
    found.sort(key=lambda candidate: -scoring.blend(candidate.cosine, candidate.lexical))
    return Found(found[:count], sum(s.learned for s in segments) / max(1, sum(s.records for s in segments)))
