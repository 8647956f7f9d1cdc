"""A whole recall and one durable write, beside the peers and the floors, in one run."""

import secrets
import statistics
import time
from dataclasses import replace
from functools import partial

import numpy as np
from hardwon import Memory
from hardwon.ledger.kept import KeptNodes

from bench import corpus, rivals
from bench.common import MODEL, arguments, milliseconds, show

ROUNDS = 6
SECONDS = 1.5
"""For each system in each round, so that the slow ones do not take all day."""
WARMING_SECONDS = {"embedded": 5, "neo4j": 120}  # Java compiles a query's path fully only after thousands of calls


def systems(kind, location, size):
    memory = corpus.loaded(location, size)
    yield "Embedding alone", (lambda text: MODEL([text]).tolist(),) * 2
    yield (
        "Hardwon",
        (lambda query: memory.recall(query).receipt, lambda text: memory.add({"kind": "method", "text": text})),
    )
    yield (
        "Hardwon, with no nodes kept",
        (lambda query: Memory(replace(memory.space, kept=KeptNodes())).recall(query).receipt, None),
    )
    rivals_of = {
        "neo4j": {
            "Bare vector index": partial(rivals.bare_neo4j, memory),
            "Graphiti": partial(rivals.graphiti, location, size),
        },
        "embedded": {
            "Bare Chroma": partial(rivals.chroma, size),
            "LangGraph SqliteStore": partial(rivals.langgraph, size),
        }
        | {f"mem0 on {name}": partial(rivals.mem0, name.lower(), size) for name in ("FAISS", "Chroma", "Qdrant")},
    }
    yield from ((name, load()) for name, load in rivals_of[kind].items() if name not in options.without)


def sample(call, inputs, seconds=SECONDS):
    times, deadline = [], time.monotonic() + seconds
    for each in inputs:
        times += milliseconds(call, [each])
        if time.monotonic() > deadline:
            break
    return times


def measure(kind, location, size):
    contenders = dict(systems(kind, location, size))
    searches, writes = ({name: [] for name in contenders} for _ in range(2))
    for name, (search, _) in contenders.items():
        assert len(search("compress a folder")), name
        sample(search, corpus.queries(400, skip=700) * 8, WARMING_SECONDS[kind])
    for round_ in range(ROUNDS):  # in turns, so that drift in the machine's speed falls on all alike
        corpus.warm(
            *(
                ["neo4j/data/databases/neo4j/schema/index/[vf]*"]
                if kind == "neo4j"
                else ["embedded", f"*-{size}", f"*-{size}.db"]
            )
        )
        for name, (search, _) in contenders.items():
            searches[name] += sample(search, corpus.queries(100, skip=100 * round_))
    for _ in range(ROUNDS):
        fresh = corpus.texts(10, secrets.token_hex(4))
        for name, (_, write) in contenders.items():
            writes[name] += sample(write, fresh) if write else []
    show(f"{kind}, {size:,}", "search, median ms", "p99", "write, median ms")
    rounded = partial(round, ndigits=1)
    for name, times in searches.items():
        show(
            name,
            *map(str, map(rounded, (statistics.median(times), float(np.percentile(times, 99))))),
            str(rounded(statistics.median(writes[name]))) if writes[name] else "",
        )
    return {name: statistics.median(times) for name, times in searches.items()}


def plot(results, path):
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(
        1, len(results), figsize=(5.5 * len(results), 3), squeeze=False, layout="constrained"
    )
    for axis, (title, medians) in zip(axes[0], results.items(), strict=True):
        names = sorted(medians, key=medians.get, reverse=True)
        bars = axis.barh(
            names,
            [medians[name] for name in names],
            color=["#1d5fb4" if name == "Hardwon" else "#b8bcc4" for name in names],
            log=True,
        )
        axis.bar_label(bars, fmt="%.1f", padding=3)
        axis.set(title=title, xlabel="median ms for a search (log scale)", xlim=(1, 4 * max(medians.values())))
        axis.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    options, results = arguments(__doc__, sizes=[10_000, 100_000], plot="", only="measure", without=[""]), {}
    for kind in options.stores:
        with corpus.place(kind) as location:
            for size in options.sizes:
                if options.only == "load":
                    show(kind, size, *(name for name, _ in systems(kind, location, size)))
                else:
                    results[f"{kind.capitalize()}, {size:,} records"] = measure(kind, location, size)
    if options.plot:
        plot({title: each for title, each in results.items() if f" {max(options.sizes):,} " in title}, options.plot)
