"""An import reads its files twice: to check every row, then to write. Only ids and links are held in between."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from hardwon.core import drafts
from hardwon.errors import InvalidInputError
from hardwon.exchange import files
from hardwon.exchange.formats.columns import ALIASES, ALL_COLUMNS, STATES, column_name
from hardwon.exchange.ingestion import Ingested
from hardwon.exchange.options import Imported, Options, Progress, Row
from hardwon.records.kinds import KINDS, parse

BATCH = 256
BATCH_CHARACTERS = 4_000_000
_FIELDS = {*ALL_COLUMNS, *ALIASES, *STATES}


class Import:
    def __init__(
        self, ingest: Callable[..., Ingested], paths: list[Path], options: Options, progress: Progress
    ) -> None:
        if options.get("kind") not in (None, *KINDS):
            raise InvalidInputError(f"kind: give one of {', '.join(KINDS)}.")
        if unknown := [name for name in options.get("columns", {}).values() if column_name(name) not in _FIELDS]:
            near = get_close_matches(unknown[0], _FIELDS, n=1)
            hint = f"Did you mean {near[0]!r}?" if near else "The reference lists each kind's fields."
            raise InvalidInputError(f"columns: {unknown[0]!r} is no field of a record. {hint}")
        self._ingest, self._options, self._progress = ingest, options, progress
        self._notes: list[str] = []
        self._files = [file for path in paths for file in files.find(path, self._notes)]
        self._kinds: dict[str, str] = {}
        self._needs: dict[int, list[str]] = {}
        self._problems: dict[int, str] = {}
        self._left_out: dict[int, str] = {}
        self._total = 0

    def run(self, restore: Callable[[Path, bool], int]) -> Imported:
        dry_run = self._options.get("dry_run", False)
        backups = [file for file in self._files if files.is_backup(file)]
        if backups and not self._options.get("records_only"):
            if self._files[1:] or self._options.get("external"):
                raise InvalidInputError(
                    f"{backups[0]} is a backup, which is restored by itself and without --external. "
                    "To bring in only its records, without their authors, standing and rulings, give --records-only."
                )
            note = "A backup is restored with its ledger, states and receipts."
            return Imported(added=restore(backups[0], dry_run), notes=[note], dry_run=dry_run)
        self._survey()
        counts = self._send("Checking", self._batches(ordered=False), dry_run=True)
        if self._problems and not (dry_run or self._options.get("skip_invalid")):
            listed = "\n".join(problem for _, problem in sorted(self._problems.items()))
            raise InvalidInputError(
                f"{listed}\nNothing was written. Mend these {len(self._problems)} rows, or use --skip-invalid."
            )
        if not dry_run:
            counts = self._send("Importing", self._batches(ordered=True), dry_run=False)
        problems = [problem for _, problem in sorted(self._problems.items())]
        left_out = [why for _, why in sorted(self._left_out.items())]
        return Imported(**counts, left_out=left_out, problems=problems, notes=self._notes, dry_run=dry_run)

    def _rows(self) -> Iterator[tuple[int, Row]]:
        rows = (row for file in self._files for row in files.read(file, self._options))
        for number, row in enumerate(rows):
            if row.record and (context := self._options.get("context")):
                row.record.setdefault("context", context)
            yield number, row

    def _survey(self) -> None:
        """Learn the ids, the links and the unknown columns, and find what no single batch could show."""
        unknown: dict[str, None] = {}
        digests: dict[str, int] = {}
        relies: dict[str, list[str]] = {}
        headings, skipped, has_records = set[str](), Counter[str](), False
        for number, row in self._rows():
            self._total = number + 1
            self._progress("Reading", self._total, None)
            unknown |= dict.fromkeys(row.unknown)
            headings.update(row.headings)
            skipped += row.skipped
            has_records = has_records or bool(row.record or row.problem)
            if row.left_out:
                self._left_out[number] = f"{row.place}: {row.left_out}"
            with suppress(InvalidInputError):  # the check that follows reports it
                draft = drafts.Draft(parse(row.record))
                if draft.needs():
                    self._needs[number], relies[draft.id] = draft.needs(), drafts.relied_on(draft)
                if draft.record.id and "document" not in row.marks:
                    self._kinds[draft.id] = draft.record.kind
                    if digests.setdefault(draft.id, hash(draft.digest)) != hash(draft.digest):
                        row.problem = f"id: an earlier row has other content under {draft.id!r}. Give each its own id."
            if row.problem:
                self._problems[number] = f"{row.place}: {row.problem}"
        drafts.in_order(relies)
        if not has_records:
            self._problems, self._left_out = {number: f"{why}." for number, why in self._left_out.items()}, {}
        if unused := [each for each in self._options.get("columns", {}) if column_name(each) not in headings]:
            problem = next(iter(self._problems.values()), "")
            raise InvalidInputError(f"columns: no table has the heading {unused[0]!r}. {problem}".strip())
        self._notes += [f"Not stored: {sort} ({count})." for sort, count in skipped.most_common(100)]
        self._note_columns(list(unknown))

    def _note_columns(self, unknown: list[str]) -> None:
        for name in unknown[:100]:
            near = get_close_matches(name, ALL_COLUMNS - {name}, n=1, cutoff=0.75)
            self._notes.append(
                f"Column {name!r} is kept as metadata." + (f" Did you mean {near[0]!r}?" if near else "")
            )
        if len(unknown) > 100:
            self._notes.append(f"So are {len(unknown) - 100} more columns.")

    def _batches(self, ordered: bool) -> Iterator[dict[int, Row]]:
        """For writing, a batch stays open until it holds every row of the import that it links to."""
        batch: dict[int, Row] = {}
        seen, awaited, size = set[Any](), set[str](), 0
        for number, row in self._rows():
            if ordered and isinstance(id := row.record.get("id"), str):
                seen.add(id)
                awaited.discard(id)
            if number in self._problems or not row.record:
                continue
            batch[number], size = row, size + len(str(row.record))
            awaited.update(to for to in self._needs.get(number, ()) if ordered and to in self._kinds and to not in seen)
            if (len(batch) >= BATCH or size > BATCH_CHARACTERS) and not awaited:
                yield batch
                batch, size = {}, 0
        yield from [batch] if batch else []

    def _send(self, stage: str, batches: Iterator[dict[int, Row]], dry_run: bool) -> dict[str, Any]:
        counts = dict.fromkeys(("added", "revised", "unchanged", "masked"), 0)
        for batch in batches:
            numbers, rows = list(batch), list(batch.values())
            result = self._ingest(
                [row.record for row in rows],
                marks={place: row.marks for place, row in enumerate(rows) if row.marks},
                external=self._options.get("external", False),
                dry_run=dry_run,
                coming={to: self._kinds[to] for n in numbers for to in self._needs.get(n, ()) if to in self._kinds},
            )
            self._problems |= {
                numbers[place]: f"{rows[place].place}: {problem}" for place, problem in result.problems.items()
            }
            self._left_out |= {numbers[place]: f"{rows[place].place}: {why}" for place, why in result.left_out.items()}
            counts = {name: count + getattr(result, name) for name, count in counts.items()}
            self._progress(stage, numbers[-1] + 1, self._total)
        return counts
