"""Choosing each section's records: search, score, check, and search deeper while a filter starves one."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hardwon.core import reading
from hardwon.ledger import View
from hardwon.recall import applicability, ranking
from hardwon.recall.findings import Omitted, Reason
from hardwon.recall.query import Query
from hardwon.recall.ranking import Scored
from hardwon.recall.weights import RANKING
from hardwon.records.kinds import KINDS, tier
from hardwon.records.node import LIVE_LANES, Node, home_lane
from hardwon.search.embedding import load_extra
from hardwon.search.scoring import Candidate, Found

SECTIONS = {
    "method": "methods",
    "anti_pattern": "warnings",
    "episode": "episodes",
    "idea": "knowledge",
    "knowledge": "knowledge",
}
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
STRONG = 0.2
"""How far above the floor a record that is held back must score to be named."""
NON_METHOD_MARGIN = 0.15
"""How far above the floor anything but a method must score. No method at all is worse than a weak one."""
OUTCLASSED = 0.35
"""A method that matches less than this share as well as the best is noise."""
WIDEN = 8


@dataclass
class Selection:
    sections: dict[str, list[Scored]] = field(default_factory=lambda: {name: [] for name in SECTIONS.values()})
    omitted: dict[str, Omitted] = field(default_factory=dict)
    unnamed: int = 0
    """Matches that were held back after `omitted` was full."""
    filtered: int = 0
    """Relevant records that the caller's filters left out."""
    matches: dict[str, list[float]] = field(default_factory=lambda: {name: [] for name in SECTIONS.values()})
    """How well each section's candidates match, served or not."""
    learned_share: float = 0.0


def select(view: View, query: Query) -> Selection:
    view.check_vectors(query.vector)
    wanted = _wanted(view, query)
    found = _in_trajectory(view, query)
    while True:
        if not query.filters.get("trajectory"):
            found |= view.session.search(query.vector, query.terms, wanted)
        chosen = _choose(view, query, found)
        short = {
            lane
            for lane, name in SECTIONS.items()
            if len(chosen.sections[name]) < query.limit and _asked_for(query, lane)
        }
        short |= {"past", "held"} if short and view.position is not None else set()
        wanted = {
            lane: count * WIDEN
            for lane, count in wanted.items()
            if lane in short
            and lane in found
            and len(found[lane].candidates) >= count
            and _may_hold_more(view, lane, found[lane])
        }
        if not wanted or query.filters.get("trajectory"):
            break
    methods = chosen.sections["methods"]
    chosen.sections["methods"] = [each for each in methods if each.relevance >= OUTCLASSED * methods[0].relevance]
    chosen.learned_share = found["method"].learned_share if "method" in found and view.position is None else 0.0
    return chosen


def _floor(view: View, lane: str) -> float:
    return view.policy.relevance_floor + (0 if lane in ("method", "held", "past") else NON_METHOD_MARGIN)


def _may_hold_more(view: View, lane: str, found: Found) -> bool:
    return bool(ranking.matches(found._replace(candidates=found.candidates[-1:]), _floor(view, lane), True))


def _asked_for(query: Query, lane: str) -> bool:
    kind, wanted_tier = query.filters.get("kind"), query.filters.get("tier")
    return any(home_lane(each) == lane and kind in (None, each) and wanted_tier in (None, tier(each)) for each in KINDS)


def _wanted(view: View, query: Query) -> dict[str, int]:
    depth = query.limit * (4 if query.rerank or query.strategy != "best" else 1)
    wanted = {lane: depth + 3 for lane in LIVE_LANES if _asked_for(query, lane)}
    if "method" in wanted:  # two entries a method, and the episodes that bear on them
        wanted |= {"method": 2 * depth + 14, "episode": max(depth + 3, 10)}
    return wanted | dict.fromkeys(["held", "quarantined", *(["past"] if view.position is not None else [])], 2 * depth)


def _in_trajectory(view: View, query: Query) -> dict[str, Found]:
    if not query.filters.get("trajectory"):
        return {}
    entries = view.session.entries([node.id for node in reading.select(view, query.filters)])
    candidates = [
        Candidate(
            e.id,
            e.part,
            float(e.vector @ query.vector),
            float(np.isin(query.terms, e.terms).sum() / max(1, len(query.terms))),
        )
        for e in entries
    ]
    return {"trajectory": Found(sorted(candidates, key=lambda each: -each.cosine), 0.0)}


def _score(view: View, query: Query, found: dict[str, Found]) -> list[Scored]:
    present = view.position is None  # what recall has learned comes from outcomes that an earlier time did not have
    lanes = {
        lane: ranking.matches(each, -1 if lane == "trajectory" else _floor(view, lane), present)
        for lane, each in found.items()
    }
    nodes = view.many(id for each in lanes.values() for id in each)
    tried = (
        e
        for lane in ("episode", "past")
        if lane in found
        for e in found[lane].candidates
        if e.part == 0 and e.id in nodes
    )
    experience = ranking.experience((nodes[e.id], e.cosine) for e in tried if nodes[e.id].live)
    scored: dict[str, Scored] = {}
    for lane, matches in lanes.items():
        for id, parts in ranking.relevance(matches, nodes, found[lane].learned_share * present):
            relevance = sum(parts.values()) - parts["balance"]
            parts |= ranking.standing(view, query, nodes[id])
            if id in experience and nodes[id].kind == "method":
                parts["like_tasks"] = experience[id]
            scored[id] = Scored(nodes[id], parts, relevance)
    return sorted(scored.values(), key=lambda each: (-round(each.score, 4), each.node.seq))


def _choose(view: View, query: Query, found: dict[str, Found]) -> Selection:
    chosen, room = Selection(), query.limit * (4 if query.rerank else 1)
    for each in _score(view, query, found):
        node, name = each.node, SECTIONS[home_lane(each.node.kind)]
        section = chosen.sections[name]
        # An objection comes as a caveat on its target, unless dissent was asked for.
        caveat = node.kind == "objection" and node.targets("about") and not query.filters.get("kind")
        if node.lane in (None, "past") or (caveat and query.strategy != "adversarial"):
            continue
        if query.filters and not reading.matches(view, node, query.filters):
            chosen.filtered += node.live
            continue
        if node.live:
            chosen.matches[name].append(each.match)
        if len(section) >= room:
            continue
        if not (held := _held_back(view, query, node)):
            section.append(each)
        elif each.relevance < view.policy.relevance_floor + (0 if node.live else STRONG):
            continue
        elif len(chosen.omitted) < 2 * query.limit:
            chosen.omitted[node.id] = _omission(node, *held)
        else:
            chosen.unnamed += 1
    if query.rerank:
        _rerank(query, chosen)
    return chosen


def _held_back(view: View, query: Query, node: Node) -> tuple[Reason, str] | None:
    if not reading.readable(view, node):
        return "quarantined", ""
    if node.state.proposal or node.state.status == "deprecated":
        return "proposal" if node.state.proposal else "deprecated", ""
    if node.obstacle:
        return "blocked", node.obstacle
    if query.proven_only and node.kind == "method" and (node.state.status != "promoted" or node.state.degraded):
        return "unproven", "high risk takes only promoted methods that are not degraded"
    return applicability.obstacle(node.record, query.context)


def _omission(node: Node, reason: Reason, detail: str) -> Omitted:
    if reason == "quarantined":
        return Omitted(id=node.id, reason=reason)
    return Omitted(
        id=node.id,
        reason=reason,
        title=node.record.headline(),
        detail=detail,
        replacement=node.state.replacement,
    )


def _rerank(query: Query, chosen: Selection) -> None:
    hits = [each for section in chosen.sections.values() for each in section]
    model: Any = load_extra("CrossEncoder", RERANKER)
    logits = model.predict([(query.task, each.node.record.passages()[0][:2000]) for each in hits]) if hits else []
    for each, logit in zip(hits, logits, strict=True):
        each.parts["reranked"] = RANKING.reranked * float(logit)
    for name, section in chosen.sections.items():
        chosen.sections[name] = sorted(section, key=lambda each: -each.score)[: query.limit]
