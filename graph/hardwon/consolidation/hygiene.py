"""Duplicates and contradictions that are too slow to look for at write time."""

from collections.abc import Sequence

import numpy as np

from hardwon import text
from hardwon.consolidation.steps import Step, neighbours
from hardwon.embedding import load_extra
from hardwon.ledger import View
from hardwon.records.node import Node
from hardwon.rules import conflicts, likeness

NLI_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
SURE = 0.9


def duplicates(view: View, node: Node) -> Step | None:
    near = [
        each for other, each in neighbours(view, node, [node.kind], 5) if other.seq < node.seq and each.cosine >= 0.85
    ]
    return Step("compared", then=lambda change: likeness.compare(change, change[node.id], near)) if near else None


def same_subject(one: str, other: str) -> bool:
    """The model calls "A listens on 80" and "B listens on 443" a contradiction, so the two must open alike."""
    if differ := [
        pair
        for pair in zip(one.casefold().split()[:3], other.casefold().split()[:3], strict=False)
        if pair[0] != pair[1]
    ]:
        if any((len(word) == 1 and word != "a") or any(map(str.isdigit, word)) for word in differ[0]):
            return False
    a, b = text.words(one), text.words(other)
    return a[:2] == b[:2] or (a[:1] == b[:1] and one.casefold().split()[:3] == other.casefold().split()[:3])


def contradict(pairs: Sequence[tuple[str, str]]) -> list[bool]:
    """Each pair is read both ways, and both readings must agree."""
    model = load_extra("CrossEncoder", NLI_MODEL)
    label = next(number for number, name in model.config.id2label.items() if name == "contradiction")
    chances = np.asarray(model.predict([*pairs, *(pair[::-1] for pair in pairs)], apply_softmax=True))[:, label]
    return [bool(each) for each in chances.reshape(2, -1).min(axis=0) >= SURE]


def contradictions(view: View, node: Node) -> Step | None:
    if node.kind != "claim" or not view.policy.nli:
        return None
    said = conflicts.statement(node.record)
    near = (
        other
        for other, each in neighbours(view, node, ["knowledge"], 5)
        if other.kind == "claim" and other.seq < node.seq and each.cosine >= 0.5
    )
    rivals = {
        other.id: statement for other in near if same_subject(said, statement := conflicts.statement(other.record))
    }

    def judge() -> Step:
        opposed = [
            id
            for id, verdict in zip(rivals, contradict([(said, each) for each in rivals.values()]), strict=True)
            if verdict
        ]
        return Step(
            "compared", then=lambda change: conflicts.suspect(change, change[node.id], change.many(opposed).values())
        )

    return Step("compared", slow=judge) if rivals else None
