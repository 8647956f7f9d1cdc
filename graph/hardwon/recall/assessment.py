"""How far a packet can be relied on and, where the space does not know, in which way."""

from collections.abc import Iterator
from math import exp

from hardwon.curation.conflicts import Conflict
from hardwon.recall.findings import Assessment, Hit, Unknown
from hardwon.recall.selection import Selection
from hardwon.recall.weights import CONFIDENCE
from hardwon.records.kinds import Lacuna


def _rivals_match(matches: list[float]) -> float:
    rivals = sorted(matches, reverse=True)[1 : 1 + CONFIDENCE.rivals]
    rivals += [0.0] * (CONFIDENCE.rivals - len(rivals))
    return sum(min(max(match, CONFIDENCE.least_rival), CONFIDENCE.greatest_rival) for match in rivals) / len(rivals)


def confidence(chosen: Selection, best: Hit | None) -> float:
    """A logistic curve over the best match and its lead on the next nine. docs/benchmarks.md has its calibration."""
    for name, section in chosen.sections.items():
        for each in (each for each in section if best and each.node.id == best.id):
            logit = (
                CONFIDENCE.bias
                + CONFIDENCE.best_match * each.match
                + CONFIDENCE.rivals_match * _rivals_match(chosen.matches[name])
                + CONFIDENCE.learned_share * chosen.learned_share
            )
            return round(1 / (1 + exp(-logit)), 3)
    return 0.0


def _missing(best: Hit | None, knowledge: list[Hit]) -> Iterator[str]:
    if best and best.track and not best.track.trials:
        yield f"{best.id} has never been tried in operation"
    elif best and best.track and not best.track.checked:
        yield f"no outcome of {best.id} was checked against ground truth"
    yield from (f"not checked: {condition}" for condition in (best.to_check if best else ()))
    for hit in knowledge:
        if isinstance(hit.record, Lacuna):
            yield f"known gap {hit.id}: {hit.record.missing or hit.record.headline()}"


def _verdict(
    best: Hit | None, sure: float, gap: Lacuna | None, conflicts: list[Conflict], chosen: Selection
) -> tuple[Unknown | None, str]:
    if best and any(best.id in each.records and each.cause != "suspected" for each in conflicts):
        return (
            "conflicting",
            "Sources disagree. Check which side holds in your case before acting, and report what you find.",
        )
    if sure < CONFIDENCE.unsure and (chosen.omitted or chosen.filtered):
        return (
            "not_retrieved",
            "Matches exist, but were held back or filtered out. See why, and change the context or filters.",
        )
    if gap and (sure < 0.5 or (best and best.support == "speculative")):
        return "no_evidence", "This is a known gap. Find out first-hand, and record the answer."
    if sure < CONFIDENCE.unsure:
        found = (
            "Only weak matches were found. Judge if they fit"
            if best
            else "Nothing stored is close to this task. Work it out"
        )
        return "out_of_scope", f"{found}, then report how it went."
    if best and best.support in ("speculative", "stale"):
        return "no_evidence", f"The best match is {best.support}. Try it with care, then report the outcome."
    return (
        None,
        "Check what is unverified, act, then report the outcome."
        if best and best.to_check
        else "Act, then report the outcome.",
    )


def assess(sections: dict[str, list[Hit]], conflicts: list[Conflict], chosen: Selection) -> Assessment:
    knowledge = sections["knowledge"]
    gap = next((hit.record for hit in knowledge if isinstance(hit.record, Lacuna)), None)
    answers = [*sections["methods"][:1], *[hit for hit in knowledge if hit.kind != "lacuna"][:1]]
    # A run of a method that was held back is no answer in its place.
    runs = [hit for hit in sections["episodes"] if not any(link.to in chosen.omitted for link in hit.links)]
    answers = answers or [hit for hit in [*sections["warnings"], *runs] if "meaning" in hit.parts]
    best = max(answers, key=lambda hit: hit.score, default=None)
    sure = confidence(chosen, best)
    unknown, action = _verdict(best, sure, gap, conflicts, chosen)
    if gap and unknown == "no_evidence" and (step := gap.how_to_check or gap.next_query):
        action += f" Suggested: {step}"
    return Assessment(
        confidence=sure, unknown=unknown, missing_evidence=list(_missing(best, knowledge)), next_action=action
    )
