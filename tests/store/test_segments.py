"""The embedded index against a plain scan of the same entries."""

import numpy as np
import pytest
from hardwon.search import scoring
from hardwon.store.sqlite import segment
from hardwon.store.sqlite.segment import Probe, Row, Segment

SIZE = 2 * segment.EXACT_UP_TO


def rows(vectors, terms):
    return [
        Row(n, f"r{n}", 0, vector.astype(np.float16).tobytes(), each.astype(np.uint32).tobytes())
        for n, (vector, each) in enumerate(zip(vectors, terms, strict=True))
    ]


@pytest.mark.parametrize("kept", [SIZE, SIZE // 2, 30, 1])
def test_dropping_entries_gives_what_never_having_them_gives(kept):
    rng = np.random.default_rng(kept)
    vectors = rng.normal(size=(SIZE, 8)) @ rng.normal(size=(8, 384))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    whole = rows(vectors, [rng.zipf(1.5, rng.integers(12)) for _ in vectors])
    live = set(rng.choice(SIZE, kept, replace=False).tolist())
    dropped = Segment.load(Segment.build(whole).dump())
    for _ in range(2):
        dropped.drop([n for n in range(SIZE + 5) if n not in live])
    left = [row for row in whole if row.number in live]
    scanned = [Segment.build(left[start : start + 500]) for start in range(0, kept, 500)]
    for vector in vectors[:20]:
        probe = Probe.of(vector, np.unique(rng.zipf(1.5, rng.integers(5))).astype(np.uint32))
        found, exact = (segment.search(each, probe, 10).candidates for each in ([dropped], scanned))
        assert [each.id for each in found] == [each.id for each in exact]
        assert [scoring.blend(*each[2:]) for each in found] == pytest.approx([scoring.blend(*e[2:]) for e in exact])


@pytest.mark.parametrize("count", [1, 10, SIZE - 1, 2 * SIZE])
def test_a_crowd_of_twins_fills_any_request(count):
    vector = np.full(16, 0.25)
    twins = Segment.build(rows([vector] * SIZE, [np.array([7])] * SIZE))
    found = segment.search([twins], Probe.of(vector, np.array([7], np.uint32)), count).candidates
    assert len({each.id for each in found}) == min(count, SIZE)
