"""Signing in. A session is the token itself in a cookie, so it ends with the token, and any worker can serve it."""

from hashlib import sha256
from typing import Any
from urllib.parse import parse_qsl, urlencode

from hardwon import Memory, NotFoundError
from starlette.requests import Request
from starlette.responses import Response

from hardwon_api.authentication import Authenticator
from hardwon_api.console.actions import Done

SESSION, SPACE, BANNER = "hardwon_session", "hardwon_space", "hardwon_banner"


def keep(request: Request, response: Response, name: str, value: str) -> None:
    response.set_cookie(name, value, httponly=True, samesite="lax", secure=request.url.scheme == "https")


def form_key(request: Request) -> str:
    """Another site cannot read the cookie, so it cannot work this out."""
    return sha256(f"form {request.cookies.get(SESSION)}".encode(errors="replace")).hexdigest()


def enter(authenticator: Authenticator, secret: str, space: str | None) -> Memory:
    """An empty space that neither the server nor the token names is most likely a slip of the keys."""
    token = authenticator.identify(secret)
    memory = authenticator.enter(token, space)
    if memory.space_name not in (authenticator.default_space, *token.spaces) and not memory.changes(limit=1):
        raise NotFoundError(
            f"There is no space {memory.space_name!r}: nothing was ever stored in it. Check its spelling."
        )
    return memory


def leave_banner(request: Request, response: Response, space: str, done: Done) -> None:
    """In a cookie, which a link cannot set. It holds no text of a record, which could outlast an erasure."""
    told = {"space": space, "word": done.word, "count": len(done.ids), "decision": done.decision}
    keep(request, response, BANNER, urlencode(told | {"id": next(iter(done.ids), "")}))


def banner(request: Request, space: str) -> dict[str, Any]:
    told = dict(parse_qsl(request.cookies.get(BANNER, "")))
    return told if told.get("space") == space else {}
