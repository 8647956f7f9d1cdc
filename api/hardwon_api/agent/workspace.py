"""The workspace. What attention picks from it is the model's context, and nothing else reaches the model."""

from dataclasses import dataclass, field
from html import escape

from hardwon.recall.token_count import tokens
from hardwon.search.text import excerpt, words

ESSENTIAL, HIGH, NORMAL, LOW = 10.0, 2.0, 1.0, 0.2
_RELEVANCE, _RECENCY = 2.0, 0.5


@dataclass(frozen=True)
class Entry:
    source: str
    text: str
    urgency: float = NORMAL


def data(source: str, text: str, urgency: float = NORMAL, length: int = 4000) -> Entry:
    """Text that is no instruction, in a fence that it cannot close."""
    return Entry(source, f"<{source}>{escape(excerpt(text, length), quote=False)}</{source}>", urgency)


@dataclass
class Workspace:
    task: str
    entries: list[Entry] = field(default_factory=list)

    def _by_salience(self) -> list[int]:
        asked = set(words(self.task))

        def salience(place: int) -> float:
            entry = self.entries[place]
            relevance = len(asked.intersection(words(entry.text))) / max(1, len(asked))
            return entry.urgency + _RELEVANCE * relevance + _RECENCY * place / len(self.entries)

        return sorted(range(len(self.entries)), key=salience, reverse=True)

    def pick(self, budget: int, attend: bool) -> list[Entry]:
        """In the order in which they came. Without attention, the latest that fit."""
        picked, room = set(), budget - tokens(self.task)
        for place in self._by_salience() if attend else reversed(range(len(self.entries))):
            cost = tokens(self.entries[place].text)
            if cost <= room:
                picked.add(place)
                room -= cost
            elif not attend:
                break
        return [entry for place, entry in enumerate(self.entries) if place in picked]
