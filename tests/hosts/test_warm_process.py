"""Hooks never get in the way, and lose no turn in silence."""

import json
import os
import resource
import signal
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hardwon_api.hosts import hook
from hardwon_api.project import Settings

from tests.helpers import ROLLBACK, TASK, wait_for
from tests.hosts.conftest import Repository
from tests.hosts.replay import Conversation

pytestmark = pytest.mark.slow


@pytest.fixture
def shop(repository):
    with repository.memory() as memory:
        memory.add(ROLLBACK)
    return repository


def test_ten_conversations_at_once_share_one_process_and_keep_their_own_calls(shop):
    def work(number):
        talk = Conversation(shop, id=f"c{number}")
        talk.prompt(f"Build part {number}"), talk.shell(f"make part{number}"), talk.stop()

    with ThreadPoolExecutor(10) as pool:
        list(pool.map(work, range(10)))
    wait_for(lambda: len(shop.episodes()) == 10)
    assert {(each.task, *each.attempted()) for each in shop.episodes()} == {
        (f"Build part {n}", f"make part{n}") for n in range(10)
    }
    assert stat.S_IMODE((shop.store / "local").stat().st_mode) == 0o700 and not shop.run("git", "status", "-s").stdout


def test_a_killed_process_loses_nothing_of_the_turn(shop):
    talk = Conversation(shop)
    talk.prompt(TASK), talk.shell("make one")
    os.kill(shop.warm_process(), signal.SIGKILL)
    talk.shell("make two")
    os.kill(shop.warm_process(), signal.SIGKILL)
    assert "[rollback]" in talk.stop()
    [episode] = shop.episodes()
    assert (episode.task, episode.attempted()) == (TASK, ["make one", "make two"])


def test_a_frozen_process_lets_the_host_go_on_and_catches_up_later(shop):
    talk = Conversation(shop)
    talk.prompt("Build it")
    wait_for((shop.store / "local" / hook.READY).exists)
    os.kill(frozen := shop.warm_process(), signal.SIGSTOP)
    try:
        assert talk.shell("make") == "" and (shop.store / "local" / hook.SLOW).exists()
    finally:
        os.kill(frozen, signal.SIGCONT)
    wait_for(lambda: list((shop.store / "local" / "turns").glob("*.jsonl")))
    talk.stop()
    assert shop.episodes()[0].attempted() == ["make"]
    assert "did not answer in time" in shop.hardwon("doctor", check=False).stdout


def test_on_a_full_disk_the_person_is_told_and_the_turn_is_stored_once_there_is_room(shop):
    talk = Conversation(shop)
    talk.prompt("Build it")
    limits = resource.prlimit(process := shop.warm_process(), resource.RLIMIT_FSIZE)
    resource.prlimit(process, resource.RLIMIT_FSIZE, (0, limits[1]))
    talk.shell("make"), talk.stop()
    assert "could not store this turn" in talk.for_the_person[-1] and not shop.episodes()
    resource.prlimit(process, resource.RLIMIT_FSIZE, limits)
    talk.prompt("Something else")
    assert shop.episodes()[0].attempted() == ["make"]


def test_no_credential_from_a_turn_reaches_the_disk(shop):
    secrets = ["Tr0ub4dor-3xyz", "ghp_" + "a1B2" * 9, "q8Zr2LmW0vXy7Tn4", "kept-in-the-environment"]
    talk = Conversation(shop, DEPLOY_TOKEN=secrets[3])
    talk.prompt(f"Use the token {secrets[1]} to deploy")
    talk.shell(f"PGPASSWORD={secrets[0]} psql", f"error: postgres://app:{secrets[0]}@db refused", 1)
    for command in ("cat .env", "gh auth token", "printenv DB"):
        talk.shell(command, secrets[2])
    talk.shell(f"./deploy {secrets[3]}", f"sent {secrets[3]}")
    for command in ("vault login {}", "kubectl create secret generic s --from-literal=db={}", "cat > a <<E\n{}\nE"):
        talk.shell(command.format(secrets[2]))
    talk.tool("Read", {"file_path": ".env"}, secrets[2])
    talk.tool("Write", {"file_path": ".env", "content": secrets[2]})
    talk.tool("mcp__db__connect", {"password": secrets[2]})

    def leaks():
        files = [path.read_bytes() for path in shop.store.rglob("*") if path.is_file()]
        return [secret for secret in secrets if any(secret.encode() in each for each in files)]

    assert leaks() == []
    talk.stop(f"I used {secrets[1]}.")
    assert leaks() == [] and len(shop.episodes()[0].provenance.tool_invocations) == 11


def test_it_gives_way_to_another_release_and_exits_when_idle(shop, monkeypatch):
    talk = Conversation(shop)
    talk.start()
    first = shop.warm_process()
    with monkeypatch.context() as upgraded:
        upgraded.setattr(hook, "release", lambda: "another")
        assert shop.warm_process() is None
    assert "[rollback]" in talk.prompt(TASK) and shop.warm_process() != first
    Settings(idle_minutes=0).save(shop.store)
    talk.start()
    wait_for(lambda: not (shop.store / "local" / hook.SOCKET).exists())


def test_bad_input_and_a_long_path_never_fail_the_host(tmp_path):
    shop = Repository(tmp_path / ("long" * 30))
    shop.hardwon("remember", "The shop closes on Sundays")
    prompt = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(shop.top)}
    odd = ["", "{", "[]", json.dumps(prompt), json.dumps(prompt | {"prompt": "\0\ud800" + "x " * 200_000})]
    for given in odd:
        assert shop.hardwon("hook", "--host", "codex", input=given).stdout == ""
    assert shop.hardwon("hook", "--host", "nobody", input=json.dumps(prompt)).stdout == ""
    assert "Sundays" in Conversation(shop).prompt("Does the shop close on Sundays?")
    assert "codex" not in Path(shop.store, "local", hook.PROBLEMS).read_text().replace("claude-code, codex", "")
    shop.stop()


def test_settings_that_came_with_a_clone_are_not_obeyed(shop):
    shop.write(".hardwon/local/settings.json", '{"store": "http://127.0.0.1:9"}')
    (shop.store / "local").chmod(0o755)
    assert "rollback" in shop.hardwon("list").stdout and Conversation(shop).prompt(TASK) == ""
    assert "Others can enter" in shop.hardwon("doctor", check=False).stdout
