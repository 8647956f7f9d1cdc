"""Responses for people at a terminal."""

import re
from collections.abc import Iterator
from functools import singledispatch
from typing import Any

import click
from hardwon import Hit, Packet, Stored
from hardwon.admin.auth import NewToken
from hardwon.admin.erasure import Erasure
from hardwon.consolidation.flow import Status
from hardwon.core.decisions import Decision
from hardwon.curation.conflicts import Conflict
from hardwon.curation.queue import Item
from hardwon.curation.retraction import Retraction
from hardwon.evidence.effects import Effect
from hardwon.evidence.verdicts import Reporter
from hardwon.exchange.options import Imported, Rows, Synced
from hardwon.provenance.envelopes import Envelope
from hardwon.provenance.history import History, LedgerEvent
from hardwon.provenance.impact import Impact
from hardwon.provenance.lineage import Lineage
from hardwon.recall import showing
from hardwon.recall.checking import Warnings
from hardwon.records.views import Brief, Page
from hardwon.rules.gate import Gate

from hardwon_api import outline

_MARKS = ("pinned", "quarantined", "retracted", "proposal", "degraded", "blocked")
_UNDO = "To take it back: hardwon undo {} --reason ..."
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Stored text must not drive the terminal."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def show(response: Any, as_json: bool = False) -> None:
    if as_json:
        click.echo(response.model_dump_json())
        return
    if isinstance(response, Imported):
        for line in [*response.notes, *(f"Left out {each}." for each in response.left_out), *response.problems]:
            click.echo(printable(line), err=True)
    if isinstance(response, Synced):
        for line in [*response.notes, *response.problems]:
            click.echo(printable(line), err=True)
    if isinstance(response, Stored):
        remarks(response)
    for line in lines(response):
        click.secho(printable(line), bold=line.isupper() or None)


def remarks(stored: Stored) -> None:
    if stored.masked:
        click.echo(f"A credential is masked in: {', '.join(stored.masked)}.", err=True)
    if stored.near_twin:
        click.echo(printable(f"It says nearly the same as {_brief(stored.near_twin)}"), err=True)


def _clip(text: str, length: int = 110) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else f"{text[: length - 3]}..."


def row(stored: Stored) -> str:
    title = _clip(stored.record.headline()) if stored.record else "(withheld)"
    marks = [mark for mark in _MARKS if getattr(stored, mark)]
    if stored.superseded_by:
        marks.append("superseded")
    standing = ", ".join([stored.status or stored.outcome or stored.validation_state, *marks])
    return printable(f"{stored.id}  {title}  [{stored.kind}, {standing}]")


def _brief(brief: Brief) -> str:
    return f"{brief.id}  {_clip(brief.title, 90) or '(withheld)'}  [{brief.author}, {brief.standing}]"


def _counted(heading: str, items: list[str]) -> list[str]:
    return [f"{heading}: {len(items)}", *(f"  {item}" for item in items)]


@singledispatch
def lines(response: Any) -> Iterator[str]:
    yield from response.splitlines() if isinstance(response, str) else outline.lines(outline.plain(response))


@lines.register(Page)
def _page(page: Page[Any]) -> Iterator[str]:
    for item in page:
        if type(item) is Stored or isinstance(item, Brief):
            yield row(item) if isinstance(item, Stored) else _brief(item)
        else:
            yield from lines(item)
            if lines.dispatch(type(item)) is lines.dispatch(object):  # an outline takes several lines
                yield ""
    if not page:
        yield "None."
    elif page.cursor:
        yield f"For more: --after {page.cursor}"
    elif isinstance(page, Warnings) and page.more:
        yield "It resembles more known failures. Raise --limit to see them."


@lines.register
def _hit(hit: Hit) -> Iterator[str]:
    yield f"  {hit.score:.2f}  {hit.id}: {_clip(showing.headline(hit))}{'  (weak)' if hit.fit == 'weak' else ''}"
    if hit.fit == "weak":
        return
    yield f"        {showing.labels(hit)}"
    details = [_clip(line) for line in showing.body(hit)]
    notes = [f"Check first: {'; '.join(hit.to_check)}"] if hit.to_check else []
    notes += map(_clip, showing.caveats(hit))
    if len(details) > 5:
        details[5:] = ["..."]
    yield from (f"        {line}" for line in [*details, *notes])


@lines.register
def _conflict(conflict: Conflict) -> Iterator[str]:
    yield f"  {conflict.id} ({conflict.cause}, {conflict.resolution or 'open'}, {len(conflict.records)} sides)"
    yield from (f"        {_brief(side)}" for side in conflict.sides)


@lines.register
def _packet(packet: Packet) -> Iterator[str]:
    for name in ("pinned", "methods", "warnings", "episodes", "knowledge", "conflicts"):
        yield from (
            [name.upper(), *(line for each in section for line in lines(each))]
            if (section := getattr(packet, name))
            else []
        )
    if packet.omitted:
        yield "HELD BACK"
    for each in packet.omitted:
        yield f"  {each.id}: {each.reason} {each.detail}".rstrip() + (
            f", use {each.replacement}" if each.replacement else ""
        )
    assessment = packet.assessment
    unknown = f", {assessment.unknown}" if assessment.unknown else ""
    yield from [
        "ASSESSMENT",
        f"  confidence {assessment.confidence:.2f}{unknown}. {assessment.next_action}",
    ]
    yield from (f"  {line}" for line in [*assessment.missing_evidence, *packet.notes, packet.receipt])


@lines.register
def _status(status: Status) -> Iterator[str]:
    yield f"Records: {', '.join(f'{count} {kind}' for kind, count in status.records.items()) or 'none'}"
    yield f"Recent recalls: {status.recalled}. With an episode: {status.followed_up}."
    yield f"With feedback: {status.complaints}."
    yield f"Episodes: {status.reported}. Waiting for more like them: {status.waiting}."
    yield f"Drafts: {status.distilled}. Promoted: {status.promoted}."
    if status.served:
        yield "SERVED, AND WHAT CAME OF IT"
    for each in status.served:
        outcomes = ", ".join(f"{count} {outcome}" for outcome, count in each.outcomes.items()) or "no episode followed"
        yield f"  {each.times:>3} x  {each.id}  {_clip(each.title, 60)}: {outcomes}"
    if status.awaiting:
        yield f"In `hardwon queue`: {', '.join(f'{count} {concern}' for concern, count in status.awaiting.items())}"
    yield from (f"Stuck at {each.stage}: {each.why}" for each in status.stalled)


@lines.register
def _effect(effect: Effect) -> Iterator[str]:
    yield f"{effect.id}  {_clip(effect.title, 70)}: {effect.verdict.replace('_', ' ')}"
    yield f"  By lot: {effect.by_lot or 'nothing to compare yet. Set the policy `holdout` for a fair comparison.'}"
    if effect.like_tasks:
        yield f"  On like tasks, which may only show where it is chosen: {effect.like_tasks}"
    if effect.used_anyway:
        yield f"  It was followed in {effect.used_anyway} runs from which it was held back."


@lines.register
def _reporter(reporter: Reporter) -> Iterator[str]:
    false = f" Successes that were none: {reporter.false_successes}." if reporter.false_successes else ""
    yield f"{reporter.actor}: {reporter.borne_out} of {reporter.checked} checked reports were borne out.{false}"


@lines.register
def _gate(gate: Gate) -> Iterator[str]:
    verdict = "passes the gate" if gate.passed else "does not pass the gate"
    yield f"{gate.id} {verdict}{', and amplifies its baseline' if gate.amplifies else ''}."
    yield from (f"  {'pass' if check.passed else 'FAIL'}  {check.name}: {check.detail}" for check in gate.checks)
    if gate.backing:
        yield str(gate.backing)


@lines.register
def _lineage(lineage: Lineage) -> Iterator[str]:
    fragment = _clip(lineage.fragment, 400) or "(withheld)"
    yield f"First said by {lineage.originator}{' (asserted)' if lineage.asserted else ''}: {fragment}"
    depths: dict[str, int] = {}
    for hop in lineage.chain:
        depth = depths[hop.id] = 1 + max((depths[parent] for parent in hop.parents), default=-1)
        facts = {
            "asserted:": hop.asserted_author,
            "via": hop.model,
            "moved": hop.distance and f"{hop.distance:.2f}",
            "merges": ", ".join(hop.parents) if len(hop.parents) > 1 else "",
            "checked by": ", ".join(hop.checked_by),
        }
        known = ", ".join(f"{name} {fact}" for name, fact in facts.items() if fact)
        yield f"{'  ' * min(depth, 12)}{'└ ' if depth else ''}{_brief(hop)} {known}".rstrip()
    yield from (f"Drift: {each.id} {each.detail}" for each in lineage.drift)


@lines.register
def _item(item: Item) -> Iterator[str]:
    yield f"{item.concern}: {item.why}. Choose: {', '.join(item.actions)}."
    if item.conflict:
        yield from lines(item.conflict)
    for stored in [] if item.conflict else item.records:
        yield f"  {row(stored)}"
        if (backing := item.backing.get(stored.id)) and backing.outcomes:
            yield f"    {backing}"
    if item.more:
        yield "  More of these are waiting, and come up once these are decided."
    if len(item.ids) > len(item.records):
        yield f"  {len(item.ids)} in all; --json lists their ids"


@lines.register
def _event(event: LedgerEvent) -> Iterator[str]:
    reason = f": {event.reason} ({event.decision})" if event.decision else ""
    yield f"{event.seq:>6}  {event.at:%Y-%m-%d %H:%M}  {event.subject} {event.type} by {event.actor}{reason}"


@lines.register
def _history(history: History) -> Iterator[str]:
    yield from (f"v{stored.version}  {row(stored)}" for stored in history.versions)
    yield from (line for event in history.events for line in lines(event))


@lines.register
def _decision(decision: Decision) -> Iterator[str]:
    if decision.id:
        yield f"{decision.action.capitalize()}. {_UNDO.format(decision.id)}"
    else:
        yield "These have that outcome already." if decision.records else "No episode went into that commit."
    yield from (f"  {_brief(each)}" for each in decision.records)


@lines.register
def _impact(impact: Impact) -> Iterator[str]:
    for heading, briefs in {
        "Rests on it": impact.records,
        "Promotions that counted it": impact.promotions,
        "Written in the same runs": impact.same_run,
    }.items():
        yield from _counted(heading, [_brief(each) for each in briefs])
    yield from _counted("Recalls that served it", [f"{each.id}  {each.actor}" for each in impact.receipts])
    if isinstance(impact, Retraction):
        yield from _counted(
            "Nothing was changed. It would retract" if impact.dry_run else "Retracted", impact.retracted
        )
        if impact.decision:
            yield _UNDO.format(impact.decision)


@lines.register
def _erasure(erasure: Erasure) -> Iterator[str]:
    yield from _counted("Nothing was changed. It would erase" if erasure.dry_run else "Erased", erasure.erased)
    yield f"Receipts {'that would be ' if erasure.dry_run else ''}stripped of their text: {erasure.receipts}"
    yield from (f"Out of reach: {each}" for each in erasure.out_of_reach)


@lines.register
def _imported(result: Imported) -> Iterator[str]:
    counts = (
        f"{result.added} added, {result.revised} revised, {result.unchanged} unchanged, {len(result.problems)} invalid"
    )
    if result.left_out:
        counts += f", {len(result.left_out)} left out"
    if result.masked:
        counts += f". Credentials were masked in {result.masked}"
    yield f"Dry run, nothing written: {counts}." if result.dry_run else f"{counts}."


@lines.register
def _synced(result: Synced) -> Iterator[str]:
    erased = f" {result.erased} records were erased here, as they were elsewhere." if result.erased else ""
    yield f"{result.received} received, {result.written} files written, {result.blanked} blanked.{erased}"
    if result.written or result.blanked:
        yield "Commit the folder to share them."


@lines.register
def _table(table: Rows) -> Iterator[str]:
    yield "\t".join(table.columns)
    yield from ("\t".join(" ".join((cell or "").split()) for cell in cells) for cells in table.rows)


lines.register(Envelope, lambda envelope: iter([envelope.to_text()]))
lines.register(NewToken, lambda token: iter([token.token]))
