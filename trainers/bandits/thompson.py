"""`ThompsonSampling`."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pentathlon.kernel import Record, kernel
from pentathlon.options import option
from pentathlon.streams import argmax, beta, normal
from pentathlon.trainers.bandits.arms import ActionValueTrainer, DiscountedSettings
from pentathlon.trainers.bandits.tally import (
    Tally,
    bandit_agent,
    deviation_of_mean,
    is_due,
    is_gaussian,
    payout_of,
    typical_variance,
)


@dataclass(frozen=True)
class ThompsonSettings(DiscountedSettings):
    """Settings of `ThompsonSampling`."""

    posterior: Literal["auto", "gaussian"] = option(
        "auto",
        "Each arm's posterior. auto is Beta while each arm pays only 0 or one fixed amount, then Gaussian",
        search=["auto", "gaussian"],
    )


class Rule(NamedTuple):
    gaussian: bool


@kernel
def choose(tally: Tally, stream: Record) -> int:
    totals = tally.totals[0]
    gaussian = tally.rule.gaussian or is_gaussian(totals)
    typical = typical_variance(tally) if gaussian else 0.0
    for index in range(len(tally.arms)):
        arm = tally.arms[index]
        if is_due(tally, index, gaussian):
            tally.scores[index] = math.inf
        elif not gaussian:
            tally.scores[index] = payout_of(arm, totals) * beta(stream, 1 + arm.wins, 1 + arm.pulls - arm.wins)
        else:
            tally.scores[index] = arm.mean + deviation_of_mean(arm, typical) * normal(stream)
    return argmax(stream, tally.scores)


class ThompsonSampling(ActionValueTrainer[ThompsonSettings]):
    """Pulls the arm whose draw from its posterior is largest (Thompson, 1933).

    While each arm pays only 0 or one fixed amount, the draw is that amount times a Beta draw of the chance of
    paying. For other rewards the posterior is Gaussian. With a `discount`, the posterior of an arm that is left
    alone widens again.
    """

    Settings = ThompsonSettings
    agent = bandit_agent(choose)

    def _rule(self) -> Rule:
        return Rule(self.settings.posterior == "gaussian")
