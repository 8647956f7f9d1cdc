"""A node as Neo4j holds it, so that an analyst can query it.

Its texts, numbers and main states are native properties and are stored nowhere else, so `verify` sees an edit made in
Cypher. Its times, costs and track record are copies for queries, which are never read back. Properties that start with
an underscore are the store's own.
"""

from datetime import datetime
from typing import Any

import orjson

from hardwon.records.node import KEYS, Node
from hardwon.records.state import State

_NATIVE_STATE = {
    "kind",
    "recorded_at",
    "status",
    "validation_state",
    "trust",
    "quarantined",
    "retracted",
    "erased",
    "degraded",
    "outcome",
}
_RESOURCES = ("seconds", "tokens", "usd")  # a property's name can never be erased, so users' own names make none
_MOST_MENTIONS = 12
COPIES = (
    *("recorded", "happened", "trials", "successes", "success_rate", "last_success", "metric_names", "metric_values"),
    *(f"cost_{resource}" for resource in _RESOURCES),
)


def _is_native(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and all(isinstance(each, str) for each in value)
    return isinstance(value, str | float) or (isinstance(value, int) and abs(value) < 2**63)


def _copies(node: Node) -> dict[str, Any]:
    times = {"recorded": node.state.recorded_at, "happened": node.state.began_at}
    copies: dict[str, Any] = {name: datetime.fromisoformat(at) for name, at in times.items() if at}
    if node.kind == "method":
        track = node.track
        copies |= {"trials": track.trials, "successes": track.successes, "last_success": track.last_success}
        copies["success_rate"] = track.successes / track.trials if track.trials else None
    if node.kind == "episode":
        cost, metrics = node.raw.get("cost", {}), node.raw.get("metrics", ())
        copies |= {f"cost_{resource}": cost.get(resource) for resource in _RESOURCES}
        copies["metric_names"] = [each["name"] for each in metrics] or None
        copies["metric_values"] = [float(each["value"]) for each in metrics] or None
    return copies


def as_json(value: Any) -> str:
    return orjson.dumps(value).decode()


def properties_of(space: str, node: Node) -> dict[str, Any]:
    native = {key: value for key, value in node.raw.items() if _is_native(value)}
    if native.get("outcome") != node.state.outcome:  # it was overruled, and the property gives the checked one
        native.pop("outcome", None)
    return {
        **native,
        **_copies(node),
        **{key: value for key, value in vars(node.state).items() if key in _NATIVE_STATE},
        **{f"_{slot}": f"{space}|{value}" for slot, value in node.slots.items()},
        "_outcome_is_state": (node.state.outcome and "outcome" not in native) or None,
        "space": space,
        "id": node.id,
        "_key": f"{space}|{node.id}",
        "_seq": node.seq,
        "_mentions": node.mentions[:_MOST_MENTIONS] or None,  # only so that they can be read ahead
        "_salt": node.salt,
        "_state": as_json({key: value for key, value in vars(node.state).items() if key not in _NATIVE_STATE}),
        "_content": as_json({key: value for key, value in node.raw.items() if key not in native}),
    }


def node_of(properties: dict[str, Any]) -> Node:
    state = orjson.loads(properties["_state"])
    node = Node(
        properties.pop("id"),
        properties["_seq"],
        State.of(state),
        orjson.loads(properties["_content"]),
        properties["_salt"],
    )
    del properties["space"]
    for key, value in properties.items():
        if key in _NATIVE_STATE:
            state[key] = value
        elif key[0] != "_" and key not in COPIES:
            node.raw[key] = value
        elif key[1:] in KEYS:
            node.keys[key[1:]] = value.partition("|")[2]
    if "outcome" in properties and "_outcome_is_state" not in properties:  # its author stated it, so it is content too
        node.raw["outcome"] = properties["outcome"]
    return node
