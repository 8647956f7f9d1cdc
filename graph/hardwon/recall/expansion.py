"""From chosen records to hits: the warnings aimed at them, their freshness, and how well they are supported."""

from itertools import islice

from hardwon.core import reading
from hardwon.ledger import View
from hardwon.recall import ageing, applicability
from hardwon.recall.findings import Hit, Support
from hardwon.recall.query import Query
from hardwon.recall.ranking import Scored
from hardwon.recall.selection import Selection
from hardwon.records.node import EVER_PINNED, Node
from hardwon.records.views import Brief
from hardwon.rules import conflicts
from hardwon.search import text, windows

CAVEATS = 5


def expand(view: View, query: Query, chosen: Selection) -> dict[str, list[Hit]]:
    sections = dict(chosen.sections)
    held_methods = [each for each in chosen.held_back["methods"] if each.fits]
    _fetch_mentions(view, [each.node for section in [*sections.values(), held_methods] for each in section])
    methods = [*sections["methods"], *held_methods]
    sections["warnings"] = _with_aimed_warnings(view, query, methods, sections["warnings"])
    return {name: [hit(view, query, each, chosen) for each in section] for name, section in sections.items()}


def pinned(view: View, query: Query) -> list[Hit]:
    """The standing rules that hold in this context, whatever the task and the filters."""
    rules = (node for node in view.find("pinned", EVER_PINNED) if node.state.pinned)
    served = [node for node in rules if applicability.can_serve(node, query.context)]
    _fetch_mentions(view, served)
    return [hit(view, query, Scored(node, {}, fits=True), Selection()) for node in served]


def _fetch_mentions(view: View, nodes: list[Node]) -> None:
    """All that the hits will name, in a few reads and not one for each."""
    view.many(id for node in nodes for id in node.mentions)
    view.names(actor for node in nodes for actor in (node.state.author, node.state.originator))
    conflicts.open_conflicts(view, nodes)


def _with_aimed_warnings(view: View, query: Query, methods: list[Scored], triggered: list[Scored]) -> list[Scored]:
    """A warning against a method comes whatever the limit and the filters.

    That holds for a fitting method that was held back too, since the agent may well do the same on its own."""
    warnings = {each.node.id: each for each in triggered}
    aimed: dict[str, Scored] = {}
    for method in methods:
        for id, node in view.many(method.node.state.warnings).items():
            if applicability.can_serve(node, query.context):
                each = aimed.setdefault(id, warnings.get(id) or Scored(node, {"aimed_at_method": method.score}))
                each.fits |= method.fits
    return list((aimed | warnings).values())


def _passage(task: str, asked: str) -> str:
    """Its last words if the request shares most of them, since a preamble may be shared as well."""
    if len(task) <= text.CHUNK:
        return ""
    wanted = set(text.words(asked))

    def share(passage: str) -> float:
        words = set(text.words(passage))
        return len(words & wanted) / max(1, len(words))

    if share(last := windows.ends(task)[-1]) >= 0.5:
        return last.strip()
    written = [window.text for window in windows.read(task).windows if not window.pasted]
    return max([last, *written], key=share).strip()


def _support(view: View, query: Query, node: Node) -> Support:
    state, declared = node.state, node.content.get("provenance", {})
    if state.quarantined:  # the caller's own
        return "speculative"
    if state.conflicts and any(c.state.cause != "suspected" for c in conflicts.open_conflicts(view, [node])):
        return "conflicted"
    if state.degraded or ageing.is_stale(view, node, query.now):
        return "stale"
    if declared.get("synthetic") or ageing.is_yet_to_hold(node, query.now):
        return "speculative"
    if state.crystallized or state.corroborations or state.access == "direct" or state.verdict == "ready":
        return "grounded"
    witnessed = node.kind == "episode" or node.track.successes or state.renewed_at
    has_parent = (state.hops or 0) >= state.version  # its own earlier versions are no evidence for it
    return "inferred" if witnessed or has_parent or declared.get("sources") else "speculative"


def _around(view: View, node: Node) -> list[Brief]:
    sides = (view.find("family", node.keys["family"], node.seq, 4, newest) for newest in (True, False))
    return [reading.brief(view, each) for side in sides for each in islice((n for n in side if n.live), 1)]


def hit(view: View, query: Query, scored: Scored, chosen: Selection) -> Hit:
    node, fields = scored.node, reading.fields(view, scored.node)
    to_check, freshness = applicability.to_check(node, query.context), ageing.freshness(view, node, query.now)
    if node.kind == "episode":
        bad = fields["outcome"] in ("failure", "partial") or fields["judgment"] == "regressed"
        good = fields["outcome"] == "success" or fields["judgment"] == "improved"
        open_way = not any(id in chosen.omitted for id in node.targets("used"))
        fields["passage"] = _passage(node.content.get("task", ""), chosen.asked)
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
        support=_support(view, query, node),
        fit="fitting" if scored.fits else "weak",
        dated=ageing.dated(node),
        age_days=int(ageing.age_in_days(node, query.now)),
        restated_by=scored.restated_by,
    )
