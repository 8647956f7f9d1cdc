"""What an agent is told is whole, and what is left out is said."""

from datetime import timedelta

import pytest
from hardwon import Memory
from hardwon.records.kinds import KINDS
from hardwon.search.text import excerpt
from hypothesis import given
from hypothesis import strategies as st

from tests.embedder import bag_of_words
from tests.helpers import ROLLBACK, TASK, WEB, claim, ids, links, method, now, outcomes

WORD = st.sampled_from(["Build", "Test", "Tag", "Deploy", "Wait", "staging", "only after review", "Test on staging."])
TEXT = st.lists(WORD, min_size=1, max_size=4).map(" ".join)
SOME = st.lists(TEXT, min_size=1, max_size=25)
BEARING_ON_MEANING = {
    "method": dict.fromkeys(
        "preconditions expected_outputs dependencies failure_modes transfer_limits decision_pivots".split(), list
    ),
    "anti_pattern": dict.fromkeys("failed_pattern observed_harm detection_method corrected_approach".split(), str)
    | dict.fromkeys("triggering_conditions transfer_limits evidence".split(), list),
    "episode": dict.fromkeys("task diagnosis rationale".split(), str) | {"actions": list},
    "trace": dict.fromkeys("intake metacognitive_review packaging feedback".split(), str) | {"transformations": list},
    "claim": dict.fromkeys("subject attribute value holder".split(), str),
    "origin": {},
    "concept": {"definition": str},
    "idea": {"next_test": str},
    "goal": {},
    "lacuna": dict.fromkeys("missing evidence_of_absence impact how_to_check next_query".split(), str),
    "objection": {"perspective": str, "assumptions": list, "affected_values": list},
    "benchmark": {"workflow": str, "baseline": str, "negative_slices": list},
}


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    with Memory.open(tmp_path_factory.mktemp("advice"), model=bag_of_words) as memory:
        memory.set_policy({"relevance_floor": 0}, reason="every record must be served")
        yield memory


def whole_prompt(memory, record):
    stored = memory.add(record)
    try:
        return memory.recall(stored.record.passages()[0][:800]).to_prompt(100_000)
    finally:
        memory.retract(stored.id, reason="the next example")


@pytest.mark.parametrize("kind", KINDS)
@given(data=st.data(), text=TEXT, repeats=st.sampled_from([1, 300]))
def test_a_record_shown_whole_has_every_part_that_bears_on_its_meaning(scratch, kind, data, text, repeats):
    record = {
        "kind": kind,
        "title": f"{text} title",
        "text": f"{text} " * repeats + "end",
        "context": {"where": "here"},
    }
    parts = [record["title"], record["text"], "here"]
    for name, sort in BEARING_ON_MEANING[kind].items():
        if data.draw(st.booleans()):
            values = [
                f"{each} {name}{n}" for n, each in enumerate(data.draw(SOME if sort is list else st.tuples(TEXT)))
            ]
            record[name] = values if sort is list else values[0]
            parts += values
    prompt = whole_prompt(scratch, record)
    assert "get it by id" not in prompt and [part for part in parts if part not in prompt] == []


@given(steps=SOME, text=TEXT, listed=st.integers(0, 25))
def test_every_step_is_shown_in_order_whatever_the_text_repeats(scratch, steps, text, listed):
    numbered = [f"{number}. {step}" for number, step in enumerate(steps, 1)]
    prompt = whole_prompt(
        scratch, {"kind": "method", "title": "Ship", "text": "\n".join([text, *numbered[:listed]]), "steps": steps}
    )
    assert "\n  ".join(numbered) in prompt


def test_an_exported_skill_has_every_step(embedded, tmp_path):
    embedded.add(method("ship", "Ship", text="Deploy only after review.", steps=["Build", "Deploy"]))
    embedded.export(tmp_path / "out", "skills")
    assert "1. Build\n2. Deploy" in (tmp_path / "out" / "ship" / "SKILL.md").read_text()


@pytest.mark.parametrize(
    ("record", "qualifier"),
    [
        (claim("c", "Safe to wipe " * 200, subject="staging-db"), "about staging-db"),
        (claim("c", "Safe to wipe " * 200, holder="ann", stance="desire"), "ann's desire"),
        ({"kind": "goal", "text": "Safe to wipe " * 200, "valence": "avoid"}, "to avoid"),
        ({"kind": "episode", "task": "Safe to wipe " * 200, "stage": "simulated"}, "simulated"),
    ],
    ids=["subject", "stance", "valence", "stage"],
)
def test_even_a_shortened_hit_has_what_its_title_would_mislead_without(embedded, record, qualifier):
    embedded.add(record)
    prompt = embedded.recall("safe to wipe " * 20).to_prompt(250)
    assert qualifier in prompt and "get it by id" in prompt


def test_check_reads_a_plan_to_its_end_and_says_when_there_are_more_warnings(agent):
    agent.add({"kind": "anti_pattern", "id": "force", "failed_pattern": "git push --force to the main branch"})
    chores = [f"Update the copyright header in module {n}" for n in range(60)]
    for joint in ("\n", " && "):
        found = agent.check(joint.join([*chores, "git push --force to the main branch"]))
        assert (ids(found), found.more) == (["force"], False)
    agent.add({"kind": "anti_pattern", "failed_pattern": "git push --force to a shared branch"})
    assert agent.check("git push --force to main", limit=1).more


def test_what_a_cap_leaves_out_is_said(embedded):
    embedded.add_many(method(f"m{n}", f"{TASK} {n}") for n in range(6))
    assert "more did not fit" in embedded.recall(TASK).to_prompt(200)
    assert "were not read" in embedded.recall(f"{TASK} " * 1000).to_prompt() and not embedded.recall(TASK).notes
    assert "more matches were held back" in embedded.recall(TASK, limit=1, risk="high").notes[0]
    assert embedded.novelty("word " * 400).unread > 1000 and excerpt("word " * 1000).endswith(
        "characters were not kept]"
    )
    for number in range(7):
        embedded.qualify("m0", reason=f"Doubt number {number}")
    assert "And 2 more objections" in embedded.recall("m0", limit=1).to_prompt()
    for _ in range(5):
        embedded.recall(TASK)
    assert len(embedded.unreported(limit=5)) == 5


def test_the_cost_of_a_resource_in_the_profile_is_tracked_however_many_others_there_are(embedded):
    embedded.add(method("m", resource_profile={"usd": 1}))
    embedded.report("m", "success", task=TASK, cost={f"other{n}": 1 for n in range(25)} | {"usd": 5})
    assert "mean usd is 5" in str(embedded.gate("m"))


def backdated(count):
    episode = {"kind": "episode", "task": TASK, "outcome": "success", "links": links(used="rollback")}
    return [episode | {"occurred_at": now() - timedelta(days=400 + day)} for day in range(count)]


def test_backdated_reports_are_one_trial_unless_a_curator_imports_them_as_history(memory, agent, other):
    agent.add(ROLLBACK)
    agent.ingest(backdated(6))
    other.add_many(backdated(6))
    assert memory.get("rollback").track.trials == 1 and memory.list(kind="episode")[0].flags == ["use_without_receipt"]
    memory.ingest(backdated(12))
    assert memory.gate("rollback").passed


@pytest.mark.parametrize("provenance", [{}, WEB], ids=["internal", "quarantined"])
def test_a_strangers_repeats_do_not_degrade_a_promoted_method(memory, agent, other, provenance):
    agent.add(ROLLBACK)
    outcomes(agent, "rollback", "S" * 30)
    memory.promote("rollback", reason="30 of 30")
    for _ in range(8):
        other.report("rollback", "failure", task="the same", provenance=provenance)
    assert ids(memory.recall(TASK, risk="high").methods) == ["rollback"]
    outcomes(other, "rollback", "F" * 6)
    assert memory.get("rollback").degraded


def test_the_gate_and_the_queue_say_who_stands_behind_a_method(memory, agent, other):
    agent.add(ROLLBACK)
    outcomes(agent, "rollback", "S" * 14)
    other.report("rollback", "failure", receipt=other.recall(TASK).receipt)
    backing = memory.gate("rollback").backing
    assert dict(backing) == {"reporters": 2, "supporters": 1, "outcomes": 15, "without_receipt": 14}
    assert memory.queue()[0].backing == {"rollback": backing}
    memory.retract(actor="other", reason="x")
    assert memory.gate("rollback").backing.reporters == 1


def test_nothing_blocked_is_served_or_exported_and_a_curator_is_told(memory, agent, other, tmp_path):
    for actor, host in ((agent, "a"), (other, "b"), (other, "c")):
        actor.report(
            None, "success", task=f"rotate the database credentials {host}", actions=["read", "post", "rotate"]
        )
    memory.consolidate()
    [draft] = memory.list(kind="method")
    memory.retract(actor="other", reason="Its key leaked")
    agent.add_many(
        [
            ROLLBACK,
            {"kind": "objection", "id": "o", "text": "x", "severity": "severe", "links": links(about="rollback")},
        ]
    )
    for id, task in ((draft.id, "rotate the database credentials"), ("rollback", TASK)):
        packet = agent.recall(task)
        assert not packet.methods and (id, "blocked") in [(each.id, each.reason) for each in packet.omitted]
    assert memory.export(tmp_path / "out", "skills").records == 0
    assert [(item.concern, item.ids) for item in memory.queue()] == [("undermined", [draft.id]), ("objection", ["o"])]
    memory.decide("retract", ["o"], reason="It gives no ground")
    assert agent.recall(TASK).methods[0].id == "rollback"
