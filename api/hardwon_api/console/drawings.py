"""Coordinates for the console's SVG. NetworkX lays the graphs out."""

from collections.abc import Sequence
from math import cos, sin, sqrt
from typing import Any

import networkx
from hardwon.evidence.profiles import Point
from hardwon.ideas.mapping import Regions
from hardwon.ideas.placing import Novelty
from hardwon.provenance.lineage import Hop, Lineage

MAPPED_REGIONS, DOTS = 24, 60


def chart(points: Sequence[Point]) -> dict[str, Any]:
    """Success rate and its interval against trials, in a plot 560 wide and 160 high."""
    xs = [40 + 560 * (point.trials - 1) / max(1, points[-1].trials - 1) for point in points]
    rate, low, high = (
        [f"{x:.1f},{170 - 160 * getattr(p, name):.1f}" for x, p in zip(xs, points, strict=True)]
        for name in ("rate", "low", "high")
    )
    return {"rate": " ".join(rate), "band": " ".join([*high, *reversed(low)]), "first": points[0], "last": points[-1]}


def generations(lineage: Lineage) -> list[list[tuple[int, Hop, list[int]]]]:
    """The chain in rows, each hop with its number and those of its parents."""
    graph: networkx.DiGraph[str] = networkx.DiGraph()
    graph.add_nodes_from(hops := {hop.id: hop for hop in lineage.chain})
    graph.add_edges_from((parent, hop.id) for hop in lineage.chain for parent in hop.parents)
    rows = list(networkx.topological_generations(graph))
    numbers = {id: number for number, id in enumerate((id for row in rows for id in row), 1)}
    return [[(numbers[id], hops[id], sorted(numbers[p] for p in hops[id].parents)) for id in row] for row in rows]


def idea_map(regions: Regions, placed: Novelty | None, abreast: int) -> dict[str, Any]:
    """Regions on a grid, those that touch lying near each other, with each one's ideas in a spiral."""
    shown = regions.regions[:MAPPED_REGIONS]
    home = {idea.id: place for place, region in enumerate(shown) for idea in region.ideas}
    graph: networkx.Graph[int] = networkx.empty_graph(len(shown))
    graph.add_edges_from((home[a], home[b]) for a, b in regions.links if a in home and b in home and home[a] != home[b])
    layout = networkx.spring_layout(graph, seed=0)
    by_height = sorted(graph, key=lambda place: layout[place][1])
    rows = [
        sorted(by_height[start : start + abreast], key=lambda place: layout[place][0])
        for start in range(0, len(shown), abreast)
    ]
    centres = {
        place: (112 * abreast + 222 * (column - (len(row) - 1) / 2), 85 + 195 * depth)
        for depth, row in enumerate(rows)
        for column, place in enumerate(row)
    }
    dots = {
        idea.id: (
            idea,
            centres[place][0] + spread * sqrt(n) * cos(2.4 * n),
            centres[place][1] + spread * sqrt(n) * sin(2.4 * n),
        )
        for place, region in enumerate(shown)
        for spread in [min(20, 62 / sqrt(min(DOTS, len(region.ideas))))]
        for n, idea in enumerate(region.ideas[:DOTS])
    }
    near = next((each.id for each in placed.nearest if each.id in home), None) if placed else None
    anchor = dots[near][1:] if near in dots else centres[home[near]] if near else None
    return {
        "width": 224 * abreast,
        "height": 195 * len(rows),
        "dots": dots.values(),
        "regions": [(shown[place], *centre) for place, centre in centres.items()],
        "edges": [(*centres[one], *centres[other]) for one, other in graph.edges],
        "new": anchor and placed and (*anchor, anchor[0] + 90 * placed.score, anchor[1] - 40 * placed.score),
    }
