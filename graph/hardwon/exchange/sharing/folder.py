"""The folder's side of a sync: read its files, merge them with a store, and write what the store says."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from hardwon.errors import InvalidInputError
from hardwon.exchange.options import MAX_DOCUMENT, Synced
from hardwon.exchange.sharing import edits, texts
from hardwon.exchange.sharing.entries import Entry, SharedErasure
from hardwon.exchange.sharing.merging import Merged

_STILL_IN_GIT = (
    "Git's history still holds the erased text, in every clone. To be rid of it there too, "
    "rewrite the history, as with git filter-repo."
)


@dataclass
class _Found:
    entries: list[Entry] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    """Where each entry came from."""
    edited: set[Path] = field(default_factory=set)
    problems: dict[Path, str] = field(default_factory=dict)


def _read(file: Path, editor: str, found: _Found) -> None:
    if file.is_symlink() or file.stat().st_size > MAX_DOCUMENT:
        raise InvalidInputError("it is a symbolic link, or too large. Remove it.")
    if (text := file.read_text("utf-8-sig")) == texts.BLANK:
        return
    entry, is_intact = texts.parse(text)
    entries = [entry]
    if not is_intact:
        entries = [*filter(None, [edits.original(file)]), edits.revision(entry, edits.committer(file) or editor)]
        found.edited.add(file)
    found.entries += entries
    found.files += [file] * len(entries)


def _write(folder: Path, entry: Entry) -> Path:
    file = folder / texts.name_of(entry)
    if file.resolve() != file:
        raise InvalidInputError(f"{file} lies behind a symbolic link, so it is not written. Remove the link.")
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(".partial")
    draft.unlink(missing_ok=True)
    draft.write_bytes(texts.text_of(entry).encode())
    return draft.replace(file)


def _sync(share: Callable[[list[Entry]], Merged], folder: Path, editor: str) -> Synced:
    found = _Found()
    for file in sorted(folder.rglob("*.yaml")):
        try:
            _read(file, editor, found)
        except (InvalidInputError, UnicodeError, OSError) as error:
            found.problems[file] = "it is not UTF-8 text." if isinstance(error, UnicodeError) else str(error)
    merged = share(found.entries)
    found.problems |= {found.files[place]: why for place, why in merged.problems.items()}
    edited, removed = found.edited - found.problems.keys(), set(merged.remove)
    from_edits = [found.entries[n] for n, file in enumerate(found.files) if file in edited and n not in removed]
    # A file that could not be read may hold someone's work, so the store's copy does not replace it.
    wanted = [each for each in [*from_edits, *merged.write] if folder / texts.name_of(each) not in found.problems]
    written = {_write(folder, entry) for entry in wanted}
    gone = (edited | {found.files[place] for place in removed}) - written
    for file in gone:
        file.write_bytes(texts.BLANK.encode())
    has_erased = merged.erased or removed or any(isinstance(each, SharedErasure) for each in merged.write)
    return Synced(
        received=merged.received,
        written=len(written),
        blanked=len(gone),
        erased=merged.erased,
        problems=[f"{file}: {why}" for file, why in sorted(found.problems.items())],
        notes=[_STILL_IN_GIT] if has_erased else [],
    )


def sync(share: Callable[[list[Entry]], Merged], folder: Path, editor: str) -> Synced:
    if folder.is_symlink():
        raise InvalidInputError(f"{folder} is a symbolic link. Name the folder itself.")
    try:
        return _sync(share, folder.resolve(), editor)
    except OSError as error:
        raise InvalidInputError(
            f"Cannot write {error.filename}: {error.strerror}. Mend that, and sync again."
        ) from None
