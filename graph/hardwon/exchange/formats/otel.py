"""OpenTelemetry traces in OTLP's JSON form, or its spans by themselves."""

import base64
import re
from collections.abc import Iterable
from typing import Any

from hardwon.exchange.formats import traces
from hardwon.exchange.formats.traces import first

_REMOTE_PARENT = 0x200
_RESOURCES = ("resourceSpans", "resource_spans", "batches")
_LABEL = "gen_ai.evaluation.score.label"


def _is_span(value: dict[str, Any]) -> bool:
    return {"traceId", "spanId", "startTimeUnixNano"} <= value.keys()


def recognises(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    return _is_span(value) or any(isinstance(value.get(key), list) for key in _RESOURCES)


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


def _span(given: dict[str, Any]) -> traces.Span:
    attributes, status = _attributes(given.get("attributes") or ()), given.get("status") or {}
    for event in given.get("events") or ():
        if label := _attributes(event.get("attributes") or ()).get(_LABEL):
            attributes.setdefault(_LABEL, label)
    start, end = (int(given.get(key) or 0) / 1e9 for key in ("startTimeUnixNano", "endTimeUnixNano"))
    failed = status.get("code") in (2, "STATUS_CODE_ERROR") or "error.type" in attributes
    error = (status.get("message") or attributes.get("error.type") or "error") if failed else None
    place = traces.Place(_hex(given["traceId"]), _hex(given["spanId"]), _hex(given.get("parentSpanId")))
    span = traces.span(place, given.get("name", ""), (start, end), attributes, error)
    span["root"] |= bool(int(given.get("flags") or 0) & _REMOTE_PARENT)
    return span


def spans(document: dict[str, Any]) -> list[traces.Span]:
    if _is_span(document):
        return [_span(document)]
    resources = first(document, *_RESOURCES) or ()
    scopes = (scope for each in resources for scope in first(each, "scopeSpans", "instrumentationLibrarySpans") or ())
    return [_span(span) for scope in scopes for span in scope.get("spans") or ()]
