"""How old a record is, and what that costs it."""

from datetime import UTC, datetime, time, timedelta
from math import log1p

from hardwon.ledger import View
from hardwon.recall.weights import RANKING
from hardwon.records.kinds import EPISODIC, Claim
from hardwon.records.node import Node, once_per_node

STALE = 0.25
_DAY = timedelta(days=1)


@once_per_node
def dated(node: Node) -> datetime:
    """When it happened or was written, or last had fresh support or a success."""
    times = [datetime.fromisoformat(at) for at in (node.state.began_at, node.state.renewed_at) if at]
    if node.state.track and (day := node.track.last_success):
        times.append(datetime.combine(day, time.min, UTC))
    return max(times)


def age_in_days(node: Node, now: datetime) -> float:
    return max(0.0, (now - dated(node)) / _DAY)


def freshness(view: View, node: Node, now: datetime) -> float:
    return round(float(0.5 ** (age_in_days(node, now) / view.policy.half_life_days)), 3)


def is_stale(view: View, node: Node, now: datetime) -> bool:
    if "review_by" in node.content or "valid_until" in node.content:
        record = node.record
        ends = (record.review_by, record.valid_until if isinstance(record, Claim) else None)
        if any(end and end <= now for end in ends):
            return True
    return node.kind == "claim" and freshness(view, node, now) < STALE


def is_yet_to_hold(node: Node, now: datetime) -> bool:
    return "valid_from" in node.content and datetime.fromisoformat(node.content["valid_from"]) > now


def parts(view: View, node: Node, now: datetime) -> dict[str, float]:
    """Of a score. A method does not age: its track record speaks for it."""
    if node.kind in EPISODIC:
        return {"age": RANKING.episode_age * log1p(age_in_days(node, now))}
    if node.kind != "claim":
        return {}
    age = {"age": RANKING.claim_age * (1 - freshness(view, node, now))}
    return age | {"stale": RANKING.stale} if is_stale(view, node, now) else age
