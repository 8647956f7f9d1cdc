"""The state of a conversation. It is kept on disk, masked, so that a killed process loses no turn."""

import time
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from threading import RLock
from typing import Any

import orjson
from hardwon.ledger import new_id
from pydantic import BaseModel, Field, PrivateAttr, ValidationError

from hardwon_api.project import write_privately


class Turn(BaseModel):
    id: str = Field(default_factory=lambda: new_id("episode"))
    task: str = ""
    receipt: str | None = None
    methods: list[str] = []
    """Those that it was served."""
    held_out: bool = False
    """A method was held back by lot. Its outcome is wanted just as much, or the comparison would not be fair."""
    draft: str | None = None
    """The draft that the model was asked to write up."""
    reply: str = ""
    asked: bool = False
    """The model has been asked for a report, or has given one."""
    stored_calls: int | None = None
    """How many calls its episode has, once that is written."""


class Conversation(BaseModel):
    host: str
    id: str
    cwd: str
    variables: dict[str, str] = {}
    """Those that name its store. A token is never among them."""
    model: str | None = None
    turn: Turn = Field(default_factory=Turn)
    shown: set[str] = set()
    held: str = ""
    """A warning that this host can only pass on with the next call's result."""
    unsent: list[dict[str, Any]] = []
    """Episodes that the store has yet to take."""
    active_at: float = Field(default_factory=time.time)
    calls: list[dict[str, Any]] = Field(default=[], exclude=True)
    """Of the turn. They have a file of their own, to which each is added."""
    token: str | None = Field(default=None, exclude=True)
    calling_us_at: float = Field(default=0.0, exclude=True)
    last_events: list[str] = Field(default=[], exclude=True)
    _lock: RLock = PrivateAttr(default_factory=RLock)

    @property
    def lock(self) -> RLock:
        return self._lock

    @property
    def is_open(self) -> bool:
        return bool(self.calls or self.turn.receipt)


class Journal:
    """A write that fails raises OSError, and what is in memory stays."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._written: dict[Path, str] = {}
        self._lock = RLock()
        self._conversations = {(each.host, each.id): each for each in self._read_all()}

    def _path(self, conversation: Conversation, suffix: str) -> Path:
        name = sha256(f"{conversation.host} {conversation.id}".encode(errors="replace")).hexdigest()[:24]
        return self._folder / f"{name}{suffix}"

    def _calls_path(self, conversation: Conversation) -> Path:
        return self._path(conversation, f".{conversation.turn.id}.jsonl")

    def _read_all(self) -> Iterator[Conversation]:
        for path in self._folder.glob("*.json"):
            with suppress(ValidationError, OSError):
                conversation = Conversation.model_validate_json(path.read_bytes())
                calls = self._calls_path(conversation)
                lines = {}
                for line in calls.read_bytes().splitlines() if calls.exists() else ():
                    with suppress(ValueError):  # a line that a kill or a full disk cut short
                        event, lines[event] = orjson.loads(line)
                conversation.calls, conversation.last_events = list(lines.values()), list(lines)[-8:]
                yield conversation

    def all(self) -> list[Conversation]:
        with self._lock:
            return list(self._conversations.values())

    def get(self, host: str, id: str, cwd: str) -> Conversation:
        with self._lock:
            if (host, id) not in self._conversations:
                self._conversations[host, id] = Conversation(host=host, id=id, cwd=cwd)
            return self._conversations[host, id]

    def save(self, conversation: Conversation) -> None:
        """Unless nothing but the time has changed."""
        path, state = self._path(conversation, ".json"), conversation.model_dump_json(exclude={"active_at"})
        if self._written.get(path) == state:
            return
        self._folder.mkdir(mode=0o700, exist_ok=True)
        write_privately(path, conversation.model_dump_json())
        self._written[path] = state
        for calls in self._folder.glob(f"{path.stem}.*.jsonl"):
            if calls != self._calls_path(conversation):
                calls.unlink()

    def add_call(self, conversation: Conversation, event: str, call: dict[str, Any]) -> None:
        """A hook sends its event again if the process died before it answered."""
        if event in conversation.last_events:
            return
        conversation.calls.append(call)
        conversation.last_events = [*conversation.last_events[-7:], event]
        self.save(conversation)
        with self._calls_path(conversation).open("ab") as file:
            file.write(b"\n" + orjson.dumps([event, call]))

    def drop(self, conversation: Conversation) -> None:
        with self._lock:
            self._conversations.pop((conversation.host, conversation.id), None)
        self._written.pop(path := self._path(conversation, ".json"), None)
        for each in self._folder.glob(f"{path.stem}.*"):
            each.unlink()
