"""Brings rewards to a size that suits a neural network, whatever their unit."""

import numpy as np

from pentathlon.kernel import Array, Record, kernel
from pentathlon.trainers.checkpoint import Arrays, CheckpointError, fill

LARGEST_SCALED_REWARD = 2.0
_SMALLEST_REWARD = 1e-200  # Below this, a scale or a ratio of two could overflow.
_STATE = np.dtype([("scale", np.float64), ("count", np.int64), ("recent", np.float64), ("earlier", np.float64)])


@kernel
def _observe(state: Record, rewards: Array, valid: Array) -> float:
    for row in range(len(rewards)):
        if valid[row] and abs(rewards[row]) > _SMALLEST_REWARD:
            state.count += 1
            if state.count & (state.count - 1) == 0:
                state.earlier, state.recent = state.recent, 0.0
            state.recent = max(state.recent, abs(rewards[row]))
    return float(max(state.recent, state.earlier))


class RewardScaler:
    """Scales rewards so that the largest recent one has the size `LARGEST_SCALED_REWARD`.

    The recent rewards are the latest half to three quarters of all that were not 0. So a rare reward is remembered,
    but an outlier or the first steps behind a normalising wrapper do not set the scale for good.

    Args:
        fixed: A scale to use instead.
    """

    def __init__(self, fixed: float | None) -> None:
        self._fixed, self._state = fixed, np.zeros(1, _STATE)

    @property
    def scale(self) -> float:
        """What to multiply a reward by. It is 0 until a reward has been seen."""
        return float(self._state["scale"][0]) if self._fixed is None else self._fixed

    def observe(self, rewards: Array, valid: Array) -> float:
        """Take in the `rewards` where `valid` is true, and return the factor by which that changed the scale."""
        before = self.scale
        if self._fixed is not None:
            self._state["scale"] = self._fixed
        elif largest := _observe(self._state[0], rewards, valid):
            self._state["scale"] = LARGEST_SCALED_REWARD / largest
        return self.scale / before if before else 1.0

    def arrays(self) -> Arrays:
        return {"reward_scaler": self._state}

    def restore(self, saved: Arrays) -> None:
        if "reward_scaler" in saved:  # Format 1 has none: its scale is always fixed.
            fill(self.arrays(), saved)
        if not all(0 <= value < np.inf for value in self._state[0].item()):
            raise CheckpointError("the checkpoint is damaged: its reward scale is out of range")
