"""Does a record apply in the caller's context?"""

from hardwon.recall.findings import Reason
from hardwon.records.base import Context, Record
from hardwon.records.conditions import Condition, differing
from hardwon.records.kinds import AntiPattern, Episode, Method
from hardwon.records.node import Node

_CONDITIONAL = frozenset(("context", "preconditions", "transfer_limits", "triggering_conditions"))


def _conditions(record: Record) -> tuple[list[Condition], list[Condition]]:
    """What must hold, and what must not."""
    if isinstance(record, Method):
        return record.preconditions, record.transfer_limits
    if isinstance(record, AntiPattern):
        return [each for each in record.triggering_conditions if each.key], record.transfer_limits
    return [], []


def obstacle(record: Record, context: Context) -> tuple[Reason, str] | None:
    if not context:
        return None
    needed, limits = _conditions(record)
    if failed := [str(each) for each in needed if each.holds(context) is False]:
        return "precondition_failed", f"needs {'; '.join(failed)}"
    if reached := [str(each) for each in limits if each.holds(context)]:
        return "transfer_limit", f"does not carry over to {'; '.join(reached)}"
    if keys := differing(record.context, context):
        verb = "happened" if isinstance(record, Episode) else "holds"
        return "other_context", f"{verb} where {keys[0]} is {record.context[keys[0]]}"
    return None


def elsewhere(node: Node, context: Context) -> bool:
    return bool(differing(node.content.get("context", {}), context))


def is_closed(node: Node) -> bool:
    return node.kind == "goal" and node.content.get("state", "active") != "active"


def can_serve(node: Node, context: Context) -> bool:
    """For a record that comes without having matched the task."""
    return node.live and not (node.obstacle or is_closed(node) or obstacle(node.record, context))


def to_check(node: Node, context: Context) -> list[str]:
    if _CONDITIONAL.isdisjoint(node.content):
        return []
    needed, limits = _conditions(node.record)
    return [
        *(str(each) for each in needed if each.holds(context) is None),
        *(f"does not carry over to: {each}" for each in limits if each.holds(context) is None),
        *(f"{key} is {value}" for key, value in node.record.context.items() if key not in context),
    ]
