import json
import re

import pytest
from hardwon import InvalidInputError

from tests.helpers import DATA, needs_data


def claude(type_, content, **fields):
    return {"type": type_, "sessionId": "s", "gitBranch": "main", "message": {"content": content}, **fields}


def called(id, command, output, failed=False):
    yield claude("assistant", [{"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}])
    yield claude("user", [{"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}])


ROWS = [
    {"type": "summary", "summary": "Tests", "leafUuid": "u"},
    claude("user", "<command-name>/clear</command-name>"),
    claude("user", "Run the tests", timestamp="2026-05-01T10:00:00Z"),
    *called("a", "pytest", "Exit code 127\nbash: pytest: command not found", failed=True),
    *called("b", "uv run pytest", "3 passed"),
    claude("user", "What do they cover?"),
    claude("assistant", [{"type": "text", "text": "The cart."}]),
    claude("user", "List the errors module"),
    *called("c", "ls", "errors.py"),
]


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_each_turn_that_called_a_tool_is_an_episode(embedded, tmp_path):
    path = write(tmp_path / "session.jsonl", ROWS)
    assert (embedded.import_files(path).added, embedded.import_files(path).unchanged) == (2, 2)
    first, second = embedded.list()
    assert (first.task, first.branch, first.occurred_at.year) == ("Run the tests", "main", 2026)
    assert first.rationale == "`pytest` failed, and worked as `uv run pytest`."
    assert not second.provenance.tool_invocations[0].error


def test_a_transcript_that_is_cut_short_or_has_no_work_says_so(embedded, tmp_path):
    path = write(tmp_path / "session.jsonl", ROWS)
    path.write_text(path.read_text()[:-20])
    with pytest.raises(InvalidInputError, match="cut short"):
        embedded.import_files(path)
    with pytest.raises(InvalidInputError, match="called a tool"):
        embedded.import_files(write(path, ROWS[:3]))


@needs_data
def test_real_transcripts_have_the_calls_and_failures_that_a_search_of_their_text_finds(embedded):
    for path in sorted((DATA / "runs" / "native").rglob("*.jsonl")):
        text, before = path.read_text(), len(embedded.list())
        embedded.import_files(path)
        calls = [call for each in embedded.list().items[before:] for call in each.provenance.tool_invocations]
        assert len(calls) == len(re.findall(r'"type": ?"(?:tool_use|function_call|custom_tool_call)"', text)) > 0
        failures = re.findall(r'"is_error": ?true|\\nProcess exited with code [1-9]|"Exit code: [1-9]', text)
        assert sum(bool(call.error) for call in calls) == len(failures)
