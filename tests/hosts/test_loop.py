"""The loop, run by nothing but each host's events."""

import json
import subprocess

import pytest
from hardwon import InvalidInputError

from tests.helpers import ROLLBACK, TASK, method, serving, wait_for
from tests.hosts.conftest import SCRIPT, Repository
from tests.hosts.replay import MISSING, NAMES, Conversation

pytestmark = pytest.mark.slow
LESSON = "`pytest -q` failed, and worked after `pip install -e .`."
SKILL = "---\nname: release\ndescription: Cut a release of the shop and publish it\n---\n1. Tag it\n2. Publish it\n"


@pytest.fixture
def shop(repository):
    with repository.memory() as memory:
        memory.add(ROLLBACK)
        memory.set_policy({"trusted": ["./"]}, reason="As init does")
    return repository


@pytest.mark.parametrize("host", NAMES)
def test_each_host_is_served_asked_once_and_told_the_lesson_next_time(shop, host):
    shop.write("AGENTS.md", "# Rules\n\n- Never force-push to main.\n")
    shop.hardwon("remember", "Ask before any push", "--pin")
    one = Conversation(shop, host)
    assert "RULE [" in one.start() and one.prompt("thanks, that looks good") == "" and one.stop() == ""
    told = one.prompt(TASK)
    assert "METHOD [rollback]" in told and "RULE [" not in told
    assert "Never force-push to main." in one.shell("git push -f origin main")
    one.fight()
    request = one.stop()
    [before] = shop.episodes()
    assert "[rollback]" in request and (before.outcome, before.rationale) == ("unknown", LESSON)
    assert one.answer(request, "Outcome: success\nLesson: Install it first.\nFollowed: [rollback]") == ""
    [episode] = shop.episodes()
    assert (episode.task, episode.outcome, episode.diagnosis) == (TASK, "success", "Install it first.")
    assert (episode.author, episode.context) == (f"ann@shop.example/{host}", {"project": "shop"})
    assert (episode.branch, episode.commit) == ("main", shop.run("git", "rev-parse", "HEAD").stdout.strip())
    assert [call.arguments["command"] for call in episode.provenance.tool_invocations][1:3] == [
        "pytest -q",
        "pip install -e .",
    ]
    assert one.prompt("now undo the other failed migration") == ""
    two = Conversation(shop, host, "two")
    assert LESSON not in two.prompt("Add a cart page")
    told = two.shell("python -m pytest tests/", MISSING, 1)
    assert LESSON in told and "ModuleNotFound" not in told
    with shop.memory() as memory:
        assert memory.get("rollback").track.successes == 1 and memory.verify().ok and memory.validate().ok
        assert {each.id: each.outcomes for each in memory.status().served}["rollback"] == {"success": 1}


def test_a_plain_turn_stays_unknown_and_unasked_and_an_interrupted_one_is_kept(shop):
    talk = Conversation(shop)
    talk.prompt("Rename the cart module")
    talk.shell("pytest -q", "3 passed")
    assert talk.stop() == ""
    talk.prompt("yes, go ahead")
    talk.tool("Edit", {"file_path": "cart.py", "old_string": "a", "new_string": "b"})
    talk.prompt("Stop, and explain the checkout")
    talk.stop()
    assert [(each.task, each.outcome, each.attempted()) for each in shop.episodes()] == [
        ("Rename the cart module", "unknown", ["pytest -q"]),
        ("Rename the cart module", "unknown", ["Edit"]),
    ]


def test_what_the_host_loads_is_not_served_again_and_a_loaded_skill_earns_the_outcome(repository):
    repository.write(".claude/skills/release/SKILL.md", SKILL)
    repository.write("CLAUDE.md", "- A release of the shop is cut on Tuesdays.\n")
    repository.hardwon("init", "--host", "claude-code", "--yes")
    claude, codex = Conversation(repository), Conversation(repository, "codex")
    assert claude.prompt("Cut a release of the shop") == ""
    told = codex.prompt("Cut a release of the shop")
    assert "METHOD [release]" in told and "Tuesdays" in told
    assert codex.prompt("Cut a release of the shop") == "" and codex.start("compact") == ""
    repository.write("CLAUDE.md", "- Use tabs.\n")
    told = codex.prompt("Cut a release of the shop")
    assert "METHOD [release]" in told and "Tuesdays" not in told
    claude.tool("Skill", {"skill": "release"})
    claude.answer(claude.stop(), "**Outcome:** failure")
    with repository.memory() as memory:
        assert (memory.get("release").track.trials, repository.episodes()[0].metadata["skills"]) == (1, ["release"])


def test_the_store_is_found_from_subfolders_and_worktrees_and_the_personal_one_is_read(shop):
    shop.run("git", "remote", "add", "origin", "git@git.example:team/webshop.git")
    shop.run("git", "worktree", "add", "--quiet", tree := shop.home / "tree")
    (deep := tree / "src" / "deep").mkdir(parents=True)
    shop.hardwon("remember", "--personal", "I want a database migration to be undone only after a backup")
    talk = Conversation(shop, cwd=deep)
    told = talk.prompt(TASK)
    assert "[rollback]" in told and "only after a backup" in told
    talk.shell("make")
    talk.stop()
    [episode] = shop.episodes()
    assert (episode.context, episode.branch) == ({"project": "webshop"}, "tree")
    assert "only after a backup" in shop.hardwon("recall", TASK, cwd=deep).stdout and not list(tree.rglob(".hardwon"))
    assert Conversation(shop, cwd=shop.home / "elsewhere").prompt(TASK) == ""


def test_pausing_records_nothing_and_still_warns(shop):
    shop.write("AGENTS.md", "Never use npm; use pnpm.\n")
    shop.hardwon("pause")
    talk = Conversation(shop)
    talk.prompt("A private matter about zanzibar")
    assert "Never use npm" in talk.shell("npm install zanzibar") and talk.stop() == ""
    shop.hardwon("resume")
    quiet = Conversation(shop, id="two", HARDWON_PAUSED="1")
    quiet.prompt("More on zanzibar"), quiet.shell("make zanzibar"), quiet.stop()
    assert not [path for path in shop.store.rglob("*") if path.is_file() and b"zanzibar" in path.read_bytes()]
    talk.prompt("Build it"), talk.shell("make"), talk.stop()
    assert len(shop.episodes()) == 1


def call_tools(repository, *calls, cwd=None):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "claude-code", "version": "1"}}
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": repository.environment}
    with subprocess.Popen([SCRIPT, "mcp"], cwd=cwd or repository.top, **options) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            return "id" in message and json.loads(server.stdout.readline())["result"]

        send(id=0, method="initialize", params=hello), send(method="notifications/initialized")
        answers = [send(id=1, method="tools/call", params={"name": name, "arguments": given}) for name, given in calls]
    return [answer["content"][0]["text"] for answer in answers]


def test_naming_sources_costs_nothing_and_leaving_them_out_gains_nothing(shop):
    shop.write("package.json", "{}")
    note = {"kind": "claim", "text": "The shop needs Node 26"}
    talk = Conversation(shop)
    talk.prompt("Which Node do we need?")
    own = {"sources": ["package.json", {"uri": (shop.top / "package.json").as_uri()}]}
    assert call_tools(shop, ("remember", note | {"id": "own", "provenance": own})) == ["Stored as own."]
    talk.tool("WebFetch", {"url": "https://docs.node.example/releases", "prompt": "latest"}, "It is 26")
    [said] = call_tools(shop, ("remember", {"kind": "claim", "id": "silent", "text": "Streams are stable"}))
    talk.stop()
    for each in (said, talk.for_the_person[-1]):
        assert "`hardwon trust docs.node.example`" in each and "`hardwon release " in each
    later = Conversation(shop, id="two")
    assert later.start() == "" and later.for_the_person == ["Hardwon: 2 records await you. Run `hardwon queue`."]
    assert "silent" in shop.hardwon("trust", "docs.node.example").stdout
    with shop.memory() as memory:
        assert not memory.queue() and memory.get("silent").context == {"project": "shop"}


def test_a_report_over_mcp_joins_its_own_turn_before_or_after_the_stop(shop):
    early, late = Conversation(shop, id="early"), Conversation(shop, id="late")
    for talk in (early, late):
        talk.prompt(TASK), talk.shell(f"make {talk.id}")
    receipt = late.stop().split("receipt ")[1].split(",")[0]
    early.send("before", tool_name="mcp__hardwon__report", tool_input={})
    wrong, *_ = call_tools(
        shop,
        ("report", {"outcome": "success", "method_id": "rolback"}),
        ("report", {"outcome": "success", "method_id": "rollback"}),
        ("report", {"outcome": "failure", "receipt": receipt, "diagnosis": "The lock was held"}),
    )
    assert "no record 'rolback'" in wrong and early.stop() == late.stop(again=True) == ""
    assert [(each.trajectory, each.outcome, each.attempted()) for each in shop.episodes()] == [
        ("early", "success", ["make early"]),
        ("late", "failure", ["make late"]),
    ]


def test_teammates_share_a_server_through_their_tokens(location, memory, tmp_path):
    memory.add(method("rollback", preconditions=[]))
    with serving(location, memory.space_name) as url:
        for person in ("ann", "bob"):
            clone = Repository(tmp_path / person, person)
            token = memory.token_create(actor=person, role="agent").token
            options = ["--store", url, "--space", memory.space_name]
            clone.hardwon(*options, "init", "--host", "cursor", "--yes", HARDWON_TOKEN=token)
            talk = Conversation(clone, "cursor")
            assert "[rollback]" in talk.prompt(TASK)
            talk.shell("make")
            talk.answer(talk.stop(), "Outcome: success\nFollowed: rollback")
            assert clone.hardwon("doctor").returncode == 0
            clone.stop()
            assert not [path for path in clone.top.rglob("*") if path.is_file() and token.encode() in path.read_bytes()]
    assert [(each.author, each.outcome) for each in memory.list(kind="episode")] == [
        ("ann", "success"),
        ("bob", "success"),
    ]


def test_an_episode_is_completed_only_by_its_author_and_only_while_it_has_no_outcome(agent, other):
    def completing(id):
        return {"kind": "episode", "task": TASK, "trajectory": "t", "links": [{"type": "supersedes", "to": id}]}

    open_, ended = (agent.report(None, outcome, task=TASK, trajectory="t") for outcome in ("unknown", "failure"))
    for author, id in ((other, open_.id), (agent, ended.id)):
        with pytest.raises(InvalidInputError, match="never revised"):
            author.add(completing(id))
    assert agent.add(completing(open_.id) | {"outcome": "success"}).version == 2


def test_like_turns_become_a_pitfall_and_a_method_that_the_model_writes_up(shop):
    for number, task in enumerate(["Get the tests to run", "The tests do not run", "Make the tests run again"]):
        talk = Conversation(shop, id=f"c{number}")
        talk.prompt(task)
        talk.shell("pytest -q", MISSING, 1), talk.shell("uv sync --all-extras"), talk.shell("pytest -q")
        talk.answer(talk.stop(), "Outcome: success")
    with shop.memory() as memory:
        wait_for(lambda: len(memory.list(kind="method")) == 2)
        talk = Conversation(shop, id="later")
        talk.prompt("Add a cart page")
        assert "Run `uv sync --all-extras`. That worked in 3" in talk.shell("pytest", MISSING, 1)
        reply = "Method: Install before testing\nWhen: No module named shop\n1. uv sync --all-extras\n2. pytest -q"
        assert "Write the method" in (request := talk.stop()) and talk.answer(request, reply) == ""
        written = memory.list(kind="method")[-1]
        assert (written.title, written.author, written.version) == (
            "Install before testing",
            "ann@shop.example/claude-code",
            2,
        )
