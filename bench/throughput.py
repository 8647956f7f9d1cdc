"""Recalls and reports a second, from sixteen clients through two servers on one store."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bench import corpus
from bench.common import arguments, milliseconds, show
from bench.doors import served

CLIENTS = 16


def under_load(call, clients, seconds):
    queries, end = itertools.cycle(corpus.queries(1100)), time.monotonic() + seconds

    def work(client):
        return milliseconds(
            lambda query: call(client, query), itertools.takewhile(lambda _: time.monotonic() < end, queries)
        )

    with ThreadPoolExecutor(CLIENTS) as pool:
        return [each for times in pool.map(work, clients * (CLIENTS // len(clients))) for each in times]


def measure(location, size, seconds):
    calls = {
        "recall": lambda client, query: client.recall(query),
        "report": lambda client, query: client.report("r1", "success", task=query),
    }
    with corpus.loaded(location, size) as memory, served(location, memory) as one, served(location, memory) as two:
        show(f"{size:,} records", "a second", "median ms", "p99")
        for name, call in calls.items():
            under_load(call, [one[2], two[2]], seconds / 2)
            times = under_load(call, [one[2], two[2]], seconds)
            show(name, round(len(times) / seconds), *(round(np.percentile(times, share)) for share in (50, 99)))


if __name__ == "__main__":
    options = arguments(__doc__, stores=["neo4j"], size=100_000, seconds=60)
    for kind in options.stores:
        with corpus.place(kind) as location:
            measure(location, options.size, options.seconds)
