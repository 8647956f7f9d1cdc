"""Two methods side by side, paired by task."""

from collections.abc import Collection

from hardwon.ledger import View
from hardwon.records.base import Model
from hardwon.records.kinds import Cost
from hardwon.rules import chapters, statistics, tracks


class Comparison(Model):
    """Over the tasks on which both were tried, each by its first trial."""

    a: str
    b: str
    shared_tasks: int
    only_a: int
    only_b: int
    gain: float
    """A's success rate less B's: on the shared tasks if there are five, else overall."""
    paired: bool
    better: str | None
    """The id of the one that the evidence favours beyond doubt, if either."""
    cost_a: Cost
    cost_b: Cost


def _first_outcomes(view: View, id: str, trials: dict[str, bool], tasks: Collection[str] | None) -> dict[str, bool]:
    """Whether each task's first trial succeeded. Of a long history, only those on the given tasks are looked up."""
    if tasks is not None and view[id].state.chapters and view.position is None:
        task_of = view.keyed("task", tasks)
    else:
        task_of = {trial: tracks.task_key(view, node) for trial, node in view.many(trials).items()}
    return {task_of[trial]: trials[trial] for trial in reversed(trials) if trial in task_of}


def compare(view: View, a: str, b: str) -> Comparison:
    tried = {id: chapters.breakdown(view, id) for id in (a, b)}
    shorter, longer = sorted((a, b), key=lambda id: view[id].track.trials)
    outcomes = {shorter: _first_outcomes(view, shorter, tried[shorter].trials(), None)}
    outcomes[longer] = _first_outcomes(view, longer, tried[longer].trials(), outcomes[shorter])
    first, second = outcomes[a], outcomes[b]
    shared = first.keys() & second.keys()
    only_a, only_b = (sum(x[task] and not y[task] for task in shared) for x, y in ((first, second), (second, first)))
    track_a, track_b = (tracks.summary(view[id].track) for id in (a, b))
    if paired := len(shared) >= 5:
        gain, (low, high) = (only_a - only_b) / len(shared), statistics.interval(only_a, only_a + only_b)
        better = a if low > 0.5 else b if high < 0.5 else None
    else:
        gain = track_a.successes / max(1, track_a.trials) - track_b.successes / max(1, track_b.trials)
        better = a if track_a.low > track_b.high else b if track_b.low > track_a.high else None
    return Comparison(
        a=a,
        b=b,
        shared_tasks=len(shared),
        only_a=only_a,
        only_b=only_b,
        gain=round(gain, 4),
        paired=paired,
        better=better,
        cost_a=tried[a].overall().cost,
        cost_b=tried[b].overall().cost,
    )
