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
RELATED = 0.5
SURE = 0.9


def duplicates(view: View, node: Node) -> Step | None:
    near = [
        each for other, each in neighbours(view, node, [node.kind], 5) if other.seq < node.seq and each.cosine >= 0.85
    ]
    return Step("compared", then=lambda change: likeness.compare(change, change[node.id], near)) if near else None


def same_subject(one: str, other: str) -> bool:
    """The model calls "A listens on 80" and "B listens on 443" a contradiction, so the two must open alike."""
    a, b = (each.casefold().split()[:3] for each in (one, other))
    parting: tuple[str, ...] = next((pair for pair in zip(a, b, strict=False) if pair[0] != pair[1]), ())
    # A letter or a number among the first words names the subject, as in "Server 3".
    named_apart = any(len(word) == 1 or any(map(str.isdigit, word)) for word in parting[1:]) and parting[0] not in (
        "the",
        "an",
    )
    return not parting or (text.words(one)[:2] == text.words(other)[:2] and not named_apart)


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
        if other.kind == "claim" and other.seq < node.seq and each.cosine >= RELATED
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
