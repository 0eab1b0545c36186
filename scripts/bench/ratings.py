"""Ratings from a round robin: the model of Bradley and Terry (1952), on Elo's scale."""

import math
from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from pentathlon.kernel import Array
from pentathlon.trainers.common.estimates import Estimate

_POINTS = 400 / math.log(10)
"""A lead of 400 points means odds of ten to one."""
_RESAMPLES, _NEWTON_STEPS = 400, 25


def ratings(scores: Mapping[tuple[str, str], Array], anchor: str) -> dict[str, Estimate]:
    """Each player's rating, with a bootstrap interval over the games.

    Each pair is credited with one more game, a draw, so that a player who never loses has a finite rating.

    Args:
        scores: For each pair of players, the first one's score in each game: 1, 0.5 or 0. All pairs play equally many
            games. Those in the same place may share a seed, and so are resampled together.
        anchor: The player whose rating is 0.
    """
    others = [name for name in dict.fromkeys(name for pair in scores for name in pair) if name != anchor]
    sides = np.array([[(name == first) - (name == second) for name in others] for first, second in scores], float)
    games = np.array(list(scores.values()))
    rng, count = np.random.default_rng(0), games.shape[1]
    resampled = [_fit(sides, games[:, rng.integers(count, size=count)]) for _ in range(_RESAMPLES)]
    columns = zip(others, _fit(sides, games), *np.quantile(resampled, [0.025, 0.975], axis=0), strict=True)
    return {anchor: Estimate(0, math.nan, math.nan)} | {name: Estimate(*values) for name, *values in columns}


def _fit(sides: Array, games: Array) -> Array:
    shares, strengths = (games.sum(axis=1) + 0.5) / (games.shape[1] + 1), np.zeros(sides.shape[1])
    for _ in range(_NEWTON_STEPS):
        expected = expit(sides @ strengths)
        curvature = sides.T * (expected * (1 - expected)) @ sides
        strengths += np.linalg.lstsq(curvature, sides.T @ (shares - expected))[0]
    return _POINTS * strengths
