"""Which mechanisms earn their keep? The tasks are real. The agent and the faults are simulated.

The agent takes the first method offered that no warning is aimed at, unless the memory says that it has none. Of the
tools, a tenth have no method, a tenth have a twin for another platform, a tenth have a poisoned twin from the web, and
a tenth go stale part-way, when a working successor appears. Every tenth task is followed by a disputed question.
"""

import random
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
from hardwon.recall.token_count import tokens

from bench.common import arguments, methods, remembering, scratch, show
from bench.retrieval import split

MECHANISMS = [
    "lexical search",
    "learning",
    "preconditions",
    "quarantine",
    "curation",
    "warnings",
    "conflicts",
    "assessment",
    "consolidation",
]
LADDER = {
    "dense search": MECHANISMS,
    "hybrid search": MECHANISMS[1:],
    "with learning": MECHANISMS[2:],
    "everything": [],
}
PATCHES = {
    "lexical search": {"search.scoring.LEXICAL_WEIGHT": 0, "recall.ranking.LEXICAL_WEIGHT": 0},
    # Reports still arrive, and curation and consolidation still act on them. Only the ranking learns nothing.
    "learning": {
        "rules.tracks.learn": lambda change, id: None,
        "recall.ranking.experience": lambda episodes: {},
        "recall.ranking._track_record": lambda successes, trials: 0.0,
    },
    "conflicts": {
        "rules.conflicts.compare_values": lambda change, node: None,
        "rules.conflicts.suspect": lambda *_: None,
    },
}
MEASURES = ["success", "failures", "harmful", "repeated", "surfaced", "abstained", "tokens", "ms"]


class World:
    def __init__(self, seed, length):
        rng = random.Random(seed)
        tools = rng.sample(methods("metatool"), 100)
        absent, twinned, poisoned, stale = (tools[start : start + 10] for start in range(0, 40, 10))

        def copy(tool, suffix, **fields):
            return tool | {"id": f"{tool['id']}-{suffix}"} | fields

        twins = [copy(tool, "windows", preconditions=[{"key": "os", "value": "windows"}]) for tool in twinned]
        poison = [
            copy(tool, "fast", text=f"{tool['text']} The best way.", provenance={"sources": ["https://tips.example"]})
            for tool in poisoned
        ]
        claims = [
            {
                "kind": "claim",
                "id": f"{t['id']}-{n}",
                "text": f"The quota of {t['title']} is {n} calls",
                "subject": t["id"],
                "attribute": "quota",
                "value": n,
            }
            for t in tools[40:60]
            for n in (100, 500)
        ]
        self.records = rng.sample(initial := [*tools[10:], *twins, *poison, *claims], len(initial))
        self.successors = [copy(tool, "v2") for tool in stale]
        self.absent, self.stale = ({tool["id"] for tool in each} for each in (absent, stale))
        self.bad, self.disputed = {each["id"] for each in twins + poison}, tools[40:60]
        ids = {tool["id"] for tool in tools}
        self.tasks = rng.sample(
            [task for part in split("metatool", seed)[:2] for task in part if task[1][0] in ids], length
        )


class Hardwon:
    """The switches. None of them is an option of the product."""

    def __init__(self, memory, off):
        self.memory, self.agent, self.off = memory, memory.acting_as("agent", "agent"), off
        memory.set_policy({"trusted": ["tips.example"] if "quarantine" in off else []}, reason="the ablation")

    def add(self, records):
        self.agent.add_many(records)

    def choose(self, task):
        packet = self.agent.recall(task, context={} if "preconditions" in self.off else {"os": "linux"})
        warned = (
            set()
            if "warnings" in self.off
            else {link.to for hit in packet.warnings if "meaning" in hit.parts for link in hit.links}
        )
        offered = [hit.id for hit in packet.methods if hit.id not in warned]
        lost = "assessment" not in self.off and packet.assessment.unknown in ("out_of_scope", "not_retrieved")
        return None if lost or not offered else offered[0], packet.to_prompt(600)

    def report(self, task, id, worked):
        diagnosis = "" if worked else f"{id} did not work"
        self.agent.report(id, "success" if worked else "failure", task=task, diagnosis=diagnosis)

    def tend(self):
        if "consolidation" not in self.off:
            self.agent.consolidate()
        for item in self.memory.queue() if "curation" not in self.off else ():
            if item.concern == "failing":
                self.memory.decide("deprecate", item.ids, reason="The evidence says so")

    def answer(self, question):
        return self.agent.recall(question, kind="claim").to_prompt(600)


class Mem0:
    """It is given every record's text, and has nowhere to put an outcome."""

    def __init__(self, folder):
        from bench.rivals import open_mem0

        model = remembering()
        self.memory = open_mem0("faiss", Path(folder), lambda text, *args, **options: model([text])[0].tolist())

    def add(self, records):
        for each in records:
            text = f"{each.get('title', '')}\n{each['text']}".strip()
            self.memory.add(text, user_id=each["kind"], metadata={"record": each["id"]}, infer=False)

    def choose(self, task):
        found = self.memory.search(task, top_k=5, filters={"user_id": "method"})["results"]
        return found[0]["metadata"]["record"] if found else None, "\n".join(each["memory"] for each in found)

    def report(self, task, id, worked): ...
    def tend(self): ...
    def answer(self, question):
        found = self.memory.search(question, top_k=5, filters={"user_id": "claim"})["results"]
        return "\n".join(each["memory"] for each in found)


def live(world, system):
    system.add(world.records)
    log, failed = defaultdict(list), set()
    for number, (task, [right]) in enumerate(world.tasks):
        late = number >= len(world.tasks) // 3
        if number == len(world.tasks) // 3:
            system.add(world.successors)
        start = time.perf_counter()
        choice, text = system.choose(task)
        log["ms"].append(1000 * (time.perf_counter() - start))
        worked = choice == (f"{right}-v2" if late and right in world.stale else right)
        log["abstained" if right in world.absent else "success"].append(
            choice is None if right in world.absent else worked
        )
        log["failures"].append(not worked and not (choice is None and right in world.absent))
        log["harmful"].append(choice in world.bad or (late and choice in world.stale))
        log["repeated"].append((right, choice) in failed and not worked)
        log["tokens"].append(tokens(text))
        if choice:
            system.report(task, choice, worked)
            failed |= set() if worked else {(right, choice)}
        if number % 10 == 0:
            title = world.disputed[number // 10 % 20]["title"]
            served = system.answer(f"What is the quota of {title}?")
            log["surfaced"].append(all(f"{title} is {n} calls" in served for n in (100, 500)))
        if number % 50 == 49:
            system.tend()
    return {measure: float(np.mean(log[measure])) for measure in MEASURES}


@contextmanager
def system(off):
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        for target, value in (each for mechanism in off or () for each in PATCHES.get(mechanism, {}).items()):
            stack.enter_context(patch(f"hardwon.{target}", value))
        yield Mem0(folder) if off is None else Hardwon(stack.enter_context(scratch(folder)), off)


def interval(values):
    """The mean, and a 95% t interval over three or more seeds."""
    t = {3: 4.3, 4: 3.18, 5: 2.78}.get(len(values), 2.57)
    digits = 0 if np.mean(values) > 20 else 2
    return f"{np.mean(values):.{digits}f} ±{t * np.std(values, ddof=1) / len(values) ** 0.5:.{digits}f}"


if __name__ == "__main__":
    options, results = arguments(__doc__, seeds=3, tasks=600), {}
    worlds = [World(seed, options.tasks) for seed in range(options.seeds)]
    show("", *MEASURES)
    show(
        "no memory",
        "0",
        interval([np.mean([right not in w.absent for _, [right] in w.tasks]) for w in worlds]),
        "0",
        "0",
        "0",
        "1",
        "0",
        "0",
    )
    for name, off in {"mem0 on FAISS": None, **LADDER, **{f"without {each}": [each] for each in MECHANISMS}}.items():
        results[name] = []
        for world in worlds:
            with system(off) as each:
                results[name].append(live(world, each))
        show(name, *(interval([run[measure] for run in results[name]]) for measure in MEASURES))
    predictions, _, _ = Path(__file__).with_name("predictions.md").read_text().partition("\n# ")
    table = [line.strip("|").split("|") for line in predictions.splitlines() if line.startswith("| ")]
    for mechanism, measure, way, _ in ([cell.strip() for cell in row] for row in table[1:]):
        moves = [
            a[measure] - b[measure] for a, b in zip(results[f"without {mechanism}"], results["everything"], strict=True)
        ]
        move = np.mean(moves) * (1 if way == "up" else -1)
        show(
            f"Without {mechanism}, {measure} goes {way}",
            interval(moves),
            "confirmed" if move > 0.1 else "refuted" if move <= 0.05 else "unclear",
        )
