"""The one ranker. Stores propose entries; this turns them into scored records."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import inf

from hardwon.ledger import View
from hardwon.recall import ageing
from hardwon.recall.query import Query
from hardwon.recall.weights import RANKING
from hardwon.records.node import Node
from hardwon.rules import statistics, tracks
from hardwon.search import text
from hardwon.search.scoring import LEXICAL_WEIGHT, Found
from hardwon.store.base import LEARNED

Parts = dict[str, float]
_OF_RELEVANCE = {"meaning", "learned", "wording", "passage_only", "pasted", "named", "missed", "fresher_rival"}
_OF_MATCH = {*_OF_RELEVANCE, "balance", "like_tasks", "irrelevant"}


@dataclass
class Scored:
    node: Node
    parts: Parts
    bar: float = 0.0
    """The match that it needs in order to fit."""
    fits: bool = False
    restated_by: list[str] = field(default_factory=list)

    @property
    def score(self) -> float:
        return sum(self.parts.values())

    @property
    def relevance(self) -> float:
        """How well it matches the task, before any evidence is weighed."""
        return sum(map(self.parts.__getitem__, filter(_OF_RELEVANCE.__contains__, self.parts)))

    @property
    def match(self) -> float:
        """Its score, less what speaks of its standing and not of this task."""
        return sum(map(self.parts.__getitem__, filter(_OF_MATCH.__contains__, self.parts)))

    @property
    def aptness(self) -> float:
        """Its match, but a method that failed on like tasks is no less about them."""
        return self.match - min(0.0, self.parts.get("like_tasks", 0.0))


Matches = dict[str, dict[bool, tuple[float, float]]]
"""For each record, the cosine and weighted BM25 of its best own entry (False) and its learned one (True)."""


def matches(found: Found, floor: float, learned: bool) -> Matches:
    best: Matches = {}
    for each in found.candidates:  # best first
        lexical = LEXICAL_WEIGHT * each.lexical
        if each.part == LEARNED:
            lexical *= RANKING.learned_words
        if each.cosine + lexical >= floor and (each.part > LEARNED or (learned and each.part == LEARNED)):
            best.setdefault(each.id, {}).setdefault(each.part == LEARNED, (each.cosine, lexical))
    return best


def passages(node: Node) -> int:
    """About how many a method's prose has. A list of steps, or a record of another kind, is found by any one part."""
    return 1 + len(node.content.get("text", "")) // text.CHUNK if node.kind == "method" else 1


def passage_only(found: Found, node: Node) -> float:
    """A long method has some passage like any task. It is about the task if its opening and other passages agree."""
    if (count := passages(node)) == 1:
        return 0.0
    own = {each.part: each.blend for each in found.candidates if each.id == node.id and each.part > LEARNED}
    if not own:
        return 0.0
    unseen = found.cutoff - RANKING.like_relevance
    best = sorted([*own.values(), unseen, unseen], reverse=True)[: min(count, RANKING.passages)]
    whole = (1 - RANKING.opening) * sum(best) / len(best) + RANKING.opening * own.get(0, unseen)
    return max(RANKING.most_for_passage_only, min(0.0, whole - best[0]))


def relevance(found: Found, matches: Matches, nodes: dict[str, Node], present: bool) -> Iterator[tuple[str, Parts]]:
    """Each record's better entry. One whose own text matches as well as any untaught one's keeps that in full."""
    lessons = {id: len(nodes[id].state.lessons) for id in matches if id in nodes}
    untaught = max((sum(matches[id].get(False, ())) for id, count in lessons.items() if not count), default=inf)
    head_start = RANKING.head_start * min(1.0, 2 * found.totals.learned_share * present)
    for id, count in lessons.items():
        handicap = head_start * count / (count + RANKING.lessons_for_half_head_start)
        options = [
            {
                "learned" if learned else "meaning": cosine,
                "wording": lexical,
                "passage_only": 0.0 if learned else passage_only(found, nodes[id]),
                "balance": -handicap if learned or cosine + lexical < untaught - RANKING.like_relevance else 0.0,
            }
            for learned, (cosine, lexical) in matches[id].items()
        ]
        yield id, max(options, key=lambda parts: sum(parts.values()))


def experience(episodes: Iterable[tuple[Node, float]]) -> dict[str, float]:
    """For each method, how it fared on the tasks most like this one."""
    nearest: dict[str, float] = defaultdict(float)
    votes: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for node, cosine in episodes:
        likeness = cosine - RANKING.like_task
        if likeness <= 0 or not tracks.counts(node) or not tracks.operational(node):
            continue
        if node.state.outcome != "success":
            for method in node.targets("used"):
                votes[method][node.state.author] += likeness
            continue
        for method in filter(None, [*node.targets("used"), node.state.distilled]):
            nearest[method] = max(nearest[method], likeness)
            votes[method][node.state.author] -= likeness
    return {method: _experience(nearest[method], by_actor.values()) for method, by_actor in votes.items()}


def _experience(nearest_success: float, votes_against: Iterable[float]) -> float:
    # One actor's failures count for only so much, however many it reports.
    against = sum(max(-1.0, min(1.0, vote)) for vote in votes_against)
    if against > 0:
        return -min(RANKING.most_for_like_failures, RANKING.like_failure * against)
    return RANKING.like_success * nearest_success


def _track_record(successes: int, trials: int) -> float:
    low, high = statistics.interval(successes, trials)
    likely_rate = (successes + 2) / (trials + 4)
    part = RANKING.proven_rate * low + RANKING.shortfall_below_half * max(0.0, 0.5 - likely_rate)
    return part + RANKING.proven_below_half if high < 0.5 else part


def standing(view: View, query: Query, node: Node) -> dict[str, float]:
    """The parts of a score that do not come from the search. To add a signal, add a part here and its weight."""
    state, content, parts = node.state, node.content, ageing.parts(view, node, query.now)
    trials, successes = (node.track.trials, node.track.successes) if state.track else (0, 0)
    if state.status == "promoted" or state.crystallized:
        parts["promoted"] = RANKING.promoted
    if state.corroborations:
        parts["corroborated"] = RANKING.corroborated
    if state.degraded:
        parts["degraded"] = RANKING.degraded
    if content.get("provenance", {}).get("synthetic"):
        parts["synthetic"] = RANKING.synthetic / (1 + successes)
    if trials:
        parts["track"] = _track_record(successes, trials)
    if query.strategy == "explore":
        draw = random.Random(f"{view.space.actor}|{view.head.seq}|{query.task}|{node.id}").random()
        parts["explore"] = RANKING.explore * draw / (1 + trials) ** 0.5
    if query.strategy == "adversarial" and _dissents(node):
        parts["dissent"] = RANKING.dissent
    return parts


def _dissents(node: Node) -> bool:
    failed = tracks.counts(node) and node.state.outcome != "success"
    return bool(failed or any(node.state.conflicts.values()) or node.state.objections or node.kind == "objection")
