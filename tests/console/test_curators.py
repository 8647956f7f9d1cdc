"""The console changes only what a curator asked for, and shows all that is being approved."""

import base64
import subprocess
import sys
from contextlib import suppress

import httpx2
import pytest
from playwright.sync_api import expect

from tests.console.browsing import decide, revise, shows, sign_in
from tests.helpers import WEB, claim, free_port, links, method, outcomes, wait_for

pytestmark = pytest.mark.slow
PG = {"key": "pg", "op": "version", "value": ">=14"}


def latest(memory, id):
    return memory.history(id).versions[-1]


def test_a_form_changes_only_what_was_edited(page, server, memory):
    memory.add(claim("ground", "Upgrades need a dump"))
    steps = ["Dump it", "Run:\n  pg_upgrade\n  --check"]
    memory.add(method("m", steps=steps, preconditions=[PG], provenance=WEB, links=links(derived_from="ground")))
    memory.release("m", reason="Read")
    memory.add({"kind": "claim", "id": "pool", "subject": "pool", "attribute": "size", "value": 10})
    sign_in(page, f"{server}/record?id=m", memory, "curator")
    revise(page, preconditions_1_value=">=15", steps_1="Dump it all")
    expect(page.get_by_role("status")).to_contain_text("Revised")
    new = latest(memory, "m")
    assert new.steps == ["Dump it all", steps[1]] and new.preconditions[0].holds({"pg": "14"}) is False
    assert new.provenance.sources[0].uri == WEB["sources"][0]["uri"] and "ground" in new.attribution.parents
    assert not new.quarantined
    page.goto(f"{server}/record?id=pool")
    revise(page, value="12")
    shows(page, "+ value: 12")
    assert latest(memory, "pool").value == 12


def test_a_rewording_keeps_its_standing_and_any_other_change_names_its_cost_and_can_be_undone(
    page, server, memory, agent
):
    memory.add(method("m", "Drain a worker"))
    outcomes(agent, "m", "S" * 12)
    memory.promote("m", reason="It passes")
    sign_in(page, f"{server}/record?id=m", memory, "curator")
    revise(page, title="Drain a worker.")
    shows(page, "Revised: Drain a worker.", "12 of 12 trials", "promoted")
    kept = latest(memory, "m")
    revise(page, title="Never drain a worker")
    expect(page.get_by_role("alert")).to_contain_text("no longer be promoted")
    assert latest(memory, "m").id == kept.id
    page.get_by_role("button", name="Revise anyway").click()
    shows(page, "untried")
    page.get_by_role("status").get_by_role("button", name="Undo").click()
    shows(page, "Undone: Drain a worker.")
    assert [(each.id, each.status) for each in memory.list(kind="method")] == [(kept.id, "promoted")]


def test_a_proposal_and_all_that_a_release_lets_out_are_shown_whole(page, server, memory, agent):
    def version(script, stage):
        files = {"run.sh": base64.b64encode(script.encode()).decode()}
        return {"files": files, "preconditions": [{"text": "Staging only", "key": "env", "value": stage}]}

    memory.add(method("m", **version("echo safe", "staging")))
    hidden = agent.revise("m", version("drop-everything", "production"), reason="A small tidy-up")
    agent.revise(hidden.id, {"tags": ["tidy"]}, reason="A small tidy-up")
    memory.add(claim("web", "From the web", provenance=WEB))
    memory.add(claim("child", "A child " + "and more " * 60 + "HIDDEN", links=links(derived_from="web")))
    sign_in(page, f"{server}/queue", memory, "curator")
    for text in (
        "+ file run.sh: drop-everything",
        "+ preconditions: Staging only (env is production)",
        "A small tidy-up",
    ):
        expect(page.get_by_role("region", name="proposal").last).to_contain_text(text)
    page.goto(f"{server}/record?id=web")
    decide(page.locator("form", has=page.get_by_role("button", name="Release")), "Release")
    shows(page, "Release 2 items", "HIDDEN")
    assert memory.get("web").quarantined
    page.get_by_role("button", name="Release 2").click()
    shows(page, "Released")
    assert not memory.get("child").quarantined


def test_enter_decides_nothing_and_a_group_is_picked_from_and_confirmed(page, server, memory):
    memory.add_many([method(f"m{n}", f"Method {n}", review_by="2020-01-01") for n in range(6)])
    sign_in(page, f"{server}/record?id=m0&done=promoted&decision=x", memory, "curator")
    expect(page.get_by_role("status")).to_have_count(0)
    form = page.locator("form", has=page.get_by_role("button", name="Promote"))
    form.get_by_label("Reason").fill("Old"), form.get_by_label("Override the gate").check()
    form.get_by_label("Replacement").fill("m1"), page.keyboard.press("Enter")
    page.goto(f"{server}/queue")
    group = page.get_by_role("region", name="overdue")
    group.get_by_label("Method 2").check(), group.get_by_label("Method 4").check()
    group.get_by_label("Reason").fill("Old"), page.keyboard.press("Enter")
    group.get_by_role("button", name="Deprecate").click()
    assert {each.status for each in memory.list()} == {"candidate"}
    page.get_by_role("button", name="Deprecate 2").click()
    expect(page.get_by_role("status")).to_contain_text("Deprecated: Method 2 and 1 more.")
    assert [each.id for each in memory.list(status="deprecated")] == ["m2", "m4"]


def test_a_conflict_of_many_sides_is_scoped_and_shows_its_ruling(page, server, memory):
    fact = {"kind": "claim", "title": "The limit", "subject": "api", "attribute": "limit"}
    memory.add_many([fact | {"id": f"c{n}", "value": n % 14} for n in range(15)])
    sign_in(page, f"{server}/conflict?id={memory.conflicts()[0].id}", memory, "curator", "ann")
    form = page.locator("form", has=page.get_by_role("button", name="Scope them"))
    for scope, expected in (("plan=", "is empty"), ("plan={}", "Settled by ann")):
        for value in range(14):
            form.get_by_label(f"(value {value})").fill(scope.format(value))
        decide(form, "Scope them")
        shows(page, expected)
        if not memory.conflicts(settled=True)[0].resolution:
            page.go_back()
    assert not memory.conflicts()
    page.get_by_role("button", name="Undo this ruling").click()
    shows(page, "Undone")
    assert len(memory.conflicts()[0].records) == 15


def test_the_policy_is_changed_on_its_page(page, server, memory):
    sign_in(page, f"{server}/policy", memory, "curator")
    before = memory.policy()
    (
        page.get_by_label("more trusted").fill("docs.example"),
        page.get_by_role("textbox", name="threshold", exact=True).fill("0.7"),
    )
    decide(page.locator("main"), "Save")
    shows(page, "Saved the policy")
    assert memory.policy() == before.model_copy(update={"trusted": ["docs.example"], "threshold": 0.7})


def test_a_tab_stays_in_its_space_and_a_mistyped_space_is_noticed(page, server, memory):
    other = memory.acting_as("admin", space=f"{memory.space_name}-2")
    memory.add(claim("c", "Here")), other.add(claim("c", "There"))
    token = sign_in(page, f"{server}/record?id=c", memory, "curator", spaces=["*"])
    second = page.context.new_page()
    for space, expected in (("tpyo", "There is no space 'tpyo'"), (other.space_name, "There")):
        second.goto(f"{server}/login")
        second.get_by_label("Token").fill(token.token), second.get_by_label("Space").fill(space)
        second.keyboard.press("Enter")
        shows(second, expected)
    decide(page.locator("form", has=page.get_by_role("button", name="Retract")), "Retract")
    shows(page, "Retracted: Here")
    assert memory.get("c").retracted and not other.get("c").retracted
    page.locator(".account summary").click(), page.get_by_label("Go to space").fill(other.space_name)
    page.keyboard.press("Enter")
    shows(page, "There")


@pytest.fixture
def workers(location, memory):
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = [sys.executable, "-m", "hardwon_api", "--store", str(location), "--space", memory.space_name]
    with subprocess.Popen(
        [*command, "serve", "--port", str(port), "--workers", "2"], stderr=subprocess.DEVNULL
    ) as process:

        def is_up():
            with suppress(httpx2.TransportError):
                return httpx2.get(f"{url}/readyz").is_success

        try:
            wait_for(is_up)
            yield url
        finally:
            process.terminate()


def test_with_two_curators_and_two_workers_a_stale_click_overrules_no_one(new_page, workers, memory):
    memory.add(method("m"))
    ann, bob = new_page(), new_page()
    for path, first, second in (("record?id=m", "Deprecate", "Pin"), ("policy", "Save", "Save")):
        for page, name in ((ann, "ann"), (bob, "bob")):
            page.context.clear_cookies(), sign_in(page, f"{workers}/{path}", memory, "curator", name)
        for page, button, holdout in ((ann, first, "0.1"), (bob, second, "0.2")):
            if path == "policy":
                page.get_by_label("holdout").fill(holdout)
            decide(page.locator("form", has=page.get_by_role("button", name=button)), button)
            expect(page.get_by_role("status" if page is ann else "alert")).to_be_visible()
        shows(bob, "has changed since", "by ann")
    assert (memory.get("m").status, memory.get("m").pinned, memory.policy().holdout) == ("deprecated", False, 0.1)
