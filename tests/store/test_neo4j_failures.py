"""What can go wrong with Neo4j itself. These tests have a server of their own, to kill and to damage."""

import os
import resource
import select
import socket
import threading
import time
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import pytest
from hardwon import HardwonError, Memory, UnavailableError
from hardwon.store.neo4j.index import INDEX_FROM
from neo4j import GraphDatabase
from neo4j.exceptions import DriverError

from tests.embedder import bag_of_words
from tests.helpers import ROLLBACK, ROUNDS, TASK, claim, ids, method, run_cypher, serving, wait_for, worker
from tests.store.test_formats import assert_whole, put_format_1_into
from tools.neo4j_server import NoNeo4jError, Server

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("own-server")]
COMMIT = b"\x00\x02\xb0\x12"  # Bolt's message, in a chunk of two bytes


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    try:
        server = Server(tmp_path_factory.mktemp("neo4j"))
    except NoNeo4jError as error:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(f"These tests need a Neo4j of their own. {error}")
    server.start()
    yield server
    server.kill()


def names(uri, what):
    return sorted(row[0] for row in run_cypher(uri, f"SHOW {what} YIELD name, type WHERE type <> 'LOOKUP'").records)


def drop_schema(uri):
    for name in names(uri, "CONSTRAINTS"):
        run_cypher(uri, f"DROP CONSTRAINT {name}")
    for name in names(uri, "INDEXES"):
        run_cypher(uri, f"DROP INDEX {name}")


@contextmanager
def cut_at_commit(uri, delivered):
    """The address of a relay to the test's server, which hangs up at a commit: before it, or before its answer."""

    def relay():
        with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", urlsplit(uri).port)) as server:
            while data := (source := select.select([client, server], [], [])[0][0]).recv(2**16):
                if source is client and data.startswith(COMMIT) and armed.is_set():
                    if delivered:
                        server.sendall(data)
                        server.recv(2**16)
                    return
                (server if source is client else client).sendall(data)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        armed = threading.Event()
        (thread := threading.Thread(target=relay, daemon=True)).start()
        yield f"bolt://127.0.0.1:{listener.getsockname()[1]}", armed
        thread.join()


def test_a_process_killed_while_it_migrates_neo4j_leaves_a_database_that_opens(database):
    drop_schema(database.uri)
    run_cypher(database.uri, "MATCH (f:HardwonFormat) DELETE f")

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
    with Memory.open(database.uri, space="migrated", model=bag_of_words) as memory:
        assert memory.add(ROLLBACK) and memory.recall(ROLLBACK["title"]).methods and memory.verify().ok
        assert memory.receipts(record="rollback") and left[0] < indexes()


def test_migrating_neo4j_gives_a_released_graph_native_times_and_track_records(database, opened, tmp_path):
    run_cypher(database.uri, "MATCH (f:HardwonFormat) DELETE f")
    put_format_1_into(database.uri)
    assert_whole(memory := opened(database.uri, space="format-1"), tmp_path)
    query = "MATCH (m:Method {space: 'format-1'}) WHERE m.recorded < datetime() RETURN m.id, m.trials"
    assert dict(map(tuple, run_cypher(database.uri, query).records)) == {
        each.id: each.track.trials for each in memory.list(kind="method", past=True)
    }


def test_neo4j_killed_under_load_answers_503_quickly_and_comes_back_whole(database, connect):
    acknowledged, stop = [], threading.Event()
    with Memory.open(database.uri) as memory, serving(database.uri, "default") as url:
        client = connect(url, memory.token_create(actor="a").token)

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


def test_an_index_that_a_kill_left_without_its_constraint_is_replaced_by_those_who_open_neo4j_next(database):
    Memory.open(database.uri).close()
    whole = names(database.uri, "CONSTRAINTS")
    run_cypher(database.uri, "DROP CONSTRAINT hardwon_head")
    with suppress(DriverError), GraphDatabase.driver(database.uri) as driver, driver.session() as session:
        unfinished = session.begin_transaction()
        unfinished.run("CREATE CONSTRAINT hardwon_head FOR (n:HardwonHead) REQUIRE n.space IS UNIQUE").consume()
        database.kill()
    database.start()
    assert "hardwon_head" in set(names(database.uri, "INDEXES")) - set(names(database.uri, "CONSTRAINTS"))
    processes = [worker("migrate", database.uri, "s", n) for n in range(3)]
    assert [each.communicate(timeout=120)[0] for each in processes] == ["ready\n"] * 3
    assert names(database.uri, "CONSTRAINTS") == whole


def test_dropped_indexes_of_neo4j_are_a_clear_error_and_come_back(database):
    with Memory.open(database.uri, space="dropped", model=bag_of_words) as memory:
        memory.add_many(method(f"m{n}", f"title{n} word{n}", steps=[]) for n in range(INDEX_FROM))
        memory.recall("title7 word7")
        whole = names(database.uri, "INDEXES"), names(database.uri, "CONSTRAINTS")
        drop_schema(database.uri)
        with pytest.raises(UnavailableError, match="`reindex` builds it again"):
            memory.recall("title7 word7")
        memory.reindex()
        assert (names(database.uri, "INDEXES"), names(database.uri, "CONSTRAINTS")) == whole
        assert memory.recall("title7 word7").methods[0].id == "m7" and len(memory.receipts(record="m7")) == 2


@pytest.mark.parametrize("delivered", [False, True])
def test_a_connection_to_neo4j_lost_during_a_commit_is_a_clear_error_and_a_retry_writes_once(database, delivered):
    options = {"space": f"cut-{delivered}", "model": bag_of_words}
    with cut_at_commit(database.uri, delivered) as (uri, armed), Memory.open(uri, **options) as memory:
        armed.set()
        with pytest.raises(UnavailableError, match="either whole or absent"):
            memory.add(ROLLBACK)
    with Memory.open(database.uri, **options) as memory:
        assert ids(memory.list()) == ["rollback"] * delivered
        assert memory.add(ROLLBACK) and ids(memory.list()) == ["rollback"] and memory.verify().ok


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit a running process")
def test_a_full_disk_under_neo4j_is_a_clear_error_and_loses_nothing(database):
    with Memory.open(database.uri, space="full", model=bag_of_words) as memory:
        memory.add(ROLLBACK)
        resource.prlimit(database.process.pid, resource.RLIMIT_FSIZE, (1, 1))
        with pytest.raises(UnavailableError, match="disk has room"):
            memory.add(method("lost"))
    database.kill()
    database.start()
    with Memory.open(database.uri, space="full", model=bag_of_words) as memory:
        assert ids(memory.list()) == ["rollback"] and memory.verify().ok


def test_a_read_only_neo4j_can_be_read_and_refuses_writes_clearly(database):
    """It comes last, as it leaves the server so."""
    with Memory.open(database.uri, space="read-only", model=bag_of_words) as memory:
        memory.add(ROLLBACK)
    database.stop()
    with (database.home / "conf" / "neo4j.conf").open("a") as settings:
        settings.write("server.databases.default_to_read_only=true\n")
    database.start()
    with Memory.open(database.uri, space="read-only", model=bag_of_words) as memory:
        assert ids(memory.list()) == ["rollback"] and memory.verify().ok
        with pytest.raises(UnavailableError, match="writable"):
            memory.add(method("refused"))
