"""Every weight of ranking and of confidence. A score is in units of cosine similarity.

The weights of relevance and experience were chosen for the hit rates on MetaTool and tldr. Those of standing are small,
so that they only order records which match about equally well. The confidence curve was fitted on MetaTool with half of
its tools removed, on seeds 1 and 2, to how often the right tool was served.

No script refits them. After a change, run `python -m bench.retrieval`, which prints the hit rates and the calibration.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class RankingWeights:
    # Relevance. The weight of words against meaning is `search.scoring.LEXICAL_WEIGHT`, since the stores use it too.
    learned_words: float = 0.9
    """What shared words count for in a method's learned tasks, which hold many words by chance."""
    head_start: float = 0.12
    """What a learned entry scores above a method's own text, for any task of the kind. It is taken off again, or
    methods that have been reported on would bury those that have not."""
    lessons_for_half_head_start: int = 2
    like_relevance: float = 0.03
    """Two matches that differ by less than this count as equally good."""
    # Experience: how a method fared on like tasks
    like_task: float = 0.5
    """The cosine above which an episode's task is like the one asked."""
    like_success: float = 0.4
    like_failure: float = 0.25
    most_for_like_failures: float = 0.3
    # Standing
    named: float = 0.5
    """The task is the record's id or title."""
    promoted: float = 0.04
    corroborated: float = 0.02
    degraded: float = -0.1
    synthetic: float = -0.1
    proven_rate: float = 0.015
    shortfall_below_half: float = -0.3
    proven_below_half: float = -0.1
    # Strategies
    explore: float = 0.4
    dissent: float = 1.0
    reranked: float = 0.02
    """For each unit of the cross-encoder's logit."""


@dataclass(frozen=True)
class ConfidenceWeights:
    """Of a logistic curve. Confidence rises with the best match, and falls as its rivals match too."""

    bias: float = -2.5
    best_match: float = 7.5
    rivals_match: float = -6.1
    learned_share: float = -0.95
    rivals: int = 9
    least_rival: float = 0.15
    greatest_rival: float = 0.5
    unsure: float = 0.2
    """Below this confidence, the assessment says that the space does not know."""


RANKING = RankingWeights()
CONFIDENCE = ConfidenceWeights()
