"""Finding the records that may bear on a request: by each of its windows, by name, and by being the latest."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from hardwon.core import reading
from hardwon.ledger import View
from hardwon.recall.query import Probe, Query, probes
from hardwon.recall.weights import FIT, RANKING
from hardwon.records.kinds import KINDS
from hardwon.records.node import EVER_PINNED, Node
from hardwon.rules import pitfall_keys
from hardwon.search import scoring, text, windows
from hardwon.search.scoring import Candidate, Found, Totals
from hardwon.shell import errors
from hardwon.store.base import Entry

LATEST = 64
"""How many of the newest episodes are also looked at, when more runs match about equally than a search returns."""
_SHORTEST_PREAMBLE = 60  # characters
_MOST_SENTENCES = 400
_CITED = re.compile(r"\[([^\[\]\n]{1,256})\]|\b([a-z_]+-[0-9a-f]{12})\b")
_MOST_CITED = 20


@dataclass
class Search:
    """What one window found, by lane."""

    probe: Probe
    found: dict[str, Found] = field(default_factory=dict)
    weight: float = 1.0
    """What its matches count for."""
    finds_runs: bool = True

    def rate(self, view: View, lane: str, entries: list[Entry]) -> list[Candidate]:
        """Score entries that the search did not return, as it would have."""
        if not entries:
            return []
        found = self.found[lane]
        cosines = view.calibration.similarities([float(entry.vector @ self.probe.vector) for entry in entries])
        lexical = scoring.lexical([entry.terms for entry in entries], self.probe.terms, found.weights, found.totals)
        return [Candidate(e.id, e.part, *scores) for e, *scores in zip(entries, cosines, lexical, strict=True)]

    def add(self, lane: str, candidates: list[Candidate]) -> None:
        found = self.found[lane]
        every = {(each.id, each.part): each for each in [*candidates, *found.candidates]}.values()
        self.found[lane] = found._replace(candidates=sorted(every, key=lambda each: -each.blend))


def start(view: View, query: Query) -> list[Search]:
    """A paste counts for less than its author's own words, unless those are as few as "fix this"."""
    view.check_vectors(query.probes[0].vector)
    own_words = sum(len(probe.terms) for probe in query.probes if not probe.pasted)
    pasted = RANKING.pasted if own_words > RANKING.few_words else RANKING.pasted_alone
    calibration, searches = view.calibration, []
    for probe in query.probes:
        vector = calibration.without_language(calibration.stored(probe.vector))
        searches.append(Search(probe._replace(vector=vector), weight=pasted if probe.pasted else 1.0))
    return searches


def search(view: View, searches: list[Search], wanted: Mapping[str, int]) -> None:
    for each in searches:
        lanes = {lane: count for lane, count in wanted.items() if each.finds_runs or lane != "episode"}
        each.found |= view.search(each.probe.vector, each.probe.terms, lanes)


def _own_part(view: View, query: Query, searches: list[Search]) -> str:
    """The request less the sentences that several different stored tasks have too. Empty if that tells nothing."""
    runs = (each for search in searches if "episode" in search.found for each in search.found["episode"].candidates)
    close = view.many({each.id for each in runs if each.blend >= FIT.least})
    tasks = {node.content.get("task", "") for node in close.values() if node.live} - {query.task}
    if len(tasks) < 2:
        return ""
    sentences = windows.sentences(query.task)[:_MOST_SENTENCES]
    own = " ".join(each for each in sentences if sum(each in task for task in tasks) < 2)
    shared = sum(map(len, sentences)) - len(own)
    return own if shared >= _SHORTEST_PREAMBLE and sum(word.isalpha() for word in text.words(own)) >= 2 else ""


def look_past_preamble(view: View, query: Query, searches: list[Search], wanted: Mapping[str, int]) -> list[Search]:
    """Every stored task with the same preamble would match, so runs are then found by the rest of the request alone."""
    if len(query.task) < _SHORTEST_PREAMBLE or not (own := _own_part(view, query, searches)):
        return searches
    added = start(view, replace(query, probes=probes(view.space.embedder, windows.read(own).windows)))
    search(view, added, wanted)
    for each in searches:
        if not each.probe.pasted:
            each.finds_runs = False
            each.found.pop("episode", None)
    return [*added, *searches]


def add_latest_runs(view: View, searches: list[Search], asked_for: int) -> None:
    """A search returns any of a thousand runs of one task, and the latest is the one that matters."""

    def is_crowded(found: Found | None) -> bool:
        if not found or len(found.candidates) < asked_for:
            return False
        return found.cutoff >= max(RANKING.like_task, found.candidates[0].blend - RANKING.like_run)

    if not (crowded := [each for each in searches if is_crowded(each.found.get("episode"))]):
        return
    end = 1 + (view.head.seq if view.position is None else view.position)
    best = view.many(each.found["episode"].candidates[0].id for each in crowded).values()
    # Also other runs of that very task, however long ago the last was.
    same_task = [("title", node.keys["title"]) for node in best if "title" in node.keys]
    latest = view.session.latest_entries([("kind", "episode"), *same_task], end, LATEST)
    entries = [entry for entry in latest if entry.lane == "episode"]
    for each in crowded:
        least = each.found["episode"].cutoff - RANKING.like_run
        each.add("episode", [rated for rated in each.rate(view, "episode", entries) if rated.blend >= least])


def add_openings(view: View, searches: list[Search], ids: Collection[str]) -> None:
    """The first entry of each of these methods, which says what it is for."""
    entries = [entry for entry in view.session.entries(ids, 0) if entry.lane == "method"] if ids else []
    for each in searches:
        found = {candidate.id for candidate in each.found["method"].candidates} if "method" in each.found else set()
        if missing := [entry for entry in entries if entry.id in found]:
            each.add("method", each.rate(view, "method", missing))


def in_trajectory(view: View, query: Query, searches: list[Search]) -> None:
    """A trajectory's episodes are all candidates, however little they match."""
    entries = view.session.entries([node.id for node in reading.select(view, query.filters)])
    totals = Totals(max(1, len(entries)), sum(len(entry.terms) for entry in entries), 0, 0)
    for each in searches:
        even = np.full(len(each.probe.terms), 1 / max(1, len(each.probe.terms)), np.float32)
        each.found["trajectory"] = Found([], totals, even)
        each.add("trajectory", each.rate(view, "trajectory", entries))


def names(view: View, query: Query) -> tuple[list[str], list[tuple[str, str]]]:
    """The ids that a request may hold, and the keys of its title, its error and the standing rules."""
    task = query.task.strip()
    cited = [bracketed or minted for bracketed, minted in _CITED.findall(task)[:_MOST_CITED]]
    error = pitfall_keys.error_key(view, errors.signature(task))
    return [task[:257], *cited], [("title", view.title_key(task)), ("family", error), ("pinned", EVER_PINNED)]


def named(view: View, query: Query) -> Iterator[Node]:
    """The records whose id or title the request is, whose ids it cites, or that are about its error.

    An old version leads to the current one."""
    ids, keys = names(view, query)
    view.fetch(ids, keys)
    nodes, titled = (
        list(view.many(ids).values()),
        view.find("title", dict(keys)["title"], page=query.limit, newest=True),
    )
    yield from pitfall_keys.find(view, dict(keys)["family"])
    for node in [*nodes, *islice(titled, query.limit)]:
        if node.kind in KINDS and node.state.successors:
            yield from (each for each in view.walk([node.id], ["supersedes"], inward=True) if each.live)
        elif node.kind in KINDS:
            yield node
