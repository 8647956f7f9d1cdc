"""A process keeps the nodes that its recalls read. No recall may show that it does."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from hardwon.ledger import kept
from hardwon.store.neo4j import store

from tests.embedder import bag_of_words
from tests.helpers import ROLLBACK, TASK, claim, ids, links, method, run_cypher

WARNING = {"kind": "anti_pattern", "id": "w", "text": "Forgot the replicas", "links": links(warns_against="rollback")}


def answer(memory, task=TASK):
    return memory.recall(task).model_dump(exclude={"receipt"})


@pytest.mark.parametrize("gap", [kept.LONGEST_GAP, 2])
def test_a_recall_sees_each_change_that_another_process_makes(location, memory, opened, monkeypatch, gap):
    monkeypatch.setattr(kept, "LONGEST_GAP", gap)
    memory.add(ROLLBACK)
    other = opened(location, space=memory.space_name)
    changes = [
        lambda: other.report("rollback", "success", task=TASK, cost={"usd": 1}),
        lambda: other.add(WARNING),
        lambda: other.challenge("rollback", reason="It loses rows"),
        lambda: other.retract("w", reason="wrong"),
        lambda: other.deprecate("rollback", reason="unsafe"),
        lambda: other.erase("rollback", reason="asked"),
    ]
    for change in changes:
        before = answer(memory)
        change()
        assert before != answer(memory) == answer(opened(location, space=memory.space_name))


def test_a_space_that_was_erased_and_filled_again_serves_nothing_of_the_old(location, memory, opened):
    memory.add(method("m", text="the old secret"))
    assert memory.recall(TASK).methods[0].text == "the old secret"
    other = opened(location, space=memory.space_name)
    other.erase(everything=True, reason="asked")
    other.add_many([method("m", text="new"), claim("c", "Lunch is at noon")])
    assert memory.recall(TASK).methods[0].text == "new"


def test_spaces_with_the_same_ids_stay_apart(memory):
    elsewhere = memory.acting_as("admin", space=f"{memory.space_name}-b")
    for each in (memory, elsewhere):
        each.add(method("m", text=each.space_name))
    for each in (memory, elsewhere, memory):
        assert each.recall(TASK).methods[0].text == each.space_name


def test_changing_a_hit_changes_no_later_one(embedded):
    embedded.add(ROLLBACK | {"metadata": {"owners": [{"name": "ann"}]}, "tags": ["db"]})
    before, [hit] = answer(embedded), embedded.recall(TASK).methods
    for part in (hit.steps, hit.tags, hit.preconditions, hit.metadata["owners"][0]):
        part.clear()
    for part in (hit.flags, hit.links, hit.attribution.parents, hit.provenance.sources, hit.dependencies):
        part.append("x")
    hit.track.cost["usd"] = 1
    assert answer(embedded) == before


def test_a_full_budget_drops_nodes_and_no_answers(embedded, monkeypatch):
    embedded.add_many(method(f"m{n}", f"Roll back migration {n}") for n in range(12))
    expected = answer(embedded)
    monkeypatch.setattr(kept, "BUDGET", 20_000)
    embedded.add(method("bake", "Bake sourdough", steps=[]))
    embedded.recall("bake bread")
    assert len(embedded.space.kept._nodes) <= 3
    assert ids(embedded.recall(TASK).methods) == [each["id"] for each in expected["methods"]]


def test_a_writer_reads_its_own_report_while_other_threads_recall(location, opened):
    memory = opened(location, model=bag_of_words)
    memory.add(ROLLBACK)

    def work(worker):
        for number in range(8):
            memory.report("rollback", "success", task=f"job {worker} {number}")
            least = memory.get("rollback").track.trials
            assert memory.recall(ROLLBACK["title"]).methods[0].track.trials >= least

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_a_recall_with_warnings_and_conflicts_takes_three_round_trips_on_neo4j(neo4j_uri, opened, monkeypatch):
    memory = opened(neo4j_uri)
    memory.add_many([ROLLBACK, claim("b", "Bread is baked daily"), {"kind": "anti_pattern", "text": "Ate too late"}])
    memory.recall(TASK)  # a process's first also reads the head alone, and the actors' names
    memory.add_many([WARNING, claim("c", "Lunch is at noon", links=links(contradicts="rollback"))])
    trips, runner = [], store._runner

    def counted(target):
        run = runner(target)
        return lambda cypher, **values: (trips.append(cypher), run(cypher, **values))[1]

    monkeypatch.setattr(store, "_runner", counted)
    packet = memory.recall(TASK)
    assert "w" in ids(packet.warnings) and packet.conflicts
    assert len(trips) == 3


def test_a_recall_outlives_a_guess_about_a_rebuilt_index_on_neo4j(neo4j_uri, opened, monkeypatch):
    memory = opened(neo4j_uri)
    with monkeypatch.context() as patch:
        patch.setattr(store.index, "INDEX_FROM", 1)
        memory.add(ROLLBACK)
    assert ids(memory.recall(TASK).methods) == ["rollback"]
    opened(neo4j_uri, space=memory.space_name).reindex()
    assert ids(memory.recall(TASK).methods) == ["rollback"]


def test_an_entry_that_is_deleted_during_a_search_is_passed_over_on_neo4j(neo4j_uri, opened):
    """Neo4j then gives nulls for its properties, as it does here for one that has lost them."""
    memory = opened(neo4j_uri)
    memory.add(ROLLBACK)
    memory.report("rollback", "success", task=TASK)
    learned = "MATCH (e:HardwonEntry {key: $key}) WHERE e.part = -1 REMOVE e.terms"
    run_cypher(neo4j_uri, learned, key=f"{memory.space_name}|rollback")
    assert ids(memory.recall(TASK).methods) == ["rollback"]
