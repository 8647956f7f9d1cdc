"""Adding records."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from hardwon.core import drafts, reading, receipts
from hardwon.core.drafts import Draft
from hardwon.errors import InvalidInputError, UnavailableError
from hardwon.ledger import Change, Space, View, stamp
from hardwon.records.base import Many, Record
from hardwon.records.kinds import EPISODIC, PROCEDURAL, Episode
from hardwon.records.node import ANCESTRY, Node, home_lane
from hardwon.records.state import Authorship, Identity, Standing, Trial, Trustworthiness, Versions
from hardwon.records.views import Brief, Given, Page, Stored
from hardwon.rules import conflicts, consequences, judgment, likeness, provenance, rewording, sources, tracks
from hardwon.search import calibration
from hardwon.store.base import ReceiptRow

TRANSACTION = 2000
"""A larger batch is checked whole, and then written this many at a time."""
NEVER_REVISED = "Episodes are never revised. `conclude` attaches a missing outcome. If wrong, retract it."


def add(space: Space, record: Given) -> Stored:
    """Store a record. Sending the same one again changes nothing. `near_twin` names one that says nearly the same."""
    draft = Draft.of(record)
    [added] = write(space, [draft])
    return added.model_copy(update={"near_twin": twin}) if (twin := _near_twin(space, draft)) else added


def _near_twin(space: Space, draft: Draft) -> Brief | None:
    """Episodes have none: each is a run of its own."""
    kind = draft.record.kind
    if not draft.entries or kind in EPISODIC:
        return None
    with suppress(UnavailableError), space.read() as view:  # the write is durable, and this never fails it
        first = likeness.as_stored(view.calibration, draft.entries[0])
        by_meaning = first._replace(terms=first.terms[:0])  # only the cosine makes a twin
        near = draft.near or likeness.nearest(view, by_meaning, [home_lane(kind)], 3)
        close = (each.id for each in sorted(near, key=lambda each: -each.cosine) if each.cosine >= likeness.TWIN_FROM)
        linked = {link.to for link in draft.record.links}
        for node in view.many(close).values():
            if (
                node.live
                and node.kind == kind
                and node.id not in linked
                and conflicts.overlap(node.record, draft.record)
            ):
                return reading.brief(view, node)
    return None


def add_many(space: Space, records: Many[Given]) -> Page[Stored]:
    """Store records that may link to each other. If any is invalid, none is written."""
    batch = [Draft.of(record, f"record {number}") for number, record in enumerate(records, 1)]
    return Page[Stored](items=write(space, batch))


def write(space: Space, batch: Sequence[Draft]) -> list[Stored]:
    def show(view: View) -> list[Stored]:
        nodes = view.many(draft.id for draft in batch)
        return [reading.present(view, nodes[draft.id]) for draft in batch]

    return store(space, drafts.check(space, batch), show)


def store[T](space: Space, checked: Sequence[Draft], then: Callable[[View], T]) -> T:
    *groups, last = transactions(checked, TRANSACTION)
    for group in groups:
        commit(space, group, lambda change: None)
    if last:
        return commit(space, last, then)
    with space.read() as view:
        return then(view)


def transactions(batch: Sequence[Draft], size: int) -> list[list[Draft]]:
    """Groups of about that size, none of which links to a later one."""
    places, groups, reach = {draft.id: place for place, draft in enumerate(batch)}, [list[Draft]()], -1
    for place, draft in enumerate(batch):
        if len(groups[-1]) >= size and reach < place:
            groups.append([])
        groups[-1].append(draft)
        reach = max([reach, *(places.get(to, -1) for to in draft.needs())])
    return groups


def commit[T](space: Space, batch: Sequence[Draft], then: Callable[[Change], T]) -> T:
    """Write checked drafts, and let `then` act in the same transaction."""
    drafts.embed(space, batch)

    def decide(change: Change) -> T:
        insert(change, batch)
        return then(change)

    followed = [(draft, row) for draft in batch if (row := _receipt_for(space, draft))]
    result = space.commit(decide)
    for draft, row in followed:
        with suppress(UnavailableError):  # the write is durable, and a receipt never fails it
            latest = space.store.receipt(space.name, row.id) or row
            receipts.amend(space, receipts.related(latest, draft.id), "used_by", draft.id)
    return result


def _receipt_for(space: Space, draft: Draft) -> ReceiptRow | None:
    """Find the recall that an episode or a trace followed, and flag a use of memory that no receipt shows."""
    used, row = draft.record.targets("used"), None
    if draft.record.kind not in EPISODIC or (draft.imported and space.may("curator")):
        return None
    if not draft.imported:
        with suppress(UnavailableError):
            row = receipts.recall_followed(
                space, draft.content.get("receipt"), used, draft.content.get("task", draft.id)
            )
    if used and row and set(used) <= set(row.served):
        draft.marks |= Trial(receipted=True)
    elif used:
        draft.marks |= Trustworthiness(flags={"use_without_receipt": True})
    return row


def insert(change: Change, batch: Sequence[Draft]) -> None:
    """Create every node before any rule runs, since a rule may follow a link to a later draft."""
    change.many([change.me, *(id for draft in batch for id in (draft.id, *draft.needs()))])
    for draft in batch:
        change.check_vectors(draft.entries[0].vector)
        if not change.head.model:
            change.head.calibration = calibration.for_new_index(change.space.embedder)
        change.head.model, change.head.dimension = change.space.embedder.name, len(draft.entries[0].vector)
        change.head.signature = change.head.signature or change.space.embedder.signature
    created: dict[str, Draft] = {}
    seen: dict[str, str] = {}
    for draft in batch:
        if not draft.record.id and (twin := seen.get(draft.fingerprint(change))):
            draft.id = twin
        elif known := drafts.stored_already(change, draft):
            draft.id = known.id
        else:
            created[draft.id], seen[draft.fingerprint(change)] = draft, draft.id
    for draft in created.values():
        _create(change, draft)
    consequences.of_new(change, created)
    for id in (id for id in created if change[id].state.written_up):
        tracks.teach(change, id, tracks.drawn_on(change, change[id]))
    for id, draft in created.items():
        likeness.compare(change, change[id], draft.near)


def _create(change: Change, draft: Draft) -> None:
    record, declared = draft.record, draft.record.provenance
    position, access, flags = provenance.borne_out(
        change, record, list(change.many(record.targets(*ANCESTRY)).values())
    )
    versions = succession(change, record)
    if versions.rewords and not provenance.first_hand(record):  # the parent's checks were of the same statement
        access = change[versions.rewords].state.access
    began = min(record.occurred_at or change.clock, change.clock)
    state = (
        Identity(
            screened=True, masked=draft.masked, author=change.actor(change.space.actor), links=_links(change, record)
        )
        | Trustworthiness(position=position, access=access, external=_brings_outside_text(change, record), flags=flags)
        | Authorship(
            began_at=stamp(began),
            speaker=declared.originator and change.actor(declared.originator),
            credited=declared.credited_to and change.actor(declared.credited_to),
        )
        | Standing(status="candidate" if record.kind in PROCEDURAL else None)
        | versions
        | draft.marks
    )
    keys = {"fingerprint": draft.fingerprint(change), "family": conflicts.claim_family(change, record)}
    keys["title"] = change.title_key(record)
    keys["dated"] = "review" if record.review_by else None
    if isinstance(record, Episode):
        # Anyone can write any date, so only history that a curator imports counts on the days that it states.
        day = (began if draft.imported and change.space.may("curator") else change.clock).date()
        state |= Trial(outcome=record.outcome, surprise=judgment.prediction_error(record), day=day.isoformat())
        keys["git_commit"] = record.commit and change.commit_key(record.commit)
        keys["family"] = record.trajectory and change.key("trajectory", record.trajectory)
    if draft_answered := _assignment_answered(change, record):
        episodes = [each.id for each in tracks.drawn_on(change, draft_answered) if each.live]
        parents = list(dict.fromkeys([*state.links.get("derived_from", ()), *episodes]))
        state |= Authorship(written_up=True) | Identity(links={"derived_from": parents}) | Versions(proposal=False)
    state |= provenance.inherited(change, draft.id, state)
    state |= Standing(validation_state=provenance.validation_state(state))
    change.create(draft.id, record.kind, draft.content, state, keys={slot: key for slot, key in keys.items() if key})
    for entry in draft.entries:
        change.index(draft.id, entry.part, likeness.as_stored(change.calibration, entry))


def _brings_outside_text(view: View, record: Record) -> bool:
    """A source that its earlier version cites has been dealt with there, and it inherits that version's trust."""
    known = {id for parent in view.many(record.targets("supersedes")).values() for id in parent.targets("cites")}
    fresh = (
        each for each in record.provenance.sources if each.digest or sources.source_id(view, each.uri) not in known
    )
    return not all(sources.trusted(view, each.uri) for each in fresh)


def _links(change: Change, record: Record) -> dict[str, list[str]]:
    links: dict[str, list[str]] = {"attributed_to": [change.me]}
    for link in record.links:
        links.setdefault(link.type, []).append(link.to)
    for parent in change.many(record.targets("supersedes")).values():  # no one sheds a warning by revising it
        links.setdefault("warns_against", []).extend(parent.targets("warns_against"))
    for source in record.provenance.sources:
        links.setdefault("cites", []).append(id := sources.source_id(change, source.uri))
        if not change.get(id):
            change.create(id, "source", {"uri": source.uri}, Identity(screened=True))
    return {type_: list(dict.fromkeys(targets)) for type_, targets in links.items() if targets}


def _assignment_answered(change: Change, record: Record) -> Node | None:
    """The draft that this author was asked to write up, unless someone has tried it or ruled on it since."""
    for draft in change.many(record.targets("supersedes")).values():
        if draft.state.assigned_to == change.me and draft.live and not (draft.state.track or _was_ruled_on(draft)):
            return draft
    return None


def _completes(view: View, episode: Episode, earlier: Node) -> bool:
    is_open = earlier.state.outcome == "unknown" and earlier.lane != "past"
    return is_open and earlier.state.author == view.me and earlier.content.get("trajectory") == episode.trajectory


def _was_ruled_on(node: Node) -> bool:
    return node.state.crystallized or node.state.pinned or node.state.status in ("promoted", "deprecated")


def succession(view: View, record: Record) -> Versions:
    for parent in view.many(record.targets("supersedes")).values():
        if isinstance(record, Episode) and not _completes(view, record, parent):
            raise InvalidInputError(NEVER_REVISED)
        # Going back to an earlier version is no way round a ruling on a later one.
        line = view.walk([parent.id], ["supersedes"], inward=True) if parent.state.successors else [parent]
        ruled_on = any(map(_was_ruled_on, line))
        state = parent.state
        guarded = ruled_on or state.author != view.me or state.proposal or state.retracted
        is_rewording = not (state.erased or state.successors) and rewording.says_the_same(parent.record, record)
        return Versions(
            version=state.version + 1,
            proposal=guarded and not view.space.may("curator"),
            rewords=parent.id if is_rewording else None,
        )
    return Versions()
