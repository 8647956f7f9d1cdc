"""What a model is told when it is asked to write a method from like episodes, and reading its answer in plain lines."""

import re
from typing import Any

from hardwon.consolidation.assignments import Assignment
from hardwon.recall import prompt
from hardwon.recall.showing import quote

_TITLE = re.compile(r"^\W*method[*_ ]*:[*_ ]*(.+)", re.IGNORECASE | re.MULTILINE)
_WHEN = re.compile(r"^\W*when[*_ ]*:[*_ ]*(.+)", re.IGNORECASE | re.MULTILINE)
_STEP = re.compile(r"^\s*\d+[.)]\s+(.+)", re.MULTILINE)
_ASK = (
    "These runs had one problem and one fix. Write the method that they share, with the command that mattered exactly."
)


def _runs(assignment: Assignment) -> str:
    """In their authors' words. What their tools printed is left out."""
    lines = [
        quote(
            "\n".join(filter(None, [f"[{run.id}] {run.record.headline()}", *run.attempted()[-8:], run.diagnosis])), 700
        )
        for run in assignment.episodes
        if run.record
    ]
    return "\n".join([prompt.OPEN, *lines, prompt.CLOSE])


def for_a_tool(assignment: Assignment) -> str:
    if not assignment.draft:
        return ""
    link = f'[{{"type": "supersedes", "to": "{assignment.draft.id}"}}]'
    how = f"Call `remember` with kind method, a title, `steps`, the symptoms as `preconditions`, and links {link}."
    return f"\n{_ASK} {how}\n{_runs(assignment)}"


def for_a_reply(assignment: Assignment) -> str:
    how = 'Answer with a line "Method: TITLE", a line "When: SYMPTOMS", and then numbered steps.'
    return f"{_ASK} {how}\n{_runs(assignment)}"


def method_in(reply: str, draft: str) -> dict[str, Any] | None:
    if not (titles := list(_TITLE.finditer(reply))):
        return None
    rest = reply[titles[-1].end() :]
    if not (steps := _STEP.findall(rest)):
        return None
    return {
        "kind": "method",
        "title": titles[-1][1].strip()[:200],
        "steps": [step.strip() for step in steps],
        "preconditions": [each.strip() for each in _WHEN.findall(rest)[:1]],
        "links": [{"type": "supersedes", "to": draft}],
    }
