"""The Agent Trajectory Interchange Format. Each trajectory, a subagent's too, is an episode."""

from collections.abc import Iterator
from typing import Any

from hardwon.exchange.formats.runs import UNNAMED, Run, prose
from hardwon.exchange.options import Row


def recognises(value: Any) -> bool:
    return isinstance(value, dict) and str(value.get("schema_version")).startswith("ATIF")


def _read_calls(run: Run, step: dict[str, Any]) -> None:
    """A result with no `source_call_id` answers its step's calls in their order."""
    ids = []
    for number, call in enumerate(step.get("tool_calls") or ()):
        ids.append(call.get("tool_call_id") or (len(run.calls), number))
        run.call(ids[-1], call["function_name"], call.get("arguments"))
    results = (step.get("observation") or {}).get("results") or ()
    named = [each.get("source_call_id") for each in results]
    unanswered = (id for id in ids if id not in named)
    for result in (each for each in results if each.get("content") is not None):
        flags = [(each.get("extra") or {}).get("tool_result_is_error") for each in (result, step)]
        failed = flags[0] if flags[0] is not None or len(results) > 1 else flags[1]
        if id := result.get("source_call_id") or next(unanswered, None):
            run.answer(id, result["content"], failed)
        elif step.get("source") == "agent":  # some agents write their command in the message
            run.call(id := object(), UNNAMED, None)
            run.answer(id, result["content"], failed)
        else:
            run.skipped["observations that no call led to"] += 1


def rows(place: str, value: dict[str, Any]) -> Iterator[Row]:
    steps, agent, totals = value["steps"], value.get("agent") or {}, value.get("final_metrics") or {}
    run = Run(model=agent.get("model_name"))
    for step in steps:
        run.say(str(step.get("source")), prose(step.get("message")))
        if step.get("is_copied_context"):
            run.skipped["tool calls that were copied in from another trajectory"] += len(step.get("tool_calls") or ())
        else:
            _read_calls(run, step)
    tokens = (totals.get("total_prompt_tokens") or 0) + (totals.get("total_completion_tokens") or 0)
    cost = {name: amount for name, amount in {"tokens": tokens, "usd": totals.get("total_cost_usd")}.items() if amount}
    record = run.episode(
        cost=cost,
        title="" if run.requests else f"A run of {agent.get('name', 'an agent')}",
        trajectory=value.get("session_id"),
        occurred_at=next((step["timestamp"] for step in steps if step.get("timestamp")), None),
        metadata={"agent": agent.get("name"), "trajectory_id": value.get("trajectory_id")},
    )
    yield Row(place, record, skipped=run.skipped)
    for child in value.get("subagent_trajectories") or ():
        yield from rows(place, {"session_id": value.get("session_id")} | child)
