"""Consolidation: a pass follows the ledger from a cursor, so it costs what is new.

Each step is planned outside any lock, and committed together with the cursor if the cursor has not moved meanwhile.
So a pass can be killed, or run twice at once, with the result of one clean pass.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime

from hardwon.consolidation import concepts, distilling, gaps, hygiene, pitfalls, wording
from hardwon.consolidation.steps import CONSOLIDATOR, CURSOR, Step, bookmark, pending
from hardwon.core import drafts, receipts, writing
from hardwon.errors import InvalidInputError
from hardwon.ledger import Change, EventType, Space, View
from hardwon.records.base import Model
from hardwon.records.kinds import PROCEDURAL
from hardwon.records.node import Node
from hardwon.records.state import Progress
from hardwon.records.views import Limit
from hardwon.rules import pitfall_keys

_BATCH = 1000


class Pass(Model):
    """What one pass did."""

    seen: int = 0
    drafted: int = 0
    revised: int = 0
    linked: int = 0
    pitfalls: int = 0
    concepts: int = 0
    lacunae: int = 0
    compared: int = 0
    worded: int = 0
    unworded: int = 0
    refused: int = 0


class _OvertakenError(Exception):
    """Another pass has moved the cursor."""


def _plans(space: Space, view: View, node: Node, arrival: EventType) -> Iterator[Step | None]:
    if node.kind == "episode":
        yield distilling.plan(view, node)
        if arrival in ("recorded", "released"):  # a later outcome says nothing new of its commands
            yield from pitfalls.plan(view, node)
    elif pitfall_keys.is_pitfall(node):
        return
    elif node.state.drafted:
        yield wording.plan(space, view, node)
    elif node.kind in PROCEDURAL:
        yield hygiene.duplicates(view, node)
    elif node.kind in ("claim", "idea"):
        yield from (hygiene.contradictions(view, node), concepts.plan(view, node))


def _next_steps(space: Space, batch: int) -> tuple[int, int, int, list[Step]]:
    """The cursor, where it can move to, how many records that covers, and the steps that it takes."""
    with space.read() as view:
        view.check_model()
        start = end = bookmark(view).cursor
        seen = 0
        for end, node, arrival in pending(view, start):
            seen += 1
            steps = [step for step in _plans(space, view, node, arrival) if step] if node.live else []
            if steps or seen >= batch:
                return start, end, seen, steps
        return start, end, seen, []


def _take(space: Space, start: int, end: int, seen: int, steps: list[Step]) -> Counter[str]:
    steps = [step.finish() for step in steps]
    try:
        fresh = drafts.check(space, [step.draft for step in steps if step.draft])
    except InvalidInputError:  # a house rule forbids the draft
        steps, fresh = [Step("refused")], []
    drafts.embed(space, fresh)
    done = Counter([step.name for step in steps]) + Counter(seen=seen)

    def decide(change: Change) -> None:
        state = bookmark(change)
        if state.cursor != start:
            raise _OvertakenError
        change.actor(space.actor)
        if not change.get(CURSOR):
            change.create(CURSOR, "cursor", {})
        writing.insert(change, fresh)
        for step in steps:
            step.then(change)
        totals = state.figures
        change.update(
            CURSOR,
            "consolidated",
            Progress(cursor=end, figures={name: totals.get(name, 0) + n for name, n in done.items()}),
        )

    try:
        space.commit(decide)
    except _OvertakenError:
        return Counter()
    return done


def distil_new(space: Space, limit: int | None = None) -> Counter[str]:
    """Take the steps that each new record calls for."""
    space = replace(space, actor=CONSOLIDATOR, role="agent")
    done: Counter[str] = Counter()
    while limit is None or done["seen"] < limit:
        if not (work := _next_steps(space, min(_BATCH, limit or _BATCH)))[2]:
            break
        done += _take(space, *work)
    return done


def consolidate(space: Space, *, limit: Limit | None = None) -> Pass:
    """Distil new episodes into candidate methods, anti-patterns and pitfalls, group concepts, and tidy up.

    With `limit`, it stops after about so many records, and tidies only if there were fewer."""
    done = distil_new(space, limit)
    if not limit or done["seen"] < limit:
        done += _tidy(space)
    return Pass(**{name: count for name, count in done.items() if name in Pass.model_fields})


def _tidy(space: Space) -> Counter[str]:
    space = replace(space, actor=CONSOLIDATOR, role="agent")
    with space.read() as view:
        policy, cursor = view.policy, bookmark(view).cursor
    receipts.tidy(space, policy, datetime.now(UTC))
    return _take(space, cursor, cursor, 0, steps) if (steps := gaps.plan(space)) else Counter()
