"""Hanging up on a client that is too slow in sending its request. Uvicorn itself would wait for ever."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

GRACE_SECONDS = 10.0
BYTES_A_SECOND = 10_000
"""A request has its grace, and then must keep up this rate, with no pause longer than the grace."""


class DeadlineProtocol(HttpToolsProtocol):
    _timer: asyncio.TimerHandle | None = None
    _due = 0.0

    def _start_waiting(self) -> None:
        if not self._timer:
            self._due = self.loop.time() + GRACE_SECONDS
            self._timer = self.loop.call_later(GRACE_SECONDS, self._hang_up_if_late)

    def _stop_waiting(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None

    def _hang_up_if_late(self) -> None:
        if self.flow.read_paused:  # it is the server that is behind
            self._due = self.loop.time() + GRACE_SECONDS
        if (left := self._due - self.loop.time()) > 0:
            self._timer = self.loop.call_later(left, self._hang_up_if_late)
        else:
            self.transport.close()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_waiting()

    def data_received(self, data: bytes | memoryview) -> None:
        self._start_waiting()
        self._due = min(self._due + len(data) / BYTES_A_SECOND, self.loop.time() + GRACE_SECONDS)
        super().data_received(data)

    def on_message_begin(self) -> None:
        self._start_waiting()
        super().on_message_begin()

    def on_message_complete(self) -> None:
        self._stop_waiting()
        super().on_message_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)
