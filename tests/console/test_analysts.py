"""The console shows the past as it was, and cuts no list short in silence."""

from datetime import UTC, datetime

import pytest
from hardwon_api.console import visit
from playwright.sync_api import expect

from tests.console.browsing import shows, sign_in
from tests.helpers import WEB, claim, links, method, outcomes

pytestmark = pytest.mark.slow


def test_a_receipt_shows_what_was_served_and_receipts_are_filtered_and_paged(page, server, memory, agent, monkeypatch):
    monkeypatch.setattr("hardwon_api.console.tracing.ROWS", 2)
    memory.add_many([method("a", "Restart the queue worker"), method("b", "Restart the queue broker")])
    packet = agent.recall("restart the queue worker", limit=1)
    outcomes(agent, "a", "FFF"), memory.deprecate("a", reason="It fails")
    agent.recall("one"), agent.recall("two"), memory.recall("three")
    sign_in(page, f"{server}/receipts?actor={agent.space.actor}", memory, "curator")
    page.get_by_role("link", name="Older").click()
    page.get_by_role("link", name="restart the queue worker").click()
    assert page.locator("pre").inner_text() == packet.to_prompt()


def test_a_date_holds_for_the_page_and_its_links_and_leads_to_the_version_of_then(page, server, memory, agent):
    memory.add(claim("old", "The limit is low"))
    then = datetime.now(UTC).replace(tzinfo=None).isoformat()
    new = memory.revise("old", {"text": "The limit is high"}).id
    memory.add(claim("later", "A later thought", links=links(derived_from="old")))
    agent.recall("the limit")
    sign_in(page, f"{server}/record?id={new}&as_of={then}", memory, "curator")
    shows(page, "The limit is low", "this one stood then")
    for link in ("Lineage", "Browse", "Receipts"):
        page.get_by_role("link", name=link, exact=True).click()
        shows(page, "how it stood")
        text = page.locator("main").inner_text()
        assert not any(each in text for each in ("is high", "later thought", "Served to", "the limit"))
        assert page.locator("form[method=post] button").all_inner_texts() == ["Sign out"]


def test_a_source_shows_all_that_rests_on_it_and_everyone_who_was_told(page, server, memory, agent, other, monkeypatch):
    monkeypatch.setattr(visit, "ROWS", 2)
    memory.add(claim("web", "Turn off fsync", provenance=WEB)), memory.release("web", reason="Read")
    memory.add(method("m", "Go faster", links=links(derived_from="web")))
    other.recall("fsync"), agent.recall("fsync"), agent.recall("fsync")
    sign_in(page, f"{server}/record?id=web", memory, "reader")
    page.get_by_role("link", name=WEB["sources"][0]["uri"]).click()
    shows(page, "Go faster", "Recalls (3)", other.space.actor)
    page.get_by_role("link", name="Next").click()
    shows(page, "3 to 3 of 3")


def test_a_timeline_is_in_order_with_every_call_its_failures_and_its_gaps(page, server, memory, agent):
    calls = [{"name": "bash", "arguments": {"command": f"step-{n}"}, "result": "ok"} for n in range(30)]
    calls[25] = calls[25] | {"result": None, "error": "No space left"}
    for task, day, provenance in (("Third", 3, {}), ("First", 1, {"tool_invocations": calls}), ("Secret", 2, WEB)):
        agent.report(None, "failure", task=task, trajectory="t", occurred_at=f"2026-01-0{day}", provenance=provenance)
    alone = agent.report(None, "success", task="Alone", provenance={"tool_invocations": calls[:1]})
    sign_in(page, f"{server}/trajectory?id=t", memory, "reader")
    expect(page.locator(".timeline > li")).to_contain_text(["step-29", "quarantined", "Third"])
    expect(page.locator(".calls li", has_text="failed")).to_contain_text(["step-25"])
    assert "Secret" not in page.content()
    page.goto(f"{server}/record?id={alone.id}"), page.get_by_role("link", name="Timeline").click()
    shows(page, "step-0")


def test_a_search_finds_what_is_deprecated_or_past_counts_it_and_is_no_recall(page, server, memory):
    memory.add_many([method(f"m{n}", f"Restart worker {n}") for n in range(55)])
    memory.deprecate("m0", reason="Old"), memory.retract("m1", reason="Wrong")
    sign_in(page, f"{server}/browse?search=restart+worker", memory, "curator")
    shows(page, "Matches, best first: 54.")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("table a")).to_have_count(4)
    for query, expected in (("status=deprecated", "first: 1."), ("past=on", "first: 55.")):
        page.goto(f"{server}/browse?search=restart+worker&{query}")
        shows(page, expected)
    assert not memory.receipts()


def test_a_branched_chain_keeps_every_box_fits_a_phone_and_may_credit_either_origin(page, server, memory):
    model = "a-model-with-a-very-long-name-2026-01-01"
    for n in range(5):
        memory.acting_as(f"person{n}").add(claim(f"o{n}", f"Thought {n}", provenance={"model": model}))
    parents = [{"type": "derived_from", "to": f"o{n}"} for n in range(5)]
    memory.add(claim("both", "All together", links=parents, provenance={"credited_to": "person3"}))
    page.set_viewport_size({"width": 375, "height": 700})
    sign_in(page, f"{server}/lineage?id=both", memory, "reader")
    expect(page.locator(".hop", has_text=model)).to_have_count(5)
    assert not memory.get("both").flags and "drift" not in page.content()
    assert page.locator(".chain").evaluate("each => each.scrollWidth") <= 375
    (
        expect(page.get_by_label("Terms")).to_contain_text("moved."),
        expect(page.get_by_label("Terms")).to_contain_text("nascent."),
    )


def test_a_revised_idea_keeps_its_failure(page, server, memory, agent):
    memory.add({"kind": "idea", "id": "i", "title": "Cache the index"})
    agent.report(None, "failure", task="It ran out of memory", links=links(about="i"))
    new = memory.revise("i", {"title": "Cache the whole index"}).id
    sign_in(page, f"{server}/record?id={new}", memory, "reader")
    expect(page.get_by_role("region", name="How it has fared")).to_contain_text("It ran out of memory")
    assert memory.regions().regions[0].failures == 1
