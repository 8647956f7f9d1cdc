"""Where the words of a record also lie with no link to it: in receipts, lacunae, feedback and spans that wait."""

import base64
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import orjson

from hardwon.core import receipts
from hardwon.core.receipts import RELATED
from hardwon.credentials import mask_text
from hardwon.ledger import Space, View
from hardwon.records.node import Node
from hardwon.store.base import ReceiptRow

_OPENING = 3
"""A text of fewer words is a copy only where it stands alone."""


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield key
            yield from _texts(item)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif value is not None:
        yield str(value)


def holds(fields: dict[str, Any], text: str) -> bool:
    """Whether any of these fields holds the text, in any case. The names of the fields themselves do not count."""
    values = list(fields.values())
    for encoded in fields.get("files", {}).values():
        with suppress(ValueError):
            values.append(base64.b64decode(encoded).decode(errors="replace"))
    wanted = text.casefold()
    return any(wanted in each.casefold() for each in _texts(values))


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.casefold()))


class _Phrases:
    """Texts to look for inside others, whatever their case and punctuation."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._by_opening: dict[tuple[str, ...], set[tuple[str, ...]]] = {}
        for words in filter(None, map(_words, texts)):
            self._by_opening.setdefault(words[:_OPENING], set()).add(words)

    def occur_in(self, text: str) -> bool:
        words = _words(text)
        if len(words) < _OPENING:
            return words in self._by_opening.get(words, ())
        return any(
            words[start : start + len(phrase)] == phrase
            for start in range(len(words) - _OPENING + 1)
            for phrase in self._by_opening.get(words[start : start + _OPENING], ())
        )


def _gaps(view: View, asked: list[ReceiptRow], phrases: _Phrases) -> list[Node]:
    tied = {id.removeprefix(RELATED) for row in asked for id in row.served if id.startswith(RELATED)}
    gaps = (node for node in view.find("kind", "lacuna") if node.state.drafted and node.content)
    return [gap for gap in gaps if gap.id in tied or phrases.occur_in(gap.content["missing"])]


def of(
    view: View, records: dict[str, Node], actor: str | None, text: str | None
) -> tuple[list[Node], list[str], list[ReceiptRow]]:
    """The lacunae and feedback that must go with these records, and the receipts as they are to be once stripped."""
    space = view.space
    tied = receipts.rows(space, served=[RELATED + id for id in records])
    led_to_them = [receipt.task for receipt in map(receipts.parse, tied) if records.keys() & receipt.used_by]
    own = (node.content.get(name, "") for node in records.values() for name in ("task", "title", "text", "intake"))
    phrases = _Phrases([*led_to_them, *own])

    def quotes(row: ReceiptRow) -> bool:
        stored = receipts.stored_text(row)
        if text and holds(stored, text):
            return True
        return phrases.occur_in(mask_text(stored.get("task", "")))

    asked = [row for row in receipts.rows(space) if quotes(row)]
    gaps = _gaps(view, asked, phrases)
    ids = [*records, *(gap.id for gap in gaps)]
    naming = receipts.rows(space, served=[*ids, *(RELATED + id for id in ids)])
    # What came of each recall is kept: it is only ids, and `impact` needs it for the other records served.
    changes = {row.id: (row, receipts.stripped(row, keep=["used_by"])) for row in [*asked, *naming]}
    for row in receipts.rows(space, actor=actor) if actor else ():
        changes[row.id] = row, receipts.stripped(row)._replace(actor="(erased)")
    notes = (note for note in view.find("kind", "note") if note.state.remark_on and note.content)
    remarks = [note.id for note in notes if note.state.remark_on in records or phrases.occur_in(note.content["text"])]
    return gaps, remarks, [after for before, after in changes.values() if after != before]


def drop_waiting_spans(space: Space, actor: str | None, text: str | None) -> None:
    if actor or text:
        rows = space.store.spans_before(space.name, actor, receipts.FOREVER)
        if text:
            rows = [row for row in rows if row.body and holds(orjson.loads(row.body), text)]
        space.store.drop_spans(space.name, rows)
