"""What every bandit trainer keeps: a tally of each arm's rewards, and the range that rewards lie in."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import gymnasium
import numpy as np
from gymnasium import vector, wrappers

from pentathlon.kernel import Array, Record, kernel
from pentathlon.options import Options, option
from pentathlon.streams import argmax
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError
from pentathlon.trainers.common.compiled import CARRY_ON, Agent, KernelTrainer, exploring_by
from pentathlon.trainers.common.moments import with_sample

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
IMAGINED_PULLS, TOP_PAYER_DELAY = 2, 8
_STEPS_THAT_KEEP_REWARDS = {
    wrapper.step
    for wrapper in (
        *(gymnasium.Wrapper, gymnasium.ObservationWrapper, gymnasium.ActionWrapper),
        *(vector.VectorWrapper, vector.VectorObservationWrapper, vector.VectorActionWrapper),
        *(wrappers.OrderEnforcing, wrappers.PassiveEnvChecker, wrappers.TimeLimit),
        *(wrappers.RecordEpisodeStatistics, wrappers.vector.RecordEpisodeStatistics),
    )
}


@dataclass(frozen=True)
class BanditSettings(Options):
    """Settings that all bandit trainers share."""

    reward_range: tuple[float, float] | None = option(
        None, "(lowest, highest) reward; by default the environment's. It widens to include any reward seen"
    )

    def check(self) -> None:
        if self.reward_range is not None and self.reward_range[0] > self.reward_range[1]:
            raise ValueError(f"reward_range must be (low, high), not {self.reward_range}")


class Tally(NamedTuple):
    arms: Array
    totals: Array
    scores: Array
    has_range: bool
    """Whether the range of rewards was declared, and not only seen."""
    rule: Any
    """The trainer's own numbers."""


@kernel
def update(
    tally: Tally,
    env_index: int,
    obs: Array,
    action: int,
    reward: float,
    next_obs: Array,
    terminated: bool,
    truncated: bool,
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
def is_gaussian(totals: Record) -> bool:
    """Whether the rewards are other than nothing or one fixed amount an arm."""
    return bool(totals.payouts_vary or not totals.low <= 0 <= totals.high)


@kernel
def typical_variance(tally: Tally) -> float:
    """The mean of the arms' sample variances. Unlike the range, it ignores how far apart their means lie."""
    total, count = 0.0, 0
    for arm in tally.arms:
        if arm.pulls > 1:
            total, count = total + arm.squares / (arm.pulls - 1), count + 1
    return total / max(count, 1)


@kernel
def deviation_of_mean(arm: Record, typical: float) -> float:
    """For a pulled arm. Imagined pulls of the `typical` variance steady the estimate of its own."""
    return math.sqrt((arm.squares + IMAGINED_PULLS * typical) / ((arm.pulls - 1 + IMAGINED_PULLS) * arm.pulls))


@kernel
def is_due(tally: Tally, arm: Record, gaussian: bool) -> bool:
    """Whether an arm must be pulled whatever its score, so that none is given up for good on thin evidence.

    A score that rests on the rewards seen cannot foresee a rare, large one. So after t pulls of k arms, each has had
    √(t / k). An arm that is taken to pay the top of the range needs fewer, and none if the range was declared.
    """
    totals = tally.totals[0]
    due_at = (arm.pulls + 1) ** 2 * len(tally.arms)
    if not gaussian and payout_of(arm, totals) == totals.high:
        return not tally.has_range and bool(due_at * TOP_PAYER_DELAY <= totals.pulls)
    return bool(due_at <= totals.pulls or (gaussian and arm.pulls == 0))


@kernel
def best_mean(tally: Tally, stream: Record, untried: float) -> int:
    for index in range(len(tally.arms)):
        tally.scores[index] = tally.arms[index].mean if tally.arms[index].pulls > 0 else untried
    return argmax(stream, tally.scores)


def bandit_agent(choose: Any) -> Agent:
    """The agent that trains by ``choose(tally, stream)``. Its deterministic action is the best mean so far."""

    @kernel
    def act(tally: Tally, stream: Record, obs: Array, deterministic: bool) -> int:
        if not deterministic:
            return int(choose(tally, stream))
        best, best_rank = 0, (-math.inf, 0.0)
        for index in range(len(tally.arms)):
            # Less one standard error, so that a lucky arm, hardly tried, does not outrank a proven one.
            arm = tally.arms[index]
            if arm.pulls > 0 and (arm.mean - standard_error(arm, tally.totals[0]), arm.pulls) > best_rank:
                best, best_rank = index, (arm.mean - standard_error(arm, tally.totals[0]), arm.pulls)
        return best

    return Agent(act, exploring_by(act), update)


S = TypeVar("S", bound=BanditSettings)


class BanditTrainer(KernelTrainer[S]):
    """Base of the trainers that learn which action pays best, and ignore the observation."""

    memory: Tally
    learned = ("arms", "totals")

    def setup(self) -> None:
        if self.settings.reward_range is None and self.env_info.is_made:
            self.settings = dataclasses.replace(self.settings, reward_range=declared_range(self.env_info.env))
        low, high = self.settings.reward_range or (math.inf, -math.inf)
        count = int(self.action_space.n)
        totals = np.array([(0, low, high, False)], TOTALS)
        self.memory = Tally(np.zeros(count, ARM), totals, np.zeros(count), low <= high, self._rule())

    def set_arrays(self, saved: Arrays) -> None:
        declared = self.memory.totals.copy()
        super().set_arrays(saved)
        arms, totals = self.memory.arms, self.memory.totals
        totals["low"] = np.minimum(totals["low"], declared["low"])  # A load may pass a wider reward_range.
        totals["high"] = np.maximum(totals["high"], declared["high"])
        if not (
            np.isfinite(arms.view(np.float64)).all()
            and ((arms["wins"] >= 0) & (arms["wins"] <= arms["pulls"])).all()
            and arms["pulls"].sum() == totals["pulls"] < 2**53
            and (totals["pulls"] == 0 or np.isfinite(totals["high"] - totals["low"]))
        ):
            raise CheckpointError("the checkpoint's tally of the arms is damaged")

    @property
    def pulls(self) -> Array:
        """How often each arm has been pulled in training, with shape (arms,)."""
        return self.memory.arms["pulls"].astype(np.int64)

    @property
    def means(self) -> Array:
        """Each arm's mean reward so far, with shape (arms,). It is 0 for an arm that was never pulled."""
        return self.memory.arms["mean"].copy()


def declared_range(env: Any) -> tuple[float, float] | None:
    """The environment's `reward_range`, unless a wrapper on the way to it has a `step` that may change rewards."""
    while not hasattr(env, "reward_range"):
        if not hasattr(env, "env") or type(env).step not in _STEPS_THAT_KEEP_REWARDS:
            return None
        env = env.env
    return env.reward_range if env.reward_range is not None and np.isfinite(env.reward_range).all() else None
