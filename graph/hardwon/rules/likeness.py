"""How near a text lies to what is stored: the ground of novelty, restatement and suspicion."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from math import log1p
from typing import NamedTuple

import numpy as np

from hardwon.ledger import Change, View
from hardwon.records.base import Record
from hardwon.records.kinds import Episode
from hardwon.records.node import ANCESTRY, Node
from hardwon.records.state import Authorship
from hardwon.rules import conflicts
from hardwon.search import scoring, text, windows
from hardwon.search.calibration import Calibration
from hardwon.search.embedding import Embedder
from hardwon.store.base import LEARNED, Entry

RESTATES = 0.9
TWIN_FROM = 0.8
SUSPECT_FROM = 0.7
NEIGHBOURS = 10
_PLAIN_TASK = 120  # characters


class Near(NamedTuple):
    id: str
    cosine: float
    lexical: float

    @property
    def likeness(self) -> float:
        return float(scoring.blend(self.cosine, self.lexical))


def _windows(record: Record, passage: str) -> list[str]:
    chunks = text.chunks(passage) or [record.kind]
    if not (isinstance(record, Episode) and passage == record.task):
        return chunks
    ends = windows.ends(passage)
    if ends != [passage]:
        return list(dict.fromkeys(["\n".join(ends), ends[-1], *chunks]))
    # A short task may follow a preamble too.
    return list(dict.fromkeys([*chunks, *windows.sentences(passage)[-1:]])) if len(passage) > _PLAIN_TASK else chunks


def _pieces(record: Record) -> list[str]:
    """The opening of each passage, and then the rest of each. An episode's first two are its task and its account."""
    title = text.split_identifiers(record.title)
    passages = [_windows(record, passage) for passage in record.model_copy(update={"title": title}).passages()]
    later = [f"{title[:100]}\n{piece}" for _, *rest in passages for piece in rest]
    return [first for first, *_ in passages] + later or [record.kind]


def entries(embedder: Embedder, records: Sequence[tuple[str, Record]]) -> dict[str, list[Entry]]:
    """What the index holds for each record. Tags and a chosen id find it too."""
    pieces = [(id, record, part, piece) for id, record in records for part, piece in enumerate(_pieces(record))]
    vectors = embedder([piece for *_, piece in pieces]) if pieces else np.zeros((0, 0), np.float32)
    found: dict[str, list[Entry]] = {}
    for (id, record, part, piece), vector in zip(pieces, vectors, strict=True):
        terms = text.words(piece)
        if part == 0 and record.kind != "episode":
            named = text.words(" ".join([*record.tags, "" if text.is_minted(id) else id]))
            terms += [word for word in named if word not in terms]
        found.setdefault(id, []).append(Entry(id, part, "", vector, text.hashed(terms)))
    return found


def as_stored(calibration: Calibration, entry: Entry) -> Entry:
    return entry._replace(vector=calibration.stored(entry.vector))


def nearest(view: View, entry: Entry, lanes: Iterable[str], count: int = NEIGHBOURS) -> list[Near]:
    """The records most like an entry, itself aside."""
    vector = view.calibration.without_language(entry.vector)
    found = view.search(vector, text.query_terms(entry.terms), dict.fromkeys(lanes, 2 * count))
    candidates = (each for lane in found.values() for each in lane.candidates if each.part > LEARNED)
    near = sorted((Near(each.id, each.cosine, each.lexical) for each in candidates), key=lambda each: each.likeness)
    return sorted({each.id: each for each in near if each.id != entry.id}.values(), key=lambda n: -n.likeness)[:count]


def nearest_in_batch(batch: Sequence[Entry]) -> list[list[Near]]:
    """For each entry, the earlier ones most like it."""
    vectors = np.array([entry.vector for entry in batch])
    rows = (vectors[:place] @ vector for place, vector in enumerate(vectors))
    return [[Near(batch[i].id, float(row[i]), 0.0) for i in np.argsort(-row)[:NEIGHBOURS]] for row in rows]


def novelty(near: Sequence[Near]) -> float:
    """0 for a repeat, towards 1 for new ground: the cosine distance to the nearest idea."""
    nearest = max((each.cosine for each in near), default=0.0)
    return 0.0 if nearest > 0.995 else round(1 - max(0.0, nearest), 4)


def descent(node: Node, earlier: Node, near: Near) -> float:
    """How likely it is that a record restates an earlier one: more so with a like headline, and soon after it."""
    one, other = (set(text.words(each.headline)) for each in (node, earlier))
    times = [datetime.fromisoformat(each.state.began_at) for each in (node, earlier)]
    return (
        near.likeness
        + 0.4 * len(one & other) / max(1, len(one), len(other))
        - 0.02 * log1p(abs(times[0] - times[1]).days)
    )


def _names(record: Record) -> set[str]:
    return {word for word in text.words(f"{record.title} {record.body()}") if any(map(str.isdigit, word))}


def compare(change: Change, node: Node, near: Sequence[Near]) -> None:
    """Raise a suspicion against a near twin that says the opposite, or note an earlier record that it restates."""
    close = {each.id: each.cosine for each in near if each.cosine >= SUSPECT_FROM}
    others = [other for other in change.many(close).values() if other.live and other.seq < node.seq]
    if not (others and node.live) or node.kind == "objection":
        return
    said = conflicts.statement(node.record)
    peers = [other for other in others if other.kind == node.kind]
    opposed = [other for other in peers if conflicts.seem_to_contradict(said, conflicts.statement(other.record))]
    conflicts.suspect(change, node, opposed)
    if node.targets(*ANCESTRY) or change[node.id].state.conflicts or opposed:
        return
    for other in sorted(others, key=lambda other: other.seq):
        same = close[other.id] >= RESTATES and _names(other.record) == _names(node.record)
        # Repeating oneself takes no one's credit, but two copies of a method split its evidence.
        matters = other.state.originator != node.state.originator or node.state.status
        if (
            same
            and matters
            and other.id not in node.targets("supports")
            and conflicts.overlap(node.record, other.record)
        ):
            change.update(node.id, "compared", Authorship(restates=other.id))
            return
