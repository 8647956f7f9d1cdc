"""Finding what each shared record is in this store: one that it has, one that it has erased, or a new one."""

from dataclasses import dataclass, field

from hardwon.core import drafts
from hardwon.exchange.sharing.entries import SharedErasure, SharedRecord, node_of, plain_id, ref_of
from hardwon.ledger import View
from hardwon.records.node import Node


@dataclass
class Matches:
    """What each shared record is in this store. All are by ref."""

    ids: dict[str, str] = field(default_factory=dict)
    new: dict[str, SharedRecord] = field(default_factory=dict)
    """Those that are yet to be written, each after all that it links to."""
    erased: dict[str, SharedErasure] = field(default_factory=dict)
    passed_over: set[str] = field(default_factory=set)
    """The earlier versions of a document that this store first imported at a later one."""

    def lacks(self, ref: str) -> bool:
        return ref in self.erased or ref in self.passed_over


def links_of(entry: SharedRecord) -> list[tuple[str, str]]:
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
            for type_, to in links_of(each)
            if type_ != "contradicts" or to not in by_ref or by_ref[to].written != each.written
        ]
        for ref, each in by_ref.items()
    }
    return [by_ref[ref] for ref in drafts.in_order(needs)]


def _ending(ref: str) -> str:
    return ref.removeprefix(plain_id(ref))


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
    ending = _ending(entry.record)
    for node in view.pointing_at([parent], "supersedes"):
        if node.lane and ref_of(node).endswith(ending) and view.name(node.state.author) != entry.author:
            return node.id
    twins = (each for ref, each in matches.new.items() if ref.endswith(ending) and each.author != entry.author)
    return next((matches.ids[each.record] for each in twins if links_of(each) == links_of(entry)), None)


def _lines(ordered: list[SharedRecord]) -> dict[str, list[str]]:
    """Each record's versions, from the first to itself."""
    lines: dict[str, list[str]] = {}
    for entry in ordered:
        parent = next((to for type_, to in links_of(entry) if type_ == "supersedes"), "")
        lines[entry.record] = [*lines.get(parent, ()), entry.record]
    return lines


def _join_midway(view: View, ordered: list[SharedRecord], matches: Matches) -> dict[str, str]:
    """Someone who imports a skill late has, under its first id, what others have as a later version.

    It gives, for each such record of another store, that later version."""
    lines = _lines(ordered)
    revisions = {
        plain_id(line[0]) + _ending(ref): ref for ref, line in lines.items() if _ending(ref) != _ending(line[0])
    }
    same_as = {}
    for late, revision in revisions.items():
        if (own := node_of(view, late)) and not node_of(view, revision):
            matches.ids[revision] = own.id
            matches.passed_over.update(ref for ref in lines[revision][:-1] if not node_of(view, ref))
        elif late in lines and not own:
            same_as[late] = revision
    return same_as


def match(view: View, entries: list[SharedRecord], erasures: list[SharedErasure]) -> Matches:
    view.many(id for each in entries for id in (each.record, plain_id(each.record)))
    matches, taken = Matches(erased={each.erased: each for each in erasures}), set[str]()
    same_as = _join_midway(view, ordered := _in_order(entries), matches)
    for entry in ordered:
        ref, parents = entry.record, [to for type_, to in links_of(entry) if type_ == "supersedes"]
        if matches.lacks(ref) or ref in matches.ids or ref in same_as:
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
    matches.ids |= {late: matches.ids[revision] for late, revision in same_as.items() if revision in matches.ids}
    matches.passed_over.update(same_as.keys() - matches.ids.keys())
    return matches
