"""What the reports add up to: a method's profile, a comparison of two, and the gate."""

from dataclasses import replace
from datetime import datetime

from pydantic import Field

from hardwon.core import reading
from hardwon.ledger import Space, View
from hardwon.records.base import Id, Model, Time
from hardwon.records.views import TrackRecord
from hardwon.rules import chapters, comparison, gate, statistics
from hardwon.rules.breakdown import Breakdown

POINTS = 60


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


def _over_time(view: View, trials: Breakdown) -> list[Point]:
    steps, points = list(trials.steps(POINTS)), []
    episodes = view.many(id for id, _, _ in steps)
    for id, successes, count in steps:
        low, high = statistics.interval(successes, count)
        at = datetime.fromisoformat(episodes[id].state.began_at)
        points.append(Point(at=at, trials=count, rate=successes / count, low=low, high=high))
    return points


def profile(space: Space, id: Id, *, as_of: Time | None = None) -> Profile:
    """A method's track record by task class, by reporter and over time."""
    with space.read(as_of) as view:
        node = view.record(id, "method")
        trials = chapters.breakdown(view, id)
        parents = [reading.track_of(view, parent) for parent in view.many(node.targets("supersedes")).values()]
        return Profile(
            id=id,
            track=reading.track_of(view, node),
            parent=next(iter(parents), None),
            over_time=_over_time(view, trials),
            by_task_class={name: group.summary() for name, group in trials.classes.items()},
            by_reporter={view.name(actor): group.summary() for actor, group in trials.reporters.items()},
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
