"""The one ranker. Stores propose entries; this turns them into scored records."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import inf

from hardwon.ledger import View
from hardwon.recall.query import Query
from hardwon.records.node import Node
from hardwon.rules import statistics, tracks
from hardwon.search.scoring import LEXICAL_WEIGHT, Found
from hardwon.store.base import LEARNED

HEAD_START = 0.12
"""What a learned entry scores above a method's own text, for any task of the kind. It is taken off again, or
methods that have been reported on would bury those that have not."""
LIKE_TASK = 0.5
LIKE_RELEVANCE = 0.03


@dataclass
class Scored:
    node: Node
    parts: dict[str, float]
    relevance: float
    """How well it matches the task, before any evidence is weighed."""

    @property
    def score(self) -> float:
        return sum(self.parts.values())

    @property
    def match(self) -> float:
        """Its score, less what speaks of its standing and not of this task."""
        return self.relevance + self.parts["balance"] + self.parts.get("like_tasks", 0.0)


Matches = dict[str, dict[bool, tuple[float, float]]]
"""For each record, the cosine and weighted BM25 of its best own entry (False) and its learned one (True)."""


def matches(found: Found, floor: float, learned: bool) -> Matches:
    best: Matches = {}
    for each in found.candidates:  # best first
        lexical = (
            LEXICAL_WEIGHT * each.lexical * (0.9 if each.part == LEARNED else 1)
        )  # many tasks share words by chance
        if each.cosine + lexical >= floor and (learned or each.part != LEARNED):
            best.setdefault(each.id, {}).setdefault(each.part == LEARNED, (each.cosine, lexical))
    return best


def relevance(matches: Matches, nodes: dict[str, Node], learned_share: float) -> Iterator[tuple[str, dict[str, float]]]:
    """Each record's better entry. One whose own text matches as well as any untaught one's keeps that in full."""
    lessons = {id: len(nodes[id].state.get("lessons", ())) for id in matches if id in nodes}
    untaught = max((sum(matches[id].get(False, ())) for id, count in lessons.items() if not count), default=inf)
    for id, count in lessons.items():
        handicap = HEAD_START * min(1.0, 2 * learned_share) * count / (count + 2)
        options = [
            {
                "learned" if learned else "meaning": cosine,
                "wording": lexical,
                "balance": -handicap if learned or cosine + lexical < untaught - LIKE_RELEVANCE else 0.0,
            }
            for learned, (cosine, lexical) in matches[id].items()
        ]
        yield id, max(options, key=lambda parts: sum(parts.values()))


def experience(episodes: Iterable[tuple[Node, float]]) -> dict[str, float]:
    """For each method, how it fared on the tasks most like this one."""
    nearest: dict[str, float] = defaultdict(float)
    votes: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for node, cosine in episodes:
        if cosine <= LIKE_TASK or not tracks.counts(node) or not tracks.operational(node):
            continue
        drawn_into = (
            [node.state["distilled"]] if "distilled" in node.state and node.state["outcome"] == "success" else []
        )
        for method in [*node.targets("used"), *drawn_into]:
            success = node.state["outcome"] == "success"
            nearest[method] = max(nearest[method], (cosine - LIKE_TASK) * success)
            votes[method][node.state["author"]] += (cosine - LIKE_TASK) * (-1 if success else 1)
    # One actor's failures count for only so much, however many it reports.
    against = {method: max(0.0, sum(max(-1.0, min(1.0, v)) for v in by.values())) for method, by in votes.items()}
    return {
        method: 0.4 * nearest[method] * (not against[method]) - min(0.3, 0.25 * against[method]) for method in votes
    }


def standing(view: View, query: Query, node: Node) -> dict[str, float]:
    """At like relevance, proven beats unproven and real beats made-up."""
    state, content = node.state, node.content
    track = state.get("track", {})
    trials, successes = track.get("trials", 0), track.get("successes", 0)
    asked = query.task.strip().casefold()
    parts = {
        "named": 0.5 * (asked in (node.id.casefold(), content.get("title", "").strip().casefold())),
        "promoted": 0.04 * (state.get("status") == "promoted" or bool(state.get("crystallized"))),
        "corroborated": 0.02 * bool(state.get("corroborations")),
        "degraded": -0.1 * bool(state.get("degraded")),
        "synthetic": -0.1 * bool(content.get("provenance", {}).get("synthetic")) / (1 + successes),
    }
    if trials:
        low, high = statistics.interval(successes, trials)
        parts["track"] = 0.015 * low - 0.3 * max(0.0, 0.5 - (successes + 2) / (trials + 4)) - 0.1 * (high < 0.5)
    if query.strategy == "explore":
        draw = random.Random(f"{view.space.actor}|{view.head.seq}|{query.task}|{node.id}").random()
        parts["explore"] = 0.4 * draw / (1 + trials) ** 0.5
    if query.strategy == "adversarial":
        failed = tracks.counts(node) and state["outcome"] != "success"
        disputed = any(state.get("conflicts", {}).values()) or state.get("objections")
        parts["dissent"] = 1.0 * bool(failed or disputed or node.kind == "objection")
    return parts
