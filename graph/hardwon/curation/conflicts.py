"""Reading conflicts, and settling them."""

from datetime import datetime
from itertools import combinations
from typing import Literal

from pydantic import Field

from hardwon.core import decisions, drafts, reading, revising, writing
from hardwon.core.decisions import Decision
from hardwon.core.drafts import Draft
from hardwon.core.refusals import Seen, refusal
from hardwon.curation import actions
from hardwon.errors import InvalidInputError
from hardwon.ledger import PAGE, Change, Space, View, body_of
from hardwon.records.base import Context, Id, Model, Time, Words
from hardwon.records.conditions import differing
from hardwon.records.node import Node
from hardwon.records.state import Standing
from hardwon.records.views import Brief, Cursor, Limit, Page
from hardwon.rules import conflicts as rules
from hardwon.rules.conflicts import Cause

SIDES_SHOWN = 12


class Ruling(Model):
    decision: str = Field(description="Pass it to `undo`.")
    by: str
    at: Time
    reason: str
    kept: str | None = None


class Conflict(Model):
    id: str
    cause: Cause = Field(description="A `suspected` one comes from the wording alone, and blocks nothing.")
    records: list[str] = Field(description="Every side.")
    sides: list[Brief] = Field(description=f"Up to {SIDES_SHOWN} of them, those that differ first.")
    opened_at: Time
    position: int = Field(description="Where in the ledger it or a side last changed. Pass it to `settle` as `seen`.")
    resolution: str | None = None
    ruling: Ruling | None = None


def _ruling(view: View, conflict: Node) -> Ruling | None:
    for event in reversed(view.events([conflict.id])) if conflict.state.resolution else ():
        if (body := body_of(event)).note and body.patch.get("resolution"):
            reason = view[body.note].content.get("text", "(erased)")
            return Ruling(
                decision=body.note, by=view.name(body.actor), at=event.time, reason=reason, kept=conflict.state.kept
            )
    return None


def describe(view: View, conflict: Node) -> Conflict:
    sides = rules.sides(view, conflict) or list(view.many(conflict.state.members).values())
    distinct = {rules.stand(node): node for node in reversed(sides)}
    firsts = sorted(distinct.values(), key=lambda node: node.seq)[:SIDES_SHOWN]
    shown = list({node.id: node for node in [*firsts, *sides[:SIDES_SHOWN]]}.values())[:SIDES_SHOWN]
    return Conflict(
        id=conflict.id,
        cause=conflict.state.cause,
        records=[node.id for node in sides],
        sides=[reading.brief(view, node) for node in shown],
        opened_at=datetime.fromisoformat(conflict.state.recorded_at),
        position=max(node.position for node in [conflict, *view.many(conflict.state.members).values()]),
        resolution=conflict.state.resolution,
        ruling=_ruling(view, conflict),
    )


def conflicts(
    space: Space,
    *,
    record: Id | None = None,
    settled: bool = False,
    after: Cursor = 0,
    limit: Limit = 1000,
    as_of: Time | None = None,
) -> Page[Conflict]:
    """The open conflicts of a space or of one record, newest first. `settled` adds the closed ones."""
    with space.read(as_of) as view:
        found = view.find("kind", "conflict", after, min(PAGE, 2 * limit + 100), newest=True)
        if record:
            own = view.many(view.record(record).state.conflicts).values()
            found = (each for each in sorted(own, key=lambda node: -node.seq) if not after or each.seq < after)
        found = rules.with_members(view, found)
        wanted = (each for each in found if rules.sides(view, each) or (settled and each.state.resolution))
        return Page[Conflict].cut(wanted, limit, lambda node: describe(view, node), lambda node: node.seq)


def conflict(space: Space, id: Id, *, as_of: Time | None = None) -> Conflict:
    """One conflict, open or settled."""
    with space.read(as_of) as view:
        return describe(view, view.record(id, "conflict"))


def settle(
    space: Space,
    id: Id,
    resolution: Literal["keep", "scope", "dismiss"],
    *,
    reason: Words,
    keep: Id | None = None,
    scopes: dict[Id, Context] | None = None,
    seen: Seen | None = None,
) -> Decision:
    """Close a conflict: `keep` one side and deprecate its rivals, `scope` each to a context, or `dismiss` it."""
    if (resolution == "keep") != bool(keep) or (resolution == "scope") != bool(scopes):
        raise InvalidInputError("Give `keep` with the resolution keep, `scopes` with scope, and neither with dismiss.")
    with space.read() as view:
        revisions = _scoped(view, _sides(view, id), scopes, reason) if scopes else []
    fresh = drafts.check(space, revisions)
    drafts.embed(space, fresh)

    def decide(change: Change) -> Decision:
        actions.require_unchanged(change, change.record(id, "conflict"), seen)
        sides, patches = _sides(change, id), actions.closing(change[id], resolution, keep)
        if keep and keep not in sides:
            raise InvalidInputError(f"keep: give one of the sides: {', '.join(list(sides)[:SIDES_SHOWN])}.")
        for loser in (node for node in sides.values() if keep and rules.opposed(change[id], node, sides[keep])):
            replacement = keep if keep and sides[keep].kind == loser.kind else None
            lost = (
                {loser.id: Standing(retracted=True)}
                if loser.kind == "episode"
                else actions.deprecation(change, loser, replacement)
            )
            patches[loser.id] |= lost[loser.id]
        if scopes and scopes.keys() != sides.keys():
            raise refusal(change, change[id], "has other sides by now. Read it again", "changed_at")
        decision = decisions.make(change, "settled", reason, patches)
        writing.insert(change, fresh)
        return decision.model_copy(
            update={"records": [*decision.records, *(reading.brief(change, change[d.id]) for d in fresh)]}
        )

    return space.commit(decide)


def _sides(view: View, id: str) -> dict[str, Node]:
    actions.require_open(view, view.record(id, "conflict"))
    return {node.id: node for node in rules.sides(view, view[id])}


def _scoped(view: View, sides: dict[str, Node], scopes: dict[str, Context], reason: str) -> list[Draft]:
    if scopes.keys() != sides.keys():
        raise InvalidInputError(f"scopes: give a context for each side, and for no other record: {', '.join(sides)}.")
    for id, scope in scopes.items():
        if not (scope or sides[id].record.context) or not all(
            str(part).strip() for pair in scope.items() for part in pair
        ):
            raise InvalidInputError(f"scopes: the scope of {id!r} is empty. Give a key and a value, such as plan=free.")
    contexts = {id: sides[id].record.context | scope for id, scope in scopes.items()}
    for one, other in combinations(sides, 2):
        if rules.stand(sides[one]) != rules.stand(sides[other]) and not differing(contexts[one], contexts[other]):
            raise InvalidInputError(
                f"scopes: {one!r} and {other!r} would still overlap. Give them different values of one key."
            )
    revisions = []
    for id, node in sides.items():
        links = [link for link in revising.kept_links(view, node) if link.type != "contradicts"]
        revisions.append(revising.revision(view, node, {"context": contexts[id], "links": links}, reason))
    return revisions
