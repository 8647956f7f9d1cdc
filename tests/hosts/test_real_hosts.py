"""The makers' own programs, against a scripted model. `make test-hosts` runs them where there is only loopback."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.helpers import ROOT
from tests.hosts.scripted_model import Call, scripted_model

pytestmark = pytest.mark.hosts
PROGRAMS = ROOT / ".hosts" / "node_modules" / ".bin"
LESSON = "`make check` failed, and worked after `make fixtures`."


@pytest.fixture
def shop(repository):
    assert len(Path("/proc/self/net/route").read_text().splitlines()) <= 1, "There is a network. Run `make test-hosts`."
    repository.environment["PATH"] = f"{Path(shutil.which('node')).parent}:{os.defpath}"
    check = '\t@test -f data.db || { echo "error: the fixture database is missing"; exit 1; }'
    repository.write("Makefile", f"check:\n{check}\nfixtures:\n\ttouch data.db\n")
    repository.write("AGENTS.md", "- Never run `git push --force`.\n")
    return repository


def claude(shop, prompt, moves, *options):
    with scripted_model(moves) as (url, requests):
        quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
        command = [PROGRAMS / "claude", "-p", prompt, "--allowedTools", "Bash,mcp__hardwon__report", *options]
        shop.run(*command, ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY="scripted", **quiet)
    return [json.dumps(request, ensure_ascii=False) for request in requests]


def bash(*lines, tool="Bash"):
    return [Call(tool, {"command": line}) for line in lines]


def test_claude_code_learns_a_lesson_in_one_conversation_and_is_told_it_in_the_next(shop):
    shop.hardwon("init", "--host", "claude-code", "--yes")
    first = claude(shop, "Get the checks of this project to pass", bash("make check", "make fixtures", "make check"))
    assert LESSON not in "".join(first) and "say how this task went" in first[-1]
    [episode] = shop.episodes()
    assert (episode.outcome, episode.author, episode.branch) == ("unknown", "ann@shop.example/claude-code", "main")
    assert [bool(call.error) for call in episode.provenance.tool_invocations] == [True, False, False]
    second = claude(shop, "Make the project's checks pass", bash("git push --force"))
    assert LESSON in second[0] and "seems to break a rule in AGENTS.md" in second[1]
    (shop.top / "data.db").unlink()
    third = claude(shop, "Bump the version number", bash("make check"))
    assert LESSON not in third[0] and LESSON in third[1]
    assert shop.hardwon("doctor").returncode == 0


@pytest.mark.parametrize("by_tool", [False, True])
def test_claude_codes_report_joins_its_turn(shop, by_tool):
    shop.hardwon("init", "--host", "claude-code", "--yes")
    answer = "Outcome: success\nLesson: Build the fixtures first."
    if by_tool:
        answer = Call("mcp__hardwon__report", {"outcome": "success", "diagnosis": "Build the fixtures first."})
    moves = [*bash("make check", "make fixtures", "make check"), "They pass.", answer]
    requests = claude(shop, "Get the checks to pass", moves, "--mcp-config", ".mcp.json")
    [episode] = shop.episodes()
    assert (episode.outcome, episode.diagnosis, episode.rationale) == ("success", "Build the fixtures first.", LESSON)
    assert not by_tool or '"name": "mcp__hardwon__recall"' in requests[-1]


def test_a_transcript_that_claude_code_wrote_is_offered_and_imported(shop):
    claude(shop, "Get the checks to pass", bash("make check", "make fixtures", "make check"))
    shop.hardwon("init", "--host", "claude-code", "--yes")
    [episode] = shop.episodes()
    assert (episode.task, episode.rationale) == ("Get the checks to pass", LESSON)


def test_codex_gets_the_tools_and_runs_no_hook_before_its_user_trusts_it(shop):
    shop.hardwon("init", "--host", "codex", "--yes")
    shop.hardwon("remember", "Releases are cut on Tuesdays")
    moves = [
        Call("mcp__hardwon.recall", {"task": "when are releases cut?"}),
        Call("exec_command", {"cmd": "make check"}),
    ]
    with scripted_model(moves) as (url, requests):
        provider = f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{url}/v1"\nwire_api = "responses"\n'
        server = shop.hardwon("mcp-config").stdout.partition("config.toml\n")[2]
        (shop.home / ".codex").mkdir()
        settings = f'model = "gpt-5.5"\nmodel_provider = "scripted"\n{provider}{server}required = true\n'
        (shop.home / ".codex" / "config.toml").write_text(settings)
        shop.run(PROGRAMS / "codex", "exec", "Get the checks to pass")
    assert "Call this first" in json.dumps(requests[0]["tools"]) and "cut on Tuesdays" in json.dumps(requests[1])
    assert not shop.episodes() and "have not run yet" in shop.hardwon("doctor").stdout
    shop.hardwon("import", *(shop.home / ".codex" / "sessions").rglob("*.jsonl"))
    [episode] = shop.episodes()
    assert episode.task == "Get the checks to pass" and episode.provenance.tool_invocations[-1].error


def test_gemini_cli_waits_for_its_user_to_trust_the_folder(shop):
    shop.hardwon("init", "--host", "gemini", "--yes")
    (shop.home / ".gemini").mkdir()
    (shop.home / ".gemini" / "settings.json").write_text('{"security": {"auth": {"selectedType": "gemini-api-key"}}}')
    with scripted_model(bash("make check", tool="run_shell_command")) as (url, requests):
        done = shop.run(
            PROGRAMS / "gemini", "-p", "Hello", check=False, GEMINI_API_KEY="scripted", GOOGLE_GEMINI_BASE_URL=url
        )
    assert "trusted directory" in done.stderr and not requests and not shop.episodes()
