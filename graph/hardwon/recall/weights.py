"""Every weight of ranking and of confidence. A score is in units of cosine similarity.

The weights of relevance and experience were chosen for the hit rates on MetaTool and tldr. Those of standing are small,
so that they only order records which match about equally well. The confidence curve was fitted on MetaTool with half of
its tools removed, on seeds 1 and 2, to how often the right tool was served.

No script refits them. After a change, run `python -m bench.retrieval` and `python -m bench.prompts`.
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
    passages: int = 3
    """How many of a long method's best passages are averaged."""
    opening: float = 0.33
    """The share that its opening has in its match."""
    most_for_passage_only: float = -0.25
    pasted: float = 0.6
    """What a match with a pasted log counts for, beside one with the question."""
    pasted_alone: float = 0.85
    few_words: int = 3
    # Feedback, for each unit of the cosine between the task and the one remarked on
    like_remark: float = 0.6
    missed: float = 1.1
    irrelevant: float = -0.9
    # Experience: how a method fared on like tasks
    like_task: float = 0.5
    """The cosine above which an episode's task is like the one asked."""
    like_success: float = 0.4
    like_failure: float = 0.25
    most_for_like_failures: float = 0.3
    # Standing
    named: float = 0.5
    """The task is the record's id or title."""
    episode_age: float = -0.02
    """For each unit of the logarithm of its age in days: a day costs 0.01, and a year 0.12."""
    like_run: float = 0.1
    """Runs whose matches differ by less than this are runs of one task."""
    claim_age: float = -0.1
    stale: float = -0.15
    much_older: float = 0.8
    """A claim with less than this share of its rival's freshness ranks below that rival."""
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
    # The range of each verdict, so that the number never says more or less than the words beside it
    most_without_answer: float = 0.25
    least_with_answer: float = 0.35
    most_with_doubt: float = 0.7
    beyond_range: float = 0.05


@dataclass(frozen=True)
class FitThresholds:
    """What a match must reach to fit. They were chosen on the tuned half of `bench.prompts`."""

    least: float = 0.38
    not_a_method: float = 0.04
    few_terms: float = 0.3
    """Divided by the number of the request's terms."""
    usual_space: int = 100
    larger_space: float = 0.035
    """For each unit of the logarithm of how many times more records the lane has."""
    always: float = 0.7
    # Shares of the best match in the section
    second_method: float = 0.86
    later_method: float = 0.93
    run: float = 0.7
    share_of_best: float = 0.5
    ceiling: float = 0.9
    """A better match than this does not raise the bar for the others."""


RANKING = RankingWeights()
CONFIDENCE = ConfidenceWeights()
FIT = FitThresholds()
