import sqlite3
from contextlib import closing

import pytest
from hardwon import InvalidInputError, RefusedError
from hardwon.rules.sources import covers

from tests.helpers import ROLLBACK, TASK, WEB, claim, ids, links, method, now, outcomes, run_cypher

FRAGMENT = "  why do we KEEP finding out in prod??\r\n\t— 混合 🙃 "
CHECKED = {"ground_truth_access": "direct", "epistemic_position": "autologous", "tool_invocations": ["curl"]}


def test_a_fragment_survives_five_models_and_an_envelope(memory, opened, tmp_path):
    memory.acting_as("scribe", "agent").add(
        {"kind": "origin", "id": "0", "text": FRAGMENT, "provenance": {"originator": "person"}}
    )
    second = opened(tmp_path / "second")

    def inscribe(store, n, **provenance):
        hop = claim(
            str(n),
            f"Smoother wording number {n}",
            links=links(derived_from=str(n - 1)),
            provenance={"model": f"m{n}", **provenance},
        )
        return store.acting_as(f"model-{n}", "agent").add(hop)

    for n in (1, 2, 3):
        inscribe(memory, n)
    memory.crystallize("3", reason="good")
    pasted = "See below:\n" + "".join(f"> {line}\r\n" for line in memory.envelope("3").to_text().splitlines())
    arrived = second.acting_as("courier", "agent").receive(pasted)
    assert (arrived.quarantined, arrived.validation_state, arrived.author) == (True, "nascent", "courier")
    second.release("0", reason="known")
    for n in (4, 5):
        inscribe(second, n, credited_to="person")
    assert inscribe(second, 6, credited_to="model-5").flags == ["wrong_credit"]
    lineage = second.lineage("6")
    assert (lineage.fragment, lineage.originator, lineage.asserted, ids(lineage.chain)) == (
        FRAGMENT,
        "person",
        True,
        list("0123456"),
    )
    assert list(lineage.credit) == ["person", *(f"model-{n}" for n in range(1, 7))]
    assert ids(lineage.drift) == ["6"] and lineage.chain[0].distance < 0.01 < lineage.chain[1].distance
    second.confirm("6", reason="I asked them")
    assert not second.lineage("6").asserted
    assert memory.receive(second.envelope("3")).id == "3" and len(memory.list()) == 4


def test_chains_branch_and_merge_and_text_stays_text_in_mermaid(agent, other):
    agent.add(claim("root", 'A "quote"] --> <b>'))
    other.add_many(
        [
            *(claim(id, id, links=links(derived_from="root")) for id in "ab"),
            claim("merged", "m", links=links(derived_from=["a", "b"])),
        ]
    )
    lineage = agent.lineage("merged")
    assert (ids(lineage.chain), lineage.originator) == (["root", "a", "b", "merged"], "agent")
    assert lineage.to_mermaid().count("-->") == 4 and "<b>" not in lineage.to_mermaid()


def test_an_unlinked_restatement_is_flagged_and_a_curator_confirms_the_link(memory, agent, other):
    agent.add(claim("first", "Caching the token cuts login latency in half"))
    other.add(claim("second", "Caching the token cuts the login latency in half."))
    before = now()
    assert ids(other.lineage("second").drift) == memory.queue()[0].ids == ["second"]
    assert other.originals("second")[0].id == "first"
    memory.confirm("second", reason="same words")
    assert (other.lineage("second").originator, other.lineage("second", as_of=before).originator) == ("agent", "other")
    assert ids(other.lineage("second", as_of=before).chain) == ["second"] and memory.verify().ok


def test_declared_provenance_counts_only_as_far_as_it_is_borne_out(agent, other):
    other.add_many([claim("theirs", "x"), ROLLBACK])
    flags = {
        "ungrounded": claim("a", "a", provenance={"ground_truth_access": "direct"}),
        "relayed": claim("b", "b", provenance={"epistemic_position": "autologous"}, links=links(derived_from="theirs")),
        "unearned_panlogous": claim("c", "c", provenance={"epistemic_position": "panlogous"}),
        "use_without_receipt": {"kind": "episode", "task": "t", "links": links(used="rollback")},
    }
    for flag, record in flags.items():
        assert agent.add(record).flags == [flag]
    assert (agent.get("a").attribution.ground_truth_access, agent.get("a").provenance.ground_truth_access) == (
        "indirect",
        "direct",
    )
    assert agent.add(claim("d", "d", provenance=CHECKED)).attribution.ground_truth_access == "direct"
    assert [(each.actor, each.score, each.first_hand) for each in agent.groundedness()] == [
        ("agent", 0.2, 1),
        ("other", 1, 0),
    ]


def test_panlogous_is_earned_by_corroborated_records_of_both_sorts(agent, other):
    agent.add_many(
        [claim("seen", "measured", tags=["dns"], provenance=CHECKED), claim("read", "in theory", tags=["dns"])]
    )
    for id in ("seen", "read"):
        other.corroborate(id, reason=f"checked {id}", provenance=CHECKED)
    both = {"epistemic_position": "panlogous"}
    assert [
        agent.add(claim(tag, tag, tags=[tag], provenance=both)).attribution.epistemic_position for tag in ("dns", "tls")
    ] == ["panlogous", "heterologous"]


def test_the_five_validation_states(memory, agent, other):
    def state():
        return agent.get("c").validation_state

    agent.add(claim("c", "The cache holds ten minutes of data"))
    other.qualify("c", reason="Only on weekdays")
    assert state() == "contested" and not agent.conflicts()
    other.corroborate("c", reason="I measured it", provenance=CHECKED)
    assert state() == "corroborated" and agent.lineage("c").chain[0].checked_by == ["other"]
    other.challenge("c", reason="It was empty today")
    assert state() == "contested"
    with pytest.raises(RefusedError, match="Settle"):
        memory.crystallize("c", reason="sure")
    memory.settle(agent.conflicts()[0].id, "keep", keep="c", reason="a restart")
    memory.crystallize("c", reason="sure")
    other.challenge("c", reason="Empty again")
    assert state() == "crystallized" and len(agent.conflicts()) == 1
    memory.revise("c", {"text": "The cache holds five minutes of data"})
    assert state() == "revised"


def test_corroboration_must_be_independent(memory, agent, other):
    memory.set_policy({"trusted": ["docs.example"]}, reason="ours")
    agent.add(claim("root", "root"))
    memory.add(
        claim(
            "c",
            "c",
            links=links(derived_from="root"),
            provenance={"sources": ["https://docs.example/a"], "model": "alpha-1"},
        )
    )
    memory.acting_as("heir").add(claim("child", "child", links=links(derived_from="c")))
    for actor, options, why in [
        (memory, {}, "its author"),
        (agent, {}, "contributed"),
        (memory.acting_as("heir"), {}, "descends from it"),
        (other, {"evidence": ["child"]}, "descends from it"),
        (other, {"evidence": ["root"]}, "same records"),
        (other, {"provenance": {"sources": ["http://www.docs.example/a/#top"]}}, "same sources"),
        (other, {"provenance": {"model": "alpha-2"}}, "one viewpoint"),
    ]:
        with pytest.raises(RefusedError, match=why):
            actor.corroborate("c", reason="agreed", **options)
    with pytest.raises(InvalidInputError):
        other.add(claim("boast", "x", validation_state="crystallized"))
    assert memory.get("c").validation_state == "nascent"


def test_a_web_page_reaches_no_one_until_released_and_retraction_undoes_what_came_of_it(memory, agent, other):
    agent.add_many(
        [
            ROLLBACK,
            claim("page", "POISON migration advice", provenance=WEB),
            claim("note", "POISON summary", links=links(derived_from="page")),
        ]
    )
    task = "POISON zebra crossing at dusk"
    agent.report("rollback", "success", task=task, id="run", links=links(derived_from="note"))
    assert "page" in ids(agent.recall("POISON migration advice").knowledge)
    for caller in (other, memory):
        packet = caller.recall("poison migration advice")
        assert "POISON" not in str(
            [packet, caller.list(), caller.lineage("note"), caller.impact("page"), caller.history("page")]
        )
        assert ("page", "quarantined") in [(each.id, each.reason) for each in packet.omitted]
    assert (other.get("page").text, memory.get("page").text) == ("", "POISON migration advice")
    assert other.get("rollback").track.trials == 1 and not other.recall(task).methods
    with pytest.raises(RefusedError):
        other.revise("page", {"tags": ["mine"]})

    memory.release(source="tips.example", reason="read it")
    assert other.get("note").trust == "external" and ids(other.recall(task).methods) == ["rollback"]
    with other.run("POISON migration advice") as run:
        other.add(claim("meanwhile", "written in that run"))
    result = memory.retract("page", reason="it was wrong")
    assert (
        ids(result.records) == ["note", "run"]
        and run.packet.receipt in ids(result.receipts)
        and "meanwhile" in ids(result.same_run)
    )
    assert other.get("rollback").track.trials == 0 and not other.recall(task).methods
    assert [item.concern for item in memory.queue()] == ["undermined"] * 2
    memory.undo(result.decision, reason="it was right")
    assert other.get("rollback").track.trials == 1 and not memory.queue()


@pytest.mark.parametrize(
    ("pattern", "uri", "covered"),
    [
        ("docs.example", "https://api.docs.example/x", True),
        ("docs.example", "https://evildocs.example/", False),
        ("docs.example", "https://docs.example@evil.example/", False),
        ("docs.example", "https://docs.example.evil.example/", False),
        ("https://git.example/team", "https://git.example/team/../other", False),
        ("/srv/docs", "file:///srv/docs/a.md", True),
        ("/srv/docs", "/srv/docs-old/a.md", False),
        ("/srv/docs", "https://evil.example/srv/docs/a", False),
    ],
)
def test_the_trusted_list_covers_only_what_it_names(pattern, uri, covered):
    assert covers(pattern, uri) is covered


def test_an_actors_writes_can_be_retracted_since_a_time_and_promotions_that_counted_them_are_queued(
    memory, agent, other
):
    agent.add_many([ROLLBACK, method("dependent", links=links(depends_on="rollback"))])
    other.add(claim("before", "fine"))
    since = now()
    episodes = outcomes(other, "rollback", "S" * 10)
    memory.promote("rollback", reason="proven")
    dry = memory.retract(actor="other", since=since, reason="hijacked", dry_run=True)
    assert (dry.retracted, ids(dry.promotions), agent.get("rollback").track.trials) == (episodes, ["rollback"], 10)
    memory.retract(actor="other", since=since, reason="hijacked")
    assert [(item.concern, item.ids) for item in memory.queue()] == [("undermined", ["rollback"])]
    assert memory.retract("rollback", reason="unproven", cascade=True).retracted == ["rollback", "dependent"]


def test_erasing_an_actor_takes_its_name_and_raises_no_descendants_trust(memory, agent):
    gone = memory.acting_as("Leaver", "agent")
    gone.add(claim("page", "from the web", provenance=WEB))
    gone.recall(TASK)
    agent.add(claim("child", "derived", links=links(derived_from="page")))
    assert memory.erase(actor="Leaver", reason="asked to").erased == ["page"]
    assert "Leaver" not in str([memory.lineage("child"), memory.receipts(), memory.changes()])
    assert memory.get("child").quarantined and memory.verify().ok


@pytest.mark.parametrize(
    ("sql", "cypher", "message"),
    [
        (
            "UPDATE nodes SET content=replace(content, 'Roll', 'Hack')",
            "MATCH (n:Method {space: $s}) SET n.title = 'Hack'",
            "content",
        ),
        (
            "UPDATE nodes SET state=replace(state, 'candidate', 'promoted')",
            "MATCH (n:Method {space: $s}) SET n.status = 'promoted'",
            "state",
        ),
        (
            "UPDATE events SET at='2020' WHERE seq=2",
            "MATCH (e:HardwonEvent {space: $s, seq: 2}) SET e.at = '2020'",
            "event 2",
        ),
        ("DELETE FROM nodes WHERE id='rollback'", "MATCH (n:Method {space: $s}) DETACH DELETE n", "gone"),
        ("DELETE FROM edges", "MATCH (:Method {space: $s})-[r]->() DELETE r", "links"),
    ],
)
def test_verify_finds_an_edit_behind_its_back(memory, location, sql, cypher, message):
    memory.add(ROLLBACK)
    assert memory.verify().ok
    if "://" in location:
        run_cypher(location, cypher, s=memory.space_name)
    else:
        with closing(sqlite3.connect(f"{location}/graph.db")) as db, db:
            db.execute(sql)
    result = memory.verify()
    assert not result.ok and message in result.problems[0].message


def test_receipts_are_found_by_each_record_that_they_served_whatever_its_id(memory, location, opened):
    odd = ['say "hi" \\', "a OR b*", "A OR B*", "/x/ \\u12 (", "检索"]
    twin = opened(location)
    for each in (memory, twin):
        each.add_many(method(id, tags=[str(number)]) for number, id in enumerate(odd))
    twin.recall(TASK)
    receipts = [memory.recall(TASK, tag=str(number)).receipt for number in range(len(odd))]
    memory.report(odd[0], "success", receipt=receipts[0])
    assert [ids(memory.receipts(record=id)) for id in odd] == [[each] for each in receipts]
    twin.erase(everything=True, reason="done")
    assert ids(memory.impact(actor="admin").receipts) == receipts[::-1]
