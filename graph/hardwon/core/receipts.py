"""Accounts of recalls. They lie outside the ledger, so that a recall never waits on a writer."""

from collections.abc import Collection, Iterator
from datetime import UTC, datetime, timedelta
from itertools import batched, islice
from typing import Any, Literal

import orjson
from pydantic import Field

from hardwon import credentials
from hardwon.errors import NotFoundError
from hardwon.ledger import PAGE, Caller, Space, stamp
from hardwon.ledger.clock import SKEW
from hardwon.records.base import Id, Model, Name, Role, Time
from hardwon.records.policy import Policy
from hardwon.records.views import Limit, Page
from hardwon.store.base import ReceiptRow

RELATED = "hw:related:"
"""Marks, in a row's ids, a record that was not served: one held back, or one that came of the recall."""
RECENT = 30
FOREVER = "9999"
_TEXT = ("task", "request")
_TIDY_EVERY = timedelta(hours=1)


class Ranked(Model):
    id: str
    section: str
    score: float
    parts: dict[str, float]
    weak: bool = False
    restated_by: list[str] = []


class Feedback(Model):
    record: Id
    verdict: Literal["irrelevant", "missed"]


class Receipt(Model):
    """Only its actor and curators see its text. With age, or after an erasure, it keeps only who was served what."""

    id: str
    at: Time
    actor: str
    served: list[str]
    role: Role | None = None
    withheld: bool = Field(default=False, description="It is another actor's, so its task and request are not shown.")
    task: str = ""
    request: dict[str, Any] = Field(default={}, description="The recall's other arguments.")
    position: int | None = Field(default=None, description="The end of the ledger at the time.")
    policy: str | None = Field(default=None, description="The version of the policy at the time.")
    ranking: list[Ranked] = []
    notes: list[str] = []
    omitted: dict[str, str] = {}
    unasked: bool = False
    confidence: float | None = None
    chance: float | None = Field(default=None, description="The confidence before `unknown` bounded it.")
    unknown: str | None = None
    lot: dict[str, bool] = Field(default={}, description="Under `holdout`: the method drawn for, and if it was served.")
    used_by: list[str] = Field(default=[], description="The episodes and traces that followed from it.")
    feedback: list[Feedback] = []


def stored_text(row: ReceiptRow) -> dict[str, Any]:
    return {key: value for key, value in orjson.loads(row.detail).items() if key in _TEXT}


def found_nothing(row: ReceiptRow) -> bool:
    """An unasked recall does not count: most turns of a conversation are no questions to the memory."""
    detail = orjson.loads(row.detail)
    return bool(detail.get("unknown") == "out_of_scope" and not detail.get("unasked"))


def holds_credential(row: ReceiptRow) -> bool:
    stored = stored_text(row)
    return credentials.mask(stored) != stored


def parse(row: ReceiptRow, with_text: bool = True) -> Receipt:
    """Earlier releases stored credentials, so the text is masked here too."""
    detail = orjson.loads(row.detail)
    text = {key: detail.pop(key) for key in _TEXT if key in detail}
    detail |= credentials.mask(text) if with_text else {"withheld": bool(text)}
    served = [id for id in row.served if not id.startswith(RELATED)]
    return Receipt(id=row.id, at=datetime.fromisoformat(row.at), actor=row.actor, served=served, **detail)


def _shown(space: Space, row: ReceiptRow) -> Receipt:
    return parse(row, with_text=row.actor == space.actor or space.may("curator"))


def amend(space: Space, row: ReceiptRow, field: str, item: Any) -> ReceiptRow:
    detail = orjson.loads(row.detail)
    if item not in detail.get(field, []):
        row = row._replace(detail=orjson.dumps(detail | {field: [*detail.get(field, []), item]}).decode())
        space.store.put_receipts(space.name, [row])
    return row


def related(row: ReceiptRow, id: str) -> ReceiptRow:
    """Tie a receipt to a record that repeats its task, so that erasing the record strips it."""
    return row._replace(served=[*row.served, RELATED + id])


def older_than(
    space: Caller, before: str, actor: str | None = None, served: Collection[str] | None = None, since: str = ""
) -> list[ReceiptRow]:
    """A page, newest first. It is cut between two times, so that receipts of one instant stay together."""
    found = space.store.receipts(space.name, actor=actor, served=served, since=since, before=before, limit=PAGE)
    whole = [row for row in found if row.at > found[-1].at] if len(found) == PAGE else []
    return sorted(whole or found, key=lambda row: (row.at, row.id), reverse=True)


def rows(space: Caller, before: str = FOREVER, **filters: Any) -> Iterator[ReceiptRow]:
    while found := older_than(space, before, **filters):
        yield from found
        before = found[-1].at


def recent(space: Caller, actor: str | None, limit: int) -> list[ReceiptRow]:
    """Less any that a clock which ran ahead has left in the future."""
    before = stamp(datetime.now(UTC) + SKEW)
    return space.store.receipts(space.name, actor=actor, served=None, since="", before=before, limit=limit)


def recall_followed(space: Space, id: str | None, used: Collection[str], task: str) -> ReceiptRow | None:
    """The caller's recall that led to some work: the one named, or a recent one with its task or its records."""
    if id:
        row = space.store.receipt(space.name, id)
        return row if row and row.actor == space.actor else None
    serving = [row for row in recent(space, space.actor, RECENT) if set(used) <= set(row.served)]
    same_task = (row for row in serving if orjson.loads(row.detail).get("task") == task)
    return next(same_task, serving[0] if serving and (used or not task) else None)


def row_of(space: Space, id: str) -> ReceiptRow:
    if not (row := space.store.receipt(space.name, id)):
        raise NotFoundError(f"There is no receipt {id!r} in space {space.name!r}. Find ids with `receipts`.")
    return row


def receipt(space: Space, id: Id) -> Receipt:
    """What one recall asked, ranked, served and held back, and what came of it."""
    return _shown(space, row_of(space, id))


def search(
    space: Space,
    *,
    actor: Name | None = None,
    record: Id | None = None,
    since: Time | None = None,
    after: Time | None = None,
    limit: Limit = 100,
) -> Page[Receipt]:
    """Receipts by actor, record and time, newest first. `after` pages backwards in time."""
    found = space.store.receipts(
        space.name,
        actor=actor,
        served=[record] if record else None,
        since=stamp(since) if since else "",
        before=stamp(after) if after else FOREVER,
        limit=limit + 1,
    )
    return Page[Receipt].cut(found, limit, lambda row: _shown(space, row), lambda row: row.at)


def _is_advice(hit: Ranked) -> bool:
    return hit.section == "methods" and not hit.weak


def unreported(space: Space, *, limit: Limit = 3) -> Page[Receipt]:
    """Your latest recalls that served a fitting method and lack a report. It looks at three, or `limit` if more."""
    mine = (parse(row) for row in recent(space, space.actor, max(3, limit)))
    owed = (each for each in mine if not (each.used_by or each.unasked))
    owed = (each for each in owed if each.lot or any(map(_is_advice, each.ranking)))
    return Page[Receipt](items=list(islice(owed, limit)))


def stripped(row: ReceiptRow, keep: Collection[str] = ()) -> ReceiptRow:
    """With only who, what and when, and these parts of the detail."""
    detail = {key: value for key, value in orjson.loads(row.detail).items() if key in keep}
    return row._replace(detail=orjson.dumps(detail).decode())


def tidy(space: Space, policy: Policy, now: datetime) -> None:
    """Delete the receipts that have expired, and strip those that have come of age."""
    while expired := older_than(
        space, stamp(now - timedelta(days=max(policy.receipt_expiry_days, policy.receipt_days)))
    ):
        space.store.drop_receipts(space.name, [row.id for row in expired])
    aged = rows(space, before=stamp(now - timedelta(days=policy.receipt_days)))
    for page in batched(aged, PAGE):
        if not (bare := [stripped(row) for row in page if row.detail != "{}"]):
            break  # the last tidying reached this far
        space.store.put_receipts(space.name, bare)


def tidy_if_due(space: Space, policy: Policy) -> None:
    """Recalls call this, so that receipts age even where nothing consolidates.

    Ages count up to the recall before, so that one recall under a fast clock destroys nothing."""
    now, last = datetime.now(UTC), space.tidied.get(space.name)
    if not space.may("agent") or (last and abs(now - last) <= _TIDY_EVERY):
        return
    space.tidied[space.name] = now
    for previous in recent(space, None, 1):
        tidy(space, policy, datetime.fromisoformat(previous.at))
