"""Asking the calling model to write a method from the episodes that have gathered. It is there, and needs no key."""

from itertools import islice

from pydantic import Field

from hardwon.consolidation import passes
from hardwon.consolidation.steps import UNWRITTEN, bookmark, pending
from hardwon.core import reading
from hardwon.ledger import Change, Space, View
from hardwon.records.base import Context, Model
from hardwon.records.conditions import differing
from hardwon.records.node import Node
from hardwon.records.state import Authorship
from hardwon.records.views import Stored
from hardwon.rules import tracks

EPISODES = 4
_QUICK = 10
"""A pass over fewer new records than this is quick enough to make an agent wait for."""


class Assignment(Model):
    draft: Stored | None = Field(default=None, description="To answer, `add` a method that `supersedes` this one.")
    episodes: list[Stored] = []


def _next(view: View, context: Context) -> Node | None:
    for node in view.find("dated", UNWRITTEN, page=20):
        untouched = node.live and node.state.status == "candidate" and not (node.state.track or node.state.pinned)
        needs = {each["key"]: each["value"] for each in node.content.get("preconditions", ()) if "key" in each}
        if untouched and not (node.state.assigned_to or node.obstacle or differing(needs, context)):
            return node
    return None


def assignment(space: Space, *, context: Context | None = None, catch_up: bool = False) -> Assignment:
    """Take on a plain draft, to write it well from its episodes. Each draft is handed out once.

    `catch_up` first consolidates the latest reports, if that is quick."""
    with space.read() as view:
        is_behind = catch_up and 0 < len(list(islice(pending(view, bookmark(view).cursor), _QUICK))) < _QUICK
    if is_behind and not space.llm:
        passes.distil_new(space)
    with space.read() as view:
        if space.llm or not _next(view, context or {}):
            return Assignment()

    def decide(change: Change) -> Assignment:
        if not (draft := _next(change, context or {})):
            return Assignment()
        change.update(draft.id, "assigned", Authorship(assigned_to=change.actor(space.actor)))
        change.set_key(draft.id, "dated", None)
        episodes = [node for node in tracks.drawn_on(change, draft) if node.live][:EPISODES]
        return Assignment(
            draft=reading.present(change, change[draft.id]), episodes=[reading.present(change, n) for n in episodes]
        )

    return space.commit(decide)
