"""How each idea has fared."""

from collections import defaultdict
from collections.abc import Iterator

from pydantic import Field

from hardwon.core import reading
from hardwon.ledger import Space, View
from hardwon.records.base import Id, Time
from hardwon.records.node import Node
from hardwon.records.views import Brief, Page
from hardwon.rules import tracks

_BEARS_ON = ("used", "about", "supports", "contradicts")


class Explored(Brief):
    successes: int = Field(description="Episodes that tried it and succeeded, and records that support it.")
    failures: int = Field(description="Episodes that tried it and failed, and records that contradict it.")
    next_test: str = ""


class Verdict(Brief):
    on: str = Field(description="The version of the idea that it bears on.")
    favourable: bool


def _verdicts(view: View, ids: set[str]) -> Iterator[tuple[Node, str, bool]]:
    for other in view.pointing_at(ids, *_BEARS_ON):
        if tracks.counts(other):
            for id in ids.intersection(other.targets(*_BEARS_ON)):
                yield other, id, other.state.outcome == "success" and id not in other.targets("contradicts")
        elif other.live:
            for type_ in ("supports", "contradicts"):
                yield from ((other, id, type_ == "supports") for id in ids.intersection(other.targets(type_)))


def _versions(view: View, node: Node) -> list[str]:
    """An idea does not shed its failures by being revised."""
    earlier = view.walk([node.id], ["supersedes"], inward=False) if node.state.version > 1 else [node]
    return [each.id for each in earlier]


def outcomes(view: View, nodes: list[Node]) -> dict[str, Explored]:
    versions = {node.id: _versions(view, node) for node in nodes}
    verdicts: dict[tuple[str, bool], set[str]] = defaultdict(set)
    for other, id, favourable in _verdicts(view, {id for ids in versions.values() for id in ids}):
        verdicts[id, favourable].add(other.id)

    def count(node: Node, favourable: bool) -> int:
        return len({other for id in versions[node.id] for other in verdicts[id, favourable]})

    return {
        node.id: Explored(
            **dict(reading.brief(view, node)),
            successes=count(node, True),
            failures=count(node, False),
            next_test=node.content.get("next_test", ""),
        )
        for node in nodes
    }


def attempts(space: Space, id: Id, *, as_of: Time | None = None) -> Page[Verdict]:
    """The episodes that tried an idea or an earlier version of it, and the records that support or contradict it."""
    with space.read(as_of) as view:
        found = _verdicts(view, set(_versions(view, view.record(id, "idea"))))
        items = [Verdict(**dict(reading.brief(view, node)), on=on, favourable=good) for node, on, good in found]
        return Page[Verdict](items=items)
