"""Making an episode of a turn, asking the model how it went, and joining its answer to that episode."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hardwon import InvalidInputError, NotFoundError, RefusedError, Stored, ToolInvocation, credentials
from hardwon.exchange.formats import skills, turns
from hardwon.search import text
from hardwon.shell import recoveries
from hardwon.verbs import Verbs

from hardwon_api.hosts.journal import Conversation, Turn
from hardwon_api.project_memory import ProjectMemory

OURS = "[Hardwon]"
"""Starts our request. Some hosts hand it back to us as if the person had typed it."""
_OUTCOME = re.compile(r"^\W*outcome\W+(success|failure|partial)\b(?!, failure)", re.IGNORECASE | re.MULTILINE)
_LESSON = re.compile(r"^\W*lesson[*_ ]*:[*_ ]*(.+)", re.IGNORECASE | re.MULTILINE)
_FOLLOWED = re.compile(r"^\W*followed\W(.+)", re.IGNORECASE | re.MULTILINE)


def is_worth_asking(conversation: Conversation) -> bool:
    """Whether it was served a method, loaded a skill, or fought through errors."""
    calls = recoveries.calls_of(ToolInvocation(**call) for call in conversation.calls)
    fought = sum(call.failed for call in calls if call.steps) >= 2 or any(
        each.recovered for each in recoveries.failures(calls)
    )
    return fought or bool(
        conversation.turn.methods or conversation.turn.held_out or turns.skills_loaded(conversation.calls)
    )


def request(turn: Turn, headless: bool, write_up: str = "") -> str:
    """It asks for plain lines, which need no tool and so no permission."""
    lines = [
        f"{OURS} For the project's memory, say how this task went. Do no more work. Answer in these lines:",
        "Outcome: one of success, partial and failure. Leave this line out if you cannot tell.",
        "Lesson: what the next agent should know, in a sentence or two with the exact command. Or none.",
    ]
    if turn.methods:
        served = ", ".join(f"[{id}]" for id in dict.fromkeys(turn.methods))
        lines.append(f"Followed: which of {served} you followed. Or none.")
    if turn.receipt:
        lines.append(f"Or call hardwon's `report` tool with receipt {turn.receipt}, and the lesson as `diagnosis`.")
    if write_up:
        lines.append(f"Then: {write_up}")
    if headless:
        lines.append("A program reads your last message, so first repeat your previous answer unchanged.")
    return "\n".join(lines)


def report_in(reply: str, turn: Turn) -> dict[str, Any]:
    """The fields of an episode that the model's answer gives."""
    report: dict[str, Any] = {}
    if outcomes := _OUTCOME.findall(reply):
        report["outcome"] = outcomes[-1].lower()
    if (lessons := _LESSON.findall(reply)) and not re.fullmatch(
        r"\W*(none|n/a|nothing)\W*", lessons[-1], re.IGNORECASE
    ):
        report["diagnosis"] = text.excerpt(credentials.mask_text(lessons[-1].strip()))
    followed = re.split(r"[\s,\[\]`*]+|\.$", " ".join(_FOLLOWED.findall(reply)))
    if used := [id for id in dict.fromkeys(turn.methods) if id in followed]:
        report["links"] = [{"type": "used", "to": id} for id in used]
    return report


def episode(conversation: Conversation, memory: ProjectMemory, report: dict[str, Any]) -> dict[str, Any]:
    """The turn as it stands. If it has an episode already, this is the next version of that."""
    turn = conversation.turn
    record = turns.episode(turn.task, conversation.calls, turn.reply)
    record["metadata"]["host"] = conversation.host
    record["provenance"]["model"] = conversation.model
    record |= {
        "id": turn.id,
        "receipt": turn.receipt,
        "trajectory": conversation.id[:256],
        **memory.project.position(turns.paths_edited(conversation.calls)),
    }
    record |= report | {"context": memory.project.context | report.get("context", {})}
    record["links"] = list(report.get("links", ()))
    if turn.stored_calls is not None:
        record["id"] = f"{turn.id}-2"
        record["links"].append({"type": "supersedes", "to": turn.id})
    return credentials.mask(record)


def _current(memory: Verbs, id: str) -> Iterator[Stored]:
    """The latest version of a record, if this store has it."""
    with suppress(NotFoundError):
        stored = memory.get(id)
        while stored.superseded_by:
            stored = memory.get(stored.superseded_by[-1])
        yield stored


def send(memory: ProjectMemory, record: dict[str, Any]) -> Stored:
    """It is linked to the skills that it loaded, and to no record that the project's store lacks."""
    shared = memory.shared
    with suppress(NotFoundError):  # an earlier try may have got through
        return shared.get(record["id"])
    links = [link for link in record["links"] if any(_current(shared, link["to"]))]
    names = map(skills.slug, record["metadata"].get("skills", ()))
    loaded = (each for name in names if name for each in _current(shared, name) if each.kind == "method")
    links += [link for each in loaded if (link := {"type": "used", "to": each.id}) not in links]
    for earlier in (shared.get(link["to"]) for link in links if link["type"] == "supersedes"):
        if earlier.outcome != "unknown":  # CI or a person was quicker, and only what is new is added to that
            links = [{"type": "part_of", "to": earlier.id}]
    return shared.add(record | {"links": links})


NEVER_STORABLE = (InvalidInputError, RefusedError)
