"""Spans with GenAI or OpenInference attributes, whichever tracer wrote them. Each trace is an episode."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple, NotRequired, TypedDict

from pydantic import TypeAdapter

from hardwon.exchange.formats import conversations, runs
from hardwon.records.base import Time
from hardwon.search.text import excerpt

_MESSAGE = re.compile(r"((?:gen_ai\.prompt|llm\.input_messages)\.(\d+)\.(?:message\.)?)role")
_USAGE = ("gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens", "llm.token_count.total")
_OUTCOMES = {"success": "success", "pass": "success", "failure": "failure", "fail": "failure", "partial": "partial"}
_TIME: TypeAdapter[datetime] = TypeAdapter(Time)


class Place(NamedTuple):
    trace: str
    id: str
    parent: str


class Span(TypedDict):
    """The little of a span that an episode needs."""

    trace: str
    id: str
    parent: str
    root: bool
    name: str
    start: float
    end: float
    agentic: bool
    task: str
    input: str
    call: dict[str, Any] | None
    tokens: int
    model: str | None
    conversation: str | None
    outcome: str | None
    told: NotRequired[list[dict[str, Any]]]
    """The calls that its messages show. They count only in a trace that has no span for any call."""
    reply: NotRequired[str]
    metadata: NotRequired[dict[str, Any]]


def seconds(moment: Any) -> float:
    return _TIME.validate_python(moment).timestamp() if moment else 0.0


def first(attributes: dict[str, Any], *keys: str) -> Any:
    return next((attributes[key] for key in keys if attributes.get(key) not in (None, "")), None)


def _said(attributes: dict[str, Any], message: str) -> Any:
    """A message that is spread over attributes has one text, or numbered parts."""
    part = re.compile(rf"{re.escape(message)}contents\.(\d+)\.message_content\.text")
    parts = {int(found[1]): text for key, text in attributes.items() if (found := part.fullmatch(key))}
    return attributes.get(f"{message}content") or [parts[number] for number in sorted(parts)]


def _task(attributes: dict[str, Any]) -> str:
    """The last thing that the user said."""
    messages = runs.loaded(attributes.get("gen_ai.input.messages"))
    listed = messages if isinstance(messages, list) else []
    asked = [each for each in listed if isinstance(each, dict) and each.get("role") == "user"]
    spread = (_MESSAGE.fullmatch(key) for key, role in attributes.items() if role == "user")
    older = [_said(attributes, found[1]) for found in sorted(filter(None, spread), key=lambda found: int(found[2]))]
    return runs.prose([*asked, *older][-1:])


def _call(name: str, attributes: dict[str, Any], error: str | None) -> dict[str, Any] | None:
    is_genai = attributes.get("gen_ai.operation.name") == "execute_tool"
    if not is_genai and str(attributes.get("openinference.span.kind")).strip().upper() != "TOOL":
        return None
    tool = str(first(attributes, "gen_ai.tool.name", "tool.name") or name or runs.UNNAMED)
    call = runs.invocation(tool, first(attributes, "gen_ai.tool.call.arguments", "input.value"))
    if error := error or attributes.get("error.type"):
        call["error"] = excerpt(error)
    elif result := first(attributes, "gen_ai.tool.call.result", "output.value"):
        call["result"] = excerpt(result)
    return call


def span(place: Place, name: str, times: tuple[float, float], attributes: dict[str, Any], error: str | None) -> Span:
    datetime.fromtimestamp(times[0], UTC)  # a time out of range is refused here, with its file and line
    stated = (str(attributes.get(key)).lower() for key in ("hardwon.outcome", "gen_ai.evaluation.score.label"))
    call = _call(name, attributes, error)
    return Span(
        trace=str(place.trace),
        id=str(place.id),
        parent=str(place.parent),
        name=excerpt(name),
        root=not place.parent,
        start=times[0],
        end=times[1],
        agentic=any(key.startswith(("gen_ai.", "openinference.", "hardwon.")) for key in attributes),
        task=str(attributes.get("hardwon.task") or _task(attributes)),
        input="" if call else excerpt(conversations.request_in(attributes.get("input.value")) or ""),
        call=call,
        tokens=sum(int(float(attributes.get(key) or 0)) for key in _USAGE),
        model=first(attributes, "gen_ai.request.model", "llm.model_name"),
        conversation=first(attributes, "gen_ai.conversation.id", "session.id"),
        outcome=next((_OUTCOMES[each] for each in stated if each in _OUTCOMES), None),
    )


def in_full(span: Span, attributes: dict[str, Any], beside: dict[str, Any]) -> Span:
    """For tracers that record verdicts, and that are often set to watch only the calls to the model."""
    if not span["call"]:
        span["told"] = conversations.within(attributes["input.value"], attributes["output.value"]).calls
    if span["root"] and not span["call"]:
        replies = conversations.within(output := attributes["output.value"]).replies
        span["reply"] = replies[-1] if replies else runs.result_text(output)
        span["metadata"] = {name: value for name, value in beside.items() if value}
    return span


def by_trace(found: Iterable[Span]) -> dict[str, list[Span]]:
    traces: dict[str, dict[str, Span]] = {}
    for span in found:
        traces.setdefault(span["trace"], {})[span["id"]] = span
    return {
        trace: sorted(each.values(), key=lambda span: (span["start"], span["id"])) for trace, each in traces.items()
    }


def _ancestors(span: Span, by_id: dict[str, Span]) -> Iterator[Span]:
    for _ in range(100):  # parents could form a cycle
        if span["parent"] not in by_id:
            return
        yield (span := by_id[span["parent"]])


def episode_id(span: Span) -> str:
    return f"trace-{span['trace']}"


def episode(trace: list[Span]) -> dict[str, Any]:
    by_id = {span["id"]: span for span in trace}

    def earliest(field: str) -> Any:
        return next((value for span in trace if (value := span.get(field))), None)

    # A tool's client and its server may both report the call, and several layers the same tokens.
    calls = [
        call | {"seconds": round(max(0.0, span["end"] - span["start"]), 4)}
        for span in trace
        if (call := span["call"])
        and not any((above["call"] or {}).get("name") == call["name"] for above in _ancestors(span, by_id))
    ]
    calls = calls or max((span.get("told", []) for span in reversed(trace)), key=len)
    tokens = sum(span["tokens"] for span in trace if not any(above["tokens"] for above in _ancestors(span, by_id)))
    seconds = round(max(0.0, max(span["end"] for span in trace) - trace[0]["start"]), 3)
    top = next((span for span in trace if span["agentic"]), trace[0])
    task = earliest("task") or next((span["input"] for span in trace if span["input"] and not span["call"]), "")
    return runs.episode(
        task,
        earliest("reply") or "",
        calls,
        earliest("model"),
        id=episode_id(trace[0]),
        title="" if task else top["name"] or "A trace",
        trajectory=earliest("conversation"),
        outcome=earliest("outcome"),
        metadata=earliest("metadata"),
        cost={"seconds": seconds} | ({"tokens": tokens} if tokens else {}),
        occurred_at=datetime.fromtimestamp(trace[0]["start"], UTC).isoformat(),
    )
