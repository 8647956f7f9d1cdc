"""What an idle agent works on. Its goals come from gaps, failing methods and conflicts, and never from other goals."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from hashlib import sha256

from hardwon.verbs import Verbs

_HUNGRY_AFTER = timedelta(days=1)
_SATED_BELOW = 0.1
_TRY_AGAIN_AFTER = timedelta(days=30)


@dataclass(frozen=True)
class Aim:
    drive: str
    about: list[str]
    question: str
    is_gap: bool = False

    @property
    def tag(self) -> str:
        return f"aim:{sha256(' '.join(self.about).encode()).hexdigest()[:12]}"


def _curiosity(memory: Verbs) -> Iterator[Aim]:
    frontier = memory.frontier()
    yield from (Aim("curiosity", [gap.id], f"Find out: {gap.title}", is_gap=True) for gap in frontier.lacunae)
    for idea in (
        each for region in frontier.regions for each in region.ideas[:1] if not each.successes + each.failures
    ):
        yield Aim("curiosity", [idea.id], f"What do we know that bears on this idea: {idea.title}")


def _competence(memory: Verbs) -> Iterator[Aim]:
    for each in memory.each(kind="method"):
        is_failing = each.degraded or (each.track and each.track.high < 0.5)
        if is_failing and each.record and each.status != "deprecated":
            yield Aim("competence", [each.id], f"Why does this method fail: {each.record.headline()}")


def _upkeep(memory: Verbs) -> Iterator[Aim]:
    for conflict in memory.conflicts(limit=50):
        sides = " Or: ".join(side.title for side in conflict.sides[:4])
        yield Aim("upkeep", [side.id for side in conflict.sides], f"Which does the evidence favour: {sides}")
    for each in memory.each(kind="claim"):
        if each.record and each.review_by and each.review_by < datetime.now(UTC) and each.status != "deprecated":
            yield Aim("upkeep", [each.id], f"Does this still hold: {each.record.headline()}")


_DRIVES = {"curiosity": _curiosity, "competence": _competence, "upkeep": _upkeep}


def choose(memory: Verbs) -> Aim | None:
    """The hungriest drive's first aim. Appetite grows with the time since a drive's last goal, however that ended."""
    now, goals = datetime.now(UTC), [each for each in memory.page(kind="goal", newest=True, limit=1000) if each.record]
    last = {tag: goal.recorded_at for goal in reversed(goals) for tag in goal.tags}
    appetite = {drive: (now - last.get(f"drive:{drive}", now - _HUNGRY_AFTER)) / _HUNGRY_AFTER for drive in _DRIVES}
    for drive in sorted((each for each in _DRIVES if appetite[each] >= _SATED_BELOW), key=lambda d: -appetite[d]):
        for aim in _DRIVES[drive](memory):
            if now - last.get(aim.tag, now - _TRY_AGAIN_AFTER) >= _TRY_AGAIN_AFTER:
                return aim
    return None
