"""Outcomes that CI or a person has checked. They overrule what an agent said of its own work."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from hardwon.core import decisions, reading
from hardwon.core.decisions import Decision
from hardwon.errors import InvalidInputError, NotFoundError
from hardwon.ledger import Change, Space, View
from hardwon.records.base import Id, Model, Name, Words
from hardwon.records.node import Node
from hardwon.records.state import Trial
from hardwon.records.views import Page

Commit = Annotated[str, Field(pattern=r"^[0-9a-fA-F]{7,64}$")]


class Reporter(Model):
    actor: str
    checked: int = Field(description="Its reports whose outcome was checked afterwards.")
    borne_out: int
    false_successes: int = Field(description="It said that the work succeeded, and the check did not.")


def _at(view: View, commit: str) -> Iterator[Node]:
    """Either of the two may be shortened."""
    for node in view.find("git_commit", view.commit_key(commit)):
        stored = str(node.content.get("commit", "")).lower()
        if stored.startswith(commit.lower()) or commit.lower().startswith(stored):
            yield node


def _went_into(view: View, commit: str, parent: str | None, branch: str | None) -> Iterator[Node]:
    """Work that was committed as this, or that lay uncommitted on its parent. A run that only looked is in neither."""
    yield from (node for node in _at(view, commit) if node.content.get("changes", "committed") == "committed")
    for node in _at(view, parent) if parent else ():
        if node.content.get("changes") == "uncommitted" and branch in (None, node.content.get("branch")):
            yield node


def judge(
    space: Space,
    outcome: Literal["success", "failure", "partial"] | None = None,
    *,
    exit_code: int | None = None,
    commit: Commit | None = None,
    parent: Commit | None = None,
    branch: Name | None = None,
    trajectory: Name | None = None,
    id: Id | None = None,
    reason: Words = "Its outcome was checked.",
) -> Decision:
    """Attach a checked outcome to the episodes of a commit or a trajectory, or to one. It overrules their reports.

    With the commit's `parent`, it also reaches the work that was committed only after its episode ended."""
    if (outcome is None) == (exit_code is None):
        raise InvalidInputError("Give either an outcome or exit_code.")
    if sum(map(bool, (commit, trajectory, id))) != 1:
        raise InvalidInputError("Give one of commit, trajectory and id.")
    checked = outcome or ("failure" if exit_code else "success")

    def decide(change: Change) -> Decision:
        if commit:
            named = list(_went_into(change, commit, parent, branch))
        else:
            named = [change.record(id, "episode")] if id else list(reading.select(change, {"trajectory": trajectory}))
        standing = [node for node in named if node.lane not in (None, "past")]
        if not (standing or commit):  # most commits are no agent's work, and that must not fail a build
            raise NotFoundError("No standing episode has that id or trajectory. `list --kind episode` shows them.")
        patches = {
            node.id: Trial(outcome=checked, checked=True, claimed=node.state.claimed or node.state.outcome)
            for node in standing
            if not node.state.checked or node.state.outcome != checked
        }
        if not patches:
            return Decision(id="", action="checked", records=[reading.brief(change, node) for node in standing])
        return decisions.make(change, "checked", reason, patches)

    return space.commit(decide)


def reporters(space: Space) -> Page[Reporter]:
    """For each actor, how many of its reports were checked, and how many of those were borne out."""
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    with space.read() as view:
        for node in view.find("status", "checked"):
            if (claimed := node.state.claimed) not in (None, "unknown"):
                agrees = (claimed == "success") == (node.state.outcome == "success")
                tally = tallies[view.name(node.state.author)]
                tally.update(checked=1, borne_out=int(agrees), false_successes=int(claimed == "success" and not agrees))
    found = (Reporter(actor=actor, **tally) for actor, tally in tallies.items())
    return Page[Reporter](items=sorted(found, key=lambda each: (each.borne_out / each.checked, each.actor)))
