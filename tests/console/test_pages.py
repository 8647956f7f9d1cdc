import httpx2
import pytest
from playwright.sync_api import expect

from tests.console.browsing import decide, sign_in
from tests.helpers import claim, links, method, outcomes, serving

pytestmark = pytest.mark.slow
NASTY = '<script>document.title="hacked"</script><svg onload=alert(1)><a href="javascript:alert(1)">x</a>"\'></textarea></title>'


def test_a_curator_promotes_undoes_settles_releases_and_revises(page, server, memory, load_example):
    load_example(memory)
    sign_in(page, server, memory, "curator")
    page.get_by_role("link", name="Queue").click()
    decide(page.get_by_role("region", name="ready"), "Promote")
    page.get_by_role("button", name="Undo").click()
    decide(page.get_by_role("region", name="ready"), "Promote")
    decide(page.get_by_role("region", name="quarantined"), "Release")
    page.get_by_role("link", name="Compare the sides").click()
    decide(page.get_by_role("region", name="rate-500"), "Keep this side")
    expect(page.get_by_role("status")).to_contain_text("Settled")
    assert (memory.get("rollback").status, memory.get("web-fsync").quarantined, memory.get("rate-100").status) == (
        "promoted",
        False,
        "deprecated",
    )
    page.goto(f"{server}/record?id=rollback")
    page.get_by_text("Revise it").click()
    page.get_by_label("steps 2").fill("Restore the snapshot")
    decide(page.locator("main details.card"), "Revise")
    page.get_by_role("button", name="Revise anyway").click()
    expect(page.get_by_text("+ step: Restore the snapshot")).to_be_visible()
    assert memory.history("rollback").versions[1].preconditions == memory.get("rollback").preconditions


def test_an_analyst_follows_a_chain_to_its_origin_and_is_offered_no_action(page, server, memory, load_example):
    load_example(memory)
    token = sign_in(page, server, memory, "reader")
    page.get_by_role("link", name="Browse", exact=True).click()
    page.get_by_label("Search").fill("validation of schema changes is a best practice")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Pre-production validation").click()
    page.get_by_role("link", name="Lineage").click()
    expect(page.locator("blockquote")).to_contain_text("why do we keep finding out in prod??")
    expect(page.get_by_text("Attribution drift")).to_be_visible()
    for path in (
        "lineage?id=best-practice",
        "record?id=rollback",
        "record?id=web-fsync",
        f"conflict?id={memory.conflicts()[0].id}",
        "queue",
    ):
        page.goto(f"{server}/{path}")
        assert (
            page.locator("form[method=post] button").all_inner_texts() == ["Sign out"]
            and "turning fsync off" not in page.content()
        )
    memory.token_revoke(token.id)
    page.goto(f"{server}/browse")
    expect(page.get_by_role("alert")).to_contain_text("revoked")


def test_stored_markup_stays_text_on_every_page_and_forms_resist_other_sites(page, embedded, tmp_path):
    nasty = embedded.acting_as(NASTY, "agent")
    nasty.add_many(
        [
            method(NASTY, NASTY, text=NASTY, steps=[NASTY], review_by="2020-01-01"),
            {"kind": "idea", "title": NASTY},
            claim(
                "c",
                NASTY,
                links=links(derived_from=NASTY, contradicts=NASTY),
                provenance={"model": NASTY, "contribution": NASTY},
            ),
            claim("q", NASTY, provenance={"sources": ["javascript:alert(1)"]}),
        ]
    )
    receipt = nasty.recall(NASTY).receipt
    nasty.report(NASTY, "failure", trajectory=NASTY, diagnosis=NASTY, actions=[NASTY])
    queries = {
        "": {},
        "queue": {},
        "browse": {"search": NASTY},
        "conflicts": {},
        "ideas": {"text": NASTY},
        "recall": {"task": NASTY},
        "receipts": {"actor": NASTY},
        "source": {"uri": NASTY},
    }
    named = [
        ("record", NASTY),
        ("record", "q"),
        ("lineage", "c"),
        ("trajectory", NASTY),
        ("receipt", receipt),
        ("conflict", embedded.conflicts()[0].id),
    ]
    with serving(tmp_path / "embedded", embedded.space_name) as url:
        token = sign_in(page, url, embedded, "curator")
        page.set_viewport_size({"width": 375, "height": 700})
        for path, query in [*queries.items(), *((path, {"id": id}) for path, id in named)]:
            response = page.goto(str(httpx2.URL(f"{url}/{path}", params=query)))
            assert response.status == 200 and "default-src 'none'" in response.headers["content-security-policy"]
            assert (
                "<script>" in page.locator("main").inner_text()
                and not page.locator("script, [onload], [href^=javascript]").count()
            )
            assert page.locator("html").evaluate("html => html.scrollWidth") <= 375, path
        form = {"action": "retract", "id": "c", "reason": "x"}
        key = page.locator("[name=form_key]").first.get_attribute("value")
        with httpx2.Client(cookies={"hardwon_session": token.token}) as forger:
            assert forger.post(f"{url}/act", data=form).status_code == 403
            assert (
                forger.post(
                    f"{url}/act", data=form | {"form_key": key}, headers={"Origin": "https://other.example"}
                ).status_code
                == 403
            )
    assert not embedded.get("c").retracted


def test_a_method_with_a_long_past_shows_its_chart_and_history(embedded, tmp_path):
    embedded.add(method("m"))
    outcomes(embedded, "m", "SFS" * 110)
    with (
        serving(tmp_path / "embedded", embedded.space_name) as url,
        httpx2.Client(base_url=url, cookies={"hardwon_session": embedded.token_create(actor="a").token}) as browser,
    ):
        page = browser.get("record?id=m").raise_for_status().text
    assert "<polyline" in page and "Recorded by admin" in page
