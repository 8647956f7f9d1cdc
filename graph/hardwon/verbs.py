"""What `Memory` and the HTTP client share: the table's operations, and the verbs that are built on them."""

import asyncio
import getpass
from abc import abstractmethod
from asyncio import to_thread
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Self, Unpack

from hardwon.core import reading
from hardwon.exchange.options import (
    SHARED_FOLDER,
    Exportable,
    Exported,
    Format,
    Imported,
    Options,
    Progress,
    Rows,
    Synced,
)
from hardwon.operations.operation import Operation
from hardwon.operations.table import AwaitedTable, Table
from hardwon.records.base import Context, Time
from hardwon.records.kinds import Stage
from hardwon.records.views import Page, Stored
from hardwon.run import Run, checked


class Verbs(Table):
    """The parsers and writers of files load on first use, so that a recall does not pay for them."""

    @property
    @abstractmethod
    def space_name(self) -> str: ...

    @abstractmethod
    def restore_backup(self, path: Path, dry_run: bool = False) -> int:
        """Restore a backup and count its records. It takes an admin and an empty space."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def run(
        self,
        task: str,
        *,
        context: Context | None = None,
        trajectory: str | None = None,
        task_class: str | None = None,
        stage: Stage = "operational",
        **options: Any,
    ) -> Run:
        """Recall for a task, and report when the block ends. Other options go to `recall`."""
        details = {"context": context, "trajectory": trajectory, "task_class": task_class, "stage": stage}
        checked(**{name: value for name, value in details.items() if value is not None})
        return Run(self.recall(task, context=context, **options), self.get, self.report, details)

    def each(
        self, *, past: bool = False, as_of: Time | None = None, **filters: Unpack[reading.Filters]
    ) -> Iterator[Stored]:
        """Every record that passes the filters, fetched a page at a time."""
        after: Any = 0
        while after is not None:
            page = self.page(after=after, limit=1000, past=past, as_of=as_of, **filters)
            yield from page
            after = page.cursor

    def import_files(
        self, paths: str | Path | Iterable[str | Path], progress: Progress | None = None, **options: Unpack[Options]
    ) -> Imported:
        """Import files and folders of any known format. If a row is bad, nothing is written unless `skip_invalid`."""
        from hardwon.exchange.importing import Import

        named = [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]
        return Import(self.ingest, named, options, progress or (lambda *_: None)).run(self.restore_backup)

    def export(self, output: str | Path, format: Format | None = None, *, promoted_only: bool = False) -> Exported:
        """`jsonl` is the lossless backup. `skills` writes a folder. Left out, the suffix decides, else `jsonl`."""
        from hardwon.exchange.exporting import export

        source = Exportable(self.space_name, self.each, self.get, self.conflicts, self.changes, self.backup)
        return export(source, Path(output), format, promoted_only)

    def sync(self, folder: str | Path = SHARED_FOLDER, *, editor: str | None = None) -> Synced:
        """Write the shared records as files for git, and take in those of others. It takes an admin.

        An edit that is not yet committed is credited to `editor`, or else to the name that you are logged in under."""
        from hardwon.exchange.sharing.folder import sync

        return sync(self.share, Path(folder), editor or getpass.getuser())

    def sparql(self, query: str) -> Rows:
        """Run a SELECT or ASK query over the space as RDF, with the prefixes hw: and prov:."""
        from hardwon.exchange.formats.linked_data import select

        return select(self.space_name, self.each(past=True), query)

    def list(
        self, *, past: bool = False, as_of: Time | None = None, **filters: Unpack[reading.Filters]
    ) -> Page[Stored]:
        """Every record that passes the filters. `past` adds the superseded and the retracted."""
        return Page[Stored](items=[*self.each(past=past, as_of=as_of, **filters)])


async def _to_the_end(function: Callable[..., None], *arguments: Any) -> None:
    """Call a function in a worker thread. A cancellation is raised only once it has returned."""
    call, cancellation = asyncio.get_running_loop().run_in_executor(None, function, *arguments), None
    while not call.done():
        try:
            await asyncio.wait([call])
        except asyncio.CancelledError as error:
            cancellation = error
    if cancellation:
        raise cancellation from call.exception()
    call.result()


class AsyncVerbs(AwaitedTable):
    """The verbs of a `Memory` or a client, each awaited in a worker thread."""

    def __init__(self, sync: Verbs) -> None:
        self.sync = sync

    async def call(self, operation: Operation, arguments: dict[str, Any]) -> Any:
        return await to_thread(self.sync.call, operation, arguments)

    async def list(self, **options: Any) -> Page[Stored]:
        return await to_thread(self.sync.list, **options)

    @asynccontextmanager
    async def run(self, task: str, **options: Any) -> AsyncIterator[Run]:
        """As `Verbs.run`, but the report is sent when the block ends, so `finish` never blocks."""
        run = await to_thread(self.sync.run, task, **options)
        run.deferred = True
        try:
            yield run
        except BaseException as error:
            await _to_the_end(run.__exit__, type(error), error, None)
            raise
        await _to_the_end(run.__exit__, None, None, None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await _to_the_end(self.sync.close)
