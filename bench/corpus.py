"""A large space of real text, built once and kept in the cache.

Each record is three tldr steps. To keep loading short, its stored vector is the sum of its steps' vectors, for every
system alike. Queries and timed writes use the real model.
"""

import random
from contextlib import contextmanager, suppress
from functools import cache
from itertools import batched

import numpy as np
from hardwon import Memory
from hardwon.search.embedding import Embedder

from bench.common import MODEL, remembering, rows
from tools.maven import CACHE
from tools.neo4j_server import neo4j

HOME = CACHE / "bench"


@cache
def steps():
    pages = rows("tldr/corpus.jsonl")
    found = sorted({" ".join(step.split())[:250] for page in pages for step in page.get("steps", ())})
    return found, dict(zip(found, remembering()(found), strict=True))


def summed(texts):
    found, vectors = steps()
    return [np.sum([vectors.get(line, vectors[found[0]]) for line in text.splitlines()[:3]], axis=0) for text in texts]


SUMMED = Embedder(MODEL.name, summed)


def texts(count, seed=0):
    rng, found = random.Random(seed), steps()[0]
    starts = (rng.randrange(len(found)) for _ in range(count))
    return ["\n".join([found[start], *rng.sample(found, 2)]) for start in starts]


def queries(count, skip=0):
    """Real requests, which no system has seen."""
    return list(dict.fromkeys(row["text"] for row in rows("tldr/queries.jsonl")))[skip : skip + count]


def records(count):
    """Of each hundred: 60 methods, 30 episodes that used them, 2 warnings, an idea, and 7 claims of which 2 clash."""
    for number, text in enumerate(texts(count)):
        place, record = number % 100, {"id": f"r{number}", "kind": "method", "text": text}
        if place >= 93:
            record |= {"kind": "claim", "subject": f"s{number - (place == 99)}", "attribute": "port", "value": place}
        elif place == 92:
            record |= {"kind": "idea"}
        elif place >= 90:
            record |= {"kind": "anti_pattern", "links": [{"type": "warns_against", "to": f"r{number - 90}"}]}
        elif place >= 60:
            used = [{"type": "used", "to": f"r{number - place + place % 10}"}]
            record = {"id": record["id"], "kind": "episode", "task": text, "links": used}
            record["outcome"] = "success" if place % 3 else "failure"
        yield record


@contextmanager
def place(kind):
    HOME.mkdir(parents=True, exist_ok=True)
    if kind == "embedded":
        yield str(HOME / "embedded")
    else:
        with neo4j(HOME / "neo4j", heap="6g", cache="4g") as uri:
            yield uri


def warm(*patterns):
    """Read files into the system's cache, which an idle spell may have emptied."""
    for found in (each for pattern in patterns for each in HOME.glob(pattern)):
        for path in (each for each in [found, *found.rglob("*")] if each.is_file()):
            with suppress(FileNotFoundError), path.open("rb") as file:
                while file.read(2**24):
                    pass


def kept(location, space, fill):
    """A space that outlives the run, filled if it is not yet."""
    with Memory.open(location, space=space, actor="loader", model=SUMMED) as memory:
        if not memory.list(author="loaded"):
            fill(memory)
            memory.acting_as("loaded").add({"kind": "goal", "text": "loaded"})
    return Memory.open(location, space=space, actor="bench")


def loaded(location, size):
    def fill(memory):
        for batch in batched(records(size), 1000):
            memory.add_many(batch)

    return kept(location, f"corpus-{size}", fill)
