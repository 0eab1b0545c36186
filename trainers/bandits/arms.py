"""What every bandit trainer keeps: a tally of each arm's rewards, and the range that rewards lie in."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import gymnasium
import numpy as np

from pentathlon.kernel import Array, Record, kernel
from pentathlon.options import Options, option
from pentathlon.streams import argmax
from pentathlon.trainers.compiled import CARRY_ON, Agent, KernelTrainer, exploring_by
from pentathlon.trainers.moments import with_sample

ARM = np.dtype(
    [
        ("pulls", np.float64),
        ("mean", np.float64),
        ("squares", np.float64),  # Summed about the mean.
        ("wins", np.float64),  # Pulls that paid something other than 0.
        ("payout", np.float64),  # The latest such reward.
    ]
)
TOTALS = np.dtype(
    [
        ("pulls", np.int64),
        ("low", np.float64),
        ("high", np.float64),
        ("payouts_vary", np.bool_),  # Some arm has paid two different amounts, neither of them 0.
    ],
    align=True,
)


@dataclass(frozen=True)
class BanditSettings(Options):
    reward_range: tuple[float, float] | None = option(
        None, "The least and greatest reward; by default the environment's. It widens to any reward seen"
    )

    def check(self) -> None:
        if self.reward_range is not None and self.reward_range[0] > self.reward_range[1]:
            raise ValueError(f"reward_range must be (low, high), not {self.reward_range}")


class Tally(NamedTuple):
    arms: Array
    totals: Array
    scores: Array
    rule: Any
    """The trainer's own numbers."""


@kernel
def update(
    tally: Tally, copy: int, seen: Array, action: int, reward: float, reached: Array, terminated: bool, truncated: bool
) -> int:
    arm, totals = tally.arms[action], tally.totals[0]
    arm.pulls, arm.mean, arm.squares = with_sample(arm.pulls, arm.mean, arm.squares, reward)
    if reward != 0:
        totals.payouts_vary |= arm.wins > 0 and reward != arm.payout
        arm.wins, arm.payout = arm.wins + 1, reward
    totals.pulls += 1
    totals.low, totals.high = min(totals.low, reward), max(totals.high, reward)
    return CARRY_ON


@kernel
def payout_of(arm: Record, totals: Record) -> float:
    """What an arm pays when it pays. One that never has is assumed to pay the top of the range."""
    return float(arm.payout if arm.wins > 0 else totals.high)


@kernel
def standard_error(arm: Record, totals: Record) -> float:
    """Of a pulled arm's mean. One imagined pull, as noisy as the range allows, keeps it above 0."""
    return math.sqrt(arm.squares + (0.5 * (totals.high - totals.low)) ** 2) / float(arm.pulls)


@kernel
def best_mean(tally: Tally, stream: Record, untried: float) -> int:
    for place in range(len(tally.arms)):
        tally.scores[place] = tally.arms[place].mean if tally.arms[place].pulls > 0 else untried
    return argmax(stream, tally.scores)


def bandit_agent(choose: Any) -> Agent:
    """The agent that trains by ``choose(tally, stream)``. Its deterministic action is the best mean so far."""

    @kernel
    def act(tally: Tally, stream: Record, observation: Array, deterministic: bool) -> int:
        if not deterministic:
            return int(choose(tally, stream))
        best, best_rank = 0, (-math.inf, 0.0)
        for place in range(len(tally.arms)):
            # Less one standard error, so that a lucky arm, hardly tried, does not outrank a proven one.
            arm = tally.arms[place]
            if arm.pulls > 0 and (arm.mean - standard_error(arm, tally.totals[0]), arm.pulls) > best_rank:
                best, best_rank = place, (arm.mean - standard_error(arm, tally.totals[0]), arm.pulls)
        return best

    return Agent(act, exploring_by(act), update)


S = TypeVar("S", bound=BanditSettings)


class BanditTrainer(KernelTrainer[S]):
    """Learns which action pays best, whatever the observation."""

    memory: Tally
    learned = ("arms", "totals")

    def _setup(self) -> None:
        if self.settings.reward_range is None and self.task.is_made:
            self._amend(reward_range=_declared_range(self.task.env))
        low, high = self.settings.reward_range or (math.inf, -math.inf)
        count = int(self.action_space.n)
        self.memory = Tally(
            np.zeros(count, ARM), np.array([(0, low, high, False)], TOTALS), np.zeros(count), self._rule()
        )

    @property
    def pulls(self) -> Array:
        """How often each arm has been pulled in training."""
        return self.memory.arms["pulls"].astype(np.int64)

    @property
    def means(self) -> Array:
        """Each arm's mean reward so far."""
        return self.memory.arms["mean"].copy()


def _declared_range(env: Any) -> tuple[float, float] | None:
    """The environment's `reward_range`, unless a wrapper on the way to it may change the rewards."""
    changers = (gymnasium.RewardWrapper, gymnasium.vector.VectorRewardWrapper, gymnasium.wrappers.NormalizeReward)
    while not hasattr(env, "reward_range"):
        if isinstance(env, changers) or not hasattr(env, "env"):
            return None
        env = env.env
    return env.reward_range if env.reward_range is not None and np.isfinite(env.reward_range).all() else None
