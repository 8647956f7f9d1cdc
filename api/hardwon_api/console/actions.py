"""From a posted form to an operation, and on to the next page."""

from typing import Any
from urllib.parse import parse_qsl, urlsplit

from hardwon import InvalidInputError, Memory, Stored
from starlette.datastructures import FormData

from hardwon_api.console.pages import PAGES, editable, pairs, url


def _changes(stored: Stored, form: FormData) -> dict[str, Any]:
    """Only what was edited, so that a field which a text box cannot show exactly stays as it is."""
    changes: dict[str, Any] = {}
    for name, shown in editable(stored).items():
        if (typed := str(form.get(name, shown)).replace("\r\n", "\n").strip()) == shown.replace("\r\n", "\n").strip():
            continue
        old = getattr(stored, name)
        unedited = {str(item): item for item in old} if isinstance(old, list) else None
        changes[name] = (
            typed if unedited is None else [unedited.get(line, line) for line in typed.splitlines() if line.strip()]
        )
    if not changes:
        raise InvalidInputError("Nothing was changed. Edit a field, then save.")
    return changes


def perform(memory: Memory, form: FormData) -> str:
    field = {name: str(value) for name, value in form.items()}
    ids, reason = [str(each) for each in form.getlist("id")] or [""], field.get("reason", "")
    action: Any = field.get("action", "")
    seen: Any = field.get("seen")
    if action == "revise":
        revised = memory.revise(ids[0], _changes(memory.get(ids[0]), form), reason=reason, seen=seen)
        return url("/record", id=revised.id, done="proposed" if revised.proposal else "revised")
    if action == "undo":
        decision = memory.undo(ids[0], reason=reason or "Undone in the console.", seen=seen)
    elif action == "keep":
        decision = memory.settle(ids[0], "keep", keep=field.get("keep"), reason=reason, seen=seen)
    elif action == "scope":
        scopes = {
            name.removeprefix("scope:"): pairs(value) for name, value in field.items() if name.startswith("scope:")
        }
        decision = memory.settle(ids[0], "scope", scopes=scopes, reason=reason, seen=seen)
    elif action in ("promote", "deprecate") and len(ids) == 1:
        options: Any = (
            {"override": "override" in field}
            if action == "promote"
            else {"replacement": field.get("replacement") or None}
        )
        decision = getattr(memory, action)(ids[0], reason=reason, seen=seen, **options)
    elif action in ("restore", "crystallize"):
        decision = getattr(memory, action)(ids[0], reason=reason, seen=seen)
    elif action == "confirm" and "original" in field:
        decision = memory.confirm(ids[0], reason=reason, seen=seen, original=field["original"])
    else:
        decision = memory.decide(action, ids, reason=reason, seen=seen)
    back = urlsplit(field.get("back", "/queue").replace("[", ""))
    return url(
        back.path if back.path in PAGES else "/queue",
        **dict(parse_qsl(back.query)) | {"done": decision.action, "decision": decision.id},
    )
