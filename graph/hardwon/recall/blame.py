"""Whether a plan does what the diagnosis of a failed run blames, and not its remedy or a part of it."""

import re

from hardwon.records.kinds import Episode
from hardwon.search import text
from hardwon.shell import commands

_SENTENCES = re.compile(r"(?<=[.!?;])\s+")
_ADVICE = re.compile(
    r"^(?:use|run|rerun|try|abort|prefer|always)\b|\b(?:instead|should|next time|fixed (?:it )?by)\b", re.I
)
_ONLY_SHOWED = re.compile(r"\b(?:showed|revealed|caught|told me|pointed out)\b", re.IGNORECASE)
_CODE = re.compile(r"`([^`\n]+)`")
_FLAG = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]+")
_MOST_OF_IT = 0.75


def _accusation(diagnosis: str) -> str:
    """Without its advice, and without the commands that only brought the fault to light."""
    sentences = [each for each in _SENTENCES.split(diagnosis) if not _ONLY_SHOWED.search(each)]
    return " ".join([each for each in sentences if not _ADVICE.search(each)] or sentences[:1])


def _acts(line: str) -> set[str]:
    """Its programs with their subcommands and long flags."""
    return {word for step in commands.all_steps(line) for word in (*step.goal, *_FLAG.findall(step.text))}


def _names(accusation: str, plan: str) -> bool:
    """Whether prose names each of the plan's programs with its subcommand, and no flag that the plan lacks."""
    goals = [" ".join(step.goal) for step in commands.all_steps(plan)]
    said = " ".join(accusation.casefold().split())
    is_named = all(re.search(rf"\b{re.escape(goal.casefold())}\b", said) for goal in goals)
    return is_named and len(" ".join(goals).split()) >= 2 and set(_FLAG.findall(accusation)) <= _acts(plan)


def repeats(plan: str, run: Episode, is_close: bool) -> bool:
    """`is_close` says that the plan is close to the run in meaning, which is enough for a plan in prose."""
    accusation, planned = _accusation(run.diagnosis), set(text.words(plan))
    if quoted := [acts for each in _CODE.findall(accusation) if " " in each and (acts := _acts(each))]:
        return any(acts <= _acts(plan) or set(text.words(" ".join(acts))) <= planned for acts in quoted)
    said = set(text.words(accusation))
    blamed = max((said.intersection(text.words(each)) for each in run.blamed()), key=len, default=set())
    if len(blamed) >= 2:
        return len(blamed & planned) >= _MOST_OF_IT * len(blamed)
    is_prose = not text.STOP_WORDS.isdisjoint(plan.casefold().split())
    return _names(accusation, plan) or (is_prose and is_close and len(planned & said) >= 2)
