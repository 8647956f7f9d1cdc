"""Pitfalls from shell calls: the commands that keep failing in a project, and the fixes that follow an error.

A tally is kept for each command and each error of a project. It lists the latest runs that bear on it, and a pitfall is
written from those runs' own commands. What a tool printed only chooses the tally, through a digest, so it can never
become advice.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from hardwon.consolidation.steps import Step, latest
from hardwon.core.drafts import Draft
from hardwon.ledger import Change, View
from hardwon.records.base import SYSTEM_PREFIX
from hardwon.records.node import Node
from hardwon.records.state import Authorship, Standing, Tally
from hardwon.rules import pitfall_keys, tracks
from hardwon.shell import recoveries, safety
from hardwon.shell.commands import Step as Command
from hardwon.shell.recoveries import Call, Failure

RUNS_KEPT = 12
AGREEING_RUNS = 2
_MOST_FIXES = 3


@dataclass
class _Run:
    node: Node
    calls: list[Call]
    failures: list[Failure]

    @classmethod
    def of(cls, node: Node) -> _Run:
        calls = recoveries.calls_of(tracks.episode_of(node).provenance.tool_invocations)
        return cls(node, calls, list(recoveries.failures(calls)))


Compose = Callable[[list[_Run]], dict[str, Any] | None]


def _quoted(commands: list[Command]) -> str:
    return ", then ".join(f"`{each.text}`" for each in commands)


def _agreed(fixed: list[Failure], least: float) -> dict[frozenset[str], Command]:
    """The steps that so many of these failures were mended with, each in its shortest real form."""
    counts = Counter(sort for each in fixed for sort in set(map(each.sort_of, each.fixes)))
    forms: dict[frozenset[str], Command] = {}
    for sort, step in ((each.sort_of(step), step) for each in reversed(fixed) for step in each.fixes):
        if counts[sort] >= least:
            forms[sort] = min(forms.get(sort, step), step, key=lambda form: len(form.text))
    return forms


def _fix(failures: list[Failure]) -> tuple[list[Command], int]:
    """What at least two runs, and half of those that ran a fix, agree on. And how many runs that is."""
    fixed = [each for each in failures if each.fixes]
    agreed = _agreed(fixed, max(AGREEING_RUNS, len(fixed) / 2))
    is_safe = all(each.allows(step) for each in fixed for step in each.fixes if step in agreed.values())
    # Without its unsafe step, the rest of a fix may do nothing, or may be only the preparation for that step.
    if len(agreed) > _MOST_FIXES or not is_safe:
        return [], 0
    return [*agreed.values()], sum(not agreed.keys().isdisjoint(map(each.sort_of, each.fixes)) for each in fixed)


def _shortest(failures: list[Failure]) -> str:
    return min((each.call.culprit.text for each in failures), key=len)[: recoveries.LONGEST_STEP]


def _error_pitfall(error: str) -> Compose:
    def compose(runs: list[_Run]) -> dict[str, Any] | None:
        firsts = (
            next((each for each in run.failures if each.call.error == error and each.fixes), None) for run in runs
        )
        fix, count = _fix(failures := [each for each in firsts if each])
        if not fix:
            return None
        return {
            "title": f"An error of `{_shortest(failures)}` that has a known fix",
            "observed_harm": f"{len(failures)} recent runs met this error, and got past it with a command.",
            "corrected_approach": f"Run {_quoted(fix)}. That worked in {count} of them.",
        }

    return compose


def _command_pitfall(way: pitfall_keys.Way) -> Compose:
    def compose(runs: list[_Run]) -> dict[str, Any] | None:
        firsts = (next((each for each in run.failures if pitfall_keys.way_of(each.call) == way), None) for run in runs)
        failures = [each for each in firsts if each]
        errors = Counter(each.call.error for each in failures)
        if max(errors.values(), default=0) < AGREEING_RUNS:
            return None
        command, (fix, count) = _shortest(failures), _fix(failures)
        return {
            "title": f"`{command}` keeps failing here",
            "failed_pattern": command,
            "observed_harm": f"It failed in {len(failures)} recent runs, and has not worked since.",
            "corrected_approach": f"Run {_quoted(fix)}. That worked in {count} of them." if fix else "",
        }

    return compose


def _tally_id(view: View, node: Node, key: str) -> str:
    return f"{SYSTEM_PREFIX}tally:{view.key(key, pitfall_keys.project_of(node))}"


def _update(change: Change, id: str, patch: Tally) -> None:
    if not change.get(id):
        change.create(id, "tally", {})
    change.update(id, "tallied", patch)


def _current(view: View, tally: Node | None) -> Node | None:
    return latest(view, tally.state.pitfall) if tally and tally.state.pitfall else None


def _is_ours_to_change(pitfall: Node) -> bool:
    """A curator's ruling stands, and so does anyone's rewording."""
    return pitfall.live and pitfall.state.drafted and pitfall.state.status == "candidate" and not pitfall.state.pinned


def _retire(change: Change, id: str) -> None:
    if (pitfall := _current(change, change.get(id))) and _is_ours_to_change(pitfall):
        change.update(pitfall.id, "retired", Standing(status="deprecated"))
        _update(change, id, Tally(pitfall=None))


def _count(view: View, own: _Run, key: str, compose: Compose) -> Step:
    """Add a run to a tally, and bring that tally's pitfall up to date."""
    tally = view.get(id := _tally_id(view, own.node, key))
    known = view.many(tally.state.runs).values() if tally else ()
    earlier = sorted((each for each in known if each.live and each.id != own.node.id), key=lambda each: each.seq)
    runs = [*map(_Run.of, earlier[1 - RUNS_KEPT :]), own]
    kept = {run.node.id: True for run in runs}
    patch = Tally(runs=dict.fromkeys(tally.state.runs if tally else (), None) | kept)
    needed = AGREEING_RUNS + bool(tally and tally.state.worked)  # one that has worked before gets one more chance
    fields, pitfall = compose(runs) if len(runs) >= needed else None, _current(view, tally)
    is_blocked = bool(pitfall and pitfall.live and pitfall.state.undermined)

    def then(change: Change) -> None:
        _update(change, id, patch)
        if not fields or is_blocked:
            _retire(change, id)

    if not fields or (pitfall and not _is_ours_to_change(pitfall)):
        return Step("tallied", then=then)
    if pitfall and not is_blocked and all(pitfall.content.get(name, "") == value for name, value in fields.items()):
        return Step("tallied", then=then)
    links = [{"type": "derived_from", "to": run.node.id} for run in runs]
    links += [{"type": "supersedes", "to": pitfall.id}] if pitfall and not is_blocked else []
    project = own.node.content.get("context", {}).get("project")
    record = {"kind": "anti_pattern", **fields, "links": links, "context": {"project": project} if project else {}}
    draft = Draft.of(record, "pitfall", Authorship(drafted=True))

    def written(change: Change) -> None:
        then(change)
        change.set_key(draft.id, "family", key)
        _update(change, id, Tally(pitfall=draft.id))

    return Step("tallied" if pitfall and not is_blocked else "pitfalls", draft, written)


def _worked(view: View, node: Node, keys: set[str]) -> Iterator[Step]:
    ids = {_tally_id(view, node, key) for key in keys}
    tallies = view.many(ids)
    news = sorted(id for id in ids if id not in tallies or tallies[id].state.runs or not tallies[id].state.worked)

    def then(change: Change) -> None:
        for id in news:
            _retire(change, id)
            _update(change, id, Tally(worked=True, runs=dict.fromkeys(tallies[id].state.runs if id in tallies else ())))

    if news:
        yield Step("tallied", then=then)


def plan(view: View, node: Node) -> Iterator[Step]:
    if not tracks.operational(node) or "tool_invocations" not in node.content.get("provenance", {}):
        return
    run = _Run.of(node)
    ran = (call for call in run.calls if not (call.error or safety.hides_failure(call.line)))
    # A test that fails has still run, but a line that stopped part-way says nothing of its later steps.
    worked = {way for call in ran if not call.failed or call.has_failed_test for way in pitfall_keys.ways(call.line)}
    yield from _worked(view, node, {pitfall_keys.command_key(view, way) for way in worked})
    for way in dict.fromkeys(pitfall_keys.way_of(each.call) for each in run.failures):
        if way not in worked:
            yield _count(view, run, pitfall_keys.command_key(view, way), _command_pitfall(way))
    for error in dict.fromkeys(each.call.error for each in run.failures if each.fixes):
        yield _count(view, run, pitfall_keys.error_key(view, error), _error_pitfall(error))
