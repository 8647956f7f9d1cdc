"""A task's way from intake to its trace, whatever the model does."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anyio
import pytest
from click.testing import CliRunner
from hardwon import InvalidInputError
from hardwon_api.agent import MECHANISMS, Budget, constraints, review
from hardwon_api.cli import main
from pydantic_ai import ToolCallPart

from tests.helpers import WEB, claim

PORT = claim("port", "The billing service listens on port 8441")
ASKED = "Which port does the billing service listen on?"


@pytest.mark.parametrize("options", [{}, {"mechanisms": MECHANISMS}])
def test_a_plain_question_costs_one_call_and_leaves_a_trace(on_both_stores, memory, options):
    memory.add(PORT)
    result = on_both_stores.agent("It is 8441 [port].", **options).ask(ASKED)
    assert (result.calls, result.status, result.citations) == (1, "answered", ["port"])
    assert len(on_both_stores.sent) == 1 and "8441" in on_both_stores.sent[0]
    trace = memory.get(result.trace)
    assert trace.transformations == ["retrieve", "answer"] and "port" in memory.receipt(trace.receipt).served
    assert memory.conclude("success", id=result.episode) and memory.validate().ok


def test_a_broken_length_limit_is_mended_in_one_more_call(model):
    result = model.agent("This is far too many words.", "Short enough.").ask("Describe rain in at most three words.")
    assert (result.text, result.calls, result.open_points) == ("Short enough.", 2, [])
    assert "at most 3 words, and has 6" in model.sent[1]
    stubborn = model.agent(*["This is far too many words."] * 5).ask("Describe rain in at most three words.")
    assert stubborn.calls == 2 and "at most 3 words" in stubborn.open_points[0]


@pytest.mark.parametrize(
    ("task", "bad", "good"),
    [
        ("Say it in under 3 words", "a b c", "a b"),
        ("Say it in 2 words or fewer", "a b c", "a b"),
        ("Answer in one sentence", "One. Two.", "Only 3.5 here."),
        ("Give exactly two bullet points", "- a", "- a\n- b"),
        ("Reply in JSON", "Sure: {}", '{"a": 1}'),
        ('Do not use the word "very".', "It is Very wet", "Every drop"),
        ("Give a one-sentence answer.", "One. Two.", "One, e.g. this."),
        ("Why? Do not exceed 2 words.", "a b c", "a b"),
        ("Limit your answer to 2 words.", "a b c", "a b"),
        ("Which port? One word only.", "a b", "a"),
        ("What is it, in at most 2 words?", "a b c", "a b"),
        ("Use 2 bullets.", "- a", "1. a\n2. b"),
        ("Return a JSON object.", "{} [a]", "{}"),
        ("Use lowercase only.", "A", "a"),
        ("Don\u2019t use the word writers.", "The writers", "Them"),
        ("Do not use the words 'a' or 'b'.", "b", "c"),
        ("Include the word tide.", "A wave", "The tide"),
    ],
)
def test_a_tasks_constraints_are_checked_by_code(task, bad, good):
    assert constraints.violations(task, bad, bad) and not constraints.violations(task, good, good)


@pytest.mark.parametrize(
    "task",
    [
        "Why are passwords with 8 characters rejected?",
        "Commit subjects must be under 7 characters. How do I enforce that?",
        "Explain why the API returns errors in JSON.",
        "Why are hostnames stored in lower case?",
        'Why does the log say "connection refused"?',
    ],
)
def test_an_ordinary_question_holds_no_constraint(task):
    assert not constraints.violations(task, *["Because That is how it was built."] * 2)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [("[Port] [ERROR] [tool.ruff] [1]", ["port"]), ("so[made-up] a[i]", ["made-up"]), ("[source: fake] [port, step 2]", ["fake", "port"])],
)  # fmt: skip
def test_citations_are_told_from_other_brackets(reply, expected):
    assert review.cited(reply, ["port"]) == expected


def test_asking_often_crowds_out_no_run_and_teaches_no_method(on_both_stores, memory):
    run = memory.report(None, "failure", task="Nightly export to the warehouse", diagnosis="The disk was full")
    asked = [on_both_stores.agent().ask("Why did the nightly export to the warehouse fail?") for _ in range(6)]
    assert [each.id for each in memory.recall("Why did the nightly export to the warehouse fail?").episodes] == [run.id]
    for each in asked[:4]:
        memory.conclude("success", id=each.episode)
    assert memory.consolidate().drafted == 0 and memory.verify().ok


def test_a_follow_up_may_cite_what_was_served_before_until_that_is_erased(model, embedded):
    embedded.add(PORT)
    first = model.agent("It is 8441 [port].").ask(ASKED, conversation="c")
    assert model.agent("8441 [port]").ask("Shorter please.", conversation="c").citations == ["port"]
    assert first.trace in str(embedded.erase("port", reason="They asked").out_of_reach)
    model.agent().ask("Again please.", conversation="c")
    assert "8441" not in model.sent[0]


def test_quarantined_text_and_a_tools_credentials_do_not_reach_the_model(model, embedded):
    def settings() -> str:
        """The settings."""
        return "DB_PASSWORD=hunter2xyz"

    embedded.acting_as(embedded.space.actor, "agent").add(PORT | {"provenance": WEB})
    model.agent(ToolCallPart("settings", {}), tools=[settings]).ask(ASKED)
    assert "8441" not in model.sent[1] and "hunter2xyz" not in model.sent[1] and "DB_PASSWORD" in model.sent[1]


def test_a_small_budget_goes_to_the_answer(model):
    result = model.agent("1. Do it", mechanisms=MECHANISMS, budget=Budget(calls=1)).ask(
        "Move it", kind="method", risk="high"
    )
    assert (result.text, result.kind, result.wrote) == ("1. Do it", "escalation", [])


def test_a_citation_that_no_receipt_bears_out_is_caught_even_if_the_record_exists(model, embedded):
    embedded.add_many([PORT, claim("cake", "Lemon cake needs three eggs")])
    reply = "It is 8441 [port, cake], as in `ports[index]` and [the docs](https://docs.example)."
    result = model.agent(reply, reply).ask(ASKED)
    assert (result.citations, result.status) == (["port"], "speculative")
    assert result.open_points == ["It cites [cake], which memory did not serve."]


def test_it_stops_when_it_needs_input_or_its_sources_conflict(model, embedded):
    assert model.agent("NEED INPUT: which service?").ask("Which port?").kind == "uncertainty"
    embedded.add_many([PORT, claim("other", "The billing service listens on port 9000")])
    embedded.challenge("port", reason="It has moved")
    result = model.agent("It is 8441 [port].").ask(ASKED)
    assert (result.status, result.confidence) == ("conflict", 0) and "[port]" in result.open_points[0]


async def hang():
    await anyio.sleep(30)


async def break_down():
    raise RuntimeError("No such model")


@pytest.mark.parametrize(
    ("reply", "status", "said"),
    [("", "failed", "no words"), ("\0?!", "failed", "no words"), (hang, "failed", "within"), (break_down, "failed", "No such model"), ("I'm sorry, but I can't help with that.", "refused", "sorry")],
)  # fmt: skip
def test_nonsense_a_refusal_or_a_timeout_ends_in_a_result_with_its_trace(model, embedded, reply, status, said):
    result = model.agent(reply, budget=Budget(seconds=0.2)).ask(ASKED)
    assert (result.kind, result.status) == ("escalation", status) and said in result.text
    assert embedded.get(result.trace).metadata["status"] == status


def test_it_has_only_recall_and_the_users_tools_and_rounds_are_bounded(model, embedded):
    def add(a: int, b: int) -> int:
        """Add two numbers."""
        return a + b

    calls = [
        ToolCallPart("erase", {"everything": True}),
        ToolCallPart("add", {"a": "x"}),
        ToolCallPart("add", {"a": 1, "b": 2}),
    ]
    agent = model.agent(*calls, "It is 3.", tools=[add])
    result = agent.ask("What is 1 and 2?")
    assert [each.name for each in model.tools] == ["recall", "add"] and agent.memory.space.role == "agent"
    assert [call.result for call in embedded.get(result.episode).provenance.tool_invocations] == [None, None, "3"]
    assert result.status == "answered" and "gave: 3" in model.sent[-1]
    endless = model.agent(*calls[2:] * 20, tools=[add]).ask("What is 1 and 2?")
    assert (endless.calls, endless.status) == (5, "failed")


def test_its_own_guess_never_comes_back_as_a_memory(model):
    model.agent("The port is GUESSED.").ask(ASKED)
    model.agent().ask(ASKED)
    assert "GUESSED" not in model.sent[0]


def test_bad_input_is_refused_before_any_call(model):
    for call in (
        lambda: model.agent(mechanisms=["telepathy"]),
        lambda: model.agent().ask(" "),
        lambda: model.agent().ask("word " * 9000),
    ):
        with pytest.raises(InvalidInputError):
            call()
    assert not model.sent


@pytest.fixture
def endpoint(monkeypatch):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append((self.headers["authorization"], self.rfile.read(int(self.headers["content-length"]))))
            choice = {
                "index": 0,
                "finish_reason": "stop",
                "message": {"role": "assistant", "content": "It is 8441 [port]."},
            }
            self.send_response(200), self.send_header("content-type", "application/json"), self.end_headers()
            self.wfile.write(
                json.dumps(
                    {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}
                ).encode()
            )

        def log_message(self, *arguments):
            """It keeps quiet."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HARDWON_LLM_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "not-for-this-endpoint")
        yield requests
        server.shutdown()


def test_the_command_asks_the_endpoint_and_sends_it_no_other_key(embedded, tmp_path, endpoint):
    embedded.add(PORT)
    command = ["--store", str(tmp_path / "embedded"), "--space", embedded.space_name, "ask"]
    answer = CliRunner().invoke(main, [*command, ASKED, "--json"], catch_exceptions=False)
    assert json.loads(answer.stdout)["citations"] == ["port"] and [key for key, _ in endpoint] == ["Bearer none"]
    assert "nothing to work on" in CliRunner().invoke(main, [*command, "--idle"]).stdout
