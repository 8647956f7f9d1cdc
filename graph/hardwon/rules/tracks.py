"""Track records: how episodes become a method's evidence, and what recall learns from them.

A track has a bounded size, so a report costs the same on a method with fifty episodes or fifty thousand.
"""

from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import cast

import numpy as np

from hardwon.ledger import Change, View, difference
from hardwon.records.base import SYSTEM_PREFIX
from hardwon.records.conditions import canonical
from hardwon.records.kinds import Cost, Episode, Method
from hardwon.records.node import Node, once_per_node
from hardwon.records.state import Evidence, Verdict
from hardwon.records.track import Track, add_costs
from hardwon.records.views import TrackRecord
from hardwon.rules import rewording, statistics
from hardwon.store.base import LEARNED, Entry

BREADTH_KEPT = 20
LESSONS_KEPT = 32
REGULAR = 5
"""An actor with this many successful trials of a method is one of its regular users."""


def episode_of(node: Node) -> Episode:
    return cast("Episode", node.record)


def counts(node: Node) -> bool:
    """A quarantined episode's outcome counts. One that rests on a retracted record does not."""
    withdrawn = node.state.retracted or node.state.undermined
    return node.kind == "episode" and not withdrawn and node.state.outcome != "unknown"


def operational(node: Node) -> bool:
    """It really happened: it was neither a rehearsal nor made up."""
    content = node.content
    return content.get("stage", "operational") == "operational" and not content.get("provenance", {}).get("synthetic")


def is_checked(node: Node) -> bool:
    return node.state.checked or node.state.access == "direct"


def teaches(node: Node) -> bool:
    return counts(node) and node.live and node.state.outcome == "success" and operational(node)


def cost_of(node: Node) -> Cost:
    cost: Cost = node.content.get("cost", {}) if node.live else {}
    return cost


@once_per_node
def occasion(node: Node) -> tuple[str, str]:
    """The task and the day. An episode that an earlier release stored counts on the day that it states."""
    day = node.state.day or datetime.fromisoformat(node.state.began_at).date().isoformat()
    return canonical(node.content.get("task") or node.record.headline()), day


def task_key(view: View, node: Node) -> str:
    return view.key("task", occasion(node)[0])


def has_receipt(node: Node) -> bool:
    if node.state.day:
        return node.state.receipted
    return "receipt" in node.content and "use_without_receipt" not in node.state.flags


def summary(track: Track) -> TrackRecord:
    low, high = statistics.interval(track.successes, track.trials)
    return TrackRecord(
        trials=track.trials,
        successes=track.successes,
        checked=track.checked,
        attempts=track.attempts,
        rehearsals=track.rehearsals,
        low=low,
        high=high,
    )


def resource_key(view: View, resource: str) -> str:
    return f"{SYSTEM_PREFIX}resource:{view.key(resource)[:8]}"


def _is_watched(track: Track, node: Node, first: bool) -> bool:
    """Whether an outcome bears on the alarm. A repeat does only from a regular user, or anyone could set it off."""
    if node.state.quarantined:
        return False
    return first or track.reporters.get(node.state.author, 0) >= REGULAR


def tally(view: Change, method: Node, track: Track, node: Node, first: bool) -> None:
    """Add one episode's outcome. `first` says that it is the first attempt at its task on its day."""
    if not operational(node):
        track.rehearsals += 1
        return
    success = node.state.outcome == "success"
    statistics.observe(track, success, _is_watched(track, node, first))
    track.without_receipt = (track.without_receipt or 0) + (not has_receipt(node))
    _add_cost(view, method, track, node)
    note_occasion(view, track, node, first)
    if first:
        track.trials += 1
        track.successes += success
        track.checked += is_checked(node)


def note_occasion(view: View, track: Track, node: Node, first: bool) -> None:
    """Who reported it, on what task and when."""
    success, (task, day) = node.state.outcome == "success", occasion(node)
    if success and operational(node):
        track.last_success = max(track.last_success or date.min, date.fromisoformat(day))
    if first:
        track.reporters[node.state.author] = track.reporters.get(node.state.author, 0) + success
        for seen, value in ((track.tasks, task), (track.days, day)):
            if len(seen) < BREADTH_KEPT:
                seen[view.key(value)[:4]] = True  # too short to reveal the task


def _add_cost(change: Change, method: Node, track: Track, episode: Node) -> None:
    for resource, amount in cost_of(episode).items():
        key = resource_key(change, resource)
        if (
            key in track.cost
            or len(track.cost) < BREADTH_KEPT
            or resource in method.content.get("resource_profile", ())
        ):
            if key not in track.cost and not change.get(key):  # events hold no text, so the name has a node of its own
                change.create(key, "resource", {"name": resource})
            add_costs(track.cost, {key: [amount, 1]})


def tally_all(change: Change, method: Node, track: Track, episodes: Iterable[Node]) -> None:
    """Add those that count, once it is marked which are trials."""
    for node in episodes:
        if counts(node):
            tally(change, method, track, node, method.id in node.state.trial_of)
        if node.seq <= (method.state.promoted_at or 0):
            track.alarm = 0


def lessons_in(episodes: Iterable[Node]) -> dict[str, int]:
    return latest({node.id: node.seq for node in episodes if teaches(node)})


def latest(lessons: Mapping[str, int]) -> dict[str, int]:
    return dict(sorted(lessons.items(), key=lambda lesson: lesson[1])[-LESSONS_KEPT:])


def methods_used(view: View, node: Node) -> list[Node]:
    """With their later versions that say the same."""
    return rewording.with_later(
        view, [used for used in view.many(node.targets("used")).values() if used.kind == "method"]
    )


def uses_of(view: View, id: str) -> list[Node]:
    """What used this version, or an earlier one that says the same."""
    return view.pointing_at(rewording.earlier(view, id), "used")


def drawn_on(view: View, draft: Node) -> list[Node]:
    """The records that a draft was distilled from, and those linked to it since."""
    if not (draft.state.drafted or draft.state.written_up):
        return []
    versions = view.walk([draft.id], ["supersedes"], inward=False)
    later = view.pointing_at([version.id for version in versions], "supports", "part_of")
    first = view.many(id for version in versions for id in version.targets("derived_from")).values()
    return sorted(
        {node.id: node for node in [*first, *later] if node.state.distilled}.values(), key=lambda node: node.seq
    )


def teach(change: Change, id: str, episodes: Iterable[Node]) -> None:
    """Let a method be found by the tasks of episodes that are not its trials."""
    method = change[id]
    store(change, id, method.track, {**method.state.lessons, **lessons_in(episodes)})


def threshold(view: View, method: Node) -> float:
    task_class = cast("Method", method.record).task_class
    return view.policy.class_thresholds.get(task_class or "", view.policy.threshold)


def store(change: Change, id: str, track: Track, lessons: dict[str, int]) -> None:
    old = change[id].state
    lessons = latest(lessons)
    patch = Evidence(track=difference(old.track, track.stored()), lessons=difference(old.lessons, lessons))
    change.update(id, "tracked", patch)
    assess(change, id)
    if lessons != old.lessons:
        learn(change, id)


def assess(change: Change, id: str) -> None:
    """Record the verdicts that put a method before a curator."""
    method = change[id]
    if method.state.erased:
        return
    track, needed = method.track, threshold(change, method)
    figures, alarm = summary(track), track.alarm
    ready = figures.low >= needed and track.breadth >= change.policy.breadth
    falling = alarm >= statistics.ALARM or (alarm > 0 and method.state.degraded)
    verdict: Verdict | None = "ready" if ready else "failing" if figures.high < needed else None
    change.update(id, "assessed", Evidence(verdict=verdict, degraded=falling and method.state.status == "promoted"))


def learn(change: Change, id: str) -> None:
    """Index a method under the tasks that it solved most recently."""
    lessons = list(change[id].state.lessons)
    entries = change.entries([id, *lessons], 0) if lessons else {}
    own, tasks = entries.get(id), [entries[lesson] for lesson in lessons if lesson in entries]
    learned = None
    if own and tasks:
        distinct = {np.unique(task.terms).tobytes(): task for task in tasks}.values()  # repeating a task adds nothing
        vector = own.vector + np.sum([task.vector for task in distinct], axis=0)
        terms = np.concatenate([own.terms, *(np.unique(task.terms) for task in distinct)])
        learned = Entry(id, LEARNED, "", vector / np.linalg.norm(vector), terms)
    change.index(id, LEARNED, learned)
