"""Recall on what agents really send: whole tasks, pasted logs, short requests and turns that nothing answers.

The methods are the published skills. The prompts in bench/data are model-written and model-labelled. The logs and some
of the unrelated prompts are public data. Every second prompt was used for tuning, and `--half` chooses which to ask.
"""

import json
import random
from pathlib import Path

import numpy as np

from bench.common import DATA, arguments, rows, scratch, show, store

LOG = 2500
HALVES = {"tuned": slice(0, None, 2), "untouched": slice(1, None, 2), "both": slice(None)}


def own_rows(name):
    return [json.loads(line) for line in (Path(__file__).parent / "data" / f"{name}.jsonl").read_text().splitlines()]


def logs():
    """The output of each run's failed commands, where there is enough of it."""
    outputs = ("\n".join(c["output"] for c in run["calls"] if c["failed"]) for run in rows("runs/runs.jsonl"))
    found = [output[:LOG] for output in outputs if len(output) >= LOG]
    random.Random(0).shuffle(found)
    return found


def prompts(half):
    """Each set, as pairs of a text and its right methods."""
    tasks, short, foreign = own_rows("tasks"), own_rows("short"), own_rows("languages")
    public = [
        *list(dict.fromkeys(row["task"] for row in rows("taubench/episodes.jsonl")))[:30],
        *list(dict.fromkeys(row["task"] for row in rows("reflexion/hotpotqa_episodes.jsonl")))[:30],
    ]

    def after_log(asked):
        return [row | {"text": f"{log}\n\n{row['text']}"} for row, log in zip(asked, logs(), strict=False)]

    sets = {
        "whole tasks": tasks,
        "whole tasks after a log": after_log(tasks),
        "short requests": short,
        "short requests after a log": after_log(short),
        "unrelated": own_rows("unrelated") + [{"text": text} for text in public],
        "other languages": [row for row in foreign if row["relevant"]],
        "unrelated, other languages": [row for row in foreign if not row["relevant"]],
    }
    return {
        name: [(row["text"], set(row.get("relevant", ()))) for row in asked[HALVES[half]]]
        for name, asked in sets.items()
    }


def load_skills(memory):
    """Two publishers have a skill of one name, and the first is kept."""
    folders = {path.parent.name: path.parent for path in sorted((DATA / "skills").rglob("SKILL.md"), reverse=True)}
    memory.import_files(list(folders.values()))


def measure(agent, asked):
    usual = [agent.recall(text) for text, _ in asked]
    shown = [[hit.id for hit in agent.recall(text, unasked=True).methods] for text, _ in asked]
    told_to_act = float(np.mean([packet.assessment.unknown in (None, "no_evidence") for packet in usual]))
    nothing = float(np.mean([not ids for ids in shown]))
    rights = [right for _, right in asked]
    if not any(rights):
        return "", "", "", nothing, told_to_act
    first = [
        bool(packet.methods) and packet.methods[0].id in right for packet, right in zip(usual, rights, strict=True)
    ]
    found = [len(right.intersection(ids)) for ids, right in zip(shown, rights, strict=True)]
    precision = sum(found) / max(1, sum(map(len, shown)))
    return float(np.mean(first)), float(np.mean(np.array(found) > 0)), precision, nothing, told_to_act


if __name__ == "__main__":
    options = arguments(__doc__, half="untouched", models=["default"])
    for kind in options.stores:
        for model in options.models:
            show(
                f"{kind}, {model}", "prompts", "hit@1", "get a right one", "shown are right", "get none", "told to act"
            )
            with store(kind) as location, scratch(location, None if model == "default" else model) as memory:
                load_skills(memory)
                for name, asked in prompts(options.half).items():
                    show(name, len(asked), *measure(memory.acting_as("agent", "agent"), asked))
