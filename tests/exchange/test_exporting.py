import json

import pyshacl
import pytest
from hardwon import HardwonError, InvalidInputError, RefusedError, UnavailableError
from hardwon.search.embedding import Embedder, choose
from prov.model import ProvAgent, ProvDerivation, ProvDocument
from rdflib import PROV, RDF, RDFS, Graph, Literal, URIRef

from tests.helpers import DATA, ROLLBACK, ROOT, TASK, claim, ids, needs_data


def test_embedded_to_neo4j_to_embedded_gives_an_identical_export_and_the_same_answers(
    embedded, neo4j_uri, opened, tmp_path, load_example
):
    load_example(embedded)
    embedded.set_policy({"threshold": 0.7}, reason="stricter")
    embedded.erase("freeze", reason="private")
    stops = [embedded, opened(neo4j_uri), opened(tmp_path / "last")]
    for number, memory in enumerate(stops):
        if number:
            memory.import_files(tmp_path / f"{number - 1}.jsonl")
        memory.export(tmp_path / f"{number}.jsonl")
        assert (tmp_path / f"{number}.jsonl").read_bytes() == (tmp_path / "0.jsonl").read_bytes() and memory.verify().ok
    answers = [(ids(each.recall(TASK).methods), each.list(past=True), each.queue(), each.policy()) for each in stops]
    assert answers[0] == answers[1] == answers[2]


def test_a_backup_stands_at_one_position_while_writes_go_on(memory):
    memory.add(ROLLBACK)
    lines, page = [], memory.backup()
    while page.cursor:
        memory.report("rollback", "success", task=f"task {len(lines)} {page.cursor}")
        lines += (page := memory.backup(after=page.cursor)).items
    nodes = [line["node"] for line in map(json.loads, lines) if "node" in line]
    assert [node["state"].get("track") for node in nodes if node["state"]["kind"] != "actor"] == [None]
    first = memory.backup()
    memory.erase("rollback", reason="x")
    with pytest.raises(RefusedError, match="again"):
        memory.backup(after=first.cursor)


@pytest.fixture
def backup(embedded, tmp_path):
    embedded.add(ROLLBACK)
    embedded.promote("rollback", reason="known", override=True)
    embedded.export(tmp_path / "backup.jsonl")
    return tmp_path / "backup.jsonl"


def test_only_an_admins_restore_into_an_empty_space_believes_states(backup, memory, location, opened):
    curator, used, ruled = memory.acting_as("curator", "curator"), opened(location), opened(location)
    used.add(claim("c", "x"))
    ruled.set_policy({"threshold": 0.7}, reason="x")
    for each, paths in [(curator, backup), (used, backup), (ruled, backup), (memory, [backup, backup])]:
        for dry_run in (True, False):
            with pytest.raises(HardwonError, match="--records-only"):
                each.import_files(paths, dry_run=dry_run)
        assert not each.list(kind="method")
    assert memory.import_files(backup, dry_run=True).added == 1 and not memory.list()
    for each in (curator, used):
        each.import_files(backup, records_only=True)
    assert memory.get("rollback").status == used.get("rollback").status == "candidate"


@pytest.mark.parametrize(
    "damage", [lambda text: text.replace("Stop", "Drop"), lambda text: text[: text.rindex('{"node"')]]
)
def test_a_damaged_backup_restores_nothing(backup, memory, damage):
    backup.write_text(damage(backup.read_text()))
    with pytest.raises(InvalidInputError, match="cut short or edited"):
        memory.import_files(backup)
    assert not memory.list()


def test_an_interrupted_restore_hides_its_space_and_can_be_finished(backup, location, opened):
    def failing(texts):
        if "migration" in texts[0]:
            raise KeyboardInterrupt
        return choose(None)(texts)

    first = opened(location, model=Embedder("all-MiniLM-L6-v2", failing))
    with pytest.raises(KeyboardInterrupt):
        first.import_files(backup)
    again = opened(location, space=first.space_name)
    with pytest.raises(UnavailableError, match="being restored"):
        again.list()
    again.import_files(backup)
    assert again.recall(TASK).methods[0].status == "promoted" and again.verify().ok


@pytest.fixture
def turtle(embedded, tmp_path, load_example):
    load_example(embedded)
    embedded.release("web-fsync", reason="for its source")
    embedded.add(claim("odd id/<>", 'A "quote"\n', provenance={"sources": ["https://x.example/SECRET"]}))
    embedded.export(tmp_path / "out.ttl", "turtle")
    return tmp_path / "out.ttl"


def test_turtle_conforms_under_stock_pyshacl_and_is_read_by_prov(turtle, embedded, tmp_path):
    conforms, _, report = pyshacl.validate(str(turtle), shacl_graph=str(ROOT / "shapes" / "hardwon.ttl"))
    assert conforms, report
    assert "SECRET" not in turtle.read_text()
    document = ProvDocument.deserialize(str(turtle), format="rdf", rdf_format="turtle")
    assert len(list(document.get_records(ProvDerivation))) >= 4 and len(list(document.get_records(ProvAgent))) >= 7
    embedded.export(tmp_path / "out.jsonld", "jsonld")
    assert len(Graph().parse(tmp_path / "out.jsonld", format="json-ld")) == len(Graph().parse(turtle))


@needs_data
def test_prov_terms_stay_within_their_domains_and_ranges(turtle):
    graph, prov = Graph().parse(turtle), Graph().parse(DATA / "prov" / "prov-o.ttl")
    used = [triple for triple in graph if triple[1].startswith(str(PROV))]
    assert len({verb for _, verb, _ in used}) >= 5
    for subject, verb, value in used:
        assert (verb, RDF.type, None) in prov
        for node, side in ((subject, RDFS.domain), (value, RDFS.range)):
            types = {node.datatype} if isinstance(node, Literal) else set(graph.objects(node, RDF.type))
            assert {each for each in prov.objects(verb, side) if isinstance(each, URIRef)} <= types


def test_sparql_reads_and_can_neither_write_nor_fetch(embedded):
    embedded.add(ROLLBACK)
    table = embedded.sparql(
        "SELECT ?title ?who { ?m a hw:Method ; hw:title ?title ; prov:wasAttributedTo/rdfs:label ?who }"
    )
    assert table.rows == [[ROLLBACK["title"], "admin"]]
    for query in (
        "DELETE WHERE { ?s ?p ?o }",
        "SELECT * FROM <urn:elsewhere> { ?s ?p ?o }",
        "ASK { FILTER EXISTS { SERVICE <urn:elsewhere> { ?s ?p ?o } } }",
    ):
        with pytest.raises(InvalidInputError):
            embedded.sparql(query)
