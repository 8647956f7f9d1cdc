"""The checks that stand between a candidate and its promotion."""

from collections.abc import Iterator
from typing import cast

from hardwon.ledger import Change, View
from hardwon.records.base import Model
from hardwon.records.kinds import AntiPattern, Benchmark, Cost, Method
from hardwon.records.node import Node
from hardwon.records.state import Evidence, Standing, State
from hardwon.rules import conflicts, statistics, tracks
from hardwon.rules.backing import Backing, backing, failures_behind
from hardwon.rules.comparison import compare


class Check(Model):
    name: str
    passed: bool
    detail: str


class Gate(Model):
    id: str
    passed: bool
    checks: list[Check]
    backing: Backing | None = None
    amplifies: bool = False
    """It beats a named baseline at equal budget."""


def _outspends(budget: Cost, other: Cost) -> bool:
    return any(amount > 1.05 * other.get(resource, 0) for resource, amount in budget.items())


def _gains(view: View, node: Node) -> Iterator[tuple[bool, str]]:
    method = cast("Method", node.record)
    if method.baseline and not view[method.baseline].track.trials:
        yield False, f"its baseline {method.baseline} has no trials to compare with"
    elif method.baseline:
        result = compare(view, node.id, method.baseline)
        net, fair = result.gain - method.integration_cost, not _outspends(result.cost_a, result.cost_b)
        yield net > 0 and fair, f"net gain {net:+.2f} over {method.baseline}" + ("" if fair else ", at a larger budget")
    for other in view.pointing_at([node.id], "about"):
        if other.kind == "benchmark" and other.live:
            report = cast("Benchmark", other.record)
            if report.capability is None or report.baseline_capability is None:
                continue
            net = report.capability - report.baseline_capability - report.integration_cost
            fair = bool(report.budget) and not _outspends(report.budget, report.baseline_budget)
            worse = f", worse on {len(report.negative_slices)} slices" if report.negative_slices else ""
            yield (
                net > 0 and fair,
                f"net gain {net:+.2f} in {other.id}{worse}" + ("" if fair else ", but budgets are unequal or unstated"),
            )


def _unready(view: View, node: Node) -> Iterator[str]:
    method, spent = cast("Method", node.record), node.track.cost
    for resource, limit in method.resource_profile.items():
        total, runs = spent.get(tracks.resource_key(view, resource), (0, 1))
        if total / runs > limit:
            yield f"its mean {resource} is {total / runs:g}, over the profile's {limit:g}"
    if not method.preconditions:
        yield "it states no preconditions"
    # A method that was distilled from successes has only its trials to say how it fails.
    if not (method.failure_modes or node.state.drafted or node.state.written_up):
        yield "it states no failure modes"
    yield from (
        f"it depends on {id}, which is not live"
        for id, each in view.many(node.targets("depends_on")).items()
        if not each.live
    )


def _disputes(view: View, node: Node) -> Iterator[str]:
    yield from (
        f"conflict {c.id} is open" for c in conflicts.open_conflicts(view, [node]) if c.state.cause != "suspected"
    )
    yield from (f"objection {id} is severe" for id, force in node.state.objections.items() if force == "severe")
    if node.state.undermined:
        yield "it rests on a retracted or deprecated record"


def _untested_warnings(view: View, node: Node) -> Iterator[str]:
    for warning in view.many(node.state.warnings).values():
        serious = warning.state.status == "promoted" or warning.state.corroborations
        if warning.live and serious and warning.id not in node.state.shown:
            tests = view.pointing_at([warning.id], "about")
            if not any(tracks.teaches(test) and node.id in test.targets("used") for test in tests):
                yield f"warning {warning.id} has not been retested: report a success with an `about` link to it"


def _listed(name: str, problems: Iterator[str], otherwise: str) -> Check:
    found = list(problems)
    return Check(name=name, passed=not found, detail="; ".join(found) or otherwise)


def _method_checks(view: View, node: Node, gains: list[tuple[bool, str]]) -> list[Check]:
    track, needed = node.track, tracks.threshold(view, node)
    figures, falling = tracks.summary(track), track.alarm >= statistics.ALARM
    reliability = (
        f"{figures.successes} of {figures.trials} trials succeeded; lower bound {figures.low:.2f}, needs {needed:.2f}"
    )
    tasks, days = len(track.tasks), len(track.days)
    breadth = f"{tasks} tasks, {days} days (counted up to {tracks.BREADTH_KEPT}); needs {view.policy.breadth} of either"
    return [
        Check(
            name="reliability",
            passed=figures.low >= needed and not falling,
            detail=f"{reliability}; recent outcomes have fallen" if falling else reliability,
        ),
        Check(name="breadth", passed=track.breadth >= view.policy.breadth, detail=breadth),
        Check(
            name="net_gain",
            passed=not gains or any(ok for ok, _ in gains),
            detail="; ".join(why for _, why in gains) or "no baseline is named",
        ),
        _listed("readiness", _unready(view, node), "cost, preconditions, failure modes and dependencies are in order"),
        _listed("disputes", _disputes(view, node), "no open conflict or severe objection"),
        _listed("regressions", _untested_warnings(view, node), "no confirmed warning is left untested"),
    ]


def _anti_pattern_checks(view: View, node: Node) -> list[Check]:
    lesson = cast("AntiPattern", node.record)
    failures = len(failures_behind(view, node))
    stated = len(lesson.evidence) + len(node.state.corroborations)
    missing = (
        f"it states no {name.replace('_', ' ')}"
        for name in ("observed_harm", "corrected_approach")
        if not getattr(lesson, name)
    )
    return [
        Check(
            name="evidence",
            passed=failures + stated > 0,
            detail=f"{failures} failed episodes and {stated} other pieces of evidence; needs one",
        ),
        _listed("readiness", missing, "harm and corrected approach are stated"),
        _listed("disputes", _disputes(view, node), "no open conflict or severe objection"),
    ]


def evaluate(view: View, node: Node) -> Gate:
    if node.lane in (None, "quarantined") or node.state.quarantined:
        return Gate(
            id=node.id,
            passed=False,
            checks=[Check(name="standing", passed=False, detail="it is quarantined or erased")],
        )
    gains = list(_gains(view, node)) if node.kind == "method" else []
    checks = _method_checks(view, node, gains) if node.kind == "method" else _anti_pattern_checks(view, node)
    if not node.live:
        checks.insert(
            0, Check(name="standing", passed=False, detail="it is retracted, superseded, deprecated or only proposed")
        )
    amplifies = any(ok for ok, _ in gains)
    passed = all(check.passed for check in checks)
    return Gate(id=node.id, passed=passed, checks=checks, backing=backing(view, node), amplifies=amplifies)


def fresh_watch(change: Change) -> State:
    """The watch for a fall starts again from here."""
    return Standing(promoted_at=change.head.seq) | Evidence(degraded=False, track={"alarm": None})


def promotion(change: Change, node: Node) -> State:
    """Promotion settles the warnings that it showed."""
    return Standing(status="promoted", shown=sorted(node.state.warnings)) | fresh_watch(change)
