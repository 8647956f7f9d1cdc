"""Reporting how work went."""

from typing import Literal, TypedDict, Unpack

from pydantic import JsonValue

from hardwon.core import reading, receipts, refusals, writing
from hardwon.core.drafts import Draft
from hardwon.errors import ForbiddenError, RefusedError
from hardwon.ledger import Change, Space, new_id
from hardwon.records.base import Context, Id, Link, Many, Name, Provenance, Time
from hardwon.records.kinds import Cost, Expectation, Judgment, Metric, Outcome, Stage
from hardwon.records.state import Trial
from hardwon.records.views import Page, Stored
from hardwon.rules import consequences, judgment


class Details(TypedDict, total=False):
    """The other parts of an episode."""

    trajectory: Name | None
    branch: Name | None
    commit: Name | None
    task_class: str | None
    context: Context
    metrics: list[Metric]
    cost: Cost
    expectations: list[Expectation]
    judgment: Judgment | None
    baseline: Id | None
    occurred_at: Time | None
    provenance: Provenance
    links: list[Link]
    tags: list[str]


def _implied_task(space: Space, id: str | None, receipt: str | None, method_id: str | None) -> str:
    """That of the recall which the work followed. A retry takes its first try's, whatever was recalled since."""
    if id:
        with space.read() as view:
            if (first := view.get(id)) and first.kind == "episode" and first.state.author == view.me:
                return str(first.content.get("task", ""))
    row = receipts.recall_followed(space, receipt, [method_id] if method_id else [], "")
    return receipts.parse(row).task if row else ""


def report(
    space: Space,
    method_id: Id | None,
    outcome: Outcome,
    *,
    task: str = "",
    receipt: Id | None = None,
    stage: Stage = "operational",
    actions: Many[str | dict[str, JsonValue]] | None = None,
    diagnosis: str = "",
    id: Id | None = None,
    **details: Unpack[Details],
) -> Stored:
    """Say how a task went, with or without a method. Each call is a new episode; pass `id` to make a retry safe."""
    links = [link.model_dump() for link in details.get("links", [])]
    links += [{"type": "used", "to": method_id}] if method_id else []
    task = task or _implied_task(space, id, receipt, method_id)
    episode = {
        **details,
        "kind": "episode",
        "id": id or new_id("episode"),
        "task": task,
        "outcome": outcome,
        "stage": stage,
        "title": "" if task or not method_id else f"A run of {method_id}",
        "actions": actions or [],
        "diagnosis": diagnosis,
        "receipt": receipt,
        "links": links,
    }
    return writing.write(space, [Draft.of(episode, "report")])[0]


def conclude(
    space: Space,
    outcome: Literal["success", "failure", "partial"],
    *,
    id: Id | None = None,
    trajectory: Name | None = None,
) -> Page[Stored]:
    """Attach an outcome to an episode that had none, or to all such episodes of a trajectory."""

    def decide(change: Change) -> Page[Stored]:
        named = [change.record(id, "episode")] if id else []
        named += reading.select(change, {"trajectory": trajectory}) if trajectory else []
        distinct = {node.id: node for node in named}.values()
        waiting = [node for node in distinct if node.state.outcome == "unknown" and node.lane != "past"]
        if id and not waiting:
            refusals.require_not_withdrawn(change, change[id])
            raise refusals.refusal(change, change[id], "has an outcome already. Retract a wrong episode", "outcome")
        if not waiting:
            raise RefusedError("No episode with an unknown outcome has that id or trajectory. Retract a wrong one.")
        if not space.may("curator") and any(node.state.author != change.me for node in waiting):
            raise ForbiddenError("Only an episode's author, or a curator, can attach its outcome.")
        change.actor(space.actor)
        for node in waiting:
            consequences.of_outcome(change, change.update(node.id, "concluded", Trial(outcome=outcome)))
        judgment.judge_again(change, waiting)
        return Page[Stored](items=[reading.present(change, change[node.id]) for node in waiting])

    return space.commit(decide)
