"""What a field takes, for the interfaces that get it as text: options, cells and query strings."""

from typing import Any

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo

Schema = dict[str, Any]


def schema_of(field: FieldInfo) -> Schema:
    return TypeAdapter(field.rebuild_annotation()).json_schema()


def alternatives(schema: Schema) -> list[Schema]:
    """The sorts of value that a JSON schema allows, null aside."""
    return [each for each in schema.get("anyOf", [schema]) if each.get("type") != "null"]
