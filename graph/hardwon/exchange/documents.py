"""The values of a JSON, YAML or table file as rows: each goes to the format that recognises it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from hardwon.exchange.formats import (
    atif,
    columns,
    conversations,
    langfuse,
    langsmith,
    messages,
    otel,
    peers,
    phoenix,
    traces,
    transcripts,
)
from hardwon.exchange.options import Options, Row
from hardwon.records.kinds import KINDS

Values = Iterable[tuple[str, Any]]
"""Each with where it stands in its file. A value may be a `Row` that says why there is none."""
SPAN_FORMATS = (otel, phoenix, langsmith, langfuse)
"""Each has `recognises` and `spans`."""
JSON_FORMATS = (atif, conversations, peers)
"""Each has `recognises` and `rows`. A value that no format recognises is read as a row of a table."""
MALFORMED = (AttributeError, KeyError, IndexError, TypeError, ValueError, OverflowError, RecursionError)
_CONVERSATIONS = ("session_id", "sessionId", "conversation_id", "conversationId", "thread_id")
_CONTAINERS = ("data", "items", "results", "records", "rows", "relations", "entities", "memories", "runs", "spans")


def _malformed(place: str, error: Exception) -> Row:
    return Row(place, problem=f"it is not laid out as its format says ({type(error).__name__}: {str(error)[:100]}).")


def _is_known(value: Any) -> bool:
    return any(each.recognises(value) for each in (*SPAN_FORMATS, *JSON_FORMATS))


def _kind_of(key: object) -> dict[str, str]:
    """From a key such as `methods`."""
    name = columns.column_name(key).removesuffix("s")
    return {"kind": name} if name in KINDS else {}


def _wrapped(value: dict[str, Any], is_item: bool, options: Options) -> dict[str, Any]:
    """The fields in which an object holds records. It has none if it is a record itself, whatever lists it holds."""
    lists = {k: v for k, v in value.items() if v and isinstance(v, list) and all(isinstance(i, dict) for i in v)}
    if columns.says_something(value, options):
        return {} if is_item or "kind" in value else {key: v for key, v in lists.items() if _kind_of(key)}
    runs = {key: each for key, each in value.items() if isinstance(each, dict) and _is_known(each)}
    has_prose = any(isinstance(each, str) and " " in each for each in value.values())
    if not (is_item or has_prose):
        return runs | lists
    return runs | {key: v for key, v in lists.items() if key in _CONTAINERS or _kind_of(key) or _is_known(v[0])}


def _items(place: str, value: Any, options: Options, is_item: bool = False) -> Iterator[tuple[str, Any]]:
    """Unwrap lists, and objects that only hold records."""
    if _is_known(value):
        yield place, value
    elif isinstance(value, list) and not is_item:
        for number, item in enumerate(value, 1):
            yield from _items(f"{place} item {number}", item, options, is_item=True)
    elif isinstance(value, dict) and (held := _wrapped(value, is_item, options)):
        beside = Counter(
            f"fields named {str(key)[:40]!r} beside the records" for key in value if key not in held and value[key]
        )
        yield place, Row(place, skipped=beside)
        for key, each in held.items():
            inner = [_kind_of(key) | item for item in each] if isinstance(each, list) else each
            yield from _items(f"{place} {key}", inner, options)
    else:
        yield place, value


def _transcript(file: str, values: Values) -> Iterator[Row]:
    broken: list[Row] = []

    def readable() -> Iterator[dict[str, Any]]:
        for where, value in values:
            if isinstance(value, dict) and "type" in value:
                yield value
            else:
                broken.append(Row(f"{file}{where}", problem="it is no row of a transcript. The file may be cut short."))

    try:
        yield from list(transcripts.rows(file, readable()))
    except MALFORMED as error:
        yield _malformed(file, error)
    yield from broken


def _rows(file: str, values: Values, options: Options, formats: Iterable[Any]) -> Iterator[Row]:
    spans: list[traces.Span] = []
    for where, value in values:
        place = f"{file}{where}"
        try:
            if isinstance(value, Row):
                yield value
            elif tracer := next((each for each in SPAN_FORMATS if each.recognises(value)), None):
                spans += tracer.spans(value)
            elif format := next((each for each in formats if each.recognises(value)), None):
                yield from (row.held_to(options) for row in format.rows(place, value))
            else:
                yield columns.row(place, value, options)
        except MALFORMED as error:
            yield _malformed(place, error)
    for trace, each in traces.by_trace(spans).items():
        skipped = Counter(
            {"spans besides tool calls, except for their task, model and tokens": sum(not s["call"] for s in each)}
        )
        yield Row(f"{file} trace {trace}", traces.episode(each), skipped=skipped).held_to(options)


def from_table(file: str, values: Values, options: Options) -> Iterator[Row]:
    return _rows(file, values, options, ())


def _conversation_first(values: Iterator[tuple[str, Any]]) -> Values:
    """A file of nothing but messages, one a line, is one run, or one for each conversation that they name."""
    held = []
    for where, value in values:
        held.append((where, value))
        if not (isinstance(value, dict) and messages.is_message(value)):
            return chain(held, values)
    runs: dict[str, list[Any]] = {}
    for _, message in held:
        runs.setdefault(str(traces.first(message, *_CONVERSATIONS) or ""), []).append(message)
    if not all(map(messages.are_messages, runs.values())):
        return held
    return [(name and f" conversation {name[:40]}", each) for name, each in runs.items()]


def from_json(file: str, values: Values, options: Options) -> Iterator[Row]:
    rest = iter(values)
    if not (first := next(rest, None)):
        return iter(())
    if transcripts.recognises(first[1]):
        return (row.held_to(options) for row in _transcript(file, chain([first], rest)))
    items = (
        item for where, value in _conversation_first(chain([first], rest)) for item in _items(where, value, options)
    )
    return _rows(file, items, options, JSON_FORMATS)


def from_backup(file: str, values: Values) -> Iterator[Row]:
    backup = peers.Backup()
    for where, value in values:
        try:
            yield from [value] if isinstance(value, Row) else backup.rows(f"{file}{where}", value)
        except MALFORMED as error:
            yield _malformed(f"{file}{where}", error)
