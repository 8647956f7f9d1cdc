"""Whether a match is about the task, or only the nearest thing that the space has."""

from collections.abc import Sequence
from math import log

from hardwon.recall.weights import FIT


def bar(lane: str, terms: int, records: int) -> float:
    """What a match must reach. Chance does better with a request of few words, and with more records to choose from."""
    crowd = FIT.larger_space * log(max(1.0, records / FIT.usual_space))
    other_kind = 0.0 if lane == "method" else FIT.not_a_method
    return min(FIT.always, FIT.least + other_kind + FIT.few_terms / max(1, terms) + crowd)


def least_beside(section: str, served: Sequence[float], held_back: Sequence[float]) -> list[float]:
    """What each served match must reach beside the others of its section.

    A task calls for one method or a few, so those that trail the best are weak. It may call for many facts."""
    best = min(FIT.ceiling, max(served, default=0.0))
    if section != "methods":
        return [(FIT.run if section == "episodes" else FIT.share_of_best) * best] * len(served)
    stand_in = FIT.share_of_best * min(FIT.ceiling, max(held_back, default=0.0))
    shares = (FIT.second_method if place < 2 else FIT.later_method for place in range(len(served)))
    return [max(stand_in, share * best) for share in shares]
