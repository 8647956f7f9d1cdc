"""What imports and exports take and give."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from pydantic import Field

from hardwon.curation.conflicts import Conflict
from hardwon.exchange.ingestion import Mark
from hardwon.records.base import Context, Model
from hardwon.records.views import Page, Stored

Format = Literal["jsonl", "skills", "turtle", "jsonld", "csv"]
Progress = Callable[[str, int, int | None], None]
"""Called with the stage, the rows done, and the total if it is known."""
SHARED_FOLDER = ".hardwon-shared"
MAX_DOCUMENT = 200_000_000
"""Bytes, for a file or a line that must be read whole. JSON Lines and CSV have no limit."""


class Options(TypedDict, total=False):
    kind: str | None
    dry_run: bool
    skip_invalid: bool
    external: bool
    records_only: bool
    encoding: str
    context: Context
    day_first: bool | None
    columns: dict[str, str]
    """From a heading of the file to the field that it stands for."""


@dataclass
class Row:
    """One record to be, or the reason that it cannot."""

    place: str
    record: dict[str, Any] = field(default_factory=dict)
    marks: list[Mark] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    problem: str = ""
    left_out: str = ""
    """Why it is no record, where that is no fault."""
    skipped: Counter[str] = field(default_factory=Counter)
    """What stood in or beside it and is not stored, by sort."""
    headings: list[str] = field(default_factory=list)

    def held_to(self, options: Options) -> Row:
        """For a format that settles the kind by itself."""
        wanted, own = options.get("kind"), self.record.get("kind")
        if wanted and own and wanted != own:
            return Row(self.place, problem=f"its format gives the kind {own}, not {wanted}. Import it without --kind.")
        return self


class Imported(Model):
    added: int = 0
    revised: int = 0
    unchanged: int = 0
    masked: int = 0
    left_out: list[str] = []
    problems: list[str] = []
    notes: list[str] = []
    dry_run: bool = False


@dataclass(frozen=True)
class Exportable:
    """The verbs with which an export reads a space, whether that is here or on a server."""

    space: str
    each: Callable[..., Iterator[Stored]]
    get: Callable[[str], Stored]
    conflicts: Callable[..., Page[Conflict]]
    changes: Callable[..., Page[Any]]
    backup: Callable[..., Page[str]]


class Exported(Model):
    records: int
    notes: list[str] = []


class Synced(Model):
    received: int = Field(description="Records and decisions that were new to the store.")
    written: int
    blanked: int = Field(description="Files that held something erased.")
    erased: int = Field(description="Records that were erased here, since they were in another clone.")
    problems: list[str]
    notes: list[str]


class Rows(Model):
    columns: list[str]
    rows: list[list[str | None]]
