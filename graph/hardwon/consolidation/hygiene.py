"""Duplicates and contradictions that are too slow to look for at write time."""

import re
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from hardwon.consolidation.steps import Step, neighbours
from hardwon.ledger import View
from hardwon.records.node import Node
from hardwon.rules import conflicts, likeness
from hardwon.search.embedding import load_extra

NLI_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
RELATED = 0.5
SURE = 0.9
_AFTER_SUBJECT = re.compile(r"are|were|have|can|will|must|should|do|in|on|at|with|\w+(s|ing|ed)")


def duplicates(view: View, node: Node) -> Step | None:
    near = [
        each for other, each in neighbours(view, node, [node.kind], 5) if other.seq < node.seq and each.cosine >= 0.85
    ]
    return Step("compared", then=lambda change: likeness.compare(change, change[node.id], near)) if near else None


def _subject(statement: str) -> set[str]:
    """The words before the first that looks like a verb or a preposition."""
    first, *rest = re.sub(r"^(an?|the) ", "", statement.casefold()).split()[:6] or [""]
    return {first, *takewhile(lambda word: not _AFTER_SUBJECT.fullmatch(word), rest)}


def same_subject(one: str, other: str) -> bool:
    """The model calls "A listens on 80" and "B listens on 443" a contradiction, so it is asked only if this holds."""
    a, b = _subject(one), _subject(other)
    return a <= b or b <= a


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
