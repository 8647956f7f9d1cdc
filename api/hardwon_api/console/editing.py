"""A record or a policy as a form, and a posted form as changes. Only what was edited changes."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, get_args

from hardwon import InvalidInputError
from hardwon.records.conditions import Condition
from hardwon.records.schemas import alternatives, schema_of
from pydantic import BaseModel

from hardwon_api.console.visit import pairs

_NOT_BY_FORM = {"id", "kind", "provenance", "links", "metadata", "files", "occurred_at", "receipt"}
_OPERATORS = get_args(Condition.model_fields["op"].annotation)
_NEW: dict[str, Any] = {}
_PLACED = re.compile(r"(\d{1,5})\.\s+(.*)")


@dataclass(frozen=True)
class Control:
    name: str
    label: str
    value: str = ""
    choices: tuple[str, ...] = ()

    def typed(self, form: Mapping[str, Any]) -> str | None:
        """None if it came back as a browser sends it untouched."""
        text = _as_browsers_send(str(form.get(self.name, self.value)))
        return None if text == _as_browsers_send(self.value) else text


@dataclass
class Field:
    name: str
    sort: str
    hint: str
    rows: list[list[Control]]


def _as_browsers_send(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


@cache
def _sort(model: type[BaseModel], name: str) -> tuple[str, tuple[str, ...]]:
    """How a field is edited, and the values that it may take if they are few."""
    field = model.model_fields[name]
    if field.annotation == list[Condition]:
        return "conditions", ()
    first, *others = alternatives(schema_of(field))
    if "enum" in first:
        return "choice", ("", *first["enum"]) if field.default is None else tuple(first["enum"])
    if first["type"] == "boolean" and not others:
        return "choice", ("false", "true")
    return "scalar" if others else first["type"], ()


def _condition_row(name: str, label: str, condition: Mapping[str, Any]) -> list[Control]:
    return [
        Control(f"{name}.text", f"{label} in words", _shown(condition.get("text"))),
        Control(f"{name}.key", f"{label} key", _shown(condition.get("key"))),
        Control(f"{name}.op", f"{label} test", condition.get("op", "eq"), _OPERATORS),
        Control(f"{name}.value", f"{label} value", _shown(condition.get("value"))),
    ]


def _rows(name: str, sort: str, choices: tuple[str, ...], value: Any) -> Iterator[list[Control]]:
    """A list has a box for each item, and an empty one for more. Form names have a prefix, and never hold a key."""
    label, key = name.replace("_", " "), f"edit.{name}"
    if sort == "conditions":
        yield from (_condition_row(f"{key}.{n}", f"{label} {n}", each) for n, each in enumerate([*value, _NEW], 1))
    elif sort == "array":
        yield from ([Control(f"{key}.{n}", f"{label} {n}", each)] for n, each in enumerate(value, 1))
        yield [Control(f"{key}.more", f"more {label}, one a line")]
    elif sort == "object":
        yield from ([Control(f"{key}.{n}", f"{label}: {k}", _shown(v))] for n, (k, v) in enumerate(value.items(), 1))
        yield [Control(f"{key}.more", f"more {label}, as key=value")]
    else:
        yield [Control(key, label, _shown(value), choices)]


def fields(model: BaseModel) -> list[Field]:
    found = []
    for name, value in model.model_dump(mode="json", exclude=_NOT_BY_FORM).items():
        sort, choices = _sort(type(model), name)
        hint = type(model).model_fields[name].description or ""
        found.append(Field(name, sort, hint, list(_rows(name, sort, choices, value))))
    return found


def _scalar(text: str, old: Any) -> Any:
    """Text stays text. A number or a truth value stays one, if what was typed is one."""
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        was_a_number = isinstance(old, int | float)  # otherwise 1.10 may be a version
        if isinstance(value, int | float) and (was_a_number or (old is None and json.dumps(value) == text)):
            return value
    return text


def _condition_value(text: str, op: str, old: Any) -> Any:
    if op in ("in", "not_in"):
        with suppress(ValueError, RecursionError):
            return json.loads(text) if text.startswith("[") else [each.strip() for each in text.split(",")]
    return text if op == "version" else _scalar(text, old if op in ("eq", "ne") else None)


def _condition(row: list[Control], old: dict[str, Any], form: Mapping[str, Any]) -> dict[str, Any] | None:
    typed = dict(zip(("text", "key", "op", "value"), (control.typed(form) for control in row), strict=True))
    new = old | {name: text.strip() for name, text in typed.items() if text is not None}
    if (typed["value"], typed["op"]) != (None, None) and (text := _shown(new.get("value"))):
        new["value"] = _condition_value(text, new.get("op", "eq"), old.get("value"))
    new = {name: value for name, value in new.items() if value not in ("", None)}
    return new if new.keys() - {"op"} else None


def _list(rows: list[list[Control]], old: list[str], form: Mapping[str, Any]) -> list[str]:
    """An emptied box removes its item. A new line such as `2. Check` goes in at that place."""
    *boxes, [more] = rows
    typed = [(box.typed(form), item) for [box], item in zip(boxes, old, strict=True)]
    items = [item if text is None else text for text, item in typed if text is None or text.strip()]
    for line in filter(None, map(str.strip, (more.typed(form) or "").splitlines())):
        placed = _PLACED.fullmatch(line)
        items.insert(max(0, int(placed[1]) - 1) if placed else len(items), placed[2] if placed else line)
    return items


def _mapping(rows: list[list[Control]], old: dict[str, Any], form: Mapping[str, Any]) -> dict[str, Any]:
    *boxes, [more] = rows
    new = dict(old)
    for [box], key in zip(boxes, old, strict=True):
        if (text := box.typed(form)) is not None:
            new[key] = _scalar(text.strip(), old[key])
    return {key: each for key, each in new.items() if each != "" or old[key] == ""} | pairs(more.typed(form) or "")


def _value(field: Field, old: Any, form: Mapping[str, Any]) -> Any:
    if field.sort == "conditions":
        conditions = (_condition(row, each, form) for row, each in zip(field.rows, [*old, _NEW], strict=True))
        return [each for each in conditions if each]
    if field.sort in ("array", "object"):
        return (_list if field.sort == "array" else _mapping)(field.rows, old, form)
    text = field.rows[0][0].typed(form) or ""
    if not text.strip():
        return None
    return _scalar(text.strip(), old) if field.sort == "scalar" else text if field.sort == "string" else text.strip()


def changes(model: BaseModel, form: Mapping[str, Any]) -> dict[str, Any]:
    old = model.model_dump(mode="json")
    edited = (each for each in fields(model) if any(c.typed(form) is not None for row in each.rows for c in row))
    new = {each.name: _value(each, old[each.name], form) for each in edited}
    if not (changed := {name: value for name, value in new.items() if json.dumps(value) != json.dumps(old[name])}):
        raise InvalidInputError("Nothing was edited. Edit a field, then save.")
    return changed
