"""Bounds and alarms that stay valid when they are looked at after every outcome."""

from collections.abc import Sequence
from functools import lru_cache
from math import log, sqrt

import numpy as np

from hardwon.records.track import Track

E_VALUE = 20  # by Ville's inequality, a bound is ever wrong with probability at most 1 in 20
ALARM = 7.0
LIKELY_GAIN = 0.2  # the size of difference for which the interval is narrowest
_RATES = (np.arange(2000) + 0.5) / 2000
_LOG_SUCCESS, _LOG_FAILURE = np.log(_RATES), np.log1p(-_RATES)
_LOG_RATES_ABOVE = np.log(np.arange(len(_RATES), 0, -1))


@lru_cache(10_000)
def lower_bound(successes: int, failures: int) -> float:
    """The highest rate that is ruled out by a likelihood ratio mixed evenly over all better rates."""
    likelihood = successes * _LOG_SUCCESS + failures * _LOG_FAILURE
    mixture = np.logaddexp.accumulate(likelihood[::-1])[::-1] - _LOG_RATES_ABOVE
    ruled_out = int(np.argmax(mixture - likelihood < log(E_VALUE)))
    return ruled_out / len(_RATES)


def interval(successes: int, trials: int) -> tuple[float, float]:
    return lower_bound(successes, trials - successes), round(1 - lower_bound(trials - successes, successes), 4)


def observe(track: Track, success: bool, watched: bool = True) -> None:
    """Count an operational outcome, and step a CUSUM that tests the usual success rate against a fall to under half."""
    rate_so_far = (track.passes + 1) / (track.attempts - track.unwatched + 2)
    track.attempts += 1
    if not watched:
        track.unwatched += 1
        return
    track.passes += success
    if not track.alarm:  # the usual rate stands still while an alarm builds up
        track.usual = round(min(max(rate_so_far, 0.6), 0.85), 2)
    fallen = 0.47 * track.usual
    step = log(fallen / track.usual) if success else log((1 - fallen) / (1 - track.usual))
    track.alarm = round(min(max(track.alarm + step, 0.0), 1.5 * ALARM), 4)  # the ceiling lets a mended method recover


def difference(groups: Sequence[tuple[int, int, int, int]]) -> tuple[float, float, float]:
    """The difference of two success rates, and its 95% interval. Each group has successes and trials on either side.

    Groups are weighed as Mantel and Haenszel did. The interval is a normal mixture's, so it holds at every look.
    """
    weights = [n * m / (n + m) for _, n, _, m in groups]
    gain = sum(weight * (a / n - b / m) for weight, (a, n, b, m) in zip(weights, groups, strict=True)) / sum(weights)
    a, n, b, m = (sum(column) for column in zip(*groups, strict=True))
    one, other = (a + 1) / (n + 2), (b + 1) / (m + 2)  # so that a few outcomes, all alike, do not look certain
    variance = (one * (1 - one) * m + other * (1 - other) * n) / (n + m) / sum(weights)
    spread = variance + LIKELY_GAIN**2
    radius = sqrt(variance * spread / LIKELY_GAIN**2 * log(spread / variance * E_VALUE**2))
    return round(gain, 4), round(max(-1.0, gain - radius), 4), round(min(1.0, gain + radius), 4)
