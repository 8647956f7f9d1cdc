"""How new an idea is, and what lies near it."""

from typing import Annotated

import numpy as np
from pydantic import Field

from hardwon.core import reading
from hardwon.credentials import mask_text
from hardwon.ideas.outcomes import Explored, outcomes
from hardwon.ledger import Space, View
from hardwon.records.base import Model, Words
from hardwon.records.kinds import Idea
from hardwon.records.views import Brief, Limit, Page
from hardwon.rules import likeness
from hardwon.search import text
from hardwon.store.base import Entry

NEARBY = 0.5


class Neighbour(Explored):
    similarity: float


class Novelty(Model):
    text: str
    score: float = Field(description="0 for a repeat, towards 1 for new ground.")
    nearest: list[Neighbour]
    unread: int = Field(default=0, description="Characters at the end of a long text that were not compared.")
    failed_nearby: list[Brief] = Field(description="Near ideas that failed, and anti-patterns that it resembles.")


def _place(view: View, candidate: str, entry: Entry) -> Novelty:
    near = likeness.nearest(view, entry, ["idea", "held"])
    nodes = view.many(each.id for each in near)
    near = [each for each in near if each.id in nodes and nodes[each.id].kind == "idea"]
    explored = outcomes(view, [nodes[each.id] for each in near[:5]])
    nearest = [Neighbour(**dict(explored[each.id]), similarity=round(each.cosine, 3)) for each in near[:5]]
    lessons = view.many(each.id for each in likeness.nearest(view, entry, ["anti_pattern"], 3) if each.cosine >= NEARBY)
    failed = [nodes[each.id] for each in nearest if each.similarity >= NEARBY and each.failures > each.successes]
    return Novelty(
        text=candidate,
        score=likeness.novelty(near),
        nearest=nearest,
        unread=sum(map(len, text.chunks(candidate)[1:])),
        failed_nearby=[reading.brief(view, node) for node in [*failed, *lessons.values()]],
    )


def _entries(space: Space, candidates: list[str]) -> list[Entry]:
    records = [(f"idea-{place:012x}", Idea(text=each[: 4 * text.CHUNK])) for place, each in enumerate(candidates)]
    firsts = [entries[0] for entries in likeness.entries(space.embedder, records).values()]
    with space.read() as view:
        view.check_vectors(firsts[0].vector)
        return [likeness.as_stored(view.calibration, entry) for entry in firsts]


def novelty(space: Space, text: Words) -> Novelty:
    """How far an idea lies from all that was explored, with its nearest ideas. It stores nothing."""
    text = mask_text(text)
    [entry] = _entries(space, [text])
    with space.read() as view:
        return _place(view, text, entry)


def diverse(
    space: Space, texts: Annotated[list[Words], Field(min_length=1, max_length=1000)], *, count: Limit = 3
) -> Page[Novelty]:
    """From a batch of ideas, those farthest from what is stored and from each other."""
    texts = [mask_text(each) for each in texts]
    entries = _entries(space, texts)
    with space.read() as view:
        placed = [_place(view, each, entry) for each, entry in zip(texts, entries, strict=True)]
    vectors, room, picks = np.array([e.vector for e in entries]), np.array([each.score for each in placed]), []
    for _ in range(min(count, len(texts))):
        picks.append(best := int(np.argmax(room)))
        room = np.minimum(room, 1 - vectors @ vectors[best])
        room[best] = -1
    return Page[Novelty](items=[placed[place] for place in picks])
