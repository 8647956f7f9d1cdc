"""The store's side of an import: a batch of rows, each of which may be new, known, a new version, or wrong."""

from collections.abc import Mapping
from itertools import count
from typing import Any, Literal

from pydantic import Field

from hardwon.core import drafts, reading, writing
from hardwon.core.drafts import Draft
from hardwon.curation import actions
from hardwon.errors import InvalidInputError, RefusedError
from hardwon.ledger import Space, View, body_of
from hardwon.records.base import Id, Model
from hardwon.records.kinds import Kind
from hardwon.records.node import Node
from hardwon.records.state import Standing, Trustworthiness
from hardwon.records.views import Given
from hardwon.rules import sources

Mark = Literal["quarantined", "retracted", "deprecated", "document", "exported", "edited"]
"""A `document` is a file that gets a new version when it changes. An `exported` one names its record."""
_WITHDRAWALS = ("deprecated", "retracted")


class Ingested(Model):
    added: int = 0
    revised: int = 0
    unchanged: int = 0
    masked: int = Field(default=0, description="New records in which a credential was masked.")
    left_out: dict[int, str] = Field(
        default={}, description="Rows that were retracted or erased here, by place in the batch."
    )
    problems: dict[int, str] = Field(default={}, description="By place in the batch, from 0.")


def _cited(view: View, draft: Draft) -> set[str]:
    return {sources.source_id(view, source.uri) for source in draft.record.provenance.sources}


def _erased(view: View, draft: Draft, marks: list[Mark]) -> bool:
    if next(view.find("fingerprint", drafts.erasure_mark(view, draft.record.kind, draft.content), page=1), None):
        return True
    if not (node := draft.record.id and view.get(draft.id)) or not node.state.erased:
        return False
    if "document" not in marks:
        return True
    # An earlier release kept no mark of what it erased, so its tombstone bars the file whatever it now holds.
    same_file = {id.rstrip("+") for id in _cited(view, draft)} & {id.rstrip("+") for id in node.targets("cites")}
    return bool(same_file) and "fingerprint" not in node.keys


def _is_a_copy(version: Node) -> bool:
    """Of its file. A revision made here cites the file too, without a digest."""
    return version.state.erased or any(source.digest for source in version.record.provenance.sources)


def _as_version(view: View, draft: Draft, marks: list[Mark], taken: dict[str, Draft]) -> Draft | Node:
    """A document under its name, or the next version of its record. If nothing has changed, that record."""
    cited, substance = _cited(view, draft), drafts.substance(draft.content)
    fields = {"kind": draft.record.kind, **draft.content}
    for id in (draft.id if number == 1 else f"{draft.id}-{number}" for number in count(1)):
        if id in taken and drafts.substance(taken[id].content) == substance:
            return taken[id]
        if not (node := view.get(id)) and id not in taken:
            return Draft.of(fields | {"id": id})
        versions: list[Node] = reading.versions(view, id) if node and node.kind == draft.record.kind else []
        same_file = [each for each in versions if cited.intersection(each.targets("cites")) and _is_a_copy(each)]
        for each in reversed(same_file[-1:] or versions):
            if drafts.substance(each.content) == substance:
                return each
        if versions and "exported" in marks and "edited" not in marks:
            return versions[-1]
        if (same_file or "exported" in marks) and (standing := [each for each in versions if not each.state.retracted]):
            return Draft.of(fields | {"links": [{"type": "supersedes", "to": standing[-1].id}]})
    raise AssertionError


def _marked(space: Space, draft: Draft, marks: list[Mark], external: bool) -> Draft:
    if external or "quarantined" in marks or space.may("curator"):
        draft.marks |= Trustworthiness(external=external or "quarantined" in marks)
    if "retracted" in marks:
        draft.marks |= Standing(retracted=True)
    if "deprecated" in marks and draft.record.kind != "episode":
        draft.marks |= Standing(status="deprecated")
    return draft


class _WithdrawnError(Exception):
    """The row is left out, as when it was retracted or erased in this space."""


def _new(view: View, given: Draft, marks: list[Mark], taken: dict[str, Draft]) -> Draft | None:
    """What to write for a row. None if the space or the batch has it already."""
    found = _as_version(view, given, marks, taken) if "document" in marks else given
    if isinstance(found, Draft):
        found.imported, found.masked = True, given.masked
        known = None if found.record.id and _is_tombstone(view.get(found.id)) else drafts.stored_already(view, found)
        if not known and _erased(view, given, marks):
            raise _WithdrawnError("it was erased")
        if not known:
            return None if drafts.repeats(found, taken) else found
        found = known
    if found.state.retracted and "retracted" not in marks:
        raise _WithdrawnError("it was erased" if found.state.erased else f"it was retracted, as {found.id!r}")
    return None


def _is_tombstone(node: Node | None) -> bool:
    return bool(node and node.state.erased)


def _without_states(content: dict[str, Any]) -> dict[str, Any]:
    """A column such as `status` is kept as metadata, and a change in it leaves the row the same record."""
    metadata = {key: each for key, each in content.get("metadata", {}).items() if key not in ("status", *_WITHDRAWALS)}
    return drafts.substance(content) | {"metadata": metadata}


def _marked_since(view: View, draft: Draft, marks: list[Mark]) -> Node | None:
    """The stored record that this row now calls deprecated or retracted."""
    if "document" in marks or not any(mark in marks for mark in _WITHDRAWALS):
        return None
    found = view.many([draft.id]).values() if draft.record.id else view.find("title", view.title_key(draft.record))
    own = draft.record.kind, _without_states(draft.content)
    return next((node for node in found if (node.kind, _without_states(node.content)) == own), None)


def _withdrawal(view: View, node: Node, marks: list[Mark]) -> Literal["retract", "deprecate"] | None:
    """What is still to be done to it. Importing a file again overturns no ruling."""
    if node.state.retracted:
        return None
    if "retracted" not in marks and (
        node.state.status == "deprecated" or node.kind == "episode" or node.lane == "past"
    ):
        return None
    if not view.space.may("curator"):
        raise _WithdrawnError(f"only a curator can withdraw {node.id!r}, as the file asks")
    if any(
        body_of(event).type in ("demoted", "restored", "undone")
        for event in view.session.histories([node.id], tracked=False)
    ):
        raise _WithdrawnError(f"a curator has ruled on {node.id!r}, so it stays as it is")
    return "retract" if "retracted" in marks else "deprecate"


def _drop_invalid(view: View, fresh: dict[int, Draft], promised: Mapping[str, str]) -> dict[int, str]:
    """Take out the drafts that break a shape or a link, then those that link to them, and say why."""
    problems: dict[int, str] = {}
    while True:
        places, kinds = {d.id: place for place, d in fresh.items()}, {d.id: d.record.kind for d in fresh.values()}
        if not (found := drafts.problems(view, list(fresh.values()), {**promised, **kinds})):
            return problems
        for draft, message in found:
            place = places[draft.id]
            problems[place] = f"{problems.get(place, f'{draft.place}:')} {message}."
            fresh.pop(place, None)


def ingest(
    space: Space,
    records: list[Given],
    *,
    marks: dict[int, list[Mark]] | None = None,
    external: bool = False,
    dry_run: bool = False,
    coming: dict[Id, Kind] | None = None,
) -> Ingested:
    """Import a batch, and report each bad row. A curator's import is internal unless `external`.

    Importers use it, and most programs want `import_files`. `marks` says, by position, what the file stated of a
    record, such as `retracted`. In a dry run, `coming` maps the ids that later batches will bring to their kinds."""
    fresh: dict[int, Draft] = {}
    problems: dict[int, str] = {}
    left_out: dict[int, str] = {}
    taken: dict[str, Draft] = {}
    withdrawals: dict[str, actions.Action] = {}
    with space.read() as view:
        view.check_model()
        view.many(
            id
            for given in records
            if isinstance(given, dict) and isinstance(id := given.get("id"), str) and id.isprintable()
        )
        for place, given in enumerate(records):
            own = (marks or {}).get(place, [])
            try:
                if known := _marked_since(view, row := Draft.of(given), own):
                    if action := _withdrawal(view, known, own):
                        withdrawals[known.id] = action
                elif draft := _new(view, row, own, taken):
                    fresh[place] = _marked(space, draft, own, external)
            except _WithdrawnError as why:
                left_out[place] = str(why)
            except (InvalidInputError, RefusedError) as error:
                problems[place] = str(error)
        problems |= _drop_invalid(view, fresh, coming if coming and dry_run else {})
    if not dry_run:
        writing.store(space, drafts.parents_first(list(fresh.values())), lambda view: None)
        for id, ruling in withdrawals.items():
            actions.decide(space, ruling, [id], reason="An imported file marks it so.")
    revised = sum(bool(draft.record.targets("supersedes")) for draft in fresh.values())
    return Ingested(
        added=len(fresh) - revised,
        revised=revised + len(withdrawals),
        unchanged=len(records) - len(fresh) - len(withdrawals) - len(problems) - len(left_out),
        masked=sum(bool(draft.masked) for draft in fresh.values()),
        left_out=left_out,
        problems=problems,
    )
