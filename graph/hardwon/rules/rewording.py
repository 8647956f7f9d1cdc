"""Whether a new version says what its parent said. If it does, it keeps the parent's evidence and standing."""

import re
from typing import Any

from hardwon.ledger import Change, View
from hardwon.records.base import Record
from hardwon.records.conditions import differing
from hardwon.records.node import Node
from hardwon.records.state import Evidence, Reception, Review, Standing, Versions
from hardwon.records.stored import content_of

_ABOUT_IT = ("tags", "metadata", "review_by", "occurred_at", "provenance", "links", "context")
_LINKS_THAT_SAY = ("depends_on", "warns_against", "supports")
_PUNCTUATION = re.compile(r"(?<=[^\W_])[.,;:!](?=\s|$)")
_FULL_STOP = re.compile(r"(?<=[^\W_])\.$")


def _meaning(name: str, value: Any) -> Any:
    """A title may change its case and punctuation. Other text may be a command, so only its ending may."""
    if isinstance(value, list):
        return [_meaning(name, each) for each in value]
    if name == "title":
        return [word.casefold() if word.isalpha() else word for word in _PUNCTUATION.sub("", value).split()]
    if isinstance(value, str) and name != "value":
        return [_FULL_STOP.sub("", line.rstrip()) for line in value.strip().splitlines() if line.strip()]
    return repr(value) if isinstance(value, bool) else value  # True is not 1


def _said(record: Record) -> dict[str, Any]:
    content = {name: _meaning(name, value) for name, value in content_of(record).items() if name not in _ABOUT_IT}
    links = {type_: set(record.targets(type_)) for type_ in _LINKS_THAT_SAY}
    return content | links | {"kind": record.kind, "synthetic": record.provenance.synthetic}


def says_the_same(parent: Record, later: Record) -> bool:
    """It may hold in fewer places than its parent, but not in more."""
    is_within = parent.context.keys() <= later.context.keys() and not differing(parent.context, later.context)
    return parent.kind != "episode" and is_within and _said(parent) == _said(later)


def earlier(view: View, id: str) -> list[str]:
    """This version, and those before it whose evidence it keeps."""
    ids = [id]
    while parent := view[ids[-1]].state.rewords:
        ids.append(parent)
    return ids


def with_later(view: View, nodes: list[Node]) -> list[Node]:
    """These versions, and the later ones for which their evidence counts too."""
    found = {node.id: node for node in nodes}
    while nodes := list(view.many(id for node in nodes for id in node.state.reworded_as if id not in found).values()):
        found |= {node.id: node for node in nodes}
    return list(found.values())


def hand_down_evidence(change: Change, node: Node) -> None:
    parent = change.update(node.state.rewords or "", "inherited", Versions(reworded_as={node.id: True})).state
    change.update(node.id, "inherited", Reception(corroborations=parent.corroborations, renewed_at=parent.renewed_at))


def hand_down_standing(change: Change, node: Node) -> None:
    """Once it has taken its parent's place, unless a curator has ruled on it."""
    own = node.state
    if not own.rewords or own.promoted_at or own.crystallized or own.status == "deprecated":
        return
    parent = change[own.rewords].state
    if len(parent.successors) > 1:  # what has been learned since is with its rival
        return
    standing = Standing(
        status=parent.status,
        crystallized=parent.crystallized,
        override=parent.override,
        promoted_at=parent.promoted_at,
        shown=parent.shown,
        replacement=parent.replacement,
    )

    change.update(node.id, "inherited", standing, Review(declined=parent.declined), Evidence(degraded=parent.degraded))
