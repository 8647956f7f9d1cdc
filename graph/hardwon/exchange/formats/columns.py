"""From a row as people write it to a record: column names, lists in cells, dates and numbers."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import Any, get_args

from dateutil import parser

from hardwon.exchange.ingestion import Mark
from hardwon.exchange.options import Options, Row
from hardwon.records.base import LinkType, Provenance
from hardwon.records.kinds import KINDS
from hardwon.records.schemas import alternatives, schema_of
from hardwon.search.text import split_identifiers

LINKS = get_args(LinkType)
ALL_COLUMNS = {*LINKS, *Provenance.model_fields, *(name for model in KINDS.values() for name in model.model_fields)}
ALIASES = {"name": "title", "description": "text", "content": "text", "body": "text", "date": "occurred_at"}
STATES = ("status", "validation_state", "trust", "quarantined", "retracted", "proposal", "author", "recorded_at")
"""The store sets these. An import honours only those that take standing away."""
NOT_READ = (
    "it is in no format that is read. Those are skills, Markdown, rule files, transcripts, message lists, ATIF, "
    "OpenTelemetry, Langfuse, LangSmith, Phoenix, mem0, and tables with columns such as title and text. "
    "For a table with other headings, give --column HEADING=FIELD."
)
NO_KIND = f"kind: give one of {', '.join(KINDS)}, in a column or with --kind."
_CONTENT = {
    *("title", "text", "name", "description", "content", "body", "steps", "task", "subject", "definition", "missing"),
    *("failed_pattern", "observed_harm", "corrected_approach", "diagnosis", "intake", "workflow"),
}
_OF_A_SPAN = {"span_id", "parent_span_id"}
_BULLET = re.compile(r"^\s*(?:\d{1,3}[.)]|[-*•])\s+")


def column_name(heading: object) -> str:
    return _name(str(heading))


@lru_cache(1024)
def _name(heading: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", split_identifiers(heading).casefold()))


def field_of(heading: object, options: Options) -> str:
    name = column_name(heading)
    own = (field for given, field in options.get("columns", {}).items() if column_name(given) == name)
    return column_name(next(own, name))


def says_something(given: Mapping[str, Any], options: Options) -> bool:
    """Whether it has a column in which a record says what it has to say."""
    return any(field_of(key, options) in _CONTENT for key in given)


@cache
def _shapes(kind: str) -> dict[str, str]:
    """For each column of a kind, what sort of value it takes."""
    shapes = dict.fromkeys(LINKS, "words")
    for name, field in (Provenance.model_fields | KINDS[kind].model_fields).items():
        first, *others = alternatives(schema_of(field))
        shapes[name] = (
            "any" if others else "enum" if "enum" in first else first.get("format") or first.get("type", "object")
        )
    return shapes | {"tags": "words"}


def _moment(text: str, day_first: bool | None) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    orders = [False] if re.match(r"\d{4}", text) else [False, True] if day_first is None else [day_first]
    # What the text leaves out would be filled from the default, so two defaults show whether it left anything out.
    defaults = (datetime(2000, 1, 1), datetime(2004, 3, 2))  # noqa: DTZ001
    try:
        readings = {
            parser.parse(text, default=default, dayfirst=order, tzinfos=_zone)
            for order in orders
            for default in defaults
        }
    except ValueError, OverflowError:
        readings = set()
    if len(readings) != 1 or re.fullmatch(r"[\d.]{1,7}|\d+\.\d+", text):
        raise ValueError(
            f"{text[:40]!r} is not one clear date. Write it as 2026-01-31, or give --day-first or --month-first"
        )
    return readings.pop()


def _zone(name: str | None, offset: int | None) -> Any:
    if name and offset is None:
        raise ValueError("zone names such as CST are ambiguous")
    return UTC if offset is None else offset


def _number(text: str) -> float:
    plain = text.removesuffix("%").strip().replace("\u2212", "-")
    if not re.fullmatch(r"[1-9]\d{0,2},\d{3}", plain):
        with suppress(ValueError):
            return round(float(plain.replace(",", ".")) / (100 if text.endswith("%") else 1), 12)
    raise ValueError(f"{text[:40]!r} is not one clear number. Write it like 1234.5")


def _cell(value: Any, shape: str, options: Options) -> Any:
    if shape == "string" and isinstance(value, int | float):
        return json.dumps(value)
    if not isinstance(value, str) or shape in ("string", "any"):
        return value
    text = value.strip()
    if shape in ("array", "words", "object") and text[:1] in "[{":
        with suppress(ValueError):
            return json.loads(text)
    if shape == "array":
        return [_BULLET.sub("", line).strip() for line in text.splitlines() if line.strip()]
    if shape == "words":
        return [word.strip() for word in re.split(r"[,;|\n]", text) if word.strip()]
    if shape == "object":
        pairs = [re.split(r"[=:]", pair, maxsplit=1) for pair in re.split(r"[,;\n]", text) if pair.strip()]
        return {pair[0].strip(): pair[1].strip() for pair in pairs} if all(len(pair) == 2 for pair in pairs) else value
    if shape == "date-time":
        return _moment(text, options.get("day_first")).isoformat()
    return _number(text) if shape == "number" else column_name(text) if shape == "enum" else text


def marks(fields: Mapping[str, Any]) -> list[Mark]:
    """A proposal is quarantined, so that it does not take effect by being imported."""
    names: dict[str, Mark] = {
        "quarantined": "quarantined",
        "proposal": "quarantined",
        "retracted": "retracted",
        "deprecated": "deprecated",
    }
    said = {name: str(fields.get(name)).strip().casefold() for name in ("status", *names)}
    return [mark for name, mark in names.items() if said["status"] == name or said[name] in ("true", "yes", "1")]


def row(place: str, given: Any, options: Options) -> Row:
    if not isinstance(given, dict):
        return Row(place, problem=NOT_READ)
    if "record" in given and "validation_state" in given:  # as `list --json` prints it
        return (
            Row(place, given["record"], marks(given))
            if given["record"]
            else Row(place, problem="its text was withheld.")
        )
    renamed = [key for key in given if field_of(key, options) != column_name(key)]
    taken = {field_of(key, options) for key in renamed}
    kept = {
        f"original_{key}" if column_name(key) in taken else key: v for key, v in given.items() if key not in renamed
    }
    result = _row(place, {field_of(key, options): given[key] for key in renamed} | kept, options)
    result.headings = [column_name(key) for key in given]
    return result


def _row(place: str, given: dict[str, Any], options: Options) -> Row:
    fields = {column_name(key): value for key, value in given.items() if value not in (None, "")}
    if fields.keys() & _OF_A_SPAN or not (says_something(given, {}) or str(fields.get("kind")) in KINDS):
        return Row(place, problem=NOT_READ)
    kind = column_name(fields.pop("kind", None) or options.get("kind") or "").replace("antipattern", "anti_pattern")
    if kind not in KINDS:
        return Row(place, problem=NO_KIND)
    result, extra, declared = Row(place, {"kind": kind}, marks(fields)), dict[str, Any](), dict[str, Any]()
    links: list[dict[str, Any]] = []
    for key, value in given.items():
        name = column_name(key)
        name = ALIASES[name] if name in ALIASES and ALIASES[name] not in (*fields, *result.record) else name
        if name == "kind" or value in (None, "") or (name in STATES and "validation_state" in fields):
            continue
        if name not in _shapes(kind) or name in result.record:
            extra[name if name and name not in extra else str(key)] = value
            continue
        try:
            value = _cell(value, _shapes(kind)[name], options)
        except ValueError as error:
            return Row(place, problem=f"{name}: {error}.")
        if name in LINKS:
            links += [{"type": name, "to": to} for to in (value if isinstance(value, list) else [value])]
        else:
            (result.record if name in KINDS[kind].model_fields else declared)[name] = value
    for name, more in (("metadata", extra), ("provenance", declared)):
        if more and isinstance(own := result.record.get(name, {}), dict):
            result.record[name] = more | own
    if links and isinstance(own := result.record.get("links", []), list):
        result.record["links"] = own + links
    result.unknown = list(extra)
    return result
