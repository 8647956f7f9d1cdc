from hardwon.store.neo4j import store

from tests.helpers import TASK, limit, run_cypher


def operators(plan):
    yield plan["operatorType"].partition("@")[0]
    for child in plan.get("children", ()):
        yield from operators(child)


def test_no_query_on_a_hot_path_scans_a_label_on_neo4j(neo4j_uri, opened, monkeypatch, load_example):
    load_example(memory := opened(neo4j_uri))
    queries, runner = {}, store._runner

    def watched(target):
        run = runner(target)
        return lambda cypher, **values: (queries.setdefault(cypher, values), run(cypher, **values))[1]

    monkeypatch.setattr(store, "_runner", watched)
    memory.add(limit("c", 1))
    memory.report("rollback", "success", receipt=memory.recall(TASK).receipt, trajectory="t")
    memory.lineage("best-practice"), memory.impact("ache"), memory.page(kind="method"), memory.changes()
    assert len(queries) > 15
    for cypher, values in queries.items():
        plan = run_cypher(neo4j_uri, f"CYPHER 5 EXPLAIN {cypher}", **values).summary.plan
        assert not [name for name in operators(plan) if name.endswith("Scan")], cypher
