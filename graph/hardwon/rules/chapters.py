"""A long history as runs of episodes, each with its own totals, so that a change reads one run and not them all."""

from collections.abc import Collection, Sequence
from copy import deepcopy
from itertools import batched

from hardwon.ledger import Change, View, difference
from hardwon.records.base import SYSTEM_PREFIX
from hardwon.records.node import Node
from hardwon.records.state import Chapter, Evidence
from hardwon.records.track import Track
from hardwon.rules import tracks
from hardwon.rules.breakdown import Breakdown

SIZE = 150
LONG = 2 * SIZE
"""A history of up to so many episodes is simply read."""
type Totals = tuple[Track, dict[str, int]]
"""A track, and the lessons."""


def _id(view: View, method: str, number: int) -> str:
    return f"{SYSTEM_PREFIX}chapter:{view.key(method)[:12]}:{number}"


def _of(view: View, method: str) -> list[Node]:
    return list(view.many(_id(view, method, number) for number in range(view[method].state.chapters)).values())


def last(view: View, method: str) -> Node:
    """It has no totals, since each report would change them."""
    return view[_id(view, method, view[method].state.chapters - 1)]


def _ids_in(chapter: Node) -> list[str]:
    return sorted(chapter.state.episodes, key=chapter.state.episodes.__getitem__)


def _open(change: Change, method: str, number: int, ids: Sequence[str]) -> None:
    chapter = change.get(id := _id(change, method, number)) or change.create(id, "chapter", {})
    places = difference(chapter.state.episodes, {each: place for place, each in enumerate(ids)})
    change.update(id, "tallied", Chapter(episodes=places))


def _total(change: Change, method: str, chapter: Node, before: Track) -> Node:
    """Give a full chapter what it adds to the track before it."""
    episodes, old = list(change.many(_ids_in(chapter)).values()), chapter.state
    alone, after = Track(), deepcopy(before)
    tracks.tally_all(change, change[method], after, episodes)
    for node in filter(tracks.counts, episodes):
        tracks.note_occasion(change, alone, node, method in node.state.trial_of)
    track = difference(old.track, after.since(before, alone).stored())
    lessons = difference(old.lessons, tracks.lessons_in(episodes))
    trials = difference(old.breakdown, Breakdown().add(method, episodes).stored(episodes))
    return change.update(chapter.id, "tallied", Evidence(track=track, lessons=lessons), Chapter(breakdown=trials))


def _bearing(track: Track) -> object:
    """What the totals of the next chapter depend on, but for a slight shift in the usual rate."""
    regulars = {actor for actor, successes in track.reporters.items() if successes >= tracks.REGULAR}
    return track.alarm, track.alarm and track.usual, regulars, set(track.cost)


def revise(change: Change, method: str, changed: Collection[str]) -> Totals:
    """Total again the chapters that hold these episodes, and each next one for as long as the change bears on it."""
    *full, final = _of(change, method)
    old, track, lessons, changed = Track(), Track(), dict[str, int](), set(changed)
    for chapter in full:
        is_stale = not chapter.state.episodes.keys().isdisjoint(changed) or _bearing(old) != _bearing(track)
        old.add(chapter.track, tracks.BREADTH_KEPT)
        current = _total(change, method, chapter, track) if is_stale else chapter
        track.add(current.track, tracks.BREADTH_KEPT)
        lessons |= current.state.lessons
    recent = change.many(_ids_in(final)).values()
    tracks.tally_all(change, change[method], track, recent)
    return track, lessons | tracks.lessons_in(recent)


def cut(change: Change, method: str, ids: Sequence[str]) -> Totals:
    """From all of a method's episodes, in order."""
    runs = list(batched(ids, SIZE, strict=False))
    for number, run in enumerate(runs):
        _open(change, method, number, run)
    change.update(method, "tracked", Evidence(chapters=len(runs)))
    return revise(change, method, ids)


def append(change: Change, method: str, episode: str) -> None:
    """Once the episodes before it have been counted."""
    chapter, count = last(change, method), change[method].state.chapters
    if len(chapter.state.episodes) < SIZE:
        change.update(chapter.id, "tallied", Chapter(episodes={episode: len(chapter.state.episodes)}))
        return
    before = Track()
    for earlier in _of(change, method)[:-1]:
        before.add(earlier.track, tracks.BREADTH_KEPT)
    _total(change, method, chapter, before)
    _open(change, method, count, [episode])
    change.update(method, "tracked", Evidence(chapters=count + 1))


def breakdown(view: View, method: str) -> Breakdown:
    """The past is read whole, since a chapter names its classes by episodes that may have been erased since."""
    if not view[method].state.chapters or view.position is not None:
        return Breakdown().add(method, tracks.uses_of(view, method))
    *full, final = _of(view, method)
    view.many(id for chapter in full for id in chapter.state.breakdown["named_in"])
    whole = Breakdown()
    for chapter in full:
        whole.add_stored(view, _ids_in(chapter), chapter.state.breakdown)
    return whole.add(method, view.many(_ids_in(final)).values())
