"""Finding files, and handing each to the module that reads its format."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from hardwon.errors import InvalidInputError, NotFoundError
from hardwon.exchange.formats import (
    atif,
    chats,
    columns,
    otel,
    peers,
    rule_files,
    skills,
    spreadsheets,
    transcripts,
    yaml_text,
)
from hardwon.exchange.options import MAX_DOCUMENT, Options, Row
from hardwon.records.kinds import KINDS

JSON_FORMATS = (atif, chats, peers)
"""Each has `recognises` and `records`. A value that none of them recognises is read as a row."""
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".csv", ".tsv", ".md", ".markdown")
_ABOUT_THE_FOLDER = ("readme", "license", "changelog", "contributing")
MALFORMED = (AttributeError, KeyError, IndexError, TypeError, ValueError, OverflowError, RecursionError)


def find(path: Path, notes: list[str]) -> Iterator[Path]:
    """A file, or the readable files under a folder. A skill's folder counts as its SKILL.md."""
    if not path.exists():
        raise NotFoundError(f"There is no file or folder {path}.")
    if path.is_dir():
        if not (files := list(_walk(path, notes))):
            raise InvalidInputError(f"{path} holds no file that ends in one of {', '.join(_SUFFIXES)}.")
        yield from files
    elif path.suffix.lower() in _SUFFIXES or rule_files.is_rule_file(path):
        yield path
    else:
        raise InvalidInputError(f"Cannot tell the format of {path}. Save it as one of {', '.join(_SUFFIXES)}.")


def _walk(folder: Path, notes: list[str]) -> Iterator[Path]:
    children = sorted(child for child in folder.iterdir() if not child.name.startswith("."))
    skill = [child for child in children if skills.is_skill(child)]
    for child in skill or children:
        if child.is_symlink():
            notes.append(f"Skipped {child}, a symbolic link. Name its target to import it.")
        elif child.is_dir():
            yield from _walk(child, notes)
        elif child.is_file() and child.suffix.lower() in _SUFFIXES and child.stem.lower() not in _ABOUT_THE_FOLDER:
            yield child


def is_backup(path: Path) -> bool:
    with path.open("rb") as file:
        return b'{"hardwon_backup":' in file.read(24)


def read(path: Path, options: Options) -> Iterator[Row]:
    suffix, encoding = path.suffix.lower(), options.get("encoding") or "utf-8-sig"
    try:
        with path.open(encoding=encoding, newline=None) as file:
            if suffix in (".csv", ".tsv"):
                yield from (columns.row(f"{path}:{line}", cells, options) for line, cells in spreadsheets.read(file))
            elif rule_files.is_rule_file(path):
                yield from rule_files.read(path, _whole(file))
            elif suffix in (".md", ".markdown"):
                yield skills.read(path, _whole(file))
            else:
                values = yaml_text.items(_whole(file)) if suffix in (".yaml", ".yml") else _json_values(file, suffix)
                first = list(islice(values, 1))
                is_transcript = first and transcripts.recognises(first[0][1])
                rows = _transcript if is_transcript else partial(_rows, options=options)
                yield from rows(path, chain(first, values))
    except UnicodeError:
        advice = "Save it as UTF-8, or give its encoding, such as --encoding utf-16 or --encoding cp1252."
        yield Row(str(path), problem=f"it is not {encoding.removesuffix('-sig')} text. {advice}")
    except (InvalidInputError, OSError, LookupError) as error:
        yield Row(str(path), problem=str(error))


def _whole(file: Any) -> str:
    if len(text := str(file.read(MAX_DOCUMENT + 1))) > MAX_DOCUMENT:
        raise InvalidInputError(
            f"it is over {MAX_DOCUMENT // 10**6} MB. Save it as JSON Lines or CSV, which have no limit."
        )
    return text


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, " if error.lineno > 1 else ""
        hint = " It looks like UTF-16: give --encoding utf-16-le." if "\0" in text[:4] else ""
        return InvalidInputError(f"this is not JSON: {error.msg} at {where}column {error.colno}.{hint}")
    except RecursionError, ValueError:
        return InvalidInputError("this JSON is nested too deep, or has a number that is too long.")


def _json_values(file: Any, suffix: str) -> Iterator[tuple[str, Any]]:
    """One value a line, or one in all: files of either sort go by either suffix."""
    lines = (
        (number, line) for number, line in enumerate(iter(lambda: file.readline(MAX_DOCUMENT), ""), 1) if line.strip()
    )
    number, first = next(lines, (0, ""))
    if first and isinstance(_json(first), Exception) and (suffix == ".json" or first.strip() in ("[", "{")):
        yield "", _json("\n" * (number - 1) + first + _whole(file))
    elif first:
        yield f":{number}", _json(first)
        yield from ((f":{number}", _json(line)) for number, line in lines)


def _items(place: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Unwrap lists, and objects that only hold records."""
    if isinstance(value, list) and not chats.recognises(value):
        for number, item in enumerate(value, 1):
            yield from (
                [(f"{place} item {number}", item)]
                if isinstance(item, list) and not chats.recognises(item)
                else _items(f"{place} item {number}", item)
            )
    elif isinstance(value, dict) and not (
        value.keys() & columns.ALL_COLUMNS or any(each.recognises(value) for each in (otel, *JSON_FORMATS))
    ):
        held = {
            key: each
            for key, each in value.items()
            if atif.recognises(each) or (isinstance(each, list) and all(isinstance(item, dict) for item in each))
        }
        for key, each in held.items():
            kind = {"kind": name} if (name := str(key).removesuffix("s")) in KINDS else {}
            yield from _items(f"{place} {key}", [kind | item for item in each] if isinstance(each, list) else each)
        yield from [] if held else [(place, value)]
    else:
        yield place, value


def _transcript(path: Path, values: Iterator[tuple[str, Any]]) -> Iterator[Row]:
    broken: list[Row] = []

    def readable() -> Iterator[dict[str, Any]]:
        for where, value in values:
            if isinstance(value, dict) and "type" in value:
                yield value
            else:
                broken.append(Row(f"{path}{where}", problem="it is no row of a transcript. The file may be cut short."))

    try:
        rows = [Row(f"{path} turn {n}", each) for n, each in enumerate(transcripts.episodes(readable()), 1)]
    except MALFORMED as error:
        rows = [_malformed(str(path), error)]
    yield from [*rows, *broken] or [Row(str(path), problem="no turn of this conversation called a tool.")]


def _malformed(place: str, error: Exception) -> Row:
    return Row(place, problem=f"it is not laid out as its format says ({type(error).__name__}: {str(error)[:100]}).")


def _rows(path: Path, values: Iterator[tuple[str, Any]], options: Options) -> Iterator[Row]:
    spans: list[otel.Span] = []
    backup = peers.Backup() if is_backup(path) else None
    for where, value in (item for at, each in values for item in ([(at, each)] if backup else _items(at, each))):
        place = f"{path}{where}"
        try:
            if isinstance(value, Exception):
                yield Row(place, problem=str(value))
            elif backup:
                yield from backup.rows(place, value)
            elif otel.recognises(value):
                spans += otel.spans(value)
            elif format := next((each for each in JSON_FORMATS if each.recognises(value)), None):
                yield from (Row(place, record) for record in format.records(value))
            else:
                yield columns.row(place, value, options)
        except MALFORMED as error:
            yield _malformed(place, error)
    yield from (Row(f"{path} trace {trace}", otel.episode(each)) for trace, each in otel.by_trace(spans).items())
