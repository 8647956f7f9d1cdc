"""Does recall find the right method, does it get better with reports, and does it know when it has none?"""

import random
from collections import defaultdict

import numpy as np

from bench.common import arguments, auroc, methods, rows, scratch, show, store


def split(name, seed):
    """The tasks to report and the tasks to ask. Each is a text and its right methods."""
    queries = [(row["text"], row["relevant"]) for row in rows(f"{name}/queries.jsonl")]
    random.Random(seed).shuffle(queries)
    if name == "tldr":
        return queries[:600], queries[600:], []
    by_tool = defaultdict(list)
    for text, relevant in queries:
        if len(relevant) == 1:
            by_tool[relevant[0]].append((text, relevant))
    return [
        [query for each in by_tool.values() for query in each[part]]
        for part in (slice(10), slice(10, 20), slice(20, None))
    ]


def teach(memory, tasks, actor="teacher"):
    teacher = memory.acting_as(actor, "agent")
    for text, relevant in tasks:
        teacher.report(relevant[0], "success", task=text)


def hits(memory, tasks):
    asker = memory.acting_as("asker", "agent")
    served = [([hit.id for hit in asker.recall(text).methods], set(relevant)) for text, relevant in tasks]
    return [float(np.mean([bool(relevant.intersection(ids[:k])) for ids, relevant in served])) for k in (1, 5)]


def learning(location, seed):
    for name in ("metatool", "tldr"):
        taught, asked, spare = split(name, seed)
        with scratch(location) as memory:
            memory.add_many(methods(name))
            show(f"{name}, no reports", *hits(memory, taught + asked if name == "tldr" else asked))
            teach(memory, taught)
            show(f"{name}, after reports", *hits(memory, asked))
            if spare:
                unrelated = random.Random(seed).sample(spare, 500)
                teach(memory, [(text, taught[0][1]) for text, _ in unrelated], "captor")
                show(f"{name}, then 500 unrelated successes for one method", *hits(memory, asked))


def robustness(location, seed):
    taught, asked, _ = split("metatool", seed)
    tools, rng = methods("metatool"), random.Random(seed)
    with scratch(location) as memory:
        memory.add_many(tools)
        teach(memory, [(text, [rng.choice(tools)["id"]] if rng.random() < 0.2 else right) for text, right in taught])
        show("metatool, a fifth of the reports wrong", *hits(memory, asked))
    half = {tool["id"] for tool in rng.sample(tools, len(tools) // 2)}
    with scratch(location) as memory:
        memory.add_many(tools)
        others = [task for task in asked if task[1][0] not in half]
        show("metatool, one half of the tools, no reports", *hits(memory, others))
        teach(memory, [task for task in taught if task[1][0] in half])
        show("metatool, that half, after reports on the other", *hits(memory, others))


def abstention(location, seed):
    taught, asked, _ = split("metatool", seed)
    kept = random.Random(seed).sample(tools := methods("metatool"), len(tools) // 2)
    ids = {tool["id"] for tool in kept}
    with scratch(location) as memory:
        memory.add_many(kept)
        for stage in ("no reports", "after reports"):
            packets = [(memory.acting_as("asker").recall(text), right[0]) for text, right in asked]
            sure = np.array([packet.assessment.confidence for packet, _ in packets])
            answerable = np.array([right in ids for _, right in packets])
            served = np.array([right in [hit.id for hit in packet.methods] for packet, right in packets])
            bins = np.minimum((sure * 5).astype(int), 4)
            curve = (
                f"{sure[bins == b].mean():.2f}: {served[bins == b].mean():.2f}" for b in range(5) if (bins == b).any()
            )
            show(
                f"confidence, {stage}: AUROC, then stated: served right",
                auroc(sure[answerable], sure[~answerable]),
                *curve,
            )
            teach(memory, [task for task in taught if task[1][0] in ids and stage == "no reports"])


if __name__ == "__main__":
    options = arguments(__doc__, seed=0, parts=["learning", "robustness", "abstention"])
    for kind in options.stores:
        show(kind, "hit@1", "hit@5")
        with store(kind) as location:
            for part in options.parts:
                globals()[part](location, options.seed)
