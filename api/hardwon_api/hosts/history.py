"""What a repository already has that is worth importing: skills, rule files and past conversations."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from hardwon_api.hosts import prohibitions
from hardwon_api.hosts.adapters import HOSTS


@dataclass(frozen=True)
class Offer:
    what: str
    paths: list[Path]
    host: str | None = None
    """For transcripts: the agent whose work they are."""


def _skills(top: Path) -> list[Path]:
    folders = dict.fromkeys(["skills", *(folder for host in HOSTS.values() for folder in host.skill_folders)])
    found = (path for folder in folders for path in sorted((top / folder).glob("*/SKILL.md")))
    return list({path.parent.name: path.resolve() for path in found}.values())


def _claude_transcripts(top: Path) -> Iterator[Path]:
    home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    return (home / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(top))).glob("*.jsonl")


def _codex_rollouts(top: Path) -> Iterator[Path]:
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    for path in (home / "sessions").rglob("rollout-*.jsonl"):
        with suppress(OSError, ValueError, LookupError, TypeError), path.open(encoding="utf-8") as file:
            if Path(json.loads(file.readline())["payload"]["cwd"]).is_relative_to(top):
                yield path


def offers(top: Path, captured_since: datetime | None) -> list[Offer]:
    def earlier(paths: Iterator[Path]) -> list[Path]:
        return sorted(each for each in paths if not captured_since or each.stat().st_mtime < captured_since.timestamp())

    rules = list({path.resolve(): path for path in prohibitions.files_in(top, top)}.values())
    every = [
        Offer("skills", _skills(top)),
        Offer("rule files", [path for path in rules if ".local." not in path.name]),
        Offer("past conversations with Claude Code", earlier(_claude_transcripts(top)), "claude-code"),
        Offer("past conversations with Codex", earlier(_codex_rollouts(top)), "codex"),
    ]
    return [offer for offer in every if offer.paths]
