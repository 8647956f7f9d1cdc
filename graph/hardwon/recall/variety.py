"""Serving one of several records that say the same, and putting the newer of two rivals first."""

from hardwon.ledger import View
from hardwon.recall import ageing, applicability
from hardwon.recall.query import Query
from hardwon.recall.ranking import Scored
from hardwon.recall.weights import RANKING
from hardwon.records.base import Context
from hardwon.records.node import Node
from hardwon.rules import restatement
from hardwon.search.embedding import Vectors

SAME_POINT = 0.65
SAME_MATTER = 0.55


class Twins:
    """Tells, for each candidate in turn, whether it restates one that is served already."""

    def __init__(self, view: View, candidates: list[Scored]) -> None:
        self._view = view
        self._ids = [each.node.id for each in candidates if each.node.kind in restatement.KINDS]
        self._vectors: dict[str, Vectors] = {}

    def may_have(self, node: Node) -> bool:
        return node.kind in restatement.KINDS

    def original(self, each: Scored, served: list[Scored]) -> Scored | None:
        if not self.may_have(each.node) or "named" in each.parts:
            return None
        for other in served:
            least = restatement.least_cosine(each.node, other.node)
            if least is not None and self.cosine(each.node, other.node) >= least:
                return other
        return None

    def make_room(self, each: Scored, served: list[Scored]) -> None:
        """In a full section, a fitting record on something else takes the place of a third one on the same point."""
        if each.aptness < each.bar or self._count_near(each, served):
            return
        for place in reversed(range(len(served))):
            other = served[place]
            if not other.node.state.conflicts and self._count_near(other, served[:place]) >= 2:
                served[place:] = [*served[place + 1 :], each]
                return

    def _count_near(self, each: Scored, others: list[Scored]) -> int:
        peers = (other for other in others if other.node.kind == each.node.kind and self.may_have(other.node))
        return sum(self.cosine(each.node, other.node) >= SAME_POINT for other in peers)

    def cosine(self, one: Node, other: Node) -> float:
        calibration = self._view.calibration
        if not self._vectors:
            entries = self._view.session.entries(self._ids, 0)
            self._vectors = {entry.id: calibration.without_language(entry.vector) for entry in entries}
        if not self._vectors.keys() >= {one.id, other.id}:  # on Neo4j, one may have been erased since the search
            return 0.0
        return calibration.similarities([float(self._vectors[one.id] @ self._vectors[other.id])])[0]


def put_fresh_rivals_first(view: View, query: Query, scored: list[Scored]) -> None:
    """Of claims on one matter, one that is much older never outranks the newer for its wording."""
    claims = [each for each in scored if each.node.kind == "claim" and each.node.live]
    claims = [each for each in claims if not applicability.elsewhere(each.node, query.context)]
    claims = sorted(claims, key=lambda each: -each.score)[: 4 * query.limit]
    worth = {e.node.id: 0.0 if "stale" in e.parts else ageing.freshness(view, e.node, query.now) for e in claims}
    twins = Twins(view, claims)

    def is_rival(old: Scored, new: Scored) -> bool:
        one, other = old.node, new.node
        if "family" in one.keys and "family" in other.keys:
            return one.keys["family"] == other.keys["family"]
        if one.state.conflicts.keys() & other.state.conflicts.keys():
            return True
        return "stale" in old.parts and twins.cosine(one, other) >= SAME_MATTER

    for old in claims:
        fresher = (each for each in claims if worth[old.node.id] < RANKING.much_older * worth[each.node.id])
        if "named" not in old.parts and (new := next((each for each in fresher if is_rival(old, each)), None)):
            behind = max(old.score - new.score + RANKING.like_relevance, old.match - new.match, 0.0)
            new.parts["fresher_rival"] = new.parts.get("fresher_rival", 0.0) + behind


def put_latest_run_first(scored: list[Scored], context: Context) -> None:
    """Of the runs that match about equally, since a number in a task moves its match by more than a week's age does."""
    runs = [each for each in scored if each.node.kind == "episode" and each.node.live]
    runs = [each for each in runs if not applicability.elsewhere(each.node, context)]
    best = max((each.match for each in runs), default=0.0)
    alike = [each for each in runs if each.match >= max(each.bar, best - RANKING.like_run)]
    if alike:
        latest = max(alike, key=lambda each: (each.node.state.began_at, each.node.seq))
        ahead = max(each.match + each.parts["age"] for each in alike)
        latest.parts["latest"] = ahead - latest.match - latest.parts["age"]
