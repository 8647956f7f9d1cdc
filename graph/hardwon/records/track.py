"""A method's running totals. They have a bounded size, so a report costs the same whatever came before it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import islice
from typing import Any, Self

_COUNTS = ("trials", "successes", "checked", "attempts", "without_receipt", "rehearsals", "unwatched", "passes")


def add_costs(costs: dict[str, list[float]], more: Mapping[str, list[float]]) -> None:
    """Each resource has its total, and its count of runs."""
    for resource, (total, runs) in more.items():
        total_before, runs_before = costs.get(resource, (0, 0))
        costs[resource] = [total_before + total, runs_before + runs]


@dataclass
class Track:
    trials: int = 0
    successes: int = 0
    checked: int = 0  # trials that were checked first-hand
    tasks: dict[str, bool] = field(default_factory=dict)  # the first few, as digests
    days: dict[str, bool] = field(default_factory=dict)
    reporters: dict[str, int] = field(default_factory=dict)  # each one's successful trials
    attempts: int = 0  # outcomes in operation, retries included
    without_receipt: int | None = None  # None on a track that an earlier release kept
    rehearsals: int = 0
    last_success: date | None = None
    cost: dict[str, list[float]] = field(default_factory=dict)  # each resource's total, and its count of runs
    # The watch for a fall in the success rate
    unwatched: int = 0
    passes: int = 0
    usual: float = 0.0
    alarm: float = 0.0

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        """It shares its mappings with the state, so copy it deeply before changing it."""
        fields = dict(stored)
        worked = fields.pop("worked", None)
        return cls(**fields, last_success=date.fromisoformat(worked) if worked else None)

    def stored(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if value and name != "last_success"}
        if self.without_receipt is not None:
            fields["without_receipt"] = self.without_receipt
        if self.last_success:
            fields["worked"] = self.last_success.isoformat()
        return fields

    def since(self, before: Track, alone: Track) -> Track:
        """What some episodes added to an earlier track. `alone` has their tasks, days and last success."""
        added = replace(alone, alarm=self.alarm, usual=self.usual)
        for name in _COUNTS:
            setattr(added, name, (getattr(self, name) or 0) - (getattr(before, name) or 0))
        for actor in alone.reporters:
            added.reporters[actor] = self.reporters[actor] - before.reporters.get(actor, 0)
        for resource, (total, runs) in self.cost.items():
            total_before, runs_before = before.cost.get(resource, (0, 0))
            if runs > runs_before:
                added.cost[resource] = [round(total - total_before, 12), runs - runs_before]
        return added

    def add(self, later: Track, most: int) -> None:
        """The reverse of `since`. It keeps so many tasks and days."""
        for name in _COUNTS:
            setattr(self, name, (getattr(self, name) or 0) + (getattr(later, name) or 0))
        self.alarm, self.usual = later.alarm, later.usual
        self.last_success = max(filter(None, [self.last_success, later.last_success]), default=None)
        self.tasks = dict(islice((self.tasks | later.tasks).items(), most))
        self.days = dict(islice((self.days | later.days).items(), most))
        for actor, successes in later.reporters.items():
            self.reporters[actor] = self.reporters.get(actor, 0) + successes
        add_costs(self.cost, later.cost)

    @property
    def breadth(self) -> int:
        return max(len(self.tasks), len(self.days))

    @property
    def knows_reporters(self) -> bool:
        """One that an earlier release kept does not, until it is next recounted."""
        return self.without_receipt is not None or not self.attempts
