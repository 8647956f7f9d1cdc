"""Records as RDF. A field becomes the property of the same name in camel case."""

from collections.abc import Iterator
from functools import cache
from typing import Any
from urllib.parse import quote

import orjson
from pydantic import BaseModel
from pydantic.alias_generators import to_camel, to_pascal
from rdflib import RDF, BNode, Literal, Namespace, URIRef
from rdflib.term import Node as Term

from hardwon.records.base import Provenance, Record

HW = Namespace("https://hardwon.example/ns#")
Triple = tuple[Term, Term, Term]
_OPAQUE = {"metadata", "asserted", "arguments", "result", "files"}


def iri(space: str, id: str) -> URIRef:
    return URIRef(f"https://hardwon.example/{space}/{quote(id, safe='')}")


@cache
def predicate(field: str) -> URIRef:
    return HW[to_camel(field)]


@cache
def kind_class(kind: str) -> URIRef:
    return HW[to_pascal(kind)]


def items(value: Any) -> int:
    """How many list items and pairs a record has. The shapes visit each of them."""
    if isinstance(value, BaseModel):
        return sum(items(part) for field, part in vars(value).items() if field not in _OPAQUE)
    if isinstance(value, list):
        return len(value) + sum(items(part) for part in value if isinstance(part, BaseModel))
    return len(value) if isinstance(value, dict) else 0


def triples(space: str, id: str, record: Record) -> Iterator[Triple]:
    subject = iri(space, id)
    yield subject, RDF.type, HW.Record
    yield subject, RDF.type, kind_class(record.kind)
    for link in record.links:
        yield subject, predicate(link.type), iri(space, link.to)
    yield from _fields(subject, record)


def _fields(subject: Term, model: BaseModel) -> Iterator[Triple]:
    for field, value in vars(model).items():
        if isinstance(value, Provenance):
            yield from _fields(subject, value)
        elif value is None or value in ("", {}) or field in ("id", "links"):
            continue
        elif field in _OPAQUE:
            yield subject, predicate(field), _json(value)
        elif isinstance(value, dict):
            for key, item in value.items():
                yield subject, predicate(field), (pair := BNode())
                yield pair, HW.key, Literal(key)
                yield pair, HW.value, Literal(item)
        else:
            for item in value if isinstance(value, list) else [value]:
                yield from _value(subject, predicate(field), item)


def _value(subject: Term, verb: Term, value: Any) -> Iterator[Triple]:
    if isinstance(value, BaseModel):
        yield subject, verb, (part := BNode())
        yield part, RDF.type, HW[type(value).__name__]
        yield from _fields(part, value)
    else:
        yield subject, verb, _json(value) if isinstance(value, dict) else Literal(value)


def _json(value: Any) -> Literal:
    return Literal(orjson.dumps(value).decode(), datatype=RDF.JSON)
