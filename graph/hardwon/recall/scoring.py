"""From what the windows of a request found to one list of records, best first."""

from hardwon.ledger import View
from hardwon.recall import applicability, candidates, fit, ranking, remarks, variety
from hardwon.recall.candidates import Search
from hardwon.recall.query import Query
from hardwon.recall.ranking import Scored
from hardwon.recall.weights import RANKING
from hardwon.records.conditions import canonical
from hardwon.records.kinds import PROCEDURAL
from hardwon.records.node import Node, home_lane

NON_METHOD_MARGIN = 0.15
"""How far above the floor anything but a method must score. No method at all is worse than a weak one."""


def floor(view: View, lane: str) -> float:
    if lane == "trajectory":
        return -1.0
    return view.policy.relevance_floor + (0 if lane in ("method", "held", "past") else NON_METHOD_MARGIN)


def fetch_matches(view: View, searches: list[Search]) -> None:
    """In one read, for all the steps that follow."""
    lanes = ((floor(view, lane), found) for search in searches for lane, found in search.found.items())
    view.many({each.id for least, found in lanes for each in found.candidates if each.blend >= least})


def _by_best_window(view: View, searches: list[Search]) -> dict[str, Scored]:
    present = view.position is None  # what recall has learned comes from outcomes that an earlier time did not have
    matches = [
        (search, lane, ranking.matches(found, floor(view, lane), present))
        for search in searches
        for lane, found in search.found.items()
    ]
    nodes = view.many({id: None for *_, each in matches for id in each})
    candidates.add_openings(view, searches, [id for id, node in nodes.items() if ranking.passages(node) > 1])
    scored: dict[str, Scored] = {}
    for search, lane, matched in matches:
        found = search.found[lane]
        for id, parts in ranking.relevance(found, matched, nodes, present):
            each = Scored(nodes[id], parts)
            each.bar = fit.bar(home_lane(each.node.kind), len(search.probe.terms), found.totals.records)
            if search.weight < 1:
                parts["pasted"] = (search.weight - 1) * each.relevance
            if id not in scored or each.score > scored[id].score:
                scored[id] = each
    return scored


def _experience(query: Query, searches: list[Search], scored: dict[str, Scored]) -> dict[str, float]:
    likeness: dict[str, float] = {}
    for search in searches:
        for each in (
            each for lane in ("episode", "past") if lane in search.found for each in search.found[lane].candidates
        ):
            if each.part == 0 and each.id in scored:
                likeness[each.id] = max(likeness.get(each.id, 0.0), search.weight * each.cosine)
    tried = ((scored[id].node, cosine) for id, cosine in likeness.items() if cosine > RANKING.like_task)
    return ranking.experience(
        (node, cosine) for node, cosine in tried if node.live and not applicability.elsewhere(node, query.context)
    )


def _place(each: Scored) -> tuple[float, int]:
    """Of two equals, the first method comes first, since the other may be a copy. Otherwise the latest does."""
    return -round(each.score, 4), each.node.seq if each.node.kind in PROCEDURAL else -each.node.seq


def score(view: View, query: Query, searches: list[Search], named: list[Node]) -> list[Scored]:
    scored = _by_best_window(view, searches)
    task = canonical(query.task[:2000])  # a record that an earlier release stored has no key for its title
    titled = (each.node for each in scored.values() if canonical(each.node.content.get("title", "\0")) == task)
    for node in {node.id: node for node in [*named, *titled]}.values():
        each = scored.setdefault(node.id, Scored(node, {}))
        each.parts["named"] = max(RANKING.named, 1 + RANKING.named - each.relevance)
    for id, node in view.many(remarks.remarked(searches)).items():
        scored.setdefault(id, Scored(node, {}, fit.bar(home_lane(node.kind), len(searches[0].probe.terms), 1)))
    experience = _experience(query, searches, scored)
    for id, each in scored.items():
        if each.node.state.remarks:
            remarks.apply(view, searches, each)
        each.parts |= ranking.standing(view, query, each.node)
        if id in experience and each.node.kind == "method":
            each.parts["like_tasks"] = experience[id]
    relevant = [each for each in scored.values() if each.relevance]
    variety.put_fresh_rivals_first(view, query, relevant)
    variety.put_latest_run_first(relevant, query.context)
    return sorted(relevant, key=_place)
