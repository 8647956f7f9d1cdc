"""The OpenAPI document, from the table of operations."""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from typing import Any

from hardwon.operations.operation import Operation
from hardwon.operations.table import OPERATIONS
from hardwon.records.base import SPACE_PATTERN, Model
from hardwon.records.schemas import alternatives
from pydantic.json_schema import models_json_schema

from hardwon_api.server.routes import PREFIX

_METHOD = {
    "kind": "method",
    "id": "rollback",
    "title": "Roll back a failed migration",
    "steps": ["Stop the writers", "Run the down migration"],
}
_EXAMPLES: dict[str, Any] = {
    "record": _METHOD,
    "records": [_METHOD],
    "task": "the schema change broke production",
    "method_id": "rollback",
    "outcome": "success",
    "reason": "Checked against last week's runs",
    "plan": "Drop the column, then deploy",
    "text": "Rehearse migrations on a copy",
    "texts": ["Rehearse migrations on a copy"],
    "changes": {},
    "actor": "deploy-bot",
    "action": "snooze",
    "ids": ["rollback"],
    "resolution": "dismiss",
    "a": "rollback",
    "b": "rollback",
}
_FAILURES = {
    401: "No valid token",
    403: "The role or the token does not reach that far",
    404: "No such record",
    409: "What is stored does not allow it",
    413: "Past a limit of size",
    422: "Invalid input",
    429: "Too many requests",
    503: "The store or the model cannot be reached",
}


class Problem(Model):
    type: str
    title: str
    status: int
    detail: str


def _parameter(name: str, place: str, schema: dict[str, Any], required: bool = True, **more: str) -> dict[str, Any]:
    return {"name": name, "in": place, "required": required, "schema": schema, **more}


def _parameters(operation: Operation, path: str, query: dict[str, Any], required: list[str]) -> Iterator[Any]:
    yield _parameter("space", "path", {"type": "string", "pattern": SPACE_PATTERN}, example="default")
    if "{id}" in path:
        yield _parameter("id", "path", {"type": "string", "minLength": 1}, example="rollback")
    if operation.name == "report":
        yield _parameter("Idempotency-Key", "header", {"type": "string"}, False, description="Makes a retry safe.")
    for name, schema in query.items():  # a query has no null: the parameter is left out
        yield _parameter(name, "query", alternatives(schema)[0], name in required)


def _body(operation: Operation, fields: dict[str, Any], required: list[str]) -> dict[str, Any]:
    if operation.name == "add":
        return {"schema": fields["record"], "example": _METHOD}
    body = {"schema": {"type": "object", "properties": fields, "required": required, "additionalProperties": False}}
    example = {
        name: _EXAMPLES[name] for name in fields if name in _EXAMPLES and name in (*required, "task", "method_id")
    }
    return body | ({"example": example} if example.keys() >= set(required) else {})


def _responses(response: Any, problem: Any) -> dict[str, Any]:
    failed = {"content": {"application/problem+json": {"schema": problem}}}
    done = {"description": "Done", "content": {"application/json": {"schema": response}}}
    return {"200": done, **{str(status): {"description": why, **failed} for status, why in _FAILURES.items()}}


def _describe(operation: Operation, method: str, path: str, request: dict[str, Any], responses: Any) -> dict[str, Any]:
    in_path = "id" if "{id}" in operation.route else None
    fields = {name: schema for name, schema in request.get("properties", {}).items() if name != in_path}
    required = [name for name in request.get("required", ()) if name != in_path]
    described: dict[str, Any] = {
        "operationId": operation.name if path == operation.routes[0][1] else f"{operation.name}_by_selection",
        "summary": operation.summary.partition("\n")[0],
        "description": f"Takes the role {operation.role}.",
        "tags": [operation.role],
        "parameters": list(_parameters(operation, path, fields if method == "GET" else {}, required)),
        "responses": responses,
    }
    if method != "GET":
        content = {"application/json": _body(operation, fields, required)}
        described["requestBody"] = {"required": bool(required), "content": content}
    return described


@cache
def document() -> dict[str, Any]:
    models: Any = [(each.request, "validation") for each in OPERATIONS.values()]
    models += [(model, "serialization") for model in (Problem, *(each.response for each in OPERATIONS.values()))]
    refs, definitions = models_json_schema(models, ref_template="#/components/schemas/{model}")
    schemas, paths = definitions["$defs"], dict[str, Any]()
    for operation in OPERATIONS.values():
        request = schemas.pop(refs[operation.request, "validation"]["$ref"].rpartition("/")[2])
        for method, path in operation.routes:
            answers = _responses(refs[operation.response, "serialization"], refs[Problem, "serialization"])
            paths.setdefault(PREFIX + path, {})[method.lower()] = _describe(operation, method, path, request, answers)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Hardwon", "version": version("hardwon")},
        "paths": paths,
        "security": [{"token": []}],
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }
