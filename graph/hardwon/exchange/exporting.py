"""Exports. A file appears whole or not at all, so a failed export never replaces a good one."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, TextIO

import orjson

from hardwon.admin.backup import closing_line
from hardwon.errors import InvalidInputError, RefusedError, UnavailableError
from hardwon.exchange.formats import linked_data, skill_folders, spreadsheets
from hardwon.exchange.options import Exportable, Exported
from hardwon.records.kinds import KINDS
from hardwon.records.views import Stored

_STDOUT = ("-", "/dev/stdout")
_BY_SUFFIX = {".csv": "csv", ".ttl": "turtle", ".jsonld": "jsonld"}


@contextmanager
def _whole(path: Path) -> Iterator[Any]:
    if str(path) in _STDOUT:
        yield sys.stdout
        return
    if path.exists() and not path.is_file():
        raise InvalidInputError(f"{path} is not a plain file. Name a file to write, or - for standard output.")
    if path.resolve().name.startswith(("graph.db", "receipts.db")):
        raise InvalidInputError(f"{path} would overwrite a store. Name another file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(
        "w", encoding="utf-8", newline="", dir=path.parent, prefix=".hardwon-", delete=False
    ) as file:
        try:
            yield file
            file.flush()
            os.fsync(file.fileno())
            Path(file.name).replace(path)
        finally:
            Path(file.name).unlink(missing_ok=True)


def _is_a_record(line: str) -> bool:
    node = orjson.loads(line).get("node")
    return node is not None and node["state"]["kind"] in KINDS


def _backup(source: Exportable, file: TextIO) -> int:
    running, count, page = sha256(), 0, source.backup()
    while True:
        for line in page:
            file.write(f"{line}\n")
            running.update(f"{line}\n".encode())
            count += _is_a_record(line)
        if page.cursor is None:
            file.write(f"{closing_line(running.hexdigest())}\n")
            return count
        page = source.backup(after=str(page.cursor))


def _rows(source: Exportable, promoted_only: bool) -> Iterator[Stored]:
    """Without links to records that the file leaves out, so that it imports again."""
    records = partial(source.each, past=True, status="promoted" if promoted_only else None)
    present = {stored.id for stored in records() if stored.record}
    for stored in records():
        if stored.record:
            links = [link for link in stored.record.links if link.to in present]
            yield stored.model_copy(update={"record": stored.record.model_copy(update={"links": links})})


def export(source: Exportable, output: Path, format: str | None, promoted_only: bool) -> Exported:
    format = format or _BY_SUFFIX.get(output.suffix.lower(), "jsonl")
    if format not in ("jsonl", "skills", *_BY_SUFFIX.values()):
        raise InvalidInputError("format: give jsonl, skills, turtle, jsonld or csv.")
    if str(output) not in _STDOUT and output.is_file() and output.stat().st_size and not source.changes(limit=1):
        raise RefusedError(f"Space {source.space!r} is empty, so {output} was left as it is. Check the space's name.")
    if promoted_only and format not in ("skills", "csv"):
        raise InvalidInputError("Only skills and csv can be limited to what is promoted.")
    try:
        if format == "skills":
            return skill_folders.write(source, output, promoted_only)
        with _whole(output) as file:
            if format == "jsonl":
                return Exported(records=_backup(source, file))
            if format == "csv":
                return Exported(records=spreadsheets.write(file, _rows(source, promoted_only)))
            return Exported(records=linked_data.write(file, source.space, source.each(past=True), format))
    except OSError as error:
        raise UnavailableError(f"Cannot write {output}: {error.strerror}. Name another place.") from error
