"""Finding files, and handing each to the module that reads its format."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from hardwon.errors import InvalidInputError, NotFoundError
from hardwon.exchange import documents
from hardwon.exchange.formats import columns, rule_files, skills, spreadsheets, workbooks, yaml_text
from hardwon.exchange.options import MAX_DOCUMENT, Options, Row

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".csv", ".tsv", ".xlsx", ".md", ".markdown")
_ABOUT_THE_FOLDER = ("readme", "license", "changelog", "contributing")
_LOOKED_THROUGH = 1000
"""A file is refused whole when so many rows at its start have no format, or no kind."""


def find(path: Path, notes: list[str]) -> Iterator[Path]:
    """A file, or the readable files under a folder. A skill's folder counts as its SKILL.md."""
    if not path.exists():
        raise NotFoundError(f"There is no file or folder {path}.")
    if path.is_dir():
        if not (files := list(_walk(path, notes, is_named=True))):
            missing = f"{path} holds no file that ends in one of {', '.join(_SUFFIXES)}."
            raise InvalidInputError(" ".join([missing, *notes[:3]]))
        yield from files
    elif path.suffix.lower() in _SUFFIXES or rule_files.is_rule_file(path):
        yield path
    else:
        raise InvalidInputError(f"Cannot tell the format of {path}. Save it as one of {', '.join(_SUFFIXES)}.")


def _is_skill_folder(path: Path) -> bool:
    return path.is_dir() and any(skills.is_skill(child) and not child.is_symlink() for child in path.iterdir())


def _walk(folder: Path, notes: list[str], is_named: bool = False) -> Iterator[Path]:
    """Skills are often installed as links, so those that stand in the folder that the user named are followed."""
    children = sorted(child for child in folder.iterdir() if not child.name.startswith((".", "~$")))
    skill = [child for child in children if skills.is_skill(child)]
    others = []
    for child in skill or children:
        if child.is_symlink() and not (is_named and _is_skill_folder(child)):
            notes.append(f"Skipped {child}, a symbolic link. Name its target to import it.")
        elif child.is_dir():
            yield from _walk(child, notes)
        elif child.is_file() and child.suffix.lower() in _SUFFIXES and child.stem.lower() not in _ABOUT_THE_FOLDER:
            yield child
        else:
            others.append(child.name)
    if others:
        more = f" and {len(others) - 5} more" if len(others) > 5 else ""
        notes.append(f"Did not read these in {folder}: {', '.join(others[:5])}{more}.")


def is_backup(path: Path) -> bool:
    with path.open("rb") as file:
        return b'{"hardwon_backup":' in file.read(24)


def _from_text(path: Path, file: TextIO, options: Options) -> Iterator[Row]:
    suffix, name = path.suffix.lower(), str(path)
    if suffix in (".csv", ".tsv"):
        yield from documents.from_table(name, spreadsheets.read(file, options), options)
    elif rule_files.is_rule_file(path):
        rules = [row.held_to(options) for row in rule_files.read(path, _whole(file))]
        yield from rules or [Row(name, left_out="it holds no rule")]
    elif skills.is_skill(path):
        yield skills.read(path, _whole(file), "method").held_to(options)
    elif suffix in (".md", ".markdown"):
        yield skills.read(path, _whole(file), options.get("kind") or "method")
    elif suffix in (".yaml", ".yml"):
        yield from documents.from_json(name, yaml_text.items(_whole(file)), options)
    else:
        values = _json_values(file, suffix)
        placed = ((at, Row(f"{name}{at}", problem=str(v)) if isinstance(v, Exception) else v) for at, v in values)
        yield from (
            documents.from_backup(name, placed) if is_backup(path) else documents.from_json(name, placed, options)
        )


def _accounted(path: Path, rows: Iterator[Row]) -> Iterator[Row]:
    """A file that gives nothing says so, and one whose rows all have one fault says it once."""
    first: list[Row] = []
    for row in rows:
        first.append(row)
        if len(first) == _LOOKED_THROUGH or row.record or row.problem not in ("", columns.NOT_READ, columns.NO_KIND):
            break
    problems = {row.problem for row in first if row.problem}
    if not any(row.record or row.problem or row.left_out for row in first) and len(first) < _LOOKED_THROUGH:
        is_empty = path.stat().st_size == 0
        yield Row(str(path), left_out="it is empty") if is_empty else Row(str(path), problem="it holds no record.")
    elif problems and problems <= {columns.NOT_READ, columns.NO_KIND} and not first[-1].record:
        problem = columns.NO_KIND if problems == {columns.NO_KIND} else columns.NOT_READ
        yield Row(str(path), problem=problem, headings=[name for row in first for name in row.headings])
    else:
        yield from chain(first, rows)


def read(path: Path, options: Options) -> Iterator[Row]:
    encoding = options.get("encoding") or "utf-8-sig"
    try:
        if path.suffix.lower() == ".xlsx":
            yield from _accounted(path, documents.from_table(str(path), workbooks.read(path, options), options))
            return
        with path.open(encoding=encoding, newline=None) as file:
            yield from _accounted(path, _from_text(path, file, options))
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
