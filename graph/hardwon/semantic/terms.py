"""The classes and properties that a house rule can see. A rule that names any other would never fire."""

from difflib import get_close_matches
from importlib.resources import files

from rdflib import OWL, PROV, RDF, SH, Graph, URIRef

from hardwon.semantic.rdf import HW

_WORKED_OUT = "Actor firstSaidBy origin status validationState trust standing flag trials successes improvement"
"""These come after the check, so only exports and queries have them."""
_NAMING_A_CLASS = (SH.targetClass, SH["class"])
_NAMING_A_PROPERTY = (
    *(SH.targetSubjectsOf, SH.targetObjectsOf, SH.path, SH.inversePath, SH.zeroOrMorePath, SH.oneOrMorePath),
    *(SH.zeroOrOnePath, SH.equals, SH.disjoint, SH.lessThan, SH.lessThanOrEquals),
)


def _visible(ontology: Graph, *sorts: URIRef) -> set[URIRef]:
    terms = {URIRef(str(term)) for sort in sorts for term in ontology.subjects(RDF.type, sort)}
    return {term for term in terms if term in HW} - {HW[name] for name in _WORKED_OUT.split()}


def _require(term: object, known: set[URIRef]) -> None:
    if isinstance(term, URIRef) and term not in known:
        names = [each.removeprefix(HW) for each in known if each in HW]
        close = get_close_matches(term.rpartition("#")[2], names, 1)
        hint = f". Perhaps you meant hw:{close[0]}" if close else ""
        raise ValueError(f"no record has <{term}> when it is checked, so that rule would not work{hint}")


def require_known_terms(rules: Graph) -> None:
    ontology = Graph().parse(data=(files("hardwon_schema") / "ontology" / "hardwon.ttl").read_text("utf-8"))
    classes = _visible(ontology, OWL.Class) | {PROV.Entity, PROV.Plan}
    properties = _visible(ontology, OWL.ObjectProperty, OWL.DatatypeProperty) | {RDF.type}
    for _, verb, term in rules:
        if verb in _NAMING_A_CLASS:
            _require(term, classes)
        elif verb in _NAMING_A_PROPERTY:
            _require(term, properties)
        elif verb == RDF.first and str(term) in HW and (term, None, None) not in rules:  # a step of a longer path
            _require(term, classes | properties)
