"""Making a fork safe, as pre-forking servers and `multiprocessing` need.

A child must not inherit an open SQLite file, whose locks it would think that it held, a socket that it would share, or
a model whose threads it would lack. So a fork waits for the calls under way, and then all of these are let go. Parent
and child each open their own again when they next need them.
"""

# Handlers run before a fork in the reverse of the order in which they were registered. Those of these two modules take
# locks that a call under way may need, so they must be registered before ours.
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition, get_ident
from typing import Protocol
from weakref import WeakSet

from hardwon.errors import UnavailableError

WAIT_SECONDS = 30


class Resource(Protocol):
    def release(self) -> None: ...


class _Gate:
    def __init__(self) -> None:
        self._changed = Condition()
        self._calls: Counter[int] = Counter()
        self._forks = 0
        self._released = self._usable = True
        self._resources: WeakSet[Resource] = WeakSet()

    def release_before_fork(self, resource: Resource) -> None:
        with self._changed:
            self._resources.add(resource)

    @contextmanager
    def postponed(self) -> Iterator[None]:
        """No other thread forks during this block."""
        if not self._usable:
            raise UnavailableError(
                "This process was forked during a long call to Hardwon in another thread, and shares its connections. "
                "Fork between calls, or start processes with the spawn method."
            )
        thread = get_ident()
        with self._changed:
            while self._forks and thread not in self._calls:  # a call under way must be able to finish
                self._changed.wait()
            self._calls[thread] += 1
        try:
            yield
        finally:
            with self._changed:
                self._calls[thread] -= 1
                if not self._calls[thread]:
                    del self._calls[thread]
                    self._changed.notify_all()

    def before(self) -> None:
        self._changed.acquire()
        self._forks += 1
        self._released = self._changed.wait_for(lambda: self._calls.keys() <= {get_ident()}, WAIT_SECONDS)
        for resource in self._resources if self._released else ():
            resource.release()

    def in_parent(self) -> None:
        self._forks -= 1
        self._changed.notify_all()
        self._changed.release()

    def in_child(self) -> None:
        self._changed, self._forks = Condition(), 0
        self._usable = self._usable and self._released


_GATE = _Gate()
release_before_fork, postponed = _GATE.release_before_fork, _GATE.postponed
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_GATE.before, after_in_parent=_GATE.in_parent, after_in_child=_GATE.in_child)
