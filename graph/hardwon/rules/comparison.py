"""Two methods side by side, paired by task."""

from hardwon.ledger import View
from hardwon.records.base import Model
from hardwon.records.kinds import Cost
from hardwon.records.node import Node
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


def mean_cost(episodes: list[Node]) -> Cost:
    amounts: dict[str, list[float]] = {}
    for node in episodes:
        for resource, amount in tracks.cost_of(node).items():
            amounts.setdefault(resource, []).append(amount)
    return {resource: sum(each) / len(each) for resource, each in amounts.items()}


def compare(view: View, a: str, b: str) -> Comparison:
    tried = [list(view.many(chapters.trials(view, id)).values()) for id in (a, b)]
    first, second = ({tracks.occasion(n)[0]: n.state.outcome == "success" for n in reversed(each)} for each in tried)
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
        cost_a=mean_cost(tried[0]),
        cost_b=mean_cost(tried[1]),
    )
