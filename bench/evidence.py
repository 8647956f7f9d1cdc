"""Does the gate keep out weak methods, does the watch see a fall, and do judgments agree with what happened?"""

import random
import statistics
from collections import defaultdict
from itertools import count

from hardwon.records.track import Track
from hardwon.rules import statistics as rules

from bench.common import arguments, rows, scratch, show, store

HISTORIES, LENGTH = 1000, 200


def outcomes_to_pass(rate, rng):
    successes = 0
    for trials in range(1, LENGTH + 1):
        successes += rng.random() < rate
        if trials >= 5 and rules.lower_bound(successes, trials - successes) >= 0.6:
            return trials
    return None


def outcomes_to_alarm(steady, fallen, rng):
    """Thirty outcomes before promotion, and then two hundred, at the steady rate or the fallen one."""
    track = Track()
    for _ in range(30):
        rules.observe(track, rng.random() < steady)
    track.alarm = 0
    for number in range(1, LENGTH + 1):
        rules.observe(track, rng.random() < (fallen or steady))
        if track.alarm >= rules.ALARM:
            return number
    return None


def gate():
    rng = random.Random(0)
    weak, strong = ([outcomes_to_pass(rate, rng) for _ in range(HISTORIES)] for rate in (0.55, 0.9))
    fall, steady = ([outcomes_to_alarm(0.85, rate, rng) for _ in range(HISTORIES)] for rate in (0.4, None))
    show("A method of 0.55 passes, share of histories", sum(map(bool, weak)) / HISTORIES)
    show("A method of 0.9 passes, median outcomes", statistics.median_high(each or LENGTH for each in strong))
    show("A fall from 0.85 to 0.4 is marked, median outcomes", statistics.median_high(each or LENGTH for each in fall))
    for before, after in ((0.95, 0.7), (0.9, 0.6), (0.85, 0.6), (0.7, 0.4), (0.9, 0.1)):
        needed = [outcomes_to_alarm(before, after, rng) for _ in range(HISTORIES)]
        median = statistics.median_high(each or LENGTH + 1 for each in needed)
        show(
            f"A fall from {before} to {after}: share marked; median outcomes",
            sum(map(bool, needed)) / HISTORIES,
            median,
        )
    for rate in (0.95, 0.7):
        alarms = sum(bool(outcomes_to_alarm(rate, None, rng)) for _ in range(HISTORIES))
        show(f"False alarms at a steady {rate}, share of histories", alarms / HISTORIES)
    show("False alarms at a steady 0.85, share of histories", sum(map(bool, steady)) / HISTORIES)


def judgments(location):
    attempts = [
        (f"{row['arm']}-{row.get('task_id', row['task'])}", row)
        for name in ("alfworld_trials", "hotpotqa_episodes")
        for row in rows(f"reflexion/{name}.jsonl")
    ]
    attempts.sort(key=lambda each: each[1]["trial"])
    ids, earlier, agreed = count(), defaultdict(list), 0
    episodes = [
        {
            "kind": "episode",
            "id": f"e{next(ids)}",
            "trajectory": name,
            "task": row["task"],
            "outcome": "success" if row["success"] else "failure",
        }
        for name, row in attempts
    ]
    with scratch(location) as memory:
        for (name, row), stored in zip(attempts, memory.add_many(episodes), strict=True):
            gain = row["success"] - max(earlier[name]) if earlier[name] else None
            agreed += stored.judgment == {None: "unknown", 1: "improved", 0: "neutral", -1: "regressed"}[gain]
            earlier[name].append(row["success"])
    show("Judgments that agree with the logged outcomes", f"{agreed} of {len(attempts)}")


if __name__ == "__main__":
    gate()
    for kind in arguments(__doc__).stores:
        with store(kind) as location:
            judgments(location)
