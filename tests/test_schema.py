"""The models, the ontology and the shapes say the same thing, and the public names stay put."""

from typing import get_args

import hardwon
import pytest
from hardwon.records import base, kinds
from hardwon.semantic.rdf import HW, kind_class
from pydantic.alias_generators import to_camel
from rdflib import OWL, PROV, RDF, RDFS, SH, Graph, URIRef
from rdflib.collection import Collection

from tests.helpers import DATA, ROOT, needs_data

ONTOLOGY, SHAPES = (Graph().parse(ROOT / folder / "hardwon.ttl") for folder in ("ontology", "shapes"))
PARTS = [hardwon.Source, hardwon.ToolInvocation, hardwon.Condition, hardwon.Metric, hardwon.Expectation]
FIELDS = {name for model in [*kinds.KINDS.values(), hardwon.Provenance, *PARTS] for name in model.model_fields}
WORKED_OUT = {
    "firstSaidBy",
    "origin",
    "status",
    "validationState",
    "trust",
    "standing",
    "flag",
    "trials",
    "successes",
    "improvement",
}


def test_each_kind_has_a_class_and_a_shape():
    classes = set(map(kind_class, kinds.KINDS))
    assert set(ONTOLOGY.subjects(RDFS.subClassOf, HW.Record)) == classes
    assert classes <= set(SHAPES.objects(None, SH.targetClass))
    assert set(get_args(kinds.Kind)) == set(kinds.KINDS)


def test_the_ontology_has_a_property_for_each_field_and_link_and_no_other():
    declared = {
        each for sort in (OWL.ObjectProperty, OWL.DatatypeProperty) for each in ONTOLOGY.subjects(RDF.type, sort)
    }
    named = {to_camel(name) for name in FIELDS - {"id", "links", "provenance"} | set(get_args(base.LinkType))}
    assert declared == {HW[name] for name in named | WORKED_OUT}


def test_the_shapes_use_only_terms_of_the_ontology():
    used = {term for term in SHAPES.objects() if isinstance(term, URIRef) and term.startswith(HW)}
    assert used - set(SHAPES.subjects()) <= set(ONTOLOGY.subjects())


@pytest.mark.parametrize(
    ("field", "vocabulary"),
    [
        ("outcome", kinds.Outcome),
        ("stage", kinds.Stage),
        ("composition", kinds.Composition),
        ("groundTruthAccess", base.Access),
        ("epistemicPosition", base.Position),
    ],
)
def test_vocabularies_agree(field, vocabulary):
    [shape] = SHAPES.subjects(SH.path, HW[field])
    assert {str(each) for each in Collection(SHAPES, SHAPES.value(shape, SH["in"]))} == set(get_args(vocabulary))


@needs_data
def test_every_prov_term_in_the_ontology_is_in_prov_o():
    used = {term for term in ONTOLOGY.objects() if term.startswith(str(PROV))}
    assert used and used <= set(Graph().parse(DATA / "prov" / "prov-o.ttl").subjects())


def test_the_public_names():
    assert set(hardwon.__all__) >= {
        "Memory",
        "Method",
        "AntiPattern",
        "Episode",
        "Claim",
        "HardwonError",
        "Packet",
        "Run",
    }
    assert all(hasattr(hardwon, name) for name in hardwon.__all__)
