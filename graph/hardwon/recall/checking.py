"""Checking a plan against known failures, as a whole and piece by piece."""

import re
from collections.abc import Iterator
from itertools import batched

from pydantic import Field

from hardwon import credentials
from hardwon.ledger import Space
from hardwon.recall import expansion, prompt, selection
from hardwon.recall.findings import Hit
from hardwon.recall.query import PerSection, Query, probes
from hardwon.recall.ranking import Scored
from hardwon.records.base import Context, Words
from hardwon.records.views import Page
from hardwon.search import text
from hardwon.search.windows import Window

_LONG_LINE = 200
_BREAK = re.compile(r"&&|\|\||;|(?<=[.!?])\s")


class Warnings(Page[Hit]):
    more: bool = Field(default=False, description="It resembles more known failures than `limit` lets through.")

    def to_prompt(self, max_tokens: int = 1500) -> str:
        """As a packet's: fenced text that fits the budget."""
        return prompt.render_warnings(self.items, self.more, max_tokens)


def _pieces(plan: str) -> Iterator[str]:
    """The model reads only so much at once, and one bad step is lost among many good ones."""
    yield from text.chunks(plan)
    for line in plan.splitlines():
        yield from text.chunks(line)
        if len(line) > _LONG_LINE:
            yield from (piece for part in _BREAK.split(line) for piece in text.chunks(part))


def check(space: Space, plan: Words, *, context: Context | None = None, limit: PerSection = 5) -> Warnings:
    """The known failures that a plan resembles, as a whole or in any of its lines."""
    asked = credentials.mask({"plan": plan, "context": context or {}})
    with space.read() as view:
        view.check_model()
        if not view.session.count("kind", "anti_pattern"):
            return Warnings(items=[])
    best: dict[str, Scored] = {}
    for pieces in batched(dict.fromkeys(piece.strip() for piece in _pieces(asked["plan"])), 256):
        queries = [
            Query(probe.text, [probe], asked["context"], limit + 1, filters={"kind": "anti_pattern"})
            for probe in probes(space.embedder, map(Window, pieces))
        ]
        with space.read() as view:
            selections = (selection.select(view, query, by_name=False) for query in queries)
            for found in (each for chosen in selections for each in chosen.sections["warnings"]):
                if found.node.id not in best or (found.fits, found.score) > (
                    best[found.node.id].fits,
                    best[found.node.id].score,
                ):
                    best[found.node.id] = found
    ranked = sorted(best.values(), key=lambda each: -each.score)
    chosen = selection.Selection()
    chosen.sections["warnings"] = ranked[:limit]
    with space.read() as view:
        return Warnings(items=expansion.expand(view, queries[0], chosen)["warnings"], more=len(ranked) > limit)
