import pytest
from hardwon import ForbiddenError, InvalidInputError

from tests.helpers import ROLLBACK, WEB, claim, ids, limit, links, method


def causes(memory):
    return [(each.cause, each.records) for each in memory.conflicts()]


@pytest.mark.parametrize(
    ("one", "two", "conflicting"),
    [
        ({}, {}, True),
        ({"context": {"plan": "free"}}, {}, True),
        ({"context": {"plan": "free"}}, {"context": {"plan": "paid"}}, False),
        ({"valid_until": "2026-01-01"}, {"valid_from": "2026-01-01"}, False),
        ({"valid_until": "2026-02-01"}, {"valid_from": "2026-01-01"}, True),
        ({"stance": "desire"}, {}, False),
        ({}, {"provenance": WEB}, False),
    ],
)
@pytest.mark.parametrize("cause", ["value", "suspected"])
def test_two_limits_conflict_where_and_when_both_could_hold(agent, one, two, conflicting, cause):
    for id, value, fields in (("a", 100, one), ("b", 500, two)):
        agent.add((limit(id, value) if cause == "value" else claim(id, f"The limit is {value} a minute")) | fields)
    assert causes(agent) == [(cause, ["a", "b"])] * conflicting


@pytest.mark.parametrize(
    ("one", "two", "suspected"),
    [
        ("The cache is shared between workers", "The cache isn't shared between workers", True),
        ("Server 3 is down", "Server 4 is down", False),
        ("Host a listens on 80", "Host b listens on 443", False),
    ],
)
def test_a_suspicion_needs_one_subject_and_blocks_nothing(memory, one, two, suspected):
    memory.add_many([claim("a", one), claim("b", two)])
    assert bool(memory.conflicts()) is suspected
    memory.crystallize("a", reason="sure")


def test_two_hundred_claims_that_disagree_make_one_conflict(agent):
    agent.add_many(limit(f"c{n}", n) for n in range(200))
    [conflict] = agent.recall("API limit", limit=1).conflicts
    assert len(agent.conflicts()) == 1 and len(conflict.records) == 200


def test_declared_conflicts_forks_and_new_warnings_on_promoted_methods(memory, agent):
    agent.add_many([ROLLBACK, claim("a", "Tabs"), claim("b", "Spaces", links=links(contradicts="a")), method("root")])
    memory.promote("rollback", reason="known", override=True)
    agent.add({"kind": "anti_pattern", "id": "w", "title": "Lost rows", "links": links(warns_against="rollback")})
    forks = [agent.revise("root", {"text": text}).id for text in ("one way", "another")]
    assert causes(agent) == [("fork", forks), ("warning", ["rollback", "w"]), ("declared", ["a", "b"])]
    revised = agent.revise("b", {"text": "Four spaces", "links": []})
    assert ("declared", ["a", revised.id]) in causes(agent)


def test_only_a_curator_settles_and_a_settled_conflict_stays_settled_until_a_new_value(memory, agent):
    agent.add_many([limit("a", 100), limit("b", 500), limit("b2", "500")])
    [conflict] = agent.conflicts()
    with pytest.raises(ForbiddenError):
        agent.settle(conflict.id, "dismiss", reason="x")
    decision = memory.settle(conflict.id, "keep", keep="b", reason="measured")
    assert set(ids(agent.recall("API limit").knowledge)) == {"b", "b2"}
    memory.undo(decision.id, reason="not sure")
    assert causes(agent) == [("value", ["a", "b", "b2"])]
    memory.settle(conflict.id, "keep", keep="b", reason="measured again")
    assert agent.add(limit("again", 100)).replacement == "b" and not agent.conflicts()
    agent.add(limit("new", 900))
    assert causes(agent) == [("value", ["b", "b2", "new"])]


def test_scoping_gives_each_side_its_own_context(memory):
    memory.add_many([limit("a", 100), limit("b", 500)])
    [conflict] = memory.conflicts()
    with pytest.raises(InvalidInputError, match="still overlap"):
        memory.settle(conflict.id, "scope", scopes={"a": {"plan": "free"}, "b": {"region": "eu"}}, reason="x")
    decision = memory.settle(conflict.id, "scope", scopes={"a": {"plan": "free"}, "b": {"plan": "paid"}}, reason="both")
    packet = memory.recall("API limit", context={"plan": "paid"})
    assert ([hit.value for hit in packet.knowledge], packet.conflicts) == ([500], [])
    memory.undo(decision.id, reason="no")
    assert causes(memory) == [("value", ["a", "b"])]


def test_a_conflict_sleeps_while_a_side_is_retracted_and_opens_on_release(memory, agent):
    agent.add_many([limit("a", 100), limit("b", 500, provenance=WEB)])
    memory.release("b", reason="read")
    assert len(agent.conflicts()) == 1
    memory.retract("a", reason="old")
    assert not agent.conflicts() and not memory.queue()
