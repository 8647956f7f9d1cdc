"""What the parts of a pass share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from hardwon.core.drafts import Draft
from hardwon.ledger import PAGE, Change, EventType, View, body_of
from hardwon.records.base import SYSTEM_PREFIX
from hardwon.records.kinds import KINDS
from hardwon.records.node import Node
from hardwon.records.state import Identity, Progress, State
from hardwon.rules import likeness

CONSOLIDATOR = "consolidation"
CURSOR = f"{SYSTEM_PREFIX}consolidation"
UNWRITTEN = "unwritten"
"""Under the key `dated`: a draft that no model has yet been asked to write up."""
_ARRIVALS: tuple[EventType, ...] = ("recorded", "concluded", "checked", "released", "restored")


@dataclass
class Step:
    """A record to write, if any, and what else to do in the same transaction."""

    name: str
    draft: Draft | None = None
    then: Callable[[Change], object] = lambda change: None
    slow: Callable[[], Step] | None = None
    """Work that must not hold even a read open, such as a call to an LLM. It gives the step to take."""

    def finish(self) -> Step:
        return self.slow() if self.slow else self


def bookmark(view: View) -> State:
    return node.state if (node := view.get(CURSOR)) else State()


def pending(view: View, after: int) -> Iterator[tuple[int, Node, EventType]]:
    """Each record that has arrived, or come to count, since that position."""
    size = 16  # most calls stop at one of the first few
    while events := view.session.events(after, size):
        arrivals = [
            event
            for event in events
            if not event.subject.startswith(SYSTEM_PREFIX) and body_of(event).type in _ARRIVALS
        ]
        nodes = view.many(event.subject for event in arrivals)
        for event in arrivals:
            if nodes[event.subject].kind in KINDS:
                yield event.seq, nodes[event.subject], body_of(event).type
        after, size = events[-1].seq, min(4 * size, PAGE)


def neighbours(
    view: View, node: Node, lanes: Sequence[str], count: int, part: int = 0
) -> list[tuple[Node, likeness.Near]]:
    near = [
        each for entry in view.session.entries([node.id], part) for each in likeness.nearest(view, entry, lanes, count)
    ]
    nodes = view.many(each.id for each in near)
    return [(nodes[each.id], each) for each in near if each.id in nodes and nodes[each.id].live]


def latest(view: View, id: str) -> Node:
    """The newest version that stands, else the record itself."""
    versions = view.walk([id], ["supersedes"], inward=True)
    return next((node for node in reversed(versions) if node.live), versions[0])


def attach(change: Change, nodes: Sequence[Node], draft: str, link: str | None) -> None:
    for node in change.many(node.id for node in nodes).values():
        links = {link: [*node.targets(link), draft]} if link and draft not in node.targets(link) else {}
        change.update(node.id, "distilled", Progress(distilled=draft), Identity(links=links))
