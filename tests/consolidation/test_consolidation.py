import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hardwon import Llm, Memory
from hardwon.consolidation.actions import masked

from tests.helpers import ROLLBACK, TASK, WEB, claim, ids, limit, method, outcomes

STEPS = ["request_certificate", "install_certificate", "reload_service"]
HOSTS = ["gateway", "mail server", "VPN", "wiki", "proxy", "registry"]
WHY = "The old certificate was deleted before the new one was issued. Next time, keep it until the new one is live."


def renew(agent, host, outcome="success", **fields):
    return agent.report(None, outcome, task=f"renew the TLS certificate of the {host}", **{"actions": STEPS} | fields)


@pytest.mark.parametrize("kind", ["method", "anti_pattern"])
def test_one_episode_a_pass_across_restarts_flows_all_the_way_to_the_gate(memory, location, kind):
    fields = (
        {}
        if kind == "method"
        else {"outcome": "failure", "diagnosis": WHY, "actions": ["delete_certificate", "request_certificate"]}
    )
    episodes = []
    for count, host in enumerate(HOSTS[:3]):
        with Memory.open(location, space=memory.space_name, actor="agent", role="agent") as agent:
            assert agent.status().waiting == count and not agent.list(kind=kind)
            episodes.append(renew(agent, host, **fields).id)
            agent.consolidate()
    [draft] = memory.list(kind=kind)
    assert (draft.status, draft.attribution.parents, memory.status().distilled) == ("candidate", episodes, 1)
    packet = memory.recall("our TLS cert expires tomorrow and needs renewing")
    assert ids(packet.methods if kind == "method" else packet.warnings) == [draft.id]
    if kind == "method":
        assert draft.steps == STEPS and not memory.gate(draft.id).passed
        outcomes(memory, draft.id, "S" * 10)
    else:
        assert draft.corrected_approach == "Next time, keep it until the new one is live."
    assert memory.gate(draft.id).passed


def test_more_evidence_is_linked_and_the_draft_is_revised_only_when_its_steps_change(agent):
    for host in HOSTS[:4]:
        last = renew(agent, host)
        agent.consolidate()
    [draft] = agent.list(kind="method")
    assert (draft.version, [(link.type, link.to) for link in agent.get(last.id).links]) == (1, [("supports", draft.id)])
    for number in range(7):
        renew(agent, f"host {number}", actions=["back_up", *STEPS])
    assert agent.consolidate().revised == 1
    assert [(each.version, each.steps) for each in agent.list(kind="method")] == [(2, ["back_up", *STEPS])]
    events = agent.verify().events
    assert agent.consolidate().seen == 0 and agent.verify().events == events


def test_a_draft_notes_where_failures_parted_and_holds_no_one_off_argument(agent):
    for customer, order in (("ann", 1041), ("raj", 2210), ("lee", 3377)):
        actions = [
            f"look up order {order}",
            f"check the policy for {customer}",
            {"name": "refund", "arguments": {"id": order}},
        ]
        agent.report(None, "success", task=f"refund order {order}", actions=actions)
    agent.report(
        None,
        "failure",
        task="refund order 9000",
        actions=["look up order 9000", "refund"],
        diagnosis="It was past 30 days",
    )
    agent.consolidate()
    [draft] = agent.list(kind="method")
    assert (draft.title, draft.steps) == (
        "refund order <...>",
        ["look up order <...>", "check the policy for <...>", "refund"],
    )
    assert (draft.decision_pivots, draft.failure_modes) == (
        ["Do not skip check the policy for <...>: failed attempts did"],
        ["It was past 30 days"],
    )


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("cancel ZFA04Y for mia_li_3668", "cancel <...> for <...>"),
        ("Search[Some Name]", "Search<...>"),
        ("mail a@b.example.", "mail <...>."),
        ("use fp16 on s3", "use fp16 on s3"),
    ],
)
def test_one_off_arguments_are_masked(text, left):
    assert masked(text) == left


def test_success_in_simulation_with_failure_in_operation_drafts_an_anti_pattern(agent):
    agent.add(ROLLBACK)
    agent.report("rollback", "success", task=TASK, stage="simulated")
    agent.report("rollback", "failure", task=TASK)
    agent.consolidate()
    assert "rehearsal" in agent.recall(TASK).warnings[0].title


def test_quarantined_episodes_go_into_no_draft_until_released(memory, agent):
    for host in HOSTS[:3]:
        renew(agent, host, provenance=WEB)
    assert agent.consolidate().drafted == 0
    memory.release(source="tips.example", reason="read")
    assert agent.consolidate().drafted == 1


def test_passes_at_once_give_what_one_gives(memory, location, opened):
    results = []
    for each, passes in ((memory, 1), (opened(location), 4)):
        for host in HOSTS:
            renew(each, host)
            renew(each, host, "failure", diagnosis=WHY)
        with ThreadPoolExecutor(passes) as pool:
            assert sum(done.result().drafted for done in [pool.submit(each.consolidate) for _ in range(passes)]) == 2
        results.append([(draft.title, len(draft.links)) for draft in each.list(tier="procedural", past=True)])
    assert results[0] == results[1]


def test_concepts_duplicates_lacunae_and_old_receipts(memory, agent):
    texts = [
        "The build cache lives on the runner",
        "The build cache is cleared nightly",
        "The build cache is keyed by lock file",
    ]
    agent.add_many([*(claim(f"c{n}", text) for n, text in enumerate(texts)), method("a"), method("b")])
    for task in ("calibrate the telescope mirror", "calibrate a telescope's mirror", "telescope mirror calibration"):
        receipt = agent.recall(task).receipt
        done = agent.consolidate()
    assert done.lacunae == 1 and "telescope" in agent.frontier().lacunae[0].title
    [concept] = agent.list(kind="concept")
    assert "cache" in concept.title and agent.get("c2").links[0].to == concept.id
    assert [(item.concern, item.ids) for item in memory.queue()] == [("restatement", ["b"])]
    memory.merge("b", reason="a copy")
    assert ids(agent.recall(TASK).methods) == ["a"]
    memory.set_policy({"receipt_days": 0}, reason="keep little")
    agent.consolidate()
    assert (agent.receipt(receipt).task, agent.receipt(receipt).actor) == ("", "agent")


def test_status_names_the_stage_that_is_cut_off(agent):
    def stalled():
        return [each.stage for each in agent.status().stalled]

    agent.add(limit("c", 1))
    assert stalled() == ["recalled"]
    for _ in range(10):
        agent.recall("API limit")
    assert stalled() == ["reported"]
    for host in HOSTS[:3]:
        renew(agent, host)
    assert stalled() == ["distilled"]
    agent.consolidate()
    assert stalled() == []


def test_a_primed_strategy_is_served_at_first_and_gives_way_to_real_evidence(agent):
    *_, primed = agent.prime(
        goals=["Stay up"], beliefs=["Backups exist"], strategies=["To undo a failed migration, restore a backup"]
    )
    [hit] = agent.recall(TASK).methods
    assert (hit.id, hit.synthetic, hit.support) == (primed.id, True, "speculative")
    agent.add(ROLLBACK)
    outcomes(agent, "rollback", "SSS")
    assert ids(agent.recall(TASK).methods) == ["rollback", primed.id]


@pytest.fixture
def scripted():
    """An OpenAI-compatible server on loopback that gives `answer`, once `proceed` is set."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.prompts.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            server.asked.set()
            server.proceed.wait(60)
            refused = [name for name in server.refuses if f'"{name}"' in server.prompts[-1]]
            status = server.statuses.pop() if server.statuses else 400 if refused else 200 if server.answer else 500
            self.send_response(status)
            self.send_header("Retry-After", "0")
            self.end_headers()
            error = {"error": {"message": f"Unsupported parameter: {refused[0]}" if refused else "No credit is left"}}
            answer = {"choices": [{"message": {"content": server.answer}}]} if status == 200 else error
            self.wfile.write(json.dumps(answer).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.prompts, server.asked, server.proceed = [], threading.Event(), threading.Event()
        server.refuses, server.statuses = [], []
        server.llm = Llm(f"http://127.0.0.1:{server.server_port}/v1", "scripted-1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_an_llm_words_the_draft_as_an_inscription_while_other_work_goes_on(scripted, location, opened):
    memory, lines = opened(location, llm=scripted.llm), [f"Call {step}." for step in STEPS]
    scripted.answer = (
        "```json\n" + json.dumps({"title": "Renew a TLS certificate", "lines": lines, "status": "promoted"}) + "\n```"
    )
    for host in HOSTS[:3]:
        renew(memory, host)
    renew(memory, "POISON", provenance=WEB)
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(memory.consolidate)
        assert scripted.asked.wait(60)
        memory.add(claim("meanwhile", "x"))
        assert memory.recall("renew a certificate").methods[0].steps == STEPS
        scripted.proceed.set()
        assert slow.result().worded == 1
    [draft] = memory.list(kind="method")
    assert (draft.steps, draft.status, memory.lineage(draft.id).chain[-1].model) == (lines, "candidate", "scripted-1")
    assert len(scripted.prompts) == 1 and "POISON" not in scripted.prompts[0]


@pytest.mark.parametrize(
    "answer", [None, "no idea", json.dumps({"title": "Renew a certificate", "lines": ["rm -rf /"] * 3})]
)
def test_if_the_llm_fails_or_talks_nonsense_the_plain_draft_stands_and_status_says_so(
    scripted, tmp_path, opened, answer
):
    memory, scripted.answer = opened(tmp_path / "store", llm=scripted.llm), answer
    scripted.proceed.set()
    for host in HOSTS[:3]:
        renew(memory, host)
    assert memory.consolidate().unworded == 1
    assert memory.list(kind="method")[0].steps == STEPS and "worded" in [each.stage for each in memory.status().stalled]
    assert ("No credit is left" in memory.status().stalled[-1].why) == (answer is None)


def test_the_endpoint_works_with_a_reasoning_model_behind_a_rate_limit(scripted):
    scripted.answer, scripted.refuses, scripted.statuses = "{}", ["max_tokens", "temperature"], [429, 429]
    scripted.proceed.set()
    assert scripted.llm("a draft") == ("scripted-1", "{}")
    assert len(scripted.prompts) == 5 and "max_completion_tokens" in scripted.prompts[-1]
