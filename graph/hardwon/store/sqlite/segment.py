"""An immutable, searchable run of one lane's entries, held in NumPy arrays."""

import io
from collections.abc import Sequence
from functools import cached_property
from math import isqrt, sqrt
from operator import sub
from typing import Any, NamedTuple

import numkong
import numpy as np
import orjson
from numpy.typing import NDArray

from hardwon.search import scoring
from hardwon.search.embedding import Vectors
from hardwon.search.scoring import Found, Totals
from hardwon.search.text import Terms
from hardwon.store.base import LEARNED

EXACT_UP_TO = 1500  # beyond this, BM25 and one bit per dimension pick the vectors that are scored in full
SHORTLIST = 8  # times the root of a segment's size: enough to keep 99% of the exact top ten
MARGIN = 1.25  # times the root of the dimensions: by so many bits, an entry rarely trails one that it beats in full


class Row(NamedTuple):
    number: int
    id: str
    part: int
    vector: bytes
    terms: bytes


class Postings(NamedTuple):
    """Where a query's terms occur in a segment, term after term."""

    places: NDArray[Any]
    counts: NDArray[Any]
    lengths: NDArray[Any]
    spans: NDArray[Any]
    """How many of the places belong to each term."""
    frequencies: NDArray[Any]
    """The same, less the dropped entries."""


def _as_words(codes: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """Rows of packed bits as 64-bit words, with zeros to fill the last."""
    size = codes.shape[-1]
    padded = np.zeros((*codes.shape[:-1], size + -size % 8), np.uint8)
    padded[..., :size] = codes
    return padded.view(np.uint64)


class Probe(NamedTuple):
    """A query in the forms that segments hold."""

    vector: NDArray[np.float16]
    code: NDArray[np.uint64]
    terms: Terms

    @classmethod
    def of(cls, vector: Vectors, terms: Terms) -> Probe:
        return cls(vector.astype(np.float16)[None], _as_words(np.packbits(vector > 0)), terms)


class Segment:
    """A dropped entry stays in place with an infinite length, which makes its terms worth nothing."""

    def __init__(self, arrays: dict[str, NDArray[Any]]) -> None:
        self.arrays = arrays
        self.ids: list[str] = orjson.loads(arrays["ids"].tobytes())
        self.rows, self.parts, self.lengths = arrays["rows"], arrays["parts"], arrays["lengths"]
        self.dropped = np.zeros(0, np.intp)
        self.totals = self._totals(slice(None))

    def _totals(self, places: Any) -> Totals:
        parts, length = self.parts[places], int(self.lengths[places].sum(dtype=np.float64))
        return Totals(len(parts), length, int((parts == 0).sum()), int((parts == LEARNED).sum()))

    @classmethod
    def build(cls, rows: Sequence[Row]) -> Segment:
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
    def load(cls, data: bytes) -> Segment:
        with np.load(io.BytesIO(data)) as archive:
            return cls(dict(archive))

    def dump(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **self.arrays)
        return buffer.getvalue()

    def drop(self, rows: Sequence[int]) -> None:
        places = self.rows.searchsorted(rows).clip(max=len(self.rows) - 1)
        places = places[(self.rows[places] == rows) & np.isfinite(self.lengths[places])]
        self.totals = Totals(*map(sub, self.totals, self._totals(places), strict=True))
        self.lengths[places] = np.inf
        self.dropped = np.concatenate([self.dropped, places])

    def postings(self, terms: Terms) -> Postings:
        known = self.arrays["terms"]
        starts, ends = known.searchsorted(terms), known.searchsorted(terms, "right")
        slices = [slice(0), *map(slice, starts.tolist(), ends.tolist(), strict=True)]
        places = np.concatenate([*map(self.arrays["places"].__getitem__, slices)], dtype=np.intp)
        counts = np.concatenate([*map(self.arrays["counts"].__getitem__, slices)], dtype=np.float32)
        lengths, spans = self.lengths[places], ends - starts
        if not len(self.dropped):
            return Postings(places, counts, lengths, spans, spans)
        term = spans.cumsum().searchsorted((lengths == np.inf).nonzero()[0], "right")
        return Postings(places, counts, lengths, spans, spans - np.bincount(term, minlength=len(terms)))

    def best(self, probe: Probe, postings: Postings, worth: scoring.Floats, count: int) -> list[scoring.Match]:
        lexical = np.zeros(len(self.rows), np.float32)
        np.add.at(lexical, postings.places, worth)
        vectors, count = self.arrays["vectors"], min(count, self.totals.size)
        if len(self.rows) > EXACT_UP_TO:
            places = self._shortlist(probe, lexical, count)
            cosine = _cosines(probe, vectors.take(places, axis=0))
        else:
            places = (self.lengths < np.inf).nonzero()[0]
            cosine = _cosines(probe, vectors)[places]
        chosen = scoring.top(scoring.blend(cosine, lexical[places]), count)
        places, cosine = places[chosen], cosine[chosen]
        ids = map(self.ids.__getitem__, places.tolist())
        return [*zip(ids, self.parts[places].tolist(), cosine.tolist(), lexical[places].tolist(), strict=True)]

    @cached_property
    def _code_columns(self) -> NDArray[np.uint64]:
        return np.ascontiguousarray(_as_words(self.arrays["codes"]).T)

    def _shortlist(self, probe: Probe, lexical: scoring.Floats, count: int) -> NDArray[np.intp]:
        distances = np.zeros(len(self.rows), np.uint16)
        for column, word in zip(self._code_columns, probe.code, strict=True):
            distances += np.bitwise_count(column ^ word)
        # Near a right angle, each bit that differs takes about pi / dimensions off the cosine.
        rough = np.float32(scoring.LEXICAL_WEIGHT * probe.vector.size / np.pi) * lexical
        rough -= distances
        rough[self.dropped] = -np.inf
        wanted = min(self.totals.size, max(4 * count, SHORTLIST * isqrt(self.totals.size)))
        sample = rough[:: 1 + wanted // 100]  # enough to find the score that admits so many, at a tenth of the cost
        near = (rough > sample[scoring.top(sample, 1 + wanted * len(sample) // len(rough))].min()).nonzero()[0]
        if not max(count, wanted // 2) <= len(near) <= 2 * wanted:
            near = scoring.top(rough, wanted)
        rough = rough[near]
        return near.compress(rough >= np.partition(rough, -count)[-count] - MARGIN * sqrt(probe.vector.size))


def _cosines(probe: Probe, vectors: NDArray[Any]) -> scoring.Floats:
    # NumPy has no quick product of 16-bit floats: it takes over twenty times as long.
    return np.asarray(numkong.dot(probe.vector, vectors)).reshape(-1)


def search(segments: Sequence[Segment], probe: Probe, count: int) -> Found:
    """The best entries of one lane."""
    totals = Totals(*map(sum, zip(*(segment.totals for segment in segments), strict=True)))
    postings = [segment.postings(probe.terms) for segment in segments]
    weights = scoring.term_weights(
        map(sum, zip(*(each.frequencies.tolist() for each in postings), strict=True)), totals.size
    )
    found = []
    for segment, each in zip(segments, postings, strict=True):
        worth = scoring.saturation(each.counts, each.lengths, totals.mean_length) * weights.repeat(each.spans)
        found += segment.best(probe, each, worth, count)
    return scoring.best(found, count, totals, weights)
