"""The Agent Trajectory Interchange Format. Each trajectory, a subagent's too, is an episode."""

from collections.abc import Iterator
from typing import Any

from hardwon.exchange.formats import chats


def recognises(value: Any) -> bool:
    return isinstance(value, dict) and str(value.get("schema_version")).startswith("ATIF")


def _calls(step: dict[str, Any]) -> Iterator[dict[str, Any]]:
    results = {
        each.get("source_call_id"): each.get("content") for each in (step.get("observation") or {}).get("results") or ()
    }
    for call in step.get("tool_calls") or ():
        invocation = chats.invocation(call["function_name"], call.get("arguments"))
        if (content := results.get(call.get("tool_call_id"))) is not None:
            chats.answer(invocation, content)
        yield invocation


def records(value: dict[str, Any]) -> Iterator[dict[str, Any]]:
    steps, agent, totals = value["steps"], value.get("agent") or {}, value.get("final_metrics") or {}
    said = {
        source: [text for s in steps if s.get("source") == source and (text := chats.prose(s.get("message")))]
        for source in ("user", "agent")
    }
    # A step copied in as context was done by another trajectory.
    calls = [call for step in steps if not step.get("is_copied_context") for call in _calls(step)]
    tokens = (totals.get("total_prompt_tokens") or 0) + (totals.get("total_completion_tokens") or 0)
    cost = {name: amount for name, amount in {"tokens": tokens, "usd": totals.get("total_cost_usd")}.items() if amount}
    task = next(iter(said["user"]), "")
    yield chats.episode(
        task,
        next(reversed(said["agent"]), ""),
        calls,
        agent.get("model_name"),
        cost=cost,
        title="" if task else f"A run of {agent.get('name', 'an agent')}",
        trajectory=value.get("session_id"),
        occurred_at=next((step["timestamp"] for step in steps if step.get("timestamp")), None),
        metadata={"agent": agent.get("name"), "trajectory_id": value.get("trajectory_id")},
    )
    for child in value.get("subagent_trajectories") or ():
        yield from records({"session_id": value.get("session_id")} | child)
