"""Finding conflicts as records are written. The store never picks a winner."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, islice
from typing import Literal

from hardwon.ledger import Change, View
from hardwon.records.base import SYSTEM_PREFIX, Record
from hardwon.records.conditions import canonical, differing
from hardwon.records.kinds import Claim
from hardwon.records.node import Node, once_per_node
from hardwon.records.state import Dispute, Reception, Standing

Cause = Literal["declared", "challenge", "value", "warning", "fork", "suspected"]
_SCOPE = ("context", "valid_from", "valid_until", "stance", "holder")
_NEGATIONS = {"not", "no", "never", "cannot", "without", "none", "nobody", "nothing", "neither"}
_FILLERS = {"do", "does", "did", "a", "an", "the", "can", "will", "always", "with", "any", "is", "are"}
_NUMBERS = set("one two three four five six seven eight nine ten twelve twenty hundred".split())
_NAMING = set("version v release step node host server shard ticket issue order room run case item number #".split())


def sides(view: View, conflict: Node) -> list[Node]:
    """The records that an open conflict sets against each other now. With fewer than two, it is dormant."""
    if conflict.state.resolution:
        return []
    live = [node for node in view.many(conflict.state.members).values() if node.live]
    return sorted(live, key=lambda node: node.seq) if len(live) > 1 else []


def with_members(view: View, nodes: Iterable[Node]) -> Iterator[Node]:
    """The same nodes. The members of the conflicts among them are fetched a batch at a time, not one by one."""
    for batch in batched(nodes, 100):
        view.many(member for node in batch for member in node.state.members)
        yield from batch


def open_conflicts(view: View, nodes: Iterable[Node]) -> list[Node]:
    conflicts = view.many(id for node in nodes for id, is_open in node.state.conflicts.items() if is_open)
    return [conflict for conflict in with_members(view, conflicts.values()) if sides(view, conflict)]


def join(change: Change, conflict: str, members: Iterable[str]) -> None:
    members = [id for id in members if id not in change[conflict].state.members]
    change.update(conflict, "joined", Dispute(members=dict.fromkeys(members, True)))
    for id in members:
        change.update(id, "conflicted", Reception(conflicts={conflict: True}))


def raise_conflict(change: Change, cause: Cause, members: list[str], after: Sequence[str] = ()) -> None:
    """Open one, unless these records have had it before. It opens again only `after` rulings that no longer hold."""
    id = f"{SYSTEM_PREFIX}conflict:{change.key(cause, sorted(members), *sorted(after))[:12]}"
    if not change.get(id):
        change.create(id, "conflict", {}, Dispute(cause=cause, members=dict.fromkeys(members, True)))
        for member in members:
            change.update(member, "conflicted", Reception(conflicts={id: True}))


def gather(change: Change, cause: Cause, members: list[str]) -> None:
    """Join the open conflict of this cause that any of them is in, or open one."""
    marks = (node.state.conflicts for node in change.many(members).values())
    known = change.many(id for each in marks for id, is_open in each.items() if is_open)
    if running := next((conflict for conflict in known.values() if conflict.state.cause == cause), None):
        join(change, running.id, members)
    else:
        raise_conflict(change, cause, members)


def claim_family(view: View, record: Record) -> str | None:
    if isinstance(record, Claim) and record.subject and record.attribute and record.value is not None:
        return view.key("claim", canonical(record.subject), canonical(record.attribute))
    return None


def overlap(one: Record, other: Record) -> bool:
    """Could both apply at once? Not with different contexts, times, holders or stances."""
    if differing(one.context, other.context):
        return False
    if not (isinstance(one, Claim) and isinstance(other, Claim)):
        return True
    apart = any(
        a.valid_until and b.valid_from and a.valid_until <= b.valid_from for a, b in ((one, other), (other, one))
    )
    return not apart and one.stance == other.stance and (one.stance == "belief" or one.holder == other.holder)


def _value(node: Node) -> str:
    return canonical(node.content.get("value"))


@once_per_node
def stand(node: Node) -> str:
    """What a record says in a conflict. Claims with one value take one stand."""
    return _value(node) if node.kind == "claim" and "family" in node.keys else node.id


def opposed(conflict: Node, one: Node, other: Node) -> bool:
    if conflict.state.cause == "value":
        return stand(one) != stand(other) and overlap(one.record, other.record)
    return one.id != other.id


def _covering(change: Change, node: Node) -> Node | None:
    """The open conflict that already holds all of a new claim's rivals, so that they need not be read again."""
    newest = list(islice(change.find("family", node.keys["family"], page=2, newest=True), 2))
    if newest[0].id != node.id or not newest[1:] or not (last := newest[1]).live or _value(last) == _value(node):
        return None
    if any(last.content.get(name) != node.content.get(name) for name in _SCOPE):
        return None
    marked = change.many(last.state.conflicts).values()
    return next((each for each in marked if each.state.covers == last.id and not each.state.resolution), None)


def compare_values(change: Change, node: Node) -> None:
    """Claims that disagree on one attribute share one conflict, however many they are."""
    if running := _covering(change, node):
        join(change, running.id, [node.id])
        change.update(running.id, "joined", Dispute(covers=node.id))
        return
    peers = [n for n in change.find("family", node.keys["family"]) if n.live and overlap(node.record, n.record)]
    rivals = [n for n in peers if _value(n) != _value(node)]
    known = change.many(id for rival in rivals for id in rival.state.conflicts)
    disputes = [conflict for conflict in known.values() if conflict.state.cause == "value"]
    for scoped in (each for each in disputes if each.state.resolution == "scope" and node.id in each.state.members):
        rivals = [rival for rival in rivals if rival.id not in scoped.state.members]  # each is about to be replaced
    overturned = []
    for settled in (conflict for conflict in disputes if conflict.state.resolution in ("keep", "dismiss")):
        members = change.many(settled.state.members)
        alike = [member for member in members.values() if _value(member) == _value(node)]
        if alike and any(each.state.reinstated_at >= settled.position for each in [node, *alike]):
            overturned.append(settled.id)
        elif alike:
            rivals = [rival for rival in rivals if rival.id not in members]
            kept = members.get(settled.state.kept or "")
            if kept and kept.live and _value(kept) != _value(node):  # the curator has ruled on this value
                change.update(node.id, "overruled", Standing(status="deprecated", replacement=kept.id))
                return
    ids = [node.id, *(rival.id for rival in rivals)]
    running = next((c for c in disputes if not c.state.resolution and c.state.members.keys() & ids), None)
    if rivals and running:
        join(change, running.id, ids)
        if all(change[peer.id].state.conflicts.keys() == {running.id} for peer in peers):
            change.update(running.id, "joined", Dispute(covers=node.id))
    elif rivals:
        raise_conflict(change, "value", ids, overturned)


def statement(record: Record) -> str:
    return record.text or record.title or record.body()


def _tokens(text: str) -> list[str]:
    text = re.sub(r"\b(?:can|won)['’]t\b", "not", text.casefold())
    return re.findall(r"\w+(?:[-.,:/]\w+)*|#", re.sub(r"n['’]t\b", " not", text))


def _is_quantity(token: str) -> bool:
    return token in _NUMBERS or bool(re.fullmatch(r"\d[\d,]*(\.\d+)?[a-z]{0,3}", token))


def seem_to_contradict(one: str, other: str) -> bool:
    """Near-identical statements that differ only in a negation, or in one quantity."""
    a, b = ([token for token in _tokens(text) if token not in _FILLERS] for text in (one, other))
    plain_a, plain_b = ([token.removesuffix("s") for token in tokens if token not in _NEGATIONS] for tokens in (a, b))
    if plain_a == plain_b:
        return len(plain_a) > 1 and (len(a) - len(b)) % 2 == 1
    if len(a) != len(b) or len(a) < 3:
        return False
    start, *others = (place for place in range(len(a)) if a[place] != b[place])
    if others or not (_is_quantity(a[start]) and _is_quantity(b[start])):
        return False
    # In "Server 3 is down" the number names the subject, so "Server 4 is down" is about something else.
    names_subject = start > 0 and (
        a[start - 1] in _NAMING or bool(re.match(rf"\W*\w+ {re.escape(a[start])} (is|are|has|was)\b", one.casefold()))
    )
    return not names_subject and a[start].replace(",", "") != b[start].replace(",", "")


def suspect(change: Change, node: Node, others: Iterable[Node]) -> None:
    others = [
        o for o in others if o.id != node.id and o.live and overlap(node.record, o.record) and not _compared(node, o)
    ]
    if others:
        gather(change, "suspected", [node.id, *(other.id for other in others)])


def _compared(one: Node, other: Node) -> bool:
    """Claims with subjects and values are compared by those, and records already in a conflict need no suspicion."""
    shared = one.state.conflicts.keys() & other.state.conflicts.keys()
    subjects = {canonical(subject) for node in (one, other) if (subject := node.content.get("subject"))}
    return bool(shared) or len(subjects) > 1 or ("family" in one.keys and "family" in other.keys)
