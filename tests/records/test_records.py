from datetime import datetime

import pytest
from hardwon import Claim, ForbiddenError, InvalidInputError, Memory, Method, NotFoundError, RefusedError
from hardwon.records.kinds import KINDS

from tests.helpers import ROLLBACK, TASK, claim, ids, links, method, now

HOUSE_RULE = """@prefix hw: <https://hardwon.example/ns#> . @prefix sh: <http://www.w3.org/ns/shacl#> .
[] a sh:NodeShape ; sh:targetClass hw:Method ;
   sh:property [ sh:path hw:tags ; sh:minCount 1 ; sh:message "name the owning team in a tag" ] ."""


def test_a_record_comes_back_as_it_was_sent_with_its_author_and_states(agent):
    agent.add(Method(**ROLLBACK))
    stored = agent.get("rollback")
    assert stored.record == Method(**ROLLBACK)
    assert (stored.author, stored.status, stored.validation_state, stored.trust) == (
        "agent",
        "candidate",
        "nascent",
        "internal",
    )
    assert (stored.attribution.epistemic_position, stored.attribution.ground_truth_access) == (
        "heterologous",
        "indirect",
    )


def test_every_kind_needs_only_some_text(agent):
    assert [each.kind for each in agent.add_many({"kind": kind, "text": f"a {kind}"} for kind in KINDS)] == list(KINDS)
    for kind in KINDS:
        with pytest.raises(InvalidInputError, match="give|say"):
            agent.add({"kind": kind, "text": "  "})


def test_the_same_record_again_is_a_no_op_and_other_content_points_to_revise(agent):
    agent.add(ROLLBACK)
    first = agent.add(Claim(text="The sky is blue"))
    events = agent.verify().events
    assert (agent.add(ROLLBACK).id, agent.add(Claim(text="The sky is blue")).id) == ("rollback", first.id)
    assert agent.verify().events == events
    with pytest.raises(RefusedError, match="revise"):
        agent.add(ROLLBACK | {"title": "Other"})


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (claim("c", "x", confidence=1.5), "'c': confidence: give a number from 0 to 1"),
        (claim("c", "x", valid_from="2026-02-01", valid_until="2026-01-01"), "valid_from: give a time before"),
        (claim("c", "x", links=links(warns_against="rollback")), "only an anti_pattern"),
        (claim("c", "x", links=links(supersedes="rollback")), "same kind"),
        (method("m", setps=[]), "setps: no such field; did you mean 'steps'"),
        (method("m", status="promoted"), "the store sets author and states"),
        (method("m", preconditions=[{"key": "v", "op": "version", "value": "new"}]), "range such as"),
        (method("hw:mine"), "store's own ids"),
        ({"text": "x"}, "kind: give one of"),
    ],
)
def test_a_bad_record_is_named_with_its_field_and_fix_and_its_batch_is_not_written(agent, record, message):
    with pytest.raises(InvalidInputError, match=message):
        agent.add_many([ROLLBACK, record])
    assert not agent.list()


def test_a_batch_may_link_forwards_but_not_in_a_cycle(agent):
    agent.add_many([claim("b", "second", links=links(derived_from="a")), claim("a", "first")])
    assert ids(agent.lineage("b").chain) == ["a", "b"]
    with pytest.raises(InvalidInputError, match="cycle"):
        agent.add_many([method("x", links=links(depends_on="y")), method("y", links=links(depends_on="x"))])


def test_a_house_rule_binds_its_own_space_and_validate_finds_older_breaches(memory, location, opened):
    memory.add(ROLLBACK)
    memory.set_policy({"shapes": HOUSE_RULE}, reason="ownership")
    with pytest.raises(InvalidInputError, match="tags: name the owning team"):
        memory.add(method("new"))
    memory.add(method("new", tags=["data"]))
    opened(location).add(method("new"))
    assert ids(memory.validate().problems) == ["rollback"]


@pytest.mark.parametrize(
    "shapes", ["not turtle", HOUSE_RULE + "[] sh:sparql [ sh:select 'SELECT * {}' ] .", "<a:b> <a:c> <a:d> ."]
)
def test_house_rules_that_cannot_run_or_could_reach_out_are_refused(embedded, shapes):
    with pytest.raises(InvalidInputError, match="SHACL Core"):
        embedded.set_policy({"shapes": shapes}, reason="x")


def test_a_revision_is_a_new_version_and_the_old_one_stays(agent):
    agent.add(ROLLBACK)
    new = agent.revise("rollback", {"steps": ["Restore the snapshot"]}, reason="faster")
    assert (new.version, new.title, new.steps) == (2, ROLLBACK["title"], ["Restore the snapshot"])
    assert agent.get("rollback").superseded_by == [new.id]
    assert ids(agent.history(new.id).versions) == ["rollback", new.id]
    assert ids(agent.recall(TASK).methods) == ids(agent.list()) == [new.id]


def test_episodes_are_never_revised(agent):
    with pytest.raises(InvalidInputError, match="retract"):
        agent.revise(agent.report(None, "failure", task=TASK).id, {"outcome": "success"})


def test_retraction_is_undone_by_restore_and_the_past_can_be_read(memory):
    empty = now()
    memory.add(ROLLBACK)
    before = now()
    memory.retract("rollback", reason="wrong")
    assert not memory.recall(TASK).methods
    then = memory.recall(TASK, as_of=before)
    assert then.methods[0].flags == ["since_retracted"]
    assert "Stop the writers" not in then.to_prompt()
    with pytest.raises(NotFoundError):
        memory.get("rollback", as_of=empty)
    memory.restore("rollback", reason="right after all")
    assert ids(memory.recall(TASK).methods) == ["rollback"]
    assert [event.reason for event in memory.history("rollback").events if event.reason] == ["wrong", "right after all"]


def test_list_filters_and_pages(agent, other):
    agent.add_many([method("m", tags=["db"]), claim("old", "x", occurred_at=datetime.fromisoformat("2020-01-01"))])
    other.add(claim("new", "y"))
    for filters, expected in [
        ({"kind": "claim"}, ["old", "new"]),
        ({"tier": "procedural"}, ["m"]),
        ({"tag": "db"}, ["m"]),
        ({"author": "other"}, ["new"]),
        ({"until": "2021-01-01"}, ["old"]),
        ({"status": "promoted"}, []),
    ]:
        assert ids(agent.list(**filters)) == expected
    first = agent.page(limit=2)
    assert (ids(first), ids(agent.page(after=first.cursor))) == (["m", "old"], ["new"])


def test_roles_limit_what_a_caller_may_do(memory):
    with pytest.raises(ForbiddenError, match="takes the role agent"):
        memory.acting_as("analyst", "reader").add(ROLLBACK)
    with pytest.raises(ForbiddenError):
        memory.acting_as("agent", "agent").acting_as("agent", "admin")


@pytest.mark.parametrize("options", [{"space": "_tokens"}, {"space": "a|b"}, {"actor": " "}, {"role": "root"}])
def test_opening_with_a_bad_name_makes_no_store(tmp_path, options):
    with pytest.raises(InvalidInputError):
        Memory.open(tmp_path / "store", **options)
    assert not (tmp_path / "store").exists()
