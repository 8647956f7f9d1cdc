"""The idea graph: how new an idea is, where the explored ground lies, and where to look next."""

from collections import Counter, deque
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from hardwon import reading, text
from hardwon.embedding import Vectors
from hardwon.ledger import Space, View
from hardwon.records.base import Model, Words
from hardwon.records.kinds import Idea
from hardwon.records.node import Node
from hardwon.records.views import Brief, Limit, Page
from hardwon.rules import likeness, tracks
from hardwon.store.base import Entry
from hardwon.store.scoring import top

NEARBY = 0.5
NEIGHBOURS = 6
MAPPED = 5000
"""Regions cover this many of the newest ideas."""
_CLUSTERED: deque[Any] = deque(maxlen=8)
"""The latest clusterings, each of which holds until an idea comes or goes."""


class Explored(Brief):
    successes: int = Field(description="Episodes that tried it and succeeded, and records that support it.")
    failures: int = Field(description="Episodes that tried it and failed, and records that contradict it.")
    next_test: str = ""


class Neighbour(Explored):
    similarity: float


class Novelty(Model):
    text: str
    score: float = Field(description="0 for a repeat, towards 1 for new ground.")
    nearest: list[Neighbour]
    failed_nearby: list[Brief] = Field(description="Near ideas that failed, and anti-patterns that it resembles.")


class Region(Model):
    label: str
    ideas: list[Explored]
    successes: int
    failures: int
    promise: float = Field(description="Its likely worth, plus a bonus for being little tried.")


class Regions(Model):
    regions: list[Region]
    links: list[tuple[str, str]] = Field(description="Pairs of near neighbours.")
    unmapped: int = Field(description=f"Ideas older than the newest {MAPPED}.")


class Frontier(Model):
    regions: list[Region]
    lacunae: list[Brief]


def _explored(view: View, nodes: list[Node]) -> dict[str, Explored]:
    verdicts: Counter[tuple[str, bool]] = Counter()
    for other in view.pointing_at([node.id for node in nodes], "used", "about", "supports", "contradicts"):
        if tracks.counts(other):
            tried = set(other.targets("used", "about", "supports", "contradicts"))
            verdicts.update(
                (id, other.state["outcome"] == "success" and id not in other.targets("contradicts")) for id in tried
            )
        elif other.live:
            verdicts.update(
                (id, type_ == "supports") for type_ in ("supports", "contradicts") for id in other.targets(type_)
            )
    return {
        node.id: Explored(
            **dict(reading.brief(view, node)),
            successes=verdicts[node.id, True],
            failures=verdicts[node.id, False],
            next_test=node.content.get("next_test", ""),
        )
        for node in nodes
    }


def _place(view: View, candidate: str, entry: Entry) -> Novelty:
    view.check_vectors(entry.vector)
    near = likeness.nearest(view, entry, ["idea", "held"])
    nodes = view.many(each.id for each in near)
    near = [each for each in near if each.id in nodes and nodes[each.id].kind == "idea"]
    explored = _explored(view, [nodes[each.id] for each in near[:5]])
    nearest = [Neighbour(**dict(explored[each.id]), similarity=round(each.cosine, 3)) for each in near[:5]]
    lessons = view.many(each.id for each in likeness.nearest(view, entry, ["anti_pattern"], 3) if each.cosine >= NEARBY)
    failed = [nodes[each.id] for each in nearest if each.similarity >= NEARBY and each.failures > each.successes]
    return Novelty(
        text=candidate,
        score=likeness.novelty(near),
        nearest=nearest,
        failed_nearby=[reading.brief(view, node) for node in [*failed, *lessons.values()]],
    )


def _entries(space: Space, candidates: list[str]) -> list[Entry]:
    records = [(f"idea-{place:012x}", Idea(text=each[: 4 * text.CHUNK])) for place, each in enumerate(candidates)]
    return [entries[0] for entries in likeness.entries(space.embedder, records).values()]


def novelty(space: Space, text: Words) -> Novelty:
    """How far an idea lies from all that was explored, with its nearest ideas. It stores nothing."""
    [entry] = _entries(space, [text])
    with space.read() as view:
        return _place(view, text, entry)


def diverse(
    space: Space, texts: Annotated[list[Words], Field(min_length=1, max_length=1000)], *, count: Limit = 3
) -> Page[Novelty]:
    """From a batch of ideas, those farthest from what is stored and from each other."""
    entries = _entries(space, texts)
    with space.read() as view:
        placed = [_place(view, each, entry) for each, entry in zip(texts, entries, strict=True)]
    vectors, room, picks = np.array([e.vector for e in entries]), np.array([each.score for each in placed]), []
    for _ in range(min(count, len(texts))):
        picks.append(best := int(np.argmax(room)))
        room = np.minimum(room, 1 - vectors @ vectors[best])
        room[best] = -1
    return Page[Novelty](items=[placed[place] for place in picks])


def cluster(vectors: Vectors, least: float) -> tuple[list[list[int]], list[tuple[int, int]]]:
    """Communities of the nearest-neighbour graph, largest first, and that graph's edges."""
    import networkx

    graph: networkx.Graph[int] = networkx.empty_graph(len(vectors))
    for place, vector in enumerate(vectors):
        row = vectors @ vector
        nearest = sorted(top(row, NEIGHBOURS + 1).tolist())
        graph.add_weighted_edges_from(
            (place, other, float(row[other])) for other in nearest if other != place and row[other] >= least
        )
    groups = networkx.community.louvain_communities(graph, seed=0) if graph.number_of_edges() else [{n} for n in graph]
    return sorted((sorted(group) for group in groups), key=lambda group: (-len(group), group)), list(graph.edges)


def _region(nodes: list[Node], explored: dict[str, Explored], label: str) -> Region:
    ideas = [explored[node.id] for node in nodes]
    successes, failures = sum(idea.successes for idea in ideas), sum(idea.failures for idea in ideas)
    hope = float(np.mean([node.content.get("usefulness", 0.5) for node in nodes]))
    promise = (successes + 2 * hope) / (successes + failures + 2) + 0.5 / (1 + successes + failures) ** 0.5
    return Region(label=label, ideas=ideas, successes=successes, failures=failures, promise=round(promise, 3))


def _regions(view: View) -> Regions:
    nodes = [node for node in view.find("kind", "idea", newest=True) if node.live]
    mapped = nodes[:MAPPED][::-1]
    ids = tuple(node.id for node in mapped)
    if (key := (view.head.salt, view.head.model, ids)) not in (known := dict(_CLUSTERED)):
        vectors = {entry.id: entry.vector for entry in view.session.entries(ids, 0)}
        _CLUSTERED.append((key, clustered := cluster(np.array([vectors[id] for id in ids]), 0.35)))
        known[key] = clustered
    groups, edges = known[key]
    explored = _explored(view, mapped)
    labels = text.labels([[mapped[place].headline for place in group] for group in groups])
    return Regions(
        regions=[
            _region([mapped[place] for place in group], explored, label)
            for group, label in zip(groups, labels, strict=True)
        ],
        links=[(mapped[one].id, mapped[other].id) for one, other in edges],
        unmapped=len(nodes) - len(mapped),
    )


def regions(space: Space) -> Regions:
    """The ideas, clustered by meaning, with how each region has fared."""
    with space.read() as view:
        view.check_model()
        return _regions(view)


def frontier(space: Space, *, limit: Limit = 5) -> Frontier:
    """Regions that are promising and little tried, and the lacunae that nothing has filled."""
    with space.read() as view:
        view.check_model()
        hopeful = [region for region in _regions(view).regions if region.successes >= region.failures]
        gaps = [node for node in view.find("kind", "lacuna") if node.live]
        answers = view.pointing_at([gap.id for gap in gaps], "about")
        filled = {
            id for node in answers if node.live and node.kind in ("method", "claim") for id in node.targets("about")
        }
        return Frontier(
            regions=sorted(hopeful, key=lambda region: -region.promise)[:limit],
            lacunae=[reading.brief(view, gap) for gap in gaps if gap.id not in filled],
        )
