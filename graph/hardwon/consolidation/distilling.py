"""From like episodes to a candidate method or anti-pattern."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from hardwon.consolidation import actions, composing
from hardwon.consolidation.composing import Attempt
from hardwon.consolidation.steps import Step, attach, latest, neighbours
from hardwon.drafts import Draft
from hardwon.ledger import Change, View
from hardwon.records.node import Node
from hardwon.rules import tracks

SOURCES = 20
CONSIDERED = 40
LIKE_TASK = 0.3
SAME_WAY = float(__import__("os").environ.get("SW", 0.65))
CONFIRMED = 5
"""Failures behind an anti-pattern before it is put to a curator."""


@dataclass
class Relative:
    attempt: Attempt
    task: float
    """How like the tasks are. Those of one trajectory count as the same."""
    account: float
    acts: float


def _relatives(view: View, own: Attempt) -> list[Relative]:
    node = own.node
    family = view.find("family", node.keys["family"], page=SOURCES, newest=True) if "family" in node.keys else iter(())
    parts = (0, 1) if own.failed and own.episode.diagnosis else (0,)
    found = [
        *islice(family, SOURCES),
        *(each for part in parts for each, _ in neighbours(view, node, ["episode"], CONSIDERED, part)),
    ]
    nodes = {
        each.id: each
        for each in found
        if each.id != node.id and each.live and tracks.counts(each) and not each.record.provenance.synthetic
    }
    vectors = {(entry.id, entry.part): entry.vector for entry in view.session.entries([node.id, *nodes])}

    def cosine(id: str, part: int) -> float:
        return (
            float(vectors[id, part] @ vectors[node.id, part])
            if {(id, part), (node.id, part)} <= vectors.keys()
            else 0.0
        )

    attempts = {id: Attempt(each) for id, each in nodes.items()}
    own.rarity = actions.Rarity([own.steps, *(each.steps for each in attempts.values())])
    relatives = [
        Relative(
            each,
            1.0 if "family" in node.keys and each.node.keys.get("family") == node.keys["family"] else cosine(id, 0),
            cosine(id, 1),
            own.rarity.resemblance(own.steps, each.steps),
        )
        for id, each in attempts.items()
    ]
    return sorted(relatives, key=lambda each: (-round(each.task, 2), each.attempt.node.seq))


def _alike(own: Attempt, other: Relative) -> bool:
    if own.failed != other.attempt.failed or own.episode.stage != other.attempt.episode.stage:
        return False
    if not own.failed:
        return other.task >= LIKE_TASK and other.acts >= SAME_WAY
    if own.episode.diagnosis and other.attempt.episode.diagnosis:
        return other.task > 0.9 or other.task + other.account >= 1.25 or other.account >= 0.9
    return other.task >= 0.6 and other.acts >= SAME_WAY


def plan(view: View, node: Node) -> Step | None:
    own = Attempt(node)
    # A success with a stored method is that method's evidence, and nothing new.
    known = not own.failed and tracks.methods_used(view, node)
    if not tracks.counts(node) or "distilled" in node.state or known or own.episode.provenance.synthetic:
        return None
    if not (own.steps or (own.failed and own.episode.diagnosis) or (own.failed and node.targets("used"))):
        return None
    relatives = _relatives(view, own)
    alike = [each.attempt for each in relatives if _alike(own, each)]
    contrast = [each.attempt for each in relatives if each.attempt.failed != own.failed and each.task >= 0.6][:SOURCES]
    for draft in (latest(view, id) for id in dict.fromkeys(each.node.state.get("distilled") for each in alike) if id):
        if not draft.state.get("erased") and (step := _join(view, own, draft, contrast)):
            return step
    free = [
        own,
        *(
            each
            for each in alike
            if "distilled" not in each.node.state and (own.failed or not tracks.methods_used(view, each.node))
        ),
    ]
    rehearsed = [each.attempt for each in relatives if _worked_in_rehearsal(own, each)]
    if len(free) >= view.policy.distil_after or rehearsed:
        sources = sorted(free[:SOURCES], key=lambda each: each.node.seq)
        record = (
            composing.anti_pattern(view, sources, contrast, rehearsed[:1])
            if own.failed
            else composing.method(sources, contrast, own.rarity)
        )
        return _draft("drafted", record, sources, [*sources, *rehearsed[:1]]) if own.failed or record["steps"] else None
    return None


def _worked_in_rehearsal(own: Attempt, other: Relative) -> bool:
    rehearsal = other.attempt
    same_way = set(own.node.targets("used")) & set(rehearsal.node.targets("used")) or other.acts >= SAME_WAY
    return (
        own.failed
        and own.episode.stage == "operational"
        and not rehearsal.failed
        and rehearsal.episode.stage != "operational"
        and other.task >= 0.6
        and bool(same_way)
    )


def _draft(name: str, record: dict[str, Any], sources: Sequence[Attempt], parents: Sequence[Attempt]) -> Step:
    record["links"] = [*record.get("links", ()), *({"type": "derived_from", "to": each.node.id} for each in parents)]
    draft = Draft.of(record, "draft", drafted=True)

    def then(change: Change) -> None:
        attach(change, [each.node for each in sources], draft.id, None)
        _weigh(change, draft.id, tracks.drawn_on(change, change[draft.id]))

    return Step(name, draft, then)


def _weigh(change: Change, id: str, episodes: list[Node]) -> None:
    if change[id].kind == "method":
        tracks.teach(change, id, episodes)
    elif "verdict" not in change[id].state and len(tracks.drawn_on(change, change[id])) >= CONFIRMED:
        change.update(id, "assessed", verdict="ready")


def _join(view: View, own: Attempt, draft: Node, contrast: list[Attempt]) -> Step | None:
    """Link the episode to a draft. One that no one has tried or ruled on is revised if its steps have changed."""

    def link(change: Change) -> None:
        attach(change, [own.node], draft.id, "supports")
        _weigh(change, draft.id, [change[own.node.id]])

    if draft.kind != "method":
        return Step("linked", then=link)
    versions = view.walk([draft.id], ["supersedes"], inward=False)
    plain = next(each for each in reversed(versions) if each.state.get("drafted") and not each.record.provenance.model)
    if own.rarity.resemblance(own.steps, plain.content.get("steps", [])) < SAME_WAY:
        return None
    untouched = (
        draft.live
        and draft.state.get("drafted")
        and draft.state["status"] == "candidate"
        and "track" not in draft.state
    )
    earlier = view.many(draft.state.get("lessons", ())).values() if untouched else ()
    sources = [*sorted((Attempt(each) for each in earlier), key=lambda each: each.node.seq)[-SOURCES + 1 :], own]
    if untouched and len(sources) > view.policy.distil_after:
        record = composing.method(sources, contrast, own.rarity)
        before, after = plain.content["steps"], record["steps"]
        if after and (actions.lacking(before, [after]) or actions.lacking(after, [before])):
            return _draft("revised", record | {"links": [{"type": "supersedes", "to": draft.id}]}, [own], sources)
    return Step("linked", then=link)
