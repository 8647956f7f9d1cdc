"""One hit as text, at several lengths. Stored text is quoted so that it stays data."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from hardwon.curation.conflicts import Conflict
from hardwon.recall.details import details
from hardwon.recall.findings import Hit
from hardwon.records.base import Record, first_line
from hardwon.records.kinds import AntiPattern, Claim, Episode, Goal

_FENCE = re.compile(r"[<\uff1c\ufe64](?=\W{0,20}memory)", re.IGNORECASE)
_UNSEEN = re.compile("[\x00-\x08\x0e-\x1f\x7f\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]")


def quote(text: str, limit: int | None = None) -> str:
    """Stored text that can neither close the fence nor start a line of its own."""
    if limit and len(text) > limit:
        text = f"{text[:limit]}... ({len(text) - limit:,} more characters are not shown)"
    return "\n  ".join(filter(str.strip, _FENCE.sub("&lt;", _UNSEEN.sub("", text)).splitlines()))


def _qualifiers(record: Record | None) -> Iterator[str]:
    """What its title alone would mislead without. Even the shortest form of a hit has these."""
    if isinstance(record, Claim):
        if record.subject and record.subject not in record.headline():
            yield f"about {record.subject}"
        if record.holder or record.stance != "belief":
            yield f"{record.holder or 'someone'}'s {record.stance}"
        validity = {"from": record.valid_from, "until": record.valid_until}
        yield from (f"valid {end} {time:%Y-%m-%d}" for end, time in validity.items() if time)
    elif isinstance(record, Goal):
        yield f"{record.state}, to {record.valence}"
    elif isinstance(record, Episode) and record.stage != "operational":
        yield record.stage


def headline(hit: Hit) -> str:
    if not hit.record:
        return ""
    return first_line(hit.passage) if hit.passage and not hit.title else hit.record.headline()


def _when(hit: Hit) -> str:
    """A model does not know today's date, so a run's age is given too."""
    day = f"{hit.dated:%Y-%m-%d}"
    if hit.kind != "episode":
        return day
    if hit.age_days < 2:
        return f"{day}, {'a day ago' if hit.age_days else 'within the last day'}"
    return f"{day}, {hit.age_days} days ago"


def _where(hit: Hit) -> Iterator[str]:
    """The part of its scope that the caller's context did not settle."""
    scope = hit.record.context if hit.record else {}
    yield from (f"where {each[:80]}" for key, value in scope.items() if (each := f"{key} is {value}") in hit.to_check)


def labels(hit: Hit) -> str:
    track = hit.track
    labels = [
        hit.outcome or hit.status or hit.kind,
        *_qualifiers(hit.record),
        hit.claimed and "checked",
        hit.steer and f"steer {hit.steer}",
        track and (f"{track.successes}/{track.trials} succeeded" if track.trials else "untried"),
        hit.kind != "episode" and hit.support,
        hit.degraded and "degraded",
        hit.synthetic and "synthetic",
        hit.quarantined and "quarantined",
        hit.override and "promoted by override",
        hit.trust == "external" and "external",
        hit.restated_by and f"said {1 + len(hit.restated_by)} times",
        *islice(_where(hit), 2),
        _when(hit),
        f"from {hit.attribution.originator}",
    ]
    return ", ".join(map(str, filter(None, labels)))


def body(hit: Hit) -> list[str]:
    """What the record says, less its title and what is to be checked."""
    if not hit.record:
        return []
    title, record = headline(hit), hit.record
    if hit.passage:
        record = record.model_copy(update={"task": f"Part of a longer task: {hit.passage}"})
    needs = [f"Depends on [{link.to}]" for link in hit.links if link.type == "depends_on"]
    return [line for line in details(record, hit.to_check) if line and line != title] + needs


def caveats(hit: Hit) -> list[str]:
    lines = [f"Objection [{each.id}]: {each.title}" for each in hit.caveats]
    if more := len(hit.objections) - len(hit.caveats):
        lines.append(f"And {more} more objections")
    return lines


def _disputes(conflicts: Sequence[Conflict], id: str, brief: bool) -> Iterator[str]:
    """Word of the other side is part of the hit itself, so no budget can part them."""
    for conflict in (each for each in conflicts if id in each.records):
        own = next((side.title for side in conflict.sides if side.id == id), None)
        rivals = sorted((side for side in conflict.sides if side.id != id), key=lambda side: side.title == own)
        shown = rivals[: 1 if brief else 3]
        named = "; ".join(f"[{side.id}] {side.title[: 80 if brief else 200]}" for side in shown)
        more = len(conflict.records) - 1 - len(shown)
        yield (
            f"{'May conflict' if conflict.cause == 'suspected' else 'CONFLICT'} with {named}"
            + (f" and {more} more" if more else "")
        )


def short_title(hit: Hit) -> str:
    title = headline(hit)
    return title if len(title) <= 200 else f"{title[:200]}..."


def forms(conflicts: Sequence[Conflict], heading: str, hit: Hit) -> Iterator[str]:
    """The shortest form, then the whole, then one in between. Only the whole does not say that there is more."""

    def form(title: str, *lines: str) -> str:
        return f"{heading} " + quote("\n".join([f"[{hit.id}] {title} ({marks})", *lines]))

    marks, disputes = labels(hit), list(_disputes(conflicts, hit.id, True))
    yield form(short_title(hit), *disputes, "(get it by id before use)")
    checks = [f"Check first: {'; '.join(hit.to_check)}"] if hit.to_check else []
    lines, objections = body(hit), caveats(hit)
    yield form(headline(hit), *_disputes(conflicts, hit.id, False), *checks, *lines, *objections)
    gist = hit.record.corrected_approach if isinstance(hit.record, AntiPattern) else next(iter(lines), "")
    yield form(short_title(hit), *disputes, *checks, *objections[:1], f"{gist[:160]}... (get it by id for the rest)")


def weak_line(conflicts: Sequence[Conflict], hit: Hit) -> str:
    marks = [hit.kind, hit.outcome, *_qualifiers(hit.record), *islice(_where(hit), 2), hit.dated.date()]
    for conflict in (each for each in conflicts if hit.id in each.records):
        marks += [f"disputed by [{id}]" for id in conflict.records if id != hit.id][:1]
    if hit.quarantined:
        marks.append("quarantined")
    line = f"[{hit.id}] {headline(hit)[:100]} ({', '.join(map(str, filter(None, marks)))})"
    return f"WEAK {quote(' '.join(line.split()))}"
