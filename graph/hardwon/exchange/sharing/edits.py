"""A file that someone edited, as a new version of its record."""

import subprocess
from contextlib import suppress
from pathlib import Path

from hardwon.core.drafts import Draft
from hardwon.errors import InvalidInputError
from hardwon.exchange.sharing import texts
from hardwon.exchange.sharing.entries import Entry, SharedRecord, suffix
from hardwon.ledger import digest
from hardwon.records import stored
from hardwon.records.node import ANCESTRY


def _git(file: Path, *arguments: str) -> str:
    """What it prints, or nothing where there is no git or no repository."""
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "--literal-pathspecs", "-C", str(file.parent), *arguments]
        done = subprocess.run(command, capture_output=True, check=True, timeout=60, stdin=subprocess.DEVNULL)
        return done.stdout.decode(errors="replace")
    return ""


def committer(file: Path) -> str | None:
    """Who committed the file as it stands. Every clone then credits the edit alike."""
    if _git(file, "status", "--porcelain", "--", file.name):
        return None
    return _git(file, "log", "-1", "--format=%ae", "--", file.name).strip() or None


def original(file: Path) -> Entry | None:
    """As it was written, for a clone that first meets the file after its edit."""
    for commit in _git(file, "log", "--format=%H", "--", file.name).split():
        with suppress(InvalidInputError):
            entry, is_intact = texts.parse(_git(file, "show", f"{commit}:./{file.name}"))
            if is_intact:
                return entry
    return None


def revision(edited: Entry, editor: str) -> SharedRecord:
    """Its id and its time follow from the edit, so that two clones which meet it make one version."""
    restore = "Restore the file with git."
    if not isinstance(edited, SharedRecord) or edited.kind == "episode":
        raise InvalidInputError(f"outcomes and decisions cannot be edited. {restore}")
    try:
        fields = stored.in_full(edited.kind, edited.content)
    except TypeError:
        raise InvalidInputError("its content is not laid out as a record's.") from None
    draft = Draft.of(fields | {"kind": edited.kind}, "content")
    content = {name: value for name, value in draft.content.items() if name != "provenance"}
    if edited.record.endswith(ending := suffix(edited.kind, content, "")):
        raise InvalidInputError(f"an edit must change what `content` says, and not only its links or author. {restore}")
    kept = [link for link in content.get("links", ()) if link["type"] not in ANCESTRY]
    content["links"] = [*kept, {"type": "supersedes", "to": edited.record}]
    sources = [{"uri": source.uri} for source in draft.record.provenance.sources]
    if declared := {k: v for k, v in {"sources": sources, "synthetic": draft.record.provenance.synthetic}.items() if v}:
        content["provenance"] = declared
    ref = f"{edited.kind}-{digest(editor, content)[:12]}{ending}"
    return SharedRecord(
        record=ref, kind=edited.kind, author=editor, written=edited.written, marks={"edited": True}, content=content
    )
