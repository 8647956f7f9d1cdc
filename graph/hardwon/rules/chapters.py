"""A long history as runs of episodes, each with its own totals, so that a change reads one run and not them all."""

from collections.abc import Sequence
from itertools import batched

from hardwon.ledger import Change, View, difference
from hardwon.records.base import SYSTEM_PREFIX
from hardwon.records.node import Node
from hardwon.records.state import Chapter, Evidence
from hardwon.records.track import Track
from hardwon.rules import tracks
from hardwon.rules.breakdown import NO_TRIAL, Breakdown

SIZE = 150
LONG = 2 * SIZE
"""A history of up to so many outcomes is simply read."""
WATCHED = 100
"""The watch forgets: fourteen successes clear its highest alarm, and a dozen failures raise it."""


def _id(view: View, method: str, number: int) -> str:
    return f"{SYSTEM_PREFIX}chapter:{view.key(method)[:12]}:{number}"


def _of(view: View, method: str) -> list[Node]:
    return list(view.many(_id(view, method, number) for number in range(view[method].state.chapters)).values())


def _ids_in(chapter: Node) -> list[str]:
    places = chapter.state.episodes
    return sorted(places, key=lambda id: places[id] or 0)


def _has_outcome(node: Node) -> bool:
    """One that has none joins the last chapter when it gets one."""
    return node.state.outcome != "unknown"


def _write(change: Change, method: str, number: int, ids: Sequence[str], is_last: bool) -> None:
    """The last chapter has no totals, since each report would change them."""
    id, episodes = _id(change, method, number), [] if is_last else list(change.many(ids).values())
    old, track = (change.get(id) or change.create(id, "chapter", {})).state, Track()
    tracks.tally_all(change, change[method], track, episodes)
    members = Chapter(
        episodes=difference(old.episodes, {each: place for place, each in enumerate(ids)}),
        breakdown=difference(old.breakdown, Breakdown.of(change, method, episodes).stored()),
    )
    lessons = difference(old.lessons, tracks.lessons_in(episodes))
    change.update(id, "tallied", members, Evidence(track=difference(old.track, track.stored()), lessons=lessons))


def cut(change: Change, method: str, episodes: Sequence[Node]) -> None:
    """From all of a method's episodes, in order."""
    ids = [node.id for node in episodes if _has_outcome(node)]
    if len(ids) > LONG or change[method].state.chapters:
        runs = list(batched(ids, SIZE, strict=False))
        for number, run in enumerate(runs):
            _write(change, method, number, run, is_last=number == len(runs) - 1)
        change.update(method, "tracked", Evidence(chapters=len(runs)))


def append(change: Change, method: str, episode: Node) -> None:
    last = change[method].state.chapters - 1
    chapter = change[_id(change, method, last)]
    if len(chapter.state.episodes) < SIZE:
        change.update(chapter.id, "tallied", Chapter(episodes={episode.id: len(chapter.state.episodes)}))
        return
    _write(change, method, last, _ids_in(chapter), is_last=False)
    _write(change, method, last + 1, [episode.id], is_last=True)
    change.update(method, "tracked", Evidence(chapters=last + 2))


def revise(change: Change, method: str, episodes: Sequence[Node]) -> None:
    """Bring up to date the chapters that hold these episodes."""
    chapters, homeless = _of(change, method), {node.id: node for node in episodes}
    for number, chapter in enumerate(chapters):
        if held := homeless.keys() & chapter.state.episodes.keys():
            ids = [id for id in _ids_in(chapter) if id not in held or _has_outcome(homeless[id])]
            _write(change, method, number, ids, is_last=chapter is chapters[-1])
            for id in held:
                del homeless[id]
    for node in filter(_has_outcome, homeless.values()):
        append(change, method, node)


def totals(change: Change, method: str) -> tuple[Track, dict[str, int]]:
    """The track and the lessons. The watch for a fall depends on order, so it is run again over the last chapters."""
    chapters, track, lessons = _of(change, method), Track(), dict[str, int]()
    replayed, watched = [chapters.pop()], 0
    while chapters and watched < WATCHED:
        replayed.insert(0, chapters.pop())
        watched += replayed[0].track.attempts - replayed[0].track.unwatched
    for chapter in chapters:
        tracks.add_up(change, change[method], track, chapter.track)
        lessons |= chapter.state.lessons
    recent = change.many(id for chapter in replayed for id in _ids_in(chapter)).values()
    tracks.tally_all(change, change[method], track, recent)
    return track, lessons | tracks.lessons_in(recent)


def breakdown(view: View, method: str) -> Breakdown:
    if not (chapters := _of(view, method)):
        return Breakdown.of(view, method, tracks.uses_of(view, method))
    whole = Breakdown()
    for chapter in chapters[:-1]:
        whole.add(Breakdown(**chapter.state.breakdown, episodes=_ids_in(chapter)))
    whole.add(Breakdown.of(view, method, view.many(_ids_in(chapters[-1])).values()))
    return whole


def trials(view: View, method: str) -> list[str]:
    """Their ids, in order."""
    whole = breakdown(view, method)
    return [id for id, result in zip(whole.episodes, whole.results, strict=True) if result != NO_TRIAL]
