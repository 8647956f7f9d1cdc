"""Counting a new episode into the tracks of its methods, and counting again when an old one changes."""

from collections.abc import Collection, Iterable, Sequence
from copy import deepcopy

from hardwon.ledger import Change, View
from hardwon.records.node import Node
from hardwon.records.state import Trial, Trustworthiness
from hardwon.records.track import Track
from hardwon.rules import chapters, rewording, tracks
from hardwon.rules.tracks import counts, occasion, operational


def recount_unready(change: Change, batch: Sequence[Node]) -> set[str]:
    """Count whole the methods whose tracks cannot be added to: rewordings, and those that an earlier release kept.

    That takes in the batch's own episodes, so `count_new` must pass over these methods."""
    used = (method for node in batch if node.kind == "episode" for method in tracks.methods_used(change, node))
    reworded = {node.id for node in batch if node.kind == "method" and node.state.rewords}
    unready = reworded | {method.id for method in used if not method.track.knows_reporters}
    recount(change, sorted(unready))
    return unready


def count_new(change: Change, node: Node, counted_for: Collection[str]) -> None:
    methods = [method for method in tracks.methods_used(change, node) if method.id not in counted_for]
    for method in methods:
        if method.state.chapters:
            chapters.append(change, method.id, node.id)
    if counts(node):
        _add(change, node, methods, _other_trials(change, node) if methods else [])


def count_late(change: Change, node: Node) -> None:
    """An episode whose outcome came after it was written."""
    methods = tracks.methods_used(change, node)
    others = _other_trials(change, node) if methods else []

    def can_add_to(method: Node) -> bool:
        is_recent = not method.state.chapters or node.id in chapters.last(change, method.id).state.episodes
        return is_recent and method.track.knows_reporters

    if all(each.seq < node.seq for each in others) and all(map(can_add_to, methods)):  # else it displaces a retry
        _add(change, node, methods, others)
    else:
        recount(change, [method.id for method in methods], [node])


def _other_trials(change: Change, node: Node) -> list[Node]:
    return [each for each in change.find("trial", _key(change, "trial", node)) if counts(each)]


def _add(change: Change, node: Node, methods: list[Node], others: list[Node]) -> None:
    firsts = list(node.state.trial_of)
    for method in methods:
        track = deepcopy(method.track)
        if operational(node) and not any(method.id in each.state.trial_of for each in others):
            firsts.append(method.id)
        tracks.tally(change, method, track, node, method.id in firsts)
        tracks.store(change, method.id, track, {**method.state.lessons, **tracks.lessons_in([node])})
    _mark(change, node, firsts)


def cut_long_histories(change: Change, episodes: Iterable[Node]) -> None:
    """Once all of these have been counted."""
    used = {method.id: method for node in episodes for method in tracks.methods_used(change, node)}
    uncut = (method for method in used.values() if not method.state.chapters)
    recount(change, [each.id for each in uncut if each.track.attempts + each.track.rehearsals > chapters.LONG])


def recount(change: Change, ids: Iterable[str], changed: Sequence[Node] | None = None) -> None:
    """Rebuild these methods' tracks and lessons. Given the episodes that changed, a long history is not read whole."""
    for id in ids:
        versions = rewording.earlier(change, id)
        if change[id].state.chapters and changed is not None:
            touched = _mark_trials(change, id, _with_other_attempts(change, set(versions), changed))
            track, lessons = chapters.revise(change, id, [node.id for node in touched])
        else:
            track, lessons = _from_all_episodes(change, id)
        before = change[id].state
        tracks.store(change, id, track, lessons | tracks.lessons_in(tracks.drawn_on(change, change[versions[-1]])))
        ready = change[id].state.verdict == "ready"
        if before.status == "promoted" and ready != (before.verdict == "ready"):
            change.update(id, "assessed", Trustworthiness(flags={"evidence_withdrawn": not ready or None}))


def _from_all_episodes(change: Change, id: str) -> chapters.Totals:
    episodes, track = _mark_trials(change, id, tracks.uses_of(change, id)), Track()
    if len(episodes) > chapters.LONG:
        return chapters.cut(change, id, [node.id for node in episodes])
    tracks.tally_all(change, change[id], track, episodes)
    return track, tracks.lessons_in(episodes)


def _with_other_attempts(change: Change, versions: set[str], changed: Sequence[Node]) -> list[Node]:
    """Those that used one of these versions, with its other attempts at the same task on the same day."""
    own = [node for node in changed if not versions.isdisjoint(node.targets("used"))]
    keys = {_key(change, sort, node) for node in own for sort in ("trial", "retry")}
    others = [each for key in sorted(keys) for each in change.find("trial", key)]
    found = change.many(node.id for node in [*own, *others] if not versions.isdisjoint(node.targets("used")))
    return sorted(found.values(), key=lambda node: node.seq)


def _as_they_came(episodes: list[Node]) -> list[Node]:
    """In the ledger's order, unless other clones sent some. Then it is by time, which is the same in them all."""
    if not any(node.state.written_at for node in episodes):
        return episodes
    return sorted(episodes, key=lambda node: (node.state.written_at or node.state.recorded_at, node.id))


def _mark_trials(change: Change, id: str, uses: list[Node]) -> list[Node]:
    """Mark the first attempt on each occasion as this method's trial, and give the episodes in order."""
    episodes, seen = _as_they_came([node for node in uses if node.kind == "episode"]), set()
    for node in episodes:
        firsts = [other for other in node.state.trial_of if other != id]
        if counts(node) and operational(node) and occasion(node) not in seen:
            seen.add(occasion(node))
            firsts.append(id)
        _mark(change, node, firsts)
    return [change[node.id] for node in episodes]


def _mark(change: Change, node: Node, firsts: list[str]) -> None:
    marks = Trial(counted=counts(node) and bool(node.targets("used")), trial_of=sorted(firsts))
    set_keys(change, change.update(node.id, "counted", marks))


def _key(view: View, sort: str, node: Node) -> str:
    return view.key(sort, *occasion(node))


def set_keys(change: Change, node: Node) -> None:
    """A counted episode is found by its task and day, and a trial by its task alone too.

    Retries lie under a key of their own, so that a report need not read them."""
    sort = "trial" if node.state.trial_of else "retry"
    change.set_key(node.id, "trial", _key(change, sort, node) if node.state.counted else None)
    change.set_key(node.id, "task", tracks.task_key(change, node) if node.state.trial_of else None)
