"""The failures among a run's shell calls, and the commands that mended them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hardwon.shell import commands, errors, safety
from hardwon.shell.commands import Step

RETRY_WITHIN = 20
LONGEST_STEP = 200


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
        return errors.signature(self.output)

    @cached_property
    def culprit(self) -> Step:
        """The step that the error names, or else the last that is no tidying up."""
        named = [step for step in self.steps if self.error.startswith(f"{step.program}:")]
        work = [step for step in self.steps if step.program not in ("rm", "mv", "cp", "mkdir", "touch")]
        return (named or work or self.steps)[-1]


@dataclass(frozen=True)
class Failure:
    call: Call
    recovered: bool
    fixes: tuple[Step, ...]
    """What ran between it and its clean retry, and that retry if it was started in another way."""

    @property
    def safe_fixes(self) -> tuple[Step, ...]:
        return tuple(step for step in self.fixes if not safety.is_unsafe(step) and len(step.text) <= LONGEST_STEP)


def calls_of(invocations: Iterable[Any]) -> list[Call]:
    """From tool invocations. One with neither a result nor an error says nothing."""
    return [
        Call(line, str(each.error or each.result or ""), each.error is not None)
        for each in invocations
        if (line := commands.command_of(each.arguments)) and (each.error is not None or each.result is not None)
    ]


def _fixes(failed: Call, between: Sequence[Call], retry: Call) -> tuple[Step, ...]:
    tried = {step.marks for step in failed.steps}
    goal = failed.culprit.goal
    last = max(place for place, step in enumerate(retry.steps) if step.goal == goal)
    ran = [*(step for call in between if not call.failed for step in call.steps), *retry.steps[: last + 1]]
    return tuple({step.marks: step for step in ran if step.marks not in tried and not step.is_inline}.values())


def _failure(call: Call, later: Sequence[Call]) -> Failure:
    for place, retry in enumerate(later):
        if not retry.failed and any(step.goal == call.culprit.goal for step in retry.steps):
            fixes = () if safety.hides_failure(retry.line) else _fixes(call, later[:place], retry)
            return Failure(call, True, fixes)
    return Failure(call, False, ())


def failures(calls: Sequence[Call]) -> Iterator[Failure]:
    for place, call in enumerate(calls):
        if call.error and not call.culprit.is_inline:
            yield _failure(call, calls[place + 1 : place + 1 + RETRY_WITHIN])
