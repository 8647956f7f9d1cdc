"""Track records: how episodes become a method's evidence, and what recall learns from them.

A track has a bounded size, so a report costs the same on a method with fifty episodes or fifty thousand.
"""

from collections.abc import Iterable
from copy import deepcopy
from datetime import datetime
from typing import Any, cast

import numpy as np

from hardwon.ledger import Change, View, difference
from hardwon.records.base import SYSTEM_PREFIX
from hardwon.records.conditions import canonical
from hardwon.records.kinds import Episode, Method
from hardwon.records.node import Node
from hardwon.records.views import TrackRecord
from hardwon.rules import statistics
from hardwon.store.base import LEARNED, Entry

Track = dict[str, Any]
BREADTH_KEPT = 20
LESSONS_KEPT = 32
REGULAR = 5
"""An actor with this many successful trials of a method is one of its regular users."""


def episode_of(node: Node) -> Episode:
    return cast("Episode", node.record)


def counts(node: Node) -> bool:
    """A quarantined episode's outcome counts. One that rests on a retracted record does not."""
    withdrawn = node.state.get("retracted") or node.state.get("undermined")
    return node.kind == "episode" and not withdrawn and node.state["outcome"] != "unknown"


def operational(node: Node) -> bool:
    """It really happened: it was neither a rehearsal nor made up."""
    content = node.content
    return content.get("stage", "operational") == "operational" and not content.get("provenance", {}).get("synthetic")


def teaches(node: Node) -> bool:
    return counts(node) and node.live and node.state["outcome"] == "success" and operational(node)


def occasion(node: Node) -> tuple[str, str]:
    """The task and the day. An episode that an earlier release stored counts on the day that it states."""
    episode = episode_of(node)
    day = node.state.get("day") or datetime.fromisoformat(node.state["began_at"]).date().isoformat()
    return canonical(episode.task or episode.headline()), day


def has_receipt(node: Node) -> bool:
    if "day" in node.state:
        return node.state.get("receipted", False)
    return "receipt" in node.content and "use_without_receipt" not in node.state.get("flags", ())


def summary(track: Track) -> TrackRecord:
    figures = {name: track.get(name, 0) for name in ("trials", "successes", "checked", "attempts", "rehearsals")}
    low, high = statistics.interval(figures["successes"], figures["trials"])
    return TrackRecord(**figures, low=low, high=high)


def resource_key(view: View, resource: str) -> str:
    return f"{SYSTEM_PREFIX}resource:{view.key(resource)[:8]}"


def _is_watched(track: Track, node: Node, first: bool) -> bool:
    """Whether an outcome bears on the alarm. A repeat does only from a regular user, or anyone could set it off."""
    if node.state.get("quarantined"):
        return False
    return first or bool(track.get("reporters", {}).get(node.state["author"], 0) >= REGULAR)


def tally(view: Change, method: Node, track: Track, node: Node, first: bool) -> None:
    """Add one episode's outcome. `first` says that it is the first attempt at its task on its day."""
    episode, success = episode_of(node), node.state["outcome"] == "success"

    def add(name: str, amount: int = 1) -> None:
        track[name] = track.get(name, 0) + amount

    if not operational(node):
        add("rehearsals")
        return
    statistics.observe(track, success, _is_watched(track, node, first))
    add("without_receipt", not has_receipt(node))
    if success:
        track["worked"] = max(track.get("worked", ""), occasion(node)[1])
    for resource, amount in episode.cost.items() if node.live else ():
        spent, key = track.setdefault("cost", {}), resource_key(view, resource)
        if key in spent or len(spent) < BREADTH_KEPT or resource in method.content.get("resource_profile", ()):
            if key not in spent and not view.get(key):  # events hold no text, so the name has a node of its own
                view.create(key, "resource", {"name": resource})
            total, runs = spent.get(key, (0, 0))
            spent[key] = [total + amount, runs + 1]
    if first:
        add("trials")
        add("successes", success)
        reporters = track.setdefault("reporters", {})
        reporters[node.state["author"]] = reporters.get(node.state["author"], 0) + success
        add("checked", node.state["access"] == "direct")
        for name, value in zip(("tasks", "days"), occasion(node), strict=True):
            if len(seen := track.setdefault(name, {})) < BREADTH_KEPT:
                seen[view.key(value)[:4]] = True  # too short to reveal the task


def methods_used(view: View, node: Node) -> list[Node]:
    return [used for used in view.many(node.targets("used")).values() if used.kind == "method"]


def knows_reporters(method: Node) -> bool:
    """A track that an earlier release kept does not, until it is next recounted."""
    track = method.state.get("track", {})
    return "without_receipt" in track or not track.get("attempts")


def count(change: Change, node: Node) -> None:
    """Add a newly counted episode to the methods that it used."""
    key, firsts = change.key("trial", *occasion(node)), []
    methods = methods_used(change, node)
    earlier = [each for each in change.find("trial", key) if counts(each)] if methods else []
    displaces_a_retry = any(each.seq > node.seq for each in earlier)  # because its outcome came late
    if displaces_a_retry or not all(map(knows_reporters, methods)):
        change.update(node.id, "counted", counted=True)
        recount(change, [method.id for method in methods])
        return
    for method in methods:
        track, lessons = deepcopy(method.state.get("track", {})), dict(method.state.get("lessons", {}))
        if operational(node) and not any(method.id in each.state.get("trial_of", ()) for each in earlier):
            firsts.append(method.id)
        tally(change, method, track, node, method.id in firsts)
        _store(change, method.id, track, lessons | ({node.id: node.seq} if teaches(node) else {}))
    _mark(change, node, firsts)


def recount(change: Change, ids: Iterable[str]) -> None:
    """Rebuild these methods' tracks and lessons from all their episodes."""
    for id in ids:
        track: Track = {}
        seen, lessons, promoted_at = set(), {}, change[id].state.get("promoted_at", 0)
        for node in change.pointing_at([id], "used"):
            if node.kind != "episode":
                continue
            firsts = [other for other in node.state.get("trial_of", ()) if other != id]
            if counts(node):
                if operational(node) and occasion(node) not in seen:
                    seen.add(occasion(node))
                    firsts.append(id)
                tally(change, change[id], track, node, id in firsts)
                if node.seq <= promoted_at:
                    track["alarm"] = 0
                if teaches(node):
                    lessons[node.id] = node.seq
            _mark(change, node, firsts)
        lessons |= {node.id: node.seq for node in drawn_on(change, change[id]) if teaches(node)}
        before = change[id].state
        _store(change, id, track, lessons)
        ready = change[id].state.get("verdict") == "ready"
        if before["status"] == "promoted" and ready != (before.get("verdict") == "ready"):
            change.update(id, "assessed", flags={"evidence_withdrawn": not ready or None})


def drawn_on(view: View, draft: Node) -> list[Node]:
    """The records that a draft was distilled from, and those linked to it since."""
    if not draft.state.get("drafted"):
        return []
    versions = view.walk([draft.id], ["supersedes"], inward=False)
    later = view.pointing_at([version.id for version in versions], "supports", "part_of")
    first = view.many(id for version in versions for id in version.targets("derived_from")).values()
    return sorted(
        {node.id: node for node in [*first, *later] if node.state.get("distilled")}.values(), key=lambda node: node.seq
    )


def teach(change: Change, id: str, episodes: Iterable[Node]) -> None:
    """Let a method be found by the tasks of episodes that are not its trials."""
    state = change[id].state
    _store(change, id, state.get("track", {}), state.get("lessons", {}) | {n.id: n.seq for n in episodes if teaches(n)})


def _mark(change: Change, node: Node, firsts: list[str]) -> None:
    change.update(node.id, "counted", counted=counts(node) and bool(node.targets("used")), trial_of=sorted(firsts))
    change.set_key(node.id, "trial", change.key("trial", *occasion(node)) if firsts and counts(node) else None)


def threshold(view: View, method: Node) -> float:
    task_class = cast("Method", method.record).task_class
    return view.policy.class_thresholds.get(task_class or "", view.policy.threshold)


def breadth(track: Track) -> int:
    return max(len(track.get("tasks", ())), len(track.get("days", ())))


def _store(change: Change, id: str, track: Track, lessons: dict[str, int]) -> None:
    old = change[id].state
    lessons = dict(sorted(lessons.items(), key=lambda lesson: lesson[1])[-LESSONS_KEPT:])
    change.update(
        id,
        "tracked",
        **difference(
            {"track": old.get("track", {}), "lessons": old.get("lessons", {})}, {"track": track, "lessons": lessons}
        ),
    )
    assess(change, id)
    if lessons != old.get("lessons", {}):
        learn(change, id)


def assess(change: Change, id: str) -> None:
    """Record the verdicts that put a method before a curator."""
    method = change[id]
    if method.state.get("erased"):
        return
    track, needed = method.state.get("track", {}), threshold(change, method)
    figures, alarm = summary(track), track.get("alarm", 0)
    ready = figures.low >= needed and breadth(track) >= change.policy.breadth
    falling = alarm >= statistics.ALARM or (alarm > 0 and method.state.get("degraded", False))
    verdict = "ready" if ready else "failing" if figures.high < needed else None
    change.update(id, "assessed", verdict=verdict, degraded=falling and method.state["status"] == "promoted")


def learn(change: Change, id: str) -> None:
    """Index a method under the tasks that it solved most recently."""
    lessons = list(change[id].state.get("lessons", ()))
    entries = change.entries([id, *lessons], 0) if lessons else {}
    own, tasks = entries.get(id), [entries[lesson] for lesson in lessons if lesson in entries]
    learned = None
    if own and tasks:
        distinct = {np.unique(task.terms).tobytes(): task for task in tasks}.values()  # repeating a task adds nothing
        vector = own.vector + np.sum([task.vector for task in distinct], axis=0)
        terms = np.concatenate([own.terms, *(np.unique(task.terms) for task in distinct)])
        learned = Entry(id, LEARNED, "", vector / np.linalg.norm(vector), terms)
    change.index(id, LEARNED, learned)
