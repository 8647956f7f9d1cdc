"""The one write path: a hash-chained ledger of events, and the states that they project."""

from hardwon.ledger.caller import Caller
from hardwon.ledger.change import Change
from hardwon.ledger.events import (
    EventType,
    Ruling,
    body_of,
    by_subject,
    canonical_json,
    chain_hash,
    difference,
    digest,
    new_id,
    replay,
    stamp,
)
from hardwon.ledger.space import Space
from hardwon.ledger.view import PAGE, View

__all__ = [
    "PAGE",
    "Caller",
    "Change",
    "EventType",
    "Ruling",
    "Space",
    "View",
    "body_of",
    "by_subject",
    "canonical_json",
    "chain_hash",
    "difference",
    "digest",
    "new_id",
    "replay",
    "stamp",
]
