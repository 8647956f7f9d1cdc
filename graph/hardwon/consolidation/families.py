"""Grouping reports in an agent's own words, by their meaning and by the command or setting that they share.

Meaning alone will not do: two problems in one area lie closer than two accounts of one problem. So a family forms
around two reports that share a key. A third that says the same without it is taken in only if it has no fix of its own.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from hardwon.consolidation import actions, composing, keys
from hardwon.consolidation.composing import Attempt
from hardwon.ledger import View
from hardwon.search.embedding import Vectors

POOL = 12
RELATED = 0.27
"""The least cosine between the accounts of two reports that share a key."""
LOOSE = 0.17
"""The same for a third report, once two have made the key a family's."""
CLOSE = 0.4
LIKE_TASK = 0.3
SAME_STEP = 0.45
SAME_FIX, WITHOUT_KEY = 0.3, 0.8
"""For a report that lacks the key: its cosine with the key step, and the sum of that and its accounts' cosine."""
SAME_STORY = 0.62
"""Where there is no key at all, between every two accounts."""
_TELLING = 6
_MOST_STEPS = 30
_FULL_ACCOUNT = 4  # steps


@dataclass(eq=False)
class Report:
    view: View
    attempt: Attempt
    task: Vectors
    account: Vectors

    @cached_property
    def steps(self) -> tuple[str, ...]:
        """What it did, and what it says that it learned."""
        episode = self.attempt.episode
        said = [each for each in episode.attempted() if " " in each][-_MOST_STEPS:]
        return (*said, *filter(None, [actions.clipped(episode.diagnosis, 500)]))

    @cached_property
    def step_vectors(self) -> Vectors:
        return self.view.calibration.stored(self.view.space.embedder(self.steps))

    def has(self, key: keys.Phrase) -> bool:
        if any(keys.holds(step, key) for step in self.steps):
            return True
        whole = re.compile(rf"(?<![\w-]){re.escape(' '.join(key))}(?![\w-])")
        return any(whole.search(step) for step in self.steps)

    def means_the_same_by(self, key: keys.Phrase, other: Report) -> bool:
        """`--no-cache` is one thing to docker and another to apk."""
        own, others = (keys.programs_with(each.steps, key) for each in (self, other))
        return not (own and others and own.isdisjoint(others))

    def only_looked_with(self, key: keys.Phrase) -> bool:
        """A report of several steps begins with how the fault was found, and ends with how the fix was checked."""
        episode = self.attempt.episode
        middle = [*self.steps[1:-1], episode.diagnosis]
        return len(episode.attempted()) >= _FULL_ACCOUNT and not any(keys.holds(step, key) for step in middle)

    def is_related(self, other: Report, least: float = RELATED) -> bool:
        """Runs that were captured whole share a project's usual commands, so their tasks must be alike too."""
        captured = any(each.attempt.episode.provenance.tool_invocations for each in (self, other))
        return float(self.account @ other.account) >= least and (not captured or self.task @ other.task >= LIKE_TASK)


@dataclass
class Family:
    key: keys.Phrase
    members: list[Report]


def is_in_own_words(attempt: Attempt) -> bool:
    """As against the bare names of tools."""
    return not attempt.failed and (
        bool(attempt.episode.diagnosis) or any(" " in each for each in attempt.episode.attempted())
    )


def reports(view: View, attempts: Sequence[Attempt]) -> list[Report]:
    entries = view.session.entries([each.node.id for each in attempts])
    vectors = {(entry.id, entry.part): view.calibration.without_language(entry.vector) for entry in entries}
    return [
        Report(view, each, vectors[id, 0], vectors.get((id, 1), vectors[id, 0]))
        for each in attempts
        if ((id := each.node.id), 0) in vectors and is_in_own_words(each)
    ]


def _says_the_same(report: Report, family: Family) -> float:
    """How well a report that lacks the key agrees with those that have it. 0 if it does not."""
    account = float(np.mean([report.account @ each.account for each in family.members]))
    if account < RELATED:
        return 0.0
    key_steps = [
        vector
        for each in family.members
        for step, vector in zip(each.steps, each.step_vectors, strict=True)
        if keys.holds(step, family.key)
    ]
    cosines = (report.step_vectors @ np.array(key_steps).T).mean(axis=1)
    if len(report.steps) > 2:
        cosines[0] = 0  # it tells of the symptom, which two problems may share
    known = {token for each in family.members for step in each.steps for token in keys.tokens(step)}
    own_fix = keys.weight(tuple(keys.tokens(report.steps[int(cosines.argmax())])), besides=known)
    fix = float(cosines.max())
    return account + fix if fix >= SAME_FIX and account + fix >= WITHOUT_KEY and not own_fix else 0.0


def _shares_another_key(report: Report, family: Family) -> bool:
    """Part of the family's own key will not do: `git submodule` does not make two problems one.

    Nor will the first step, which most often tells of the symptom."""
    if np.mean([report.account @ each.account for each in family.members]) < CLOSE:
        return False
    own = (keys.shared([report.steps[1:], each.steps]) for each in family.members)
    return any(keys.weight(key, besides=family.key) >= _TELLING for key in own)


def _joins(report: Report, key: keys.Phrase, members: list[Report]) -> bool:
    least = LOOSE if keys.weight(key) >= _TELLING and not report.only_looked_with(key) else RELATED
    return report.has(key) and any(report.is_related(m, least) and report.means_the_same_by(key, m) for m in members)


def _grown(key: keys.Phrase, pair: list[Report], free: list[Report], needed: int) -> Family:
    """With all that have the key, and then with those that agree best until there are enough."""
    others = [each for each in free if each not in pair and all(each.means_the_same_by(key, m) for m in pair)]
    family = Family(key, [*pair, *(each for each in others if _joins(each, key, pair))])
    if (missing := needed - len(family.members)) > 0:
        scores = {
            each: 2.0 if _shares_another_key(each, family) else _says_the_same(each, family)
            for each in others
            if each not in family.members and any(map(each.is_related, pair))
        }
        family.members += sorted(filter(scores.__getitem__, scores), key=lambda each: -scores[each])[:missing]
        family.key = keys.shared([each.steps for each in family.members])
    return family


def _keyed(pool: list[Report], needed: int) -> Iterator[Family]:
    """The most telling keys take their reports first."""
    pairs = [(keys.shared([a.steps, b.steps]), [a, b]) for a, b in combinations(pool, 2) if a.is_related(b)]
    free = list(pool)
    for key, pair in sorted((each for each in pairs if each[0]), key=lambda each: -keys.weight(each[0])):
        incidental = all(each.only_looked_with(key) for each in pair) and not pair[0].is_related(pair[1], SAME_STORY)
        if all(each in free for each in pair) and not incidental and pair[0].means_the_same_by(key, pair[1]):
            family = _grown(key, pair, free, needed)
            free = [each for each in free if each not in family.members]
            yield family


def find(own: Report, others: list[Report], needed: int) -> Family | None:
    pool = [own, *sorted(others, key=lambda each: -float(each.account @ own.account))[:POOL]]
    family = next((each for each in _keyed(pool, needed) if own in each.members), None)
    return family if family and len(family.members) >= needed else None


def by_story(own: Report, others: list[Report], needed: int) -> Family | None:
    members = [own]
    for other in sorted(others, key=lambda each: -float(each.account @ own.account))[:POOL]:
        if all(other.account @ each.account >= SAME_STORY and other.task @ each.task >= LIKE_TASK for each in members):
            members.append(other)
    has_own_fixes = sum(bool(keys.phrases(each.steps)) for each in members) > 1
    return Family((), members) if len(members) >= needed and not has_own_fixes else None


def belongs(own: Report, members: list[Report]) -> bool:
    """Whether a later report is one more of those that a draft was made from."""
    key = keys.shared([each.steps for each in members])
    if not key:
        return len(members) > 1 and all(own.account @ each.account >= SAME_STORY for each in members)
    return _joins(own, key, members)


def _general(step: str, others: Sequence[Report]) -> str:
    """With a blank for each id or address that no other report has."""
    elsewhere = " ".join(each for other in others for each in other.steps)

    def blank(word: re.Match[str]) -> str:
        return word[0] if word[0] in elsewhere else actions.BLANK

    return re.sub(r"(?<![\w.=-])(?:[\w.+-]+@[\w.-]+\w|[A-Za-z_-]*\d{4,}[\w-]*)", blank, step)


def method(family: Family, failures: Sequence[Attempt]) -> dict[str, Any]:
    """The steps of the most typical report that the others bear out, with the key step as it was written."""
    members = sorted(family.members, key=lambda each: each.attempt.node.seq)
    holders = [each for each in members if any(keys.holds(step, family.key) for step in each.steps)] or members
    typical = max(holders, key=lambda each: sum(float(each.account @ other.account) for other in members))
    others = [each for each in members if each is not typical]
    steps = []
    for step, vector in zip(typical.steps, typical.step_vectors, strict=True):
        echoes = sum(float((other.step_vectors @ vector).max()) >= SAME_STEP for other in others)
        if keys.holds(step, family.key) or (2 * echoes >= len(others) and not keys.is_routine(step)):
            steps.append(_general(step, others))
    central = max(members, key=lambda each: sum(float(each.task @ other.task) for other in members))
    attempts = [each.attempt for each in members]
    key = keys.as_written(family.key, [step for each in (typical, *others) for step in each.steps])
    return {
        "kind": "method",
        "title": actions.clipped(_general(central.attempt.episode.headline(), []), 120),
        "text": f"The step that mattered: {key}" if key else "",
        "steps": steps,
        **composing.circumstances(attempts, failures),
        "provenance": {"contribution": f"What {len(members)} successful episodes share."},
    }
