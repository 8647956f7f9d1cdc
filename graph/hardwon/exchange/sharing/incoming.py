"""Taking in the records that others shared, each under its author's name."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any

from hardwon.core import drafts, writing
from hardwon.core.drafts import Draft
from hardwon.errors import InvalidInputError, RefusedError
from hardwon.exchange.sharing.entries import SharedRecord, node_of, plain_id, suffix
from hardwon.exchange.sharing.matching import Matches, links_of
from hardwon.ledger import Change, Space, View, stamp
from hardwon.records import stored
from hardwon.records.state import Authorship, Progress, State, Trustworthiness, Versions
from hardwon.rules import conflicts, consequences, counting, rewording, tracks

_BATCH = 256


def _local(view: View, ref: str, matches: Matches) -> str:
    if ref in matches.ids:
        return matches.ids[ref]
    if node := node_of(view, ref):
        return node.id
    raise InvalidInputError(
        f"it links to {ref!r}, whose file is missing. Pull again, or have someone who has that record sync and commit."
    )


def _reworded(view: View, entry: SharedRecord, draft: Draft) -> str | None:
    """As where it was written, whatever rivals it has here. Of an edited file, only its content can tell."""
    parent = next(iter(draft.record.targets("supersedes")), None)
    if entry.marks.get("edited") and (node := view.get(parent or "")) and node.lane:
        return parent if rewording.says_the_same(node.record, draft.record) else None
    return parent if entry.marks.get("reworded") else None


def _draft(view: View, entry: SharedRecord, matches: Matches) -> Draft:
    content: dict[str, Any] = dict(entry.content)
    marks: dict[str, Any] = {name: value for name, value in entry.marks.items() if name not in ("edited", "reworded")}
    content["links"] = [
        {"type": type_, "to": _local(view, to, matches)} for type_, to in links_of(entry) if not matches.lacks(to)
    ]
    for holder, name in ((content, "baseline"), (marks, "corroborates"), (marks, "replacement")):
        if entry.kind != "benchmark" and (ref := holder.pop(name, None)) and not matches.lacks(str(ref)):
            holder[name] = _local(view, str(ref), matches)
    try:
        fields = stored.in_full(entry.kind, content)
    except TypeError:
        raise InvalidInputError("its content is not laid out as a record's.") from None
    draft = Draft.of(fields | {"kind": entry.kind, "id": matches.ids[entry.record]})
    if not entry.record.endswith(suffix(entry.kind, draft.content, stamp(entry.written))):
        raise InvalidInputError("it is not the record that it names, or it holds a credential. Erase or revise it.")
    is_external, began = bool(marks.get("external")), min(draft.record.occurred_at or entry.written, entry.written)
    draft.imported, draft.marks = True, State.of(marks | {"override": None})
    draft.marks |= Authorship(written_at=stamp(entry.written), began_at=stamp(began))
    draft.marks |= Trustworthiness(external=is_external, released=is_external)
    draft.marks |= Versions(rewords=_reworded(view, entry, draft))
    if marks.get("access") == "direct":  # the calls that bore it out stayed behind
        draft.marks |= Trustworthiness(flags={"ungrounded": None})
    return draft


def _take_their_places(change: Change, batch: Mapping[str, Draft], matches: Matches) -> None:
    for ref, draft in batch.items():
        node = change[draft.id]
        if matches.new[ref].marks.get("edited"):  # it comes from a file, and so with no word of what it inherited
            consequences.inherit_standing(change, node)
        if node.state.drafted or node.state.written_up:  # so that its episodes are not distilled again here
            for source in change.many(node.targets("derived_from")).values():
                if source.kind == "episode" and not source.state.distilled:
                    change.update(source.id, "distilled", Progress(distilled=node.id))
            counting.recount(change, [node.id] if node.kind == "method" else [])
        namesake = change.get(plain_id(ref)) if node.id == ref else None
        if namesake and namesake.live and node.live and node.kind != "episode":
            conflicts.raise_conflict(change, "fork", [namesake.id, node.id])


def _write(space: Space, entries: list[SharedRecord], matches: Matches) -> dict[str, str]:
    """One author's records. A bad one keeps no other out."""
    author = replace(space, actor=entries[0].author)
    try:
        with author.read() as view:
            batch = {entry.record: _draft(view, entry, matches) for entry in entries}
        writing.commit(author, drafts.check(author, [*batch.values()]), lambda c: _take_their_places(c, batch, matches))
    except (InvalidInputError, RefusedError) as error:
        if entries[1:]:
            return {ref: why for entry in entries for ref, why in _write(space, [entry], matches).items()}
        del matches.ids[entries[0].record]
        return {entries[0].record: str(error)}
    return {}


def take_in(space: Space, matches: Matches) -> dict[str, str]:
    """Write the new records, and say by ref why any could not be."""
    problems: dict[str, str] = {}
    for _, run in groupby(
        matches.new.values(), key=lambda each: each.record if each.marks.get("edited") else each.author
    ):
        entries = list(run)
        for start in range(0, len(entries), _BATCH):
            problems |= _write(space, entries[start : start + _BATCH], matches)
    with space.read() as view:
        arrived = view.many(matches.ids[ref] for ref in matches.new if ref not in problems).values()
        tried = {method.id for node in arrived for method in tracks.methods_used(view, node)}
    if tried:  # which attempt came first is a matter of time, and not of the order of arrival
        space.commit(lambda change: counting.recount(change, sorted(tried)))
    return problems
