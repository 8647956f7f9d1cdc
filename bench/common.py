"""What the benchmarks share: the public data, scratch memories, and timing."""

import argparse
import json
import os
import secrets
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from hardwon import Memory
from hardwon.search.embedding import Embedder, choose

from tools.maven import CACHE
from tools.neo4j_server import neo4j

DATA = Path(os.environ.get("HARDWON_DATA", Path(__file__).parents[2] / "shared" / "data"))
MODEL = choose(None)
HARDWON = [sys.executable, "-m", "hardwon_api"]


def rows(name):
    if not (DATA / name).exists():
        raise SystemExit(f"There is no {DATA / name}. Set HARDWON_DATA; docs/benchmarks.md lists the data sets.")
    return [json.loads(line) for line in (DATA / name).read_text().splitlines()]


def remembering():
    """The default model with its vectors kept on disk. For measures of quality and for loading, never for timing."""
    CACHE.mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(CACHE / "quantized-vectors.db", timeout=600, check_same_thread=False)
    db.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF; CREATE TABLE IF NOT EXISTS v (text PRIMARY KEY, vector)"
    )

    def encode(texts):
        known = {
            text: row[0]
            for text in texts
            if (row := db.execute("SELECT vector FROM v WHERE text=?", (text,)).fetchone())
        }
        if missing := [text for text in dict.fromkeys(texts) if text not in known]:
            fresh = {text: vector.tobytes() for text, vector in zip(missing, MODEL(missing), strict=True)}
            with db:
                db.executemany("INSERT OR IGNORE INTO v VALUES (?, ?)", fresh.items())
            known |= fresh
        return [np.frombuffer(known[text], np.float32) for text in texts]

    return Embedder(MODEL.name, encode)


@contextmanager
def store(kind):
    with neo4j(heap="6g", cache="4g") if kind == "neo4j" else tempfile.TemporaryDirectory() as location:
        yield location


@contextmanager
def scratch(location, model=None):
    """A new space, which is erased afterwards."""
    with Memory.open(
        location, space=f"bench-{secrets.token_hex(4)}", actor="curator", model=model or remembering()
    ) as memory:
        try:
            yield memory
        finally:
            memory.erase(everything=True, reason="the benchmark is over")


def arguments(doc, **defaults):
    parser = argparse.ArgumentParser(description=doc)
    for name, default in ({"stores": ["embedded", "neo4j"]} | defaults).items():
        many = isinstance(default, list)
        parser.add_argument(
            f"--{name}", default=default, type=type(default[0] if many else default), nargs="+" if many else None
        )
    return parser.parse_args()


def methods(name):
    return [
        {"kind": "method", **{k: row[k] for k in ("id", "title", "text", "steps") if k in row}}
        for row in rows(f"{name}/corpus.jsonl")
    ]


def milliseconds(call, inputs):
    times = []
    for each in inputs:
        start = time.perf_counter()
        call(each)
        times.append(1000 * (time.perf_counter() - start))
    return times


def median(call, inputs):
    return statistics.median(milliseconds(call, inputs))


def in_turns(calls, inputs, warm=0):
    """Each call's median, when they take turns on each input, and at going first."""
    times = [[] for _ in calls]
    for number, each in enumerate(inputs):
        for place in np.roll(range(len(calls)), number):
            times[place] += milliseconds(calls[place], [each])
    return [statistics.median(each[warm:]) for each in times]


def auroc(positives, negatives):
    differences = np.subtract.outer(np.array(positives), np.array(negatives))
    return float((differences > 0).mean() + (differences == 0).mean() / 2)


def show(name, *figures):
    print(
        f"| {name} | " + " | ".join(f"{each:.4f}" if isinstance(each, float) else str(each) for each in figures) + " |",
        flush=True,
    )
