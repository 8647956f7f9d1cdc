"""One run, as each maker's API or tracer writes it: a call that fails, and one that works."""

import json

import pytest
from hardwon import InvalidInputError
from langchain_core import messages as lc
from langchain_core.load import dumpd
from pydantic_ai import messages as pai

TASK, FULL, FREED = "Free some disk space", "the disk is locked", "4 GB freed"
T0, T1, T2 = (f"2026-05-01T10:00:0{second}Z" for second in range(3))
LANGCHAIN = [
    lc.HumanMessage(TASK),
    lc.AIMessage("", tool_calls=[{"id": "a", "name": "wipe", "args": {}}, {"id": "b", "name": "prune", "args": {}}]),
    lc.ToolMessage(FREED, tool_call_id="b"),
    lc.ToolMessage(FULL, tool_call_id="a", status="error"),
]
PYDANTIC_AI = [
    pai.ModelRequest([pai.UserPromptPart(TASK)]),
    pai.ModelResponse([pai.ToolCallPart("wipe", {}, "a"), pai.ToolCallPart("prune", {}, "b")]),
    pai.ModelRequest(
        [pai.ToolReturnPart("wipe", FULL, "a", outcome="failed"), pai.ToolReturnPart("prune", FREED, "b")]
    ),
]
ANTHROPIC = [
    {"role": "user", "content": TASK},
    {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "wipe", "input": {}}, {"type": "tool_use", "id": "b", "name": "prune", "input": {}}]},
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "b", "content": FREED}, {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": FULL}], "is_error": True}]},
    {"role": "assistant", "content": "Done."},
]  # fmt: skip
OBSERVATIONS = [
    {
        "id": "a",
        "traceId": "t",
        "type": "TOOL",
        "name": "wipe",
        "startTime": T1,
        "level": "ERROR",
        "statusMessage": FULL,
    },
    {"id": "b", "traceId": "t", "type": "TOOL", "name": "prune", "startTime": T2, "output": FREED},
]
TOOL_RUNS = [
    {"id": "a", "trace_id": "t", "parent_run_id": "t", "name": "wipe", "run_type": "tool", "start_time": T1, "error": FULL},
    {"id": "b", "trace_id": "t", "parent_run_id": "t", "name": "prune", "run_type": "tool", "start_time": T2, "outputs": {"output": FREED}},
]  # fmt: skip
ROOT_RUN = {
    "id": "t",
    "trace_id": "t",
    "name": "agent",
    "run_type": "chain",
    "start_time": T0,
    "inputs": {"question": TASK},
}
RUNS = {
    "anthropic": ANTHROPIC,
    "bedrock": {"messages": [
        {"role": "user", "content": [{"text": TASK}]},
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "a", "name": "wipe", "input": {}}}, {"toolUse": {"toolUseId": "b", "name": "prune", "input": {}}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "a", "content": [{"text": FULL}], "status": "error"}}, {"toolResult": {"toolUseId": "b", "content": [{"json": {"said": FREED}}]}}]},
    ]},
    "gemini": {"contents": [
        {"role": "user", "parts": [{"text": TASK}]},
        {"role": "model", "parts": [{"functionCall": {"name": "wipe"}}, {"function_call": {"name": "prune"}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "prune", "response": {"output": FREED}}}, {"functionResponse": {"name": "wipe", "response": {"error": FULL}}}]},
    ]},
    "responses": [
        {"role": "user", "content": [{"type": "input_text", "text": TASK}]},
        {"type": "reasoning", "summary": []},
        {"type": "mcp_call", "id": "m", "name": "wipe", "arguments": "{}", "error": FULL},
        {"type": "custom_tool_call", "call_id": "b", "name": "prune", "input": "7 days"},
        {"type": "custom_tool_call_output", "call_id": "b", "output": FREED},
    ],
    "pydantic-ai": json.loads(pai.ModelMessagesTypeAdapter.dump_json(PYDANTIC_AI)),
    "langchain": lc.messages_to_dict(LANGCHAIN),
    "langchain dumps": dumpd(LANGCHAIN),
    "atif": {"schema_version": "ATIF-v1.7", "steps": [
        {"source": "user", "message": TASK},
        {"source": "agent", "tool_calls": [{"tool_call_id": "a", "function_name": "wipe"}], "observation": {"results": [{"content": FULL}]}, "extra": {"tool_result_is_error": True}},
        {"source": "agent", "tool_calls": [{"tool_call_id": "b", "function_name": "prune"}], "observation": {"results": [{"content": FREED}]}},
    ]},
    "langfuse": {"id": "t", "timestamp": T0, "name": "agent", "input": json.dumps([{"role": "user", "content": TASK}]), "observations": OBSERVATIONS},
    "langfuse observations": {"data": [{"id": "r", "traceId": "t", "type": "AGENT", "startTime": T0, "input": TASK}, *OBSERVATIONS], "meta": {}},
    "langfuse, the model alone": [{"id": "g", "trace_id": "t", "type": "GENERATION", "start_time": T0, "input": {"messages": ANTHROPIC}}],
    "langsmith": [*TOOL_RUNS, ROOT_RUN],
    "langsmith nested": ROOT_RUN | {"child_runs": TOOL_RUNS},
    "phoenix": [
        {"name": "llm", "context": {"trace_id": "t", "span_id": "r"}, "span_kind": "LLM", "start_time": T0, "attributes": {"llm": {"input_messages": [{"message": {"role": "user", "contents": [{"message_content": {"type": "text", "text": TASK}}]}}]}}},
        {"name": "wipe", "context.trace_id": "t", "context.span_id": "a", "span_kind": "TOOL", "start_time": 1777629601000, "status_code": "ERROR", "status_message": FULL},
        {"name": "prune", "context": {"trace_id": "t", "span_id": "b"}, "span_kind": "TOOL", "start_time": T2, "attributes": {"output.value": FREED}},
    ],
}  # fmt: skip


def load(memory, tmp_path, text, name="run.json", **options):
    (tmp_path / name).write_text(text if isinstance(text, str) else json.dumps(text))
    return memory.import_files(tmp_path / name, **options)


def check(memory):
    [run] = memory.list()
    failed, worked = run.provenance.tool_invocations
    assert (run.record.headline(), failed.name, worked.name) == (TASK, "wipe", "prune")
    assert FULL in failed.error and FREED in worked.result and not worked.error


@pytest.mark.parametrize("maker", RUNS)
def test_each_makers_run_keeps_its_task_its_calls_and_their_failures(embedded, tmp_path, maker):
    load(embedded, tmp_path, RUNS[maker])
    check(embedded)
    assert load(embedded, tmp_path, RUNS[maker]).unchanged == 1
    with pytest.raises(InvalidInputError, match="kind episode, not method"):
        load(embedded, tmp_path, RUNS[maker], kind="method")


def test_messages_one_a_line_are_one_run(memory, tmp_path):
    load(memory, tmp_path, "\n".join(map(json.dumps, RUNS["responses"])), "run.jsonl")
    check(memory)


def test_what_stands_beside_the_messages_is_kept_and_what_is_not_kept_is_named(embedded, tmp_path):
    history = [*ANTHROPIC, {"role": "user", "content": [{"type": "image", "source": {}}]}]
    beside = {"question": "How full is it?", "is_correct": False, "mistake_reason": "It guessed", "level": 2}
    result = load(embedded, tmp_path, beside | {"history": history})
    [run] = embedded.list()
    assert (run.task, run.outcome, run.diagnosis, run.metadata["level"]) == (
        "How full is it?",
        "failure",
        "It guessed",
        2,
    )
    assert "parts of type 'image' (1)" in str(result.notes) and "last reply (1)" in str(result.notes)


@pytest.mark.parametrize(
    ("said", "failed"),
    [("errors.py\nmain.py", False), ("Error handling guide", False), ("Error: no seat", True), ('{"error": null}', False), ("KeyError: 'a'", True), ('{"success": false}', True), ('{"exit_code": "0"}', False)],
)  # fmt: skip
def test_without_a_flag_only_a_stated_error_is_a_failure(embedded, tmp_path, said, failed):
    call = {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "ls", "arguments": "{}"}}]}
    load(embedded, tmp_path, [ANTHROPIC[0], call, {"role": "tool", "tool_call_id": "a", "content": said}])
    assert bool(embedded.list().items[0].provenance.tool_invocations[0].error) == failed


def test_a_structured_result_is_kept_whole_and_a_response_beside_its_request_is_read(embedded, tmp_path):
    call = {
        "role": "assistant",
        "tool_calls": [{"id": "a", "name": "find"}],
        "invalid_tool_calls": [{"name": "book", "error": "Bad JSON"}],
    }
    found = [{"id": 1, "text": "a"}, {"id": 2}]
    load(
        embedded,
        tmp_path,
        {"prompt": [ANTHROPIC[0]], "completion": [call, {"role": "tool", "tool_call_id": "a", "content": found}]},
    )
    calls = {each.name: each for each in embedded.list()[0].provenance.tool_invocations}
    assert json.loads(calls["find"].result) == found and calls["book"].error == "Bad JSON"


def test_rows_and_conversations_are_not_taken_for_each_other(embedded, tmp_path):
    load(embedded, tmp_path, [{"role": "SRE", "text": "Pages go to the pager"}], kind="claim")
    load(
        embedded, tmp_path, [{"id": "x", "timestamp": T0, "input": "a", "output": "b", "task": "A row"}], kind="episode"
    )
    lines = [{"session_id": name, "role": "user", "content": name} for name in ("Fix login", "Deploy")]
    load(embedded, tmp_path, "\n".join(map(json.dumps, lines)), "run.jsonl")
    assert [each.record.headline() for each in embedded.list()] == [
        "Pages go to the pager",
        "A row",
        "Fix login",
        "Deploy",
    ]


def test_a_traces_reply_error_and_scores_are_kept(embedded, tmp_path):
    load(
        embedded,
        tmp_path,
        ROOT_RUN | {"error": "Timeout", "outputs": {"output": "Partly"}, "feedback_stats": {"right": {"avg": 0}}},
    )
    [run] = embedded.list()
    assert (run.text, run.metadata) == ("Partly", {"error": "Timeout", "scores": {"right": {"avg": 0}}})
