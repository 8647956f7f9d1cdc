"""Does a method help? Its tasks' outcomes with it and without it.

A method that is mostly served for easy tasks looks good whatever it does, and how easy a task is need not show in its
words. So only recalls from which it was held back by lot can earn it a verdict.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

from pydantic import Field

from hardwon.core import reading, receipts
from hardwon.ledger import Space, View
from hardwon.records.base import Id, Model
from hardwon.records.node import Node
from hardwon.records.views import Brief, Page
from hardwon.rules import chapters, likeness, statistics, tracks

LIKE_TASK = 0.75
WORTHWHILE = 0.1
"""A method whose gain is surely less than this is dead weight."""
_TASKS_COMPARED, _NEIGHBOURS = 50, 100
_MOST_RECALLS = 50_000
_SPOILED = 0.2
Verdict = Literal["helps", "harms", "no_gain", "unclear"]


class Difference(Model):
    """In success rate, with the method less without it."""

    with_it: int = Field(description="The outcomes compared on that side.")
    without_it: int
    gain: float
    low: float = Field(description="Of a 95% interval that holds however often you look.")
    high: float

    def __str__(self) -> str:
        points = f"{100 * self.gain:+.0f} points ({100 * self.low:+.0f} to {100 * self.high:+.0f})"
        return f"{points}, from {self.with_it} outcomes with it and {self.without_it} without."


class Effect(Brief):
    verdict: Verdict = Field(description="From `by_lot` alone.")
    by_lot: Difference | None = Field(description="Recalls that served it, against those that held it back by lot.")
    used_anyway: int = Field(description="Runs that followed it though it was held back, as a host may load it.")
    like_tasks: Difference | None = Field(
        default=None, description="Its trials against runs of like tasks. It may only show where the method is chosen."
    )


@dataclass
class _Arms:
    """Whether each run succeeded. A retry of one task on one day is not counted again."""

    with_it: list[bool] = field(default_factory=list)
    without_it: list[bool] = field(default_factory=list)
    used_anyway: int = 0
    seen: set[tuple[bool, str, str]] = field(default_factory=set)

    def add(self, run: Node, with_it: bool) -> bool:
        is_real = tracks.counts(run) and tracks.operational(run)
        if not is_real or (occasion := (with_it, *tracks.occasion(run))) in self.seen:
            return False
        self.seen.add(occasion)
        (self.with_it if with_it else self.without_it).append(run.state.outcome == "success")
        return True


def _difference(groups: list[_Arms]) -> Difference | None:
    if not (both := [each for each in groups if each.with_it and each.without_it]):
        return None
    counts = [(sum(e.with_it), len(e.with_it), sum(e.without_it), len(e.without_it)) for e in both]
    gain, low, high = statistics.difference(counts)
    with_it, without_it = (sum(each[place] for each in counts) for place in (1, 3))
    return Difference(with_it=with_it, without_it=without_it, gain=gain, low=low, high=high)


def _by_lot(view: View, id: str | None) -> dict[str, _Arms]:
    rows = receipts.rows(view.space, served=[receipts.RELATED + f"lot:{id or ''}"])
    drawn = [receipts.parse(row, with_text=False) for row in islice(rows, _MOST_RECALLS)]
    runs = view.many(run for receipt in drawn for run in receipt.used_by)
    arms: dict[str, _Arms] = defaultdict(_Arms)
    for receipt in reversed(drawn):
        first = next((runs[run] for run in receipt.used_by if run in runs and tracks.counts(runs[run])), None)
        for method, served in receipt.lot.items() if first else ():
            if first and arms[method].add(first, served):
                arms[method].used_anyway += not served and method in first.targets("used")
    return arms


def _like_tasks(view: View, id: str) -> Iterator[_Arms]:
    """The runs of each task that it was tried on."""
    family = {each.id for each in reading.versions(view, id)}
    taken: set[str] = set()
    untaken = (view[trial] for trial in reversed(chapters.breakdown(view, id).trials()) if trial not in taken)
    for trial in islice(untaken, _TASKS_COMPARED):
        near = [
            n for e in view.session.entries([trial.id], 0) for n in likeness.nearest(view, e, ["episode"], _NEIGHBOURS)
        ]
        runs = view.many([trial.id, *(each.id for each in near if each.cosine >= LIKE_TASK)]).values()
        arms = _Arms()
        for run in sorted((run for run in runs if run.id not in taken), key=lambda run: run.seq):
            used = family.intersection(run.targets("used"))
            if run.kind == "episode" and (id in used or not used):
                arms.add(run, with_it=bool(used))
            taken.add(run.id)
        yield arms


def _verdict(by_lot: Difference | None, used_anyway: int) -> Verdict:
    if not by_lot:
        return "unclear"
    if by_lot.low > 0 or by_lot.high < 0:
        return "helps" if by_lot.low > 0 else "harms"
    return "no_gain" if by_lot.high < WORTHWHILE and used_anyway <= _SPOILED * by_lot.without_it else "unclear"


def _effect(view: View, node: Node, arms: _Arms, like_tasks: Difference | None = None) -> Effect:
    by_lot = _difference([arms])
    return Effect(
        **dict(reading.brief(view, node)),
        verdict=_verdict(by_lot, arms.used_anyway),
        by_lot=by_lot,
        used_anyway=arms.used_anyway,
        like_tasks=like_tasks,
    )


def effect(space: Space, id: Id) -> Effect:
    """Whether a method helps: the outcomes of its tasks with it and without it."""
    with space.read() as view:
        node = view.record(id, "method")
        return _effect(view, node, _by_lot(view, id)[id], _difference(list(_like_tasks(view, id))))


def effects(space: Space) -> Page[Effect]:
    """Each method that the policy's `holdout` has tested, the least helpful first."""
    with space.read() as view:
        arms = _by_lot(view, None)
        found = [_effect(view, node, arms[id]) for id, node in view.many(arms).items() if node.live]
    return Page[Effect](items=sorted(found, key=lambda each: each.by_lot.high if each.by_lot else 1.0))
