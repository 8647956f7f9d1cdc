"""CSV, as spreadsheets save it and as they can safely open it."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, TextIO

from hardwon.errors import InvalidInputError
from hardwon.exchange.formats.columns import ALIASES, ALL_COLUMNS, STATES, column_name, field_of
from hardwon.exchange.options import Options
from hardwon.records.kinds import KINDS
from hardwon.records.stored import content_of
from hardwon.records.views import Stored

PREAMBLE = 30
"""The header is looked for in this many lines."""
NO_HEADER = "no header row was found. Name the columns, such as title and text, or give --column HEADING=FIELD."
_LONGEST_HEADING = 200
_FORMULA = re.compile(r"'*[\s]*[=+\-@\uff1d\uff0b\uff0d\uff20]|'*[\t\r]")


def known_columns(cells: list[str], options: Options) -> tuple[int, int]:
    """How well a line would do as the header: its known names, and then its width."""
    count = len({field_of(cell, options) for cell in cells if len(cell) < _LONGEST_HEADING} & {*ALL_COLUMNS, *ALIASES})
    return count, sum(map(bool, cells)) if count else 0


def _header(lines: list[str], options: Options) -> tuple[str, int]:
    """The delimiter and the line that together give the most known column names."""

    def known(choice: tuple[str, int]) -> tuple[int, int]:
        return known_columns(next(csv.reader([lines[choice[1]][:100_000]], delimiter=choice[0]), []), options)

    best = max(((delimiter, place) for place in range(len(lines)) for delimiter in ",;\t|"), key=known)
    if not known(best)[0]:
        hint = " It looks like UTF-16: give --encoding utf-16-le." if "\0" in lines[0] else ""
        raise InvalidInputError(NO_HEADER + hint)
    return best


def rows(table: Iterator[tuple[int, list[str]]]) -> Iterator[tuple[int, dict[str, str]]]:
    """From numbered lines, of which the first is the header."""
    line, header = next(table)
    names = [cell.strip() for cell in header]
    uses = Counter(map(column_name, names))
    if twice := [name for name in names if name and uses[column_name(name)] > 1]:
        raise InvalidInputError(f"line {line}: the column {twice[0]!r} occurs twice. Rename one.")
    headings = [name or f"column_{place}" for place, name in enumerate(names, 1)]
    for line, row in table:
        cells = [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell.strip() for cell in row]
        if any(cells[len(names) :]):
            raise InvalidInputError(
                f"line {line} has more cells than the header. Put quotes around a cell that holds the delimiter."
            )
        if cells and cells[0].casefold().rstrip(":") in ("total", "totals", "grand total"):
            raise InvalidInputError(f"line {line} looks like a row of totals. Remove it.")
        if any(cells) and cells[: len(names)] != names and cells != ["```"]:
            yield line, dict(zip(headings, cells, strict=False))


def _numbered(lines: Iterable[str], delimiter: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), skipped + 1
    try:
        for cells in reader:
            yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InvalidInputError(f"line {line}: {error}. Check its quotation marks.") from None


def read(file: TextIO, options: Options) -> Iterator[tuple[str, dict[str, str]]]:
    csv.field_size_limit(50_000_000)
    if lines := list(islice(file, PREAMBLE)):
        delimiter, skipped = _header(lines, options)
        table = _numbered(chain(lines[skipped:], file), delimiter, skipped)
        yield from ((f":{line}", cells) for line, cells in rows(table))


def _cell(value: Any) -> str:
    text = value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
    return f"'{text}" if _FORMULA.match(text) else text


def write(file: TextIO, records: Iterable[Stored]) -> int:
    names = list(
        dict.fromkeys(["id", "kind", "title", "text", *STATES, *(n for m in KINDS.values() for n in m.model_fields)])
    )
    writer, count = csv.writer(file, quoting=csv.QUOTE_ALL), 0
    file.write("\ufeff")  # without it, Excel reads the file in the local code page
    writer.writerow(names)
    for stored in records:
        if stored.record:
            cells = stored.model_dump(mode="json", include={"id", "kind", *STATES}) | content_of(stored.record)
            writer.writerow([_cell(cells.get(name)) for name in names])
            count += 1
    return count
