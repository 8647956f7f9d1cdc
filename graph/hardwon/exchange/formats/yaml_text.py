"""YAML with JSON's scalars, so that `no`, `1.10` and `010` stay as they were typed, and with bounded expansion."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from hardwon.errors import InvalidInputError
from hardwon.records.checking import MAX_DEPTH

MAX_ALIASED = 1_000_000
"""Values and characters that aliases may add to a document."""


class _Loader(yaml.CSafeLoader):
    yaml_implicit_resolvers: dict[Any, Any] = {}


for _tag, _pattern in {
    "bool": "true|false|True|False|TRUE|FALSE",
    "null": "~|null|Null|NULL|",
    "int": "-?(0|[1-9][0-9]{0,17})",
    "float": r"-?(0|[1-9][0-9]*)\.(0|[0-9]*[1-9])",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def _check_size(text: str) -> None:
    size, aliased, sizes, open_ = 0, 0, dict[Any, int](), list[tuple[Any, int]]()
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.AliasEvent):
            growth = sizes.get(event.anchor, MAX_ALIASED + 1)  # an anchor that is still open would contain itself
            size, aliased = size + growth, aliased + growth
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1 + len(event.value)
            size += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            open_.append((event.anchor, size))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_.pop()
            sizes[anchor] = size - start
        if len(open_) > MAX_DEPTH or aliased > MAX_ALIASED:
            raise InvalidInputError("this YAML is nested too deep, or its aliases expand too far. Write it out flat.")


def items(text: str) -> Iterator[tuple[str, Any]]:
    """Each document, or each item of a document that is a list, with its line."""
    try:
        _check_size(text)
        loader = _Loader(text)
        while loader.check_node():
            node: Any = loader.get_node()
            value = loader.construct_document(node)
            chat = isinstance(value, list) and any(isinstance(item, dict) and "role" in item for item in value)
            parts = zip(node.value, value, strict=True) if isinstance(value, list) and not chat else [(node, value)]
            yield from ((f":{part.start_mark.line + 1}", item) for part, item in parts if item is not None)
    except (yaml.YAMLError, ValueError) as error:
        raise InvalidInputError(f"this is not YAML: {' '.join(str(error).split())}") from None


def as_dumped(text: str) -> Any:
    """One document that PyYAML wrote, with the scalars that it means."""
    try:
        _check_size(text)
        return yaml.load(text, yaml.CSafeLoader)
    except (yaml.YAMLError, ValueError) as error:
        raise InvalidInputError(f"this is not YAML: {' '.join(str(error).split())}") from None
