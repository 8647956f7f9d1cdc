"""LangSmith's runs, as a flat list or nested under `child_runs`."""

from typing import Any

from hardwon.exchange.formats import traces
from hardwon.exchange.formats.runs import loaded, prose, result_text, states_failure


def recognises(value: Any) -> bool:
    return isinstance(value, dict) and {"run_type", "id", "start_time"} <= value.keys()


def spans(run: dict[str, Any]) -> list[traces.Span]:
    metadata, outputs = (loaded(run.get("extra")) or {}).get("metadata") or {}, loaded(run.get("outputs"))
    output = outputs["output"] if isinstance(outputs, dict) and outputs.keys() == {"output"} else outputs
    error = run.get("error")
    if isinstance(output, dict) and output.get("type") == "tool":  # a LangChain tool answers with a whole message
        error = error or (prose(output) if output.get("status") == "error" else None)
        output = prose(output)
    elif run["run_type"] == "tool" and states_failure(output):  # a tool that handles its own errors raises none
        error = error or result_text(output)
    attributes = {
        "openinference.span.kind": run["run_type"].upper(),
        "input.value": run.get("inputs"),
        "output.value": output,
        "llm.model_name": metadata.get("ls_model_name"),
        "llm.token_count.total": run.get("total_tokens"),
        # A run's own `session_id` is its project.
        "session.id": next(filter(None, map(metadata.get, ("thread_id", "session_id", "conversation_id"))), None),
    }
    place = traces.Place(run.get("trace_id") or run["id"], run["id"], run.get("parent_run_id") or "")
    times = traces.seconds(run["start_time"]), traces.seconds(run.get("end_time"))
    beside = {"error": error, "scores": loaded(run.get("feedback_stats")), "tags": run.get("tags")}
    own = traces.in_full(traces.span(place, run.get("name") or "", times, attributes, error), attributes, beside)
    within = {"trace_id": place.trace, "parent_run_id": place.id}
    return [own, *(span for child in loaded(run.get("child_runs")) or () for span in spans(child | within))]
