"""What every request must pass: its Host, its Origin and its size."""

from collections.abc import Sequence
from http import HTTPStatus
from urllib.parse import urlsplit

from hardwon import TooLargeError
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY = 32 * 2**20
_TOO_LARGE = f"A request may hold {MAX_BODY // 2**20} MB. Send smaller batches."
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
        b"frame-ancestors 'none'; base-uri 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def problem(status: int, detail: str) -> JSONResponse:
    """RFC 9457 problem details."""
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "2"}}.get(status)
    body = {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "detail": detail.encode(errors="replace").decode(),
    }
    return JSONResponse(body, status, headers, "application/problem+json")


class Guard:
    def __init__(self, app: ASGIApp, hosts: Sequence[str]) -> None:
        self._app, self._hosts = (
            app,
            {"localhost", "127.0.0.1", "::1", *(host.lower() for host in hosts)} - {"0.0.0.0", "::"},
        )

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        host, length = headers.get("host", "").lower(), headers.get("content-length", "0")
        try:
            known = urlsplit(f"//{host}").hostname in self._hosts
        except ValueError:
            known = False
        if not known and scope["path"] not in ("/healthz", "/readyz"):  # an orchestrator probes by address
            return problem(421, "This server does not answer to that Host. Start it with --allow-host NAME.")
        if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return problem(403, "Requests from another origin are refused.")
        return problem(413, _TOO_LARGE) if length.isdigit() and int(length) > MAX_BODY else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > MAX_BODY:
                raise TooLargeError(_TOO_LARGE)
            return message

        async def marked(message: Message) -> None:
            await send({**message, "headers": [*message["headers"], *_HEADERS]} if "headers" in message else message)

        # Routes match the path as sent, so that an id may hold an encoded slash.
        scope["path"] = scope.get("raw_path", b"").decode("latin-1").partition("?")[0] or scope["path"]
        return await (self._refusal(scope) or self._app)(scope, counted, marked)
