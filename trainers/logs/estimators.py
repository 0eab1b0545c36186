"""What a policy would have earned on a log: IPS, its self-normalised form, the direct method and doubly robust.

See Dudík, Langford and Li, 2011, "Doubly Robust Policy Evaluation and Learning". Every interval treats a customer's
rows together as one sample.
"""

import dataclasses
import math

import numpy as np
import pandas as pd

from pentathlon.kernel import Array
from pentathlon.trainers.common.estimates import Estimate, estimate
from pentathlon.trainers.logs.log import Log

LEAST_SAMPLE = 30
"""The least effective sample size that gets a number."""
_UNCOVERED, _OVERCOVERED = 0.02, 0.05
_SURE = 1.7
"""Half-widths of a 95% interval: about one chance in two thousand."""
_MISSED = 3
"""The rule of three: a sample that shows none of some event allows for this many, with 95% confidence."""


@dataclasses.dataclass(frozen=True)
class Value:
    """A policy's mean reward per decision, net of costs. Each estimate is None if there is a `problem`."""

    effective_sample_size: float
    """The number of equally weighted rows that would tell as much."""
    problem: str | None = None
    """Why the log cannot value the policy."""
    doubly_robust: Estimate | None = None
    """The one to trust: the direct method, corrected by IPS on its errors."""
    ips: Estimate | None = None
    snips: Estimate | None = None
    direct: Estimate | None = None
    """The reward model's prediction. Its interval leaves out the model's own error."""


class Estimator:
    """Values policies on one log.

    Args:
        log: The decisions, with their propensities.
        predicted: Rewards [row, offer], from a model that never saw the row's customer.
        costs: [offer]
    """

    def __init__(self, log: Log, predicted: Array, costs: Array) -> None:
        self._taken, self._propensities = (np.arange(len(log.actions)), log.actions), log.propensities
        self._rewards, self._predicted = log.rewards - costs[log.actions], predicted - costs
        self._errors = self._rewards - self._predicted[self._taken]
        self._customers = pd.factorize(log.customers)[0]
        self._rows = np.bincount(self._customers)
        self._is_absent = np.bincount(log.actions, minlength=len(costs)) == 0
        self._extremes = math.hypot(*(log.rewards.mean() - end for end in (log.rewards.min(), log.rewards.max())))

    @property
    def customers(self) -> int:
        return len(self._rows)

    def _mean(self, terms: Array, over: Array | None = None, weights: Array | None = None) -> Estimate:
        """With `weights`, the interval also allows for extreme rewards that the sample may have missed."""
        bottom = self._rows if over is None else np.bincount(self._customers, over)
        mean, low, high = estimate(np.bincount(self._customers, terms), bottom)
        usual = 0 if weights is None or not weights.any() else weights @ weights / np.abs(weights).sum()
        half = math.hypot((high - low) / 2, _MISSED * usual * self._extremes / bottom.sum())
        return Estimate(mean, mean - half, mean + half)

    def _terms(self, chances: Array | None) -> tuple[Array, Array]:
        """Each row's doubly robust term and its importance weight. None stands for the logging policy."""
        if chances is None:
            return self._rewards, np.ones(len(self._rewards))
        weights = chances[self._taken] / self._propensities
        return np.einsum("ij,ij->i", chances, self._predicted) + weights * self._errors, weights

    def logged(self) -> Estimate:
        """What the logging policy earned."""
        return self._mean(self._rewards, weights=np.ones(len(self._rewards)))

    def value(self, chances: Array) -> Value:
        """The value of the policy that has these `chances` [row, offer]."""
        terms, weights = self._terms(chances)
        size = float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0
        if problem := self._problem(chances, weights, size):
            return Value(size, problem)
        return Value(
            size,
            doubly_robust=self._mean(terms, weights=weights),
            ips=self._mean(weights * self._rewards, weights=weights),
            snips=self._mean(weights * self._rewards, weights, weights),
            direct=self._mean(terms - weights * self._errors),
        )

    def lead(self, chances: Array, other: Array | None) -> Estimate:
        """The doubly robust value of `chances` less that of the `other` policy, paired by customer."""
        (ours, our_weights), (theirs, their_weights) = self._terms(chances), self._terms(other)
        return self._mean(ours - theirs, weights=our_weights - their_weights)

    def _problem(self, chances: Array, weights: Array, size: float) -> str | None:
        """The weights' expected mean is the share of the policy's choices that the logging policy could have made."""
        if (absent := chances[:, self._is_absent].sum() / len(chances)) > _UNCOVERED:
            return f"the log does not cover it: {absent:.0%} of its choices are offers that the log lacks"
        covered, low, high = self._mean(weights)
        if covered + _SURE * (high - covered) < 1 - _UNCOVERED:
            return f"the log does not cover it: about {1 - covered:.0%} of its choices were seldom or never tried"
        if covered - _SURE * (covered - low) > 1 + _OVERCOVERED:
            return f"the propensities do not fit the log: its importance weights average {covered:.2f}, and not 1"
        if size < LEAST_SAMPLE:
            return f"the log covers it too thinly: the effective sample size is below {LEAST_SAMPLE}"
        return None
