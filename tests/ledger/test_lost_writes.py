"""A write that was acknowledged is there, and one that would change nothing does not pass for one that did."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from hardwon import AsyncVerbs, InvalidInputError, Method, RefusedError, UnavailableError
from hardwon.semantic import validation

from tests.embedder import bag_of_words
from tests.helpers import ROLLBACK, TASK, claim, days_later, ids, limit, method, now, run_cypher, worker


@pytest.mark.slow
def test_forked_children_keep_their_writes_and_get_their_own_answers(location, opened):
    memory = opened(location)
    with worker("fork", location, memory.space_name, "parent") as process:
        try:
            acknowledged = process.communicate(timeout=100)[0].split()
        finally:
            process.kill()
    assert process.returncode == 0 and len(acknowledged) > 30
    assert set(acknowledged) <= set(ids(memory.list())) and memory.verify().ok


def test_a_cancelled_run_is_still_reported_even_if_no_thread_was_free(agent):
    async def job(verbs, finished):
        async with verbs.run(TASK) as run:
            run.finish("success")
            asyncio.get_running_loop().run_in_executor(None, time.sleep, 0.2)
            finished.set()

    async def work():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        task = asyncio.create_task(job(AsyncVerbs(agent), finished := asyncio.Event()))
        await finished.wait()
        for _ in range(2):
            task.cancel()
            await asyncio.sleep(0.01)
        with pytest.raises(asyncio.CancelledError):
            await task
        return [each.outcome for each in agent.list()]

    assert asyncio.run(work()) == ["success"]


def test_a_run_that_times_out_is_a_failure_and_an_interrupt_is_not(agent):
    agent.add(ROLLBACK)

    async def work():
        async with asyncio.timeout(None) as deadline, AsyncVerbs(agent).run(TASK) as run:
            run.use("rollback")
            deadline.reschedule(0)
            await run.tool(asyncio.sleep)(60)

    with pytest.raises(TimeoutError):
        asyncio.run(work())
    with pytest.raises(KeyboardInterrupt), agent.run(TASK):
        raise KeyboardInterrupt
    assert [each.outcome for each in agent.list(kind="episode")] == ["failure", "unknown"]
    track = agent.get("rollback").track
    assert (track.trials, track.successes, track.checked) == (1, 0, 0)


def test_what_would_spoil_a_report_is_refused_when_it_is_given_and_the_episode_is_kept(embedded, monkeypatch):
    for options in ({"stage": "prod"}, {"trajectory": " "}, {"task_class": 3}):
        with pytest.raises(InvalidInputError):
            embedded.run(TASK, **options)
    with embedded.run(TASK) as run:
        run.metric("a", 1, "lower", primary=True)
        for mistake in (
            lambda: run.spend(usd=-1),
            lambda: run.metric("b", 1, "lower", primary=True),
            lambda: run.metric("c", 1, "lower", min_delta=-1),
            lambda: run.expect("rows", "a\0b"),
        ):
            with pytest.raises(InvalidInputError):
                mistake()
        run.finish("failure", "it printed a\0b")
    assert (run.episode.outcome, len(run.episode.metrics)) == ("failure", 1)
    monkeypatch.setattr(validation, "MAX_ITEMS", 3)
    with pytest.raises(InvalidInputError, match="recorded without"), embedded.run(TASK, stage="shadow") as run:
        for _ in range(5):
            run.tool(len)("x")
        run.finish("success")
    assert (run.episode.outcome, run.episode.stage) == ("success", "shadow")


def test_a_retried_report_is_the_same_report_whatever_was_recalled_between(agent):
    agent.add(ROLLBACK)
    for task in (f"{TASK} in orders", f"{TASK} in billing"):
        agent.recall(task)
        assert agent.report("rollback", "unknown", id="once").task == f"{TASK} in orders"
    agent.conclude("success", id="once")
    assert agent.report("rollback", "unknown", id="once").outcome == "success"
    assert agent.get("rollback").track.attempts == 1


@pytest.mark.parametrize("delivered", [False, True])
def test_a_run_whose_report_meets_a_lost_connection_keeps_its_outcome(embedded, monkeypatch, delivered):
    call = embedded.call

    def cut(operation, arguments):
        monkeypatch.undo()
        if delivered:
            call(operation, arguments)
        raise UnavailableError("The connection was lost.")

    with pytest.raises(UnavailableError), embedded.run(TASK) as run:
        monkeypatch.setattr(embedded, "call", cut)
        run.finish("success")
    assert [each.outcome for each in embedded.list()] == ["success"]


def test_a_write_that_equals_a_retracted_record_takes_effect_or_is_refused(memory, agent, other):
    said = {"kind": "claim", "text": "The cache is shared"}
    memory.retract(first := agent.add(said).id, reason="its author's key leaked")
    again = other.add(said)
    assert (again.retracted, again.author) == (False, "other") and again.id != first and agent.add(said).id == again.id
    memory.add(ROLLBACK)
    memory.retract(memory.revise("rollback", {"text": "new"}).id, reason="too soon")
    assert [memory.revise("rollback", {"text": "new"}).id] == memory.get("rollback").superseded_by
    envelope = memory.envelope(memory.add(claim("named", "x")).id)
    memory.retract("named", reason="wrong")
    for call in (lambda: agent.add(claim("named", "x")), lambda: memory.receive(envelope)):
        with pytest.raises(RefusedError, match='retracted by admin .* "wrong"'):
            call()


def test_a_conflict_can_be_scoped_again_after_an_undo(memory):
    memory.add_many([limit("a", 100), limit("b", 500)])
    [conflict], scopes = memory.conflicts(), {"a": {"plan": "free"}, "b": {"plan": "paid"}}
    memory.undo(memory.settle(conflict.id, "scope", scopes=scopes, reason="both").id, reason="no")
    memory.settle(conflict.id, "scope", scopes=scopes, reason="both")
    assert [each.context for each in memory.list()] == list(scopes.values())


def test_one_actors_record_does_not_stand_in_for_what_only_another_can_do(memory, agent, other):
    memory.add_many([ROLLBACK, claim("c", "x")])
    assert (
        agent.revise("rollback", {"text": "new"}).proposal and not memory.revise("rollback", {"text": "new"}).proposal
    )
    for each in (agent, other):
        each.corroborate("c", reason="I checked")
    assert memory.lineage("c").chain[0].checked_by == ["agent", "other"]
    said = {"kind": "claim", "text": "The limit is 100"}
    agent.revise(agent.add(said).id, {"text": "There is no limit"})
    assert not other.add(said).superseded_by


def test_an_import_names_the_rows_that_were_retracted_and_does_not_bring_them_back(memory, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps([claim("a", "one"), {"kind": "claim", "text": "two"}]))
    (tmp_path / "disk.md").write_text("# Free a disk\n")
    paths = [tmp_path / "a.json", tmp_path / "disk.md"]
    memory.import_files(paths)
    memory.retract(actor="admin", reason="wrong")
    result = memory.import_files(paths)
    assert (result.added, result.unchanged, len(result.left_out)) == (0, 0, 3) and not memory.list()


@pytest.mark.parametrize("earlier", [0, 1])
def test_a_write_under_a_fast_clock_does_not_stop_time(memory, agent, earlier):
    memory.add_many([claim("earlier", "x")] * earlier)
    with days_later(365):
        agent.add(ROLLBACK)
        agent.recall("a task from next year about a migration")
    for day in range(3):
        with days_later(day):
            agent.report("rollback", "success", task=TASK)
    assert agent.get("rollback").track.trials == 3
    counts = [len(memory.list(as_of=now() + timedelta(days=days))) - earlier for days in (0.5, 20, 400)]
    assert counts == [2, 4, 4] and memory.verify().ok
    assert (
        len(memory.retract(actor="agent", since=now() + timedelta(days=0.5), reason="x", dry_run=True).retracted) <= 3
    )
    assert agent.report("rollback", "success").task == ""


@pytest.mark.parametrize("days", [(30, 400), (30, 30.01), (0.04, 0.09)])
def test_time_returns_once_sound_clocks_outnumber_several_fast_ones(memory, days):
    for day in days:
        with days_later(day):
            memory.add(claim(f"fast{day}", f"x {day}"))
    *_, last = [memory.add(claim(f"sound{number}", f"y {number}")) for number in range(3)]
    assert last.recorded_at <= now() and memory.verify().ok


def test_one_recall_under_a_fast_clock_destroys_no_receipt(memory, agent):
    receipt = agent.recall(TASK).receipt
    with days_later(400):
        agent.recall("another task")
        memory.acting_as("rita", "reader").recall("a third")
    assert agent.receipt(receipt).task == TASK


def test_a_write_under_a_slow_clock_does_not_rewrite_the_past(memory):
    first = memory.add(claim("first", "x"))
    with days_later(-365):
        assert memory.add(claim("slow", "y")).recorded_at > first.recorded_at
    assert ids(memory.list(as_of=first.recorded_at)) == ["first"]


def test_an_outcome_attached_by_id_and_trajectory_counts_once_and_shows_everywhere(memory, location, opened, tmp_path):
    memory.add(ROLLBACK)
    memory.report("rollback", "unknown", task=TASK, id="e", trajectory="t")
    assert (
        ids(memory.conclude("failure", id="e", trajectory="t")) == ["e"] and memory.get("rollback").track.attempts == 1
    )
    memory.export(tmp_path / "all.csv")
    (copy := opened(tmp_path / "copy")).import_files(tmp_path / "all.csv")
    assert copy.get("e").outcome == "failure" and memory.import_files(tmp_path / "all.csv").unchanged == 2
    if "://" in location:
        query, space = "MATCH (e:Episode {space: $space}) ", memory.space_name
        assert run_cypher(location, query + "RETURN e.outcome", space=space).records[0][0] == "failure"
        as_format_2 = (
            """REMOVE e.outcome, e._outcome_is_state SET e._state = '{"outcome":"failure",' + substring(e._state, 1)"""
        )
        run_cypher(location, query + as_format_2, space=space)
        run_cypher(location, "MATCH (f:HardwonFormat) WHERE f.version > 2 DELETE f")
        assert opened(location, space=space).verify().ok
        assert run_cypher(location, query + "RETURN e.outcome", space=space).records[0][0] == "failure"
    assert memory.verify().ok


def test_a_revision_can_clear_a_field_through_the_library_and_a_server(memory, server, connect):
    client = connect(server, memory.token_create(actor="admin", role="admin").token, space=memory.space_name)
    for number, verbs in enumerate((memory, client)):
        verbs.add(method(id := f"m{number}", text="old", tags=["a"], review_by="2030-01-01"))
        revised = verbs.revise(
            verbs.revise(id, Method(tags=[], review_by=None)).id, {"text": None, "failure_modes": None}
        )
        assert (revised.tags, revised.review_by, revised.text, revised.failure_modes) == ([], None, "", [])
        assert revised.steps == ROLLBACK["steps"]


def test_two_functions_of_one_name_are_two_models(location, opened):
    models = [
        lambda texts: bag_of_words(texts),
        lambda texts: bag_of_words(texts)[:, ::-1],
        lambda t: 2 * bag_of_words(t),
    ]
    (memory := opened(location, model=models[0])).add(ROLLBACK)
    other, same = (opened(location, space=memory.space_name, model=each) for each in models[1:])
    for call in (lambda: other.recall(TASK), lambda: other.add(claim("c", "x"))):
        with pytest.raises(RefusedError, match="another function"):
            call()
    assert same.recall(ROLLBACK["title"]).methods
    other.reindex()
    assert other.recall(ROLLBACK["title"]).methods
