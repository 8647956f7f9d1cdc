"""From like episodes to a candidate method or anti-pattern."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from hardwon.consolidation import actions, composing, families, keys
from hardwon.consolidation.composing import Attempt
from hardwon.consolidation.steps import UNWRITTEN, Step, attach, latest, neighbours
from hardwon.core.drafts import Draft
from hardwon.ledger import Change, View
from hardwon.records.node import Node
from hardwon.records.state import Authorship, Evidence
from hardwon.rules import tracks
from hardwon.shell import recoveries

SOURCES = 20
CONSIDERED = 40
LIKE_TASK, CLOSE_TASK = 0.3, 0.75
OVERLAP = 0.4
_LIKE_METHODS = 3
CONFIRMED = 5
"""Failures behind an anti-pattern before it is put to a curator."""


@dataclass
class Relative:
    attempt: Attempt
    task: float
    """How like the tasks are. Those of one trajectory count as the same."""
    account: float
    same_way: bool


def _relatives(view: View, own: Attempt) -> list[Relative]:
    node = own.node
    family = view.find("family", node.keys["family"], page=SOURCES, newest=True) if "family" in node.keys else iter(())
    parts = (0, 1) if own.episode.diagnosis or families.is_in_own_words(own) else (0,)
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
    own.purpose, *purposes = actions.purposes([own.steps, *(each.steps for each in attempts.values())])
    relatives = []
    for (id, each), purpose in zip(attempts.items(), purposes, strict=True):
        one_trajectory = "family" in node.keys and each.node.keys.get("family") == node.keys["family"]
        same_way = actions.same(purpose, own.purpose) and actions.overlap(own.steps, each.steps) >= OVERLAP
        relatives.append(Relative(each, 1.0 if one_trajectory else cosine(id, 0), cosine(id, 1), same_way))
    return sorted(relatives, key=lambda each: (-round(each.task, 2), each.attempt.node.seq))


def _alike(own: Attempt, other: Relative) -> bool:
    if own.failed != other.attempt.failed or own.episode.stage != other.attempt.episode.stage:
        return False
    if not own.failed:
        return other.task >= LIKE_TASK and other.same_way
    if own.episode.diagnosis and other.attempt.episode.diagnosis:
        return other.task > 0.9 or other.task + other.account >= 1.25 or other.account >= 0.9
    return other.task >= 0.6 and other.same_way


def plan(view: View, node: Node) -> Step | None:
    own = Attempt(node)
    if not _unspent(view, own) or not _has_something_to_tell(own):
        return None
    relatives = _relatives(view, own)
    alike = [each.attempt for each in relatives if _alike(own, each)]
    contrast = [each.attempt for each in relatives if each.attempt.failed != own.failed and each.task >= CLOSE_TASK]
    if step := _from_own_words(view, own, relatives, contrast[:SOURCES], families.find):
        return step
    compose = partial(composing.method, failures=contrast[:SOURCES], purpose=own.purpose)
    for draft in (latest(view, id) for id in dict.fromkeys(each.node.state.distilled for each in alike) if id):
        if not draft.state.erased and (step := _join(view, own, draft, compose)):
            return step
    sources = sorted([own, *(each for each in alike if _unspent(view, each))][:SOURCES], key=lambda each: each.node.seq)
    rehearsed = [each.attempt for each in relatives if _worked_in_rehearsal(own, each)][:1]
    if len(sources) < view.policy.distil_after and not rehearsed:
        return _from_own_words(view, own, relatives, contrast[:SOURCES], families.by_story)
    record = composing.anti_pattern(view, sources, contrast, rehearsed) if own.failed else compose(sources)
    if own.failed or (_is_news(view, own, record["steps"]) and not _idle(own, relatives)):
        return _draft("drafted", record, sources, [*sources, *rehearsed])
    return None


def _has_something_to_tell(own: Attempt) -> bool:
    """Failed shell work with no diagnosis is left to the pitfalls, which know which of its commands failed."""
    if own.episode.diagnosis or (own.failed and own.node.targets("used")):
        return True
    return bool(own.steps) and not (own.failed and recoveries.calls_of(own.episode.provenance.tool_invocations))


def _is_news(view: View, own: Attempt, steps: list[str], key: keys.Phrase = ()) -> bool:
    """Not if its steps are routine, or a method for such tasks has them. A twin would also spoil a holdout."""
    for method, _ in neighbours(view, own.node, ["method"], _LIKE_METHODS):
        known = [*method.content.get("steps", ()), *method.content.get("text", "").splitlines()]
        if any(keys.holds(line, key) for line in known) if key else set(steps) == set(method.content.get("steps", ())):
            return False
    return not all(map(keys.is_routine, steps))


def _from_own_words(
    view: View,
    own: Attempt,
    relatives: list[Relative],
    failures: list[Attempt],
    find: Callable[[families.Report, list[families.Report], int], families.Family | None],
) -> Step | None:
    if not families.is_in_own_words(own):
        return None
    peers = [each.attempt for each in relatives if each.attempt.episode.stage == own.episode.stage]
    report, *others = families.reports(view, [own, *peers])
    by_draft: dict[str, list[families.Report]] = {}
    for other in others:
        by_draft.setdefault(other.attempt.node.state.distilled or "", []).append(other)
    for id, members in by_draft.items():
        if id and families.belongs(report, members) and not (draft := latest(view, id)).state.erased:
            return _link(own, draft)
    free = [each for each in by_draft.get("", ()) if _unspent(view, each.attempt)]
    if not (family := find(report, free, view.policy.distil_after)):
        return None
    record = families.method(family, failures)
    sources = sorted((each.attempt for each in family.members), key=lambda each: each.node.seq)
    return _draft("drafted", record, sources, sources) if _is_news(view, own, record["steps"], family.key) else None


def _idle(own: Attempt, relatives: list[Relative]) -> bool:
    """A run that ends in a step which like runs mostly go on from, such as a look-up, did nothing worth a method."""
    runs = [each.attempt for each in relatives if any(actions.same(own.purpose, step) for step in each.attempt.steps)]
    went_on = sum(not actions.same(own.purpose, run.steps[-1]) for run in runs)
    return went_on > max(2, len(runs) - went_on)


def _unspent(view: View, attempt: Attempt) -> bool:
    """Whether it could yet go into a draft. A success with a stored method is only that method's evidence."""
    node = attempt.node
    known = node.state.distilled or (not attempt.failed and tracks.methods_used(view, node))
    return tracks.counts(node) and not known and not attempt.episode.provenance.synthetic


def _worked_in_rehearsal(own: Attempt, other: Relative) -> bool:
    rehearsal = other.attempt
    same_way = set(own.node.targets("used")) & set(rehearsal.node.targets("used")) or other.same_way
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
    draft = Draft.of(record, "draft", Authorship(drafted=True))

    def then(change: Change) -> None:
        attach(change, [each.node for each in sources], draft.id, None)
        _weigh(change, draft.id, tracks.drawn_on(change, change[draft.id]))
        if name == "drafted" and record["kind"] == "method":
            change.set_key(draft.id, "dated", UNWRITTEN)

    return Step(name, draft, then)


def _weigh(change: Change, id: str, episodes: list[Node]) -> None:
    if change[id].kind == "method":
        tracks.teach(change, id, episodes)
    elif not change[id].state.verdict and len(tracks.drawn_on(change, change[id])) >= CONFIRMED:
        change.update(id, "assessed", Evidence(verdict="ready"))


def _link(own: Attempt, draft: Node) -> Step:
    def then(change: Change) -> None:
        attach(change, [own.node], draft.id, "supports")
        _weigh(change, draft.id, [change[own.node.id]])

    return Step("linked", then=then)


def _join(view: View, own: Attempt, draft: Node, compose: Callable[[list[Attempt]], dict[str, Any]]) -> Step | None:
    """Link the episode to a draft. One that no one has tried or ruled on is revised if its steps have changed."""
    if draft.kind != "method":
        return _link(own, draft)
    versions = view.walk([draft.id], ["supersedes"], inward=False)
    plain = next(each for each in reversed(versions) if each.state.drafted and not each.record.provenance.model)
    if actions.overlap(own.steps, plain.content.get("steps", [])) < OVERLAP:
        return None
    untouched = draft.live and draft.state.drafted and draft.state.status == "candidate" and not draft.state.track
    untouched = untouched and not draft.state.assigned_to
    earlier = view.many(draft.state.lessons).values() if untouched else ()
    sources = [*sorted((Attempt(each) for each in earlier), key=lambda each: each.node.seq)[-SOURCES + 1 :], own]
    if untouched and len(sources) > view.policy.distil_after:
        record = compose(sources)
        before, after = plain.content["steps"], record["steps"]
        if after and (actions.lacking(before, [after]) or actions.lacking(after, [before])):
            return _draft("revised", record | {"links": [{"type": "supersedes", "to": draft.id}]}, sources, sources)
    return _link(own, draft)
