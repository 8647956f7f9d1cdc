"""MCP over streamable HTTP. It keeps no sessions, so any worker can answer any request."""

from typing import Any

from hardwon import Memory
from hardwon.records.base import Role
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from hardwon_api.authentication import Authenticator
from hardwon_api.mcp import server
from hardwon_api.server.guard import MAX_BODY


def _caller(context: Any) -> tuple[Memory, Role]:
    memory: Memory = context.request.scope["hardwon"]
    return memory, memory.space.role


class Endpoint:
    def __init__(self, authenticator: Authenticator, consolidates: bool) -> None:
        self._authenticator = authenticator
        self.sessions = StreamableHTTPSessionManager(
            server.build(_caller, consolidates), json_response=True, stateless=True, max_request_body_size=MAX_BODY
        )
        self.route = Route("/mcp", self, methods=["POST"])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        scope["hardwon"] = await run_in_threadpool(
            self._authenticator.admit, request, request.query_params.get("space")
        )
        await self.sessions.handle_request(scope, receive, send)
