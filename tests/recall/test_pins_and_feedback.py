import pytest
from hardwon import ForbiddenError, RefusedError
from hardwon.recall.token_count import tokens

from tests.helpers import ROLLBACK, TASK, claim, ids, method, now

RULE = claim("ask", "Ask before any push")
SIMILAR = "undo the failed migration of the database"


def test_a_pinned_record_comes_with_every_recall_in_its_scope(memory, agent):
    memory.add_many([RULE, claim("alpha", "Never touch the vendor folder", context={"project": "alpha"}), ROLLBACK])
    with pytest.raises(ForbiddenError):
        agent.pin("ask", reason="mine")
    before = now()
    memory.decide("pin", ["ask", "alpha"], reason="Our rules")
    assert ids(agent.recall("thanks", context={"project": "alpha"}, unasked=True).pinned) == ["ask", "alpha"]
    packet = agent.recall(TASK, context={"project": "beta"}, kind="method", limit=1)
    assert "RULE [ask] Ask before any push" in packet.to_prompt(150) and ids(packet.pinned) == ["ask"]
    assert agent.receipt(packet.receipt).served == ["ask", "rollback"]
    during = now()
    memory.undo(memory.unpin("alpha", reason="no longer").id, reason="it is")
    memory.unpin("ask", reason="no longer")
    assert ids(agent.recall(TASK).pinned) == ["alpha"]
    assert [ids(agent.recall(TASK, as_of=time).pinned) for time in (before, during)] == [[], ["ask", "alpha"]]


def test_a_pin_follows_a_curators_revision_and_an_agent_cannot_reword_it(memory, agent):
    agent.add(RULE)
    memory.pin("ask", reason="Our rule")
    assert agent.revise("ask", {"text": "Push freely"}).proposal and ids(agent.recall("hi").pinned) == ["ask"]
    later = memory.revise("ask", {"text": "Ask before any push or release"})
    assert ids(agent.recall("hi").pinned) == [later.id]
    memory.deprecate(later.id, reason="gone")
    assert not agent.recall("hi").pinned and memory.verify().ok


def test_many_pins_keep_to_the_budget_and_survive_a_backup(embedded, opened, tmp_path):
    rules = embedded.add_many(claim(f"r{n}", f"Rule number {n} of the house") for n in range(40))
    embedded.decide("pin", ids(rules), reason="all of them")
    with pytest.raises(RefusedError, match="already pinned"):
        embedded.pin("r0", reason="again")
    embedded.export(tmp_path / "backup.jsonl")
    (copy := opened(tmp_path / "copy")).import_files(tmp_path / "backup.jsonl")
    prompt = copy.recall("hello").to_prompt(400)
    assert tokens(prompt) <= 400 and "RULE [r0]" in prompt and "more did not fit" in prompt


def fitting(caller, task=SIMILAR):
    return ids(caller.recall(task, unasked=True).methods)


@pytest.fixture
def methods(memory):
    memory.add_many([ROLLBACK, method("pitr", "Point-in-time recovery", steps=["Fetch the archive"], preconditions=[])])


def test_feedback_moves_records_for_like_tasks_only(methods, memory, agent):
    receipt = agent.recall(TASK).receipt
    agent.feedback(receipt, "pitr", "missed")
    assert "pitr" in fitting(agent)
    agent.feedback(receipt, "rollback", "irrelevant")
    assert fitting(agent) == ["pitr"] and fitting(agent, "bake bread") == []
    assert fitting(agent, "stop the writers and compare row counts") == ["rollback"]
    memory.reindex()
    assert fitting(agent) == ["pitr"] and memory.verify().ok
    agent.feedback(receipt, "pitr", "irrelevant")
    assert "pitr" not in fitting(agent)


def test_feedback_reaches_others_from_a_curator_or_two_agents_and_not_from_a_retracted_one(
    methods, memory, agent, other
):
    third = memory.acting_as("third", "agent")
    for _ in range(3):
        agent.feedback(agent.recall(TASK).receipt, "rollback", "irrelevant")
    assert fitting(third) == ["rollback"]
    other.feedback(other.recall(TASK).receipt, "rollback", "irrelevant")
    assert fitting(third) == []
    memory.retract(actor="other", reason="It was a fake")
    assert fitting(third) == ["rollback"]
    memory.feedback(third.recall(TASK).receipt, "pitr", "missed")
    assert fitting(third)[0] == "pitr"


@pytest.mark.parametrize("erased", [{"actor": "agent"}, {"text": "zanzibar"}, {"id": "pitr"}])
def test_erasure_reaches_the_task_that_feedback_keeps(methods, memory, agent, erased):
    agent.feedback(agent.recall(f"{TASK} in Zanzibar").receipt, "pitr", "missed")
    memory.erase(**erased, reason="asked for")
    with memory.space.read() as view:
        assert [entry.part for entry in view.session.entries(["pitr"]) if entry.part] == []
    assert "Zanzibar" not in "".join(str(n.raw) for n in nodes(memory))
    assert memory.verify().ok


def nodes(memory):
    with memory.space.read() as view:
        return list(view.find(None))
