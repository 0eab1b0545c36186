"""`HorizonIndex`, the default bandit trainer."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from pentathlon.kernel import Record, kernel
from pentathlon.options import LogRange, option
from pentathlon.streams import argmax
from pentathlon.trainers.bandits.arms import ActionValueTrainer, BanditSettings
from pentathlon.trainers.bandits.tally import (
    Tally,
    bandit_agent,
    deviation_of_mean,
    is_due,
    is_gaussian,
    payout_of,
    typical_variance,
)

GAUSSIAN_CAUTION = 2.0
"""The Gaussian form must estimate each arm's noise too, so it explores this much more."""
LEAST_AHEAD, AHEAD_PER_PULL = 500, 10
"""With no horizon, it plans for this many more pulls, and so many for each pull that it has made."""


@dataclass(frozen=True)
class HorizonIndexSettings(BanditSettings):
    """Settings of `HorizonIndex`."""

    horizon: int | None = option(None, "Total pulls of the run, if known", 1, 10**18)
    exploration: float = option(
        0.25,
        "Scales the square of each arm's bonus, in posterior deviations; higher explores more",
        0,
        search=LogRange(0.01, 3),
    )


class Rule(NamedTuple):
    horizon: int
    """0 if it is not known."""
    exploration: float


@kernel
def squared_optimism(rule: Rule, remaining: int, pulls: float) -> float:
    """Knowledge of an arm is worth more, the more pulls remain for each one spent on it."""
    log_ratio = math.log(1 + remaining / pulls)
    return rule.exploration * log_ratio * math.sqrt(log_ratio)


@kernel
def beta_index(arm: Record, payout: float, squared: float) -> float:
    """A high quantile of the arm's Beta posterior, from its mean, deviation and skew."""
    count = arm.pulls + 2
    chance = (arm.wins + 1) / count
    deviation = math.sqrt(squared * chance * (1 - chance) / (count + 1))
    skew = squared * (1 - 2 * chance) / (3 * (count + 2))
    return float(payout * (chance + skew) + abs(payout) * deviation)


@kernel
def choose(tally: Tally, stream: Record) -> int:
    totals, horizon = tally.totals[0], tally.rule.horizon
    while 0 < horizon <= totals.pulls:  # Asked to go on past the horizon: assume as long again.
        horizon *= 2
    remaining = horizon - totals.pulls - 1 if horizon else LEAST_AHEAD + AHEAD_PER_PULL * totals.pulls
    gaussian = is_gaussian(totals)
    typical = typical_variance(tally) if gaussian else 0.0
    for index in range(len(tally.arms)):
        arm = tally.arms[index]
        squared = squared_optimism(tally.rule, remaining, arm.pulls + 2)
        if is_due(tally, index, gaussian):
            tally.scores[index] = math.inf
        elif not gaussian:
            tally.scores[index] = beta_index(arm, payout_of(arm, totals), squared)
        else:
            tally.scores[index] = arm.mean + deviation_of_mean(arm, typical) * math.sqrt(GAUSSIAN_CAUTION * squared)
    return argmax(stream, tally.scores)


class HorizonIndex(ActionValueTrainer[HorizonIndexSettings]):
    """Explores only as far as the remaining pulls can repay.

    It approximates the finite-horizon form of the Gittins index (Gittins, 1979): each arm scores a quantile of its
    posterior, and the quantile falls as fewer pulls remain.
    """

    Settings = HorizonIndexSettings
    agent = bandit_agent(choose)

    def _rule(self) -> Rule:
        return Rule(self.settings.horizon or 0, self.settings.exploration)
