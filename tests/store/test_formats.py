"""Stores of every released format open whole. Each holds the demo, with a policy and an erasure."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from hardwon import Memory, RefusedError

from tests.helpers import ROOT, TASK, method, run_cypher

FORMAT_1 = ROOT / "tests" / "formats" / "1"


def assert_whole(memory, tmp_path):
    memory.export(tmp_path / "again.jsonl")
    lines = gzip.decompress((FORMAT_1 / "backup.jsonl.gz").read_bytes()).splitlines()
    assert (tmp_path / "again.jsonl").read_bytes().splitlines()[1:-1] == lines[1:-1]
    assert memory.verify().ok and memory.validate().ok and memory.policy().threshold == 0.65
    assert (
        len(memory.receipts(record="canary", limit=1000))
        == sum(b'"receipt":[' in line and b'"canary"' in line.partition(b"],")[0] for line in lines)
        > 0
    )
    assert memory.recall(TASK).methods[0].track.trials == 18
    assert memory.lineage("best-practice").originator == "on-call engineer"
    before = memory.gate("rollback").backing
    memory.report("rollback", "success", task="one more")
    after = memory.gate("rollback").backing
    assert (before.reporters, before.outcomes, after.reporters, after.outcomes) == (3, 18, 4, 19)
    assert memory.get("rollback").track.trials == 19
    assert memory.queue() and memory.add(method("new")) and memory.verify().ok


@pytest.mark.parametrize("format", ["1", "2"])
def test_an_embedded_store_of_each_format_opens_whole(tmp_path, format):
    shutil.unpack_archive(FORMAT_1.with_name(format) / "embedded.zip", tmp_path)
    with Memory.open(tmp_path) as memory:
        assert_whole(memory, tmp_path)


def test_a_backup_of_format_1_restores_whole(memory, tmp_path):
    (tmp_path / "backup.jsonl").write_bytes(gzip.decompress((FORMAT_1 / "backup.jsonl.gz").read_bytes()))
    memory.import_files(tmp_path / "backup.jsonl")
    assert_whole(memory, tmp_path)


def put_format_1_into(neo4j_uri):
    """The file has the graph's raw nodes and relationships, in the space `format-1`. Format 2 only adds an index."""
    graph = json.loads(gzip.decompress((FORMAT_1 / "neo4j.json.gz").read_bytes()))
    for labels, rows in graph["nodes"].items():
        rows = [row | ({"terms": bytes.fromhex(row["terms"])} if "terms" in row else {}) for row in rows]
        run_cypher(neo4j_uri, f"UNWIND $rows AS row CREATE (n:{labels}) SET n = row", rows=rows)
    for type_, rows in graph["relationships"].items():
        query = f"UNWIND $rows AS row MATCH (a:Hardwon {{_key: row[0]}}), (b:Hardwon {{_key: row[1]}}) CREATE (a)-[:{type_}]->(b)"
        run_cypher(neo4j_uri, query, rows=rows)


def test_a_neo4j_graph_of_format_1_opens_whole(neo4j_uri, opened, tmp_path):
    put_format_1_into(neo4j_uri)
    assert_whole(opened(neo4j_uri, space="format-1"), tmp_path)


def test_a_newer_format_is_refused_with_what_to_do(tmp_path):
    Memory.open(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "graph.db")) as db:
        db.execute("PRAGMA user_version=99")
    with pytest.raises(RefusedError, match="Upgrade Hardwon"):
        Memory.open(tmp_path)
