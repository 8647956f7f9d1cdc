"""Langfuse's exports: a trace with its observations, or observations by themselves."""

from typing import Any

from hardwon.exchange.formats import traces
from hardwon.exchange.formats.columns import column_name
from hardwon.exchange.formats.runs import loaded


def _is_observation(value: dict[str, Any]) -> bool:
    return (
        bool(value.keys() & {"traceId", "trace_id"} and value.keys() & {"startTime", "start_time"}) and "type" in value
    )


def _is_trace(value: dict[str, Any]) -> bool:
    return {"id", "timestamp"} <= value.keys() and bool(
        value.keys() & {"observations", "projectId", "project_id", "htmlPath", "bookmarked"}
    )


def recognises(value: Any) -> bool:
    if not isinstance(value, dict) or "kind" in value:
        return False
    is_download = isinstance(value.get("trace"), dict) and "observations" in value
    return is_download or _is_observation(value) or _is_trace(value)


def _span(given: dict[str, Any]) -> traces.Span:
    """The API names its fields in camel case, and exports to storage name them with underscores."""
    fields = {column_name(key): each for key, each in given.items()}
    usage = loaded(fields.get("usage_details") or fields.get("usage")) or {}
    attributes = {
        "openinference.span.kind": str(fields.get("type") or "AGENT").upper(),
        "input.value": fields.get("input"),
        "output.value": fields.get("output"),
        "llm.model_name": fields.get("model") or fields.get("provided_model_name"),
        "llm.token_count.total": usage.get("total"),
        "session.id": fields.get("session_id"),
    }
    trace = fields.get("trace_id") or fields["id"]
    parent = fields.get("parent_observation_id") or (trace if "trace_id" in fields else "")
    times = traces.seconds(fields.get("start_time") or fields["timestamp"]), traces.seconds(fields.get("end_time"))
    error = (fields.get("status_message") or "error") if fields.get("level") == "ERROR" else None
    place = traces.Place(
        trace, f"observation-{fields['id']}" if fields["id"] == trace and parent else fields["id"], parent
    )
    span = traces.span(place, fields.get("name") or "", times, attributes, error)
    return traces.in_full(
        span, attributes, {"error": error, "scores": fields.get("scores"), "tags": fields.get("tags")}
    )


def spans(value: dict[str, Any]) -> list[traces.Span]:
    """In a list of traces, `observations` holds only ids."""
    top = value["trace"] if isinstance(value.get("trace"), dict) else value
    observations = [each for each in loaded(value.get("observations")) or () if isinstance(each, dict)]
    return [_span(top), *(_span({"traceId": top["id"]} | each) for each in observations)]
