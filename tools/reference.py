"""Prints docs/reference.md from the table of operations and the models."""

from hardwon import Provenance, Record
from hardwon.operations.table import OPERATIONS
from hardwon.records.kinds import KINDS, tier
from hardwon.records.policy import Policy

HEAD = """# Reference

`make docs` generates this page.

## Operations

Each is a method of `Memory` and `Client`, a command (with hyphens), an HTTP route under `/v1/spaces/{space}/`, and an
MCP tool or a name for the `operation` tool. Arguments in bold are required. `/openapi.json` and `--help` give their
types. `list`, `each`, `run`, `import_files`, `export` and `sparql` are built on these.

| Operation | Least role | Route | Arguments | What it does |
|---|---|---|---|---|"""


def names(fields):
    return ", ".join(f"**{name}**" if field.is_required() else name for name, field in fields)


def lines():
    yield HEAD
    for each in OPERATIONS.values():
        routes = ", ".join(f"`{method} {path}`" for method, path in each.routes)
        summary = " ".join(each.summary.split())
        yield f"| `{each.name}` | {each.role} | {routes} | {names(each.request.model_fields.items())} | {summary} |"
    yield f"\n## Records\n\nEvery record has: {names(Record.model_fields.items())}."
    yield f"\nIts provenance has: {names(Provenance.model_fields.items())}."
    yield "\n[The ontology](../ontology/hardwon.ttl) defines each field and its type, under its name in camel case."
    yield "\n| Kind | Tier | Its own fields |\n|---|---|---|"
    for kind, model in KINDS.items():
        own = names(field for field in model.model_fields.items() if field[0] not in Record.model_fields)
        yield f"| `{kind}` | {tier(kind)} | {own} |"
    yield "\n## Policy\n\n| Field | Default | Meaning |\n|---|---|---|"
    yield from (
        f"| `{name}` | `{field.get_default(call_default_factory=True)}` | {field.description} |"
        for name, field in Policy.model_fields.items()
    )


if __name__ == "__main__":
    print("\n".join(lines()))
