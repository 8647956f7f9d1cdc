"""Tool calls as clients and models really send them."""

import json

import pytest
from hardwon import InvalidInputError
from hardwon.recall.token_count import tokens
from hardwon_api.mcp.tools import catalogue, use

from tests.helpers import ROLLBACK, TASK, claim, method

EMPTY = [None, "", [], {}, "null"]


@pytest.mark.parametrize("empty", EMPTY, ids=repr)
def test_an_empty_optional_argument_was_left_out(embedded, empty):
    given = {
        "remember": {"kind": "claim", "text": "The pool holds forty connections"},
        "recall": {"task": TASK},
        "report": {"outcome": "success", "task": TASK},
        "check": {"plan": "drop the table"},
    }
    for tool in (tool for tool in catalogue("agent") if tool["name"] in given):
        properties = tool["schema"]["properties"]
        if empty == "null":  # where text is wanted, it is text
            properties = [name for name in properties if name in ("context", "limit", "actions", "tags", "max_tokens")]
        assert use(embedded, tool["name"], dict.fromkeys(properties, empty) | given[tool["name"]])
    assert [(each.tags, each.context) for each in embedded.list()] == [([], {})] * 2


def test_json_in_a_string_is_read_where_no_text_is_wanted(embedded):
    as_strings = {name: value if isinstance(value, str) else json.dumps(value) for name, value in ROLLBACK.items()}
    use(embedded, "remember", as_strings | {"text": '["stays text"]', "tags": "sql", "provenance": {"sources": None}})
    stored = embedded.get("rollback")
    assert (stored.steps, stored.text, stored.tags) == (ROLLBACK["steps"], '["stays text"]', ["sql"])
    asked = {"task": TASK, "context": '{"database": "mysql", "team": null}', "limit": "2", "max_tokens": "400"}
    assert "precondition_failed" in use(embedded, "recall", asked)
    use(embedded, "remember", claim("zero", "Retries", subject="job", attribute="retries", value=0))
    assert embedded.get("zero").value == 0


def test_operation_runs_a_write_or_fails_and_gives_help_only_when_asked(embedded):
    embedded.add(ROLLBACK)
    revision = {"id": "rollback", "changes": {"failure_modes": None}}
    for arguments in (None, "", "{broken", ["rollback"]):
        with pytest.raises(InvalidInputError, match="was not run"):
            use(embedded, "operation", {"name": "revise", "arguments": arguments})
    assert "changes" in use(embedded, "operation", {"name": "revise", "help": True, "arguments": revision})
    assert not embedded.get("rollback").superseded_by
    use(embedded, "operation", {"name": "qualify", "id": "rollback", "reason": "Only on small tables"})
    use(embedded, "operation", {"name": "revise", "arguments": json.dumps(revision)})
    [latest] = embedded.list(kind="method")
    assert (latest.version, latest.failure_modes, len(latest.objections)) == (2, [], 1)


def test_a_recall_keeps_to_its_budget_with_its_reminder(embedded):
    embedded.add_many(method(f"m{n}", text="Undo the database migration with care. " * 20) for n in range(5))
    answers = [use(embedded, "recall", {"task": TASK, "max_tokens": 600}) for _ in range(2)]
    assert max(map(tokens, answers)) <= 600 and "not reported" in answers[1]


def test_check_answers_as_a_prompt_and_remember_names_a_twin(embedded):
    warning = {"kind": "anti_pattern", "failed_pattern": "git push --force to main", "corrected_approach": "Open a PR"}
    assert "No known failure fits" in use(embedded, "check", {"plan": "git push --force origin main"})
    use(embedded, "remember", warning | {"id": "force"})
    answer = use(embedded, "check", {"plan": "git push --force origin main"})
    assert answer.startswith("<memory>") and "WARNING [force]" in answer and "Instead: Open a PR" in answer
    assert "[force] says nearly the same" in use(embedded, "remember", warning | {"title": "Forced push"})
