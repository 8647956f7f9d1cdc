"""What several runs have in common, with their one-off arguments taken out."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

from hardwon.search import text

BLANK = "<...>"
_ONE_OFF = re.compile(
    r"""(?<=\w)\[[^\]]{1,500}\] | (?<=\w)\([^)]{1,500}\) | \{[^}]{1,500}\}     # Search[this], call(this), {this}
    | "[^"]{1,500}" | (?<!\w)'[^']{1,500}'(?!\w)                              # "this", 'this'
    | (?<![\w@.:/\#-]) (?=                                                    # a whole token with
        [\w@.:/\#-]{0,200} (?: @ | :// | \d[\w.-]{0,40}\d[\w.-]{0,40}\d )     # an address, or three digits,
        | (?=[A-Z]*\d)(?=\d*[A-Z])[A-Z\d]{5,}\b                               # or a code such as ZFA04Y
      ) [\w@.:/\#-]*\w""",
    re.VERBOSE,
)
SHARED = 0.6
MAX_STEPS = 60
MORE_STEPS = "(The runs went on past these steps. See the episodes that this was made from.)"


def masked(words: str) -> str:
    """Without ids, addresses, long numbers, and what is quoted or bracketed as an argument."""
    return " ".join(_ONE_OFF.sub(BLANK, clipped(words, 2000)).split())


def clipped(words: str, length: int) -> str:
    return words if len(words) <= length else f"{words[:length].rpartition(' ')[0] or words[:length]}..."


@lru_cache(10_000)
def _stems(step: str) -> tuple[str, ...]:
    return tuple(text.words(step))


def same(one: str, other: str) -> bool:
    """A tool's name must match whole. Prose must begin alike and share half its words."""
    if one == other or " " not in one or " " not in other:
        return one.casefold() == other.casefold()
    a, b = _stems(one), _stems(other)
    return a[:1] == b[:1] and 2 * len({*a} & {*b}) >= len({*a} | {*b})


def steps(attempted: Sequence[str]) -> list[str]:
    """Each distinct step once, in order."""
    found: list[str] = []
    for step in filter(None, map(masked, dict.fromkeys(attempted))):
        if not any(same(step, each) for each in found):
            if len(found) == MAX_STEPS:
                return [*found, MORE_STEPS]
            found.append(step)
    return found


def overlap(one: Sequence[str], other: Sequence[str]) -> float:
    common = sum(any(same(step, each) for each in other) for step in one)
    return common / max(len(one) + len(other) - common, common, 1)


def purposes(runs: Sequence[Sequence[str]]) -> list[str]:
    """For each run, the step that it was for: of its steps, the one that comes latest in these runs on the whole."""

    @cache
    def lateness(step: str) -> float:
        places = [
            (place + 1) / len(run) for run in runs if run[1:] for place, each in enumerate(run) if same(step, each)
        ]
        return 0.0 if step == MORE_STEPS else sum(places) / (len(places) + 1)

    return [max(reversed(run), key=lateness, default="") for run in runs]


def _generalised(variants: list[str]) -> str:
    """The first wording, with a blank for each word that most of the others lack."""
    vocabularies = [{*_stems(each)} for each in variants]
    words = (
        word
        if sum({*_stems(word)} <= each for each in vocabularies) > max(1, len(variants) / 2) or len(variants) == 1
        else BLANK
        for word in variants[0].split()
    )
    return re.sub(rf"{re.escape(BLANK)}( {re.escape(BLANK)})+", BLANK, " ".join(words))


def shared(runs: Sequence[Sequence[str]], share: float = SHARED) -> list[str]:
    """The steps that most runs took, in their usual order."""
    groups: list[list[tuple[str, float]]] = []
    for run in runs:
        for place, step in enumerate(run):
            group = next((group for group in groups if same(group[0][0], step)), None)
            if group is None:
                groups.append(group := [])
            group.append((step, place / max(1, len(run) - 1)))
    usual = [group for group in groups if len(group) >= share * len(runs)]
    usual.sort(key=lambda group: sum(place for _, place in group) / len(group))
    return [_generalised([step for step, _ in group]) for group in usual]


def lacking(these: Sequence[str], runs: Sequence[Sequence[str]]) -> list[str]:
    """Those of these steps that most of the runs did not take."""
    return [step for step in these if 2 * sum(any(same(step, each) for each in run) for run in runs) < len(runs)]
