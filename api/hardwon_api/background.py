"""Consolidation beside a server."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hardwon import HardwonError, Memory

log = logging.getLogger("hardwon")


@contextmanager
def consolidating(memory: Memory, seconds: float) -> Iterator[set[str]]:
    """Load the model, then pass over each space in the set that this gives, every so many seconds."""
    spaces, stop = {memory.space_name}, threading.Event()

    def work() -> None:
        with suppress(HardwonError):  # the first call that needs the model says what is wrong
            memory.space.embedder(["Load the model before the first request."])
        while seconds and not stop.wait(seconds):
            for space in sorted(spaces):
                try:
                    memory.acting_as(memory.space.actor, space=space).consolidate()
                except Exception:
                    log.exception("Consolidation of space %s failed, and will be tried again.", space)

    # A daemon, since a pass may be cut off anywhere and a slow LLM must not hold up a shutdown.
    worker = threading.Thread(target=work, name="consolidation", daemon=True)
    worker.start()
    try:
        yield spaces
    finally:
        stop.set()
        worker.join(3)
