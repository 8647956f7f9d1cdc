import json
import tomllib

import pytest

from tests.hosts.replay import NAMES, Conversation

pytestmark = pytest.mark.slow
EVERY_HOST = [part for host in NAMES for part in ("--host", host)]
THEIRS = {
    ".claude/settings.local.json": json.dumps(
        {
            "permissions": {"allow": ["Bash(ls:*)"]},
            "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "é"}]}]},
        },
        indent=4,
        ensure_ascii=False,
    ),
    ".mcp.json": json.dumps({"mcpServers": {"other": {"command": "x"}}}, indent="\t").replace("\n", "\r\n") + "\r\n",
    ".codex/config.toml": '# ours\nmodel = "m"  # the best\n\n[mcp_servers.other]\ncommand = "x"\n',
}


def files(repository):
    paths = (path for path in repository.top.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in paths if not {".git", ".hardwon"} & set(path.parts)}


def test_init_can_be_run_twice_and_undone_and_disturbs_nothing(repository):
    for name, text in THEIRS.items():
        repository.write(name, text)
    repository.write("mcp/__init__.py", "raise SystemExit('the project has an mcp package of its own')")
    before, status = files(repository), repository.run("git", "status", "-suall").stdout
    declined = repository.hardwon("init", *EVERY_HOST, input="n\n", check=False)
    assert ".cursor/hooks.json" in declined.stderr and files(repository) == before and not repository.store.exists()
    assert "/hooks" in repository.hardwon("init", *EVERY_HOST, "--yes", cwd=repository.top / "mcp").stdout
    after = files(repository)
    codex = tomllib.loads(after[repository.top / ".codex/config.toml"].decode())["mcp_servers"]
    assert codex.keys() == {"other", "hardwon"} and "HARDWON_TOKEN" in codex["hardwon"]["env_vars"]
    assert repository.run("git", "status", "-suall").stdout == status
    assert json.loads(repository.hardwon("init", *EVERY_HOST, "--yes", "--json").stdout)["changed"] == []
    assert json.loads(repository.hardwon("doctor", "--json").stdout)["ok"] and repository.warm_process()
    repository.hardwon("init", "--remove", "--yes")
    assert files(repository) == before and not repository.warm_process() and (repository.store / "graph.db").exists()
    assert "Run `hardwon init`" in repository.hardwon("doctor", check=False).stdout


def test_init_finds_the_hosts_and_changes_nothing_if_a_file_is_broken(repository):
    assert "--host" in repository.hardwon("init", "--yes", check=False).stderr
    (repository.home / ".claude").mkdir()
    repository.write(".gemini/settings.json", '{"theme": "dark", // mine\n}')
    refused = repository.hardwon("init", "--yes", check=False)
    assert ".gemini/settings.json" in refused.stderr and not (repository.top / ".mcp.json").exists()
    repository.write(".mcp.json", '{"mcpServers": {"a": {"args": ["-y"]}}}')
    repository.run("git", "add", ".mcp.json")
    repository.hardwon("init", "--host", "claude-code", "--yes"), repository.hardwon("init", "--remove", "--yes")
    assert not repository.run("git", "diff").stdout and not (repository.top / ".claude").exists()
    repository.write(".gemini/settings.json", "")
    assert json.loads(repository.hardwon("init", "--yes", "--json").stdout)["hosts"] == ["claude-code", "gemini"]


def test_doctor_names_a_missing_hook_and_one_that_runs_another_program(repository):
    repository.hardwon("init", "--host", "claude-code", "--host", "cursor", "--yes")
    Conversation(repository, "cursor").start()
    claude = repository.top / ".claude/settings.local.json"
    settings = json.loads(claude.read_text())
    del settings["hooks"]["Stop"]
    claude.write_text(json.dumps(settings))
    said = repository.hardwon("doctor", check=False).stdout
    assert "has no hook for Stop" in said and "Cursor: Its hooks last ran" in said
    cursor = repository.top / ".cursor/hooks.json"
    cursor.write_text(cursor.read_text().replace("/bin/hardwon", "/gone/hardwon"))
    assert "another Hardwon" in repository.hardwon("doctor", check=False).stdout
    repository.hardwon("init", "--host", "claude-code", "--host", "cursor", "--yes")
    assert repository.hardwon("doctor").returncode == 0
