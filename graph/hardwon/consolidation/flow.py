"""The flow through each stage, and the stage that is wired but not flowing."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

from pydantic import Field

from hardwon.consolidation.steps import bookmark, pending
from hardwon.core import reading, receipts
from hardwon.curation.queue import CONCERNS
from hardwon.ledger import Space, View
from hardwon.records.base import Model
from hardwon.records.kinds import KINDS, Outcome
from hardwon.records.node import Node
from hardwon.records.views import Brief
from hardwon.rules import tracks

SAMPLE = 200
ENOUGH = 10
_LLM = {"unreachable": "The LLM could not be reached.", "nonsense": "The LLM's last answer failed its checks."}


class Stall(Model):
    stage: str
    why: str


class Served(Brief):
    """A record that fitted recent recalls, with the outcomes of the work that followed them."""

    times: int
    outcomes: dict[Outcome, int]


class Status(Model):
    records: dict[str, int] = Field(description="By kind, past versions included.")
    recalled: int = Field(description=f"Of the last {SAMPLE} recalls, those by actors who can report.")
    followed_up: int = Field(description="Those of them that led to a report.")
    complaints: int = Field(description="Those of them with feedback that a hit was irrelevant or missed.")
    reported: int
    waiting: int = Field(description=f"Of the last {SAMPLE} episodes, those that could yet go into a draft.")
    distilled: int
    promoted: int
    awaiting: dict[str, int] = Field(default={}, description="How many records await a curator, by concern.")
    served: list[Served] = Field(default=[], description="The ten records that those recalls served most.")
    stalled: list[Stall]


def _distillable(node: Node) -> bool:
    return tracks.counts(node) and node.live and (node.state.outcome != "success" or not node.targets("used"))


def _stalls(
    view: View, recalls: list[receipts.Receipt], episodes: list[Node], stored: int
) -> Iterator[tuple[str, str]]:
    state, latest = bookmark(view), episodes[: 2 * ENOUGH]
    if stored and not recalls:
        yield "recalled", "Records are stored, but nothing recalls them. Connect an agent."
    last_report = latest[0].state.recorded_at if latest else ""
    if (silent := sum(each.at.isoformat() > last_report and not each.unasked for each in recalls)) >= ENOUGH:
        yield "reported", f"{silent} recalls have had no report. Agents must call `report` for memory to improve."
    if len(latest) >= ENOUGH and all(node.state.outcome == "unknown" for node in latest):
        yield "reported", "The latest episodes have no outcome. Let CI attach them with `judge`."
    unseen = sum(node.kind == "episode" for _, node, _ in islice(pending(view, state.cursor), SAMPLE))
    if unseen >= view.policy.distil_after:
        yield "distilled", f"At least {unseen} episodes await a pass. Run `consolidate`, or keep `serve` running."
    raw = [tracks.episode_of(node) for node in latest if _distillable(node)]
    if len(raw) >= ENOUGH and not any(each.attempted() or each.diagnosis for each in raw):
        yield "distilled", "The latest reports have no actions and no diagnosis, so there is nothing to distil."
    elif len(raw) >= ENOUGH and not unseen and not any(node.state.distilled for node in latest):
        yield "distilled", f"The last {len(raw)} reports went into no draft. Too few of them share a step or a cause."
    if state.figures.get("refused"):
        yield "distilled", f"House rules refused {state.figures['refused']} drafts."
    if problem := state.llm_problem:
        said = view[state.llm_said].content.get("text", "") if state.llm_said else ""
        yield "worded", f"{said or _LLM[problem]} The drafts made without it stand."
    if ready := view.session.count("concern", "ready"):
        yield "promoted", f"Candidates that have the evidence await a curator ({ready}). See the queue."


def _served(view: View, recalls: list[receipts.Receipt]) -> list[Served]:
    times: Counter[str] = Counter()
    outcomes: dict[str, Counter[Outcome]] = defaultdict(Counter)
    work = view.many(id for receipt in recalls for id in receipt.used_by)
    for receipt in recalls:
        ended = [work[id].state.outcome for id in receipt.used_by if id in work and work[id].lane not in (None, "past")]
        for id in {hit.id for hit in receipt.ranking if not hit.weak and hit.section != "pinned"}:
            times[id] += 1
            outcomes[id].update(filter(None, ended))
    most = view.many(id for id, _ in times.most_common(10))
    return [
        Served(**dict(reading.brief(view, node)), times=times[id], outcomes=outcomes[id]) for id, node in most.items()
    ]


def status(space: Space) -> Status:
    """What recent recalls served and what came of it, the counts at each stage, and what is stuck."""
    latest = (receipts.parse(row, with_text=False) for row in receipts.recent(space, None, SAMPLE))
    recalls = [receipt for receipt in latest if receipt.role != "reader"]
    with space.read() as view:
        counts = {kind: count for kind in KINDS if (count := view.session.count("kind", kind))}
        episodes = view.session.find("kind", "episode", view.head.seq + 1, SAMPLE, newest=True)
        return Status(
            records=counts,
            recalled=len(recalls),
            followed_up=sum(bool(each.used_by) for each in recalls),
            complaints=sum(bool(each.feedback) for each in recalls),
            reported=counts.get("episode", 0),
            waiting=sum(_distillable(node) and not node.state.distilled for node in episodes),
            distilled=bookmark(view).figures.get("drafted", 0),
            promoted=view.session.count("status", "promoted"),
            awaiting={concern: n for concern in CONCERNS if (n := view.session.count("concern", concern))},
            served=_served(view, recalls),
            stalled=[
                Stall(stage=stage, why=why) for stage, why in _stalls(view, recalls, episodes, sum(counts.values()))
            ],
        )
