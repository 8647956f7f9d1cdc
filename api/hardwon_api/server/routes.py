"""One route for each operation, with no logic of its own."""

import json
import time
from hashlib import sha256
from typing import Any
from urllib.parse import unquote

from hardwon import HardwonError, InvalidInputError, Memory, TooLargeError
from hardwon.operations.operation import Operation
from hardwon.operations.table import OPERATIONS
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from hardwon_api.authentication import Authenticator
from hardwon_api.server.guard import problem
from hardwon_api.server.operational import REQUESTS

PREFIX = "/v1/spaces/{space}/"
MAX_BATCH = 5000
SMALL = 100_000


def _http_problem(request: Request, error: HTTPException) -> Response:
    response = problem(error.status_code, f"{error.detail}. /openapi.json lists the routes.")
    response.headers.update(error.headers or {})
    return response


HANDLERS: Any = {
    HardwonError: lambda request, error: problem(error.status, str(error)),
    HTTPException: _http_problem,
    ClientDisconnect: lambda request, error: problem(408, "The request did not arrive whole."),
}


def _arguments(operation: Operation, request: Request, body: bytes, memory: Memory) -> dict[str, Any]:
    try:
        given = dict(request.query_params) if request.method != "POST" else json.loads(body or "{}")
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"The body is not JSON, or is nested too deep: {str(error)[:100]}") from None
    if operation.name == "add_many" and isinstance(given, list):
        given = {"records": given}
    if not isinstance(given, dict):
        raise InvalidInputError("The body must be a JSON object.")
    if isinstance(given.get("records"), list) and len(given["records"]) > MAX_BATCH:
        raise TooLargeError(f"A batch may hold {MAX_BATCH} records. Split it, or use import.")
    if operation.name == "report" and (key := request.headers.get("idempotency-key")):
        given.setdefault("id", f"episode-{sha256(f'{memory.space.actor}|{key}'.encode()).hexdigest()[:12]}")
    in_path = {"id": unquote(request.path_params["id"])} if "id" in request.path_params else {}
    return {"record": given} if operation.name == "add" else given | in_path


def _route(authenticator: Authenticator, path: str, operations: dict[str, Operation]) -> Route:
    async def endpoint(request: Request) -> Response:
        operation, started, status = operations["POST" if request.method == "POST" else "GET"], time.perf_counter(), 500

        def admit() -> Memory:
            return authenticator.admit(request, unquote(request.path_params["space"]))

        def answer(memory: Memory | None, body: bytes) -> bytes:
            memory = memory or admit()
            response = memory.call(operation, _arguments(operation, request, body, memory))
            return bytes(response.__pydantic_serializer__.to_json(response))

        try:
            # A stranger's large body is never read. A small one saves a second hop to a worker thread.
            small = (
                "transfer-encoding" not in request.headers and int(request.headers.get("content-length", 0)) <= SMALL
            )
            memory = None if small else await run_in_threadpool(admit)
            content, status = await run_in_threadpool(answer, memory, await request.body()), 200
            return Response(content, media_type="application/json")
        except HardwonError as error:
            status = error.status
            return problem(status, str(error))
        except ClientDisconnect:
            status = 408
            raise
        finally:
            REQUESTS.labels(operation.name, status).observe(time.perf_counter() - started)

    return Route(PREFIX + path, endpoint, methods=list(operations))


def all_routes(authenticator: Authenticator) -> list[Route]:
    paths: dict[str, dict[str, Operation]] = {"recall": {}}  # the busiest is matched first
    for operation in OPERATIONS.values():
        for method, path in operation.routes:
            paths.setdefault(path, {})[method] = operation
    return [_route(authenticator, path, operations) for path, operations in paths.items()]
