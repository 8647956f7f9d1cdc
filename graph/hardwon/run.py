"""One piece of work, from recall to report."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import wraps
from inspect import iscoroutinefunction
from types import TracebackType
from typing import Any, Literal, ParamSpec, Self, TypeVar, overload

from hardwon.errors import InvalidInputError, RefusedError
from hardwon.ledger import new_id
from hardwon.recall.packet import Packet
from hardwon.records.base import Scalar
from hardwon.records.kinds import Metric, Outcome
from hardwon.records.views import Stored

P = ParamSpec("P")
R = TypeVar("R")
KEPT = 2000
"""Characters kept of a tool's arguments, result or error."""


def excerpt(value: object) -> str:
    return str(value)[:KEPT].replace("\0", "").encode(errors="replace").decode()


@dataclass
class ToolCall:
    """Set `result` inside `with run.tool(name) as call`."""

    result: Any = None


class Run:
    """Leaving the block reports the episode: a failure on an exception, and `unknown` if `finish` was not called."""

    def __init__(self, packet: Packet, report: Callable[..., Stored], details: dict[str, Any]) -> None:
        self.packet = packet
        self.episode: Stored | None = None
        self.deferred = False
        self._verdict: tuple[Outcome, str] | None = None
        self._report, self._details = report, details
        self._id, self._started = new_id("episode"), time.monotonic()
        self._used: list[str] = []
        self._calls: list[dict[str, Any]] = []
        self._metrics: list[Metric] = []
        self._expectations: list[dict[str, Any]] = []
        self._cost: dict[str, float] = {}

    def use(self, id: str) -> None:
        """Say that you are following this method, or trying this idea."""
        self._used.append(id)

    def expect(self, about: str, expected: Scalar) -> None:
        """Predict a result. The next tool call or metric of that name, or `observe`, checks it."""
        self._expectations.append({"about": about, "expected": expected})

    def observe(self, about: str, actual: object) -> None:
        for expectation in self._expectations:
            if expectation["about"] == about:
                expectation.setdefault("actual", actual if isinstance(actual, int | float) else excerpt(actual))

    def metric(self, name: str, value: float, direction: Literal["higher", "lower"], **options: Any) -> None:
        """`direction` says which way is better. The first metric is the primary one unless another is marked."""
        if direction not in ("higher", "lower"):
            raise InvalidInputError("direction: say which way is better, 'higher' or 'lower'.")
        self._metrics.append(Metric(name=name, value=value, direction=direction, **options))
        self.observe(name, value)

    def spend(self, **amounts: float) -> None:
        """Add to the cost, as in `run.spend(tokens=1200)`. Seconds are counted for you."""
        for resource, amount in amounts.items():
            self._cost[resource] = self._cost.get(resource, 0) + amount

    @overload
    def tool(self, tool: str, arguments: object = None) -> Any: ...
    @overload
    def tool(self, tool: Callable[P, R]) -> Callable[P, R]: ...
    def tool(self, tool: Any, arguments: object = None) -> Any:
        """Record real tool calls: decorate a function, or use `with run.tool("name") as call`."""
        if isinstance(tool, str):
            return self._call(tool, arguments)

        def recorded(*args: Any, **kwargs: Any) -> Any:
            with self._call(tool.__name__, (args, kwargs)) as call:
                call.result = tool(*args, **kwargs)
            return call.result

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            with self._call(tool.__name__, (args, kwargs)) as call:
                call.result = await tool(*args, **kwargs)
            return call.result

        return wraps(tool)(awaited if iscoroutinefunction(tool) else recorded)

    @contextmanager
    def _call(self, name: str, arguments: object) -> Iterator[ToolCall]:
        call, started = ToolCall(), time.monotonic()
        invocation: dict[str, Any] = {"name": name, "arguments": None if arguments is None else excerpt(arguments)}
        self._calls.append(invocation)
        try:
            yield call
        except Exception as error:
            invocation["error"] = excerpt(repr(error))
            self.observe(name, type(error).__name__)
            raise
        finally:
            invocation["seconds"] = round(time.monotonic() - started, 4)
        if call.result is not None:
            invocation["result"] = excerpt(call.result)
            self.observe(name, call.result)

    def finish(self, outcome: Outcome, diagnosis: str = "") -> None:
        """Report the run. Its record is then in `episode`."""
        if self.episode or self._verdict:
            raise RefusedError("This run has been reported. Start another.")
        if self.deferred:
            self._verdict = outcome, diagnosis
        else:
            self._send(outcome, diagnosis)

    def _send(self, outcome: Outcome, diagnosis: str = "") -> None:
        checked = any("error" not in call for call in self._calls)
        self.episode = self._report(
            None,
            outcome,
            id=self._id,
            task=self.packet.task,
            receipt=self.packet.receipt,
            diagnosis=diagnosis,
            links=[{"type": "used", "to": id} for id in dict.fromkeys(self._used)],
            metrics=self._metrics,
            expectations=self._expectations,
            cost={"seconds": round(time.monotonic() - self._started, 3)} | self._cost,
            provenance={"tool_invocations": self._calls, "ground_truth_access": "direct" if checked else "indirect"},
            **self._details,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if self.episode:
            return
        if self._verdict or error is None:
            self._send(*self._verdict or ("unknown", ""))
            return
        with suppress(Exception):  # the caller's own error is the one to raise
            # An interrupt says nothing of the method.
            self._send(
                "failure" if isinstance(error, Exception) else "unknown", excerpt(f"{type(error).__name__}: {error}")
            )
