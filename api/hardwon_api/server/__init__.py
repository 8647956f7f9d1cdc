"""`hardwon serve`: HTTP, MCP, OTLP and the console in one application."""

import os
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from tempfile import TemporaryDirectory

import uvicorn
from fastapi import FastAPI
from hardwon import Memory, UnavailableError
from hardwon.admin import auth

from hardwon_api.authentication import Authenticator
from hardwon_api.background import consolidating
from hardwon_api.console import routes as console
from hardwon_api.server import mcp_route, openapi, operational, otlp, routes
from hardwon_api.server.deadlines import DeadlineProtocol
from hardwon_api.server.guard import Guard
from hardwon_api.server.settings import Settings

__all__ = ["Settings", "create_app", "serve"]
_SETTINGS = "HARDWON_SERVER_SETTINGS"


def create_app(settings: Settings | None = None) -> FastAPI:
    settings = settings or Settings.model_validate_json(os.environ[_SETTINGS])
    owner = Memory.open(settings.store, space=settings.space, actor="server", model=settings.model)
    authenticator = Authenticator(owner, settings.rate)
    mcp = mcp_route.Endpoint(authenticator, settings.consolidate_every > 0)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with owner, consolidating(owner, settings.consolidate_every) as authenticator.active_spaces:
            async with mcp.sessions.run():
                yield

    # The stock documentation pages load scripts from another host.
    app = FastAPI(
        lifespan=lifespan, docs_url=None, redoc_url=None, redirect_slashes=False, exception_handlers=routes.HANDLERS
    )
    app.openapi = openapi.document  # type: ignore[method-assign]
    app.router.routes += [
        *routes.all_routes(authenticator),
        mcp.route,
        *otlp.routes(authenticator),
        *operational.routes(owner),
    ]
    app.router.routes += console.routes(authenticator, settings.welcome)
    app.add_middleware(Guard, hosts=[settings.host, *settings.hosts])
    return app


def serve(settings: Settings) -> None:
    try:  # before the first token is made, since it is shown only once
        socket.create_server(
            (settings.host, settings.port), family=socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        ).close()
    except OSError as error:
        raise UnavailableError(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. Choose another --port."
        ) from None
    with Memory.open(settings.store, actor="server", model=settings.model) as memory:
        if token := auth.first(memory.space):
            print(f"This admin token is shown once. Keep it:\n{token.token}", file=sys.stderr)
    print(f"Hardwon is at http://{settings.host}:{settings.port}/", file=sys.stderr, flush=True)
    with TemporaryDirectory() as metrics:
        os.environ[_SETTINGS] = settings.model_dump_json()
        if settings.workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics
        uvicorn.run(
            f"{__name__}:create_app",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            http=DeadlineProtocol,
            log_level="warning",
            server_header=False,
            timeout_graceful_shutdown=20,
            timeout_worker_healthcheck=60,
        )
