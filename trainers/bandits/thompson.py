"""`ThompsonSampling`."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pentathlon.kernel import Record, kernel
from pentathlon.options import option
from pentathlon.streams import argmax, beta, normal
from pentathlon.trainers.bandits.arms import (
    BanditSettings,
    BanditTrainer,
    Tally,
    bandit_agent,
    deviation_of_mean,
    is_due,
    is_gaussian,
    payout_of,
    typical_variance,
)


@dataclass(frozen=True)
class ThompsonSettings(BanditSettings):
    posterior: Literal["auto", "gaussian"] = option(
        "auto",
        "With auto it is Beta for as long as each arm pays nothing or one fixed amount",
        search=["auto", "gaussian"],
    )


class Rule(NamedTuple):
    gaussian: bool


@kernel
def choose(tally: Tally, stream: Record) -> int:
    totals = tally.totals[0]
    gaussian = tally.rule.gaussian or is_gaussian(totals)
    typical = typical_variance(tally) if gaussian else 0.0
    for place in range(len(tally.arms)):
        arm = tally.arms[place]
        if is_due(tally, arm, gaussian):
            tally.scores[place] = math.inf
        elif not gaussian:
            tally.scores[place] = payout_of(arm, totals) * beta(stream, 1 + arm.wins, 1 + arm.pulls - arm.wins)
        else:
            tally.scores[place] = arm.mean + deviation_of_mean(arm, typical) * normal(stream)
    return argmax(stream, tally.scores)


class ThompsonSampling(BanditTrainer[ThompsonSettings]):
    """Pulls the arm whose draw from its posterior is largest (Thompson, 1933).

    The posterior is a Beta on paying at all, times the payout seen; for other rewards, a Gaussian.
    """

    Settings = ThompsonSettings
    agent = bandit_agent(choose)

    def _rule(self) -> Rule:
        return Rule(self.settings.posterior == "gaussian")
