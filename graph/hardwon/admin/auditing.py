"""Checking a space against its shapes and its ledger."""

from collections.abc import Iterator, Sequence
from itertools import batched

from hardwon.core import drafts, receipts
from hardwon.core.drafts import Draft
from hardwon.ledger import PAGE, Space, View, by_subject, chain_hash, digest, replay
from hardwon.records.base import Model
from hardwon.records.kinds import KINDS
from hardwon.records.node import EDGE_TYPES, Node
from hardwon.records.state import unknown_fields
from hardwon.store.base import Event, edges_of

_HOLDS_A_CREDENTIAL = (
    "an earlier release stored a credential here. It is masked when served, but the store and its backups hold it. "
    "Change the credential, and destroy it with `erase --text`"
)


class Problem(Model):
    id: str
    message: str


class Report(Model):
    ok: bool
    checked: int
    problems: list[Problem]


class Verification(Report):
    events: int
    hash: str
    """Keep it elsewhere: only a copy outside the store shows that the whole chain was not rewritten."""


def _stored_credentials(nodes: Sequence[Node]) -> Iterator[Problem]:
    for node in nodes:
        if node.masked_fields and not node.state.screened:
            yield Problem(id=node.id, message=f"{', '.join(node.masked_fields)}: {_HOLDS_A_CREDENTIAL}")


def validate(space: Space) -> Report:
    """Check every live record against today's shapes and house rules, and list credentials stored unmasked."""
    checked, problems = 0, list[Problem]()
    with space.read() as view:
        for nodes in batched(view.find(None), PAGE):
            problems += _stored_credentials(nodes)
            current = [Draft(node.record) for node in nodes if node.lane not in (None, "past")]
            checked += len(current)
            problems += (Problem(id=draft.id, message=message) for draft, message in drafts.problems(view, current, {}))
    problems += (
        Problem(id=row.id, message=f"task or context: {_HOLDS_A_CREDENTIAL}")
        for row in receipts.rows(space)
        if receipts.holds_credential(row)
    )
    return Report(ok=not problems, checked=checked, problems=problems)


def _broken_links(view: View, subjects: set[str]) -> Iterator[Problem]:
    previous, seq = "", 0
    while events := [event for event in view.session.events(seq, PAGE) if event.seq <= view.head.seq]:
        for event in events:
            if event.seq != seq + 1 or chain_hash(previous, *event[:4]) != event.hash:
                yield Problem(id=event.subject, message=f"event {event.seq} was edited, or one before it is missing")
            previous, seq = event.hash, event.seq
            subjects.add(event.subject)
    if (seq, previous) != (view.head.seq, view.head.hash):
        yield Problem(id="", message=f"the ledger ends at event {seq}, and its head says {view.head.seq}")


def _replayed(events: list[Event]) -> object:
    try:
        return replay(events).get(events[0].subject)
    except ValueError, KeyError, TypeError, AttributeError:  # an edited event need not be JSON
        return None


def _damage(view: View, nodes: Sequence[Node]) -> Iterator[Problem]:
    ids = [node.id for node in nodes]
    histories = by_subject(view.session.histories(ids))
    strays = {edge.source for edge in set(view.session.edges(ids, EDGE_TYPES, inward=False)) ^ set(edges_of(nodes))}
    lanes = {entry.id: entry.lane for entry in view.session.entries(ids, part=0)}
    for node in nodes:
        if node.id not in histories or _replayed(histories[node.id]) != node.state:
            yield Problem(id=node.id, message="its state is not what the ledger gives")
        elif unknown := unknown_fields(node.state):
            yield Problem(id=node.id, message=f"its state has a field that this release does not know: {unknown[0]}")
        elif node.raw if node.state.erased else digest(node.salt, node.raw) != node.state.digest:
            yield Problem(id=node.id, message="its content was edited")
        elif node.id in strays:
            yield Problem(id=node.id, message="its links are not what the ledger gives")
        elif lanes.get(node.id) != node.index_lane and not view.head.pending:
            yield Problem(id=node.id, message="the search index has lost or misplaced it: run `reindex`")


def verify(space: Space) -> Verification:
    """Recompute the hash chain, every state and every digest, to find what was edited behind the store's back."""
    subjects: set[str] = set()
    checked, suspects = 0, []
    with space.read(unfinished=True) as view:
        problems = list(_broken_links(view, subjects))
        for nodes in batched(view.find(None), PAGE):
            checked += sum(node.state.kind in KINDS for node in nodes)
            subjects.difference_update(node.id for node in nodes)
            suspects += [problem.id for problem in _damage(view, nodes)]
    if suspects:  # on Neo4j, a write between two reads looks like damage: look again, with the space locked
        problems += space.commit(
            lambda change: list(_damage(change, list(change.many(suspects).values()))), unfinished=True
        )
    problems += [Problem(id=id, message="it is in the ledger, but its node is gone") for id in sorted(subjects)]
    return Verification(ok=not problems, checked=checked, problems=problems, events=view.head.seq, hash=view.head.hash)
