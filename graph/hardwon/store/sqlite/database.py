"""One SQLite file that threads and processes share."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock

from filelock import FileLock

from hardwon import forks
from hardwon.errors import UnavailableError
from hardwon.store.base import migrations

WAIT_SECONDS = 120


class Database:
    def __init__(self, path: Path, dialect: str, synchronous: str) -> None:
        self._path, self._synchronous = path, synchronous
        self._idle: list[sqlite3.Connection] = []
        self._closed = False
        # SQLite's own waiting is by polling, which is slow and unfair among the threads of one process.
        self._writer = Lock()
        forks.release_before_fork(self)
        try:
            with self.connection() as db:
                if list(migrations(dialect, db.execute("PRAGMA user_version").fetchone()[0])):
                    self._migrate(db, dialect)
        except BaseException:
            self.close()
            raise

    def _migrate(self, db: sqlite3.Connection, dialect: str) -> None:
        with FileLock(self._path.with_suffix(".lock")):  # changing the journal mode does not wait for other processes
            db.execute("PRAGMA journal_mode=WAL")
            for number, statements in migrations(dialect, db.execute("PRAGMA user_version").fetchone()[0]):
                db.executescript(f"BEGIN IMMEDIATE; {';'.join(statements)}; PRAGMA user_version={number}; COMMIT")

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(self._path, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            db.executescript(
                f"PRAGMA synchronous={self._synchronous}; PRAGMA secure_delete=ON; PRAGMA cache_size=-32000"
            )
        except sqlite3.DatabaseError:
            db.close()
            raise
        return db

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        with forks.postponed(), self._borrowed() as db:
            yield db

    @contextmanager
    def _borrowed(self) -> Iterator[sqlite3.Connection]:
        if self._closed:
            raise UnavailableError("This memory is closed. Open it again.")
        try:
            try:
                db = self._idle.pop()
            except IndexError:
                db = self._connect()
            try:
                yield db
            finally:
                db.rollback()
                self._idle.append(db)
                if self._closed:  # by another thread, while this one was at work
                    self.release()
        except (sqlite3.DatabaseError, PermissionError) as error:
            raise UnavailableError(
                f"Cannot use {self._path.name}: {error}. Check that its folder is writable and its disk has room; "
                "if the file is damaged, restore a backup."
            ) from error

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        with self.connection() as db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        with forks.postponed(), self._writer, self._borrowed() as db:
            db.execute("BEGIN IMMEDIATE")
            yield db
            db.commit()

    def empty_log(self) -> bool:
        """Fold the write-ahead log into the file and cut it to nothing. False if a reader kept it."""
        with forks.postponed(), self._writer, self._borrowed() as db:
            return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def release(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def close(self) -> None:
        self._closed = True
        with forks.postponed():
            self.release()
