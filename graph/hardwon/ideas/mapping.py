"""Where the explored ground lies, and where to look next."""

from collections import deque
from typing import Any

import numpy as np
from pydantic import Field

from hardwon.core import reading
from hardwon.ideas.outcomes import Explored, outcomes
from hardwon.ledger import Space, View
from hardwon.records.base import Model
from hardwon.records.node import Node
from hardwon.records.views import Brief, Limit
from hardwon.rules import lacunae
from hardwon.search import text
from hardwon.search.embedding import Vectors
from hardwon.search.scoring import top

NEIGHBOURS = 6
MAPPED = 5000
"""Regions cover this many of the newest ideas."""
_CLUSTERED: deque[Any] = deque(maxlen=8)
"""The latest clusterings, each of which holds until an idea comes or goes."""


class Region(Model):
    label: str
    ideas: list[Explored]
    successes: int
    failures: int
    promise: float = Field(description="Its likely worth, plus a bonus for being little tried.")


class Frontier(Model):
    regions: list[Region]
    lacunae: list[Brief]
    unmapped: int = Field(description=f"Ideas older than the newest {MAPPED}, which no region covers.")


class Regions(Model):
    regions: list[Region]
    links: list[tuple[str, str]] = Field(description="Pairs of near neighbours.")
    unmapped: int = Field(description=f"Ideas older than the newest {MAPPED}.")
    lacunae: list[Brief] = Field(description="The known gaps that nothing has filled.")

    def frontier(self, limit: int = 5) -> Frontier:
        hopeful = (region for region in self.regions if region.successes >= region.failures)
        best = sorted(hopeful, key=lambda region: -region.promise)[:limit]
        return Frontier(regions=best, lacunae=self.lacunae, unmapped=self.unmapped)


def cluster(vectors: Vectors, least: float) -> tuple[list[list[int]], list[tuple[int, int]]]:
    """Communities of the nearest-neighbour graph, largest first, and that graph's edges."""
    import networkx

    graph: networkx.Graph[int] = networkx.empty_graph(len(vectors))
    blocks = (vectors[start : start + 256] @ vectors.T for start in range(0, len(vectors), 256))
    for place, row in enumerate(row for block in blocks for row in block):
        nearest = np.sort(top(row, NEIGHBOURS + 1))
        pairs = zip(nearest.tolist(), row[nearest].tolist(), strict=True)
        graph.add_weighted_edges_from((place, other, near) for other, near in pairs if other != place and near >= least)
    groups = networkx.community.louvain_communities(graph, seed=0) if graph.number_of_edges() else [{n} for n in graph]
    return sorted((sorted(group) for group in groups), key=lambda group: (-len(group), group)), list(graph.edges)


def _region(nodes: list[Node], explored: dict[str, Explored], label: str) -> Region:
    ideas = [explored[node.id] for node in nodes]
    successes, failures = sum(idea.successes for idea in ideas), sum(idea.failures for idea in ideas)
    hope = float(np.mean([node.content.get("usefulness", 0.5) for node in nodes]))
    promise = (successes + 2 * hope) / (successes + failures + 2) + 0.5 / (1 + successes + failures) ** 0.5
    return Region(label=label, ideas=ideas, successes=successes, failures=failures, promise=round(promise, 3))


def _unfilled(view: View) -> list[Brief]:
    gaps = [node for node in view.find("kind", "lacuna") if node.live]
    filled = lacunae.filled(view, {gap.id for gap in gaps})
    return [reading.brief(view, gap) for gap in gaps if gap.id not in filled]


def _regions(view: View) -> Regions:
    nodes = [node for node in view.find("kind", "idea", newest=True) if node.live]
    mapped = nodes[:MAPPED][::-1]
    ids = tuple(node.id for node in mapped)
    if (key := (view.head.salt, view.head.model, ids)) not in (known := dict(_CLUSTERED)):
        vectors = {entry.id: entry.vector for entry in view.session.entries(ids, 0)}
        _CLUSTERED.append((key, clustered := cluster(np.array([vectors[id] for id in ids]), 0.35)))
        known[key] = clustered
    groups, edges = known[key]
    explored = outcomes(view, mapped)
    labels = text.labels([[mapped[place].headline for place in group] for group in groups])
    return Regions(
        regions=[
            _region([mapped[place] for place in group], explored, label)
            for group, label in zip(groups, labels, strict=True)
        ],
        links=[(mapped[one].id, mapped[other].id) for one, other in edges],
        unmapped=len(nodes) - len(mapped),
        lacunae=_unfilled(view),
    )


def regions(space: Space) -> Regions:
    """The ideas, clustered by meaning, with how each region has fared."""
    with space.read() as view:
        view.check_model()
        return _regions(view)


def frontier(space: Space, *, limit: Limit = 5) -> Frontier:
    """Regions that are promising and little tried, and the lacunae that nothing has filled."""
    return regions(space).frontier(limit)
