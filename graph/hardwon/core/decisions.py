"""A curator's decision: a reason, and the changes that it makes."""

from collections.abc import Mapping

from pydantic import Field

from hardwon.core import reading
from hardwon.ledger import Change, EventType
from hardwon.records.base import Model
from hardwon.records.kinds import KINDS
from hardwon.records.state import Concern, Standing
from hardwon.records.views import Brief
from hardwon.rules import consequences, tracks

Patches = Mapping[str, Concern]
"""For each id, what a decision changes."""
REASON = "hw:note:this"
"""As an `override` in a patch, it stands for the id of the decision's note."""


class Decision(Model):
    id: str = Field(description="Pass it to `undo`. It is empty if nothing had to change.")
    action: str
    records: list[Brief]


def make(change: Change, action: EventType, reason: str, patches: Patches, id: str | None = None) -> Decision:
    """Record the changes under one reason, and carry them to all that they bear on."""
    note = change.note(reason, id)
    for subject, patch in patches.items():
        cites_reason = isinstance(patch, Standing) and patch.override == REASON
        change.update(subject, action, patch | Standing(override=note) if cites_reason else patch, note=note)
    records = [id for id in patches if change[id].kind in KINDS]
    consequences.of_standing(change, set(records))
    for id in records:
        if change[id].kind == "method":
            tracks.assess(change, id)
    return Decision(id=note, action=action, records=[reading.brief(change, change[id]) for id in records])
