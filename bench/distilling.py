"""Are the drafts any good, and do they keep the curator's day short?"""

import json
import random
import re
from collections import defaultdict

import numpy as np
from hardwon.exchange.formats import conversations
from hardwon.recall.showing import body
from hardwon.recall.token_count import tokens

from bench.common import arguments, methods, remembering, rows, scratch, show, store
from bench.retrieval import split

WRITES = ("book_", "cancel_", "update_", "send_")


def _offers(top, nearest):
    """What each gives an agent to read, and the parts of it that name an action to take."""
    text = "\n".join(line for hit in top for line in [hit.title, *body(hit)])
    steps = [step for hit in top for step in hit.steps]
    optional = [pivot for hit in top for pivot in hit.decision_pivots if pivot.startswith("Some runs also needed")]
    return {
        "top method": (text, steps),
        "top method, with its optional steps": (text, steps + optional),
        "nearest successful episode": (
            json.dumps(nearest["messages"]),
            next(conversations.rows("", nearest)).record["actions"],
        ),
    }


def taubench(location, splits=60):
    runs, model = rows("taubench/episodes.jsonl"), remembering()
    hits, sizes, leaks = defaultdict(list), defaultdict(list), 0
    for seed in range(splits):
        known = set(random.Random(seed).sample(range(50), 35))
        seen = [run for run in runs if run["task_id"] in known]
        won = [run for run in seen if run["success"]]
        vectors = model([run["task"] for run in won])
        with scratch(location) as memory:
            memory.add_many(row.record for run in seen for row in conversations.rows("", run))
            memory.consolidate()
            drafts = memory.list(kind="method")
            leaks += sum(bool(re.search(r"\d{3}|[A-Z0-9]{6}", step)) for draft in drafts for step in draft.steps)
            for run in (run for run in runs if run["task_id"] not in known and run["trial"] == 0):
                if needed := [action for action in run["gold_actions"] if action.startswith(WRITES)]:
                    top = memory.recall(run["task"], kind="method", limit=1).methods
                    nearest = won[int(np.argmax(vectors @ model([run["task"]])[0]))]
                    for name, (text, named) in _offers(top, nearest).items():
                        hits[name].append(any(action in each for action in needed for each in named))
                        sizes[name].append(tokens(text))
    for name, each in hits.items():
        show(
            f"taubench, {name}: names a needed write action; mean tokens",
            float(np.mean(each)),
            round(np.mean(sizes[name])),
        )
    show("One-off arguments in steps", leaks)
    for draft in drafts:
        show(draft.title, " > ".join(draft.steps), "; ".join(draft.decision_pivots))


def reflexion(location):
    """An attempt's diagnosis is the reflection that the next attempt began with."""
    trials = defaultdict(list)
    for row in rows("reflexion/hotpotqa_episodes.jsonl"):
        if row["arm"] == "reflexion":
            trials[row["task"]].append(row)
    with scratch(location) as memory:
        retries = warned = 0
        for number in range(max(map(len, trials.values())) - 1):
            for task, attempts in trials.items():
                if (
                    len(attempts) > number + 1
                    and not attempts[number]["success"]
                    and attempts[number + 1]["reflections"]
                ):
                    memory.report(
                        None,
                        "failure",
                        task=task,
                        trajectory=attempts[0]["task_id"],
                        diagnosis=attempts[number + 1]["reflections"][-1],
                    )
                    memory.consolidate()
                    if number >= 2:
                        own = {each.id for each in memory.list(trajectory=attempts[0]["task_id"])}
                        retries += 1
                        warned += any(own & set(hit.attribution.parents) for hit in memory.recall(task).warnings[:1])
        show(
            "reflexion: retries after three failures; of those, first warned from their own diagnoses", retries, warned
        )
        show("For example", memory.list(kind="anti_pattern")[0].corrected_approach[:300])


def a_day(location):
    """Forty simulated agents report on 75 tasks each, with no curator."""
    rng, tasks = random.Random(0), [task for part in split("metatool", 0)[:2] for task in part]
    with scratch(location) as memory:
        memory.add_many(
            tool | {"preconditions": ["It is installed"], "failure_modes": ["It times out"]}
            for tool in methods("metatool")
        )
        for number, (text, right) in enumerate(rng.sample(tasks, 3000)):
            agent = memory.acting_as(f"agent-{number % 40}", "agent")
            with agent.run(text) as run:
                used = [hit.id for hit in run.packet.methods[:1]]
                worked = used == right and rng.random() < 0.95
                for id in used:
                    run.use(id)
                run.expect("worked", True)
                run.observe("worked", worked)
                run.finish("success" if worked else "failure", "" if worked else "The tool did not fit the task")
            if number % 25 == 0:
                source = {"sources": [f"https://site{rng.randrange(30)}.example/{number}"]} if number % 50 else {}
                agent.add(
                    {
                        "kind": "claim",
                        "subject": f"tool {rng.randrange(30)}",
                        "attribute": "quota",
                        "value": rng.randrange(3),
                        "provenance": source,
                    }
                )
            if number % 100 == 99:
                memory.consolidate()
        queue = memory.queue()
        show(
            "A day of 3,000 reports: decisions; records they cover",
            len(queue),
            sum(len(item.ids) for item in queue),
            ", ".join(f"{i.concern} {len(i.ids)}" for i in queue),
        )


if __name__ == "__main__":
    options = arguments(__doc__, stores=["embedded"], parts=["taubench", "reflexion", "a_day"])
    for kind in options.stores:
        with store(kind) as location:
            for part in options.parts:
                globals()[part](location)
