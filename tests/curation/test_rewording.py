"""A version that says the same keeps its standing, and a receipt gives back its packet."""

from datetime import UTC, datetime

import pytest
from hardwon import RefusedError

from tests.helpers import WEB, claim, links, method, outcomes


@pytest.mark.parametrize(
    ("changes", "keeps"),
    [
        ({"title": "drain a Worker."}, True),
        ({"tags": ["ops"], "steps": ["Run pip install .", "Wait."]}, True),
        ({"context": {"env": "a", "region": "eu"}}, True),
        ({"context": {}}, False),
        ({"title": "Never drain a worker"}, False),
        ({"steps": ["Run pip install", "Wait"]}, False),
    ],
)
def test_only_a_version_that_says_the_same_keeps_its_evidence(embedded, changes, keeps):
    embedded.add(method("m", "Drain a worker", steps=["Run pip install .", "Wait"], context={"env": "a"}))
    outcomes(embedded, "m", "S" * 12), embedded.promote("m", reason="It passes")
    assert bool(embedded.preview("m", changes).costs) != keeps
    new = embedded.revise("m", changes)
    assert (new.status, new.track.trials, new.trust) == (
        ("promoted", 12, "verified") if keeps else ("candidate", 0, "internal")
    )


def test_evidence_goes_on_flowing_to_a_rewording_and_can_be_withdrawn(memory, agent):
    memory.add(method("m", "Drain a worker"))
    first = agent.report("m", "success", task="One")
    memory.promote("m", reason="We rely on it", override=True)
    new = agent.revise("m", {"title": "Drain a worker!"})
    assert (new.proposal, new.status) == (True, "candidate")
    memory.accept(new.id, reason="Fine")
    agent.report("m", "failure", task="Two"), agent.report(new.id, "failure", task="One")
    now = memory.get(new.id)
    assert (now.status, now.override, now.track.trials, now.track.attempts) == ("promoted", "We rely on it", 2, 3)
    memory.retract(first.id, reason="Made up")
    assert memory.get(new.id).track.successes == 0 and memory.profile(new.id).track.trials == 2 and memory.verify().ok


def test_scoping_keeps_a_claims_corroboration_and_source(memory, other):
    fact = {"kind": "claim", "subject": "api", "attribute": "limit"}
    memory.add_many([fact | {"id": "a", "value": 1, "provenance": WEB}, fact | {"id": "b", "value": 2}])
    memory.release("a", reason="Read"), other.corroborate("a", reason="I measured it")
    memory.settle(memory.conflicts()[0].id, "scope", scopes={"a": {"plan": "x"}, "b": {"plan": "y"}}, reason="Both")
    new = memory.history("a").versions[-1]
    assert (new.validation_state, new.quarantined, len(new.provenance.sources)) == ("corroborated", False, 1)


def test_importing_an_unchanged_file_again_leaves_a_revision_alone(embedded, tmp_path):
    (tmp_path / "drain.md").write_text("# Drain\n1. Stop")
    embedded.import_files(tmp_path / "drain.md"), embedded.revise("drain", {"steps": ["Wait"]})
    assert embedded.import_files(tmp_path / "drain.md").unchanged == 1


@pytest.mark.parametrize("options", [{}, {"limit": 1}, {"kind": "claim"}, {"risk": "high"}, {"context": {"database": "mysql"}}, {"as_of": "2099-01-01"}])  # fmt: skip
def test_a_receipt_gives_back_its_packet_whatever_has_happened_since(memory, agent, load_example, options):
    load_example(memory)
    packets = [agent.recall(task, **options) for task in ("the schema change broke production", "the api rate limit")]
    (
        outcomes(agent, "rollback", "FFF"),
        memory.retract("rate-100", reason="Wrong"),
        memory.add(claim("new", "The api rate limit")),
    )
    memory.set_policy({"half_life_days": 1}, reason="A test")
    for packet in packets:
        assert memory.replay(packet.receipt) == packet
    assert memory.acting_as("analyst", "reader").replay(packets[0].receipt).task == ""


def test_rewording_an_old_version_brings_back_no_standing(embedded):
    embedded.add(method("m")), embedded.promote("m", reason="We rely on it", override=True)
    embedded.deprecate(embedded.revise("m", {"tags": ["a"]}).id, reason="It fails")
    assert embedded.preview("m", {"tags": ["b"]}).costs and embedded.revise("m", {"tags": ["b"]}).status == "candidate"


def test_amending_a_proposal_says_that_it_goes_into_service(memory, agent):
    memory.add(method("m")), memory.promote("m", reason="We rely on it", override=True)
    proposal = agent.revise("m", {"steps": ["Wipe it"]})
    assert "no longer be promoted" in " ".join(memory.preview(proposal.id, {"tags": ["a"]}).costs)


def test_many_values_of_one_attribute_are_all_sides_of_one_conflict(memory):
    fact = {"kind": "claim", "subject": "api", "attribute": "limit"}
    for n, (value, context) in enumerate([(1, {}), (2, {}), (3, {}), (4, {}), (4, {}), (5, {"plan": "x"}), (6, {})]):
        memory.add(fact | {"id": f"c{n}", "value": value, "context": context})
    [conflict] = memory.conflicts()
    assert len(conflict.records) == 7
    memory.settle(conflict.id, "keep", keep="c0", reason="Measured")
    assert memory.add(fact | {"id": "again", "value": 2}).status == "deprecated"


def test_a_stale_release_or_acceptance_is_refused(memory, agent):
    memory.add_many([claim("web", "Outside", provenance=WEB), method("m")])
    one, two = (agent.revise("m", {"steps": [step]}) for step in ("One", "Two"))
    seen = memory.queue()[0].position
    agent.add(claim("child", "Unseen", links=links(derived_from="web"))), memory.accept(one.id, reason="Fine")
    for decide, id in ((memory.release, "web"), (memory.accept, two.id)):
        with pytest.raises(RefusedError, match="has changed since"):
            decide(id, reason="Fine", seen=seen)


def test_the_gate_of_an_earlier_time_has_the_policy_of_that_time(memory):
    memory.add(method("m"))
    before, then = memory.gate("m"), datetime.now(UTC)
    memory.set_policy({"threshold": 0.9}, reason="Stricter")
    assert memory.gate("m", as_of=then) == before != memory.gate("m")
