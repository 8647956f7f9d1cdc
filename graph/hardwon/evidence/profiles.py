"""What the reports add up to: a method's profile, a comparison of two, and the gate."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime

from pydantic import Field

from hardwon.core import reading
from hardwon.ledger import Space
from hardwon.records.base import Id, Model, Time
from hardwon.records.node import Node
from hardwon.records.views import TrackRecord
from hardwon.rules import comparison, gate, statistics, tracks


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
    successes = sum(node.state.outcome == "success" for node in trials)
    low, high = statistics.interval(successes, len(trials))
    checked = sum(map(tracks.is_checked, trials))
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
        successes += node.state.outcome == "success"
        if count == len(trials) or count % (1 + len(trials) // 60) == 0:
            low, high = statistics.interval(successes, count)
            points.append(
                Point(
                    at=datetime.fromisoformat(node.state.began_at),
                    trials=count,
                    rate=successes / count,
                    low=low,
                    high=high,
                )
            )
    return points


def profile(space: Space, id: Id, *, as_of: Time | None = None) -> Profile:
    """A method's track record by task class, by reporter and over time."""
    with space.read(as_of) as view:
        node = view.record(id, "method")
        trials = comparison.trials(view, id)
        classes: dict[str, list[Node]] = defaultdict(list)
        reporters: dict[str, list[Node]] = defaultdict(list)
        for trial in trials:
            classes[(trial.live and trial.content.get("task_class")) or "unclassified"].append(trial)
            reporters[view.name(trial.state.author)].append(trial)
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
    """Compare the outcomes of two methods or versions, overall and on the tasks that both were tried on."""
    with space.read() as view:
        return comparison.compare(view, view.record(a, "method").id, view.record(b, "method").id)


def evaluate(space: Space, id: Id, *, as_of: Time | None = None) -> gate.Gate:
    """Each check that stands between a method or anti-pattern and its promotion, with its figures."""
    with space.read(as_of) as view:
        if as_of:  # by the policy of the time
            then = next(view.find("kind", "policy", newest=True), None)
            view.head = replace(view.head, policy=then.id if then else "")
        return gate.evaluate(view, view.record(id, "method", "anti_pattern"))
