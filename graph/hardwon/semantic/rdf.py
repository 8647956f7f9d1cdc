"""Records as RDF. A field becomes the property of the same name in camel case."""

from collections.abc import Iterator
from functools import cache
from typing import Any
from urllib.parse import quote

import orjson
from pydantic import BaseModel
from pydantic.alias_generators import to_camel, to_pascal
from rdflib import PROV, RDF, BNode, Literal, Namespace, URIRef
from rdflib.term import Node as Term

from hardwon.records.base import Provenance, Record, ToolInvocation

HW = Namespace("https://hardwon.example/ns#")
Triple = tuple[Term, Term, Term]
_OPAQUE = {"metadata", "asserted", "arguments", "result", "files"}
ORDERED = {
    "steps": HW.step,
    "actions": HW.action,
    "transformations": HW.transformation,
    "routing_decisions": HW.routingDecision,
}
"""RDF has no order and no repeats, so each entry of these lists is also an item with a position."""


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


def classes(kind: str) -> list[URIRef]:
    """All of them, since SHACL and SPARQL infer nothing."""
    found = [kind_class(kind), HW.Record, PROV.Entity]
    return [*found, PROV.Plan] if kind == "method" else found


def named(subject: Term, kind: str) -> Iterator[Triple]:
    """What is known of a record without reading it."""
    yield from ((subject, RDF.type, each) for each in classes(kind))
    yield subject, HW.kind, Literal(kind)


def triples(space: str, id: str, record: Record, ordered: bool = True) -> Iterator[Triple]:
    subject = iri(space, id)
    yield from ((subject, RDF.type, each) for each in classes(record.kind))
    if ordered:
        yield from _items(subject, record)
    for link in record.links:
        yield subject, predicate(link.type), iri(space, link.to)
    yield from _fields(subject, record)


def _items(subject: Term, record: Record) -> Iterator[Triple]:
    for field, verb in ORDERED.items():
        for position, value in enumerate(getattr(record, field, ()), 1):
            yield subject, verb, (item := BNode())
            yield item, RDF.type, HW.Item
            yield item, HW.position, Literal(position)
            yield from _value(item, HW.value, value)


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
                yield pair, RDF.type, HW.Pair
                yield pair, HW.key, Literal(key)
                yield pair, HW.value, Literal(item)
        elif field == "about":  # an expectation's. `hw:about` is the link between records
            yield subject, HW.expectationAbout, Literal(value)
        else:
            for position, item in enumerate(value if isinstance(value, list) else [value], 1):
                yield from _value(subject, predicate(field), item, position)


def _value(subject: Term, verb: Term, value: Any, position: int = 1) -> Iterator[Triple]:
    if isinstance(value, BaseModel):
        yield subject, verb, (part := BNode())
        yield part, RDF.type, HW[type(value).__name__]
        if isinstance(value, ToolInvocation):
            yield part, HW.position, Literal(position)
        yield from _fields(part, value)
    else:
        yield subject, verb, _json(value) if isinstance(value, dict) else Literal(value)


def _json(value: Any) -> Literal:
    return Literal(orjson.dumps(value).decode(), datatype=RDF.JSON)
