"""What a record inherits from its parents, and how much of its declared provenance the evidence bears out."""

import re
from collections.abc import Sequence

from hardwon.ledger import Change, View
from hardwon.records.base import Access, Position, Record
from hardwon.records.conditions import canonical
from hardwon.records.node import ANCESTRY, Node
from hardwon.records.state import Authorship, Flag, State, Trust, Trustworthiness, ValidationState
from hardwon.rules.sources import source_id

_TRUST: tuple[Trust, ...] = ("external", "internal", "verified")


def inherited(view: View, id: str, state: State) -> State:
    """Trust, quarantine and origin, from the record's own marks and its parents'."""
    links = state.links
    parents = list(view.many(to for type_ in ANCESTRY for to in links.get(type_, ())).values())
    needs = view.many(links.get("depends_on", ())).values()
    trusts: list[Trust] = ["external" if state.external else "internal", *(p.state.trust for p in parents)]
    tainted = state.external or any(parent.state.quarantined for parent in parents)
    fallen = any(each.state.retracted or each.state.undermined for each in [*parents, *needs])
    fallen = fallen or any(each.state.status == "deprecated" for each in needs)
    origin = _origin(id, state, parents)
    return origin | Trustworthiness(
        trust="verified" if state.crystallized else min(trusts, key=_TRUST.index),
        quarantined=tainted and not state.released,
        undermined=fallen and not state.cleared,
        flags={"wrong_credit": credits_wrongly(view, state | origin) or None},
    )


def credits_wrongly(view: View, state: State) -> bool:
    """A record that comes of several origins may credit whoever began any of them."""
    if state.credited in (None, state.originator):
        return False
    seen: set[str] = set()
    states = [state]
    while parents := view.many({to for s in states for type_ in ANCESTRY for to in s.links.get(type_, ())} - seen):
        seen |= parents.keys()
        states = [parent.state for parent in parents.values()]
        if any(each.originator == state.credited for each in states):
            return False
    return True


def _origin(id: str, state: State, parents: Sequence[Node]) -> Authorship:
    if not parents:
        speaker = state.speaker or state.author
        asserted = speaker != state.author and not state.confirmed
        return Authorship(origin=id, origin_at=state.began_at, originator=speaker, asserted=asserted, hops=None)
    first = min(parents, key=lambda parent: parent.state.origin_at).state
    return Authorship(
        origin=first.origin,
        origin_at=first.origin_at,
        originator=first.originator,
        asserted=first.asserted,
        hops=1 + max(parent.state.hops or 0 for parent in parents),
    )


def inherit(change: Change, node: Node) -> Node:
    return change.update(node.id, "inherited", inherited(change, node.id, node.state))


def validation_state(state: State) -> ValidationState:
    forces = set(state.objections.values())
    if state.crystallized:
        return "revised" if state.successors else "crystallized"
    if "challenge" in forces:
        return "contested"
    return "corroborated" if state.corroborations else "contested" if "qualification" in forces else "nascent"


def first_hand(record: Record) -> bool:
    """It called a tool that worked, or cites a primary source."""
    provenance = record.provenance
    return any(not call.error for call in provenance.tool_invocations) or any(s.primary for s in provenance.sources)


def borne_out(view: View, record: Record, parents: Sequence[Node]) -> tuple[Position, Access, dict[Flag, bool]]:
    """The position and access that count, and a flag for each declaration that does not."""
    flags: dict[Flag, bool] = {}
    access = record.provenance.ground_truth_access
    position = record.provenance.epistemic_position or (
        "autologous" if record.kind in ("origin", "episode") else "heterologous"
    )
    if access == "direct" and not first_hand(record):
        access, flags["ungrounded"] = "indirect", True
    if position == "panlogous" and not _earned_panlogous(view, record):
        position, flags["unearned_panlogous"] = "heterologous", True
    relays = record.kind != "episode" and not first_hand(record) and any(p.state.author != view.me for p in parents)
    if position == "autologous" and relays:
        position, flags["relayed"] = "heterologous", True
    return position, access, flags


def _topics(record: Record) -> set[str]:
    topics = [
        *record.tags,
        *record.targets("about"),
        getattr(record, "subject", None),
        getattr(record, "task_class", None),
    ]
    return {canonical(topic) for topic in topics if topic}


def _earned_panlogous(view: View, record: Record) -> bool:
    confirmed = (
        n
        for n in view.find("author", view.me)
        if n.live and n.state.validation_state in ("corroborated", "crystallized")
    )
    return {"autologous", "heterologous"} <= {
        n.state.position for n in confirmed if _topics(n.record) & _topics(record)
    }


def model_family(record: Record) -> str | None:
    name = record.provenance.model_family or (record.provenance.model or "").rpartition("/")[2]
    return next(iter(re.findall("[a-z]+", name.casefold())), None)


def dependence(view: View, target: Node, evidence: Record) -> str | None:
    """Why this evidence, from the caller, would not confirm the target independently. None if it would."""
    chain = view.walk([target.id], ANCESTRY, inward=False)
    grounds = view.walk(evidence.targets(*ANCESTRY), ANCESTRY, inward=False)
    if target.state.author == view.me:
        return "you are its author"
    if any(view.me in (node.state.author, node.state.originator) for node in chain):
        return "you contributed to its chain"
    if any(node.state.author == view.me for node in view.walk([target.id], ANCESTRY, inward=True)):
        return "you wrote a record that descends from it"
    if target.id in {node.id for node in grounds}:
        return "your evidence descends from it"
    if {node.id for node in chain} & {node.id for node in grounds}:
        return "your evidence descends from the same records"
    cited = {id for node in grounds for id in node.targets("cites")} | {
        source_id(view, s.uri) for s in evidence.provenance.sources
    }
    if cited & {id for node in chain for id in node.targets("cites")}:
        return "your evidence rests on the same sources"
    if (family := model_family(evidence)) and family == model_family(target.record) and not first_hand(evidence):
        return "the same model family, with no first-hand check, is one viewpoint"
    return None
