"""One piece of work, from recall to report."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from inspect import iscoroutinefunction
from types import TracebackType
from typing import Any, Literal, Self, overload

from pydantic import ValidationError

from hardwon.errors import HardwonError, InvalidInputError, RefusedError
from hardwon.ledger import new_id
from hardwon.recall.packet import Packet
from hardwon.records.base import Model, Scalar
from hardwon.records.checking import explain
from hardwon.records.kinds import Episode, Expectation, Metric, Outcome
from hardwon.records.views import Stored

KEPT = 2000
"""Characters kept of a tool's arguments, result or error."""


def excerpt(value: object) -> str:
    return str(value)[:KEPT].replace("\0", "").encode(errors="replace").decode()


def _checked[M: Model](model: type[M], **fields: Any) -> M:
    try:
        return model(**fields)
    except ValidationError as error:
        raise InvalidInputError(f"run: {explain(error, model)}") from None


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
        self._verdict: tuple[Outcome, str] | None = None
        self._get, self._report, self._details = get, report, details
        self._id, self._started = new_id("episode"), time.monotonic()
        self._used: list[str] = []
        self._calls: list[dict[str, Any]] = []
        self._metrics: list[Metric] = []
        self._expectations: list[dict[str, Any]] = []
        self._cost: dict[str, float] = {}

    def use(self, method: str | Stored) -> None:
        """Say that you are following this method, or trying this idea."""
        id = method.id if isinstance(method, Stored) else method
        served = any(hit.id == id for hit in self.packet.methods)
        self._used.append(id if served else self._get(id).id)  # a wrong id fails now, and not once the work is done

    def expect(self, about: str, expected: Scalar) -> None:
        """Predict a result. The next tool call or metric of that name, or `observe`, checks it."""
        self._expectations.append(_checked(Expectation, about=about, expected=expected).model_dump(exclude_none=True))

    def observe(self, about: str, actual: object) -> None:
        number = isinstance(actual, int | float) and abs(actual) < 2**63
        for expectation in self._expectations:
            if expectation["about"] == about:
                expectation.setdefault("actual", actual if number else excerpt(actual))

    def metric(self, name: str, value: float, direction: Literal["higher", "lower"], **options: Any) -> None:
        """`direction` says which way is better. The first metric is the primary one unless another is marked."""
        self._metrics.append(_checked(Metric, name=name, value=value, direction=direction, **options))
        self.observe(name, value)

    def spend(self, **amounts: float) -> None:
        """Add to the cost, as in `run.spend(tokens=1200)`. Seconds are counted for you."""
        for resource, amount in _checked(Episode, cost=amounts).cost.items():
            self._cost[resource] = self._cost.get(resource, 0) + amount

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
            with self._call(name, (args, kwargs)) as call:
                call.result = tool(*args, **kwargs)
            return call.result

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            with self._call(name, (args, kwargs)) as call:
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
        # An interrupt, or a mistake in using the memory, says nothing of the method.
        outcome: Outcome = (
            "failure" if isinstance(error, Exception) and not isinstance(error, HardwonError) else "unknown"
        )
        # A tool's error may hold its raw output, so it stays with the call and out of prompts.
        tools = [call["name"] for call in self._calls if call.get("error") == excerpt(repr(error))]
        diagnosis = f"{tools[-1]} raised {type(error).__name__}" if tools else f"{type(error).__name__}: {error}"
        try:
            self._send(outcome, excerpt(diagnosis))
        except HardwonError as unsent:  # the caller's own error is the one to raise
            error.add_note(f"Hardwon could not record this run: {unsent}")
