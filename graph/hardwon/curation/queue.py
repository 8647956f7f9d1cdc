"""What awaits a curator, most consequential first, with like items grouped for one decision."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from urllib.parse import urlsplit

from pydantic import Field

from hardwon.core import reading
from hardwon.curation import actions
from hardwon.curation.conflicts import Conflict, describe
from hardwon.ledger import Space, View, stamp
from hardwon.records.base import Model
from hardwon.records.kinds import PROCEDURAL
from hardwon.records.node import Node
from hardwon.records.views import Page, Stored
from hardwon.rules import conflicts, gate
from hardwon.rules.backing import Backing, backing

Passes = Callable[[str], bool]
"""Whether a record passes the gate."""
A_DAY = 20
GROUP = 500
SHOWN = 5
CONCERNS = {
    "degraded": ("It is promoted, and its recent outcomes have fallen", ["demote", "deprecate", "dismiss"]),
    "undermined": (
        "It rests on something that was retracted or deprecated, so recall holds it back",
        ["dismiss", "retract"],
    ),
    "objection": ("It is severe, so recall holds back the record that it is about", ["retract", "dismiss"]),
    "conflict": ("Records disagree", ["settle", "dismiss"]),
    "proposal": ("A revision would replace a record that is not its author's to replace", ["accept", "retract"]),
    "ready": ("It passes the gate", ["promote", "dismiss"]),
    "failing": ("The evidence says that it does not work", ["deprecate", "dismiss"]),
    "quarantined": ("It came from outside, and no agent can see it", ["release", "retract"]),
    "unfinished": ("It has the evidence, but fails another check of the gate", ["dismiss"]),
    "overdue": ("It is past its review date", ["dismiss", "deprecate"]),
    "wrong_credit": ("It credits someone other than its originator", ["dismiss", "retract"]),
    "restatement": ("It restates an earlier record, with no link", ["confirm", "merge", "dismiss"]),
    "suspicion": ("Records may contradict each other", ["dismiss", "settle"]),
    "surprise": ("It did not go as its author expected", ["dismiss"]),
}


class Item(Model):
    concern: str
    why: str
    ids: list[str] = Field(description=f"What one `decide` would act on: at most {GROUP}, and then the next come up.")
    actions: list[str]
    records: list[Stored] = Field(description=f"The first {SHOWN}, or a conflict's sides.")
    conflict: Conflict | None = None
    backing: dict[str, Backing] = Field(
        default={}, description="Who stands behind each method and anti-pattern in `records`."
    )
    more: bool = Field(default=False, description="More records have this concern than one queue lists.")
    position: int = Field(description="The end of the ledger. Pass it to `decide` as `seen`.")


def _waiting(view: View, concern: str, passes: Passes) -> Iterator[Node]:
    now = stamp()
    if concern == "overdue":
        found = (node for node in view.find("dated", "review") if actions.is_overdue(node))
    elif concern == "objection":  # an earlier release did not index these under their concern
        found = (node for node in view.find("kind", "objection") if node.concern == concern)
    elif concern in ("ready", "unfinished"):
        found = (n for n in view.find("concern", "ready") if passes(n.id) == (concern == "ready"))
    else:
        raised = conflicts.with_members(view, view.find("concern", concern, page=GROUP))
        found = (n for n in raised if n.kind != "conflict" or conflicts.sides(view, n))
    return (node for node in found if node.state.snoozed_until <= now)


def _weight(node: Node) -> float:
    state = node.state
    return float(node.track.attempts + len(state.members) + (state.surprise or 0))


def _source(view: View, node: Node) -> str:
    """Where quarantined text came from: its site or file, else the actor who brought it."""
    root = view[node.state.origin] if not node.targets("cites") else node
    uris = [source.uri for source in root.record.provenance.sources]
    return (
        (urlsplit(uris[0]).netloc if "://" in uris[0] and "[" not in uris[0] else uris[0])
        if uris
        else view.name(node.state.author)
    )


def _item(view: View, concern: str, nodes: list[Node], detail: str = "") -> Item:
    why, actions = CONCERNS[concern]
    conflict = describe(view, nodes[0]) if nodes[0].kind == "conflict" else None
    shown = [*islice(view.many(side.id for side in conflict.sides).values() if conflict else nodes, SHOWN)]
    if concern == "unfinished" and len(nodes) == 1:
        detail = "; ".join(check.detail for check in gate.evaluate(view, nodes[0]).checks if not check.passed)
    return Item(
        concern=concern,
        why=f"{why}: {detail}" if detail else why,
        ids=[node.id for node in nodes],
        actions=[*(action for action in actions if action != "settle" or len(nodes) == 1), "snooze"],
        records=[reading.present(view, node, reveal=True) for node in shown],
        backing={node.id: backing(view, node) for node in shown if node.kind in PROCEDURAL},
        position=view.head.seq,
        conflict=conflict if len(nodes) == 1 else None,
    )


def _groups(view: View, concern: str, waiting: list[Node]) -> list[tuple[list[Node], str]]:
    """What could each be a decision of its own, weightiest first, and what sets it apart."""
    nodes = sorted(waiting[:GROUP], key=lambda node: -_weight(node))
    if concern != "quarantined":
        return [([node], "") for node in nodes]
    by_source: dict[str, list[Node]] = {}
    for node in nodes:
        by_source.setdefault(_source(view, node), []).append(node)
    return sorted(((group, source) for source, group in by_source.items()), key=lambda each: -len(each[0]))


def _items(view: View, waiting: dict[str, list[tuple[list[Node], str]]]) -> Iterator[Item]:
    """A concern's weightiest come one by one, as many as a day allows, and the rest as one item."""
    places = next(n for n in range(A_DAY, 0, -1) if sum(min(n, len(groups)) for groups in waiting.values()) <= A_DAY)
    for concern, groups in waiting.items():
        routine = list(CONCERNS).index(concern) > list(CONCERNS).index("quarantined") and len(groups) > 3
        singly = 0 if routine else len(groups) if len(groups) <= places else places - 1
        yield from (_item(view, concern, *group) for group in groups[:singly])
        if rest := [node for nodes, _ in groups[singly:] for node in nodes]:
            yield _item(view, concern, rest)


def queue(space: Space) -> Page[Item]:
    """All that awaits a decision, most consequential first, in at most twenty items."""
    with space.read() as view:
        passes = cache(lambda id: gate.evaluate(view, view[id]).passed)
        waiting = {concern: list(islice(_waiting(view, concern, passes), GROUP + 1)) for concern in CONCERNS}
        items = _items(view, {concern: _groups(view, concern, nodes) for concern, nodes in waiting.items()})
        return Page[Item](
            items=[item.model_copy(update={"more": len(waiting[item.concern]) > GROUP}) for item in items]
        )
