"""Each mechanism changes what the model is sent. One signal arrives for each tick, and each tick has a new agent."""

from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from hardwon_api.agent import Budget
from hardwon_api.agent.state import Mood
from pydantic_ai import ToolCallPart

from tests.helpers import claim, method, outcomes


def sent_with_and_without(model, mechanism, task, *replies, also=(), budget=None, tools=(), **options):
    sent = []
    for on in ([mechanism, *also], also):
        model.agent(*replies, mechanisms=on, budget=budget, tools=tools).ask(task, **options)
        sent.append("\n".join(model.sent))
    return sent


def test_memory_carries_a_conversation_over_a_restart(model):
    model.agent("Noted.").ask("The ticket is HX-77", conversation="c")
    on, off = sent_with_and_without(model, "memory", "Which ticket?", conversation="c")
    assert "HX-77" in on and "Noted." in on and "HX-77" not in off


def test_attention_keeps_what_bears_on_the_task_and_drops_an_aside(model):
    model.agent().tell("The vault code is 4471", conversation="c")
    for n in range(12):
        model.agent().tell(f"By the way, lunch number {n} is soup with bread today", conversation="c", urgency="low")
    on, off = sent_with_and_without(
        model, "attention", "What is the vault code?", also=["memory"], budget=Budget(context=200), conversation="c"
    )
    assert "4471" in on and "4471" not in off and "number 0" not in on


def test_review_is_a_second_call_only_at_high_risk_and_may_escalate(model):
    assert model.agent(mechanisms=["review"]).ask("Drop the table?").calls == 1 and "check that" in model.sent[0]
    result = model.agent("Yes, drop it.", "NO: there is no backup", mechanisms=["review"]).ask(
        "Drop the table?", risk="high"
    )
    assert result.kind == "escalation" and "no backup" in result.open_points[0] and "Yes, drop it." in model.sent[1]


def test_prediction_tells_the_model_of_a_surprise_and_records_its_error(model, embedded):
    def status() -> str:
        """The service's state."""
        return "down"

    call = ToolCallPart("status", {"expected_in_result": "healthy"})
    on, off = sent_with_and_without(model, "prediction", "Is it up?", call, tools=[status])
    assert 'You expected "healthy"' in on and "You expected" not in off
    assert [each.prediction_error for each in embedded.list(kind="episode")] == [1.0, None]


def test_it_is_told_its_true_state_and_an_invented_one_is_noticed(model):
    agent = model.agent("I used my self state.", "I used reflection.", mechanisms=["self_state", "reflection"])
    assert [agent.ask("How do you work?").grounded for _ in range(3)] == [True, False, None]
    assert "are on: reflection, self_state." in model.sent[0]


def test_a_large_task_is_planned_first(model):
    on, off = sent_with_and_without(model, "planning", "Do these:\n- back up\n- migrate\n- check", "1. PLANNED")
    assert "<your_plan>1. PLANNED" in on and "PLANNED" not in off


def test_options_lose_those_that_are_known_to_fail_and_a_method_is_stored_as_a_candidate(model, embedded):
    embedded.add({"kind": "anti_pattern", "title": "Turning off fsync", "failed_pattern": "Turn off fsync"})
    embedded.add(claim("slow", "To speed up the load, send fewer statements"))
    options = "- Turn off fsync | fast | risky | time it\n- Batch the inserts | fast | none | time it"
    result = model.agent(options, "1. Batch them\n\n[slow]", mechanisms=["options", "memory"]).ask(
        "Speed up the load", kind="method"
    )
    assert "Batch the inserts | fast" in model.sent[1] and "fsync" not in model.sent[1]
    stored = embedded.get(result.wrote[0])
    assert (stored.steps, stored.status, stored.synthetic) == (["Batch them"], "candidate", True)


def test_perspectives_inform_and_are_stored_as_synthetic(model, embedded):
    result = model.agent("- Customers: they lose orders", mechanisms=["perspectives"]).ask("Drop it?", risk="high")
    objection = embedded.get(result.wrote[0])
    assert "they lose orders" in model.sent[1] and (objection.perspective, objection.synthetic) == ("Customers", True)
    assert not embedded.get(result.trace).blocked


def test_failures_make_it_cautious_until_they_fade(model, embedded):
    embedded.add(method("m", "Restart the queue worker", steps=["UNPROVEN"]))

    def is_offered():
        model.agent(mechanisms=["memory", "mood"]).ask("Restart the queue worker")
        return "UNPROVEN" in model.sent[0]

    for n in range(2):
        assert is_offered()
        embedded.conclude("failure", id=model.agent().ask(f"Bake cake {n}").episode)
    assert not is_offered()
    with time_machine.travel(datetime.now(UTC) + timedelta(days=1)):
        assert is_offered()
    assert [Mood(*each).rating for each in ((-0.6, 0.9), (-0.6, 0.1), (0.4, 0.1))] == ["neutral", "bad", "good"]


def test_what_a_person_says_is_recalled_for_them_alone_and_decays_unless_renewed(model):
    def knows(person):
        model.agent(mechanisms=["memory", "person"]).ask("Which units do I prefer?", person=person)
        return "metric" in model.sent[0]

    start = datetime.now(UTC)
    for days, is_said_again, expected in ((0, True, True), (60, True, True), (120, False, True), (160, False, False)):
        with time_machine.travel(start + timedelta(days=days)):
            if is_said_again:
                model.agent(mechanisms=["person"]).ask("I prefer metric units.", person="ann")
            assert (knows("ann"), knows("bob")) == (expected, False)


def test_a_resumed_task_starts_from_its_turning_points(model):
    for message in ("Plan the move to Lyon", "What a nice day", "Actually, make it Nantes"):
        model.agent(mechanisms=["narrative"]).ask(message, conversation="c")
    on, off = sent_with_and_without(model, "narrative", "Go on", conversation="c")
    assert "Lyon\nActually, make it Nantes" in on and "nice day" not in on and "Nantes" not in off


def test_primed_goals_reach_the_model(model, embedded):
    embedded.prime(goals=["Keep costs under budget"])
    on, off = sent_with_and_without(model, "goals", "What matters?")
    assert "Keep costs" in on and "Keep costs" not in off


def test_an_idle_run_closes_a_gap_only_on_evidence(on_both_stores, memory, load_example):
    load_example(memory)
    memory.add(claim("drill", "In the drill, a regional failover of the database took 14 minutes"))
    goals = len(memory.list(kind="goal"))
    idled = on_both_stores.agent("It took 9 minutes [drill].").idle()
    assert not idled.closed and len(idled.worked) == 3 and "sated" in idled.stopped
    assert not on_both_stores.agent().idle().worked
    with time_machine.travel(datetime.now(UTC) + timedelta(days=31)):
        assert on_both_stores.agent("It took 14 minutes [drill].", budget=Budget(calls=1)).idle().closed == [
            "gap-failover"
        ]
    assert "known gap" not in memory.recall("How long does a regional failover of the database take?").to_prompt()
    assert not memory.frontier().lacunae and len(memory.list(kind="goal")) == goals + 4


def test_idle_runs_end_and_make_no_goal_about_a_goal(model, embedded):
    embedded.add(method("m", "Restart the queue worker")), outcomes(embedded, "m", "F" * 12)
    for day in range(4):
        with time_machine.travel(datetime.now(UTC) + timedelta(days=day)):
            model.agent().idle()
    assert [each.title for each in embedded.list(kind="goal")] == [
        "Why does this method fail: Restart the queue worker"
    ]


@pytest.mark.parametrize("reply", ["Backups must be restored onto the primary host [rule]", "Backups must never be restored; where is unknown [rule]"])  # fmt: skip
def test_a_reply_that_denies_its_evidence_or_gives_no_answer_closes_no_gap(model, embedded, reply):
    embedded.add(claim("rule", "Backups must never be restored onto the primary host"))
    embedded.add({"kind": "lacuna", "missing": "Where backups must be restored"})
    idled = model.agent(reply).idle()
    assert idled.worked[0].citations == ["rule"] and not idled.closed
