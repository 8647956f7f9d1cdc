"""Choosing each section's records: search, score, check, and search deeper while a section is short."""

from dataclasses import dataclass, field
from typing import Any

from hardwon.core import reading
from hardwon.ledger import View
from hardwon.ledger.view import FETCHED
from hardwon.recall import applicability, candidates, fit, scoring, variety
from hardwon.recall.candidates import Search
from hardwon.recall.findings import Omitted, Reason
from hardwon.recall.query import Query
from hardwon.recall.ranking import Scored
from hardwon.recall.weights import FIT, RANKING
from hardwon.records.kinds import KINDS, tier
from hardwon.records.node import LIVE_LANES, Node, home_lane
from hardwon.rules import lacunae, pitfall_keys
from hardwon.search import windows
from hardwon.search.embedding import load_extra
from hardwon.store.base import Expected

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
OUTCLASSED = 0.35
"""A method that matches less than this share as well as the best is noise."""
WIDEN = 8
MOST_RUNS = 1000
"""How deep the search goes for episodes of the caller's scope, when those of other scopes match better."""


def _by_section[T]() -> dict[str, list[T]]:
    return {name: [] for name in SECTIONS.values()}


@dataclass
class Selection:
    sections: dict[str, list[Scored]] = field(default_factory=_by_section)
    held_back: dict[str, list[Scored]] = field(default_factory=_by_section)
    """The records that `omitted` names."""
    omitted: dict[str, Omitted] = field(default_factory=dict)
    unnamed: int = 0
    """Matches that were held back after `omitted` was full."""
    filtered: int = 0
    """Records that would fit, and that the caller's filters left out."""
    matches: dict[str, list[float]] = field(default_factory=_by_section)
    """How well each section's candidates match, served or not."""
    learned_share: float = 0.0
    withheld: str | None = None
    """The method that was held back by lot. Nothing in the packet names it."""
    asked: str = ""
    """The request, less any preamble that many stored tasks share."""


def first_reads(view: View, query: Query) -> Expected:
    """What `select` begins with."""
    probe = candidates.start(view, query)[0].probe
    return Expected(
        events=view.space.kept.next_events(view.space.name, view.head),
        look_up=(*candidates.names(view, query), FETCHED),
        search=(probe.vector, probe.terms, {} if query.filters.get("trajectory") else _wanted(view, query)),
    )


def select(view: View, query: Query, by_name: bool = True) -> Selection:
    searches, wanted = candidates.start(view, query), _wanted(view, query)
    named = list(candidates.named(view, query)) if by_name else []
    if query.filters.get("trajectory"):
        candidates.in_trajectory(view, query, searches)
        wanted = {}
    else:
        candidates.search(view, searches, wanted)
        scoring.fetch_matches(view, searches)
        searches = candidates.look_past_preamble(view, query, searches, wanted)
    while True:
        if "episode" in wanted:
            candidates.add_latest_runs(view, searches, wanted["episode"])
        chosen = _choose(view, query, scoring.score(view, query, searches, named))
        if not (wanted := _deeper(view, query, searches, chosen, wanted)):
            break
        candidates.search(view, searches, wanted)
    if query.rerank:
        _rerank(query, chosen)
    _mark_fit(query, chosen)
    if (found := searches[0].found.get("method")) and view.position is None:
        chosen.learned_share = found.totals.learned_share
    chosen.asked = "\n".join(search.probe.text for search in searches if search.finds_runs)
    return chosen


def _asked_for(query: Query, lane: str) -> bool:
    kind, wanted_tier = query.filters.get("kind"), query.filters.get("tier")
    return any(home_lane(each) == lane and kind in (None, each) and wanted_tier in (None, tier(each)) for each in KINDS)


def _wanted(view: View, query: Query) -> dict[str, int]:
    depth = query.limit * (4 if query.rerank or query.strategy != "best" else 1)
    wanted = {lane: depth + 3 for lane in LIVE_LANES if _asked_for(query, lane)}
    if "method" in wanted:  # two entries a method, and the episodes that bear on them
        wanted |= {"method": 2 * depth + 14, "episode": max(depth + 3, 10)}
    return wanted | dict.fromkeys(["held", "quarantined", *(["past"] if view.position is not None else [])], 2 * depth)


def _deeper(
    view: View, query: Query, searches: list[Search], chosen: Selection, wanted: dict[str, int]
) -> dict[str, int]:
    """The lanes that may hold more for a section that is short, and how many entries to ask of each."""
    short = {
        lane for lane, name in SECTIONS.items() if len(chosen.sections[name]) < query.limit and _asked_for(query, lane)
    }
    if short and view.position is not None:
        short |= {"past", "held"}
    if not query.filters and view.position is None and wanted.get("episode", 0) * WIDEN > MOST_RUNS:
        short.discard("episode")

    def may_hold_more(search: Search, lane: str) -> bool:
        found = search.found.get(lane)
        least = max(scoring.floor(view, lane), FIT.least if query.only_fitting else 0.0)
        return bool(found and len(found.candidates) >= wanted[lane] and search.weight * found.cutoff >= least)

    return {
        lane: count * WIDEN
        for lane, count in wanted.items()
        if lane in short and any(may_hold_more(search, lane) for search in searches)
    }


def _is_servable(query: Query, each: Scored) -> bool:
    """An objection comes as a caveat on its target, unless dissent, or that very objection, was asked for."""
    node = each.node
    if node.lane in (None, "past"):
        return False
    if pitfall_keys.is_pitfall(node) and "named" not in each.parts:
        return query.pitfalls and node.live and each.aptness >= each.bar
    is_caveat = node.kind == "objection" and node.targets("about")
    return not is_caveat or bool(query.filters.get("kind")) or query.strategy == "adversarial" or "named" in each.parts


def _choose(view: View, query: Query, scored: list[Scored]) -> Selection:
    chosen, room = Selection(), query.limit * (4 if query.rerank else 1)
    twins = variety.Twins(view, scored)
    for each in (each for each in scored if _is_servable(query, each)):
        node, name = each.node, SECTIONS[home_lane(each.node.kind)]
        section = chosen.sections[name]
        if query.filters and not reading.matches(view, node, query.filters):
            chosen.filtered += node.live and each.aptness >= each.bar
            continue
        if node.live:
            chosen.matches[name].append(each.match)
        if len(section) >= room and not twins.may_have(node):
            continue
        if held := why_held_back(view, query, each):
            if len(section) < room:
                _omit(view, query, chosen, each, held)
        elif original := twins.original(each, section):
            original.restated_by.append(node.id)
        elif len(section) < room:
            section.append(each)
        else:
            twins.make_room(each, section)
    return chosen


def why_held_back(view: View, query: Query, each: Scored) -> tuple[Reason, str] | None:
    node = each.node
    if not reading.readable(view, node):
        return "quarantined", ""
    if node.state.proposal or node.state.status == "deprecated":
        return "proposal" if node.state.proposal else "deprecated", ""
    if node.obstacle:
        return "blocked", node.obstacle
    if query.proven_only and node.kind == "method" and (node.state.status != "promoted" or node.state.degraded):
        return "unproven", "high risk takes only promoted methods that are not degraded"
    if applicability.is_closed(node) and "named" not in each.parts and query.filters.get("kind") != "goal":
        return "closed", f"the goal is {node.content['state']}"
    if node.kind == "lacuna" and "named" not in each.parts and lacunae.filled(view, {node.id}):
        return "closed", "the gap has been filled"
    return applicability.obstacle(node.record, query.context) if query.context else None


def _omit(view: View, query: Query, chosen: Selection, each: Scored, held: tuple[Reason, str]) -> None:
    node, (reason, detail) = each.node, held
    if each.relevance < view.policy.relevance_floor + (0 if node.live else STRONG):
        return
    named = chosen.held_back[SECTIONS[home_lane(node.kind)]]
    if len(named) >= (query.limit if node.kind == "episode" else 2 * query.limit):
        chosen.unnamed += 1
        return
    named.append(each)
    chosen.omitted[node.id] = omission(node, reason, detail)


def omission(node: Node, reason: Reason, detail: str) -> Omitted:
    if reason == "quarantined" or node.state.erased:
        return Omitted(id=node.id, reason=reason)
    return Omitted(id=node.id, reason=reason, title=node.headline, detail=detail, replacement=node.state.replacement)


def _mark_fit(query: Query, chosen: Selection) -> None:
    for name, section in chosen.sections.items():
        held = chosen.held_back[name]
        least = fit.least_beside(
            name, [each.aptness for each in section], [each.aptness for each in held if each.node.live]
        )
        for each, beside in zip(section, least, strict=True):
            each.fits = each.aptness >= max(each.bar, beside) or bool(query.filters.get("trajectory"))
        for each in held:
            each.fits = each.aptness >= max([each.bar, *least[:1]])
        if query.only_fitting:
            section[:] = [each for each in section if each.fits and "irrelevant" not in each.parts]
    methods = chosen.sections["methods"]
    best = min(FIT.ceiling, methods[0].relevance) if methods else 0.0
    methods[:] = [each for each in methods if each.relevance >= OUTCLASSED * best]


def _rerank(query: Query, chosen: Selection) -> None:
    hits = [each for section in chosen.sections.values() for each in section]
    model: Any = load_extra("CrossEncoder", RERANKER)
    task = windows.gist(query.task)
    logits = model.predict([(task, each.node.record.passages()[0][:2000]) for each in hits]) if hits else []
    for each, logit in zip(hits, logits, strict=True):
        each.parts["reranked"] = RANKING.reranked * float(logit)
    for name, section in chosen.sections.items():
        chosen.sections[name] = sorted(section, key=lambda each: -each.score)[: query.limit]
