"""One piece of work, from recall to report."""

import inspect
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import wraps
from types import TracebackType
from typing import Any, Literal, Self, overload

from hardwon.errors import HardwonError, InvalidInputError, RefusedError
from hardwon.ledger import new_id
from hardwon.recall.packet import Packet
from hardwon.records.base import Scalar
from hardwon.records.kinds import Episode, Outcome, parse
from hardwon.records.views import Stored
from hardwon.search.text import excerpt

_NOT_THE_METHODS_FAULT = (KeyboardInterrupt, SystemExit, GeneratorExit, HardwonError)
"""Any other exception is a failure. A timeout reaches async code as a cancellation, so that is one too."""
_LONGEST_DIAGNOSIS = 100_000


def checked(**fields: Any) -> Episode:
    """An episode with these fields. What its report would be refused for is refused now, before the work is done."""
    episode = parse({"kind": "episode", "task": "a task", **fields}, "run")
    assert isinstance(episode, Episode)
    if episode.cost or episode.metrics:
        from hardwon.semantic import validation

        for _, where, message in validation.violations("run", {"run": episode}, {}, None):
            raise InvalidInputError(f"run: {where}: {message}.")
    return episode


def _by_name(tool: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> object:
    """A password that is passed by position can only be masked if it is recorded under its name."""
    try:
        return inspect.signature(tool).bind(*args, **kwargs).arguments
    except TypeError, ValueError:  # a built-in function with no signature, or a call that is about to fail
        return args, kwargs


@dataclass
class ToolCall:
    """Set `result` inside `with run.tool(name) as call`."""

    result: Any = None


class Run:
    """Leaving the block reports the episode: a failure on an exception, and `unknown` if `finish` was not called."""

    def __init__(
        self, packet: Packet, get: Callable[[str], Stored], report: Callable[..., Stored], details: dict[str, Any]
    ) -> None:
        self.packet = packet
        self.episode: Stored | None = None
        self.deferred = False
        self._get, self._report, self._details = get, report, details
        self._id, self._started = new_id("episode"), time.monotonic()
        self._used: list[str] = []
        self._calls: list[dict[str, Any]] = []
        self._metrics: list[dict[str, Any]] = []
        self._expectations: list[dict[str, Any]] = []
        self._cost: dict[str, float] = {}
        self._final: dict[str, Any] = {}
        """The report, once the run has ended. It is kept so that a second try sends the very same."""

    def use(self, method: str | Stored) -> None:
        """Say that you are following this method, or trying this idea."""
        id = method.id if isinstance(method, Stored) else method
        served = any(hit.id == id for hit in self.packet.methods)
        self._used.append(id if served else self._get(id).id)  # a wrong id fails now, and not once the work is done

    def expect(self, about: str, expected: Scalar) -> None:
        """Predict a result. The next tool call or metric of that name, or `observe`, checks it."""
        [expectation] = checked(expectations=[{"about": about, "expected": expected}]).expectations
        self._expectations.append(expectation.model_dump(exclude_none=True))

    def observe(self, about: str, actual: object) -> None:
        number = isinstance(actual, int | float) and abs(actual) < 2**63
        for expectation in self._expectations:
            if expectation["about"] == about:
                expectation.setdefault("actual", actual if number else excerpt(actual))

    def metric(self, name: str, value: float, direction: Literal["higher", "lower"], **options: Any) -> None:
        """`direction` says which way is better. The first metric is the primary one unless another is marked."""
        primary = [each for each in self._metrics if each["primary"]]
        new = {"name": name, "value": value, "direction": direction, **options}
        self._metrics.append(checked(metrics=[*primary, new]).metrics[-1].model_dump())
        self.observe(name, value)

    def spend(self, **amounts: float) -> None:
        """Add to the cost, as in `run.spend(tokens=1200)`. Seconds are counted for you."""
        totals = {name: self._cost.get(name, 0) + amount for name, amount in checked(cost=amounts).cost.items()}
        self._cost |= totals

    @overload
    def tool(self, tool: str, arguments: object = None) -> Any: ...
    @overload
    def tool[**P, R](self, tool: Callable[P, R]) -> Callable[P, R]: ...
    def tool(self, tool: Any, arguments: object = None) -> Any:
        """Record real tool calls: decorate a function, or use `with run.tool("name") as call`."""
        if isinstance(tool, str):
            return self._call(tool, arguments)

        name = getattr(tool, "__name__", type(tool).__name__)

        def recorded(*args: Any, **kwargs: Any) -> Any:
            with self._call(name, _by_name(tool, args, kwargs)) as call:
                call.result = tool(*args, **kwargs)
            return call.result

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            with self._call(name, _by_name(tool, args, kwargs)) as call:
                call.result = await tool(*args, **kwargs)
            return call.result

        return wraps(tool)(awaited if inspect.iscoroutinefunction(tool) else recorded)

    @contextmanager
    def _call(self, name: str, arguments: object) -> Iterator[ToolCall]:
        call, started = ToolCall(), time.monotonic()
        invocation: dict[str, Any] = {
            "name": excerpt(name),
            "arguments": None if arguments is None else excerpt(arguments),
        }
        self._calls.append(invocation)
        try:
            yield call
        except BaseException as error:
            invocation["error"] = excerpt(repr(error))
            self.observe(name, type(error).__name__)
            raise
        finally:
            invocation["seconds"] = round(time.monotonic() - started, 4)
        if call.result is not None:
            invocation["result"] = excerpt(call.result)
            self.observe(name, call.result)

    def finish(self, outcome: Outcome, diagnosis: str = "") -> None:
        """Report the run. Its record is then in `episode`. If the store cannot be reached, call it again."""
        if self.episode or (self._final and (self.deferred or outcome != self._final["outcome"])):
            raise RefusedError("This run has been reported. Start another.")
        if not self._final:
            self._end(checked(outcome=outcome).outcome, diagnosis)
        if not self.deferred:
            self._send()

    def _end(self, outcome: Outcome, diagnosis: object = "") -> None:
        first_hand = any("error" not in call for call in self._calls)
        report = {
            "outcome": outcome,
            "id": self._id,
            "task": self.packet.task,
            "receipt": self.packet.receipt,
            "diagnosis": excerpt(diagnosis or "", _LONGEST_DIAGNOSIS),
            "links": [{"type": "used", "to": id} for id in dict.fromkeys(self._used)],
            "metrics": self._metrics,
            "expectations": self._expectations,
            "cost": {"seconds": round(time.monotonic() - self._started, 3)} | self._cost,
            "provenance": {
                "tool_invocations": self._calls,
                "ground_truth_access": "direct" if first_hand else "indirect",
            },
        }
        self._final = deepcopy(report | self._details)

    def _send(self) -> None:
        try:
            self.episode = self._report(None, **self._final)
        except InvalidInputError as error:  # such as too many tool calls: the outcome at least must count
            parts = ("metrics", "expectations", "cost", "provenance")
            self.episode = self._report(None, **{k: v for k, v in self._final.items() if k not in parts})
            raise InvalidInputError(f"The run was recorded without its tool calls, metrics and cost. {error}") from None

    def _diagnosis(self, error: BaseException) -> str:
        # A tool's error may hold its raw output, so it stays with the call and out of prompts.
        if tools := [call["name"] for call in self._calls if call.get("error") == excerpt(repr(error))]:
            return f"{tools[-1]} raised {type(error).__name__}"
        if type(error).__name__ in ("CancelledError", "Cancelled"):
            return "It was cancelled or timed out before it finished."
        return excerpt(f"{type(error).__name__}: {error}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if self.episode:
            return
        if not self._final and error is None:
            self._end("unknown")
        elif not self._final and error is not None:
            self._end("unknown" if isinstance(error, _NOT_THE_METHODS_FAULT) else "failure", self._diagnosis(error))
        try:
            self._send()
        except HardwonError as unsent:
            if error is None:
                raise
            error.add_note(f"Hardwon could not record this run: {unsent}")  # the caller's own error is the one to raise
