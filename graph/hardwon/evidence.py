"""Reporting how work went, and reading what the reports add up to."""

from collections import defaultdict
from typing import Literal, TypedDict, Unpack

from pydantic import Field, JsonValue

from hardwon import reading, receipts, refusals, writing
from hardwon.drafts import Draft
from hardwon.errors import ForbiddenError, RefusedError
from hardwon.ledger import Change, Space, new_id
from hardwon.records.base import Context, Id, Link, Model, Name, Provenance, Time
from hardwon.records.kinds import Cost, Expectation, Judgment, Metric, Outcome, Stage
from hardwon.records.node import Node
from hardwon.records.views import Page, Stored, TrackRecord
from hardwon.rules import comparison, consequences, gate, judgment, statistics


class Details(TypedDict, total=False):
    """The other parts of an episode."""

    trajectory: Name | None
    task_class: str | None
    context: Context
    metrics: list[Metric]
    cost: Cost
    expectations: list[Expectation]
    judgment: Judgment | None
    baseline: Id | None
    occurred_at: Time | None
    provenance: Provenance
    links: list[Link]
    tags: list[str]


def _implied_task(space: Space, id: str | None, receipt: str | None, method_id: str | None) -> str:
    """That of the recall which the work followed. A retry takes its first try's, whatever was recalled since."""
    if id:
        with space.read() as view:
            if (first := view.get(id)) and first.kind == "episode" and first.state["author"] == view.me:
                return str(first.content.get("task", ""))
    row = receipts.behind(space, receipt, [method_id] if method_id else [], "")
    return receipts.parse(row).task if row else ""


def report(
    space: Space,
    method_id: Id | None,
    outcome: Outcome,
    *,
    task: str = "",
    receipt: Id | None = None,
    stage: Stage = "operational",
    actions: list[str | dict[str, JsonValue]] | None = None,
    diagnosis: str = "",
    id: Id | None = None,
    **details: Unpack[Details],
) -> Stored:
    """Say how a task went, with or without a method. Each call is a new episode; pass `id` to make a retry safe."""
    links = [link.model_dump() for link in details.get("links", [])]
    links += [{"type": "used", "to": method_id}] if method_id else []
    task = task or _implied_task(space, id, receipt, method_id)
    episode = {
        **details,
        "kind": "episode",
        "id": id or new_id("episode"),
        "task": task,
        "outcome": outcome,
        "stage": stage,
        "title": "" if task or not method_id else f"A run of {method_id}",
        "actions": actions or [],
        "diagnosis": diagnosis,
        "receipt": receipt,
        "links": links,
    }
    return writing.write(space, [Draft.of(episode, "report")])[0]


def conclude(
    space: Space,
    outcome: Literal["success", "failure", "partial"],
    *,
    id: Id | None = None,
    trajectory: Name | None = None,
) -> Page[Stored]:
    """Attach an outcome to an episode that had none, or to all such episodes of a trajectory."""

    def decide(change: Change) -> Page[Stored]:
        named = [change.record(id, "episode")] if id else []
        named += reading.select(change, {"trajectory": trajectory}) if trajectory else []
        distinct = {node.id: node for node in named}.values()
        waiting = [node for node in distinct if node.state["outcome"] == "unknown" and not node.state.get("retracted")]
        if id and not waiting:
            refusals.require_not_withdrawn(change, change[id])
            raise refusals.refusal(change, change[id], "has an outcome already. Retract a wrong episode", "outcome")
        if not waiting:
            raise RefusedError("No episode with an unknown outcome has that id or trajectory. Retract a wrong one.")
        if not space.may("curator") and any(node.state["author"] != change.me for node in waiting):
            raise ForbiddenError("Only an episode's author, or a curator, can attach its outcome.")
        change.actor(space.actor)
        for node in waiting:
            consequences.count(change, change.update(node.id, "concluded", outcome=outcome))
        judgment.judge_again(change, waiting)
        return Page[Stored](items=[reading.present(change, change[node.id]) for node in waiting])

    return space.commit(decide)


class Point(Model):
    at: Time
    trials: int
    rate: float
    low: float
    high: float


class Profile(Model):
    """What a method version can do: overall, by task class and by who reported."""

    id: str
    track: TrackRecord
    by_task_class: dict[str, TrackRecord]
    by_reporter: dict[str, TrackRecord]
    parent: TrackRecord | None = Field(description="The track record of the version before.")
    over_time: list[Point]


def _track(trials: list[Node]) -> TrackRecord:
    successes = sum(node.state["outcome"] == "success" for node in trials)
    low, high = statistics.interval(successes, len(trials))
    checked = sum(node.state["access"] == "direct" for node in trials)
    return TrackRecord(
        trials=len(trials),
        attempts=len(trials),
        successes=successes,
        low=low,
        high=high,
        checked=checked,
        cost=comparison.mean_cost(trials),
    )


def _over_time(trials: list[Node]) -> list[Point]:
    points, successes = [], 0
    for count, node in enumerate(trials, 1):
        successes += node.state["outcome"] == "success"
        if count == len(trials) or count % (1 + len(trials) // 60) == 0:
            low, high = statistics.interval(successes, count)
            points.append(Point(at=node.state["began_at"], trials=count, rate=successes / count, low=low, high=high))
    return points


def profile(space: Space, id: Id) -> Profile:
    """A method's track record by task class, by reporter and over time."""
    with space.read() as view:
        node = view.record(id, "method")
        trials = comparison.trials(view, id)
        classes: dict[str, list[Node]] = defaultdict(list)
        reporters: dict[str, list[Node]] = defaultdict(list)
        for trial in trials:
            classes[(trial.live and trial.content.get("task_class")) or "unclassified"].append(trial)
            reporters[view.name(trial.state["author"])].append(trial)
        parents = [reading.track_of(view, parent) for parent in view.many(node.targets("supersedes")).values()]
        return Profile(
            id=id,
            track=reading.track_of(view, node),
            parent=next(iter(parents), None),
            over_time=_over_time(trials),
            by_task_class={name: _track(each) for name, each in classes.items()},
            by_reporter={name: _track(each) for name, each in reporters.items()},
        )


def compare(space: Space, a: Id, b: Id) -> comparison.Comparison:
    """Two methods or versions, paired by task."""
    with space.read() as view:
        return comparison.compare(view, view.record(a, "method").id, view.record(b, "method").id)


def evaluate(space: Space, id: Id) -> gate.Gate:
    """Each check that stands between a method or anti-pattern and its promotion, with its figures."""
    with space.read() as view:
        return gate.evaluate(view, view.record(id, "method", "anti_pattern"))
