"""OpenTelemetry traces in OTLP's JSON form, with GenAI or OpenInference attributes. Each trace is an episode."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, TypedDict

from hardwon.exchange.formats import chats
from hardwon.search.text import excerpt

_REMOTE_PARENT = 0x200
_MESSAGE = re.compile(r"((?:gen_ai\.prompt|llm\.input_messages)\.\d+\.(?:message\.)?)role")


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


def recognises(value: Any) -> bool:
    return isinstance(value, dict) and bool(value.keys() & {"resourceSpans", "resource_spans", "batches"})


def _hex(id: str | None) -> str:
    """OTLP's JSON has ids in hex, and protobuf's own JSON has them in base64."""
    return (id or "").lower() if re.fullmatch("([0-9a-fA-F]{16}){0,2}", id or "") else base64.b64decode(id or "").hex()


def _plain(value: dict[str, Any]) -> Any:
    held: Any
    kind, held = next(iter(value.items()), ("", {}))
    if kind == "arrayValue":
        return [_plain(each) for each in held.get("values", ())]
    return _attributes(held.get("values", ())) if kind == "kvlistValue" else held


def _attributes(pairs: Iterable[dict[str, Any]]) -> dict[str, Any]:
    return {pair["key"]: _plain(pair.get("value") or {}) for pair in pairs}


def _task(attributes: dict[str, Any]) -> str:
    messages = attributes.get("gen_ai.input.messages") or []
    with suppress(ValueError):
        messages = json.loads(messages) if isinstance(messages, str) else messages
    asked = [each for each in messages if isinstance(each, dict) and each.get("role") == "user"]
    older = [
        attributes.get(f"{found[1]}content")
        for key, role in attributes.items()
        if role == "user" and (found := _MESSAGE.fullmatch(key))
    ]
    return chats.prose([*asked, *older][-1:])


def _first(attributes: dict[str, Any], *keys: str) -> Any:
    return next((attributes[key] for key in keys if attributes.get(key) not in (None, "")), None)


def _call(span: dict[str, Any], attributes: dict[str, Any]) -> dict[str, Any] | None:
    if (
        attributes.get("gen_ai.operation.name") != "execute_tool"
        and attributes.get("openinference.span.kind") != "TOOL"
    ):
        return None
    name = str(_first(attributes, "gen_ai.tool.name", "tool.name") or span.get("name"))
    call = chats.invocation(name, _first(attributes, "gen_ai.tool.call.arguments", "input.value"))
    status = span.get("status") or {}
    if status.get("code") in (2, "STATUS_CODE_ERROR") or "error.type" in attributes:
        call["error"] = excerpt(status.get("message") or attributes.get("error.type") or "error")
    elif result := _first(attributes, "gen_ai.tool.call.result", "output.value"):
        call["result"] = excerpt(result)
    return call


def _span(span: dict[str, Any]) -> Span:
    attributes, parent = _attributes(span.get("attributes") or ()), _hex(span.get("parentSpanId"))
    start, end = (int(span.get(key) or 0) / 1e9 for key in ("startTimeUnixNano", "endTimeUnixNano"))
    datetime.fromtimestamp(start, UTC)  # a time out of range is refused here, with its file and line
    usage = ("gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens", "llm.token_count.total")
    labels = (
        _attributes(e.get("attributes") or ()).get("gen_ai.evaluation.score.label") for e in span.get("events") or ()
    )
    stated = (str(each).lower() for each in (attributes.get("hardwon.outcome"), *labels))
    outcomes = {"success": "success", "pass": "success", "failure": "failure", "fail": "failure", "partial": "partial"}
    return Span(
        trace=_hex(span["traceId"]),
        id=_hex(span["spanId"]),
        parent=parent,
        name=excerpt(span.get("name", "")),
        root=not parent or bool(int(span.get("flags") or 0) & _REMOTE_PARENT),
        start=start,
        end=end,
        agentic=any(key.startswith(("gen_ai.", "openinference.", "hardwon.")) for key in attributes),
        task=str(attributes.get("hardwon.task") or _task(attributes)),
        input=excerpt(attributes.get("input.value") or ""),
        call=_call(span, attributes),
        tokens=sum(int(attributes.get(key) or 0) for key in usage),
        model=_first(attributes, "gen_ai.request.model", "llm.model_name"),
        conversation=_first(attributes, "gen_ai.conversation.id", "session.id"),
        outcome=next((outcomes[each] for each in stated if each in outcomes), None),
    )


def spans(document: dict[str, Any]) -> list[Span]:
    resources = _first(document, "resourceSpans", "resource_spans", "batches") or ()
    scopes = (scope for each in resources for scope in _first(each, "scopeSpans", "instrumentationLibrarySpans") or ())
    return [_span(span) for scope in scopes for span in scope.get("spans") or ()]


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

    def first(field: str) -> Any:
        return next((value for span in trace if (value := span.get(field))), None)

    # A tool's client and its server may both report the call, and several layers the same tokens.
    calls = [
        call | {"seconds": round(max(0.0, span["end"] - span["start"]), 4)}
        for span in trace
        if (call := span["call"])
        and not any((above["call"] or {}).get("name") == call["name"] for above in _ancestors(span, by_id))
    ]
    tokens = sum(span["tokens"] for span in trace if not any(above["tokens"] for above in _ancestors(span, by_id)))
    seconds = round(max(0.0, max(span["end"] for span in trace) - trace[0]["start"]), 3)
    top = next((span for span in trace if span["agentic"]), trace[0])
    task = first("task") or next((span["input"] for span in trace if span["input"] and not span["call"]), "")
    return chats.episode(
        task,
        "",
        calls,
        first("model"),
        id=episode_id(trace[0]),
        title="" if task else top["name"] or "A trace",
        trajectory=first("conversation"),
        outcome=first("outcome"),
        cost={"seconds": seconds} | ({"tokens": tokens} if tokens else {}),
        occurred_at=datetime.fromtimestamp(trace[0]["start"], UTC).isoformat(),
    )
