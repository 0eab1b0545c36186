"""Summaries of scores over several tasks.

Agarwal et al. (2021), "Deep Reinforcement Learning at the Edge of the Statistical Precipice".
Scores are shaped [..., run, task]. Intervals are percentiles of a stratified bootstrap, which redraws each task's runs.
"""

from collections.abc import Callable

import numpy as np

from pentathlon.kernel import Array
from pentathlon.trainers.common.estimates import Estimate

RESAMPLES = 10_000


def _interquartile_mean(scores: Array) -> Array:
    ordered = np.sort(scores.reshape(*scores.shape[:-2], -1))
    cut = ordered.shape[-1] // 4
    return np.asarray(ordered[..., cut : ordered.shape[-1] - cut].mean(axis=-1))


def _share_of_wins(scores: Array, others: Array) -> Array:
    wins = (1 + np.sign(scores[..., :, None, :] - others[..., None, :, :])) / 2
    return np.asarray(wins.mean(axis=(-3, -2, -1)))


def _bootstrap(statistic: Callable[..., Array], *samples: Array) -> Estimate:
    if min(map(len, samples)) < 2:  # One run says nothing of the spread.
        return Estimate(float(statistic(*samples)), np.nan, np.nan)
    rng = np.random.default_rng(0)
    redrawn = [one[rng.integers(len(one), size=(RESAMPLES, *one.shape)), np.arange(one.shape[1])] for one in samples]
    return Estimate(float(statistic(*samples)), *np.percentile(statistic(*redrawn), [2.5, 97.5]).tolist())


def interquartile_mean(scores: Array) -> Estimate:
    """The mean of the middle half of all the `scores`, which are shaped [run, task], with its 95% interval."""
    return _bootstrap(_interquartile_mean, scores)


def probability_of_improvement(scores: Array, others: Array) -> Estimate:
    """The chance that one of `scores` beats one of `others` on a random task, with its 95% interval. A tie is half."""
    return _bootstrap(_share_of_wins, scores, others)


def profile(scores: Array, thresholds: Array) -> Array:
    """The performance profile: the share of all the `scores` that lie above each of the `thresholds`."""
    return np.asarray((scores.ravel() > thresholds[:, None]).mean(axis=1))
