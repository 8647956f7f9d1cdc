"""Slips that people really make must not pass for success."""

import pytest
from hardwon import InvalidInputError, NotFoundError, RefusedError

from tests.helpers import ROLLBACK, TASK, claim, hardwon, ids


def test_a_mistyped_space_is_pointed_out_and_overwrites_no_backup(embedded, tmp_path):
    embedded.add(ROLLBACK)
    embedded.export(backup := tmp_path / "backup.jsonl")
    before = backup.read_bytes()
    done = hardwon("--store", tmp_path / "embedded", "--space", "defualt", "export", "--output", backup, check=False)
    assert done.returncode == 1 and "check --space" in done.stderr and backup.read_bytes() == before


def test_an_export_takes_its_format_from_the_suffix(embedded, tmp_path):
    embedded.add(ROLLBACK)
    for name, start in {"a.csv": '\ufeff"id"', "a.ttl": "@prefix", "a.bak": '{"hardwon_backup"'}.items():
        embedded.export(tmp_path / name)
        assert (tmp_path / name).read_text().startswith(start)


def test_a_wrong_id_in_a_run_fails_before_the_work_and_loses_no_episode(embedded):
    with pytest.raises(NotFoundError, match="rolback"), embedded.run(TASK) as run:
        run.use("rolback")
    assert [(each.task, each.outcome) for each in embedded.list()] == [(TASK, "unknown")]


def test_a_date_without_hyphens_is_a_date(embedded):
    embedded.add(claim("c", "x", occurred_at="2026-01-04"))
    assert ids(embedded.list(since="20260104")) == ["c"] and not embedded.list(since="20260105")
    with pytest.raises(InvalidInputError, match="such as 2026-01-31"):
        embedded.list(since="2026")
    with pytest.raises(NotFoundError, match="at that time"):
        embedded.get("c", as_of="20200101")


def test_a_mistyped_actor_is_no_all_clear(memory, agent):
    agent.add(ROLLBACK)
    with pytest.raises(NotFoundError, match="No actor 'Agent'"):
        memory.retract(actor="Agent", reason="its key leaked")


def test_a_wildcard_trusts_subdomains_alone(embedded):
    embedded.set_policy({"trusted": ["*.foo.example"]}, reason="ours")
    hosts = ["docs.foo.example", "foo.example", "barfoo.example"]
    stored = embedded.add_many(claim(host, host, provenance={"sources": [f"https://{host}/a"]}) for host in hosts)
    assert [each.quarantined for each in stored] == [False, True, True]


def test_messages_name_the_real_cause(embedded):
    with pytest.raises(InvalidInputError, match="provenance.sources"):
        embedded.add(ROLLBACK | {"sources": ["https://tips.example"]})
    embedded.add(ROLLBACK)
    with pytest.raises(InvalidInputError, match="cut short"):
        embedded.receive(embedded.envelope("rollback").to_text()[:200])
    assert "No hit fits" in embedded.recall(TASK).to_prompt(50)
    embedded.undo(decision := embedded.deprecate("rollback", reason="old").id, reason="not so old")
    with pytest.raises(RefusedError, match="already as it was"):
        embedded.undo(decision, reason="again")


@pytest.mark.slow
def test_a_dry_run_says_that_nothing_was_changed_and_a_misplaced_option_where_it_goes(embedded, tmp_path):
    embedded.add(ROLLBACK)
    target = ["--store", tmp_path / "embedded", "--space", embedded.space_name]
    for verb in ("retract", "erase"):
        said = hardwon(*target, verb, "rollback", "--dry-run", "--reason", "x").stdout
        assert f"Nothing was changed. It would {verb}: 1" in said
    assert "Put --space before" in hardwon("queue", "--space", "data", check=False).stderr
