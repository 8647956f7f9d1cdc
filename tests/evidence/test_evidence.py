import asyncio

import pytest
from hardwon import AsyncVerbs, ForbiddenError, InvalidInputError, RefusedError

from tests.helpers import ROLLBACK, TASK, days_later, ids, links, method, outcomes


@pytest.fixture(autouse=True)
def rollback(agent):
    agent.add(ROLLBACK)


def failed_checks(memory, id="rollback"):
    return [check.name for check in memory.gate(id).checks if not check.passed]


def test_a_run_records_its_receipt_tools_expectations_cost_and_outcome(agent):
    with agent.run(TASK, context={"database": "postgres"}, task_class="migrations") as run:
        run.use(run.packet.methods[0].id)
        run.expect("count_rows", 100)

        @run.tool
        def count_rows(table):
            return 20

        assert count_rows("orders") == 20
        with run.tool("psql", "down") as call:
            call.result = "ok"
        run.spend(tokens=1200)
        run.finish("success")
    episode = agent.get(run.episode.id)
    assert (episode.attempted(), episode.prediction_error, episode.flags) == (["count_rows", "psql"], 0.8, [])
    assert agent.receipt(run.packet.receipt).used_by == [episode.id]
    profile = agent.profile("rollback")
    assert (profile.track.checked, profile.track.cost["tokens"], profile.by_task_class["migrations"].successes) == (
        1,
        1200,
        1,
    )
    assert list(profile.by_reporter) == ["agent"]


def test_an_exception_is_a_failure_and_is_raised_again_and_no_verdict_is_unknown(agent):
    with pytest.raises(KeyError), agent.run(TASK) as failed:
        failed.use("rollback")
        raise KeyError("orders")
    with agent.run(TASK) as unfinished:
        unfinished.use("rollback")
    assert (failed.episode.outcome, failed.episode.diagnosis, unfinished.episode.outcome) == (
        "failure",
        "KeyError: 'orders'",
        "unknown",
    )
    assert agent.get("rollback").track.attempts == 1


def test_the_async_form_runs_too(agent):
    async def work():
        verbs = AsyncVerbs(agent)
        async with verbs.run(TASK) as run:
            run.use("rollback")
            await run.tool(asyncio.sleep)(0)
            run.finish("success")
        return await verbs.get(run.episode.id)

    episode = asyncio.run(work())
    assert (episode.outcome, episode.attempted()) == ("success", ["sleep"])


def test_each_report_is_new_unless_retried_and_takes_its_task_from_the_receipt(agent):
    agent.recall(TASK)
    assert agent.report("rollback", "success").task == TASK
    for _ in range(2):
        agent.report("rollback", "success", task=TASK, id="retried", receipt="no-such-receipt")
    assert agent.get("rollback").track.attempts == 2


def test_retrying_until_it_works_is_not_success(agent):
    for outcome in ("partial", "failure", "success"):
        agent.report("rollback", outcome, task=TASK)
    track = agent.get("rollback").track
    assert (track.trials, track.successes, track.attempts) == (1, 0, 3)


def test_an_outcome_can_be_attached_later_by_its_author(agent, other):
    first = agent.report("rollback", "unknown", task=TASK, trajectory="t")
    agent.report("rollback", "success", task=TASK)
    with pytest.raises(ForbiddenError):
        other.conclude("success", id=first.id)
    assert ids(agent.conclude("failure", trajectory="t")) == [first.id]
    assert (agent.get("rollback").track.trials, agent.get("rollback").track.successes) == (1, 0)
    with pytest.raises(RefusedError):
        agent.conclude("success", id=first.id)


@pytest.mark.parametrize(
    ("direction", "values", "judgments"),
    [
        ("lower", [100, 150, 120, 100.5, 80], ["unknown", "regressed", "regressed", "neutral", "improved"]),
        ("higher", [0, 0, 0.001, -1], ["unknown", "neutral", "improved", "regressed"]),
    ],
)
def test_a_judgment_follows_the_metric_against_the_best_so_far(agent, direction, values, judgments):
    metrics = ([{"name": "latency_ms", "value": value, "direction": direction}] for value in values)
    assert [
        agent.report(None, "success", task=TASK, trajectory="t", metrics=each).judgment for each in metrics
    ] == judgments


def test_judgments_come_from_outcomes_and_a_wrong_declaration_is_flagged(memory, agent):
    lost, won = (agent.report(None, outcome, task=TASK, trajectory="t") for outcome in ("failure", "success"))
    boast = agent.report(None, "failure", task=TASK, baseline=won.id, judgment="improved")
    assert (won.judgment, boast.judgment, boast.flags) == ("improved", "improved", ["judgment_disputed"])
    memory.retract(lost.id, reason="wrong")
    assert agent.get(won.id).judgment == "unknown"
    with pytest.raises(InvalidInputError, match="direction"):
        agent.report(None, "success", task=TASK, metrics=[{"name": "latency_ms", "value": 1}])


def test_one_task_or_simulations_never_pass_the_gate(memory, agent):
    agent.add_many(
        {"kind": "episode", "id": f"e{n}", "task": TASK, "outcome": "success", "links": links(used="rollback")}
        for n in range(100)
    )
    outcomes(agent, "rollback", "S" * 100, stage="simulated")
    assert failed_checks(memory) == ["reliability", "breadth"]
    with pytest.raises(RefusedError, match="1 of 1 trials"):
        memory.promote("rollback", reason="feels right")


def test_a_nightly_job_passes_and_is_marked_in_the_next_recall_when_it_starts_failing(memory, agent):
    for day in range(12):
        with days_later(day):
            agent.report("rollback", "success", task=TASK)
    assert [item.concern for item in memory.queue()] == ["ready"]
    with pytest.raises(ForbiddenError):
        agent.promote("rollback", reason="mine")
    memory.promote("rollback", reason="proven")
    stored = agent.get("rollback")
    assert (stored.status, stored.validation_state, stored.trust, stored.override) == (
        "promoted",
        "crystallized",
        "verified",
        None,
    )
    for _ in range(6):
        agent.report("rollback", "failure", task=TASK)
    assert agent.recall(TASK).methods[0].degraded and memory.queue()[0].concern == "degraded"
    memory.demote("rollback", reason="broken")
    assert (agent.get("rollback").status, agent.get("rollback").validation_state) == ("candidate", "nascent")


def test_the_gate_asks_for_rigour_live_dependencies_and_cost_within_the_profile(memory, agent):
    agent.add(
        method("m", preconditions=[], failure_modes=[], resource_profile={"usd": 1}, links=links(depends_on="rollback"))
    )
    outcomes(agent, "m", "S" * 10, cost={"usd": 2})
    memory.deprecate("rollback", reason="old")
    [detail] = [check.detail for check in memory.gate("m").checks if check.name == "readiness"]
    assert all(
        part in detail for part in ("mean usd is 2", "no preconditions", "no failure modes", "depends on rollback")
    )


def test_one_severe_objection_blocks_until_it_is_withdrawn(memory, agent, other):
    outcomes(agent, "rollback", "S" * 30)
    other.add(
        {
            "kind": "objection",
            "id": "o",
            "text": "It loses data",
            "severity": "severe",
            "links": links(about="rollback"),
        }
    )
    assert failed_checks(memory) == ["disputes"]
    memory.retract("o", reason="answered")
    assert memory.gate("rollback").passed


def test_net_gain_is_paired_by_task_and_needs_an_equal_budget(memory, agent):
    agent.add_many([method("fair", baseline="rollback", integration_cost=0.1), method("dear", baseline="rollback")])
    for n in range(10):
        for id, outcome, usd in [
            ("rollback", "success" if n < 2 else "failure", 1),
            ("fair", "success", 1),
            ("dear", "success", 5),
        ]:
            agent.report(id, outcome, task=f"task {n}", cost={"usd": usd})
    comparison = agent.compare("fair", "rollback")
    assert (comparison.paired, comparison.only_a, comparison.gain, comparison.better) == (True, 8, 0.8, "fair")
    assert memory.gate("fair").amplifies and failed_checks(memory, "dear") == ["net_gain"]


@pytest.mark.parametrize(("tokens", "amplifies"), [(100, True), (400, False)])
def test_a_benchmark_with_unequal_budgets_shows_no_gain(agent, tokens, amplifies):
    figures = {
        "capability": 0.9,
        "baseline_capability": 0.6,
        "budget": {"tokens": tokens},
        "baseline_budget": {"tokens": 100},
    }
    agent.add({"kind": "benchmark", "workflow": "debate", "links": links(about="rollback"), **figures})
    assert agent.gate("rollback").amplifies is amplifies


def test_a_confirmed_warning_needs_a_later_passing_episode_about_it(memory, agent):
    outcomes(agent, "rollback", "S" * 10)
    lesson = {"observed_harm": "Lost rows", "corrected_approach": "Copy them first", "evidence": ["March"]}
    agent.add(
        {"kind": "anti_pattern", "id": "w", "title": "Blind undo", "links": links(warns_against="rollback"), **lesson}
    )
    assert memory.gate("rollback").passed
    memory.promote("w", reason="it happened")
    assert failed_checks(memory) == ["regressions"]
    agent.report("rollback", "success", task="with new rows", links=links(about="w"))
    memory.promote("rollback", reason="tested")
    assert not memory.conflicts()


def test_an_agent_cannot_displace_a_promoted_method_or_shed_a_warning_by_revising(memory, agent):
    agent.add({"kind": "anti_pattern", "id": "w", "title": "Blind undo", "links": links(warns_against="rollback")})
    lesson = agent.revise("w", {"links": [], "text": "reworded"})
    memory.promote("rollback", reason="known", override=True)
    proposal = agent.revise("rollback", {"steps": ["Just drop it"]})
    further = agent.revise(proposal.id, {"text": "more"})
    assert proposal.proposal and further.proposal and ids(agent.recall(TASK).methods) == ["rollback"]
    memory.accept(proposal.id, reason="better")
    [hit] = agent.recall(TASK).methods
    assert (hit.id, hit.status, hit.warned_by) == (proposal.id, "candidate", [lesson.id])
    assert agent.get("rollback").validation_state == "revised"


def test_a_policy_sets_thresholds_and_may_promote_without_crystallizing(memory, agent):
    agent.add(method("strict", task_class="payments"))
    memory.set_policy({"auto_promote": True, "class_thresholds": {"payments": 0.95}}, reason="we are few")
    for id in ("rollback", "strict"):
        outcomes(agent, id, "S" * 10)
    assert [(each.status, each.validation_state) for each in agent.list(kind="method")] == [
        ("promoted", "nascent"),
        ("candidate", "nascent"),
    ]
    with pytest.raises(InvalidInputError, match="did you mean 'threshold'"):
        memory.set_policy({"treshold": 0.5}, reason="x")


def test_the_queue_groups_like_items_and_a_decision_can_be_snoozed_or_undone(memory, agent):
    agent.add_many(method(f"old{n}", review_by="2020-01-01") for n in range(8))
    agent.report(None, "success", task=TASK, expectations=[{"about": "exit", "expected": 0, "actual": 1}])
    overdue, surprise = memory.queue()
    assert (overdue.concern, len(overdue.ids), surprise.concern) == ("overdue", 8, "surprise")
    memory.decide("snooze", surprise.ids, reason="later")
    decision = memory.decide("deprecate", overdue.ids, reason="stale")
    assert not memory.queue()
    memory.undo(decision.id, reason="too hasty")
    assert [item.ids for item in memory.queue()] == [overdue.ids]
    memory.decide("dismiss", overdue.ids, reason="still good")
    assert not memory.queue()


def test_an_undo_does_not_overwrite_a_later_decision(memory):
    first = memory.promote("rollback", reason="a", override=True)
    memory.deprecate("rollback", reason="b")
    with pytest.raises(RefusedError, match="later decision"):
        memory.undo(first.id, reason="c")


def test_a_mistake_in_using_a_run_does_not_count_against_the_method(agent):
    for mistake in (
        lambda: run.finish("succeeded"),
        lambda: run.metric("loss", float("nan"), "lower"),
        lambda: run.spend(tokens=None),
    ):
        with pytest.raises(InvalidInputError), agent.run(TASK) as run:
            run.use(run.packet.methods[0])
            mistake()
        assert run.episode.outcome == "unknown"
    with pytest.raises(KeyError) as raised, agent.acting_as("onlooker", "reader").run(TASK):
        raise KeyError
    assert "could not record" in raised.value.__notes__[0]


def test_a_tools_error_text_stays_out_of_prompts(agent):
    with pytest.raises(ValueError, match="RAW"), agent.run(TASK) as run:
        run.tool(int)("RAW")
    assert run.episode.diagnosis == "int raised ValueError" and "RAW" not in agent.recall(TASK).to_prompt()


def test_made_up_episodes_are_no_evidence(agent):
    outcomes(agent, "rollback", "S" * 10, provenance={"synthetic": True})
    assert (agent.get("rollback").track.trials, agent.get("rollback").track.rehearsals) == (0, 10)


def test_revising_an_earlier_version_is_no_way_round_a_deprecation(memory, agent):
    memory.deprecate(agent.revise("rollback", {"text": "risky"}).id, reason="dangerous")
    assert agent.revise("rollback", {"text": "risky!"}).proposal and not agent.recall(TASK).methods


def test_deprecating_a_dependency_sends_its_dependents_to_review(memory):
    memory.add(method("dependent", links=links(depends_on="rollback")))
    memory.deprecate("rollback", reason="it corrupts data")
    packet = memory.recall(TASK)
    assert not packet.methods and ("dependent", "blocked") in [(each.id, each.reason) for each in packet.omitted]
    assert memory.queue()[0].ids == ["dependent"]


def test_turning_on_auto_promotion_promotes_what_has_nine_straight_successes(memory, agent):
    agent.add_many([method("eight"), method("nine")])
    outcomes(agent, "eight", "S" * 8)
    outcomes(agent, "nine", "S" * 9)
    memory.set_policy({"auto_promote": True}, reason="No one curates this space")
    assert ids(memory.list(status="promoted")) == ["nine"]
