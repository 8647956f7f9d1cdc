"""No credential is stored or served. test_credential_patterns.py has what counts as one."""

import json
import subprocess

import pytest
from hardwon import InvalidInputError, Memory, credentials
from hardwon.exchange import live_traces
from hardwon.exchange.formats import otel
from hardwon.ledger.change import Change
from hardwon.records.state import Identity
from hardwon_api.mcp import tools

from tests.embedder import bag_of_words
from tests.exchange.test_live_traces import span
from tests.helpers import ROLLBACK, TASK, claim, ids, method

SECRET = "Zx9-k3Qw-77aa"
COMMAND = f"PGPASSWORD={SECRET} pg_dump orders"


def files_holding(folder, text=SECRET):
    return [path.name for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def exported(memory, folder, formats=("turtle", "csv", "skills")):
    for format in formats:
        memory.export(folder / format, format)
    return folder


def test_a_credential_reaches_no_embedder_answer_export_or_file_whichever_way_it_comes(location, opened, tmp_path):
    embedded = []
    memory = opened(location, model=lambda texts: (embedded.extend(texts), bag_of_words(texts))[1])

    def connect(host, password):
        raise ConnectionError(f"{password} was refused")

    for night in "abc":
        stored = memory.report(None, "success", task=f"dump orders {night}", actions=[COMMAND, "gzip it"])
    with pytest.raises(ConnectionError), memory.run(f"run {COMMAND}", context={"db_password": SECRET}) as run:
        with run.tool("shell", "x " * 985 + f"postgres://app:{SECRET}@db/orders") as call:
            call.result = {"access_token": SECRET}
        run.tool(connect)("db", SECRET)
    memory.add(claim("c", f"The password is {SECRET}", provenance={"sources": [f"https://a:{SECRET}@x.example"]}))
    memory.release("c", reason=f"I tried {COMMAND}")
    memory.add({"kind": "anti_pattern", "title": "Dumping at noon"})
    waiting = {"resourceSpans": [{"scopeSpans": [{"spans": [span(2, task=COMMAND)]}]}]}
    live_traces.receive(memory.space, otel.spans(waiting))
    assert memory.consolidate().drafted == 1
    memory.recall("dump", tag=f"password={SECRET}")
    memory.set_policy({"trusted": [f"https://a:{SECRET}@x.example"]}, reason="Ours")
    answers = [memory.recall(COMMAND), memory.check(COMMAND), memory.novelty(COMMAND), memory.list(), memory.receipts()]
    exported(memory, tmp_path, ("jsonl", "turtle", "csv", "skills"))
    assert SECRET[:6] not in str([answers, embedded, memory.changes()]) and not files_holding(tmp_path, SECRET[:6])
    assert "PGPASSWORD=<masked> pg_dump orders" in answers[0].to_prompt() and memory.validate().ok
    assert stored.masked == ["actions"] and "masked" in answers[0].notes[0]


def test_each_interface_tells_the_writer(embedded, tmp_path):
    said = tools.use(embedded, "remember", claim("c", COMMAND))
    assert "A credential was masked in: text" in said and embedded.add(claim("c", COMMAND)).masked == ["text"]
    (tmp_path / "a.json").write_text(json.dumps([claim("d", COMMAND), claim("e", "plain")]))
    (tmp_path / "dump.md").write_text(f"# Dump\n\n1. {COMMAND}\n")
    paths = [tmp_path / "a.json", tmp_path / "dump.md"]
    assert embedded.import_files(paths).masked == 2 and embedded.import_files(paths).unchanged == 3
    with pytest.raises(InvalidInputError, match="looks like a credential"):
        embedded.add(claim("ghp_" + "a1B2" * 9, "x"))


@pytest.fixture
def older(location, memory, opened, monkeypatch):
    """A space as the last release left it, which masked nothing and marked nothing as screened."""
    create = Change.create
    with monkeypatch.context() as patch:
        patch.setattr(credentials.patterns, "find", lambda text: [])
        patch.setattr(Change, "create", lambda *args, **keys: create(*args, Identity(screened=False), **keys))
        memory.add_many(
            [method("dump", "Dump the orders", steps=[COMMAND]), ROLLBACK, {"kind": "idea", "text": COMMAND}]
        )
        memory.report("dump", "success", id="night", receipt=memory.recall(f"dump the orders: {COMMAND}").receipt)
        memory.promote("rollback", reason=f"Checked with {COMMAND}", override=True)
    return opened(location, space=memory.space_name)


def test_what_an_older_store_holds_is_masked_when_served_and_listed_by_validate(older, tmp_path):
    answers = [older.recall("dump the orders"), older.list(), older.receipts(), older.history("rollback")]
    answers += [older.envelope("dump"), older.lineage("night"), older.regions(), older.queue(), older.validate()]
    assert SECRET not in str(answers) and not files_holding(exported(older, tmp_path / "out"))
    assert older.get("dump").masked == ["steps"] and older.verify().ok
    assert [id.partition("-")[0] for id in ids(older.validate().problems)] == [
        "dump",
        "idea",
        "night",
        "hw:note",
        "receipt",
    ]
    older.add({"kind": "idea", "text": COMMAND})
    assert len(older.list(kind="idea")) == 1


def test_erasing_by_text_destroys_every_copy_and_spares_a_clean_revision(older, tmp_path):
    clean = older.revise("dump", {})
    planned, done = (
        older.erase(text=SECRET.lower(), reason=f"{SECRET} leaked", dry_run=each) for each in (True, False)
    )
    assert (planned.erased, planned.receipts) == (done.erased, done.receipts) and (len(done.erased), done.receipts) == (
        3,
        1,
    )
    assert older.validate().ok and older.verify().ok and not files_holding(exported(older, tmp_path, ["jsonl"]))
    assert (
        older.recall("dump the orders").methods[0].id == clean.id and older.recall(TASK).methods[0].status == "promoted"
    )


def test_erasing_by_text_says_what_else_holds_it(memory):
    memory.add(claim("c", "x", provenance={"originator": "Jane Roe"}))
    assert "erase that actor" in str(memory.erase(text="Jane Roe", reason="She asked").out_of_reach)


@pytest.mark.parametrize("folder", [".hardwon", "."])
def test_a_store_keeps_its_files_out_of_git_and_nothing_else(tmp_path, folder):
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    (tmp_path / ".gitignore").write_text("*.log")
    (tmp_path / "mine.txt").touch()
    with Memory.open(tmp_path / folder, model=bag_of_words) as memory:
        memory.recall(memory.add(ROLLBACK).title)
        listed = subprocess.run(["git", "status", "--short", "-uall"], cwd=tmp_path, capture_output=True, text=True)
    assert listed.stdout.split() == ["??", ".gitignore", "??", "mine.txt"]
