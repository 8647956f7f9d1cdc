"""The models, the ontology and the shapes say the same thing."""

import os
import shutil
import subprocess
from typing import get_args

import hardwon
import pytest
from hardwon.records import base, kinds
from hardwon.semantic.rdf import HW, kind_class
from pydantic.alias_generators import to_camel
from rdflib import OWL, PROV, RDF, RDFS, SH, Graph, URIRef
from rdflib.collection import Collection

from tests.helpers import DATA, ROOT, needs_data
from tools import maven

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
FOR_RDF = {"expectationAbout", "position", "step", "action", "transformation", "routingDecision"}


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
    assert declared - set(ONTOLOGY.objects(None, RDFS.subPropertyOf)) == {
        HW[name] for name in named | WORKED_OUT | FOR_RDF
    }


def test_every_term_has_a_label_and_a_definition_and_every_property_a_domain_and_a_range():
    for term, sort in ONTOLOGY.subject_objects(RDF.type):
        needed = (
            [RDFS.label, RDFS.comment] if sort == OWL.Class else [RDFS.label, RDFS.comment, RDFS.domain, RDFS.range]
        )
        assert term not in HW or all((term, verb, None) in ONTOLOGY for verb in needed), term


def test_the_shapes_check_the_range_of_every_property():
    for term, range_ in ONTOLOGY.subject_objects(RDFS.range):
        checks = {each for shape in SHAPES.subjects(SH.targetObjectsOf, term) for each in SHAPES.objects(shape)}
        assert (SH.Literal if range_ == RDFS.Literal else range_) in checks, term


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("mvn") and not os.environ.get("CI"), reason="It needs Java 25 and Maven.")
def test_the_ontology_is_owl_dl(tmp_path):
    jars = maven.jars("net.sourceforge.owlapi", "owlapi-distribution", "5.5.1")
    valid, punned = ROOT / "ontology" / "hardwon.ttl", tmp_path / "punned.ttl"
    punned.write_text(valid.read_text() + "hw:about a owl:DatatypeProperty .")

    def violations(path):
        command = ["java", "-XX:TieredStopAtLevel=1", "-cp", f"{jars}/*", ROOT / "tools" / "OwlProfile.java", path]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    assert violations(valid) == "" and "about" in violations(punned)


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
