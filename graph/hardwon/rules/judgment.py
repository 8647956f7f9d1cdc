"""Did an episode do better than the one before it, and did it go as expected?"""

from hardwon.ledger import Change
from hardwon.records.conditions import canonical
from hardwon.records.kinds import Episode, Expectation, Judgment
from hardwon.records.node import Node
from hardwon.records.state import Trial, Trustworthiness
from hardwon.rules.tracks import episode_of

_RANK = {"failure": 0, "partial": 1, "success": 2}


def judge(node: Node, baseline: Node) -> Judgment:
    """By the primary metric (else the first) where both have it, otherwise by outcome."""
    metrics = episode_of(node).metrics
    primary = next((metric for metric in metrics if metric.primary), metrics[0] if metrics else None)
    before = next((m.value for m in episode_of(baseline).metrics if primary and m.name == primary.name), None)
    if primary and before is not None:
        gain = (primary.value - before) * (1 if primary.direction == "higher" else -1)
        margin = 0.01 * abs(before) if primary.min_delta is None else primary.min_delta
    elif node.state.outcome in _RANK and baseline.state.outcome in _RANK:
        gain, margin = _RANK[node.state.outcome] - _RANK[baseline.state.outcome], 0
    else:
        return "unknown"
    return "neutral" if abs(gain) <= margin else "improved" if gain > 0 else "regressed"


def _miss(expectation: Expectation) -> float:
    expected, actual = expectation.expected, expectation.actual
    if isinstance(expected, int | float) and isinstance(actual, int | float) and expected != actual:
        return min(1.0, abs(actual - expected) / max(abs(actual), abs(expected)))
    return float(canonical(expected) != canonical(actual))


def prediction_error(episode: Episode) -> float | None:
    """The worst miss among the checked expectations, from 0 to 1."""
    return max((round(_miss(each), 4) for each in episode.expectations if each.actual is not None), default=None)


def _record(change: Change, node: Node, best: Node | None) -> Node | None:
    """Judge one episode, and give the best of its trajectory so far."""
    episode = episode_of(node)
    baseline = change.get(episode.baseline) if episode.baseline else best
    judgment = judge(node, baseline) if baseline and not baseline.state.retracted else "unknown"
    disputed = episode.judgment not in (None, judgment) and judgment != "unknown"
    comparable = episode.metrics or node.state.outcome != "unknown"
    if comparable and (not best or judge(node, best) in ("improved", "unknown")):
        best = node
    best_id = best.id if best and episode.trajectory else None
    change.update(
        node.id,
        "judged",
        Trial(judgment=judgment, best=best_id),
        Trustworthiness(flags={"judgment_disputed": disputed or None}),
    )
    return best


def judge_new(change: Change, node: Node) -> None:
    family = (
        change.find("family", node.keys["family"], after=node.seq, page=4, newest=True) if "family" in node.keys else ()
    )
    previous = next((change[each.id] for each in family if not each.state.retracted), None)
    _record(change, node, change.get(previous.state.best) if previous and previous.state.best else None)


def judge_again(change: Change, nodes: list[Node]) -> None:
    """After a retraction or a late outcome, which changes what the later episodes are measured against."""
    families = {node.keys["family"] for node in nodes if "family" in node.keys}
    lone = [[node] for node in nodes if "family" not in node.keys]
    for trajectory in [*(list(change.find("family", family)) for family in sorted(families)), *lone]:
        best = None
        for node in trajectory:
            if not node.state.retracted:
                best = _record(change, change[node.id], best)
