"""`EpsilonGreedy`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pentathlon.kernel import Record, kernel
from pentathlon.options import option
from pentathlon.streams import below, uniform
from pentathlon.trainers.bandits.arms import BanditSettings, BanditTrainer, Tally, bandit_agent, best_mean
from pentathlon.trainers.tabular.unused import refuse_unused


@dataclass(frozen=True)
class EpsilonGreedySettings(BanditSettings):
    epsilon: float = option(0.1, "Chance of a random pull", 0, 1)
    decay: float = option(1.0, "Multiplies epsilon at each interval; 1 keeps it constant", 0, 1)
    decay_interval: int = option(50, "Pulls between decays", 1, 10**15)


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
    """Pulls the arm with the best mean, or with chance epsilon any arm.

    An untried arm counts as paying 0, or the nearest reward in the range. Ties are broken at random.
    """

    Settings = EpsilonGreedySettings
    agent = bandit_agent(choose)

    @classmethod
    def _merge(cls, defaults: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
        checked = cls.Settings.from_mapping(merged := super()._merge(defaults, settings))
        refuse_unused(checked, settings, {"decay_interval": (checked.decay < 1, "a decay below 1")})
        return merged

    def _rule(self) -> Rule:
        return Rule(self.settings.epsilon, self.settings.decay, self.settings.decay_interval)
