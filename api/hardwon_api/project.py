"""A project as Hardwon sees it: its name, its person, its settings, and its memory with the personal one beside it."""

import getpass
import json
import os
import re
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from hardwon import InvalidInputError, Memory
from hardwon.records.base import Context, Model, Role, Time
from hardwon.verbs import Verbs
from pydantic import ValidationError

from hardwon_api import places


def write_privately(path: Path, text: str) -> None:
    """Whole or not at all, and for this user alone."""
    draft = path.with_name(f"{path.name}.{os.urandom(4).hex()}")
    try:
        draft.touch(0o600)
        draft.write_text(text, "utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class Settings(Model):
    """What `hardwon init` was given. They are one person's, and stay out of git."""

    store: str | None = None
    """The address of a server or of Neo4j, if the store is not the folder that holds these."""
    space: str = "default"
    actor: str | None = None
    model: str | None = None
    paused: bool = False
    idle_minutes: float = 30
    since: Time | None = None
    """When the hooks were first installed. Later conversations were captured, so they are not imported."""

    @staticmethod
    def path(folder: str | Path) -> Path:
        return Path(folder, places.LOCAL, "settings.json")

    @classmethod
    def read(cls, folder: str | Path) -> Self:
        path = cls.path(folder)
        if not (places.is_private(str(path.parent)) and path.exists()):
            return cls()
        try:
            return cls.model_validate_json(path.read_text("utf-8-sig"))
        except (ValidationError, UnicodeError) as error:
            raise InvalidInputError(f"{path} cannot be read. Mend it, or delete it and run `hardwon init`.") from error

    def save(self, folder: str | Path) -> None:
        places.make_local(str(folder))
        write_privately(self.path(folder), self.model_dump_json(indent=2, exclude_none=True) + "\n")


def _tokens_path() -> Path:
    return Path("~/.config/hardwon/tokens.json").expanduser()


def saved_token(server: str) -> str | None:
    return json.loads(_tokens_path().read_text("utf-8")).get(server) if _tokens_path().exists() else None


def save_token(server: str, token: str) -> None:
    """Outside the repository, and under its server's address, so that it is sent to no other."""
    path = _tokens_path()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    known = json.loads(path.read_text("utf-8")) if path.exists() else {}
    write_privately(path, json.dumps(known | {server: token}))


def is_server(store: str) -> bool:
    return store.startswith(("http://", "https://"))


@dataclass(frozen=True)
class Address:
    """Which memory to open."""

    store: str
    space: str = "default"
    model: str | None = None
    token: str | None = None

    @classmethod
    def of(cls, folder: str, settings: Settings, variables: Mapping[str, str]) -> Self:
        named = variables.get("HARDWON_STORE", "")
        store = named if "://" in named else settings.store or folder
        space = variables.get("HARDWON_SPACE") or settings.space
        return cls(store, space, settings.model, variables.get("HARDWON_TOKEN"))

    def open(self, actor: str | None = None, role: Role = "admin", create: bool = True, timeout: float = 600) -> Verbs:
        if not is_server(self.store):
            return Memory.open(self.store, space=self.space, actor=actor, role=role, model=self.model, create=create)
        from hardwon_api.client import Client

        token = self.token or os.environ.get("HARDWON_TOKEN") or saved_token(self.store)
        return Client(self.store, token, space=self.space, timeout=timeout)


@dataclass(frozen=True)
class Project:
    top: Path
    """Of the checkout or worktree. Outside git, the folder that holds the store."""

    @classmethod
    def around(cls, cwd: str) -> Self:
        if top := places.checkout(cwd):
            return cls(Path(top))
        return cls(Path(store).parent if (store := places.find_store(cwd)) else Path(cwd))

    @property
    def main(self) -> Path:
        return Path(places.main_checkout(str(self.top)))

    def git(self, *arguments: str) -> str:
        """What it prints, or nothing where there is no git or no repository."""
        with suppress(OSError, subprocess.SubprocessError):
            command = ["git", "-C", str(self.top), *arguments]
            done = subprocess.run(command, capture_output=True, check=True, timeout=2, stdin=subprocess.DEVNULL)
            return done.stdout.decode(errors="replace").strip()
        return ""

    @cached_property
    def name(self) -> str:
        """That of its remote, which teammates share whatever they call their folders."""
        remote = self.git("config", "--get", "remote.origin.url").rstrip("/").removesuffix(".git")
        return re.split(r"[/:\\]", remote)[-1] or self.main.name

    @property
    def context(self) -> Context:
        return {"project": self.name}

    @cached_property
    def person(self) -> str:
        """Git's idea of them, since in a container everyone has one login name."""
        return (self.git("config", "user.email") or self.git("config", "user.name") or getpass.getuser())[:200]

    def position(self, edited: list[str] | None) -> dict[str, Any]:
        """The fields of an episode that say where in history it ended. `edited` is None if it only looked."""
        fields = {"branch": self.git("branch", "--show-current"), "commit": self.git("rev-parse", "--verify", "HEAD")}
        if fields["commit"] and edited is None:
            fields["changes"] = "none"
        elif fields["commit"]:
            own = [path for path in map(self.own_file, edited or ()) if path][:200]
            status = ["--no-optional-locks", "status", "--porcelain"]
            is_dirty = self.git(*status, "--untracked-files=no") or (own and self.git(*status, "--", *own))
            fields["changes"] = "uncommitted" if is_dirty else "committed"
        return {name: value for name, value in fields.items() if value}

    def own_file(self, uri: str) -> str | None:
        """A file of the project by its path from the top, so that it is the same source on every machine."""
        path = Path(self.top, uri.removeprefix("file://"))
        with suppress(OSError, ValueError):
            if path.exists() and path.resolve().is_relative_to(self.top.resolve()):
                return f"./{path.resolve().relative_to(self.top.resolve()).as_posix()}"
        return None
