"""The keys by which a pitfall is found: from a command before it runs, and from an error afterwards."""

import re
from collections.abc import Iterator

from hardwon.ledger import View
from hardwon.records.conditions import canonical
from hardwon.records.node import Node
from hardwon.shell import commands
from hardwon.shell.commands import Step
from hardwon.shell.recoveries import Call

Way = tuple[tuple[str, ...], ...]
"""How a command is run: its own marks, after those of the steps before it that set up its surroundings."""
_SETS_UP = ("cd", "export", "source", ".", "unset", "nvm")
_PREPARES = frozenset(("install", "add", "sync", "ci", "activate", "build", "up", "start", "init"))


def _marks(step: Step) -> tuple[str, ...]:
    """`git push origin main` may fail where `git push origin topic` works."""
    names = [word for word in step.core if re.fullmatch(r"[A-Za-z][A-Za-z_-]*", word)] if step.subcommand else []
    return tuple(sorted({*step.marks, *names}))


def _with_steps(line: str) -> Iterator[tuple[Step, Way]]:
    before: list[tuple[str, ...]] = []
    for step in commands.steps(line):
        if step.program not in _SETS_UP and not step.is_inline:
            yield step, (*before, _marks(step))
        if step.program in _SETS_UP or _PREPARES.intersection(step.subcommand):
            before.append(_marks(step))


def ways(line: str) -> list[Way]:
    return [way for _, way in _with_steps(line)]


def way_of(failed: Call) -> Way:
    return next((way for step, way in _with_steps(failed.line) if step is failed.culprit), (_marks(failed.culprit),))


def project_of(node: Node) -> str:
    return canonical(node.content.get("context", {}).get("project", ""))


def command_key(view: View, way: Way) -> str:
    return view.key("command", way)


def error_key(view: View, signature: str) -> str:
    return view.key("error", signature)


def is_pitfall(node: Node) -> bool:
    return node.kind == "anti_pattern" and "family" in node.keys


def find(view: View, key: str) -> list[Node]:
    """The current version of each project's pitfall with this key."""
    heads = [node for node in view.find("family", key) if node.lane != "past" or _was_reworded(view, node)]
    versions = view.walk([node.id for node in heads], ["supersedes"], inward=True) if heads else []
    return [node for node in versions if node.live]


def _was_reworded(view: View, node: Node) -> bool:
    return any("family" not in later.keys for later in view.many(node.state.successors).values())
