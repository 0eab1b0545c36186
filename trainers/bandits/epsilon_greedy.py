"""`EpsilonGreedy`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pentathlon.envs.problem import MAX_REWARD
from pentathlon.kernel import Record, kernel
from pentathlon.options import LogRange, option
from pentathlon.streams import argmax, below, uniform
from pentathlon.trainers.bandits.arms import ActionValueTrainer, BanditSettings
from pentathlon.trainers.bandits.tally import Tally, bandit_agent, fade, record

NORMALIZED_STEP_SIZE = 0.02
"""The default behind `NormalizeReward`, whose running scale makes every arm's rewards drift."""


@dataclass(frozen=True)
class EpsilonGreedySettings(BanditSettings):
    """Settings of `EpsilonGreedy`."""

    epsilon: float = option(0.1, "Chance of pulling a random arm", 0, 1, search=LogRange(0.001, 1))
    decay: float = option(
        1.0, "Factor applied to epsilon every decay_interval pulls; 1 keeps it constant", 0, 1, search=LogRange(0.3, 1)
    )
    decay_interval: int = option(50, "Pulls between two decays of epsilon", 1, 10**15)
    initial_value: float | None = option(
        None, "Each arm's first estimate; None means 0, or the nearest reward in the range", -MAX_REWARD, MAX_REWARD
    )
    step_size: float | None = option(
        None, "Share of the way that an estimate moves to each reward; None takes the mean of all rewards", 1e-9, 1
    )

    def unused(self) -> dict[str, str]:
        return {} if self.decay < 1 else {"decay_interval": "a decay below 1"}


class Rule(NamedTuple):
    epsilon: float
    decay: float
    interval: int
    initial_value: float
    """NaN if none was given."""
    most_weight: float
    """Of an arm's past. A new reward has a weight of 1, so 1 / step_size - 1 makes the step that size."""


@kernel
def choose(tally: Tally, stream: Record) -> int:
    rule, totals = tally.rule, tally.totals[0]
    if uniform(stream) < rule.epsilon * rule.decay ** (totals.pulls // rule.interval):
        return below(stream, len(tally.arms))
    untried = min(max(0.0, totals.low), totals.high) if math.isnan(rule.initial_value) else rule.initial_value
    for index in range(len(tally.arms)):
        tally.scores[index] = tally.arms[index].mean if tally.arms[index].pulls > 0 else untried
    return argmax(stream, tally.scores)


@kernel
def learn(tally: Tally, action: int, reward: float) -> None:
    rule, arm = tally.rule, tally.arms[action]
    if arm.pulls > rule.most_weight:
        fade(arm, rule.most_weight / arm.pulls)
    elif arm.pulls == 0 and math.isfinite(rule.initial_value + rule.most_weight):
        arm.pulls, arm.mean = rule.most_weight, rule.initial_value
    record(tally, action, reward)


class EpsilonGreedy(ActionValueTrainer[EpsilonGreedySettings]):
    """Pulls the arm with the best estimate, or with chance epsilon a random arm (Sutton and Barto, 2018, chapter 2).

    With a `step_size`, an estimate moves away from `initial_value` by steps of that size. If there is no initial
    value, it is the plain mean for the arm's first 1 / step_size pulls. Ties are broken at random.
    """

    Settings = EpsilonGreedySettings
    agent = bandit_agent(choose, learn)

    def fit_defaults(self, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> Mapping[str, Any]:
        drifts = "NormalizeReward" in self.env_info.recipe.wrappers
        return {**({"step_size": NORMALIZED_STEP_SIZE} if drifts else {}), **super().fit_defaults(defaults, given)}

    def _rule(self) -> Rule:
        settings = self.settings
        initial_value = math.nan if settings.initial_value is None else settings.initial_value
        most_weight = math.inf if settings.step_size is None else 1 / settings.step_size - 1
        return Rule(settings.epsilon, settings.decay, settings.decay_interval, initial_value, most_weight)
