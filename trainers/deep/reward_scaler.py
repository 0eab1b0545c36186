"""Brings rewards to a size that suits a neural network, whatever their unit."""

import numpy as np

from pentathlon.kernel import Array, kernel
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError, fill

LARGEST_SCALED_RETURN = 2.0
_SMALLEST = 1e-200  # Below this, a scale or a ratio of two could overflow.
_STATE = np.dtype([("scale", np.float64), ("count", np.int64), ("recent", np.float64), ("earlier", np.float64)])


@kernel
def _observe(states: Array, returns: Array, gamma: float, rewards: Array, valid: Array, over: Array) -> float:
    state = states[0]
    for step, player in np.ndindex(rewards.shape):
        returns[player] = gamma * returns[player] + rewards[step, player]
        if valid[step, player] and rewards[step, player] != 0 and abs(returns[player]) > _SMALLEST:
            state.count += 1
            if state.count & (state.count - 1) == 0:
                state.earlier, state.recent = state.recent, 0.0
            state.recent = max(state.recent, abs(returns[player]))
        if over[step, player] or not valid[step, player]:
            returns[player] = 0
    return float(max(state.recent, state.earlier))


class RewardScaler:
    """Scales rewards so that the largest recent discounted return has the size `LARGEST_SCALED_RETURN`.

    "Recent" covers the latest half to three quarters of the rewards that were not 0. So a rare reward is remembered,
    but an outlier or the first steps behind a normalising wrapper do not set the scale for good.

    Args:
        fixed: A scale to use instead.
        gamma: The discount.
        players: How many rewards each step brings.
    """

    def __init__(self, fixed: float | None, gamma: float, players: int) -> None:
        self._fixed, self._gamma = fixed, gamma
        self._state, self._returns = np.zeros(1, _STATE), np.zeros(players)

    @property
    def scale(self) -> float:
        """What to multiply a reward by. It is 0 until a reward has been seen."""
        return float(self._state["scale"][0]) if self._fixed is None else self._fixed

    def observe(self, rewards: Array, valid: Array, over: Array) -> float:
        """Take in one step or several, and return the factor by which that changed the scale.

        Args:
            rewards: Shaped [player] or [step, player].
            valid: Whose rewards count.
            over: Whose episodes the step ended.
        """
        old_scale = self.scale
        if self._fixed is not None:
            self._state["scale"] = self._fixed
        elif largest := _observe(self._state, self._returns, self._gamma, *np.atleast_2d(rewards, valid, over)):
            self._state["scale"] = LARGEST_SCALED_RETURN / largest
        return self.scale / old_scale if old_scale else 1.0

    def abandon_episodes(self) -> None:
        self._returns[:] = 0

    def arrays(self) -> Arrays:
        return {"reward_scaler": self._state, "discounted_returns": self._returns}

    def restore(self, saved: Arrays) -> None:
        if "reward_scaler" not in saved:  # Format 1 has none: its scale is always fixed.
            return
        fill({"reward_scaler": self._state}, saved)
        if saved["discounted_returns"].shape == self._returns.shape:  # They belong to that many players.
            fill({"discounted_returns": self._returns}, saved)
        if not (all(0 <= value < np.inf for value in self._state[0].item()) and np.isfinite(self._returns).all()):
            raise CheckpointError("the checkpoint is damaged: its reward scale is out of range")
