import os
import random
import sys
from pathlib import Path

import pytest
from hardwon import ForbiddenError, InvalidInputError, NotFoundError
from hardwon.exchange.formats import junit
from hardwon.rules import statistics

from tests.helpers import ROLLBACK, ROOT, TASK, ids, links, outcomes
from tests.hosts.conftest import Repository
from tests.hosts.replay import Conversation
from tests.test_docs import blocks

COMMIT, PARENT = "a1b2c3d4" * 5, "0f" * 20


def test_a_checked_outcome_overrules_the_report_and_shows_whose_reports_are_borne_out(memory, agent, other):
    agent.add(ROLLBACK)
    boast = agent.report("rollback", "success", task=TASK, commit=COMMIT)
    honest = other.report("rollback", "failure", task="another", commit=COMMIT[:8])
    with pytest.raises(ForbiddenError):
        agent.judge("success", commit=COMMIT)
    decision = memory.judge(exit_code=1, commit=COMMIT[:10])
    assert ids(decision.records) == [boast.id, honest.id] and memory.judge("failure", commit=COMMIT).id == ""
    overruled, track = memory.get(boast.id), memory.get("rollback").track
    assert (overruled.outcome, overruled.claimed, track.successes, track.checked) == ("failure", "success", 0, 2)
    assert [(each.actor, each.borne_out, each.false_successes) for each in memory.reporters()] == [
        ("agent", 0, 1),
        ("other", 1, 0),
    ]
    assert "failure, checked" in agent.recall(TASK).to_prompt() and memory.verify().ok
    memory.undo(decision.id, reason="The build machine was broken")
    assert (memory.get("rollback").track.successes, memory.reporters().items, memory.verify().ok) == (1, [], True)


def test_a_commit_reaches_only_the_work_that_went_into_it(embedded):
    def run(id, commit, changes, branch="main"):
        return {"kind": "episode", "id": id, "task": TASK, "commit": commit, "changes": changes, "branch": branch}

    runs = [run("in", COMMIT, "committed"), run("before", PARENT, "uncommitted"), run("later", COMMIT, "uncommitted")]
    others = [run("looked", COMMIT, "none"), run("old", PARENT, "committed"), run("topic", PARENT, "uncommitted", "b")]
    embedded.add_many([*runs, *others])
    assert ids(embedded.judge("success", commit=COMMIT, parent=PARENT, branch="main").records) == ["in", "before"]
    assert embedded.judge("success", commit="b" * 40).records == []
    with pytest.raises(NotFoundError):
        embedded.judge("success", trajectory="none")


@pytest.mark.parametrize(
    ("xml", "expected"),
    [
        (
            '<testsuites><testsuite failures="0"><testcase/><testcase><skipped/></testcase></testsuite></testsuites>',
            "success",
        ),
        ("<testsuite><testcase/><testcase><failure>no</failure></testcase></testsuite>", "failure"),
        ('<testsuite xmlns="urn:x"><testcase><error/></testcase></testsuite>', "failure"),
        ('<testsuites><testsuite errors="1"/></testsuites>', "failure"),
        ("<testsuite><testcase><flakyFailure/></testcase></testsuite>", "success"),
        ("<testsuite><testcase><skipped/></testcase></testsuite>", "No test ran"),
        ("<testsuites/>", "No test ran"),
        ("<html/>", "is not JUnit"),
        ("<testsuite><testcase>", "Cannot read"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_junit_xml_gives_an_outcome_or_says_why_not(tmp_path, xml, expected, encoding):
    (path := tmp_path / "report.xml").write_text(xml, encoding)
    if expected in ("success", "failure"):
        assert junit.outcome([path]) == expected
    else:
        with pytest.raises(InvalidInputError, match=expected):
            junit.outcome([path])


def test_junit_xml_in_which_every_test_is_disabled_shows_no_outcome(tmp_path):
    (path := tmp_path / "report.xml").write_text(
        '<testsuite><testcase status="notrun"/><testcase status="disabled"/></testsuite>'
    )
    with pytest.raises(InvalidInputError, match="No test ran"):
        junit.outcome([path])


@pytest.mark.slow
def test_the_manuals_ci_recipe_judges_the_turn_that_a_later_commit_came_of(tmp_path):
    shop = Repository(tmp_path)
    shop.hardwon("remember", "The shop is ours")
    talk = Conversation(shop)
    talk.prompt("Add a test of the cart")
    shop.write("test_cart.py", "def test_cart():\n    assert 1 == 2\n")
    talk.tool("Write", {"file_path": str(shop.top / "test_cart.py"), "content": ""})
    talk.stop()
    shop.stop()
    shop.run("git", "add", "."), shop.run("git", "commit", "--message", "Test the cart")
    shop.run("git", "clone", "--depth", "1", shop.top.as_uri(), clone := tmp_path / "ci")
    [recipe] = [code for _, code in blocks(ROOT / "docs" / "evidence.md", "bash") if "--junit" in code]
    path = f"{Path(sys.executable).parent}:{os.defpath}"
    done = shop.run("sh", "-ec", recipe, cwd=clone, check=False, PATH=path, HARDWON_STORE=str(shop.store))
    [episode] = shop.episodes()
    assert (done.returncode, episode.outcome, episode.claimed) == (1, "failure", "unknown")


def test_a_holdout_gives_a_fair_comparison_and_a_verdict(memory, agent):
    memory.add_many(
        [ROLLBACK, {"kind": "anti_pattern", "id": "w", "title": "Lost", "links": links(warns_against="rollback")}]
    )
    memory.set_policy({"holdout": 0.5}, reason="Does it help?")
    for number in range(40):
        packet = agent.recall(task := f"{TASK} in service {number}")
        assert bool(packet.methods) != packet.held_out and ids(packet.warnings) == ["w"]
        assert not packet.held_out or "[rollback]" not in packet.to_prompt()
        assert number > 3 or agent.recall(task).held_out == packet.held_out
        agent.report(*(("rollback", "success") if packet.methods else (None, "failure")), receipt=packet.receipt)
    [effect] = memory.effects()
    assert (effect.verdict, effect.by_lot.gain, effect.by_lot.with_it + effect.by_lot.without_it) == ("helps", 1, 40)
    assert memory.effect("rollback").by_lot == effect.by_lot and not agent.recall("rollback").held_out


def test_a_method_that_is_only_chosen_for_easy_tasks_shows_a_difference_and_earns_no_verdict(embedded):
    embedded.add(ROLLBACK)
    outcomes(embedded, "rollback", "S" * 30)
    embedded.add_many({"kind": "episode", "task": f"{TASK} {n:06x}", "outcome": "failure"} for n in range(30))
    effect = embedded.effect("rollback")
    assert (effect.verdict, effect.by_lot, effect.like_tasks.gain) == ("unclear", None, 1) and effect.like_tasks.low > 0


def test_a_useless_method_is_seldom_called_helpful_however_often_one_looks():
    rng, called_helpful = random.Random(0), 0
    for _ in range(200):
        counts = [0, 1, 0, 1]
        for _ in range(400):
            side = 0 if rng.random() < 0.8 else 2
            counts[side] += rng.random() < 0.7
            counts[side + 1] += 1
            if statistics.difference([counts])[1] > 0:
                called_helpful += 1
                break
    assert called_helpful < 0.05 * 200
