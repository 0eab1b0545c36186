"""`EpsilonGreedy`."""

from dataclasses import dataclass
from typing import NamedTuple

from pentathlon.kernel import Record, kernel
from pentathlon.options import LogRange, option
from pentathlon.streams import below, uniform
from pentathlon.trainers.bandits.arms import BanditSettings, BanditTrainer, Tally, bandit_agent, best_mean


@dataclass(frozen=True)
class EpsilonGreedySettings(BanditSettings):
    """Settings of `EpsilonGreedy`."""

    epsilon: float = option(0.1, "Chance of pulling a random arm", 0, 1, search=LogRange(0.001, 1))
    decay: float = option(
        1.0, "Factor applied to epsilon every decay_interval pulls; 1 keeps it constant", 0, 1, search=LogRange(0.3, 1)
    )
    decay_interval: int = option(50, "Pulls between two decays of epsilon", 1, 10**15)

    def unused(self) -> dict[str, str]:
        return {} if self.decay < 1 else {"decay_interval": "a decay below 1"}


class Rule(NamedTuple):
    epsilon: float
    decay: float
    interval: int


@kernel
def choose(tally: Tally, stream: Record) -> int:
    rule, totals = tally.rule, tally.totals[0]
    if uniform(stream) < rule.epsilon * rule.decay ** (totals.pulls // rule.interval):
        return below(stream, len(tally.arms))
    return best_mean(tally, stream, min(max(0.0, totals.low), totals.high))


class EpsilonGreedy(BanditTrainer[EpsilonGreedySettings]):
    """Pulls the arm with the best mean, or with chance epsilon a random arm (Sutton and Barto, 2018, chapter 2).

    An untried arm counts as paying 0, or the nearest reward in the range. Ties are broken at random.
    """

    Settings = EpsilonGreedySettings
    agent = bandit_agent(choose)

    def _rule(self) -> Rule:
        return Rule(self.settings.epsilon, self.settings.decay, self.settings.decay_interval)
