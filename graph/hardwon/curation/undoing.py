"""Taking a decision back, if nothing has been built on it since."""

from collections.abc import Iterator
from itertools import takewhile

from hardwon.core import decisions, refusals
from hardwon.core.decisions import Decision
from hardwon.core.refusals import Seen
from hardwon.errors import NotFoundError, RefusedError
from hardwon.ledger import PAGE, Change, Space, body_of, by_subject, difference, replay
from hardwon.records.base import Id, Words
from hardwon.records.kinds import KINDS
from hardwon.records.node import Node
from hardwon.records.state import Concern, Standing, State
from hardwon.store.base import Event

_MOVE_BY_THEMSELVES = ("degraded", "track", "disowned_until")


def _transaction(change: Change, note: Node) -> Iterator[Event]:
    """The events that were stored together with a note. They all have its time."""
    at, after = note.state.recorded_at, note.seq - 1
    while after and change.session.events(after - 1, 1)[0].at == at:
        after -= 1
    while events := list(takewhile(lambda event: event.at == at, change.session.events(after, PAGE))):
        yield from events
        after = events[-1].seq


def _overruling(history: list[Event], event: Event, keys: set[str]) -> Event | None:
    """The last decision after this one that set any of these keys, and has not been undone."""
    standing: list[Event] = []
    for later in (each for each in history if each.seq > event.seq):
        body = body_of(later)
        if body.note and keys & body.patch.keys():
            if body.type == "undone" and standing:
                standing.pop()
            else:
                standing.append(later)
    return standing[-1] if standing else None


def _inverse(change: Change, event: Event, history: list[Event]) -> State:
    before = vars(replay(each for each in history if each.seq < event.seq)[event.subject])
    after = vars(replay(each for each in history if each.seq <= event.seq)[event.subject])
    inverse, node = difference(after, before), change[event.subject]
    inverse.pop("changed_at", None)
    keys = {key for key, value in inverse.items() if not isinstance(value, dict) and key not in _MOVE_BY_THEMSELVES}
    changed = [key for key in keys if vars(node.state).get(key) != after.get(key)]
    if changed and all(vars(node.state).get(key) == before.get(key) for key in changed):
        problem = "is already as it was before that decision. There is nothing to undo"
        raise refusals.refusal(change, node, problem, changed[0])
    if later := _overruling(history, event, keys):
        raise RefusedError(
            f"{node.id!r} was {refusals.account(change, later)}, after that decision. Undo the later decision first."
        )
    if changed:
        raise refusals.refusal(change, node, "has changed since that decision", changed[0])
    if inverse.get("proposal"):
        _require_no_later_version(change, node)
    return State.of(inverse)


def _require_no_later_version(change: Change, node: Node) -> None:
    """A version with a successor keeps its parent out of service, whatever becomes of the version itself."""
    if later := node.state.successors:
        problem = f"has a later version, which rests on that decision. Retract {', '.join(later)} first"
        raise refusals.refusal(change, node, problem, "successors")


def _deprecated_under(change: Change, conflict: Node) -> Iterator[str]:
    """The claims that came after a ruling, and were deprecated on arrival because of it."""
    kept = change.get(conflict.state.kept or "")
    for claim in change.find("family", kept.keys["family"]) if kept and "family" in kept.keys else ():
        if kept and claim.state.replacement == kept.id:
            bodies = (body_of(event) for event in reversed(change.session.histories([claim.id])))
            if next(body.type for body in bodies if "replacement" in body.patch) == "overruled":
                yield claim.id


def undo(space: Space, decision: Id, *, reason: Words, seen: Seen | None = None) -> Decision:
    """Take back a decision, and retract any record that it wrote. Erasure cannot be undone."""

    def decide(change: Change) -> Decision:
        if not (note := change.get(decision)) or note.kind != "note":
            raise NotFoundError(f"There is no decision {decision!r}. `history` shows a record's decisions.")
        bodies = [(event, body_of(event)) for event in _transaction(change, note)]
        ruled = [event for event, body in bodies if body.note == decision]
        histories = by_subject(change.session.histories({event.subject for event in ruled}))
        subjects = {id: node for id, node in change.many(histories).items() if not node.state.erased}
        for node in subjects.values():
            refusals.require_unchanged(change, node, seen)
        patches: dict[str, Concern] = {
            e.subject: _inverse(change, e, histories[e.subject]) for e in ruled if e.subject in subjects
        }
        if not any(map(vars, patches.values())):
            raise RefusedError(
                "There is nothing to undo. Erasure is for good, and a policy is changed back by setting it."
            )
        for written in change.many(e.subject for e, body in bodies if body.patch.get("kind") in KINDS).values():
            _require_no_later_version(change, written)
            patches[written.id] = Standing(retracted=True)
        for conflict in (
            node for node in subjects.values() if node.kind == "conflict" and "kept" in vars(patches[node.id])
        ):
            patches |= {id: Standing(status=None, replacement=None) for id in _deprecated_under(change, conflict)}
        return decisions.make(change, "undone", reason, patches)

    return space.commit(decide)
