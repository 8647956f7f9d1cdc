"""Does time grow only as the job does?"""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from functools import partial
from itertools import batched, product
from pathlib import Path

import numpy as np
from hardwon import Memory
from hardwon.records.state import State
from hardwon.search import text
from hardwon.store.base import Entry
from hardwon.store.sqlite import segment
from hardwon.store.sqlite.segment import Probe, Row, Segment

from bench import corpus
from bench.common import HARDWON, MODEL, arguments, median, milliseconds, scratch, show


def seconds(call):
    return milliseconds(lambda _: call(), [None])[0] / 1000


def starting(location):
    def run(words):  # with compiled bytecode, as an installed package has
        subprocess.run(
            [*HARDWON, *words], check=True, capture_output=True, env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
        )

    recall = ["--store", location, "--space", "corpus-100000", "recall", "compress a folder"]
    show(
        "--help, then a cold recall on 100,000: ms",
        *(round(median(run, [words] * 5)) for words in (["--help"], recall)),
    )


def importing(location):
    texts = corpus.texts(1500, secrets.token_hex(4))
    with tempfile.TemporaryDirectory() as folder, scratch(location, MODEL) as memory:
        Path(folder, "a.jsonl").write_text(
            "\n".join(json.dumps({"id": f"m{n}", "text": each}) for n, each in enumerate(texts))
        )
        memory.add({"kind": "method", "text": "warm"})
        alone, whole = seconds(lambda: MODEL(texts)), seconds(lambda: memory.import_files(folder, kind="method"))
    show("Records a second: embedding alone, import; ratio", round(1500 / alone), round(1500 / whole), alone / whole)


def beside_a_writer(location):
    code = """import sys, time; from bench import corpus; from hardwon import Memory
memory = Memory.open(sys.argv[1], space='corpus-100000'); texts = corpus.texts(9999, time.time())
for number, text in enumerate(texts):
    memory.add({'kind': 'method', 'text': text}); print(flush=True); time.sleep(0.1)"""
    with (
        corpus.loaded(location, 100_000) as memory,
        subprocess.Popen([sys.executable, "-c", code, location], stdout=subprocess.PIPE) as writer,
    ):
        writer.stdout.readline()
        times = milliseconds(memory.recall, corpus.queries(900))[300:]
        writer.kill()
    show(
        "Recall while another process writes 8 a second: median, p99",
        f"{np.median(times):.1f}",
        f"{np.percentile(times, 99):.1f}",
    )


def exact_index(view, kind):
    """The entries of a kind, in segments so small that each is scanned in full."""
    ids = [node.id for node in view.find("kind", kind) if node.live]
    entries = [entry for each in batched(ids, 2000) for entry in view.session.entries(each)]
    rows = [
        Row(n, e.id, e.part, e.vector.astype(np.float16).tobytes(), e.terms.tobytes()) for n, e in enumerate(entries)
    ]
    return [Segment.build(each) for each in batched(rows, segment.EXACT_UP_TO)]


def share_kept(view, lane, depth, exact, query, vector):
    terms = text.query_terms(text.hashed(text.words(query)))
    found = view.session.search(vector, terms, {lane: depth})[lane].candidates
    best = segment.search(exact, Probe.of(vector, terms), 10).candidates
    return len({each[:2] for each in found} & {each[:2] for each in best}) / 10


def approximation(location):
    """At the depths that a recall asks for. With no words in common, the vectors alone have to find the ten."""
    vectors = MODEL(queries := corpus.queries(300))
    for size, (lane, depth) in product((10_000, 100_000), {"method": 24, "episode": 10}.items()):
        with corpus.loaded(location, size) as memory, memory.space.read() as view:
            kept = partial(share_kept, view, lane, depth, exact_index(view, lane))
            shares = (np.mean([*map(kept, words, vectors, strict=True)]) for words in (queries, [""] * len(queries)))
            show(f"{size:,}: share of the exact top ten {lane}s kept; with no words in common", *shares)


def graphs(location):
    def claims(parents):
        return [
            {
                "kind": "origin" if not each else "trace",
                "id": f"n{n}",
                "text": f"hop {n}",
                "links": [{"type": "derived_from", "to": f"n{p}"} for p in each],
            }
            for n, each in enumerate(parents)
        ]

    ladder = [[], *(each for top in range(0, 120, 3) for each in ([top], [top], [top + 1, top + 2]))]
    for name, parents in {
        "lineage of 1,000 hops": [[], *([n] for n in range(1000))],
        "lineage of 40 diamonds": ladder,
        "impact over 10,000": [[], *([n // 10] for n in range(10_000))],
    }.items():
        with scratch(location, corpus.SUMMED) as memory:
            memory.add_many(claims(parents))
            call = (
                (lambda _: memory.impact("n0").records)
                if "impact" in name
                else (lambda _: memory.lineage(f"n{len(parents) - 1}").chain)
            )
            show(f"{name}: records, ms", len(call(None)), round(median(call, range(7))))


def whole_space(location):
    for size in (10_000, 100_000):
        with corpus.loaded(location, size) as memory:
            show(
                f"{size:,}: verify, validate, groundedness, seconds",
                *(f"{seconds(call):.1f}" for call in (memory.verify, memory.validate, memory.groundedness)),
            )


def reindexing(location):
    for size in (10_000, 100_000):
        with (
            corpus.loaded(location, size),
            Memory.open(location, space=f"corpus-{size}", model=corpus.SUMMED) as memory,
        ):
            show(f"{size:,}: reindex, less the embedding, seconds", f"{seconds(memory.reindex):.0f}")


def syncing(location):
    """Half of the records are promoted methods, and half are their outcomes."""
    for size in (200, 2000):
        methods = [{"kind": "method", "id": f"m{n}", "text": each} for n, each in enumerate(corpus.texts(size // 2))]
        with (
            tempfile.TemporaryDirectory() as folder,
            scratch(location, corpus.SUMMED) as ours,
            scratch(location, corpus.SUMMED) as theirs,
        ):
            for each in ours.add_many(methods):
                ours.promote(each.id, reason="to share it", override=True)
            ours.add_many(
                {"kind": "episode", "task": m["text"], "outcome": "success", "links": [{"type": "used", "to": m["id"]}]}
                for m in methods
            )
            times = [f"{seconds(partial(memory.sync, folder)):.2f}" for memory in (ours, theirs, theirs)]
            show(f"Sync of {len(theirs.list()):,}, less the embedding: out, in, with no news, seconds", *times)


def million(location):
    """Written below the checks, with vectors that are a real step's plus noise. Measured in a process of its own."""
    folder, rng = corpus.HOME / "million", np.random.default_rng(0)
    found, vectors = corpus.steps()
    terms = [text.hashed(text.words(step)) for step in found]
    with Memory.open(folder, actor="loader") as memory:
        first = memory.add({"kind": "method", "id": "first", "text": "first"})

        def fill(change):
            state = {
                key: value
                for key, value in vars(change[first.id].state).items()
                if key not in ("kind", "digest", "recorded_at", "links")
            }
            picks, noise = rng.integers(len(found), size=(50_000, 3)), rng.normal(0, 0.02, (50_000, 384))
            for three, offset in zip(picks.tolist(), noise, strict=True):
                node = change.create(
                    f"m{change.head.seq}", "method", {"text": "\n".join(found[i] for i in three)}, State.of(state)
                )
                vector = offset + sum(vectors[found[i]] for i in three)
                change.index(
                    node.id,
                    0,
                    Entry(node.id, 0, "", vector / np.linalg.norm(vector), np.concatenate([terms[i] for i in three])),
                )

        while memory.status().records["method"] < 1_000_000:
            memory.space.commit(fill)
    subprocess.run([sys.executable, "-m", "bench.scale", "--stores", "embedded", "--parts", "_ask_million"], check=True)


def _ask_million(location):
    with Memory.open(corpus.HOME / "million") as memory:
        times = milliseconds(memory.recall, corpus.queries(300))[20:]
    peak = next(
        int(line.split()[1]) for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM")
    )
    show("1,000,000 records: median ms, peak GB", f"{np.median(times):.1f}", peak / 2**20)


if __name__ == "__main__":
    parts = [
        "starting",
        "importing",
        "beside_a_writer",
        "approximation",
        "graphs",
        "whole_space",
        "reindexing",
        "syncing",
        "million",
    ]
    options = arguments(__doc__, parts=parts)
    for kind in options.stores:
        with corpus.place(kind) as location:
            for part in (part for part in options.parts if kind == "embedded" or part != "million"):
                globals()[part](location)
