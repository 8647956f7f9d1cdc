"""Taking in the records that others shared, each under its author's name."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from hardwon.core import drafts, writing
from hardwon.core.drafts import Draft
from hardwon.errors import InvalidInputError, RefusedError
from hardwon.exchange.sharing.entries import SharedErasure, SharedRecord, node_of, plain_id, ref_of, suffix
from hardwon.ledger import Change, Space, View, stamp
from hardwon.records import stored
from hardwon.records.node import Node
from hardwon.records.state import Authorship, Progress, State, Trustworthiness
from hardwon.rules import conflicts, tracks

_BATCH = 256


@dataclass
class Matches:
    """What each shared record is in this store. All are by ref."""

    ids: dict[str, str] = field(default_factory=dict)
    new: dict[str, SharedRecord] = field(default_factory=dict)
    """Those that are yet to be written, each after all that it links to."""
    erased: dict[str, SharedErasure] = field(default_factory=dict)


def _links(entry: SharedRecord) -> list[tuple[str, str]]:
    """Those that are well formed. Parsing the record reports any other."""
    links = entry.content.get("links")
    wellformed = [each for each in links if isinstance(each, dict)] if isinstance(links, list) else []
    return [(str(each.get("type")), str(each.get("to"))) for each in wellformed]


def _in_order(entries: list[SharedRecord]) -> list[SharedRecord]:
    """By time, and after what they link to. Records that link to each other were written together, and stay so."""
    by_ref: dict[str, SharedRecord] = {}
    for each in sorted(entries, key=lambda each: (each.written, each.author, each.record)):
        by_ref.setdefault(each.record, each)
    needs = {
        ref: [
            to
            for type_, to in _links(each)
            if type_ != "contradicts" or to not in by_ref or by_ref[to].written != each.written
        ]
        for ref, each in by_ref.items()
    }
    return [by_ref[ref] for ref in drafts.in_order(needs)]


def _tombstone(view: View, entry: SharedRecord) -> Node | None:
    """What is left here of this very record, if it was erased."""
    node = view.get(entry.record) or view.get(plain_id(entry.record))
    if not (node and node.state.erased and node.kind == entry.kind):
        return None
    if node.id == entry.record or entry.kind == "episode" or "baseline" in entry.content:
        return node
    return (
        node if node.keys.get("fingerprint") in (None, drafts.erasure_mark(view, entry.kind, entry.content)) else None
    )


def _same_revision(view: View, entry: SharedRecord, parent: str, matches: Matches) -> str | None:
    """Two people who import one changed skill make the same revision, and that is no conflict."""
    ending = entry.record.removeprefix(plain_id(entry.record))
    for node in view.pointing_at([parent], "supersedes"):
        if node.lane and ref_of(view, node).endswith(ending) and view.name(node.state.author) != entry.author:
            return node.id
    twins = (each for ref, each in matches.new.items() if ref.endswith(ending) and each.author != entry.author)
    return next((matches.ids[each.record] for each in twins if _links(each) == _links(entry)), None)


def match(view: View, entries: list[SharedRecord], erasures: list[SharedErasure]) -> Matches:
    view.many(id for each in entries for id in (each.record, plain_id(each.record)))
    matches, taken = Matches(erased={each.erased: each for each in erasures}), set[str]()
    for entry in _in_order(entries):
        ref, parents = entry.record, [to for type_, to in _links(entry) if type_ == "supersedes"]
        if ref in matches.erased:
            continue
        if any(to in matches.erased and matches.erased[to].with_later_versions for to in parents):
            matches.erased[ref] = SharedErasure(erased=ref, with_later_versions=True)
        elif node := node_of(view, ref):
            matches.ids[ref] = node.id
        elif tombstone := _tombstone(view, entry):
            lives_on = any(each.lane for each in view.walk([tombstone.id], ["supersedes"], inward=True))
            matches.erased[ref] = SharedErasure(erased=ref, with_later_versions=not lives_on)
        elif (
            parents
            and parents[0] in matches.ids
            and (twin := _same_revision(view, entry, matches.ids[parents[0]], matches))
        ):
            matches.ids[ref] = twin
        else:
            is_free = plain_id(ref) not in taken and not view.get(plain_id(ref))
            matches.ids[ref], matches.new[ref] = plain_id(ref) if is_free else ref, entry
            taken.add(matches.ids[ref])
    return matches


def _local(view: View, ref: str, matches: Matches) -> str:
    if ref in matches.ids:
        return matches.ids[ref]
    if node := node_of(view, ref):
        return node.id
    raise InvalidInputError(
        f"it links to {ref!r}, whose file is missing. Pull again, or have someone who has that record sync and commit."
    )


def _draft(view: View, entry: SharedRecord, matches: Matches) -> Draft:
    content: dict[str, Any] = dict(entry.content)
    marks: dict[str, Any] = dict(entry.marks)
    content["links"] = [
        {"type": type_, "to": _local(view, to, matches)} for type_, to in _links(entry) if to not in matches.erased
    ]
    for holder, name in ((content, "baseline"), (marks, "corroborates"), (marks, "replacement")):
        if entry.kind != "benchmark" and (ref := holder.pop(name, None)) and str(ref) not in matches.erased:
            holder[name] = _local(view, str(ref), matches)
    try:
        fields = stored.in_full(entry.kind, content)
    except TypeError:
        raise InvalidInputError("its content is not laid out as a record's.") from None
    draft = Draft.of(fields | {"kind": entry.kind, "id": matches.ids[entry.record]})
    if not entry.record.endswith(suffix(entry.kind, draft.content, entry.author)):
        raise InvalidInputError("it is not the record that it names, or it holds a credential. Erase or revise it.")
    is_external, began = bool(marks.get("external")), min(draft.record.occurred_at or entry.written, entry.written)
    draft.imported, draft.marks = True, State.of(marks | {"override": None})
    draft.marks |= Authorship(written_at=stamp(entry.written), began_at=stamp(began))
    draft.marks |= Trustworthiness(external=is_external, released=is_external)
    if marks.get("access") == "direct":  # the calls that bore it out stayed behind
        draft.marks |= Trustworthiness(flags={"ungrounded": None})
    return draft


def _take_their_places(change: Change, batch: Mapping[str, Draft]) -> None:
    for ref, draft in batch.items():
        node = change[draft.id]
        if node.state.drafted or node.state.written_up:  # so that its episodes are not distilled again here
            for source in change.many(node.targets("derived_from")).values():
                if source.kind == "episode" and not source.state.distilled:
                    change.update(source.id, "distilled", Progress(distilled=node.id))
            tracks.recount(change, [node.id] if node.kind == "method" else [])
        namesake = change.get(plain_id(ref)) if node.id == ref else None
        if namesake and namesake.live and node.live and node.kind != "episode":
            conflicts.raise_conflict(change, "fork", [namesake.id, node.id])


def _write(space: Space, entries: list[SharedRecord], matches: Matches) -> dict[str, str]:
    """One author's records. A bad one keeps no other out."""
    author = replace(space, actor=entries[0].author)
    try:
        with author.read() as view:
            batch = {entry.record: _draft(view, entry, matches) for entry in entries}
        writing.commit(author, drafts.check(author, [*batch.values()]), lambda c: _take_their_places(c, batch))
    except (InvalidInputError, RefusedError) as error:
        if entries[1:]:
            return {ref: why for entry in entries for ref, why in _write(space, [entry], matches).items()}
        del matches.ids[entries[0].record]
        return {entries[0].record: str(error)}
    return {}


def take_in(space: Space, matches: Matches) -> dict[str, str]:
    """Write the new records, and say by ref why any could not be."""
    problems: dict[str, str] = {}
    for _, run in groupby(matches.new.values(), key=lambda each: each.author):
        entries = list(run)
        for start in range(0, len(entries), _BATCH):
            problems |= _write(space, entries[start : start + _BATCH], matches)
    with space.read() as view:
        arrived = view.many(matches.ids[ref] for ref in matches.new if ref not in problems).values()
        tried = {method.id for node in arrived for method in tracks.methods_used(view, node)}
    if tried:  # which attempt came first is a matter of time, and not of the order of arrival
        space.commit(lambda change: tracks.recount(change, sorted(tried)))
    return problems
