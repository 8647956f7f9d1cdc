"""Learning from real work: families of natural reports, pitfalls from real runs, and whether a method helps."""

import json
import random
import re
import statistics
from collections import Counter, defaultdict
from pathlib import Path

from hardwon import ToolInvocation
from hardwon.rules import statistics as rules
from hardwon.shell import commands, recoveries

from bench.common import arguments, rows, scratch, show, store

KEYS = {"wheel": "package-data", "rebase": "--theirs", "csv": "delimiter=';'", "venv": "python -m venv --clear .venv"}


def _families(location, name, reports, one_by_one):
    with scratch(location) as memory:
        family = {}
        for row in reports:
            details = {"task": row["task"], "actions": row["actions"], "diagnosis": row.get("diagnosis", "")}
            family[memory.report(None, row["outcome"], **details).id] = row["family"]
            if one_by_one:
                memory.consolidate()
        memory.consolidate()
        keys = KEYS | {row["family"]: row["key"] for row in reports if row.get("key")}
        drafts = defaultdict(list)
        for draft in memory.list(kind="method"):
            sources = [
                *draft.attribution.parents,
                *(e.id for e in memory.list(kind="episode") if draft.id in [k.to for k in e.links]),
            ]
            found = {family[id] for id in sources if id in family}
            drafts[found.pop() if len(found) == 1 else None].append(draft)
    mixed = len(drafts.pop(None, ()))
    right = sum(len(each) == 1 and keys[name] in " ".join(each[0].steps) for name, each in drafts.items())
    show(f"{name}, {'one by one' if one_by_one else 'at once'}", len(set(family.values()) - {None}), right, mixed)


def families(location):
    show("reports", "families", "one method with its key step", "drafts that mix")
    sets = {"the public set": rows("reports/reports.jsonl")}
    for path in sorted((Path(__file__).parent / "data").glob("reports-*.jsonl")):
        sets[path.stem] = [json.loads(line) for line in path.read_text().splitlines()]
    for name, reports in sets.items():
        for one_by_one in (False, True):
            _families(location, name, reports, one_by_one)


def _invocations(run):
    return [
        {
            "name": "bash",
            "arguments": {"command": call["input"]},
            "error" if call["failed"] else "result": call["output"],
        }
        for call in run["calls"]
    ]


def _is_among(served, own):
    """As the agent's own fix: the same program, with all of the served one's flags, variables and packages."""
    return any(step.program == served.program and served.marks <= step.marks for step in own)


def _replay(agent, run, tally):
    """Each call is checked before it runs, and each error recalled, against the earlier runs alone."""
    context, invocations = {"project": run["environment"]}, _invocations(run)
    calls = recoveries.calls_of(ToolInvocation(**each) for each in invocations)
    tally.update(calls=len(calls), failed=sum(call.failed for call in calls))
    for call in calls:
        if call.steps and agent.check(call.line[:20_000], context=context).items:
            tally.update(warned=1, warned_rightly=call.failed)
    for failure in recoveries.failures(calls):
        warnings = agent.recall(failure.call.output, context=context, kind="anti_pattern").warnings
        advice = " ".join(hit.corrected_approach for hit in warnings)
        served = [step for line in re.findall(r"`([^`]+)`", advice) for step in commands.steps(line)]
        right = any(_is_among(step, failure.fixes) for step in served)
        tally.update(fixed=bool(failure.fixes), served=bool(served), served_rightly=right)
        tally.update(served_where_fixed=bool(served and failure.fixes))
        if right:  # the failed calls between this one and its clean retry
            later = calls[next(n for n, each in enumerate(calls) if each is failure.call) + 1 :]
            tally.update(saved=bool(later and later[0].error))
    provenance = {"tool_invocations": invocations}
    agent.report(None, run["outcome"], task=run["task"][:900], context=context, provenance=provenance)
    agent.consolidate()


def pitfalls(location):
    runs = rows("runs/runs.jsonl")
    show("runs", "warnings", "right", "fixes served", "precision", "where a command fixed it", "recall", "calls saved")
    for name in options.halves:
        chosen, tally = {"tuned": runs[::2], "untouched": runs[1::2], "all": runs[:]}[name], Counter()
        random.Random(0).shuffle(chosen)
        with scratch(location) as memory:
            for run in chosen:
                _replay(memory.acting_as("agent", "agent"), run, tally)
        show(
            name,
            tally["warned"],
            tally["warned_rightly"] / max(1, tally["warned"]),
            tally["served"],
            tally["served_rightly"] / max(1, tally["served"]),
            tally["served_rightly"] / max(1, tally["served_where_fixed"]),
            tally["served_rightly"] / max(1, tally["fixed"]),
            (tally["warned_rightly"] + tally["saved"]) / tally["calls"],
        )


def _outcomes_to_help(rng, gain, holdout, easy_share, length=2000):
    """Tasks are easy or hard. The lot is drawn among the recalls that the method fits, whatever their mix."""
    counts = [0, 0, 0, 0]
    for number in range(1, length + 1):
        served = rng.random() >= holdout
        rate = (0.8 if rng.random() < easy_share else 0.35) + gain * served
        counts[0 if served else 2] += rng.random() < rate
        counts[1 if served else 3] += 1
        if counts[1] and counts[3] and rules.difference([counts])[1] > 0:
            return number
    return None


def effects(location):
    rng = random.Random(0)
    show(
        "holdout", "useless, called helpful", "the same on mostly easy tasks", "outcomes to show 15 points: median, 80%"
    )
    for holdout in (0.1, 0.2, 0.5):
        false = [sum(bool(_outcomes_to_help(rng, 0, holdout, easy)) for _ in range(1000)) / 1000 for easy in (0.5, 0.9)]
        needed = [_outcomes_to_help(rng, 0.15, holdout, 0.5, 10_000) or 10_000 for _ in range(500)]
        show(holdout, *false, round(statistics.median(needed)), round(statistics.quantiles(needed, n=5)[-1]))


if __name__ == "__main__":
    options = arguments(
        __doc__, stores=["embedded"], parts=["families", "pitfalls", "effects"], halves=["untouched", "all"]
    )
    for kind in options.stores:
        with store(kind) as location:
            for part in options.parts:
                globals()[part](location)
