"""Processes for test_crashes.py. Each line that one prints is an acknowledged write."""

import itertools
import json
import os
import random
import resource
import signal
import sys
import tempfile
import threading
import warnings
from pathlib import Path

from hardwon import HardwonError, Memory, RefusedError

from tests.embedder import bag_of_words


def say(*words):
    print(*words, flush=True)


def churn(memory, name):
    rng = random.Random(name)
    for number in itertools.count():
        id = f"{name}-{number}"
        say("added", memory.add({"kind": "method", "id": id, "title": f"method{id} of{id}"}).id)
        job = rng.choice(["import", "promote", "erase", "consolidate", "consolidate", "reindex"])
        if job == "import":
            with tempfile.TemporaryDirectory() as folder:
                pair = [{"kind": "claim", "id": f"{side}{id}", "text": f"{side}{id}"} for side in ("left", "right")]
                Path(folder, "pair.json").write_text(json.dumps(pair))
                memory.import_files(folder)
            say("added", f"left{id}")
        elif job == "promote":
            memory.promote(id, reason="x", override=True)
            say("promoted", id)
        elif job == "erase":
            memory.erase(id, reason="x")
            say("erased", id)
        elif job == "consolidate":
            word = id.translate(str.maketrans("0123456789-", "bcdfghjklmx"))  # digits would be blanked in the draft
            for _ in range(3):
                say("added", memory.report(None, "success", task=f"task{word} job{word} of{word}", actions=[word]).id)
            memory.consolidate()
        else:
            say("reindexing", "-")
            memory.reindex()
            say("reindexed", "-")


def race(memory, name):
    for number in range(10):
        memory.report("rollback", "success", task=f"task {number}")
    memory.revise("forked", {"text": f"by {name}"})
    try:
        memory.promote("rollback", reason="it passes")
        say("promoted")
    except RefusedError as error:
        say(str(error).partition(".")[0])


def fork(memory, name):
    """Forks while a thread writes. The children go on after the parent has closed the store, and exit as programs do."""
    warnings.simplefilter("ignore", DeprecationWarning)
    memory = Memory.open(location, space=space, actor=name)  # with the real model, which has threads of its own

    def write(prefix, count):
        for number in range(count):
            id = memory.add({"kind": "claim", "id": f"{prefix}-{number}", "text": f"{prefix} {number}"}).id
            assert memory.get(id).text == f"{prefix} {number}"
            os.write(1, f"{id}\n".encode())

    write("first", 1)
    (busy := threading.Thread(target=write, args=["thread", 10])).start()
    closed, tell = os.pipe()
    for child in "ab":
        if not os.fork():
            write(f"early-{child}", 5)
            os.read(closed, 1)
            write(f"late-{child}", 5)
            sys.exit()
    busy.join()
    memory.close()
    os.write(tell, b"ab")
    assert [os.wait()[1] for _ in "ab"] == [0, 0]


def consolidate(memory, name):
    memory.consolidate()


def fill(memory, name):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))
    for number in itertools.count():
        say(memory.add({"kind": "method", "id": f"m{number}", "title": "x", "metadata": {"bulk": "x" * 50_000}}).id)


def read_only(memory, name):
    memory.add({"kind": "claim", "text": "x"})
    memory.close()
    for path in [*Path(location).iterdir(), Path(location)]:
        path.chmod(0o555)
    os.chdir(location)
    if os.getuid() == 0:  # permissions do not bind root
        os.setuid(65534)
    Memory.open(location, space=space, actor=name, model=bag_of_words).add({"kind": "claim", "text": "y"})


if __name__ == "__main__":
    job, location, space, name = sys.argv[1:]
    try:
        if job == "migrate":
            import hardwon.store.sqlite.store  # noqa: F401

            say("ready")
        with Memory.open(location, space=space, actor=name, model=bag_of_words) as memory:
            globals().get(job, lambda *_: None)(memory, name)
    except HardwonError as error:
        say(error)
        sys.exit(1)
