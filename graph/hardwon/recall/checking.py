"""Checking a plan against known failures, as a whole and piece by piece."""

import re
from collections.abc import Iterator
from itertools import batched

from pydantic import Field

from hardwon import credentials
from hardwon.ledger import Space, View
from hardwon.recall import applicability, blame, candidates, expansion, prompt, selection
from hardwon.recall.findings import Hit
from hardwon.recall.query import PerSection, Query, probes
from hardwon.recall.ranking import Scored
from hardwon.recall.weights import FIT
from hardwon.records.base import Context, Words
from hardwon.records.views import Page
from hardwon.rules import pitfall_keys, tracks
from hardwon.search import text
from hardwon.search.windows import Window
from hardwon.shell import commands

_LONG_LINE = 200
_BREAK = re.compile(r"&&|\|\||;|(?<=[.!?])\s")
_CODE = re.compile(r"`([^`\n]+)`")
_RUNS_SEARCHED = 30
_MOST_LINES = 200


class Warnings(Page[Hit]):
    more: bool = Field(default=False, description="It resembles more known failures than `limit` lets through.")

    def to_prompt(self, max_tokens: int = 1500) -> str:
        """As a packet's: fenced text that fits the budget."""
        return prompt.render_warnings(self.items, self.more, max_tokens)


def _pieces(plan: str) -> Iterator[str]:
    """The model reads only so much at once, and one bad step is lost among many good ones."""
    plan = commands.without_documents(plan)
    yield from text.chunks(plan)
    for line in plan.splitlines():
        yield from text.chunks(line)
        if len(line) > _LONG_LINE:
            yield from (piece for part in _BREAK.split(line) for piece in text.chunks(part))


def _pitfalls(view: View, plan: str, context: Context) -> Iterator[Scored]:
    """By the very command, since one that is only like it may well be its fix."""
    lines = [plan, *_CODE.findall(plan)[:_MOST_LINES]]
    for way in dict.fromkeys(way for line in lines for way in pitfall_keys.ways(line)):
        for node in pitfall_keys.find(view, pitfall_keys.command_key(view, way)):
            if applicability.can_serve(node, context):
                yield Scored(node, {"same_command": 1.5}, fits=True)


def _diagnosed_failures(view: View, query: Query) -> Iterator[Scored]:
    """One is enough to warn of, without waiting for consolidation."""
    [search] = searches = candidates.start(view, query)
    candidates.search(view, searches, {"episode": _RUNS_SEARCHED})
    found = search.found["episode"].candidates if "episode" in search.found else []
    best = {each.id: each for each in reversed(found) if each.blend >= FIT.least}
    for id, node in view.many(best).items():
        is_diagnosed = node.state.outcome in ("failure", "partial") and "diagnosis" in node.content
        applies = is_diagnosed and tracks.operational(node) and applicability.can_serve(node, query.context)
        if applies and blame.repeats(query.task, tracks.episode_of(node), best[id].blend >= FIT.always):
            yield Scored(node, {"meaning": best[id].cosine, "wording": best[id].blend - best[id].cosine}, fits=True)


def _resembled(view: View, query: Query) -> Iterator[Scored]:
    warnings = selection.select(view, query, by_name=False).sections["warnings"]
    yield from warnings
    drafts = {each.node.id for each in warnings}
    yield from (each for each in _diagnosed_failures(view, query) if each.node.state.distilled not in drafts)


def check(space: Space, plan: Words, *, context: Context | None = None, limit: PerSection = 5) -> Warnings:
    """The known failures that a plan or a shell command resembles, as a whole or in any of its lines."""
    asked = credentials.mask({"plan": plan, "context": context or {}})
    with space.read() as view:
        view.check_model()
        if not any(view.session.find("kind", kind, 0, 1) for kind in ("anti_pattern", "episode")):
            return Warnings(items=[])
        best = {each.node.id: each for each in _pitfalls(view, asked["plan"], asked["context"])}
    for pieces in batched(dict.fromkeys(piece.strip() for piece in _pieces(asked["plan"])), 256):
        queries = [
            Query(probe.text, [probe], asked["context"], limit + 1, filters={"kind": "anti_pattern"}, pitfalls=False)
            for probe in probes(space.embedder, map(Window, pieces))
        ]
        with space.read_kept() as view:
            for found in (each for query in queries for each in _resembled(view, query)):
                known = best.get(found.node.id)
                if not known or (found.fits, found.score) > (known.fits, known.score):
                    best[found.node.id] = found
    ranked = sorted(best.values(), key=lambda each: (not each.fits, -each.score))
    chosen = selection.Selection(asked=asked["plan"])
    chosen.sections["warnings"] = ranked[:limit]
    with space.read_kept() as view:
        hits = expansion.expand(view, Query(asked["plan"], [], asked["context"], limit), chosen)["warnings"]
    return Warnings(items=hits, more=len(ranked) > limit)
