"""`UCB`."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from pentathlon.envs.problem import MAX_REWARD
from pentathlon.kernel import Array, Record, kernel
from pentathlon.options import LogRange, option
from pentathlon.streams import argmax
from pentathlon.trainers.bandits.arms import ActionValueTrainer, DiscountedSettings
from pentathlon.trainers.bandits.tally import (
    Tally,
    bandit_agent,
    deviation_of_mean,
    is_due,
    total_weight,
    typical_variance,
)

_EDGE = 1e-12


@dataclass(frozen=True)
class UCBSettings(DiscountedSettings):
    """Settings of `UCB`."""

    index: Literal["ucb1", "kl"] = option(
        "ucb1", "The upper bound: Hoeffding's (ucb1), or the tighter Kullback-Leibler one (kl)", search=["ucb1", "kl"]
    )
    exploration: float = option(
        1.0, "Multiplies log(total pulls) in the upper bound; higher explores more", 0, search=LogRange(0.03, 3)
    )
    c: float | None = option(
        None, "Use Sutton and Barto's bound, mean + c √(log t / pulls), with c in the rewards' units", 0, MAX_REWARD
    )

    def unused(self) -> dict[str, str]:
        return {} if self.c is None else dict.fromkeys(("index", "exploration"), "c=None")


class Rule(NamedTuple):
    kl: bool
    exploration: float
    c: float
    """NaN unless the bound is Sutton and Barto's."""
    scored_at: Array
    """The pulls so far when the scores were last worked out. They change only with a pull."""


@kernel
def kl_bound(mean: float, budget: float) -> float:
    """The largest q with KL(mean, q) <= budget, by Newton's method from above, where it cannot overshoot."""
    p = min(max(mean, _EDGE), 1 - _EDGE)
    entropy = -p * math.log(p) - (1 - p) * math.log(1 - p)
    q = min(p + math.sqrt(budget / 2), 1 - math.exp(-(budget + entropy) / (1 - p)), 1 - _EDGE)
    while q > p:
        excess = -entropy - p * math.log(q) - (1 - p) * math.log(1 - q) - budget
        if excess < 1e-4 * budget + _EDGE:
            return q
        q -= excess * q * (1 - q) / (q - p)
    return p


@kernel
def score(tally: Tally) -> None:
    totals = tally.totals[0]
    width = totals.high - totals.low if totals.high > totals.low else 1.0
    budget = tally.rule.exploration * math.log(max(total_weight(tally), 1.0))
    # Where an arm pays many amounts, their range says little of their noise: it grows with each outlier.
    gaussian = totals.payouts_vary
    typical = typical_variance(tally) if gaussian else 0.0
    for index in range(len(tally.arms)):
        arm = tally.arms[index]
        share = (arm.mean - totals.low) / width
        if arm.pulls == 0 or is_due(tally, index, gaussian):
            tally.scores[index] = math.inf
        elif gaussian:
            tally.scores[index] = arm.mean + deviation_of_mean(arm, typical) * math.sqrt(2 * budget)
        elif tally.rule.kl:
            tally.scores[index] = kl_bound(share, budget / arm.pulls)
        else:
            tally.scores[index] = share + math.sqrt(2 * budget / arm.pulls)


@kernel
def score_as_textbook(tally: Tally) -> None:
    log_time = math.log(total_weight(tally) + 1)
    for index in range(len(tally.arms)):
        arm = tally.arms[index]
        tally.scores[index] = arm.mean + tally.rule.c * math.sqrt(log_time / arm.pulls) if arm.pulls > 0 else math.inf


@kernel
def choose(tally: Tally, stream: Record) -> int:
    if tally.rule.scored_at[0] != tally.totals[0].pulls:
        tally.rule.scored_at[0] = tally.totals[0].pulls
        if math.isnan(tally.rule.c):
            score(tally)
        else:
            score_as_textbook(tally)
    return argmax(stream, tally.scores)


class UCB(ActionValueTrainer[UCBSettings]):
    """UCB1 (Auer et al., 2002) or KL-UCB (Garivier and Cappé, 2011), on rewards scaled by their range.

    Once an arm has paid two different amounts other than 0, both use the Gaussian bound, with estimated variances.
    With a `discount` it is discounted UCB: every count and sum in the bound weighs old pulls less.
    """

    Settings = UCBSettings
    agent = bandit_agent(choose)

    def _rule(self) -> Rule:
        c = math.nan if self.settings.c is None else self.settings.c
        return Rule(self.settings.index == "kl", self.settings.exploration, c, np.array([-1]))
