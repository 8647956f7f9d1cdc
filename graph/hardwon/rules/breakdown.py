"""A method's trials by task class, by reporter and in order. Two breakdowns add up."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from hardwon.ledger import View
from hardwon.records.node import Node
from hardwon.records.track import Track, add_costs
from hardwon.records.views import TrackRecord
from hardwon.rules import tracks

SUCCESS, FAILURE, NO_TRIAL = "+", "-", "."


@dataclass
class Group:
    trials: int = 0
    successes: int = 0
    checked: int = 0
    cost: dict[str, list[float]] = field(default_factory=dict)  # each resource's total, and its count of runs

    def add(self, other: Group) -> None:
        self.trials += other.trials
        self.successes += other.successes
        self.checked += other.checked
        add_costs(self.cost, other.cost)

    def renamed(self, resources: Mapping[str, str]) -> Group:
        return replace(self, cost={resources[name]: spent for name, spent in self.cost.items()})

    def summary(self) -> TrackRecord:
        track = Track(trials=self.trials, attempts=self.trials, successes=self.successes, checked=self.checked)
        cost = {resource: total / runs for resource, (total, runs) in self.cost.items()}
        return tracks.summary(track).model_copy(update={"cost": cost})


def _task_class(node: Node) -> str:
    return str((node.live and node.content.get("task_class")) or "unclassified")


def _resources(episodes: Iterable[Node]) -> dict[str, str]:
    """Each resource that these name, by where it does so."""
    return {f"{place} {node.id}": name for node in episodes for place, name in enumerate(sorted(tracks.cost_of(node)))}


@dataclass
class Breakdown:
    episodes: list[str] = field(default_factory=list)
    results: str = ""
    """A mark for each of the episodes."""
    classes: dict[str, Group] = field(default_factory=lambda: defaultdict(Group))
    reporters: dict[str, Group] = field(default_factory=lambda: defaultdict(Group))

    def add(self, method: str, episodes: Iterable[Node]) -> Self:
        results = []
        for node in episodes:
            self.episodes.append(node.id)
            if method not in node.state.trial_of:
                results.append(NO_TRIAL)
                continue
            success = node.state.outcome == "success"
            results.append(SUCCESS if success else FAILURE)
            cost = {resource: [amount, 1] for resource, amount in tracks.cost_of(node).items()}
            trial = Group(1, success, tracks.is_checked(node), cost)
            self.classes[_task_class(node)].add(trial)
            self.reporters[node.state.author].add(trial)
        self.results += "".join(results)
        return self

    def stored(self, episodes: Sequence[Node]) -> dict[str, Any]:
        """The ledger holds no text, so a class or a resource is given by one of the episodes that name it."""
        classes = {_task_class(node): node.id for node in episodes}
        resources = {name: place for place, name in _resources(episodes).items()}

        def fields(group: Group) -> dict[str, Any]:
            return {name: value for name, value in vars(group.renamed(resources)).items() if value}

        return {
            "results": self.results,
            "classes": {classes[name]: fields(group) for name, group in self.classes.items()},
            "reporters": {actor: fields(group) for actor, group in self.reporters.items()},
            "named_in": sorted({*classes.values(), *(place.partition(" ")[2] for place in resources.values())}),
        }

    def add_stored(self, view: View, episodes: list[str], stored: Mapping[str, Any]) -> None:
        examples = view.many(stored["named_in"])
        resources = _resources(examples.values())
        self.episodes += episodes
        self.results += stored["results"]
        for id, fields in stored.get("classes", {}).items():
            self.classes[_task_class(examples[id])].add(Group(**fields).renamed(resources))
        for actor, fields in stored.get("reporters", {}).items():
            self.reporters[actor].add(Group(**fields).renamed(resources))

    def trials(self) -> dict[str, bool]:
        """Whether each succeeded, in order."""
        marked = zip(self.episodes, self.results, strict=True)
        return {id: result == SUCCESS for id, result in marked if result != NO_TRIAL}

    def overall(self) -> TrackRecord:
        whole = Group()
        for group in self.reporters.values():
            whole.add(group)
        return whole.summary()

    def steps(self, most: int) -> Iterator[tuple[str, int, int]]:
        """About so many evenly spaced trials, and the last, each with the successes and the trials up to it."""
        places = [place for place, result in enumerate(self.results) if result != NO_TRIAL]
        stride = 1 + len(places) // most
        for count in sorted({*range(stride, len(places), stride), len(places)} - {0}):
            place = places[count - 1]
            yield self.episodes[place], self.results.count(SUCCESS, 0, place + 1), count
