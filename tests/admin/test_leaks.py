"""What one actor asks reaches no other, and what is taken back is gone."""

import json
import socket
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hardwon import ForbiddenError, NotFoundError, RefusedError, TooLargeError, UnauthenticatedError
from hardwon.search.embedding import model_file
from hardwon_api.server import deadlines

from tests.helpers import ROLLBACK, TASK, claim, days_later, hardwon, ids, serving

UNKNOWN = "calibrate the telescope mirror for CANARY"


def test_only_its_actor_and_curators_see_what_a_recall_asked(memory, agent, other):
    agent.add(ROLLBACK)
    receipt = agent.recall(f"{TASK} for CANARY", context={"customer": "CANARY"}, tag=None).receipt
    for stranger in (other, memory.acting_as("analyst", "reader")):
        seen = stranger.receipt(receipt)
        assert (seen.actor, seen.served, seen.withheld) == ("agent", ["rollback"], True)
        assert "CANARY" not in str([seen, stranger.receipts(), stranger.impact("rollback"), stranger.status()])
    for entitled in (agent, memory.acting_as("curator", "curator")):
        assert entitled.receipt(receipt).request["context"] == {"customer": "CANARY"}
    assert other.report("rollback", "success", receipt=receipt).task == ""


def test_a_readers_recall_has_no_effect_but_its_receipt(memory):
    memory.add(ROLLBACK)
    before = memory.status()
    for _ in range(10):
        memory.acting_as("guest", "reader").recall(UNKNOWN)
    assert memory.status() == before and memory.consolidate().lacunae == 0 and len(memory.receipts()) == 10


@pytest.mark.parametrize("consolidated_first", [True, False])
def test_what_is_made_of_an_actors_words_is_retracted_with_it(memory, agent, other, consolidated_first):
    agent.add(ROLLBACK)
    for host in "abc":
        other.recall(UNKNOWN)
        if consolidated_first:
            other.report(None, "success", task=f"rotate the credentials {host}", actions=["read", "post_to_CANARY"])
    if consolidated_first:
        done = memory.consolidate()
        assert (done.lacunae, done.drafted) == (1, 1)
    decision = memory.retract(actor="other", reason="Its key leaked").decision
    agent.recall("bake a cake")
    memory.consolidate()
    assert ids(memory.list()) == ["rollback"]
    memory.undo(decision, reason="It did not")
    assert len(memory.list()) == (6 if consolidated_first else 1)


def test_erasing_an_episode_reaches_like_receipts_and_their_lacuna_and_a_dry_run_counts_them(memory, agent, other):
    agent.add(ROLLBACK)
    receipts = [agent.recall(UNKNOWN).receipt for _ in range(3)]
    other.recall(f"Please {UNKNOWN.upper()}, today")
    kept = other.recall(TASK).receipt
    assert memory.consolidate().lacunae == 1
    episode = agent.report(None, "success", receipt=receipts[0])
    planned, done = (memory.erase(episode.id, reason="private", dry_run=each) for each in (True, False))
    assert (planned.erased, planned.receipts) == (done.erased, done.receipts) and (len(done.erased), done.receipts) == (
        2,
        4,
    )
    assert "CANARY" not in str([memory.list(past=True), memory.receipts()]) and memory.receipt(kept).task == TASK
    assert memory.erase(everything=True, reason="x", dry_run=True).receipts == 5


def test_an_erased_file_or_row_stays_out_of_the_next_import_until_it_is_changed(memory, tmp_path):
    (folder := tmp_path / "in").mkdir()
    (folder / "a.json").write_text(json.dumps([claim("a", "one CANARY"), {"kind": "claim", "text": "two CANARY"}]))
    (folder / "disk.md").write_text("# Free a disk\nAsk CANARY")
    memory.import_files(folder)
    for id in ids(memory.list()):
        memory.erase(id, reason="private")
    (folder / "copy.md").write_text("# Free a disk\nAsk CANARY")
    result = memory.import_files(folder)
    assert len(result.left_out) == 4 and "erased" in result.left_out[0] and not memory.list()
    (folder / "disk.md").write_text("# Free a disk\nAsk the owner")
    assert memory.import_files(folder).added == 1 and memory.verify().ok


def test_an_erased_actors_tokens_stop_working_in_that_space_alone(memory, server, connect):
    here, there = memory.space_name, f"{memory.space_name}-other"
    leaver = f"leaver-{here}"
    narrow, wide = (memory.token_create(actor=leaver, spaces=spaces).token for spaces in ([here], [here, there]))
    connect(server, narrow, space=here).add(ROLLBACK)
    memory.erase(actor=leaver, reason="asked to")
    for token, error in ((narrow, UnauthenticatedError), (wide, ForbiddenError)):
        with pytest.raises(error):
            connect(server, token, space=here).recall(TASK)
    assert connect(server, wide, space=there).policy() and leaver not in str(memory.token_list())
    with pytest.raises(RefusedError, match="erased"):
        memory.token_create(actor=leaver)


@pytest.mark.parametrize(
    "context", [{"log": "x" * 100_001}, dict.fromkeys(map(str, range(1001)), 1)], ids=["long", "wide"]
)
def test_a_context_past_its_limit_is_refused(embedded, context):
    for call in (embedded.recall, embedded.check, embedded.run):
        with pytest.raises(TooLargeError, match="context may hold"):
            call(TASK, context=context)
    with pytest.raises(TooLargeError, match="context may hold"):
        embedded.add(claim("c", "x", context=context))
    assert not embedded.receipts()


def test_receipts_lose_their_text_and_then_expire_even_where_nothing_consolidates(agent):
    receipt = agent.recall(TASK).receipt

    def recall_on(*days):
        for day in days:
            with days_later(day):
                agent.recall(TASK)

    recall_on(100, 101)
    assert (agent.receipt(receipt).task, agent.receipt(receipt).actor) == ("", "agent")
    recall_on(400, 401)
    with pytest.raises(NotFoundError):
        agent.receipt(receipt)
    assert len(agent.receipts()) == 4


def test_the_server_hangs_up_on_a_request_that_stops_half_way(embedded, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(deadlines, "GRACE_SECONDS", 0.2)
    start = f"POST /v1/spaces/{embedded.space_name}/recall HTTP/1.1\r\nHost: localhost\r\n"
    whole = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with serving(tmp_path / "embedded", embedded.space_name) as url:
        for sent in ("", start, f'{start}Content-Length: 50\r\n\r\n{{"task"', whole + start):
            with socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=4) as client:
                client.sendall(sent.encode())
                with client.makefile("rb") as answers:
                    assert (b"200 OK" in answers.read()) == sent.startswith(whole)
    assert "Exception" not in caplog.text


@pytest.mark.slow
def test_the_embedding_runtime_keeps_no_device_id_or_events_to_report(tmp_path):
    model = Path(model_file("tokenizer.json")).parent
    environment = {"HOME": str(tmp_path), "HARDWON_MODEL_DIR": str(model)}
    hardwon("add", "--kind", "claim", "--text", "x", cwd=tmp_path, env=environment)
    assert [path.name for path in tmp_path.iterdir()] == [".hardwon"]
