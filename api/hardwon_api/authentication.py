"""From a bearer token to a memory with its actor and role, at a limited rate."""

import time
from threading import Lock

from hardwon import Memory, RateLimitedError
from hardwon.admin import auth
from hardwon.admin.auth import Token
from starlette.requests import Request

BURST_SECONDS = 4


class Authenticator:
    def __init__(self, owner: Memory, rate: float) -> None:
        self._owner, self._rate, self._lock = owner, rate, Lock()
        self._allowances: dict[str, tuple[float, float]] = {}
        self.default_space = owner.space_name
        self.active_spaces: set[str] = set()

    def identify(self, secret: str) -> Token:
        token = auth.authenticate(self._owner.space, secret)
        with self._lock:
            now, burst = time.monotonic(), max(1.0, BURST_SECONDS * self._rate)
            left, then = self._allowances.get(token.id, (burst, now))
            left = min(burst, left + (now - then) * self._rate)
            self._allowances[token.id] = (left - (left >= 1), now)
        if left < 1:
            raise RateLimitedError(f"A token may send {self._rate:g} requests a second. Slow down, or send batches.")
        return token

    def enter(self, token: Token, space: str | None) -> Memory:
        default = self.default_space
        memory = Memory(
            auth.enter(self._owner.space, token, space or (default if token.covers(default) else token.spaces[0]))
        )
        if token.role != "reader":
            self.active_spaces.add(memory.space_name)
        return memory

    def admit(self, request: Request, space: str | None) -> Memory:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        return self.enter(self.identify(secret.strip() if scheme.lower() == "bearer" else ""), space)
