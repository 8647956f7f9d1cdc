"""Spans with plain attributes, as Phoenix exports them and as OpenTelemetry's console prints them."""

from collections.abc import Iterator
from typing import Any

from hardwon.exchange.formats import traces
from hardwon.exchange.formats.runs import loaded


def _flat(value: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    """Nested attributes under their dotted names."""
    if isinstance(value, dict) or (isinstance(value, list) and "messages" in prefix and "gen_ai" not in prefix):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flat(each, f"{prefix}{key}.")
    elif value not in (None, ""):
        yield prefix.removesuffix("."), value


def recognises(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    context = value.get("context")
    return "context.span_id" in value or (isinstance(context, dict) and {"trace_id", "span_id"} <= context.keys())


def spans(value: dict[str, Any]) -> list[traces.Span]:
    fields = dict(_flat(value | {"attributes": loaded(value.get("attributes"))}, ""))
    attributes = {key.removeprefix("attributes."): v for key, v in fields.items() if key.startswith("attributes.")}
    if "span_kind" in fields:
        attributes.setdefault("openinference.span.kind", fields["span_kind"])
    failed = "ERROR" in (fields.get("status_code"), fields.get("status.status_code"))
    trace, id, parent = (
        str(fields.get(key, "")).removeprefix("0x") for key in ("context.trace_id", "context.span_id", "parent_id")
    )
    times = traces.seconds(fields["start_time"]), traces.seconds(fields.get("end_time"))
    error = failed and (fields.get("status_message") or fields.get("status.description") or "error")
    return [traces.span(traces.Place(trace, id, parent), fields.get("name", ""), times, attributes, error or None)]
