"""Health, readiness and metrics. They need no token, and say nothing of any space."""

import os

from hardwon import Memory, UnavailableError
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, Histogram, generate_latest, multiprocess
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

REQUESTS = Histogram("hardwon_request_seconds", "Time to answer, by operation and status.", ["operation", "status"])


def routes(owner: Memory) -> list[Route]:
    async def health(request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    def ready(request: Request) -> Response:
        try:
            with owner.space.read(unfinished=True):
                owner.space.embedder(["ready"])
        except UnavailableError as error:  # its message may name hosts and paths
            raise UnavailableError("The store or the embedding model cannot be reached.") from error
        return JSONResponse({"status": "ready"})

    def metrics(request: Request) -> Response:
        registry = REGISTRY
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            multiprocess.MultiProcessCollector(registry := CollectorRegistry())  # type: ignore[no-untyped-call]
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return [Route("/healthz", health), Route("/readyz", ready), Route("/metrics", metrics)]
