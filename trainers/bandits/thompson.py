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
    payout_of,
    standard_error,
)


@dataclass(frozen=True)
class ThompsonSettings(BanditSettings):
    posterior: Literal["auto", "gaussian"] = option(
        "auto", "With auto it is Beta for as long as each arm pays nothing or one fixed amount"
    )


class Rule(NamedTuple):
    gaussian: bool


@kernel
def choose(tally: Tally, stream: Record) -> int:
    totals = tally.totals[0]
    gaussian = tally.rule.gaussian or totals.payouts_vary or not totals.low <= 0 <= totals.high
    for place in range(len(tally.arms)):
        arm = tally.arms[place]
        if not gaussian:
            tally.scores[place] = payout_of(arm, totals) * beta(stream, 1 + arm.wins, 1 + arm.pulls - arm.wins)
        elif arm.pulls == 0:
            tally.scores[place] = math.inf
        else:
            tally.scores[place] = arm.mean + standard_error(arm, totals) * normal(stream)
    return argmax(stream, tally.scores)


class ThompsonSampling(BanditTrainer[ThompsonSettings]):
    """Pulls the arm whose draw from its posterior is largest (Thompson, 1933).

    The posterior is a Beta on paying at all, times the payout seen; for other rewards, a Gaussian.
    """

    Settings = ThompsonSettings
    agent = bandit_agent(choose)

    def _rule(self) -> Rule:
        return Rule(self.settings.posterior == "gaussian")
