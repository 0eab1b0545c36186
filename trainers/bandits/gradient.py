"""`GradientBandit`."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pentathlon.envs.problem import MAX_REWARD
from pentathlon.kernel import Array, Record, kernel
from pentathlon.options import LogRange, Options, option
from pentathlon.streams import weighted
from pentathlon.trainers.bandits.arms import BanditTrainer
from pentathlon.trainers.bandits.tally import Tally, bandit_agent, record
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError
from pentathlon.trainers.common.moments import with_sample

MOMENTS = np.dtype([("mean", np.float64), ("squares", np.float64)])


@dataclass(frozen=True)
class GradientSettings(Options):
    """Settings of `GradientBandit`."""

    step_size: float = option(0.1, "Step size of the preferences", 0, MAX_REWARD, search=LogRange(0.01, 3))
    baseline: bool = option(True, "Subtract the mean of all earlier rewards from each reward")
    normalize: bool = option(
        True, "Divide by the rewards' spread, so that their units do not matter; false is Sutton and Barto's rule"
    )


class Rule(NamedTuple):
    step_size: float
    baseline: bool
    normalize: bool
    preferences: Array
    probabilities: Array
    """The softmax of the preferences."""
    moments: Array
    """Of all the rewards so far."""


@kernel
def favourite(tally: Tally) -> int:
    preferences, best = tally.rule.preferences, 0
    for index in range(1, len(preferences)):
        if preferences[index] > preferences[best]:
            best = index
    return best


@kernel
def renew_probabilities(tally: Tally) -> None:
    preferences, probabilities = tally.rule.preferences, tally.rule.probabilities
    top, total = preferences[favourite(tally)], 0.0
    for index in range(len(preferences)):
        probabilities[index] = math.exp(preferences[index] - top)
        total += probabilities[index]
    for index in range(len(preferences)):
        probabilities[index] /= total


@kernel
def choose(tally: Tally, stream: Record) -> int:
    return weighted(stream, tally.rule.probabilities)


@kernel
def learn(tally: Tally, action: int, reward: float) -> None:
    rule, moments, earlier = tally.rule, tally.rule.moments[0], float(tally.totals[0].pulls)
    advantage = reward
    if rule.baseline:
        advantage -= moments.mean if earlier else reward
    count, moments.mean, moments.squares = with_sample(earlier, moments.mean, moments.squares, reward)
    if rule.normalize:
        spread = math.sqrt(moments.squares / count + (0.0 if rule.baseline else moments.mean**2))
        advantage = advantage / spread if spread > 0 else 0.0
    for index in range(len(rule.preferences)):
        rule.preferences[index] += rule.step_size * advantage * ((index == action) - rule.probabilities[index])
    renew_probabilities(tally)
    record(tally, action, reward)


class GradientBandit(BanditTrainer[GradientSettings]):
    """Draws arms from a softmax of preferences, which climb the reward's gradient (Sutton and Barto, 2018, 2.8).

    By default each update is divided by the root mean square of the rewards about the baseline, so one step size
    suits rewards of any scale. Its deterministic action is the arm with the highest preference.
    """

    Settings = GradientSettings
    agent = bandit_agent(choose, learn, favourite)

    def _rule(self) -> Rule:
        settings, count = self.settings, int(self.action_space.n)
        learned = np.zeros(count), np.full(count, 1 / count), np.zeros(1, MOMENTS)
        return Rule(settings.step_size, settings.baseline, settings.normalize, *learned)

    def get_arrays(self, resumable: bool) -> Arrays:
        rule = self.memory.rule
        return super().get_arrays(resumable) | {"preferences": rule.preferences, "moments": rule.moments}

    def set_arrays(self, saved: Arrays) -> None:
        super().set_arrays(saved)
        rule = self.memory.rule
        if not (np.isfinite([*rule.preferences, *rule.moments.item()]).all() and rule.moments["squares"] >= 0):
            raise CheckpointError("the checkpoint's preferences or baseline are damaged")
        renew_probabilities(self.memory)

    @property
    def probabilities(self) -> Array:
        """The chance that each arm is pulled next, with shape (arms,)."""
        return np.array(self.memory.rule.probabilities)
