"""Which records leave a store, and in what form. Tool output, receipts and quarantined text never do."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, cast

from hardwon.exchange.formats import rule_files
from hardwon.exchange.sharing.entries import Marks, SharedRecord
from hardwon.ledger import View, digest
from hardwon.records.node import Node
from hardwon.rules import pitfall_keys, tracks

_SHARED = ("method", "anti_pattern", "claim")
_OF_AN_OUTCOME = ("outcome", "stage", "occurred_at", "links")
_OF_A_RUN = (
    *_OF_AN_OUTCOME,
    *("type", "title", "task", "task_class", "trajectory", "diagnosis", "context", "tags", "cost", "metrics"),
    *("judgment", "branch", "commit", "changes", "provenance"),
)
_OF_A_DECISION = (*_OF_A_RUN, "text", "rationale")
_AT_BIRTH = ("status", "crystallized", "pinned", "retracted", "proposal", "drafted", "written_up", "corroborates")


def _may_leave(node: Node) -> bool:
    """A trace holds what tools said, and a lacuna what readers asked. A pitfall is a fact about one machine."""
    is_personal = "person" in node.content.get("context", ()) and "holder" in node.content  # as told to `ask`
    if is_personal or not node.lane or node.kind in ("trace", "lacuna") or pitfall_keys.is_pitfall(node):
        return False
    return node.kind == "episode" or not node.state.quarantined


def _is_in_git_already(node: Node) -> bool:
    return node.kind == "claim" and any(rule_files.is_rule_file(Path(s.uri)) for s in node.record.provenance.sources)


def _bears_on_shared(node: Node) -> bool:
    """A run with an outcome, an objection or a corroboration."""
    is_trial = node.kind == "episode" and node.state.outcome != "unknown"
    return is_trial or node.kind == "objection" or bool(node.state.corroborates)


def _needs(node: Node) -> list[str]:
    """An episode that completes another leaves without it."""
    own = (link.to for link in node.record.links if (node.kind, link.type) != ("episode", "supersedes"))
    return [*own, *node.targets("derived_from"), *filter(None, [node.content.get("baseline"), node.state.replacement])]


def _with_needs(view: View, chosen: dict[str, Node], more: Iterable[Node]) -> None:
    while fresh := {node.id: node for node in more if node.id not in chosen and _may_leave(node)}:
        chosen |= fresh
        more = view.many(id for node in fresh.values() for id in _needs(node)).values()


def choose(view: View, shared: Collection[str]) -> dict[str, Node]:
    """What was shared before, all that stands of the shared kinds, what bears on those, and all that they link to."""
    chosen = view.many(shared)
    standing = [node for kind in _SHARED for node in view.find("kind", kind) if not _is_in_git_already(node)]
    standing += [n for n in view.find("kind", "episode") if n.content.get("type") == "decision" and n.live]
    _with_needs(view, chosen, [node for node in standing if not node.state.retracted])
    bearing = view.pointing_at(chosen, "used", "about", "supports")
    is_about = (n for n in bearing if n.kind != "episode" or n.state.corroborates or chosen.keys() & n.targets("used"))
    _with_needs(view, chosen, [node for node in is_about if _bears_on_shared(node) and not node.state.retracted])
    return chosen


def _of_an_episode(node: Node) -> dict[str, Any]:
    """A quarantined one counts as a trial, so its outcome leaves with a digest in place of its task."""
    if node.state.quarantined:
        kept = {name: value for name, value in node.written.items() if name in _OF_AN_OUTCOME}
        made_up = {"provenance": {"synthetic": True}} if node.record.provenance.synthetic else {}
        return kept | made_up | {"task": f"(withheld {digest('', tracks.occasion(node)[0])[:8]})"}
    is_a_run = node.written.get("type", "run") == "run" and bool(node.written.get("task"))
    kept = {name: value for name, value in node.written.items() if name in (_OF_A_RUN if is_a_run else _OF_A_DECISION)}
    actions = tracks.episode_of(node).attempted()
    return kept | ({"actions": actions} if actions else {})


def _source(source: dict[str, Any]) -> dict[str, Any]:
    """Where a file lies on this machine is of no use on another."""
    uri = source["uri"]
    return source | {"uri": "/".join(["file://", *uri.split("/")[-2:]])} if uri.startswith("file:") else source


def _content(node: Node, refs: Mapping[str, str]) -> dict[str, Any]:
    content = _of_an_episode(node) if node.kind == "episode" else dict(node.written)
    declared = {key: each for key, each in content.pop("provenance", {}).items() if key != "tool_invocations"}
    if "sources" in declared:
        declared["sources"] = [*map(_source, declared["sources"])]
    links = [(link["type"], link["to"]) for link in content.pop("links", ())]
    links += [("derived_from", id) for id in node.targets("derived_from")]
    leaving = [
        {"type": type_, "to": refs[to]}
        for type_, to in dict.fromkeys(links)
        if to in refs and (node.kind, type_) != ("episode", "supersedes")
    ]
    baseline = refs.get(content.pop("baseline", "")) if node.kind == "method" else None
    rest = {"baseline": baseline, "links": leaving, "provenance": declared}
    return content | {name: value for name, value in rest.items() if value}


def entry(view: View, node: Node, first_patch: dict[str, Any], refs: Mapping[str, str]) -> SharedRecord:
    """With the state that it was born with. What was decided since goes in entries of its own."""
    state = node.state
    marks = {name: first_patch.get(name) for name in _AT_BIRTH}
    marks["corroborates"] = refs.get(marks["corroborates"] or "")
    marks["status"] = None if marks["status"] == "candidate" else marks["status"]
    marks["reworded"] = bool(state.rewords)
    marks["external"] = state.external and not state.quarantined
    marks["access"] = None if state.access == "indirect" else state.access
    if node.kind == "episode":
        marks |= {"day": tracks.occasion(node)[1], "receipted": tracks.has_receipt(node)}
    return SharedRecord(
        record=refs[node.id],
        kind=cast("Any", node.kind),
        author=view.name(state.author),
        written=datetime.fromisoformat(state.written_at or state.recorded_at),
        marks=cast("Marks", {name: value for name, value in marks.items() if value}),
        content=_content(node, refs),
    )
