import json
import sys
import tomllib

import pytest
from click.testing import CliRunner
from hardwon.operations.table import OPERATIONS
from hardwon_api.cli import main

from tests.helpers import ROLLBACK, TASK, claim, hardwon, run_cypher


@pytest.fixture
def run(location, memory):
    def invoke(*arguments, store=location, code=0, **options):
        result = CliRunner().invoke(
            main,
            ["--store", store, "--space", memory.space_name, *map(str, arguments)],
            catch_exceptions=False,
            **options,
        )
        assert result.exit_code == code, result.output
        return result

    return invoke


def test_every_operation_has_a_command_with_help():
    names = main.list_commands(None)
    wrapped = {"get": "show", "page": "list", "ingest": "import", "backup": "export", "share": "sync"}
    assert {wrapped.get(name, "token" if "token" in name else name.replace("_", "-")) for name in OPERATIONS} <= set(
        names
    )
    for name in names:
        assert CliRunner().invoke(main, [name, "--help"]).exit_code == 0 and main.get_command(None, name).help


def test_help_shows_ten_commands_and_the_rest_are_one_step_away(run):
    short, whole = run("--help").stdout, run("commands").stdout
    assert short.partition("Commands to start with:")[2].count("\n  ") >= 10 and "crystallize" not in short
    assert all(f"\n  {name} " in whole for name in main.list_commands(None))


def test_the_loop_from_the_command_line(run, tmp_path):
    run("add", "-", input=json.dumps(ROLLBACK))
    run("add", "--kind", "claim", "--text", "Plain \x1b[31mred", "id=c")
    assert "\x1b" not in run("show", "c", color=True).stdout.replace("\x1b[0m", "")
    assert "precondition_failed" in run("recall", TASK, "--context", "database=mysql").stdout
    assert "METHOD [rollback]" in run("recall", TASK, "--prompt", 300).stdout
    run(
        "report",
        "rollback",
        "success",
        "--cost",
        "tokens=5",
        "--metrics",
        '{"name": "s", "value": 1, "direction": "lower"}',
    )
    run("report", "-", "failure", "--task", "other", "--actions", "a", "--actions", "b")
    assert "FAIL  reliability: 1 of 1" in run("gate", "rollback").stdout
    assert "does not pass the gate" in run("promote", "rollback", "--reason", "x", code=1).stderr
    run("set-policy", "threshold=0.01", "breadth=1", 'trusted=["docs.example"]', "--reason", "x")
    decision = json.loads(run("promote", "rollback", "--reason", "x", "--json").stdout)
    run("undo", decision["id"], "--reason", "no")
    run("revise", "rollback", 'steps=["One"]')
    lines = run("list", "--kind", "method", "--past", "--json").stdout
    assert [json.loads(line)["version"] for line in lines.splitlines()] == [1, 2]
    (tmp_path / "listed.jsonl").write_text(lines)
    assert "2 unchanged" in run("import", tmp_path / "listed.jsonl").stdout
    assert json.loads(run("receive", "--json", input=run("envelope", "c").stdout).stdout)["id"] == "c"
    run("erase", "--everything", "--reason", "x", input="n\n", code=1)


def test_each_reading_command_prints_for_people_and_as_json(run, memory, load_example):
    load_example(memory)
    commands = [
        "queue",
        "status",
        "conflicts",
        "regions",
        "frontier",
        "policy",
        "receipts",
        "changes",
        "groundedness",
        "verify",
        "validate",
        "unreported",
        "consolidate",
        "show rollback",
        "history bisect",
        "profile rollback",
        "lineage best-practice",
        "lineage ache --mermaid",
        "originals rehearse",
        "impact ache",
        "impact --source tips.example",
        "compare canary big-bang",
        "novelty tests",
        "diverse a b c",
        "check retry",
        "retract --actor scribe --dry-run --reason x",
        "sparql ASK{}",
        "token list",
    ]
    for command in commands:
        assert run(*command.split()).stdout.strip() and isinstance(
            json.loads(run(*command.split(), "--json").stdout), dict
        )


def test_a_command_that_only_reads_creates_no_store(tmp_path):
    result = CliRunner().invoke(main, ["--store", str(tmp_path / "none"), "recall", "x"])
    assert (
        (result.exit_code, result.stdout) == (1, "")
        and "no store" in result.stderr
        and not (tmp_path / "none").exists()
    )


def test_a_curator_works_through_a_server_with_only_a_token(run, server, memory, tmp_path):
    token = run("token", "create", "--actor", "remote", "--role", "curator").stdout
    assert len(token.split()) == 1
    (tmp_path / "a.json").write_text(json.dumps([ROLLBACK, claim("c", "x")]))
    for command in (
        ["import", tmp_path / "a.json"],
        ["deprecate", "c", "--reason", "x"],
        ["export", "--output", tmp_path / "b.jsonl"],
    ):
        run(*command, store=server, env={"HARDWON_TOKEN": token})
    assert (memory.get("c").author, memory.get("c").status) == ("remote", "deprecated") and "sha256" in (
        tmp_path / "b.jsonl"
    ).read_text()


def test_mcp_config_gives_lines_to_paste_with_an_absolute_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    output = CliRunner().invoke(main, ["--store", "my store", "mcp-config"]).stdout
    codex = tomllib.loads(output[output.index("[mcp_servers") :])["mcp_servers"]["hardwon"]
    assert (
        "claude mcp add" in output
        and codex["command"] == sys.executable
        and str(tmp_path / "my store") in codex["args"]
    )


@pytest.mark.slow
def test_the_demo_runs_and_leaves_nothing_behind(tmp_path):
    assert "First said by on-call engineer" in hardwon("demo", cwd=tmp_path).stdout and not list(tmp_path.iterdir())


def test_the_example_holds_a_promoted_method_that_has_started_to_fail(opened, load_example, tmp_path):
    load_example(memory := opened(tmp_path / "example"))
    assert memory.get("nightly-restore").degraded


def test_the_demos_graph_reads_in_cypher_on_neo4j(neo4j_uri, opened):
    space = opened(neo4j_uri).space_name
    assert CliRunner().invoke(main, ["--store", neo4j_uri, "--space", space, "demo", "--keep"]).exit_code == 0
    rows = run_cypher(neo4j_uri, "MATCH (m:Method)<-[:WARNS_AGAINST]-(a:AntiPattern) RETURN m.title, a.title").records
    assert ("Roll back a failed migration", "Running a down migration after new writes") in map(tuple, rows)
