"""Writing a new version of a record, and saying beforehand what that would cost."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import Field, PlainValidator

from hardwon.core import drafts, reading, refusals, writing
from hardwon.core.drafts import Draft
from hardwon.core.refusals import Seen
from hardwon.errors import InvalidInputError, RefusedError
from hardwon.ledger import Change, Space, View
from hardwon.records import stored
from hardwon.records.base import Id, Link, Model, Record
from hardwon.records.kinds import AnyRecord, parse
from hardwon.records.node import Node
from hardwon.records.views import Stored
from hardwon.rules import rewording


def _fields_set(changes: object) -> object:
    """Of a model, the fields that the caller named. One that is set to its default is thereby cleared."""
    return changes.model_dump(exclude_unset=True) if isinstance(changes, Record) else changes


Changes = Annotated[Record | Mapping[str, Any], PlainValidator(_fields_set, json_schema_input_type=dict[str, Any])]


class Preview(Model):
    record: AnyRecord
    proposal: bool = Field(description="It would wait for a curator to accept it.")
    costs: list[str] = Field(description="What the record has earned, and the new version would not have.")


def kept_links(view: View, parent: Node) -> list[Link]:
    """Less any to a source record that has fallen, since a curator may have ruled that the parent stands without it."""
    grounds = view.many(parent.record.targets("derived_from")).values()
    fallen = {each.id for each in grounds if each.state.retracted or each.state.undermined or each.state.quarantined}
    links = (link for link in parent.record.links if link.type != "supersedes")
    return [link for link in links if link.type != "derived_from" or link.to not in fallen]


def _kept(view: View, parent: Node, reason: str) -> dict[str, Any]:
    """A source loses its digest, as the new version is no copy of it. A made-up record stays made up."""
    declared = parent.record.provenance
    sources = [source.model_copy(update={"digest": None}).model_dump() for source in declared.sources]
    provenance = {"contribution": reason, "synthetic": declared.synthetic, "sources": sources}
    fields = stored.in_full(parent.kind, parent.content)
    return fields | {
        "kind": parent.kind,
        "links": kept_links(view, parent),
        "provenance": provenance,
        "occurred_at": None,
    }


def revision(view: View, parent: Node, changes: Changes, reason: str) -> Draft:
    refusals.require_not_withdrawn(view, parent)
    if not reading.readable(view, parent):
        raise RefusedError(f"Record {parent.id!r} is quarantined, so it cannot be revised.")
    if parent.kind == "episode":
        raise InvalidInputError(writing.NEVER_REVISED)
    if not isinstance(changes, Mapping):
        raise InvalidInputError("changes: give the fields to change, such as {'steps': [...]}.")
    own_id = {"id": None} if changes.get("id") == parent.id else {}
    changed, known = {**_kept(view, parent, reason), **changes, **own_id}, type(parent.record).model_fields
    record = parse({k: v for k, v in changed.items() if v is not None or k not in known}, f"revision of {parent.id!r}")
    links = [link.model_dump() for link in record.links if link.type != "supersedes"]
    fields = record.model_dump(exclude_defaults=True) | {"links": [*links, {"type": "supersedes", "to": parent.id}]}
    if "occurred_at" not in changes and rewording.says_the_same(parent.record, record):
        fields["occurred_at"] = parent.record.occurred_at
    return Draft.of(fields | {"kind": record.kind}, f"revision of {parent.id!r}")


def revise(space: Space, id: Id, changes: Changes, *, reason: str = "", seen: Seen | None = None) -> Stored:
    """Write a new version with these fields changed. Null clears a field. Retracting it brings the old one back."""
    with space.read() as view:
        draft = revision(view, view.record(id), changes, reason)
    if not drafts.check(space, [draft]):  # a retry
        return reading.get(space, draft.id)

    def decide(change: Change) -> Stored:
        refusals.require_not_withdrawn(change, change[id])
        refusals.require_unchanged(change, change[id], seen)
        writing.insert(change, [draft])
        return reading.present(change, change[draft.id])

    drafts.embed(space, [draft])
    return space.commit(decide)


def _costs(parent: Node) -> Iterator[str]:
    state, track = parent.state, parent.track
    if state.status == "promoted":
        yield "It would no longer be promoted."
    elif state.crystallized:
        yield "It would no longer be crystallized."
    if state.status == "deprecated":
        yield "It would no longer be deprecated, so agents would be served it again."
    if track.attempts or track.rehearsals:
        yield f"It would start untried. Its {track.successes} successes in {track.trials} trials stay behind."
    if state.corroborations:
        yield f"It would lose its corroborations ({len(state.corroborations)})."
    if state.access == "direct":
        yield "It would no longer count as checked first-hand."


def in_service(view: View, node: Node) -> Node:
    """The version that a proposal would replace, past any other proposals that it is built on."""
    while node.state.proposal and (parents := node.targets("supersedes")):
        node = view[parents[0]]
    return node


def costs_of_replacing(parent: Node, later: Record) -> list[str]:
    if parent.state.successors:
        return ["It would start untried, beside a later version that has already replaced this one."]
    return [] if parent.state.erased or rewording.says_the_same(parent.record, later) else list(_costs(parent))


def preview(space: Space, id: Id, changes: Changes) -> Preview:
    """What `revise` would write, and what standing that would cost. A change that says the same costs none."""
    with space.read() as view:
        draft = revision(view, parent := view.record(id), changes, "")
        costs = costs_of_replacing(in_service(view, parent), draft.record)
        proposal = writing.succession(view, draft.record).proposal
    if parent.state.proposal and not proposal:
        costs.insert(0, "It would put all that this proposal changes into service.")
    drafts.check(space, [draft])
    return Preview.model_validate({"record": draft.record, "proposal": proposal, "costs": costs})
