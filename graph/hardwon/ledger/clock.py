"""The ledger's time. It rises with each transaction, unless the last ones turn out to have had a clock that ran ahead.

Then the time is set back, and the head notes where. Between two setbacks, time and position rise together.
"""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

from hardwon.ledger.events import stamp
from hardwon.store.base import Session

SKEW = timedelta(minutes=1)
"""How far the clocks of two sound machines may differ."""
SETBACKS_KEPT = 100
_EVENTS_WEIGHED = 1000
_WRITTEN = datetime(2027, 1, 1, tzinfo=UTC)
"""A clock that shows a time before this code existed is surely the one that is wrong."""


def position_at(session: Session, at: str) -> int:
    """The last event at or before a time. One under a fast clock counts from the time of the event that set it back."""
    for start in reversed(session.head.setbacks):
        if position := session.position(at, start - 1):
            return position
    return session.position(at, 0)


def ran_ahead(session: Session, clock: datetime) -> bool:
    """Whether the ledger's last events are in the future, as a short run far ahead is. If not, this clock is slow."""
    end = datetime.fromisoformat(session.head.at)
    if end - clock < SKEW or clock < _WRITTEN:
        return False
    agreed = position_at(session, stamp(clock))
    later = sorted({event.at for event in session.events(agreed, _EVENTS_WEIGHED)})
    held_back = sum(after == just_after(before) for before, after in pairwise(later))
    if (
        held_back >= len(later) - held_back
    ):  # the writers that found the ledger ahead now outvote those that put it there
        return True
    start = datetime.fromisoformat(later[0])
    if not agreed and end - start > timedelta(milliseconds=1):  # several writes disagree with it, and none agrees
        return False
    return end - start < start - clock


def just_after(at: str) -> str:
    return stamp(datetime.fromisoformat(at) + timedelta(microseconds=1))
