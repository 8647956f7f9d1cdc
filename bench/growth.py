"""Does a long history, or a crowd of near matches, slow what has nothing to do with its size?"""

import secrets
from functools import partial
from itertools import batched

import httpx2
from hardwon import Memory
from hardwon.search import windows

from bench import corpus
from bench.common import MODEL, arguments, in_turns, median, scratch, show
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

        def retract(memory, id, number):
            memory.retract(episode := f"e{number + (50 if id == 'many' else 0)}", reason="timing")
            memory.restore(episode, reason="timing")

        calls = {
            "recall": (recall, range(200)),
            "history": (lambda memory, id, _: memory.history(id), range(12)),
            "profile": (lambda memory, id, _: memory.profile(id), range(12)),
            "compare with the first": (lambda memory, id, _: memory.compare(id, "few"), range(4)),
            "retract and restore an early episode": (retract, range(12)),
            "report": (report, corpus.queries(50)),
        }
        show("Episodes of the method, and of its space", "50, 100,000", "50,000, 100,000", "50, 1,000")
        for name, (call, inputs) in calls.items():
            times = in_turns([partial(call, *case) for case in cases], inputs, warm=len(inputs) // 4)
            show(f"{name}, ms", *(f"{each:.1f}" for each in times))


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
        time = median(lambda path: browser.get(path).raise_for_status(), ["record?id=many"] * 3)
        show("The console page of a method with 50,000 episodes: ms", round(time))


def values(location):
    """Two spaces take turns: one has 400 values for the subject already, and in the other each subject is new."""

    def claim(subject, value):
        return {"kind": "claim", "subject": subject, "attribute": "port", "value": value}

    with scratch(location, MODEL) as crowded, scratch(location, MODEL) as spread:
        crowded.add_many(claim("the api", n) for n in range(400))
        spread.add_many(claim(f"api {n}", n) for n in range(400))
        calls = [lambda n: spread.add(claim(f"api {n}", n)), lambda n: crowded.add(claim("the api", n))]
        show("A subject's first value; its 400th: ms", *(f"{t:.1f}" for t in in_turns(calls, range(400, 460), warm=10)))


def long_request(location):
    with corpus.loaded(location, 100_000) as memory:
        for length in (2_500, 25_000):
            tasks = [" ".join(corpus.queries(400, skip=30 * n))[:length] for n in range(24)]
            calls = [
                memory.recall,
                lambda task: MODEL([window.text for window in windows.read(task).windows]),
                lambda task: memory.recall(task[:60]),
            ]
            times = (f"{each:.0f}" for each in in_turns(calls, tasks, warm=4))
            show(f"A request of {length:,} characters; its windows' embeddings; a short recall: ms", *times)


if __name__ == "__main__":
    options = arguments(__doc__, parts=["history", "passes", "crowd", "long_page", "values", "long_request"])
    for kind in options.stores:
        with corpus.place(kind) as location:
            show(kind)
            for part in options.parts:
                globals()[part](location)
