"""A space as RDF with PROV-O: Turtle, JSON-LD and SPARQL."""

from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any, TextIO
from urllib.parse import quote

from rdflib import PROV, RDF, RDFS, Graph, Literal, URIRef
from rdflib.plugins.sparql import prepareQuery
from rdflib.plugins.sparql.algebra import traverse
from rdflib.plugins.sparql.parser import parseQuery

from hardwon.errors import HardwonError, InvalidInputError
from hardwon.exchange.options import Rows
from hardwon.records.views import Stored
from hardwon.semantic import rdf
from hardwon.semantic.rdf import HW, Triple

_PREFIXES = {"hw": HW, "prov": PROV, "rdfs": RDFS, "rdf": RDF}
_IN_PROV = {
    "derived_from": PROV.wasDerivedFrom,
    "supersedes": PROV.wasRevisionOf,
    "used": PROV.wasInfluencedBy,
    "depends_on": PROV.wasInfluencedBy,
}


def _named(space: str, sort: str, name: str, *types: URIRef) -> tuple[URIRef, list[Triple]]:
    node = URIRef(f"{rdf.iri(space, f'hw:{sort}')}/{quote(name, safe='')}")
    return node, [(node, RDFS.label, Literal(name)), *((node, RDF.type, each) for each in types)]


def _triples(space: str, stored: Stored) -> Iterator[Triple]:
    subject = rdf.iri(space, stored.id)
    yield from ((subject, RDF.type, PROV.Entity), (subject, HW.kind, Literal(stored.kind)))
    # One that was erased, or is withheld, is still a record to those that link to it.
    for id in (stored.id, stored.attribution.origin, *(link.to for link in stored.links)):
        yield rdf.iri(space, id), RDF.type, HW.Record
    yield subject, HW.origin, rdf.iri(space, stored.attribution.origin)
    for verb, name in ((PROV.wasAttributedTo, stored.author), (HW.firstSaidBy, stored.attribution.originator)):
        actor, description = _named(space, "actor", name, PROV.Agent, HW.Actor)
        yield from [(subject, verb, actor), *description]
    marks = {
        "quarantined": stored.quarantined,
        "retracted": stored.retracted,
        "superseded": stored.superseded_by,
        "proposal": stored.proposal,
    }
    values = {
        PROV.generatedAtTime: stored.recorded_at,
        HW.status: stored.status,
        HW.validationState: stored.validation_state,
        HW.trust: stored.trust,
        HW.standing: next((mark for mark, holds in marks.items() if holds), "live"),
        HW.improvement: stored.judgment,
        HW.trials: stored.track and stored.track.trials,
        HW.successes: stored.track and stored.track.successes,
    }
    yield from ((subject, verb, Literal(value)) for verb, value in values.items() if value is not None)
    yield from ((subject, HW.flag, Literal(flag)) for flag in stored.flags)
    if stored.record and not stored.quarantined:
        record = stored.record.model_copy(
            update={"links": stored.links} | ({"outcome": stored.outcome} if stored.outcome else {})
        )
        yield from rdf.triples(space, stored.id, record)
        yield subject, RDFS.label, Literal(record.headline())
        for source in record.provenance.sources:
            cited, description = _named(space, "source", source.uri, PROV.Entity)
            yield from [
                (subject, PROV.hadPrimarySource if source.primary else PROV.wasDerivedFrom, cited),
                *description,
            ]
    yield from (
        (subject, _IN_PROV[link.type], rdf.iri(space, link.to)) for link in stored.links if link.type in _IN_PROV
    )


def _graph(space: str, records: Iterable[Stored]) -> Graph:
    graph = Graph(bind_namespaces="core")
    for prefix, namespace in _PREFIXES.items():
        graph.bind(prefix, namespace)
    graph.bind("space", rdf.iri(space, ""))
    for stored in records:
        graph += _triples(space, stored)
    return graph


def write(file: TextIO, space: str, records: Iterable[Stored], format: str) -> int:
    count = 0
    context = {prefix: str(namespace) for prefix, namespace in _PREFIXES.items()}
    options: Any = {"format": "turtle"} if format == "turtle" else {"format": "json-ld", "context": context}
    # Turtle documents can be joined end to end, so Turtle is written in bounded memory.
    for batch in batched(records, 1000) if format == "turtle" else [list(records)]:
        file.write(_graph(space, batch).serialize(**options))
        count += len(batch)
    return count


def select(space: str, records: Iterable[Stored], query: str) -> Rows:
    def local_only(part: Any) -> None:
        if getattr(part, "name", None) in ("ServiceGraphPattern", "DatasetClause", "ConstructQuery", "DescribeQuery"):
            raise ValueError("SERVICE, FROM, CONSTRUCT and DESCRIBE are not allowed")

    try:
        traverse(parseQuery(query), visitPre=local_only)
        prepared = prepareQuery(query, initNs=_PREFIXES)
        result: Any = _graph(space, records).query(prepared)
        rows: list[list[str | None]] = (
            [[str(result.askAnswer).lower()]]
            if result.type == "ASK"
            else [[None if each is None else str(each) for each in row] for row in result]
        )
    except HardwonError:
        raise
    except Exception as error:  # rdflib raises plain exceptions for some mistakes
        raise InvalidInputError(f"query: {error}. Give a valid SELECT or ASK query.") from error
    return Rows(columns=[str(name) for name in result.vars or ["answer"]], rows=rows)
