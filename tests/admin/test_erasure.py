"""Erasure reaches every copy, and nothing else. test_faults.py checks the store's files."""

from tests.helpers import ROLLBACK, TASK, claim, ids, links


def test_erasing_a_run_strips_the_receipt_that_it_followed(memory, agent):
    with agent.run("log in with CANARY") as run:
        run.finish("success")
    assert memory.erase(run.episode.id, reason="a password").receipts == 1
    assert agent.receipt(run.packet.receipt).task == ""


def test_a_lacuna_goes_with_the_actor_who_asked_and_does_not_come_back(memory, agent, other):
    agent.add(ROLLBACK)
    for _ in range(3):
        other.recall("reset the payroll login of CANARY")
    assert memory.consolidate().lacunae == 1
    memory.erase(actor="other", reason="asked to")
    agent.recall("bake a cake")
    memory.consolidate()
    assert "CANARY" not in str([memory.list(past=True), memory.receipts()])


def test_erasing_a_proposal_spares_its_parent_and_a_dry_run_erases_nothing(memory, agent):
    memory.add(ROLLBACK)
    proposal = agent.revise("rollback", {"text": "CANARY"})
    assert memory.erase("rollback", reason="x", dry_run=True).erased == ["rollback", proposal.id]
    assert memory.erase(proposal.id, reason="a password").erased == [proposal.id]
    assert ids(agent.recall(TASK).methods) == ["rollback"]


def test_only_the_versions_of_a_draft_that_quote_an_episode_go_with_it(memory):
    runs = [
        memory.report(None, "success", task=f"restart the server {host}", actions=["drain", "restart"])
        for host in ("CANARY", "west", "east")
    ]
    memory.consolidate()
    [draft] = memory.list(kind="method")
    clean = memory.revise(draft.id, {"title": "Restart a server", "preconditions": ["It can be drained"]})
    assert memory.erase(runs[0].id, reason="private").erased == [runs[0].id, draft.id]
    assert ids(memory.list(kind="method")) == [clean.id]


def test_a_retraction_by_source_takes_later_versions_and_can_be_undone_around_an_erasure(memory):
    memory.set_policy({"trusted": ["docs.example"]}, reason="ours")
    memory.add_many(
        claim(id, id, provenance={"sources": ["https://docs.example"], "originator": f"Person {id}"}) for id in "ab"
    )
    revised = memory.revise("a", {"text": "a."})
    retraction = memory.retract(source="docs.example", reason="it was defaced")
    assert not memory.list()
    memory.erase("b", reason="private")
    memory.undo(retraction.decision, reason="it was not")
    assert ids(memory.list()) == [revised.id] and "Person" not in str(memory.get("b"))


def test_erasing_an_episode_spares_the_parts_that_are_only_named_after_it(memory):
    part = {"kind": "episode", "id": "run-1-build", "task": "build", "links": [{"type": "part_of", "to": "run-1"}]}
    memory.add_many([{"kind": "episode", "id": "run-1", "task": "release"}, part])
    assert memory.erase("run-1", reason="x").erased == ["run-1"] and memory.get("run-1-build").task == "build"


def test_reasons_given_about_a_record_go_with_it_and_other_linked_records_are_named(memory, agent, other):
    agent.add(claim("secret", "The password is CANARY"))
    other.qualify("secret", reason="CANARY is only for staging")
    other.corroborate("secret", reason="CANARY let me in", provenance={"tool_invocations": ["login"]})
    other.challenge("secret", reason="CANARY was rotated")
    other.add(claim("relay", "There is a password", links=links(derived_from="secret")))
    planned, done = (memory.erase("secret", reason="x", dry_run=dry_run) for dry_run in (True, False))
    assert planned.dry_run and planned.erased == done.erased and len(done.erased) == 4
    assert all(result.out_of_reach[1].endswith("may quote it: relay") for result in (planned, done))
    assert "CANARY" not in memory.list(past=True).model_dump_json() and memory.verify().ok


def test_erasing_an_actor_leaves_an_objection_that_a_later_version_inherits(memory, agent, other):
    agent.add(ROLLBACK)
    objection = other.qualify("rollback", reason="It is slow")
    later = memory.revise("rollback", {"title": "Roll back"})
    assert memory.erase(actor="agent", reason="x").erased == ["rollback"]
    assert memory.get(later.id).objections == [objection.id]


def test_erasing_one_record_leaves_the_impact_of_another_that_was_served_with_it(memory, agent):
    agent.add_many([claim("good", "Migrations lock tables"), claim("bad", "Migrations lock every table for hours")])
    episode = agent.report(None, "success", receipt=agent.recall("migrations lock tables").receipt)
    agent.add(claim("later", "The office closes at six"))
    assert memory.erase("bad", reason="x").receipts == 1
    assert ids(memory.impact("good").same_run) == [episode.id]
