"""Getting records ready to be written: all the checking and embedding, outside any transaction."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any

from hardwon import credentials
from hardwon.core import refusals
from hardwon.errors import InvalidInputError, RefusedError
from hardwon.ledger import Space, View, digest, new_id
from hardwon.records import stored
from hardwon.records.base import SYSTEM_PREFIX, Record
from hardwon.records.kinds import KINDS, parse, tier
from hardwon.records.node import RELIANCE, Node, home_lane
from hardwon.records.state import Concern, Reception, State, merged
from hardwon.rules import likeness
from hardwon.search import calibration
from hardwon.search.calibration import Calibration
from hardwon.search.embedding import DEFAULT_MODEL
from hardwon.store.base import Entry

_SHACL_BATCH = 200


@dataclass
class Draft:
    record: Record
    place: str = "record"
    """Where it came from, for errors."""
    marks: State = field(default_factory=State)
    """State that the operation, never the caller, gives it."""
    entries: list[Entry] = field(default_factory=list)
    near: list[likeness.Near] = field(default_factory=list)
    imported: bool = False
    """It happened elsewhere, so no receipt here can show what it used."""

    def __post_init__(self) -> None:
        self.id = self.record.id or new_id(self.record.kind)
        self._given = stored.content_of(self.record)
        self.content = credentials.mask(self._given)
        self.masked = [name for name, value in self.content.items() if value != self._given[name]]
        if self.masked:
            self.record = parse(
                {**stored.in_full(self.record.kind, self.content), "kind": self.record.kind, "id": self.record.id},
                self.place,
            )
        self.digest = digest("", [self.record.kind, self.content])
        if self.record.id:
            self.place += f" {self.id!r}"

    @classmethod
    def of(cls, given: object, place: str = "record", *marks: Concern) -> Draft:
        return cls(parse(given, place), place, merged(marks))

    def fingerprint(self, view: View) -> str:
        return self._fingerprint_of(view, self.digest)

    def _fingerprint_of(self, view: View, content_digest: str) -> str:
        """Two actors who report the same thing have had two episodes."""
        return view.key("content", content_digest, self.record.kind == "episode" and view.me)

    def fingerprints(self, view: View) -> list[str]:
        """Its own, and the one under which an earlier release would have stored it with its credentials."""
        if not self.masked:
            return [self.fingerprint(view)]
        unmasked = digest("", [self.record.kind, self._given])
        return [self.fingerprint(view), self._fingerprint_of(view, unmasked)]

    def needs(self) -> list[str]:
        """The records that must exist before it."""
        baseline = self.content.get("baseline") if self.record.kind in ("method", "episode") else None
        return [link.to for link in self.record.links] + ([baseline] if baseline else [])


def substance(content: dict[str, Any]) -> dict[str, Any]:
    """What a record says, wherever it came from."""
    return {key: value for key, value in content.items() if key not in ("provenance", "links")}


def erasure_mark(view: View, kind: str, content: dict[str, Any]) -> str:
    """The key that a tombstone keeps, by which an import knows not to bring the record back."""
    return view.key("erased", kind, substance(content))


def _stands_in(view: View, twin: Node, draft: Draft) -> bool:
    """Whether a stored record with the same content already does all that writing this one would."""
    state = twin.state
    if draft.imported:  # importing a file again overturns no ruling on its rows
        return True
    if state.retracted or (state.proposal and view.space.may("curator")):
        return False
    if state.author == view.me:
        return True
    is_testimony = twin.kind == "objection" or draft.marks.corroborates
    return not is_testimony and not (state.quarantined or state.proposal or state.successors)


def stored_already(view: View, draft: Draft) -> Node | None:
    """The record of which this draft is a repeat. Other content under its id is refused."""
    if not draft.record.id:
        twins = (twin for key in draft.fingerprints(view) for twin in view.find("fingerprint", key, page=10))
        return next((twin for twin in twins if _stands_in(view, twin, draft)), None)
    if draft.id.startswith(SYSTEM_PREFIX):
        raise InvalidInputError(f"{draft.place}: id: {SYSTEM_PREFIX!r} starts the store's own ids. Choose another.")
    if not (node := view.get(draft.id)):
        if credentials.holds_token(draft.id):
            raise InvalidInputError("id: it looks like a credential, and an id can never be erased. Choose another.")
        return None
    if node.state.erased:
        raise RefusedError(
            f"{draft.place}: id: that record was erased, and its id cannot be used again. Choose another."
        )
    if node.kind != draft.record.kind or draft.content not in (node.written, node.content):
        raise RefusedError(f"{draft.place}: id: it holds other content. Use `revise` for a new version, or another id.")
    if not draft.imported:
        refusals.require_not_withdrawn(view, node)
    return node


def problems(view: View, drafts: Sequence[Draft], promised: Mapping[str, str]) -> list[tuple[Draft, str]]:
    """What is wrong with these drafts' links and shapes. `promised` has the kinds of records yet to be written."""
    from hardwon.semantic import validation

    wanted = {to for draft in drafts for to in draft.needs()}
    kinds = {id: node.kind for id, node in view.many(wanted - promised.keys()).items() if node.kind in KINDS}
    kinds |= {id: promised[id] for id in wanted if id in promised}
    found = []
    for draft in drafts:
        for to in draft.needs():
            if to not in kinds:
                found.append(
                    (draft, f"links: there is no record {to!r}. Check the id, or add it first or in the same batch")
                )
            elif to == draft.id:
                found.append((draft, "links: a record cannot link to itself"))
            elif to == draft.content.get("baseline") and draft.record.kind not in ("benchmark", kinds[to]):
                found.append((draft, f"baseline: name another {draft.record.kind}"))
    for start in range(0, len(drafts), _SHACL_BATCH):
        batch = {draft.id: draft for draft in drafts[start : start + _SHACL_BATCH]}
        near: dict[str, Record | str] = {
            to: kinds[to] for draft in batch.values() for to in draft.needs() if to in kinds
        }
        if view.policy.shapes:  # a house rule may read the records that these link to
            near |= {
                id: node.record for id, node in view.many(near).items() if node.lane and not node.state.quarantined
            }
            near |= {draft.id: draft.record for draft in drafts if draft.id in near}
        records = {id: draft.record for id, draft in batch.items()}
        for id, where, message in validation.violations(view.space.name, records, near, view.policy.shapes):
            found.append((batch.get(id, drafts[start]), f"{where}: {message}" if where else message))
    return found


def repeats(draft: Draft, batch: dict[str, Draft]) -> bool:
    """Enter a draft in its batch, unless the batch has it already."""
    twin = batch.setdefault(draft.id, draft)
    if (twin.content, twin.record.kind) != (draft.content, draft.record.kind):
        raise RefusedError(f"{draft.place}: id: the batch holds other content under it. Give each its own id.")
    return twin is not draft


def check(space: Space, drafts: Sequence[Draft]) -> list[Draft]:
    """The drafts that are new, with parents before their descendants. Raises if any is invalid."""
    fresh: dict[str, Draft] = {}
    with space.read() as view:
        view.check_model()
        view.many(draft.id for draft in drafts if draft.record.id)
        for draft in drafts:
            if known := stored_already(view, draft):
                draft.id = known.id
            else:
                repeats(draft, fresh)
        found = problems(view, list(fresh.values()), {id: draft.record.kind for id, draft in fresh.items()})
    if found:
        more = f" (and {len(found) - 10} more)" if len(found) > 10 else ""
        raise InvalidInputError("; ".join(f"{draft.place}: {message}" for draft, message in found[:10]) + f"{more}.")
    return parents_first(list(fresh.values()))


def parents_first(drafts: Sequence[Draft]) -> list[Draft]:
    by_id = {draft.id: draft for draft in drafts}
    return [by_id[id] for id in in_order({draft.id: relied_on(draft) for draft in drafts})]


def relied_on(draft: Draft) -> list[str]:
    others = [link.to for link in draft.record.links if link.type not in RELIANCE]
    return [to for to in draft.needs() if to not in others or to in draft.record.targets(*RELIANCE)]


def in_order(needs: Mapping[str, Iterable[str]]) -> list[str]:
    """The ids as given, unless one needs a later one."""
    places = {id: place for place, id in enumerate(needs)}
    inside = {id: [to for to in each if to in places] for id, each in needs.items()}
    if all(places[to] < places[id] for id, each in inside.items() for to in each):
        return list(needs)
    try:
        return list(TopologicalSorter(inside).static_order())
    except CycleError as error:
        raise InvalidInputError(
            f"links: {' -> '.join(error.args[1][:10])} is a cycle. Remove one of its links."
        ) from None


def _calibration(space: Space) -> Calibration:
    """The space's, or the one that its first record will give it."""
    if space.embedder.name == DEFAULT_MODEL:
        return calibration.of_space(DEFAULT_MODEL, "")
    with space.read() as view:
        if view.head.model:
            return view.calibration
    return calibration.of_space(space.embedder.name, calibration.for_new_index(space.embedder))


def embed(space: Space, drafts: Sequence[Draft]) -> None:
    """Give each draft its index entries, and a semantic one its near neighbours."""
    entries = likeness.entries(space.embedder, [(draft.id, draft.record) for draft in drafts])
    for draft in drafts:
        draft.entries = entries[draft.id]
    calibrated = _calibration(space) if drafts else Calibration()
    if semantic := [draft for draft in drafts if tier(draft.record.kind) == "semantic"]:
        lanes = {draft.id: home_lane(draft.record.kind) for draft in semantic}
        with space.read() as view:
            view.check_vectors(semantic[0].entries[0].vector)
            firsts = [likeness.as_stored(calibrated, draft.entries[0]) for draft in semantic]
            for draft, first, earlier in zip(semantic, firsts, likeness.nearest_in_batch(firsts), strict=True):
                draft.near = likeness.nearest(view, first, ["idea"]) + [n for n in earlier if lanes[n.id] == "idea"]
                if draft.record.kind == "idea":
                    draft.marks |= Reception(novelty=likeness.novelty(draft.near))
                draft.near += likeness.nearest(view, first, ["knowledge"]) + earlier
