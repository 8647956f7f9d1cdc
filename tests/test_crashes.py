"""Kills, races and broken disks. `make crash` runs many more rounds."""

import os
import random
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress

import pytest
from hardwon import HardwonError, Memory, UnavailableError
from hardwon_api import Client

from tests.embedder import bag_of_words
from tests.helpers import ROLLBACK, ROOT, TASK, claim, ids, method, run_cypher, serving, wait_for
from tools.neo4j_server import NoNeo4jError, Server

pytestmark = pytest.mark.slow
ROUNDS = int(os.environ.get("CRASH_ROUNDS", 4))


def worker(job, location, space, name, **options):
    command = [sys.executable, "-m", "tests.workers", job, location, space, str(name)]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, **options)


def test_a_writer_killed_at_any_moment_loses_nothing_and_leaves_nothing_half_done(location, opened):
    rng = random.Random(0)
    for round_ in range(ROUNDS):
        if round_ % 20 == 0:
            memory = opened(location, model=bag_of_words)
        with worker("churn", location, memory.space_name, round_) as process:
            first = process.stdout.readline()
            time.sleep(rng.uniform(0, 1.5))
            process.kill()
            lines = [line.split() for line in [first, *process.stdout] if line.endswith("\n")]
        assert process.returncode == -signal.SIGKILL
        if lines[-1] == ["reindexing", "-"]:
            memory.reindex()
        assert memory.verify().ok
        for verb, id in lines:
            if verb in ("added", "promoted", "erased"):
                stored = memory.get(id)
                assert stored.erased or verb == "added" or stored.status == verb
        present = set(ids(memory.list(kind="claim")))
        assert all(id.replace("left", "right") in present and id.replace("right", "left") in present for id in present)
        for each in memory.list(kind="method").items[-3:]:
            assert each.id in ids(memory.recall(each.title, kind="method").methods), (each.title, lines[-3:])
        memory.consolidate()
        sources = [
            parent
            for draft in memory.list(author="consolidation", kind="method")
            for parent in draft.attribution.parents
            if draft.version == 1
        ]
        assert len(sources) == len(set(sources))


def test_a_pass_killed_part_way_gives_what_one_clean_pass_gives(location, opened):
    clean, killed = (opened(location, model=bag_of_words) for _ in range(2))
    episodes = [
        {"kind": "episode", "id": f"{job}{n}", "task": f"{job} {job}ing {job}ed it{n}", "actions": ["look", job]}
        | {"outcome": "success" if n % 2 else "failure"}
        for job in ("build", "deploy", "restore", "rotate", "archive", "patch")
        for n in range(8)
    ]
    for memory in (clean, killed):
        memory.add_many(episodes)
    drafted = clean.consolidate().drafted
    for _ in range(2):
        position = killed.verify().events
        with worker("consolidate", location, killed.space_name, 0) as process:
            while not killed.changes(after=position, limit=1):
                assert process.poll() is None
            process.kill()
    assert 0 < killed.status().distilled < drafted
    killed.consolidate()

    def outcome(memory):
        drafts = {each.id: (each.kind, each.title, each.version) for each in memory.list(tier="procedural", past=True)}
        return [
            (drafts.get(each.id, each.id), [(link.type, drafts.get(link.to, link.to)) for link in each.links])
            for each in memory.list(past=True)
        ]

    assert outcome(killed) == outcome(clean) and killed.verify().ok


def test_a_process_killed_while_it_makes_a_new_store_leaves_one_that_opens(tmp_path):
    rng = random.Random(0)
    for round_ in range(max(3, ROUNDS // 5)):
        with worker("migrate", str(folder := tmp_path / str(round_)), "s", 0) as process:
            process.stdout.readline()
            time.sleep(rng.uniform(0, 0.03))
            process.kill()
        with Memory.open(folder, model=bag_of_words) as memory:
            assert memory.add(ROLLBACK) and memory.recall(ROLLBACK["title"]).methods and memory.verify().ok


def test_eight_processes_race_and_counts_are_exact(location, opened):
    memory = opened(location, model=bag_of_words)
    memory.add_many([ROLLBACK, method("forked")])
    processes = [worker("race", location, memory.space_name, n) for n in range(8)]
    assert [(each.communicate()[0], each.returncode) for each in processes] == [("", 0)] * 8
    stored = memory.get("rollback")
    assert (stored.track.attempts, stored.track.trials, stored.status) == (80, 10, "promoted")
    assert len(memory.get("forked").superseded_by) == 8 and memory.verify().ok
    assert [len(each.records) for each in memory.conflicts()] == [8]


def test_a_full_disk_is_a_clear_error_and_loses_nothing(tmp_path):
    with worker("fill", str(tmp_path), "s", 0) as process:
        *added, error = process.communicate()[0].splitlines()
    with Memory.open(tmp_path, space="s", model=bag_of_words) as memory:
        assert "disk has room" in error and added and ids(memory.list()) == added and memory.verify().ok


def test_a_folder_that_cannot_be_written_is_a_clear_error(tmp_path):
    with worker("read_only", str(tmp_path), "s", 0) as process:
        assert "writable" in process.communicate()[0]


@pytest.mark.parametrize(
    "damage", ["UPDATE segments SET data=zeroblob(length(data))", "DELETE FROM segments", "DELETE FROM lanes"]
)
def test_a_damaged_or_deleted_index_loses_nothing(tmp_path, damage):
    with Memory.open(tmp_path, model=bag_of_words) as memory:
        memory.add_many(method(f"m{n}", f"title{n} word{n}", steps=[]) for n in range(300))
    with closing(sqlite3.connect(tmp_path / "graph.db")) as db, db:
        assert db.execute(damage).rowcount
    with Memory.open(tmp_path, model=bag_of_words) as memory:
        assert memory.recall("title7 word7").methods[0].id == "m7"


def test_a_file_that_is_no_database_is_a_clear_error(tmp_path):
    (tmp_path / "graph.db").write_text("junk" * 1000)
    with pytest.raises(UnavailableError, match="restore a backup"):
        Memory.open(tmp_path)


@pytest.fixture
def database(tmp_path, neo4j_uri):
    try:
        server = Server(tmp_path)
    except NoNeo4jError as error:
        pytest.skip(f"This test needs a Neo4j of its own. {error}")
    server.start()
    yield server
    server.kill()


def test_a_process_killed_while_it_migrates_neo4j_leaves_a_database_that_opens(database):
    def indexes():
        return len(run_cypher(database.uri, "SHOW INDEXES YIELD name").records)

    left = []
    for _ in range(3):
        before = indexes()
        with worker("migrate", database.uri, "s", 0) as process:
            while indexes() == before and process.poll() is None:
                pass
            process.kill()
        left.append(indexes())
    with Memory.open(database.uri, model=bag_of_words) as memory:
        assert memory.add(ROLLBACK) and memory.recall(ROLLBACK["title"]).methods and memory.verify().ok
        assert memory.receipts(record="rollback") and left[0] < indexes()


def test_neo4j_killed_under_load_answers_503_quickly_and_comes_back_whole(database):
    acknowledged, stop = [], threading.Event()
    with Memory.open(database.uri) as memory, serving(database.uri, "default") as url:
        client = Client(url, memory.token_create(actor="a").token)

        def load():
            while not stop.is_set():
                with suppress(UnavailableError):
                    acknowledged.append(memory.add(claim(os.urandom(6).hex(), os.urandom(12).hex())).id)
                time.sleep(0.01)

        def answers():
            with suppress(HardwonError):
                return client.recall(TASK)

        (thread := threading.Thread(target=load)).start()
        try:
            for _ in range(max(1, ROUNDS // 20)):
                wait_for(lambda count=len(acknowledged): len(acknowledged) > count + 10)  # noqa: B008
                database.kill()
                with pytest.raises(UnavailableError, match="Neo4j"):
                    client.recall(TASK)
                database.start()
                wait_for(answers)
        finally:
            stop.set()
            thread.join()
        assert set(acknowledged) <= set(ids(memory.list())) and memory.verify().ok
