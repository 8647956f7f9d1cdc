"""A caller's way in: to read a space, or to change it in one transaction."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from hardwon.errors import HardwonError
from hardwon.ledger.caller import Caller
from hardwon.ledger.change import Change
from hardwon.ledger.clock import position_at
from hardwon.ledger.events import stamp
from hardwon.ledger.view import KeptView, View
from hardwon.store.base import Expected, Session


class Space(Caller):
    """One caller's way into one space. Every operation takes it first."""

    @contextmanager
    def read(
        self, as_of: datetime | None = None, unfinished: bool = False, position: int | None = None
    ) -> Iterator[View]:
        """As it stands, or as it stood at a time or a ledger position. With both, the earlier counts."""
        with self.store.read(self.name) as session:
            bounds = [position, position_at(session, stamp(as_of)) if as_of else None]
            yield View(self, session, min((each for each in bounds if each is not None), default=None), unfinished)

    @contextmanager
    def read_kept(self, expect: Callable[[View], Expected] | None = None) -> Iterator[View]:
        """As it stands, for a call that reads much the same nodes each time, and may know its first reads."""

        def guess(session: Session) -> Expected | None:
            with suppress(HardwonError):  # what an old head refuses, today's may not
                return expect(View(self, session, None, False)) if expect else None
            return None

        with self.store.read(self.name, guess) as session:
            yield KeptView(self, session)

    def commit[T](self, decide: Callable[[Change], T], unfinished: bool = False) -> T:
        """Lock the head, let `decide` record its events, and store them with the states that they lead to.

        `decide` runs again if a cluster changes its leader meanwhile."""

        def work(session: Session) -> T:
            change = Change(self, session, unfinished)
            result = decide(change)
            change.flush()
            return result

        return self.store.write(self.name, work)
