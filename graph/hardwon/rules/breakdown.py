"""A method's trials by task class, by reporter and in order. Two breakdowns add up, and one holds no text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, Self

from hardwon.ledger import View
from hardwon.records.node import Node
from hardwon.records.views import TrackRecord
from hardwon.rules import statistics, tracks

SUCCESS, FAILURE, NO_TRIAL = "+", "-", "."
Figures = dict[str, float]
"""Trials, successes and checked ones, and for each resource's digest its total and its count of runs."""


def _task_class(node: Node) -> str:
    return str((node.live and node.content.get("task_class")) or "unclassified")


def _add(figures: Figures, more: Figures) -> None:
    for name, amount in more.items():
        figures[name] = figures.get(name, 0) + amount


@dataclass
class Breakdown:
    episodes: list[str] = field(default_factory=list)
    results: str = ""
    """A mark for each of the episodes."""
    classes: dict[str, Figures] = field(default_factory=dict)
    reporters: dict[str, Figures] = field(default_factory=dict)
    examples: dict[str, str] = field(default_factory=dict)
    """For the digest of a class or a resource, an episode from which its name can be read."""

    @classmethod
    def of(cls, view: View, method: str, episodes: Iterable[Node]) -> Self:
        made, digest = cls(), cache(lambda sort, name: f"{sort} {view.key(name)[:12]}")
        for node in episodes:
            made.episodes.append(node.id)
            if method not in node.state.trial_of:
                made.results += NO_TRIAL
                continue
            success, task_class = node.state.outcome == "success", digest("class", _task_class(node))
            made.results += SUCCESS if success else FAILURE
            made.examples.setdefault(task_class, node.id)
            figures: Figures = {"trials": 1, "successes": success, "checked": tracks.is_checked(node)}
            for resource, amount in tracks.cost_of(node).items():
                figures |= {digest("total", resource): amount, digest("runs", resource): 1}
                made.examples.setdefault(digest("total", resource), node.id)
            _add(made.classes.setdefault(task_class, {}), figures)
            _add(made.reporters.setdefault(node.state.author, {}), figures)
        return made

    def stored(self) -> dict[str, Any]:
        """Less the episodes, which its chapter lists."""
        return {name: value for name, value in vars(self).items() if value and name != "episodes"}

    def add(self, later: Breakdown) -> None:
        self.episodes += later.episodes
        self.results += later.results
        self.examples |= later.examples
        for groups, more in ((self.classes, later.classes), (self.reporters, later.reporters)):
            for key, figures in more.items():
                _add(groups.setdefault(key, {}), figures)

    def by(self, view: View, grouping: Literal["class", "reporter"]) -> dict[str, TrackRecord]:
        examples = view.many(self.examples.values())
        resources = {view.key(name)[:12]: name for node in examples.values() for name in tracks.cost_of(node)}
        if grouping == "class":
            named = [(_task_class(examples[self.examples[key]]), each) for key, each in self.classes.items()]
        else:
            names = view.names(self.reporters)
            named = [(names[key], each) for key, each in self.reporters.items()]
        groups: dict[str, Figures] = {}
        for name, figures in named:  # erased reporters share one name
            _add(groups.setdefault(name, {}), figures)
        return {name: _track(figures, resources) for name, figures in groups.items()}

    def steps(self, most: int) -> Iterator[tuple[str, int, int]]:
        """About so many evenly spaced trials, and the last, each with the successes and the trials up to it."""
        places = [place for place, result in enumerate(self.results) if result != NO_TRIAL]
        stride = 1 + len(places) // most
        for count in sorted({*range(stride, len(places), stride), len(places)} - {0}):
            place = places[count - 1]
            yield self.episodes[place], self.results.count(SUCCESS, 0, place + 1), count


def _track(figures: Figures, resources: dict[str, str]) -> TrackRecord:
    trials, successes, checked = (int(figures[name]) for name in ("trials", "successes", "checked"))
    low, high = statistics.interval(successes, trials)
    spent = ((key, name) for key, name in resources.items() if f"runs {key}" in figures)
    cost = {name: figures[f"total {key}"] / figures[f"runs {key}"] for key, name in spent}
    return TrackRecord(
        trials=trials, attempts=trials, successes=successes, low=low, high=high, checked=checked, cost=cost
    )
