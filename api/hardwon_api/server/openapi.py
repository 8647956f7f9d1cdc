"""The OpenAPI document, from the table of operations."""

from functools import cache
from importlib.metadata import version
from typing import Any

from hardwon.operations import Operation
from hardwon.records.base import SPACE_PATTERN, Model
from hardwon.verbs import OPERATIONS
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


def _describe(
    operation: Operation, method: str, path: str, request: dict[str, Any], response: Any, problem: Any
) -> dict[str, Any]:
    properties, required = (
        dict(request.get("properties", {})),
        [name for name in request.get("required", ()) if name != "id"],
    )
    parameters = [
        {
            "name": "space",
            "in": "path",
            "required": True,
            "schema": {"type": "string", "pattern": SPACE_PATTERN},
            "example": "default",
        }
    ]
    if "{id}" in path:
        parameters.append(
            {
                "name": "id",
                "in": "path",
                "required": True,
                "schema": {"type": "string", "minLength": 1},
                "example": "rollback",
            }
        )
    if "{id}" in operation.route:
        del properties["id"]
    failures = {
        str(status): {"description": why, "content": {"application/problem+json": {"schema": problem}}}
        for status, why in _FAILURES.items()
    }
    described = {
        "operationId": operation.name + "_by_selection" * (path != operation.routes[0][1]),
        "summary": operation.summary.partition("\n")[0],
        "description": f"Takes the role {operation.role}.",
        "tags": [operation.role],
        "parameters": parameters,
        "responses": {
            "200": {"description": "Done", "content": {"application/json": {"schema": response}}},
            **failures,
        },
    }
    if method == "GET":
        for name, schema in properties.items():  # a query has no null: the parameter is left out
            present = next((each for each in schema.get("anyOf", ()) if each.get("type") != "null"), schema)
            parameters.append({"name": name, "in": "query", "required": name in required, "schema": present})
        return described
    if operation.name == "report":
        parameters.append(
            {
                "name": "Idempotency-Key",
                "in": "header",
                "schema": {"type": "string"},
                "description": "Makes a retry safe.",
            }
        )
    example = {
        name: _EXAMPLES[name]
        for name in properties
        if name in _EXAMPLES and (name in required or name in ("task", "method_id"))
    }
    body: dict[str, Any] = {
        "schema": {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    }
    body |= {"example": example} if example.keys() >= set(required) else {}
    if operation.name == "add":
        body = {"schema": properties["record"], "example": _METHOD}
    return described | {"requestBody": {"required": bool(required), "content": {"application/json": body}}}


@cache
def document() -> dict[str, Any]:
    models: Any = [(each.request, "validation") for each in OPERATIONS.values()]
    models += [(model, "serialization") for model in (Problem, *(each.response for each in OPERATIONS.values()))]
    refs, definitions = models_json_schema(models, ref_template="#/components/schemas/{model}")
    schemas, paths = definitions["$defs"], dict[str, Any]()
    for operation in OPERATIONS.values():
        request = schemas.pop(refs[operation.request, "validation"]["$ref"].rpartition("/")[2])
        for method, path in operation.routes:
            answers = refs[operation.response, "serialization"], refs[Problem, "serialization"]
            paths.setdefault(PREFIX + path, {})[method.lower()] = _describe(operation, method, path, request, *answers)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Hardwon", "version": version("hardwon")},
        "paths": paths,
        "security": [{"token": []}],
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }
