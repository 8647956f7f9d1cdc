"""The shapes judge an export on their own, under stock pySHACL, and house rules see what their authors expect."""

import pyshacl
import pytest
from hardwon import InvalidInputError
from hardwon.semantic.rdf import HW
from rdflib import SH, Graph

from tests.helpers import ROOT, claim, links, method

SHAPES = Graph().parse(ROOT / "shapes" / "hardwon.ttl")
PREFIXES = f"""@prefix hw: <{HW}> . @prefix sh: <{SH}> . @prefix : <https://x.example/> .
@prefix prov: <http://www.w3.org/ns/prov#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> . """
BREACHES = {
    "RecordShape": 'a hw:Record ; hw:groundTruthAccess "psychic"',
    "PositionShape": 'hw:epistemicPosition "aloof"',
    "ConfidenceShape": "hw:confidence 2e0",
    "AmountShape": "hw:cost [ hw:value -1e0 ]",
    "CompletionShape": "a hw:Episode ; hw:supersedes :a",
    "SupersedesShape": "hw:supersedes :a, :b",
    "WarnsAgainstShape": 'hw:kind "claim" ; hw:warnsAgainst :a',
    "UsedShape": 'hw:kind "claim" ; hw:used :a',
    "MethodShape": "a hw:Method",
    "CompositionShape": 'hw:composition "jazz"',
    "IntegrationCostShape": "a hw:Method ; hw:integrationCost 2e0",
    "AntiPatternShape": "a hw:AntiPattern",
    "ConditionShape": 'a hw:Condition ; hw:key "os"',
    "EpisodeShape": 'a hw:Episode ; hw:task "t" ; hw:outcome "fine"',
    "MetricsShape": "hw:metrics [ hw:primary true ], [ hw:primary true ]",
    "MetricShape": "a hw:Metric ; hw:minDelta -1e0",
    "TraceShape": "a hw:Trace",
    "ClaimShape": 'a hw:Claim ; hw:subject "the API"',
    "ValidityShape": 'hw:validFrom "2027-01-01T00:00:00Z"^^xsd:dateTime ; hw:validUntil "2026-01-01T00:00:00Z"^^xsd:dateTime',
    "OriginShape": 'a hw:Origin ; hw:text "x" ; hw:derivedFrom :a',
    "ConceptShape": "a hw:Concept",
    "TitleOrTextShape": 'a hw:Goal ; hw:title " "',
    "IdeaShape": "a hw:Idea ; hw:usefulness 2e0",
    "GoalShape": "a hw:Goal ; hw:priority 2e0",
    "LacunaShape": "a hw:Lacuna",
    "ObjectionShape": 'a hw:Objection ; hw:severity "dire"',
    "BenchmarkShape": 'a hw:Benchmark ; hw:title "b" ; hw:capability 2e0',
    "KindShape": 'a hw:Idea, hw:Record ; hw:kind "idea" ; hw:title "one", "two"',
    "ItemShape": 'a hw:Item ; hw:value "Stop"',
    "StandingShape": 'hw:standing "banana"',
    "TextShape": "hw:title 5",
    "NumberShape": 'hw:seconds "long"',
    "CountShape": "hw:trials 1.5",
    "BooleanShape": 'hw:synthetic "yes"',
    "TimeShape": 'hw:reviewBy "soon"',
    "LiteralShape": "hw:metadata :a",
    "RecordValueShape": "hw:derivedFrom :nowhere",
    "ActorValueShape": 'hw:firstSaidBy "ann"',
    "ItemValueShape": 'hw:step "Stop"',
    "PairValueShape": 'hw:context "os=linux"',
    "ExpectationValueShape": 'hw:expectations "ok"',
    "MetricValueShape": "hw:metrics 5",
    "ConditionValueShape": 'hw:preconditions "ready"',
    "SourceValueShape": 'hw:sources "a book"',
    "ToolInvocationValueShape": 'hw:toolInvocations "ls"',
}


def test_each_shape_rejects_its_example():
    targets = (SH.targetClass, SH.targetSubjectsOf, SH.targetObjectsOf)
    assert {shape for target in targets for shape in SHAPES.subjects(target)} == {HW[name] for name in BREACHES}
    for name, breach in BREACHES.items():
        _, report, _ = pyshacl.validate(Graph().parse(data=f"{PREFIXES} :it {breach} ."), shacl_graph=SHAPES)
        assert {HW[name], *SHAPES.objects(HW[name], SH.property)} & set(report.objects(None, SH.sourceShape)), name


def test_a_claim_needs_words_or_a_whole_statement(embedded):
    with pytest.raises(InvalidInputError, match="a subject, an attribute and a value"):
        embedded.add({"kind": "claim", "subject": "the API"})
    assert (
        embedded.add({"kind": "claim", "subject": "the API", "attribute": "is public", "value": False}).value is False
    )


def test_rdf_keeps_the_order_of_steps_and_their_repeats(memory):
    memory.add(method("m", steps=(steps := ["Stop", "Wait", "Migrate", "Wait", "Start"])))
    found = memory.sparql("SELECT ?text { ?m hw:step [ hw:position ?n ; hw:value ?text ] } ORDER BY ?n")
    assert [text for [text] in found.rows] == steps


def test_an_export_conforms_when_its_links_lead_to_what_was_erased_or_quarantined(embedded, tmp_path):
    embedded.add_many([method("gone"), method("held", "Held", provenance={"sources": ["https://x.example"]})])
    embedded.add(
        {"kind": "anti_pattern", "title": "No", "links": [*links(warns_against="held"), *links(warns_against="gone")]}
    )
    embedded.erase("gone", reason="x")
    embedded.export(tmp_path / "all.ttl")
    conforms, _, report = pyshacl.validate(Graph().parse(tmp_path / "all.ttl"), shacl_graph=SHAPES)
    assert conforms, report


def rule(memory, turtle):
    memory.set_policy({"shapes": f"{PREFIXES} [] a sh:NodeShape ; {turtle} ."}, reason="Ours")


def test_a_house_rule_reads_a_stored_record_as_it_reads_one_in_the_batch(memory):
    memory.add_many([claim("tagged", "a", tags=["ok"]), claim("bare", "b")])
    tagged = "sh:class hw:Record ; sh:property [ sh:path hw:tags ; sh:minCount 1 ]"
    rule(memory, f"sh:targetClass hw:Claim ; sh:property [ sh:path hw:derivedFrom ; sh:node [ {tagged} ] ]")
    assert memory.add(claim("child", "c", links=links(derived_from="tagged")))
    with pytest.raises(InvalidInputError, match="derived_from"):
        memory.add(claim("orphan", "d", links=links(derived_from="bare")))


@pytest.mark.parametrize("target", ["prov:Entity", "prov:Plan"])
def test_a_house_rule_for_a_prov_class_fires(embedded, target):
    rule(embedded, f"sh:targetClass {target} ; sh:property [ sh:path hw:tags ; sh:minCount 1 ]")
    with pytest.raises(InvalidInputError, match="tags"):
        embedded.add(method("m"))


@pytest.mark.parametrize(
    "turtle",
    [
        "sh:targetClass hw:Methd",
        "sh:targetClass prov:Activity",
        "sh:targetClass hw:Method ; sh:property [ sh:path hw:tags ; sh:minCont 1 ]",
        "sh:targetClass hw:Method ; sh:property [ sh:path ( prov:wasDerivedFrom hw:title ) ; sh:minCount 1 ]",
        "sh:targetClass hw:Method ; sh:property [ sh:path ( hw:dependsOn hw:dependsOn hw:title ) ; sh:minCount 1 ]",
        "sh:targetClass hw:Method ; sh:property [ sh:path [ sh:inversePath hw:warnsAgainst ] ; sh:maxCount 0 ]",
        "sh:targetSubjectsOf hw:failure_modes",
        "sh:targetClass hw:Method ; sh:property [ sh:path hw:status ; sh:maxCount 0 ]",
        "sh:targetClass hw:Method ; sh:property [ sh:path ( hw:derivedFrom hw:titel ) ; sh:maxCount 0 ]",
    ],
)
def test_a_house_rule_that_could_never_fire_is_refused(embedded, turtle):
    with pytest.raises(InvalidInputError, match="would not work"):
        rule(embedded, turtle)


def test_a_house_rule_may_use_the_other_keywords_of_shacl_core(embedded):
    rule(
        embedded,
        """sh:targetClass hw:Method ; sh:closed false ; sh:ignoredProperties ( hw:status ) ; sh:not [ sh:class hw:Claim ] ;
        sh:or ( [ sh:path ( hw:dependsOn hw:kind ) ; sh:in ( "method" ) ] ) ; sh:and ( [ sh:nodeKind sh:IRI ] ) ;
        sh:property [ sh:path [ sh:alternativePath ( hw:title hw:text ) ] ; sh:pattern "^r" ; sh:flags "i" ]""",
    )
    assert embedded.add(method("m", "Roll back"))
    with pytest.raises(InvalidInputError, match="does not match pattern"):
        embedded.add(method("n", "Deploy"))
