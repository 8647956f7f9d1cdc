"""The store's side of a sync: take in what is new, and say which entries to write and which to remove."""

from collections.abc import Iterable

from pydantic import Field

from hardwon.admin import erasure
from hardwon.exchange.sharing import incoming, matching, outgoing, rulings
from hardwon.exchange.sharing.entries import Entry, SharedDecision, SharedErasure, SharedRecord, node_of, ref_of
from hardwon.exchange.sharing.matching import Matches
from hardwon.ledger import Space, View, body_of, by_subject
from hardwon.records.base import Model

_WHY = "It was erased in another clone."


class Merged(Model):
    received: int = Field(description="Records and decisions that were new to this store.")
    erased: int = Field(description="Records that were erased here, since they were elsewhere.")
    write: list[Entry]
    remove: list[int] = Field(description="Entries that hold something erased, by their place from 0.")
    problems: dict[int, str] = Field(description="Entries that could not be taken in, by their place.")


def _of[T](sort: type[T], entries: Iterable[Entry]) -> list[T]:
    return [each for each in entries if isinstance(each, sort)]


def _doomed(view: View, matches: Matches) -> list[str]:
    ids = []
    for each in matches.erased.values():
        if node := view.get(matches.ids.get(each.erased, "")) or node_of(view, each.erased):
            later = view.walk([node.id], ["supersedes"], inward=True) if each.with_later_versions else [node]
            ids += [version.id for version in later if version.lane]
    return ids


def _match(space: Space, entries: list[Entry]) -> Matches:
    with space.read() as view:
        return matching.match(view, _of(SharedRecord, entries), _of(SharedErasure, entries))


def _own(view: View, matches: Matches) -> tuple[list[SharedRecord], dict[str, tuple[SharedDecision, str | None]]]:
    """The records that have no file yet, and all decisions that were made here. `matches` learns of the records."""
    filed = {id: ref for ref, id in sorted(matches.ids.items(), reverse=True)}
    chosen = outgoing.choose(view, filed)
    refs = {id: filed.get(id) or ref_of(node) for id, node in chosen.items()}
    matches.ids |= {ref: id for id, ref in refs.items()}
    histories = by_subject(view.session.histories(chosen, tracked=False))
    unfiled = (node for id, node in chosen.items() if id not in filed)
    records = [outgoing.entry(view, node, body_of(histories[node.id][0]).patch, refs) for node in unfiled]
    decided = (each for history in histories.values() for each in rulings.made_here(view, history, refs))
    return records, {decision.decision: (decision, note) for decision, note in decided}


def _merge_decisions(
    space: Space, given: list[SharedDecision], own: dict[str, tuple[SharedDecision, str | None]], matches: Matches
) -> tuple[list[SharedDecision], int]:
    """Every decision as its file should have it, and how many were new here."""
    filed = {each.decision: each for each in given if each.on in matches.ids}
    known = {id: decision for id, (decision, _) in own.items()} | filed
    notes = {id: (own[id][1] or "") if id in own else rulings.note_of(each) for id, each in known.items()}
    with space.read() as view:
        reasons = view.many(notes.values())
    new = {id for id in known if id not in own and notes[id] not in reasons}
    rulings.take_in(space, list(known.values()), new, matches.ids)
    erased_here = {id for id, note in notes.items() if note in reasons and reasons[note].state.erased}
    erased_elsewhere = {each.decision for each in given if each.reason is None and each.decision in known}
    if overdue := [notes[id] for id in erased_elsewhere - erased_here if notes[id]]:
        erasure.erase_exactly(space, overdue, _WHY)
    gone = erased_here | erased_elsewhere
    return [rulings.without_its_reason(each) if id in gone else each for id, each in known.items()], len(new)


def _is_erased(entry: Entry, matches: Matches, reasonless: set[str]) -> bool:
    if isinstance(entry, SharedDecision):
        return entry.on in matches.erased or (entry.decision in reasonless and entry.reason is not None)
    return isinstance(entry, SharedRecord) and entry.record in matches.erased


def share(space: Space, entries: list[Entry]) -> Merged:
    """Merge the entries of a shared folder with this space. `sync` uses it, and most programs want that."""
    matches = _match(space, entries)
    with space.read() as view:
        doomed = _doomed(view, matches)
    if doomed:  # that may take records with it which quote them
        erasure.erase_exactly(space, doomed, _WHY)
        matches = _match(space, [*entries, *matches.erased.values()])
    refused = incoming.take_in(space, matches)
    with space.read() as view:
        records, own = _own(view, matches)
    decisions, received = _merge_decisions(space, _of(SharedDecision, entries), own, matches)
    filed = {(each.decision, each.reason is None) for each in _of(SharedDecision, entries)}
    noticed = {each.erased for each in _of(SharedErasure, entries)}
    reasonless = {each.decision for each in decisions if each.reason is None}
    return Merged(
        received=received + len(matches.new) - len(refused),
        erased=len(set(doomed)),
        write=[
            *records,
            *(each for each in decisions if (each.decision, each.reason is None) not in filed),
            *(each for ref, each in matches.erased.items() if ref not in noticed),
        ],
        remove=[place for place, each in enumerate(entries) if _is_erased(each, matches, reasonless)],
        problems={
            place: refused[each.record]
            for place, each in enumerate(entries)
            if isinstance(each, SharedRecord) and each.record in refused
        },
    )
