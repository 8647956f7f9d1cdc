"""The verbs of `Memory`, over HTTP."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx2
from hardwon import errors
from hardwon.operations.operation import Operation
from hardwon.records.base import space_name
from hardwon.verbs import AsyncVerbs, Verbs
from pydantic_core import PydanticSerializationError, to_json, to_jsonable_python

_ERRORS = {each.status: each for each in errors.HardwonError.__subclasses__()} | {413: errors.TooLargeError}


class Client(Verbs):
    """The token, which defaults to HARDWON_TOKEN, decides the actor and the role. Threads may share a client."""

    def __init__(self, url: str, token: str | None = None, *, space: str = "default", timeout: float = 600) -> None:
        token = (token or os.environ.get("HARDWON_TOKEN", "")).strip()
        if not (token and token.isascii() and token.isprintable()):
            raise errors.UnauthenticatedError("Give a token, or set HARDWON_TOKEN. `hardwon token create` makes one.")
        self._space, self._url = space_name(space), url
        self._settings: dict[str, Any] = {
            "base_url": f"{url.rstrip('/')}/v1/spaces/{space}/",
            "timeout": httpx2.Timeout(timeout, connect=5),
            "headers": {"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
        }
        self._by_process = {os.getpid(): httpx2.Client(**self._settings)}

    @property
    def _http(self) -> httpx2.Client:
        """After a fork, a child that used its parent's connections would get its parent's answers."""
        process = os.getpid()
        return self._by_process.get(process) or self._by_process.setdefault(process, httpx2.Client(**self._settings))

    @property
    def space_name(self) -> str:
        return self._space

    def call(self, operation: Operation, arguments: dict[str, Any]) -> Any:
        given = operation.parse(arguments)
        given = {name: value for name, value in given.items() if name in arguments and value is not None}
        method, path = operation.routes[0 if "id" in given else -1]
        if "{id}" in path:
            path = path.format(id=quote(given.pop("id"), safe="").replace(".", "%2E"))
        try:
            sent: Any = (
                {"params": to_jsonable_python(given)} if method == "GET" else {"content": _body(operation, given)}
            )
            response = self._http.request(method, path, **sent)
        except PydanticSerializationError as error:
            raise errors.InvalidInputError(f"{operation.name}: this cannot be sent as JSON: {error}") from None
        except httpx2.HTTPError as error:
            raise errors.UnavailableError(
                f"Cannot reach {self._url}: {error}. Check that `hardwon serve` runs there."
            ) from error
        if response.is_success and response.headers.get("content-type") == "application/json":
            return operation.response.model_validate_json(response.content)
        if response.headers.get("content-type") == "application/problem+json":
            raise _ERRORS.get(response.status_code, errors.HardwonError)(response.json()["detail"])
        raise errors.UnavailableError(
            f"{self._url} answered {response.status_code}, and not as Hardwon does. Check the address."
        )

    def restore_backup(self, path: Path, dry_run: bool = False) -> int:
        raise errors.RefusedError(
            "A backup is restored where the store is. Give --store its folder or neo4j:// address. "
            "To bring in only its records, without their authors, standing and rulings, give --records-only."
        )

    def close(self) -> None:
        self._http.close()


def _body(operation: Operation, given: dict[str, Any]) -> bytes:
    return to_json(given["record"] if operation.name == "add" else given)


class AsyncClient(AsyncVerbs):
    def __init__(self, url: str, token: str | None = None, *, space: str = "default", timeout: float = 600) -> None:
        super().__init__(Client(url, token, space=space, timeout=timeout))
