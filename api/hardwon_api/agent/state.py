"""The state that outlasts a task: a conversation, a mood, a model of each person, a narrative and goals.

All of it is ordinary records, so it survives a restart and a curator can read, retract and erase it.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any

from hardwon import NotFoundError, Stored
from hardwon.records.base import Context
from hardwon.records.node import EXCHANGE
from hardwon.verbs import Verbs

from hardwon_api.agent.workspace import HIGH, LOW, NORMAL, Entry, data

_MOOD_HALF_LIFE, _SAID_LASTS = timedelta(hours=6), timedelta(days=90)
_PLEASURE = {"success": 0.4, "partial": -0.1, "failure": -0.4}
_STANCES = {
    "belief": "think|believe|suspect",
    "desire": "want|prefer|like|dislike|hate|would like|would rather|do not want|don't want",
    "intention": "intend|plan|am going to|am planning",
}
_CORRECTION = re.compile(
    r"^\W*(?:no\b|actually|correction|wait|sorry)|\binstead\b|\bfrom now on\b|\bchanged? (?:it )?to\b", re.I
)
_MOST_TURNS, _MOST_REPLIES = 200, 10


def turns(memory: Verbs, conversation: str) -> list[Stored]:
    newest = memory.page(trajectory=conversation, newest=True, limit=_MOST_TURNS)
    return [each for each in reversed(newest.items) if each.record and EXCHANGE in each.tags]


def trace_id(episode: str) -> str:
    return episode.replace("episode-", "trace-")


def _reply(memory: Verbs, turn: Stored) -> tuple[str, list[Stored]]:
    """With the records that it cited. It is dropped once anything that it was served has been withdrawn."""
    with suppress(NotFoundError):  # a message that was only left has none
        trace = memory.get(trace_id(turn.id))
        served = [memory.get(link.to) for link in trace.links if link.type == "about"]
        if (
            trace.record
            and not any(each.retracted for each in [trace, *served])
            and trace.metadata["status"] != "failed"
        ):
            cited = {link.to for link in trace.links if link.type == "used"}
            return str(trace.metadata["text"]), [each for each in served if each.id in cited]
    return "", []


def history(memory: Verbs, conversation: str) -> tuple[list[Entry], list[Stored]]:
    """Its messages, the latest replies, and the records that those cited."""
    entries, cited, earlier = [], list[Stored](), turns(memory, conversation)
    latest = {turn.id for turn in earlier[-_MOST_REPLIES:]}
    for turn in earlier:
        urgency = LOW if turn.metadata.get("urgency") == "low" else HIGH if _CORRECTION.search(turn.task) else NORMAL
        entries.append(data("aside" if urgency == LOW else "user_said", turn.task, urgency))
        reply, records = _reply(memory, turn) if turn.id in latest else ("", [])
        entries += [data("you_said", reply, LOW)] if reply else []
        cited += records
    return entries, cited


@dataclass(frozen=True)
class Mood:
    pleasure: float = 0.0
    arousal: float = 0.0

    @classmethod
    def of(cls, episodes: list[Stored]) -> Mood:
        """From their outcomes and their errors of prediction, which fade."""
        pleasure = arousal = 0.0
        for each in episodes:
            weight = 0.5 ** ((datetime.now(UTC) - each.recorded_at) / _MOOD_HALF_LIFE)
            pleasure += weight * _PLEASURE.get(each.outcome or "", 0.0)
            arousal += weight * (each.prediction_error or 0.0)
        return cls(max(-1.0, min(1.0, pleasure)), min(1.0, arousal))

    @property
    def is_cautious(self) -> bool:
        return self.pleasure < -0.5 or self.arousal > 0.7

    @property
    def is_bold(self) -> bool:
        return self.pleasure > 0.7 and not self.is_cautious

    @property
    def rating(self) -> str:
        """An exchange that surprised and did not please is hard work, and not a bad one."""
        if self.pleasure > 0.2:
            return "good"
        return "bad" if self.pleasure < -0.2 and self.arousal < 0.5 else "neutral"


def mood(memory: Verbs) -> Mood:
    return Mood.of(
        [each for each in memory.page(kind="episode", newest=True, limit=200) if each.record and EXCHANGE in each.tags]
    )


def _known_of(memory: Verbs, person: str) -> list[Stored]:
    return memory.page(kind="claim", tag=f"person:{person}", newest=True, limit=50).items


def person_model(memory: Verbs, person: str) -> list[Entry]:
    standing = (each for each in _known_of(memory, person) if each.status != "deprecated")
    fresh = (each for each in standing if each.valid_until and each.valid_until > datetime.now(UTC))
    return [data("this_user_once_said", each.text) for each in fresh]


def note_person(memory: Verbs, person: str, message: str, context: Context) -> None:
    """What they say they believe, want and intend. Saying it again renews it."""
    for stance, verbs in _STANCES.items():
        for said in re.findall(rf"\bI (?:{verbs}) (?!you\b|to know\b)[^.!?\n]{{3,300}}", message)[:5]:
            lasts = {"valid_until": datetime.now(UTC) + _SAID_LASTS}
            if known := next((each for each in _known_of(memory, person) if each.text == said), None):
                memory.revise(known.id, lasts, reason="They said it again.")
                continue
            own = {"holder": person, "stance": stance, "tags": [f"person:{person}"], "context": context}
            memory.add({"kind": "claim", "text": said, **own, **lasts})


def _narrative(memory: Verbs, conversation: str) -> tuple[str, Stored | None]:
    id = f"narrative-{sha256(conversation.encode()).hexdigest()[:12]}"
    try:
        return id, memory.history(id).versions[-1]
    except NotFoundError:
        return id, None


def narrative(memory: Verbs, conversation: str) -> list[Entry]:
    _, told = _narrative(memory, conversation)
    return (
        [data("story_so_far", told.text, 2 * HIGH)]
        if told and told.record and not (told.retracted or told.blocked)
        else []
    )


def retell(memory: Verbs, conversation: str, context: Context) -> None:
    """Its turning points: how it began, each correction, and each exchange that went well or badly."""
    earlier = [turn for turn in turns(memory, conversation) if turn.metadata.get("urgency") != "low"]
    lines, links = [], []
    for place, turn in enumerate(earlier):
        rating = Mood.of([turn]).rating
        if not place or _CORRECTION.search(turn.task) or rating != "neutral":
            lines.append(
                turn.task[:300]
                + ("" if rating == "neutral" else f" (That went {'well' if rating == 'good' else 'badly'}.)")
            )
            links.append({"type": "derived_from", "to": turn.id})
    fields: dict[str, Any] = {"text": "\n".join([*lines[:1], *lines[1:][-8:]]), "links": links}
    id, told = _narrative(memory, conversation)
    if lines and not told:
        memory.add({"kind": "trace", "id": id, "tags": [EXCHANGE], "context": context, **fields})
    elif lines and told and not told.retracted and told.text != fields["text"]:
        memory.revise(told.id, fields, reason="The conversation took a turn.")


def goals(memory: Verbs, context: Context) -> list[Entry]:
    active = (each for each in memory.page(kind="goal", newest=True) if each.record and each.state == "active")
    own = (each for each in active if each.status != "deprecated" and each.context.items() <= context.items())
    return [
        data("your_goal", each.record.headline()) for each in sorted(own, key=lambda e: -e.priority)[:3] if each.record
    ]
