"""Faults that other memory stores have had. Those of MCP are in test_mcp.py."""

import json
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from gc import collect
from pathlib import Path

import pytest
from hardwon import InvalidInputError, Memory, NotFoundError, RefusedError
from hardwon.search.embedding import Embedder

from tests.embedder import bag_of_words
from tests.helpers import ROLLBACK, TASK, claim, ids, links, method, now


def test_a_write_whose_embedder_fails_leaves_nothing(location, opened):
    def broken(texts):
        raise RuntimeError("out of memory")

    memory = opened(location, model=broken)
    with pytest.raises(RuntimeError):
        memory.add(ROLLBACK)
    again = opened(location, space=memory.space_name)
    assert not again.list()
    again.add(ROLLBACK)
    assert again.recall(TASK).methods


def test_no_query_is_syntax(location, opened):
    memory = opened(location, space=f"jira-summary-{now():%H%M%S%f}")
    memory.add_many(method(f"m{n}", f"testing in C++ number {n}") for n in range(70))
    for query in ["/b testing", "C++ (x", '"', "AND", "the", "_", " ".join(f"word{n}" for n in range(2000))]:
        assert memory.recall(query).receipt
    with pytest.raises(InvalidInputError, match="blank"):
        memory.recall(" \n")


def test_threads_writing_to_two_spaces_each_read_their_own(memory, location, opened):
    spaces = [memory, memory.acting_as("admin", space=opened(location).space_name)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: spaces[n % 2].add(claim(f"c{n}", f"fact {n}")), range(40)))
    assert [set(ids(each.list())) for each in spaces] == [{f"c{n}" for n in range(start, 40, 2)} for start in (0, 1)]


def test_metadata_changes_no_system_field(agent):
    metadata = {"space": "b", "status": "promoted", "id": "x", "a": {"b": [1, "x", None]}, "big": 2**63 - 1}
    agent.add(ROLLBACK | {"metadata": metadata})
    stored = agent.get("rollback")
    assert (stored.status, stored.metadata) == ("candidate", metadata)


@pytest.mark.parametrize(
    "value",
    [2**63, float("nan"), "\ud800", "a\0b", json.loads("[" * 40 + "]" * 40)],
    ids=["huge", "nan", "surrogate", "nul", "deep"],
)
def test_what_cannot_be_stored_exactly_is_refused(agent, value):
    with pytest.raises(InvalidInputError, match="metadata"):
        agent.add(claim("c", "x", metadata={"v": value}))


def test_odd_text_is_stored_or_cleanly_refused(agent):
    agent.add(claim("c", "<|endoftext|> [CLS] [SEP]"))
    assert ids(agent.recall("<|endoftext|> [CLS]").knowledge) == ["c"]
    for text in ("\ud800", "a\0b"):
        for call in (agent.recall, agent.get, agent.novelty, lambda text: agent.add(claim("d", text))):
            with pytest.raises(InvalidInputError):
                call(text)


def test_nothing_crosses_between_spaces_and_erasing_one_leaves_the_other(memory, location, opened):
    second = opened(location)
    for each in (memory, second):
        each.add(ROLLBACK)
    second.add_many(
        [
            claim("secret", "SECRET migration fact", links=links(derived_from="rollback")),
            {"kind": "idea", "text": "SECRET idea"},
        ]
    )
    second.report("rollback", "success", task="SECRET migration")
    receipt = second.recall("SECRET migration").receipt
    answers = [
        memory.recall("migration fact"),
        memory.list(),
        memory.get("rollback"),
        memory.impact("rollback"),
        memory.novelty("idea"),
        memory.receipts(),
        memory.changes(),
        memory.status(),
        memory.regions(),
        memory.backup(),
        memory.history("rollback"),
    ]
    assert "secret" not in str(answers).lower()
    assert (memory.get("rollback").track.trials, memory.status().records) == (0, {"method": 1})
    for call in (lambda: memory.get("secret"), lambda: memory.receipt(receipt)):
        with pytest.raises(NotFoundError):
            call()
    memory.erase(everything=True, reason="done")
    assert not memory.list() and not memory.recall(TASK).methods
    assert len(second.list()) == 4 and second.verify().ok and second.recall(TASK).methods and second.receipt(receipt)


def test_there_is_no_hidden_page_limit(location, opened, tmp_path):
    memory = opened(location, model=bag_of_words)
    memory.add_many(method(f"m{n}") for n in range(1148))
    assert len(memory.list()) == memory.export(tmp_path / "all.jsonl").records == 1148
    assert len(memory.erase(everything=True, reason="done").erased) == 1148
    assert not memory.list(past=True)


def test_erased_text_is_gone_from_every_answer_export_and_file(memory, location, opened, tmp_path):
    memory.add(
        method(
            "m", "Rotate key CANARY-7f3", tags=["CANARY-7f3"], provenance={"sources": ["https://x.example/CANARY-7f3"]}
        )
    )
    memory.release("m", reason="CANARY-7f3 is fine")
    revised = memory.revise("m", {"text": "Use CANARY-7f3"})
    memory.add(ROLLBACK)
    runs = [
        memory.report(None, "success", task=f"rotate the key CANARY-7f3 in {place}", actions=["revoke", "issue"])
        for place in "abc"
    ]
    assert memory.consolidate().drafted == 1
    memory.report("rollback", "success", task="migration with CANARY-7f3", id="taught")
    assert memory.recall("rotate CANARY-7f3").methods
    for id in ["m", "taught", *ids(runs)]:
        memory.erase(id, reason="private")
    again = opened(location, space=memory.space_name)
    answers = [
        again.recall("rotate the key"),
        again.list(past=True),
        again.history(revised.id),
        again.receipts(),
        again.changes(limit=1000),
        again.lineage(revised.id),
    ]
    for format in ("jsonl", "turtle", "csv", "skills"):
        again.export(tmp_path / format, format)
    assert "canary" not in str(answers).lower()
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"canary" in path.read_bytes().lower()]
    assert again.verify().ok and again.get("rollback").track.trials == 0
    with pytest.raises(RefusedError, match="erased"):
        again.add(method("m"))


def test_writing_a_recalled_method_back_adds_nothing(agent, other):
    agent.add(ROLLBACK)
    for _ in range(10):
        hit = other.recall(TASK).methods[0]
        other.add_many([hit, hit.model_dump(), hit.record.model_copy(update={"id": None})])
    assert [(each.id, each.track.attempts) for each in agent.list()] == [("rollback", 0)]


@pytest.mark.parametrize("id", ["one", None])
def test_eight_threads_sending_one_episode_count_once(agent, id):
    agent.add(ROLLBACK)
    episode = {"kind": "episode", "id": id, "task": TASK, "outcome": "success", "links": links(used="rollback")}
    with ThreadPoolExecutor(8) as pool:
        assert len(set(ids(pool.map(agent.add, [episode] * 8)))) == 1
    assert agent.get("rollback").track.attempts == 1


def test_records_that_differ_in_a_code_are_two_and_each_is_first_for_its_own(agent):
    codes = ["SR-2023-052", "SR-2023-053"]
    stored = [agent.add({"kind": "claim", "text": f"Service request {code} asks for a new disk"}) for code in codes]
    assert [agent.recall(code).knowledge[0].id for code in codes] == ids(stored)
    assert not agent.conflicts() and len(agent.list()) == 2


def test_advice_on_one_topic_is_no_conflict(agent):
    agent.add_many([claim("a", "Retry on 429"), claim("b", "Log every 429")])
    assert set(ids(agent.recall("what to do on 429").knowledge)) == {"a", "b"}
    assert not agent.conflicts()


def test_a_warning_comes_with_its_method_whatever_the_limit(agent):
    warnings = [
        {"kind": "anti_pattern", "id": f"w{n}", "title": f"Loss became NaN ({n})", "links": links(warns_against="fp16")}
        for n in (1, 2)
    ]
    agent.add_many([method("fp16", "use fp16"), *warnings])
    assert set(ids(agent.recall("use fp16", limit=1, kind="method").warnings)) == {"w1", "w2"}


@pytest.mark.parametrize("dimension", [64, 384])
def test_another_model_is_refused_until_reindex(memory, location, opened, dimension):
    memory.add(ROLLBACK)
    memory.report("rollback", "success", task="zebra crossing")
    changed = opened(
        location,
        space=memory.space_name,
        model=Embedder("other", lambda texts: bag_of_words(texts).repeat(dimension // 64, axis=1)),
    )
    for call in (lambda: changed.recall(TASK), lambda: changed.add(method("new"))):
        with pytest.raises(RefusedError, match="reindex"):
            call()
    assert changed.reindex().records == 2
    assert ids(changed.recall("zebra crossing").methods) == ["rollback"]


def test_an_export_imported_into_an_empty_store_answers_the_same(memory, location, opened, tmp_path, load_example):
    load_example(memory)
    memory.export(tmp_path / "backup.jsonl")
    copy = opened(location)
    copy.import_files(tmp_path / "backup.jsonl")
    assert copy.list(past=True) == memory.list(past=True)
    assert copy.lineage("best-practice").credit == memory.lineage("best-practice").credit
    assert ids(copy.recall(TASK).methods) == ids(memory.recall(TASK).methods)


def test_times_compare_as_moments_and_one_with_no_zone_is_utc(agent):
    agent.add_many(
        [claim("early", "x", occurred_at="2026-01-01T00:30+02:00"), claim("bare", "y", occurred_at="2025-12-31T23:00")]
    )
    assert ids(agent.list(until="2025-12-31T23:00Z")) == ["early"]
    assert ids(agent.list(since="2025-12-31T23:00Z")) == ["bare"]


def test_chinese_is_found_by_a_part_of_it(agent):
    agent.add_many([method("zh", "混合检索失败时重试", steps=[]), ROLLBACK])
    assert agent.recall("检索").methods[0].id == "zh"


@pytest.mark.slow
def test_a_crowd_elsewhere_deprecated_or_filtered_out_does_not_starve_the_one_match(location, opened):
    memory, second = (opened(location, model=bag_of_words) for _ in range(2))
    crowd = [{"kind": "method", "id": f"m{n}", "title": f"{TASK} {n}"} for n in range(500)]
    second.add_many(crowd)
    memory.add_many(
        [*crowd, {"kind": "method", "id": "live", "title": "undo a failed migration with care", "tags": ["wanted"]}]
    )
    assert ids(memory.recall(TASK, tag="wanted").methods) == ["live"]
    memory.decide("deprecate", [each["id"] for each in crowd], reason="old")
    assert ids(memory.recall(TASK).methods) == ["live"]


@pytest.mark.slow
def test_four_processes_open_one_empty_store_at_once(location):
    code = f"from hardwon import Memory; Memory.open({location!r}, space='never-written').list()"
    assert [each.wait() for each in [subprocess.Popen([sys.executable, "-c", code]) for _ in range(4)]] == [0] * 4


def test_a_link_to_nothing_writes_nothing(agent):
    with pytest.raises(InvalidInputError, match="no record 'no-such-id'"):
        agent.add(claim("c", "x", links=links(derived_from="no-such-id")))
    assert agent.verify().events == 0


@pytest.mark.slow
def test_opening_and_closing_leaks_nothing(memory, location):
    memory.add(ROLLBACK)

    def usage(times):
        for _ in range(times):
            with Memory.open(location, space=memory.space_name) as each:
                each.recall(TASK)
        collect()
        return threading.active_count(), len(list(Path("/dev/fd").iterdir())), tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before, after = usage(5), usage(200)
    finally:
        tracemalloc.stop()
    assert after[0] <= before[0] and after[1] <= before[1] and after[2] - before[2] < 2_000_000


def test_a_query_of_one_very_common_word_and_one_unknown_is_answered(tmp_path, opened):
    memory = opened(tmp_path, model=bag_of_words)
    memory.add_many({"kind": "method", "id": f"m{n}", "title": f"restart host{n}"} for n in range(4300))
    assert memory.recall("restart zzyzx").methods
