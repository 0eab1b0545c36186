"""The bases of the bandit trainers, and the settings that they share."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, TypeVar

import gymnasium
import numpy as np
from gymnasium import vector, wrappers

from pentathlon.kernel import Array
from pentathlon.options import Options, option
from pentathlon.trainers.bandits.tally import ARM, TOTALS, Tally
from pentathlon.trainers.common.base import S
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError
from pentathlon.trainers.common.compiled import KernelTrainer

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
    """Settings that all action-value trainers share."""

    reward_range: tuple[float, float] | None = option(
        None, "(lowest, highest) reward; by default the environment's. It widens to include any reward seen"
    )

    def check(self) -> None:
        if self.reward_range is not None and self.reward_range[0] > self.reward_range[1]:
            raise ValueError(f"reward_range must be (low, high), not {self.reward_range}")


@dataclass(frozen=True)
class DiscountedSettings(BanditSettings):
    """Settings of the trainers that can discount old rewards."""

    discount: float = option(
        1.0, "Factor on the weight of all past rewards at each pull, for arms that change; 1 forgets nothing", 0.5, 1
    )


class BanditTrainer(KernelTrainer[S]):
    """Base of the trainers that learn which action pays best, and ignore the observation."""

    memory: Tally
    learned = ("arms", "totals", "counts")

    def setup(self) -> None:
        self.memory = self._blank_tally()

    def _blank_tally(self, reward_range: tuple[float, float] | None = None, discount: float = 1.0) -> Tally:
        (low, high), count = reward_range or (math.inf, -math.inf), int(self.action_space.n)
        arms, totals = np.zeros(count, ARM), np.array([(0, low, high, False)], TOTALS)
        return Tally(arms, totals, np.zeros(count, np.int64), np.zeros(count), low <= high, discount, self._rule())

    def set_arrays(self, saved: Arrays) -> None:
        declared = self.memory.totals.copy()
        # A checkpoint with no counts is from before trainers could forget, so its weights are the counts.
        super().set_arrays(saved if "counts" in saved else saved | {"counts": saved["arms"]["pulls"]})
        arms, totals, counts = self.memory.arms, self.memory.totals, self.memory.counts
        totals["low"] = np.minimum(totals["low"], declared["low"])  # A load may pass a wider reward_range.
        totals["high"] = np.maximum(totals["high"], declared["high"])
        if not (
            np.isfinite(arms.view(np.float64)).all()
            and ((arms["wins"] >= 0) & (arms["wins"] <= arms["pulls"])).all()
            and (np.sign(counts) == np.sign(arms["pulls"])).all()
            and counts.sum(dtype=np.float64) == totals["pulls"] < 2**53
            and (totals["pulls"] == 0 or np.isfinite(totals["high"] - totals["low"]))
        ):
            raise CheckpointError("the checkpoint's tally of the arms is damaged")

    @property
    def pulls(self) -> Array:
        """How often each arm has been pulled in training, with shape (arms,)."""
        return self.memory.counts.copy()

    @property
    def means(self) -> Array:
        """Each arm's mean reward, with shape (arms,), weighted towards the latest if the trainer forgets.

        It is 0 for an arm that was never pulled.
        """
        return self.memory.arms["mean"].copy()


B = TypeVar("B", bound=BanditSettings)


class ActionValueTrainer(BanditTrainer[B]):
    """Base of the bandit trainers that choose by their estimate of each arm's mean reward."""

    def setup(self) -> None:
        if self.settings.reward_range is None and self.env_info.is_made and (ends := declared_range(self.env_info.env)):
            self.settings = dataclasses.replace(self.settings, reward_range=ends)
        discount = self.settings.discount if isinstance(self.settings, DiscountedSettings) else 1.0
        self.memory = self._blank_tally(self.settings.reward_range, discount)


def declared_range(env: Any) -> tuple[float, float] | None:
    """The environment's `reward_range`, unless a wrapper on the way to it has a `step` that may change rewards."""
    while not hasattr(env, "reward_range"):
        if not hasattr(env, "env") or type(env).step not in _STEPS_THAT_KEEP_REWARDS:
            return None
        env = env.env
    return env.reward_range if env.reward_range is not None and np.isfinite(env.reward_range).all() else None
