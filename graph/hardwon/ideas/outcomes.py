"""How each idea has fared."""

from collections import Counter

from pydantic import Field

from hardwon.core import reading
from hardwon.ledger import View
from hardwon.records.node import Node
from hardwon.records.views import Brief
from hardwon.rules import tracks


class Explored(Brief):
    successes: int = Field(description="Episodes that tried it and succeeded, and records that support it.")
    failures: int = Field(description="Episodes that tried it and failed, and records that contradict it.")
    next_test: str = ""


def outcomes(view: View, nodes: list[Node]) -> dict[str, Explored]:
    verdicts: Counter[tuple[str, bool]] = Counter()
    for other in view.pointing_at([node.id for node in nodes], "used", "about", "supports", "contradicts"):
        if tracks.counts(other):
            tried = set(other.targets("used", "about", "supports", "contradicts"))
            verdicts.update(
                (id, other.state.outcome == "success" and id not in other.targets("contradicts")) for id in tried
            )
        elif other.live:
            verdicts.update(
                (id, type_ == "supports") for type_ in ("supports", "contradicts") for id in other.targets(type_)
            )
    return {
        node.id: Explored(
            **dict(reading.brief(view, node)),
            successes=verdicts[node.id, True],
            failures=verdicts[node.id, False],
            next_test=node.content.get("next_test", ""),
        )
        for node in nodes
    }
