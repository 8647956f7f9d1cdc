"""The lossless export, and its restore.

A backup is JSON Lines: a head, the events up to it, the nodes as they then stood, the receipts, and a last line with
the SHA-256 of all the lines before. The search index and the keys of titles are left out, and rebuilt.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from hashlib import sha256
from itertools import batched, groupby
from pathlib import Path
from typing import Annotated, Any

import orjson
from pydantic import Field

from hardwon.admin import auditing, reindexing
from hardwon.core import receipts
from hardwon.errors import ForbiddenError, InvalidInputError, RefusedError
from hardwon.ledger import PAGE, Change, Space, View, canonical_json, replay
from hardwon.records.kinds import KINDS
from hardwon.records.node import Node
from hardwon.records.state import State
from hardwon.records.views import Page
from hardwon.rules import tracks
from hardwon.store.base import Event, Head, ReceiptRow

FORMAT = 1
Bookmark = Annotated[
    str, Field(pattern=r"^(events|nodes|receipts) [0-9]{1,18} [0-9]{1,18} ([0-9]{1,18}|[0-9T:.+-]{32})$")
]
"""The section, the ledger position, the count of erasures, and the place in the section."""


def _nodes_at(view: View, nodes: list[Node], position: int) -> Iterator[dict[str, Any]]:
    states = replay(event for event in view.session.histories([node.id for node in nodes]) if event.seq <= position)
    for node in nodes:
        node = replace(node, state=states[node.id])
        keys = {slot: key for slot, key in node.keys.items() if slot not in ("trial", "task", "title")}
        if node.state.trial_of:  # format 1 has this one, as of the position. A restore makes the others again
            keys["trial"] = view.key("trial", *tracks.occasion(node))
        yield {
            "id": node.id,
            "seq": node.seq,
            "state": vars(node.state),
            "content": node.raw,
            "salt": node.salt,
            "keys": keys,
        }


def _section(view: View, section: str, position: int, place: str) -> tuple[list[Any], tuple[str, object] | None]:
    """The lines after a place, and the section and place from which to go on."""
    if section == "events":
        events = [event for event in view.session.events(int(place), PAGE) if event.seq <= position]
        return [{"event": list(event)} for event in events], ("events", events[-1].seq) if events else ("nodes", 0)
    if section == "nodes":
        nodes = [node for node in view.session.find(None, "", int(place), PAGE // 4) if node.seq <= position]
        lines = [{"node": node} for node in _nodes_at(view, nodes, position)]
        return lines, ("nodes", nodes[-1].seq) if nodes else ("receipts", 9999)
    rows = receipts.older_than(view.space, place)
    return [{"receipt": list(row)} for row in rows], ("receipts", rows[-1].at) if rows else None


def backup(space: Space, *, after: Bookmark | None = None) -> Page[str]:
    """A page of the lossless export's lines. All pages show the ledger position at which the first was taken."""
    with space.read() as view:
        head = view.head
        if not after:
            without_index = replace(head, pending="", model="", dimension=0, signature=[], calibration="")
            first = {"hardwon_backup": FORMAT, "head": asdict(without_index)}
            return Page[str](items=[canonical_json(first).decode()], cursor=f"events {head.seq} {head.erasures} 0")
        section, position, erasures, place = after.split()
        if (
            int(erasures) != head.erasures
            or int(position) > head.seq
            or (section != "receipts" and not place.isdigit())
        ):
            raise RefusedError("Something was erased while the backup was being taken. Take it again.")
        lines, onward = _section(view, section, int(position), place)
    cursor = onward and f"{onward[0]} {position} {erasures} {onward[1]}"
    return Page[str](items=[canonical_json(line).decode() for line in lines], cursor=cursor)


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig") as file:
        yield from filter(None, map(str.strip, file))


def _sections(path: Path) -> Iterator[tuple[str, Any]]:
    return (next(iter(orjson.loads(line).items())) for line in _lines(path))


def _checked_hash(path: Path) -> str:
    running, last = sha256(), ""
    for line in _lines(path):
        running.update(f"{last}\n".encode() if last else b"")
        last = line
    if last != closing_line(running.hexdigest()):
        raise InvalidInputError(f"{path} was cut short or edited: its last line is not its hash. Nothing was restored.")
    return running.hexdigest()


def closing_line(hash: str) -> str:
    return canonical_json({"sha256": hash}).decode()


def _node(content: dict[str, Any], state: dict[str, Any], **fields: Any) -> Node:
    return Node(raw=content, state=State.of(state), **fields)


def _load(space: Space, section: str, items: Sequence[Any]) -> None:
    """Each step can be done twice, so a restore that was interrupted can be run again."""

    def save(change: Change) -> None:
        events = [event for item in items if section == "event" and (event := Event(*item)).seq > change.head.seq]
        change.head.seq = events[-1].seq if events else change.head.seq
        nodes = [_node(**item) for item in items if section != "event"]
        change.session.save(events, nodes if section == "node" else [], nodes if section == "links" else [])

    if section == "receipt":
        space.store.put_receipts(space.name, [ReceiptRow(*item) for item in items])
    else:
        space.commit(save, unfinished=True)


_ELSE = "To bring in only its records, without their authors, standing and rulings, give --records-only."


def restore(space: Space, path: Path, dry_run: bool) -> int:
    """Give an empty space a backup's whole past, and count its records."""
    if not space.may("admin"):
        raise ForbiddenError(f"{path} is a backup, and only an admin can restore one. {_ELSE}")
    with space.read(unfinished=True) as view:
        if view.head.seq and not view.head.pending.startswith("restore"):
            raise RefusedError(
                f"{path} is a backup, and space {space.name!r} is not empty: it has records or a policy. "
                f"Restore it into a new space with --space. {_ELSE}"
            )
    first = orjson.loads(next(_lines(path)))
    if first["hardwon_backup"] != FORMAT:
        raise RefusedError(
            f"{path} has format {first['hardwon_backup']}, and this Hardwon reads {FORMAT}. Upgrade Hardwon."
        )
    pending = f"restore {_checked_hash(path)}"
    if dry_run:
        states = (State.of(item["state"]) for section, item in _sections(path) if section == "node")
        return sum(state.kind in KINDS and not state.erased for state in states)
    space.embedder(["Prove that the model works before anything is written."])

    def begin(change: Change) -> None:
        if not change.head.pending.startswith(pending) and (change.head.seq or change.head.pending):
            raise RefusedError("This space is not empty. Finish its restore from the same file, or erase it first.")
        head = replace(Head(**first["head"]), seq=change.head.seq, pending=pending)
        vars(change.head).update(vars(head))

    space.commit(begin, unfinished=True)
    links = (("links", node) for section, node in _sections(path) if section == "node")  # once all their ends exist
    for stream in (_sections(path), links):
        for section, group in groupby(stream, lambda entry: entry[0]):
            if section in ("event", "node", "links", "receipt"):
                for items in batched((item for _, item in group), PAGE):
                    _load(space, section, items)
    if problems := auditing.verify(space).problems:
        space.store.clear(space.name, index_only=False)
        raise RefusedError(f"{path} does not verify ({problems[0].id}: {problems[0].message}). Nothing was restored.")
    return reindexing.rebuild(space, pending)
