"""Decisions on shared records. For each field the last one wins, in an order that is the same in every clone."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any, cast, get_args

from hardwon.core import decisions
from hardwon.curation import actions
from hardwon.exchange.sharing.entries import Action, Ruled, SharedDecision
from hardwon.ledger import Change, Space, View, body_of, replay
from hardwon.ledger.events import Body
from hardwon.records.base import SYSTEM_PREFIX
from hardwon.records.node import EVER_PINNED, Node
from hardwon.records.state import Concern, State
from hardwon.rules import conflicts, consequences, gate
from hardwon.store.base import Event

_RECEIVED = f"{SYSTEM_PREFIX}note:shared-"
_ACTIONS, _FIELDS = get_args(Action), tuple(Ruled.__annotations__)


def _sets(patch: dict[str, Any], refs: Mapping[str, str]) -> Ruled:
    sets = {name: value for name, value in patch.items() if name in _FIELDS}
    if sets.get("replacement"):
        sets["replacement"] = refs.get(sets["replacement"])
    if sets.get("override"):
        sets["override"] = True
    return cast("Ruled", sets)


def _dismissed(view: View, body: Body, refs: Mapping[str, str]) -> list[str]:
    closed = view.many(id for id, is_open in (body.patch.get("conflicts") or {}).items() if is_open is False)
    sides = (
        id for each in closed.values() if each.state.resolution in ("dismiss", "scope") for id in each.state.members
    )
    return sorted(refs[id] for id in sides if id in refs)


def _with_standing_kept(view: View, history: list[Event], event: Event) -> dict[str, Any]:
    """The side that was kept says so, or two rival rulings would between them deprecate both sides."""
    patch = body_of(event).patch
    if not any(each.state.kept == event.subject for each in view.many(patch.get("conflicts") or ()).values()):
        return patch
    then = replay(each for each in history if each.seq <= event.seq)[event.subject]
    return {"status": then.status, "crystallized": then.crystallized, "replacement": then.replacement} | patch


def _is_ruling(body: Body) -> bool:
    """Most of what a record inherits is no matter of standing."""
    return body.type in _ACTIONS and bool(body.note or body.patch.keys() & _FIELDS)


def _reason(view: View, body: Body) -> str | None:
    note = body.note or body.patch.get("override")
    return view[note].content.get("text") if note else ""


def made_here(view: View, history: list[Event], refs: Mapping[str, str]) -> Iterator[tuple[SharedDecision, str | None]]:
    """The decisions of one record's history that were not received, each with the id of its reason."""
    rulings = [(event, body) for event in history if _is_ruling(body := body_of(event))]
    for step, (event, body) in enumerate(rulings, 1):
        sets, dismissed = _sets(_with_standing_kept(view, history, event), refs), _dismissed(view, body, refs)
        if (sets or dismissed) and not str(body.note).startswith(_RECEIVED):
            yield (
                SharedDecision(
                    decision=event.hash[:16],
                    on=refs[event.subject],
                    step=step,
                    action=cast("Action", body.type),
                    by=view.name(body.actor),
                    at=datetime.fromisoformat(event.at),
                    reason=_reason(view, body),
                    sets=sets,
                    dismisses=dismissed,
                ),
                body.note,
            )


def note_of(decision: SharedDecision) -> str:
    """The id under which its reason is kept in a store that has received it."""
    return _RECEIVED + decision.decision


def without_its_reason(decision: SharedDecision) -> SharedDecision:
    """The name goes too, since a reason is erased with the actor who gave it."""
    return decision.model_copy(update={"reason": None, "by": "(erased)"})


def _patch(change: Change, node: Node, sets: dict[str, Any], ids: Mapping[str, str]) -> State:
    if "replacement" in sets:
        sets["replacement"] = ids.get(sets["replacement"])
    if sets.get("override"):
        sets["override"] = decisions.REASON
    if sets.get("pinned"):
        change.set_key(node.id, "pinned", EVER_PINNED)
    return gate.promotion(change, node) | State.of(sets) if sets.get("status") == "promoted" else State.of(sets)


def _apply(space: Space, decision: SharedDecision, overruled: set[str], ids: Mapping[str, str]) -> None:
    def decide(change: Change) -> None:
        node = change[ids[decision.on]]
        sets = {name: value for name, value in decision.sets.items() if name not in overruled}
        patches: dict[str, Concern] = {node.id: _patch(change, node, sets, ids)}
        named = [ids[ref] for ref in decision.dismisses if ref in ids]
        sides = consequences.versions_from(change, named)  # their later versions have joined the conflict here
        for conflict in conflicts.open_conflicts(change, [node]):
            if conflict.state.members.keys() <= {each.id for each in sides}:
                for id, closing in actions.closing(conflict, "dismiss").items():
                    patches[id] = patches.get(id, State()) | closing
        decisions.make(change, decision.action, decision.reason or "", patches, note_of(decision))

    replace(space, actor=decision.by).commit(decide)


def take_in(space: Space, known: list[SharedDecision], new: set[str], ids: Mapping[str, str]) -> None:
    """Record the new ones among all that are known. One that a later one overrules is history, and changes nothing."""
    ordered = sorted(known, key=lambda each: (each.step, each.at, each.decision))
    settled = {
        (ids[each.on], name): place
        for place, each in enumerate(ordered)
        if each.decision not in new
        for name in each.sets
    }
    for place, decision in enumerate(ordered):
        if decision.decision in new:
            overruled = {name for name in decision.sets if settled.get((ids[decision.on], name), -1) > place}
            _apply(space, decision, overruled, ids)
