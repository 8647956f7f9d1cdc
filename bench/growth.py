"""Does a long history, or a crowd of near matches, slow what has nothing to do with its size?"""

import secrets
from functools import partial
from itertools import batched

import httpx2
from hardwon import Memory

from bench import corpus
from bench.common import arguments, in_turns, median, scratch, show
from bench.doors import served

TASKS = corpus.texts(100_000, "history")


def fill_history(memory, uses, size):
    """Methods with so many episodes each, and then episodes that used none."""
    memory.add_many({"kind": "method", "id": id, "text": text} for id, text in zip(uses, corpus.texts(9), strict=False))
    links = [[{"type": "used", "to": id}] for id, count in uses.items() for _ in range(count)]
    links += [[]] * (size - len(links))
    for batch in batched(enumerate(links), 2000):
        memory.add_many(
            {"kind": "episode", "id": f"e{n}", "task": TASKS[n], "outcome": "success", "links": used}
            for n, used in batch
        )
    memory.consolidate()


def fill_large(memory):
    fill_history(memory, {"few": 50, "many": 50_000}, 100_000)


def history(location):
    """Two methods in one space of 100,000 episodes, beside one in a space of 1,000."""
    with corpus.kept(location, "history", fill_large) as large, scratch(location, corpus.SUMMED) as loader:
        fill_history(loader, {"few": 50}, 1000)
        small = Memory.open(location, space=loader.space_name, actor="bench")
        cases = [(large, "few"), (large, "many"), (small, "few")]
        texts = {id: large.get(id).text.splitlines()[0].split() for id in ("few", "many")}

        def recall(memory, id, number):
            assert id in [hit.id for hit in memory.recall(f"{' '.join(texts[id][:12])} {number}").methods]

        def report(memory, id, task):
            memory.report(id, "success", task=task)

        show("Episodes of the method, and of its space", "50, 100,000", "50,000, 100,000", "50, 1,000")
        for call, inputs in ((recall, range(200)), (report, corpus.queries(50))):
            times = in_turns([partial(call, *case) for case in cases], inputs, warm=len(inputs) // 4)
            show(f"{call.__name__}, ms", *(f"{each:.1f}" for each in times))


def passes(location):
    """Each round has twenty runs of each of five new tasks."""
    with corpus.kept(location, "history", fill_large) as kept, scratch(location, corpus.SUMMED) as small:
        fill_history(small, {"few": 50}, 1000)
        spaces, times = [small, Memory.open(location, space=kept.space_name, model=corpus.SUMMED)], [[], []]
        for _ in range(6):
            tasks = corpus.texts(5, secrets.token_hex(4))
            for memory, taken in zip(spaces, times, strict=True):
                memory.consolidate()
                memory.add_many(
                    {"kind": "episode", "id": secrets.token_hex(8), "task": task, "outcome": "success"}
                    | {"actions": ["look", f"do_{letter}"]}
                    for _ in range(20)
                    for task, letter in zip(tasks, "abcde", strict=True)
                )
                taken.append(median(lambda _: memory.consolidate(), [None]))
        show("A pass over 100 new episodes on top of 1,000; of 100,000: ms", *(round(sorted(t[1:])[2]) for t in times))


def crowd(location):
    """50,000 near matches, live in another space and deprecated in this one, and one live match."""
    lines = corpus.texts(1)[0].splitlines()
    twins = [{"kind": "method", "id": f"m{n}", "text": "\n".join([*lines, f"variant {n}"])} for n in range(50_000)]
    live = {"kind": "method", "id": "live", "text": f"{lines[0]}\n{corpus.texts(1, 1)[0]}"}

    def fill(deprecated, memory):
        for batch in batched(twins, 2000):
            memory.ingest(batch, marks={place: ["deprecated"] for place in range(len(batch)) if deprecated})

    def recall(memory, number):
        assert [hit.id for hit in memory.recall(f"{lines[0]} {number}").methods] == ["live"]

    with (
        corpus.kept(location, "crowd-live", partial(fill, False)),
        corpus.kept(location, "crowd-deprecated", partial(fill, True)) as crowded,
        scratch(location, crowded.space.embedder) as lone,
    ):
        for memory in (lone, crowded):
            memory.add(live)
        times = in_turns([partial(recall, lone), partial(recall, crowded)], range(100), warm=30)
        show("The live match, with the crowd in another space; deprecated in its own: ms", *(f"{t:.1f}" for t in times))


def long_page(location):
    with corpus.kept(location, "history", fill_large) as memory, served(location, memory) as (url, token, _):
        browser = httpx2.Client(base_url=url, cookies={"hardwon_session": token}, timeout=600)
        times = (
            median(lambda p: browser.get(p).raise_for_status(), [f"record?id=many{more}"] * 3)
            for more in ("", "&past=1")
        )
        show("The console page of a method with 50,000 episodes; with its chart and history: ms", *map(round, times))


if __name__ == "__main__":
    options = arguments(__doc__, parts=["history", "passes", "crowd", "long_page"])
    for kind in options.stores:
        with corpus.place(kind) as location:
            show(kind)
            for part in options.parts:
                globals()[part](location)
