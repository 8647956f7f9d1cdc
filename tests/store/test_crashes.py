"""Kills, races and broken disks. `make crash` runs many more rounds."""

import random
import signal
import sqlite3
import sys
import time
from contextlib import closing

import pytest
from hardwon import Memory, RefusedError, UnavailableError

from tests.embedder import bag_of_words
from tests.helpers import ROLLBACK, ROUNDS, TASK, ids, method, worker

pytestmark = pytest.mark.slow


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
    answers = sorted((each.communicate()[0], each.returncode) for each in processes)
    assert answers == [("Record 'rollback' is already promoted\n", 0)] * 7 + [("promoted\n", 0)]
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


def test_an_index_that_has_lost_its_entries_is_named_by_verify_and_mended_by_reindex(memory):
    memory.add(ROLLBACK)
    memory.space.store.clear(memory.space_name, index_only=True)
    [problem] = memory.verify().problems
    assert problem.id == "rollback" and "reindex" in problem.message
    memory.reindex()
    assert memory.verify().ok and ids(memory.recall(TASK).methods) == ["rollback"]


def test_of_two_reindexes_at_once_the_earlier_stops_and_leaves_none_of_its_vectors(location, opened):
    later = opened(location)
    later.add(ROLLBACK)

    def overtaken(texts):
        if ROLLBACK["title"] in texts[0]:
            later.reindex()
        return bag_of_words(texts)

    with pytest.raises(RefusedError, match="Another reindex"):
        opened(location, space=later.space_name, model=overtaken).reindex()
    assert later.verify().ok and ids(later.recall(TASK).methods) == ["rollback"]


def test_a_reindex_that_clears_the_work_of_another_leaves_the_space_closed_until_the_next(memory, monkeypatch):
    memory.add(ROLLBACK)
    clear = memory.space.store.clear

    def late(*arguments, **options):
        monkeypatch.undo()
        memory.reindex()
        clear(*arguments, **options)

    monkeypatch.setattr(memory.space.store, "clear", late)
    with pytest.raises(RefusedError, match="Another reindex"):
        memory.reindex()
    with pytest.raises(UnavailableError, match="run `reindex` again"):
        memory.recall(TASK)
    memory.reindex()
    assert ids(memory.recall(TASK).methods) == ["rollback"]


def test_a_space_whose_erasure_was_cut_short_stays_closed_until_it_is_finished(memory, monkeypatch):
    memory.add(ROLLBACK)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(memory.space.store, "clear", lambda *_, **__: sys.exit())
        memory.erase(everything=True, reason="x")
    for call in (memory.list, memory.reindex, lambda: memory.add(method("new"))):
        with pytest.raises(UnavailableError, match="being erased"):
            call()
    memory.erase(everything=True, reason="x")
    assert not memory.list() and memory.add(ROLLBACK) and memory.verify().ok


def test_an_erasure_cut_short_before_the_receipts_is_finished_by_erasing_again(memory, monkeypatch):
    memory.add(ROLLBACK)
    receipt = memory.recall(TASK).receipt
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(memory.space.store, "put_receipts", lambda *_: sys.exit())
        memory.erase("rollback", reason="x")
    assert memory.erase("rollback", reason="x").receipts == 1 and not memory.receipt(receipt).task
