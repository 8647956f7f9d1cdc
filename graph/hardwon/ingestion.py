"""The store's side of an import: a batch of rows, each of which may be new, known, a new version, or wrong."""

from collections.abc import Mapping
from itertools import count
from typing import Any, Literal

from pydantic import Field

from hardwon import drafts, reading, writing
from hardwon.drafts import Draft
from hardwon.errors import InvalidInputError, RefusedError
from hardwon.ledger import Space, View
from hardwon.records.base import Id, Model
from hardwon.records.kinds import Kind
from hardwon.records.node import Node
from hardwon.records.views import Given
from hardwon.rules import sources

Mark = Literal["quarantined", "retracted", "deprecated", "document", "exported", "edited"]
"""A `document` is a file that gets a new version when it changes. An `exported` one names its record."""


class Ingested(Model):
    added: int = 0
    revised: int = 0
    unchanged: int = 0
    problems: dict[int, str] = Field({}, description="By place in the batch, from 0.")


def _substance(content: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in content.items() if key not in ("provenance", "links")}


def _as_version(view: View, draft: Draft, marks: list[Mark], taken: dict[str, Draft]) -> Draft | None:
    """A document under its name, or the next version of its record. None if nothing has changed."""
    cited, substance = (
        {sources.source_id(view, s.uri) for s in draft.record.provenance.sources},
        _substance(draft.content),
    )
    for id in (draft.id if number == 1 else f"{draft.id}-{number}" for number in count(1)):
        fields = {"kind": draft.record.kind, **draft.content}
        if id in taken and _substance(taken[id].content) == substance:
            return None
        if not (node := view.get(id)) and id not in taken:
            return taken.setdefault(id, Draft.of(fields | {"id": id}))
        versions: list[Node] = reading.versions(view, id) if node and node.kind == draft.record.kind else []
        same_file = [each for each in versions if cited.intersection(each.targets("cites"))]
        if any(_substance(each.content) == substance for each in same_file[-1:] or versions):
            return None
        if versions and "exported" in marks and "edited" not in marks:
            return None
        if (same_file or "exported" in marks) and (
            standing := [each for each in versions if not each.state.get("retracted")]
        ):
            return Draft.of(fields | {"links": [{"type": "supersedes", "to": standing[-1].id}]})
    raise AssertionError


def _marked(space: Space, draft: Draft, marks: list[Mark], external: bool) -> Draft:
    draft.imported = True
    if external or "quarantined" in marks or space.may("curator"):
        draft.marks["external"] = external or "quarantined" in marks
    if "retracted" in marks:
        draft.marks["retracted"] = True
    if "deprecated" in marks and draft.record.kind != "episode":
        draft.marks["status"] = "deprecated"
    return draft


def _drop_invalid(view: View, fresh: dict[int, Draft], coming: Mapping[str, str]) -> dict[int, str]:
    """Take out the drafts that break a shape or a link, then those that link to them, and say why."""
    problems: dict[int, str] = {}
    while True:
        places, kinds = {d.id: place for place, d in fresh.items()}, {d.id: d.record.kind for d in fresh.values()}
        if not (found := drafts.problems(view, list(fresh.values()), {**coming, **kinds})):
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

    In a dry run, `coming` gives the kinds of records that other batches will bring."""
    fresh: dict[int, Draft] = {}
    problems: dict[int, str] = {}
    taken: dict[str, Draft] = {}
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
                draft: Draft | None = Draft.of(given)
                if draft and "document" in own:
                    draft = _as_version(view, draft, own, taken)
                if draft and not drafts.stored_already(view, draft) and not drafts.repeats(draft, taken):
                    fresh[place] = _marked(space, draft, own, external)
            except (InvalidInputError, RefusedError) as error:
                problems[place] = str(error)
        problems |= _drop_invalid(view, fresh, coming if coming and dry_run else {})
    if not dry_run:
        writing.store(space, drafts.parents_first(list(fresh.values())), lambda view: None)
    revised = sum(bool(draft.record.targets("supersedes")) for draft in fresh.values())
    return Ingested(
        added=len(fresh) - revised,
        revised=revised,
        unchanged=len(records) - len(fresh) - len(problems),
        problems=problems,
    )
