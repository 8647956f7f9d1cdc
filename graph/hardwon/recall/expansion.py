"""From chosen records to hits: the warnings aimed at them, their freshness, and how well they are supported."""

from collections.abc import Collection
from datetime import UTC, datetime, time, timedelta
from itertools import islice

from hardwon.core import reading
from hardwon.ledger import View
from hardwon.recall import applicability
from hardwon.recall.findings import Hit, Support
from hardwon.recall.query import Query
from hardwon.recall.ranking import Scored
from hardwon.recall.selection import Selection
from hardwon.records.kinds import Claim
from hardwon.records.node import Node
from hardwon.records.views import Brief
from hardwon.rules import conflicts

STALE = 0.25
CAVEATS = 5


def expand(view: View, query: Query, chosen: Selection) -> dict[str, list[Hit]]:
    sections = dict(chosen.sections)
    _fetch_mentions(view, [each.node for section in sections.values() for each in section])
    sections["warnings"] = _with_aimed_warnings(view, query, sections["methods"], sections["warnings"])
    return {name: [_hit(view, query, each, chosen.omitted) for each in section] for name, section in sections.items()}


def _fetch_mentions(view: View, nodes: list[Node]) -> None:
    """All that the hits will name, in a few reads and not one for each."""
    states = [node.state for node in nodes]
    view.many(id for state in states for id in (*state.warnings, *state.objections, *state.conflicts))
    view.names(actor for state in states for actor in (state.author, state.originator))
    conflicts.open_conflicts(view, nodes)


def _with_aimed_warnings(view: View, query: Query, methods: list[Scored], triggered: list[Scored]) -> list[Scored]:
    """A warning against a served method comes whatever the limit and the filters."""
    aimed: dict[str, Scored] = {}
    for method in methods:
        for node in view.many(method.node.state.warnings).values():
            if node.live and not node.obstacle and not applicability.obstacle(node.record, query.context):
                aimed.setdefault(node.id, Scored(node, {"aimed_at_method": method.score}, method.relevance))
    return list((aimed | {each.node.id: each for each in triggered}).values())


def _freshness(view: View, query: Query, node: Node) -> float:
    times = [datetime.fromisoformat(at) for at in (node.state.began_at, node.state.renewed_at) if at]
    if node.state.track and (day := node.track.last_success):
        times.append(datetime.combine(day, time.min, UTC))
    days = max(0.0, (query.now - max(times)) / timedelta(days=1))
    return round(float(0.5 ** (days / view.policy.half_life_days)), 3)


def _support(view: View, query: Query, node: Node, freshness: float) -> Support:
    state, record = node.state, node.record
    if state.quarantined:  # the caller's own
        return "speculative"
    if state.conflicts and any(c.state.cause != "suspected" for c in conflicts.open_conflicts(view, [node])):
        return "conflicted"
    ends = (record.review_by, record.valid_until if isinstance(record, Claim) else None)
    if any(end and end <= query.now for end in ends) or state.degraded or (node.kind == "claim" and freshness < STALE):
        return "stale"
    if record.provenance.synthetic or (
        isinstance(record, Claim) and record.valid_from and record.valid_from > query.now
    ):
        return "speculative"
    if state.crystallized or state.corroborations or state.access == "direct" or state.verdict == "ready":
        return "grounded"
    witnessed = node.kind == "episode" or node.track.successes or state.renewed_at
    return "inferred" if witnessed or state.hops or record.provenance.sources else "speculative"


def _around(view: View, node: Node) -> list[Brief]:
    sides = (view.find("family", node.keys["family"], node.seq, 4, newest) for newest in (True, False))
    return [reading.brief(view, each) for side in sides for each in islice((n for n in side if n.live), 1)]


def _hit(view: View, query: Query, scored: Scored, held_back: Collection[str]) -> Hit:
    node, fields = scored.node, reading.fields(view, scored.node)
    to_check, freshness = applicability.to_check(node.record, query.context), _freshness(view, query, node)
    if node.kind == "episode":
        bad = fields["outcome"] in ("failure", "partial") or fields["judgment"] == "regressed"
        good = fields["outcome"] == "success" or fields["judgment"] == "improved"
        open_way = not any(id in held_back for id in node.targets("used"))
        fields["steer"] = "away" if bad else "toward" if good and open_way else None
        fields["around"] = _around(view, node) if query.filters.get("trajectory") else []
    if node.kind == "claim" and "confidence" in node.content:
        fields["confidence"] = round(node.content["confidence"] * freshness, 3)
    if fields["objections"]:
        gravest = sorted(fields["objections"], key=lambda id: node.state.objections[id] != "challenge")
        fields["caveats"] = [reading.brief(view, each) for each in view.many(gravest[:CAVEATS]).values()]
    return Hit(
        **fields,
        score=round(scored.score, 4),
        parts={name: round(value, 4) for name, value in scored.parts.items() if value},
        to_check=to_check,
        freshness=freshness,
        applicability="unverified" if to_check else "applies",
        support=_support(view, query, node, freshness),
    )
