"""The failures among a run's shell calls, and the commands that mended them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hardwon.shell import commands, errors, remedies, safety
from hardwon.shell.commands import Step

RETRY_WITHIN = 20
LONGEST_STEP = 200
_WRITTEN = re.compile(r">\s*(?:\S*/)?([\w-]+\.\w+)")


@dataclass(frozen=True)
class Call:
    line: str
    output: str
    exited_badly: bool

    @cached_property
    def steps(self) -> list[Step]:
        return commands.steps(self.line)

    @cached_property
    def failed(self) -> bool:
        """A command in a pipe may print an error and still exit with 0."""
        if not self.steps or self.exited_badly:
            return self.exited_badly
        return bool(errors.error_line("\n".join(self.output.rstrip().splitlines()[-3:])))

    @cached_property
    def error(self) -> str:
        """The signature of an error that there may be something to learn from."""
        if not (self.failed and self.steps) or errors.is_about_the_code(self.output):
            return ""
        if any(step.runs_tests for step in self.steps) and not errors.error_line(self.output):
            return ""  # a runner that states no error has most likely had a test fail
        error = errors.signature(self.output)
        minor = (step for step in commands.all_steps(self.line) if step.only_looks or step.handles_files)
        return (
            "" if any(error.startswith(f"{step.program}: ") and "not found" not in error for step in minor) else error
        )

    @property
    def has_failed_test(self) -> bool:
        return errors.has_failed_test(self.output)

    @cached_property
    def culprit(self) -> Step:
        """The step that the error names, or else the last that is no tidying up."""
        named = [step for step in self.steps if self.error.startswith(f"{step.program}:")]
        work = [step for step in self.steps if not step.handles_files]
        return (named or work or self.steps)[-1]


@dataclass(frozen=True)
class Failure:
    call: Call
    recovered: bool
    fixes: tuple[Step, ...]
    """What ran between it and its clean retry, and that retry if it was started in another way."""

    def allows(self, fix: Step) -> bool:
        return may_be_proposed(fix) and remedies.is_remedy(fix, self.call.culprit)

    def sort_of(self, fix: Step) -> frozenset[str]:
        """Fixes of one sort agree. `python3 a.py` and `python3 b.py` do, where `python` was not found."""
        culprit = self.call.culprit
        is_relaunch = self.call.error == f"{culprit.core[0]}: command not found" and fix.goal == culprit.goal
        return (is_relaunch and fix.marks - culprit.marks) or fix.marks


def may_be_proposed(step: Step) -> bool:
    return not safety.is_unsafe(step) and len(step.text) <= LONGEST_STEP


def calls_of(invocations: Iterable[Any]) -> list[Call]:
    """From tool invocations. One with neither a result nor an error says nothing."""
    return [
        Call(line, str(each.error or each.result or ""), each.error is not None)
        for each in invocations
        if (line := commands.command_of(each.arguments)) and (each.error is not None or each.result is not None)
    ]


def does_the_same(step: Step, failed: Call) -> bool:
    """Where the program was not there at all, another that runs the tests has the same goal."""
    is_missing = failed.error in (
        f"{failed.culprit.program}: command not found",
        f"No module named {failed.culprit.program}",
    )
    return step.goal == failed.culprit.goal or (is_missing and step.runs_tests and failed.culprit.runs_tests)


def _has_run(call: Call, failed: Call) -> bool:
    """A test that fails for its own reasons has got past the error."""
    return (not call.failed or call.has_failed_test) and any(does_the_same(step, failed) for step in call.steps)


def _fixes(failed: Call, between: Sequence[Call], retry: Call, own_scripts: set[str]) -> tuple[Step, ...]:
    tried = {step.marks for step in failed.steps}
    last = max(place for place, step in enumerate(retry.steps) if does_the_same(step, failed))
    worked = (call for call in between if not call.failed)
    ran = [*(step for call in worked for step in call.steps), *retry.steps[: last + 1]]
    new = (step for step in ran if step.marks not in tried and not step.is_inline)
    # Running a script that the run wrote itself is editing, unless that is the retry.
    kept = (step for step in new if step.program not in own_scripts or step is retry.steps[last])
    return tuple({step.marks: step for step in kept}.values())


def _failure(call: Call, later: Sequence[Call], own_scripts: set[str]) -> Failure:
    for place, retry in enumerate(later):
        if _has_run(retry, call):
            hides = any(safety.hides_failure(each.line) for each in later[: place + 1] if each.steps)
            fixes = () if hides else _fixes(call, later[:place], retry, own_scripts)
            return Failure(call, True, fixes)
    return Failure(call, False, ())


def failures(calls: Sequence[Call]) -> Iterator[Failure]:
    own_scripts = {name for call in calls for name in _WRITTEN.findall(call.line.partition("\n")[0])}
    for place, call in enumerate(calls):
        if call.error and not call.culprit.is_inline:
            yield _failure(call, calls[place + 1 : place + 1 + RETRY_WITHIN], own_scripts)
