"""Files in and out. All of it goes through the verbs, so it works on a server too."""

from abc import abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Unpack

from hardwon.exchange.options import Exported, Imported, Options, Progress, Table
from hardwon.verbs import Verbs

Format = Literal["jsonl", "skills", "turtle", "jsonld", "csv"]


class Files(Verbs):
    """The parsers load on first use, so that a recall does not pay for them."""

    @property
    @abstractmethod
    def space_name(self) -> str: ...

    @abstractmethod
    def restore_backup(self, path: Path, dry_run: bool = False) -> int:
        """Restore a backup and count its records. It takes an admin and an empty space."""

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

        return export(self, self.space_name, Path(output), format, promoted_only)

    def sparql(self, query: str) -> Table:
        """Run a SELECT or ASK query over the space as RDF, with the prefixes hw: and prov:."""
        from hardwon.exchange.linked_data import select

        return select(self.space_name, self.each(past=True), query)
