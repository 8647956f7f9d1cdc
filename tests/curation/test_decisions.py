"""A decision does what it says, or is refused with word of who decided what before it."""

import pytest
from hardwon import RefusedError

from tests.helpers import ROLLBACK, WEB, claim, ids, limit, outcomes


@pytest.fixture
def cora(memory):
    return memory.acting_as("cora", "curator")


def refused(memory, match, call, *arguments, **options):
    before = memory.verify().events
    with pytest.raises(RefusedError, match=match):
        call(*arguments, reason="late", **options)
    assert memory.verify().events == before


def test_a_decision_made_twice_is_refused_the_second_time(memory, cora, agent):
    agent.add_many([ROLLBACK, claim("c", "x"), claim("web", "y", provenance=WEB), claim("later", "z")])
    for verb, past, id, options in [
        ("promote", "promoted", "rollback", {"override": True}),
        ("demote", "demoted", "rollback", {}),
        ("deprecate", "deprecated", "rollback", {}),
        ("crystallize", "crystallized", "c", {}),
        ("release", "released", "web", {}),
        ("confirm", "confirmed", "later", {"original": "c"}),
        ("retract", "retracted", "c", {}),
        ("restore", "restored", "c", {}),
    ]:
        getattr(cora, verb)(id, reason="mine", **options)
        refused(memory, f'{past} by cora .* because "mine"', getattr(memory, verb), id, **options)


def test_a_settled_conflict_keeps_its_ruling(memory, cora):
    memory.add_many([limit("a", 100), limit("b", 500)])
    [conflict] = memory.conflicts()
    cora.settle(conflict.id, "keep", keep="b", reason="measured")
    for action in ("dismiss", "snooze"):
        refused(memory, "settled by cora", memory.decide, action, [conflict.id])
    refused(memory, "settled by cora", memory.settle, conflict.id, "keep", keep="a")


def test_what_was_retracted_or_replaced_cannot_be_decided_on_or_revised(memory, cora, agent):
    memory.add_many([ROLLBACK, claim("web", "x", provenance=WEB), claim("old", "y")])
    proposal = agent.revise("rollback", {"text": "new"}).id
    cora.decide("retract", [proposal, "web", "rollback"], reason="no")
    for verb, id in [("accept", proposal), ("release", "web"), ("deprecate", "rollback"), ("crystallize", "web")]:
        refused(memory, "retracted by cora", getattr(memory, verb), id)
    refused(memory, "retracted by cora", memory.revise, "rollback", {"title": "Again"})
    cora.revise("old", {"text": "newer"})
    refused(memory, "superseded by cora", memory.deprecate, "old")


def test_an_undo_is_refused_once_something_rests_on_the_decision_or_has_replaced_it(memory, cora, agent):
    memory.add(ROLLBACK)
    proposal = agent.revise("rollback", {"text": "new"}).id
    accepted = memory.accept(proposal, reason="better")
    later = cora.revise(proposal, {"text": "newer"}).id
    refused(memory, "superseded by cora", memory.undo, accepted.id)
    first = memory.retract(later, reason="one").decision
    restored, second = cora.restore(later, reason="two").id, cora.retract(later, reason="three").decision
    refused(memory, 'retracted by cora .* "three"', memory.undo, first)
    for decision in (second, restored, first):
        memory.undo(decision, reason="in order")
    assert ids(memory.list()) == [later]


def test_a_decision_names_the_position_seen_and_only_a_change_of_standing_makes_it_stale(memory, cora, agent):
    seen = agent.add(ROLLBACK).position
    outcomes(agent, "rollback", "S" * 10)
    memory.promote("rollback", reason="it passes", seen=seen)
    for verb in (cora.demote, cora.deprecate, cora.retract):
        refused(memory, "has changed since .* promoted by admin", verb, "rollback", seen=seen)
    refused(memory, "promoted by admin", cora.revise, "rollback", {"text": "x"}, seen=seen)
    cora.demote("rollback", reason="I have read it again", seen=cora.get("rollback").position)
    agent.add_many([limit("a", 100), limit("b", 500)])
    [conflict] = memory.conflicts()
    agent.add(limit("c", 900))
    refused(memory, "by agent", cora.settle, conflict.id, "keep", keep="a", seen=conflict.position)


def test_a_claim_that_lost_can_be_brought_back_and_an_undone_ruling_frees_what_it_overruled(memory, agent):
    agent.add_many([limit("a", 100), limit("b", 500)])
    ruling = memory.settle(memory.conflicts()[0].id, "keep", keep="b", reason="measured")
    assert agent.add(limit("again", 100)).status == "deprecated"
    memory.undo(ruling.id, reason="not sure")
    assert [each.records for each in memory.conflicts()] == [["a", "b", "again"]]
    memory.settle(memory.conflicts()[0].id, "keep", keep="b", reason="measured again")
    memory.demote("a", reason="it may be right")
    assert memory.get("a").status is None and [each.records for each in memory.conflicts()] == [["a", "b"]]
