from datetime import timedelta

import pytest

from tests.helpers import ROLLBACK, TASK, claim, ids, limit, method, now

DEPLOY = "Deploy the billing service"


def ago(days):
    return now() - timedelta(days=days)


def run(id, days, task=DEPLOY, **fields):
    return {"kind": "episode", "id": id, "task": task, "outcome": "success", "occurred_at": ago(days), **fields}


def test_of_like_runs_the_latest_are_served_with_their_dates(agent):
    agent.add_many(run(f"ago-{days}", days) for days in (6, 400, 300, 1, 200, 150, 100, 60, 30))
    packet = agent.recall("did the billing deploy work", limit=3)
    assert ids(packet.episodes) == ["ago-1", "ago-6", "ago-30"]
    assert f"{ago(6):%Y-%m-%d}, 6 days ago" in packet.to_prompt()


@pytest.mark.parametrize("numbered", [False, True])
def test_the_latest_run_is_served_from_among_more_than_a_search_returns(agent, numbered):
    agent.add_many(run(f"r{n}", 150 - n, f"{DEPLOY} {n}" if numbered else DEPLOY) for n in range(150))
    agent.add_many(run(f"other{n}", 0, "Water the plants") for n in range(0 if numbered else 70))
    assert "r149" in ids(agent.recall(DEPLOY).episodes)


@pytest.mark.parametrize("days", [120, 700])
def test_a_fresh_claim_outranks_its_older_rival_whatever_their_wording(agent, days):
    asked = "The API limit is how many a minute?"
    fresh = limit("new", 900) | {"text": "Quota raised: 900 calls are now allowed"}
    agent.add_many([limit("old", 100, occurred_at=ago(days)), fresh])
    assert ids(agent.recall(asked).knowledge) == ["new", "old"]


def test_so_does_one_in_free_text(embedded):
    old = claim("old", "The Zendesk API limit is 200 requests a minute.", occurred_at=ago(800))
    embedded.add_many([old, claim("new", "Zendesk now allows 700 calls per minute."), claim("x", "Lunch is at noon")])
    assert ids(embedded.recall("what is the Zendesk API limit?", unasked=True).knowledge) == ["new", "old"]


@pytest.mark.parametrize("kind", ["method", "anti_pattern", "episode", "claim", "idea", "goal"])
def test_every_kind_is_held_back_in_another_project_and_labelled_where_none_is_named(embedded, kind):
    embedded.add({"kind": kind, "id": "r", "title": "Run the tests with make", "context": {"project": "alpha"}})
    there, elsewhere, unsaid = (
        embedded.recall("run the tests", context=context) for context in ({"project": "alpha"}, {"project": "beta"}, {})
    )
    assert [(each.id, each.reason) for each in elsewhere.omitted] == [("r", "other_context")]
    assert "with make" in there.to_prompt() and "with make" not in elsewhere.to_prompt()
    assert "where project is alpha" in unsaid.to_prompt()


def test_many_runs_of_other_projects_do_not_hide_the_callers_own(agent):
    agent.add_many(run(f"a{n}", 1, context={"project": "alpha"}) for n in range(90))
    agent.add(run("mine", 9, "Ship the billing service", context={"project": "beta"}))
    assert ids(agent.recall(DEPLOY, context={"project": "beta"}).episodes) == ["mine"]


def test_restatements_are_served_once_with_their_count(agent):
    said = ["Use pnpm here, never npm", "Use pnpm here, never npm.", "Always use pnpm instead of npm", "pnpm, not npm"]
    agent.add_many([*(claim(f"c{n}", text) for n, text in enumerate(said)), claim("ci", "pnpm needs a lockfile in CI")])
    packet = agent.recall("install with pnpm or npm", limit=2)
    assert "ci" in ids(packet.knowledge) and max(len(hit.restated_by) for hit in packet.knowledge) == 3
    assert "said 4 times" in packet.to_prompt()


def test_looser_paraphrases_leave_a_place_for_another_fact(embedded):
    said = [
        "The staging database is read-only",
        "You cannot write to the staging database",
        "Writes to the staging database are refused",
        "The staging database accepts only reads",
        "Nobody may modify data in the staging database",
        "Treat the staging database as read-only storage",
    ]
    embedded.add_many(claim(f"c{n}", text) for n, text in enumerate(said))
    embedded.add(claim("vpn", "Staging is reached through the VPN, as is its database"))
    assert "vpn" in ids(embedded.recall("write to the staging database", limit=4).knowledge)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Use pnpm in this repo, never npm", "Use npm in this repo, never pnpm"),
        ("The staging database runs on Postgres", "The production database runs on Postgres"),
        ("The tests need Docker", "The tests need Docker on macOS"),
        ("The tests need Docker", "The tests do not need Docker"),
        ("Billing listens on port 8080", "Billing listens on port 8081"),
        ("The worker needs Python >= 3.12", "The worker needs Python <= 3.12"),
        ("The worker is written in C++", "The worker is written in C#"),
        ("Billing calls orders", "Orders calls billing"),
        ("Run the migrations before the deploy", "Run the migrations after the deploy"),
        ("Build with --release in CI", "Build with --release --locked in CI"),
    ],
)
def test_facts_that_only_look_alike_are_both_served(embedded, one, other):
    embedded.add_many([claim("a", one), claim("b", other)])
    assert set(ids(embedded.recall(f"{one}?").knowledge)) == {"a", "b"}


def test_add_names_a_near_twin(agent):
    assert agent.add(claim("a", "Use pnpm in this repo, never npm")).near_twin is None
    assert agent.add(claim("b", "This repo uses pnpm and not npm")).near_twin.id == "a"
    assert agent.add(ROLLBACK).near_twin is None
    assert agent.add(method("again", "Roll a failed migration back")).near_twin.id == "rollback"


@pytest.mark.parametrize("kind", ["method", "anti_pattern", "episode", "claim", "idea"])
def test_a_record_is_found_by_its_id_or_its_title_among_many_like_it(memory, kind):
    record = {"kind": kind, "title": "It", "text": "Water the ferns on the balcony twice a week. " * 5}
    minted = memory.add(record).id
    memory.add_many(
        [record | {"id": "x9", "title": "Other"}, *({"kind": kind, "text": f"It is {n}"} for n in range(30))]
    )
    for asked, id in [("x9", "x9"), (minted, minted), (f"what does {minted} say?", minted), (" it ", minted)]:
        packet = memory.recall(asked, limit=1, unasked=True)
        assert ids([*packet.methods, *packet.warnings, *packet.episodes, *packet.knowledge]) == [id]


def test_an_old_versions_id_leads_to_the_current_one_and_a_name_opens_no_quarantine(memory, agent):
    memory.add_many([ROLLBACK, claim("web", "Secret advice", provenance={"sources": ["https://tips.example"]})])
    later = memory.revise("rollback", {"steps": ["Ask"]})
    assert ids(agent.recall("rollback").methods) == [later.id]
    packet = agent.recall("web")
    assert ids(packet.omitted) == ["web"] and "Secret" not in packet.model_dump_json()


def test_a_goal_that_was_achieved_or_abandoned_is_no_longer_served(agent):
    agent.add({"kind": "goal", "id": "g", "text": TASK})
    assert ids(agent.recall("undo the failed migration").knowledge) == ["g"]
    done = agent.revise("g", {"state": "achieved"})
    packet = agent.recall("undo the failed migration")
    assert not packet.knowledge and [(each.id, each.reason) for each in packet.omitted] == [(done.id, "closed")]
    assert ids(agent.recall("undo the failed migration", kind="goal").knowledge) == [done.id]
