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


def _chance(chosen: Selection, best: Hit | None) -> float:
    """A logistic curve over the best match and its lead on the next nine. docs/benchmarks.md has its calibration."""
    for name, section in chosen.sections.items():
        for each in (each for each in section if best and each.node.id == best.id):
            logit = (
                CONFIDENCE.bias
                + CONFIDENCE.best_match * each.match
                + CONFIDENCE.rivals_match * _rivals_match(chosen.matches[name])
                + CONFIDENCE.learned_share * chosen.learned_share
            )
            return 1 / (1 + exp(-logit))
    return 0.0


def _confidence(chance: float, unknown: Unknown | None) -> float:
    """The chance, brought within the range that the verdict allows. Beyond that range it keeps only its order."""
    if unknown in ("out_of_scope", "not_retrieved"):
        low, high = 0.0, CONFIDENCE.most_without_answer
    else:
        low, high = CONFIDENCE.least_with_answer, CONFIDENCE.most_with_doubt if unknown else 1.0
    bounded = min(high, max(low, chance))
    return round(bounded + CONFIDENCE.beyond_range * (chance - bounded), 3)


def _missing(best: Hit | None, knowledge: list[Hit]) -> Iterator[str]:
    if best and best.track and not best.track.trials:
        yield f"{best.id} has never been tried in operation"
    elif best and best.track and not best.track.checked:
        yield f"no outcome of {best.id} was checked against ground truth"
    yield from (f"not checked: {condition}" for condition in (best.to_check if best else ()))
    for hit in knowledge:
        if isinstance(hit.record, Lacuna):
            yield f"known gap {hit.id}: {hit.record.missing or hit.record.headline()}"


def _best(sections: dict[str, list[Hit]]) -> Hit | None:
    """A method or a fact if there is one, and otherwise a warning or a run."""
    answers = [*sections["methods"][:1], *[hit for hit in sections["knowledge"] if hit.kind != "lacuna"][:1]]
    others = [hit for hit in [*sections["warnings"], *sections["episodes"]] if "aimed_at_method" not in hit.parts]
    return max(answers or others, key=lambda hit: hit.score, default=None)


def _was_held_back(fitting: dict[str, list[Hit]], best: Hit | None, chosen: Selection) -> bool:
    """Whether the answer is there and was not served. A run of a method is no answer in that method's place."""
    held = {
        name: any(e.fits and e.node.id != chosen.withheld for e in section)
        for name, section in chosen.held_back.items()
    }
    if held["methods"] and not fitting["methods"]:
        return True
    return not best and (any(held.values()) or chosen.filtered > 0)


def _last_failed(best: Hit, runs: list[Hit]) -> bool:
    """Whether the latest run that fits failed, and did so with this method or with none."""
    ended = [run for run in runs if run.outcome != "unknown" and run.stage == "operational" and not run.quarantined]
    own = [run for run in ended if {link.to for link in run.links if link.type == "used"} in ({best.id}, set())]
    return bool(own) and max(own, key=lambda run: (run.dated, run.position)).steer == "away"


def _verdict(best: Hit, runs: list[Hit], conflicts: list[Conflict]) -> tuple[Unknown | None, str]:
    if any(best.id in each.records and each.cause != "suspected" for each in conflicts):
        action = "Sources disagree. Check which side holds in your case before acting, and report what you find."
        return "conflicting", action
    if best.kind == "anti_pattern" or best.steer == "away":
        return "no_evidence", "What is known is how this fails. Find another way, then report the outcome."
    if best.kind in ("method", "episode") and _last_failed(best, runs):
        return "no_evidence", "The latest run of this failed. Read why before you try it, then report the outcome."
    if best.kind == "episode" and best.steer != "toward":
        return "no_evidence", "No run of this is known to have worked. Work it out, then report the outcome."
    if best.support in ("speculative", "stale"):
        return "no_evidence", f"The best match is {best.support}. Try it with care, then report the outcome."
    if best.to_check:
        return None, "Check what is unverified, act, then report the outcome."
    return None, "Act, then report the outcome."


def _fitting(sections: dict[str, list[Hit]]) -> dict[str, list[Hit]]:
    return {name: [hit for hit in hits if hit.fit == "fitting"] for name, hits in sections.items()}


def chance_of(sections: dict[str, list[Hit]], chosen: Selection) -> float:
    return _chance(chosen, _best(_fitting(sections)) or _best(sections))


def advise(
    sections: dict[str, list[Hit]], conflicts: list[Conflict], was_held_back: bool, chance: float
) -> tuple[Unknown | None, str, list[str]]:
    """In which way the space does not know, what to do next, and what evidence is missing."""
    fitting = _fitting(sections)
    gap = next((hit.record for hit in fitting["knowledge"] if isinstance(hit.record, Lacuna)), None)
    best = _best(fitting)
    unknown: Unknown | None
    if was_held_back:
        unknown = "not_retrieved"
        action = "What fits was held back or filtered out. See why, and change the context or filters."
    elif gap and (not best or chance < 0.5 or best.support == "speculative"):
        step = gap.how_to_check or gap.next_query
        unknown, action = "no_evidence", "This is a known gap. Find out first-hand, and record the answer."
        action += f" Suggested: {step}" if step else ""
    elif not best:
        found = "Only weak matches were found" if any(sections.values()) else "Nothing stored is close to this task"
        unknown, action = "out_of_scope", f"{found}. Work it out, then report how it went."
    else:
        unknown, action = _verdict(best, [hit for hit in fitting["episodes"] if hit.kind == "episode"], conflicts)
    return unknown, action, list(_missing(best, fitting["knowledge"]))


def assess(sections: dict[str, list[Hit]], conflicts: list[Conflict], chosen: Selection, chance: float) -> Assessment:
    best = _best(fitting := _fitting(sections))
    unknown, action, missing = advise(sections, conflicts, _was_held_back(fitting, best, chosen), chance)
    confidence = _confidence(chance, unknown if best else "out_of_scope")
    return Assessment(confidence=confidence, unknown=unknown, missing_evidence=missing, next_action=action)
