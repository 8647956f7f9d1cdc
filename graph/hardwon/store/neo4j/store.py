"""The Neo4j store: connections, transactions, migrations and receipts."""

import logging
import os
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import batched
from threading import Lock
from typing import Any

from neo4j import Driver, GraphDatabase, exceptions

from hardwon import forks
from hardwon.errors import UnavailableError
from hardwon.store.base import Expect, ReceiptRow, SpanRow
from hardwon.store.neo4j import index, schema
from hardwon.store.neo4j.reads import Run
from hardwon.store.neo4j.session import NO_HEAD, Neo4jSession, StoredHead

WAIT_SECONDS = 2
ELECTION_SECONDS = 15
"""How long a call waits for a cluster to have a leader again."""
_ADVICE = {
    "Neo.ClientError.Security.Forbidden": "Grant its user the privileges that docs/deployment.md lists.",
    "Neo.ClientError.Database.DatabaseNotFound": "Set NEO4J_DATABASE to one that exists.",
    "Neo.ClientError.Procedure.ProcedureCallFailed": "If an index is missing or damaged, `reindex` builds it again.",
}
_IN_BATCHES = "CALL (n) { DETACH DELETE n } IN TRANSACTIONS OF 5000 ROWS"
_SPAN = "(s:HardwonSpan {space: $space, actor: row.actor, trace: row.trace, id: row.id})"
_RECEIPT = "RETURN r.id, r.at, r.actor, r.served, r.detail"
_SERVINGS = """UNWIND $queries AS query CALL db.index.fulltext.queryNodes('hardwon_receipt_served', query) YIELD node
    WITH DISTINCT node AS r"""


def _quoted(id: str) -> str:
    """As one literal term for Lucene, in whose quotes only these two characters mean anything."""
    return '"{}"'.format(id.replace("\\", "\\\\").replace('"', '\\"'))


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except exceptions.IncompleteCommit as error:
        raise UnavailableError(
            "The connection to Neo4j was lost during a commit, so the write is either whole or absent. "
            "Send it again with the same id: a repeat is a no-op."
        ) from error
    except exceptions.AuthError as error:
        raise UnavailableError("Neo4j refused the login. Set NEO4J_USERNAME and NEO4J_PASSWORD.") from error
    except exceptions.DriverError as error:
        raise UnavailableError(f"Neo4j did not answer: {error}. Check that it is running, and try again.") from error
    except exceptions.Neo4jError as error:
        advice = _ADVICE.get(str(error.code), "Check that it is writable and its disk has room, and try again.")
        raise UnavailableError(f"Neo4j failed: {str(error.message).rstrip('.')}. {advice}") from error


def _runner(target: Any) -> Run:
    # The prefix pins the language, whose default differs between installations of one version.
    return lambda cypher, **values: list(target.run(f"CYPHER 5 {cypher}", values))


class Neo4jStore:
    def __init__(self, address: str) -> None:
        password = os.environ.get("NEO4J_PASSWORD")
        self._address, self._database = address, os.environ.get("NEO4J_DATABASE", "neo4j")
        self._login = (os.environ.get("NEO4J_USERNAME", "neo4j"), password) if password else None
        self._bookmarks = GraphDatabase.bookmark_manager()  # a new leader first catches up with this process's writes
        self._heads: dict[str, StoredHead] = {}  # as last read, to guess from
        self._driver: Driver | None = None
        self._connecting, self._closed = Lock(), False
        forks.release_before_fork(self)
        try:
            schema.prepare(self._run)
        except BaseException:
            self.close()
            raise

    def _connected(self) -> Driver:
        with self._connecting:
            if self._closed:
                raise UnavailableError("This memory is closed. Open it again.")
            self._driver = self._driver or GraphDatabase.driver(
                self._address,
                auth=self._login,
                connection_timeout=WAIT_SECONDS,
                connection_acquisition_timeout=2 * WAIT_SECONDS,
                liveness_check_timeout=1,  # else a call on an idle connection waits minutes for a server that hangs
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )
            return self._driver

    @contextmanager
    def _session(self) -> Iterator[Any]:
        """Reads go to the leader too. A follower may lag, and would then honour a token that another server revoked."""
        with (
            forks.postponed(),
            _translated(),
            self._connected().session(
                database=self._database, bookmark_manager=self._bookmarks, fetch_size=-1
            ) as session,
        ):
            yield session

    def _retried[T](self, work: Callable[[], T]) -> T:
        """Through a change of leader. The driver's own retries would also wait out a server that is simply down."""
        deadline, pause = time.monotonic() + ELECTION_SECONDS, 0.05
        while True:
            try:
                return work()
            except exceptions.TransientError, exceptions.SessionExpired:
                if not self._address.startswith("neo4j") or time.monotonic() + pause > deadline:
                    raise
            time.sleep(pause)
            pause = min(1.0, 2 * pause)

    def _retrying(self, session: Any) -> Run:
        """For statements that are safe to run twice."""
        return lambda cypher, **values: self._retried(lambda: _runner(session)(cypher, **values))

    def _run(self, cypher: str, **values: Any) -> list[Any]:
        with self._session() as session:
            return self._retrying(session)(cypher, **values)

    @contextmanager
    def read(self, space: str, expect: Expect | None = None) -> Iterator[Neo4jSession]:
        # Neo4j reads what is committed whether or not a transaction is open, so one would only add round trips.
        with self._session() as session:
            reading = Neo4jSession(self._retrying(session), space, self._heads.get(space, NO_HEAD))
            try:
                reading.read_head(expect(reading) if expect and reading.head.seq else None)
            except exceptions.ClientError:  # the guess named an index that has since been dropped or changed
                reading.read_head()
            self._heads[space] = reading.stored_head
            yield reading

    def _locked[T](self, space: str, work: Callable[[Neo4jSession], T]) -> tuple[T, Neo4jSession]:
        def attempt() -> tuple[T, Neo4jSession]:
            with session.begin_transaction() as transaction:
                locked = Neo4jSession(_runner(transaction), space)
                locked.lock_head()
                return work(locked), locked

        with self._session() as session:
            return self._retried(attempt)

    def write[T](self, space: str, work: Callable[[Neo4jSession], T]) -> T:
        result, session = self._locked(space, work)
        for lane in session.unindexed():
            try:
                index.create_index(self._run, index.lane_key(space, lane), session.head.dimension)
                self._locked(space, partial(Neo4jSession.mark_indexed, lane=lane))
            except UnavailableError as error:  # the caller's write is durable, and the next one tries again
                logging.getLogger("hardwon").error("Recall in space %r is slow for want of an index. %s", space, error)
        return result

    def clear(self, space: str, index_only: bool) -> None:
        schema.prepare(self._run)
        lanes, _ = self._locked(space, lambda session: list(session.lanes))
        for lane in lanes:
            self._run(f"DROP INDEX {index.lane_key(space, lane)} IF EXISTS")
        index.clear(self._run, space, lanes, _IN_BATCHES)
        self._locked(space, Neo4jSession.clear_index)  # what writers have added meanwhile
        if not index_only:
            for label, order in (
                ("Hardwon", "_seq"),
                ("HardwonEvent", "seq"),
                ("HardwonReceipt", "at"),
                ("HardwonSpan", "at"),
            ):
                self._run(
                    f"MATCH (n:{label}) WHERE n.space = $space AND n.{order} IS NOT NULL {_IN_BATCHES}", space=space
                )
            self._run("MATCH (n:HardwonHead {space: $space}) DELETE n", space=space)

    def scrub(self, space: str) -> str:
        return "Neo4j's transaction logs and the freed parts of its files, until it prunes and reuses them"

    def put_receipts(self, space: str, rows: Sequence[ReceiptRow]) -> None:
        query = """UNWIND $rows AS row MERGE (r:HardwonReceipt {key: $space + '|' + row.id})
            SET r += row, r.space = $space, r.actor_key = $space + '|' + row.actor"""
        self._run(query, space=space, rows=[row._asdict() for row in rows])

    def drop_receipts(self, space: str, ids: Collection[str]) -> None:
        self._run(
            "UNWIND $keys AS key MATCH (r:HardwonReceipt {key: key}) DELETE r", keys=[f"{space}|{id}" for id in ids]
        )

    def receipt(self, space: str, id: str) -> ReceiptRow | None:
        rows = self._run(f"MATCH (r:HardwonReceipt {{key: $key}}) {_RECEIPT}", key=f"{space}|{id}")
        return ReceiptRow(*rows[0]) if rows else None

    def receipts(
        self, space: str, *, actor: str | None, served: Collection[str] | None, since: str, before: str, limit: int
    ) -> list[ReceiptRow]:
        key, value = ("actor_key", f"{space}|{actor}") if actor else ("space", space)
        found = f"MATCH (r:HardwonReceipt) USING INDEX r:HardwonReceipt({key}, at)" if served is None else _SERVINGS
        query = f"""{found} WHERE r.{key} = $value AND r.at >= $since AND r.at < $before
            {_RECEIPT} ORDER BY r.{key} DESC, r.at DESC LIMIT $limit"""
        anyone = [" ".join(map(_quoted, ids)) for ids in batched(served or (), 500)]  # Lucene takes 1,024 clauses
        rows = self._run(query, value=value, since=since, before=before, queries=anyone, limit=limit)
        return [ReceiptRow(*row) for row in rows]

    def put_spans(self, space: str, rows: Sequence[SpanRow]) -> None:
        query = f"UNWIND $rows AS row MERGE {_SPAN} SET s.at = row.at, s.body = row.body"
        self._run(query, space=space, rows=[row._asdict() for row in rows])

    def drop_spans(self, space: str, rows: Sequence[SpanRow]) -> None:
        keys = [row._replace(body=None)._asdict() for row in rows]
        self._run(f"UNWIND $rows AS row MATCH {_SPAN} DELETE s", space=space, rows=keys)

    def spans_of(self, space: str, actor: str, traces: Collection[str]) -> list[SpanRow]:
        where = "s.actor = $actor AND s.trace IN $traces AND s.id IS NOT NULL"
        return self._find_spans(where, space=space, actor=actor, traces=[*traces])

    def spans_before(self, space: str, actor: str | None, before: str) -> list[SpanRow]:
        where = "s.at < $before AND ($actor IS NULL OR s.actor = $actor)"
        return self._find_spans(where, space=space, actor=actor, before=before)

    def _find_spans(self, where: str, **values: Any) -> list[SpanRow]:
        query = f"MATCH (s:HardwonSpan {{space: $space}}) WHERE {where} RETURN s.actor, s.trace, s.id, s.at, s.body"
        return [SpanRow(*row) for row in self._run(query, **values)]

    def release(self) -> None:
        if self._driver:
            self._driver.close()
        self._driver = None

    def close(self) -> None:
        with forks.postponed(), self._connecting:
            self._closed = True
            self.release()
