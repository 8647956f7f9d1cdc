"""Excel workbooks. Each visible sheet is a table."""

from collections.abc import Iterator
from datetime import date, datetime, time
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from hardwon.errors import InvalidInputError
from hardwon.exchange.formats import spreadsheets
from hardwon.exchange.options import MAX_DOCUMENT, Options, Row


def _text(cell: Any) -> str:
    """As the sheet shows it. Excel keeps every number as a float."""
    if isinstance(cell, CellError):
        raise InvalidInputError(f"a cell holds the error {cell}. Mend its formula.")
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return cell.isoformat() if isinstance(cell, datetime | date | time) else str(cell).replace("\r\n", "\n")


def _lines(sheet: CalamineSheet) -> list[list[str]]:
    """A cell that is merged downwards holds for each of its rows."""
    lines = [[*map(_text, cells)] for cells in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for line in lines[top + 1 : bottom + 1]:
            if any(line) and left < len(line):
                line[left] = lines[top][left]
    return lines


def _open(path: Path) -> CalamineWorkbook:
    with ZipFile(path) as archive:
        if sum(each.file_size for each in archive.infolist()) > MAX_DOCUMENT:
            raise InvalidInputError(f"it unpacks to over {MAX_DOCUMENT // 10**6} MB. Save it as CSV.")
    return CalamineWorkbook.from_path(path)


def read(path: Path, options: Options) -> Iterator[tuple[str, dict[str, str] | Row]]:
    """Each row with its place. A sheet that is left out comes as a `Row` that says why."""
    try:
        with _open(path) as book:
            for sheet in book.sheets_metadata:
                place = f" sheet {sheet.name!r}"
                if sheet.visible != SheetVisibleEnum.Visible:
                    yield place, Row(f"{path}{place}", left_out="it is hidden")
                    continue
                lines = _lines(book.get_sheet_by_name(sheet.name, load_merged_cells=True))
                scores = [spreadsheets.known_columns(line, options) for line in lines[: spreadsheets.PREAMBLE]]
                if any(count for count, _ in scores):
                    table = islice(enumerate(lines, 1), scores.index(max(scores)), None)
                    yield from ((f"{place} row {number}", cells) for number, cells in spreadsheets.rows(table))
                elif any(chain.from_iterable(lines)):
                    yield place, Row(f"{path}{place}", left_out=spreadsheets.NO_HEADER.removesuffix("."))
    except (CalamineError, BadZipFile) as error:
        raise InvalidInputError(
            f"it cannot be read as an .xlsx workbook ({error}). Save it again, with no password."
        ) from None
