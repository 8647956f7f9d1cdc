"""A model's arguments as it meant them.

Clients fill in null or an empty value for what the model left out, and models put JSON inside a string.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import orjson
from hardwon.records.kinds import KINDS
from pydantic import BaseModel

_EMPTY: tuple[object, ...] = (None, "", [], {})
_KEPT_AS_GIVEN = ("metadata", "asserted", "arguments", "result", "changes")
"""Free JSON, and the changes of a revision, where null clears a field."""


def _options(annotation: Any) -> Iterator[Any]:
    """The types of a union, without their constraints."""
    if get_origin(annotation) is Annotated:
        yield from _options(get_args(annotation)[0])
    elif get_origin(annotation) in (Union, UnionType):
        yield from (option for each in get_args(annotation) for option in _options(each))
    else:
        yield annotation


def decoded(value: Any) -> Any:
    """What a string holds, if it holds JSON."""
    if isinstance(value, str):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(value)
    return value


def _value(annotation: Any, value: Any) -> Any:
    options = list(_options(annotation))
    if not any(each is str or get_origin(each) is Literal for each in options):
        inner = decoded(value)
        value = inner if inner is None or isinstance(inner, list | dict) else value
    for option in options:
        if isinstance(option, type) and issubclass(option, BaseModel) and isinstance(value, dict):
            return as_meant(option, value)
        if get_origin(option) is list and value not in _EMPTY and (isinstance(value, list) or len(options) <= 2):
            items = value if isinstance(value, list) else [value]  # one step, given without its list
            return [_value(get_args(option)[0], item) for item in items if item not in _EMPTY]
        if get_origin(option) is dict and isinstance(value, dict):
            return {key: item for key, item in value.items() if item is not None}
    return value


def record(given: Any) -> Any:
    given = decoded(given)
    if isinstance(given, dict) and isinstance(kind := given.get("kind"), str) and kind in KINDS:
        return as_meant(KINDS[kind], given)
    return given


def as_meant(model: type[BaseModel], given: Mapping[str, Any]) -> dict[str, Any]:
    """What is still wrong after this is left for the operation to explain."""
    meant = {}
    for name, value in given.items():
        field = model.model_fields.get(name)
        if name == "record" and field and field.annotation is not str:
            value = record(value)
        elif name == "records" and isinstance(listed := decoded(value), list):
            value = [record(each) for each in listed]
        elif name in _KEPT_AS_GIVEN:
            value = value if name in ("arguments", "result") else decoded(value)
        elif field:
            value = _value(field.annotation, value)
        if value not in _EMPTY or (field and field.is_required()):
            meant[name] = value
    return meant
