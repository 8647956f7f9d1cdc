"""From a posted form to an operation. One that costs something, or acts on several records, is confirmed first."""

from dataclasses import dataclass
from typing import Any

from hardwon import InvalidInputError, RefusedError
from hardwon.core.decisions import Decision
from hardwon.curation.actions import released_with
from hardwon.records.conditions import differing
from starlette.datastructures import FormData

from hardwon_api.console import contents, curating, editing
from hardwon_api.console.visit import Values, Visit, pairs

_NOT_POSTED_AGAIN = ("form_key", "id", "all", "every", "action")


@dataclass
class Done:
    """What the next page's banner tells of."""

    word: str
    ids: list[str]
    decision: str = ""
    page: str | None = None
    """Where to go, if not back."""


@dataclass
class Question:
    template: str
    values: Values


@dataclass
class Posted:
    visit: Visit
    form: FormData

    def __getitem__(self, name: str) -> Any:
        return str(self.form.get(name, ""))

    @property
    def ids(self) -> list[str]:
        return list(dict.fromkeys(map(str, self.form.getlist("every" if "all" in self.form else "id"))))

    @property
    def id(self) -> str:
        return next(iter(self.ids), "")

    @property
    def ruling(self) -> dict[str, Any]:
        return {"reason": self["reason"], "seen": self["seen"]}

    def ask(self, template: str, **values: Any) -> Question:
        """The answer posts the same form again, with the position at which its first page was seen."""
        kept = [(name, value) for name, value in self.form.multi_items() if name not in _NOT_POSTED_AGAIN]
        return Question(template, {"posted": kept, "ids": self.ids, "action": self["action"], **values})


def _done(decision: Decision) -> Done:
    return Done(decision.action, [each.id for each in decision.records], decision.id)


def _revise(posted: Posted) -> Done | Question:
    memory = posted.visit.memory
    if not (old := (stored := memory.get(posted.id)).record):
        raise RefusedError("Its text is erased or withheld, so it cannot be revised.")
    changes = editing.changes(old, posted.form)
    if "confirmed" not in posted.form and (preview := memory.preview(posted.id, changes)).costs:
        return posted.ask("revision", r=stored, preview=preview, diff=contents.diff(old, preview.record))
    revised = memory.revise(posted.id, changes, **posted.ruling)
    return Done(
        "proposed" if revised.proposal else "revised", [revised.id], page=posted.visit.link("/record", id=revised.id)
    )


def _take_back_revision(posted: Posted) -> Done:
    memory = posted.visit.memory
    stored = memory.get(posted.id)
    parent = next((link.to for link in stored.links if link.type == "supersedes"), None)
    if not parent or stored.superseded_by:
        raise RefusedError("Only the latest version of a revised record can be taken back.")
    memory.retract(posted.id, reason="Its revision was undone.", seen=posted["seen"])
    return Done("undone", [parent], page=posted.visit.link("/record", id=parent))


def _scope(posted: Posted) -> Decision:
    memory = posted.visit.memory
    groups = curating.stands(posted.visit, memory.conflict(posted.id))
    scopes = {side.id: pairs(posted[f"scope:{group[0].id}"]) for group in groups for side in group}
    for side in (side for group in groups for side in group if side.record):
        if moved := differing(side.context, scopes[side.id]):
            raise InvalidInputError(f"{side.id!r} holds for another {moved[0]} already. A scope can only narrow that.")
    decision = memory.settle(posted.id, "scope", scopes=scopes, **posted.ruling)
    return decision.model_copy(update={"records": [each for each in decision.records if each.id not in scopes]})


def _set_policy(posted: Posted) -> Done:
    memory = posted.visit.memory
    defaults = type(policy := memory.policy())().model_dump(mode="json")
    changes = {
        name: defaults[name] if new is None else new for name, new in editing.changes(policy, posted.form).items()
    }
    memory.set_policy(changes, **posted.ruling)
    return Done("saved the policy", [])


def _confirmation(posted: Posted) -> Question | None:
    """A release may let out more than was named, and all of that is shown."""
    visit, ids = posted.visit, posted.ids
    if posted["action"] == "release" and visit.memory.space.may("curator"):
        with visit.memory.space.read() as view:
            ids = [*dict.fromkeys([*ids, *(node.id for node in released_with(view, [*map(view.record, ids)]))])]
    if "confirmed" in posted.form or not (ids[1:] or "every" in posted.form):
        return None
    records = visit.several(ids)
    wholes = [curating.whole(visit, each) for each in records] if posted["action"] in ("accept", "release") else []
    return posted.ask("confirm", records=records, wholes=wholes, count=len(ids))


def _decide(posted: Posted) -> Decision:
    memory, action, id = posted.visit.memory, posted["action"], posted.id
    if posted["replacement"] and action != "deprecate":
        raise InvalidInputError("A replacement goes only with Deprecate. Clear it, or choose Deprecate.")
    if action == "undo":
        return memory.undo(id, reason="Undone in the console.", seen=posted["seen"])
    if action == "keep":
        return memory.settle(id, "keep", keep=posted["keep"] or None, **posted.ruling)
    if action == "scope":
        return _scope(posted)
    if action == "promote" and "override" in posted.form:
        return memory.promote(id, override=True, **posted.ruling)
    if posted["replacement"]:
        return memory.deprecate(id, replacement=posted["replacement"].strip(), **posted.ruling)
    if action == "confirm" and posted["original"]:
        return memory.confirm(id, original=posted["original"], **posted.ruling)
    if action in ("restore", "crystallize"):
        return (memory.restore if action == "restore" else memory.crystallize)(id, **posted.ruling)
    return memory.decide(action, posted.ids, **posted.ruling)


def perform(visit: Visit, form: FormData) -> Done | Question:
    posted = Posted(visit, form)
    if posted["action"] == "save":
        return _set_policy(posted)
    if not posted.ids:
        raise InvalidInputError("No record was picked. Tick some, or tick all.")
    if posted["action"] == "revise":
        return _revise(posted)
    if posted["action"] == "unrevise":
        return _take_back_revision(posted)
    return _confirmation(posted) or _done(_decide(posted))
