"""What a cluster does to its clients, played by a relay in front of the tests' own server."""

import select
import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from hardwon import UnavailableError
from hardwon.store.neo4j.index import INDEX_FROM

from tests.embedder import bag_of_words
from tests.helpers import ROLLBACK, TASK, ids, method

pytestmark = pytest.mark.slow
SYNTAX_ERROR = b"\xd0\x25Neo.ClientError.Statement.SyntaxError"
# With wider or narrower length prefixes, these take as many bytes as the error that they replace.
NOT_A_LEADER = b"\xd2\x00\x00\x00\x22Neo.ClientError.Cluster.NotALeader"
FORBIDDEN = b"\xd2\x00\x00\x00\x22Neo.ClientError.Security.Forbidden"
READ_MODE = b"\x84mode\x81r"


class Relay(socketserver.ThreadingTCPServer):
    """It spoils the next `times` statements that hold some text, and passes off the syntax error as another."""

    daemon_threads, block_on_close = True, False
    text, times, error, sent = b"", 0, NOT_A_LEADER, b""

    def finish_request(self, client, address):
        with suppress(OSError), socket.create_connection(self.target) as server:
            while data := (source := select.select([client, server], [], [])[0][0]).recv(2**20):
                if source is server:
                    client.sendall(data.replace(SYNTAX_ERROR, self.error))
                    continue
                self.sent += data
                if self.times and self.text in data:
                    self.times, data = self.times - 1, data.replace(self.text, b"?" * len(self.text))
                server.sendall(data)


@pytest.fixture
def relay(neo4j_uri):
    with Relay(("127.0.0.1", 0), None) as server:
        server.target = urlsplit(neo4j_uri).hostname, urlsplit(neo4j_uri).port
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def routed(relay, opened):
    return opened(f"neo4j://127.0.0.1:{relay.server_address[1]}", model=bag_of_words)


@pytest.mark.parametrize(
    "statement", [b"SET h._lock", b"CREATE (e:HardwonEntry)", b"MERGE (r:HardwonReceipt", b"UNWIND $lanes"]
)
def test_on_neo4j_a_call_outlasts_a_change_of_leader_and_writes_once(relay, routed, statement):
    relay.text, relay.times = statement, 2
    routed.add(ROLLBACK)
    assert ids(routed.recall(ROLLBACK["title"]).methods) == ["rollback"] and relay.times == 0
    assert len(routed.history("rollback").events) == len(routed.receipts()) == 1 and routed.verify().ok


def test_a_neo4j_that_finds_no_leader_is_a_clear_error(relay, routed, monkeypatch):
    monkeypatch.setattr("hardwon.store.neo4j.store.ELECTION_SECONDS", 0.3)
    relay.text, relay.times = b"SET h._lock", 1000
    with pytest.raises(UnavailableError, match="try again"):
        routed.add(ROLLBACK)
    relay.times = 0
    assert not routed.list()


def test_no_read_goes_to_a_follower_of_neo4j(relay, routed):
    routed.add(ROLLBACK), routed.token_create(actor="a"), routed.token_list(), routed.recall(TASK)
    assert b"_tokens" in relay.sent and READ_MODE not in relay.sent


def test_an_index_that_neo4j_refuses_is_told_of_and_loses_no_write(relay, routed, caplog):
    relay.text, relay.times, relay.error = b"CREATE VECTOR INDEX", 1, FORBIDDEN
    routed.add_many(method(f"m{n}", f"title{n}", steps=[]) for n in range(INDEX_FROM))
    assert "privileges" in caplog.text and routed.recall("title7").methods[0].id == "m7"
    caplog.clear(), routed.add(method("one-more"))
    assert not caplog.text and relay.sent.count(b"CREATE VECTOR INDEX") == 2
