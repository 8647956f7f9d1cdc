"""The classes and properties that a house rule can see. A rule that names any other would never fire."""

from collections.abc import Iterator
from difflib import get_close_matches
from importlib.resources import files
from typing import get_args

from rdflib import OWL, PROV, RDF, SH, Graph, URIRef
from rdflib.term import Node as Term

from hardwon.records.base import LinkType
from hardwon.semantic.rdf import HW, predicate

_WORKED_OUT = {
    *(HW.Actor, HW.firstSaidBy, HW.origin, HW.status, HW.validationState, HW.trust, HW.standing, HW.flag),
    *(HW.trials, HW.successes, HW.improvement),
}
"""These come after the check, so only exports and queries have them."""
_LINKS = set(map(predicate, get_args(LinkType)))
_NAMING_A_CLASS = (SH.targetClass, SH["class"])
_NAMING_A_PROPERTY = (SH.targetSubjectsOf, SH.targetObjectsOf, SH.equals, SH.disjoint, SH.lessThan, SH.lessThanOrEquals)
_UNBOUNDED = (SH.inversePath, SH.zeroOrMorePath, SH.oneOrMorePath)


def _visible(ontology: Graph, *sorts: URIRef) -> set[URIRef]:
    terms = {URIRef(str(term)) for sort in sorts for term in ontology.subjects(RDF.type, sort)}
    return {term for term in terms if term in HW} - _WORKED_OUT


def _require(term: Term, known: set[URIRef]) -> None:
    if term in _WORKED_OUT:
        raise ValueError(f"the store works out <{term}> after the check, so that rule would not work")
    if isinstance(term, URIRef) and term not in known:
        names = [each.removeprefix(HW) for each in known if each in HW]
        close = get_close_matches(term.rpartition("#")[2], names, 1)
        hint = f". Perhaps you meant hw:{close[0]}" if close else ""
        raise ValueError(f"no record has <{term}> when it is checked, so that rule would not work{hint}")


def _properties_in(rules: Graph, path: Term) -> Iterator[URIRef]:
    if isinstance(path, URIRef):
        yield path
        return
    for part in rules.objects(path):
        if part != RDF.nil:
            yield from _properties_in(rules, part)


def _require_one_hop(rules: Graph, path: Term) -> None:
    """Only the records that a write links to directly are there to be read."""
    steps = [set(_properties_in(rules, step)) for step in rules.items(path)]
    unbounded = (
        part for step in [path, *rules.items(path)] for verb in _UNBOUNDED for part in rules.objects(step, verb)
    )
    if sum(bool(step & _LINKS) for step in steps[:-1]) > 1 or any(part in _LINKS for part in unbounded):
        raise ValueError("a path can follow only one link, and only forwards, so that rule would not work")


def require_known_terms(rules: Graph) -> None:
    ontology = Graph().parse(data=(files("hardwon_schema") / "ontology" / "hardwon.ttl").read_text("utf-8"))
    classes = _visible(ontology, OWL.Class) | {PROV.Entity, PROV.Plan}
    properties = _visible(ontology, OWL.ObjectProperty, OWL.DatatypeProperty) | {RDF.type}
    for _, verb, term in rules:
        if str(verb).startswith(str(SH)) and str(verb) not in SH:
            raise ValueError(f"<{verb}> is no SHACL keyword, so that rule would not work")
        if verb in _NAMING_A_CLASS:
            _require(term, classes)
        elif verb in _NAMING_A_PROPERTY:
            _require(term, properties)
        elif verb == SH.path:
            for each in _properties_in(rules, term):
                _require(each, properties)
            _require_one_hop(rules, term)
