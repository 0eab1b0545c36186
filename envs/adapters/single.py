"""Any `Problem` as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from pentathlon.envs.adapters.simulation import Simulation
from pentathlon.kernel import Array
from pentathlon.streams import checked_seed


class ProblemEnv(Simulation, gymnasium.Env[Any, Any]):
    """One environment of a single-agent problem. `gymnasium.make` returns it.

    Args:
        problem: The `Problem` class, or ``"module:Class"``. The registry passes it.
        render_mode: ``"human"`` for a window, ``"rgb_array"`` for arrays, or None.
        **options: The problem's options, which ``pentathlon list ID`` shows.
    """

    def __init__(self, problem: str | type, render_mode: str | None = None, **options: Any) -> None:
        super().__init__(problem, 1, render_mode, options)
        self.observation_space = self.problem.observation_space
        self.action_space = self.problem.action_space
        self.reward_range = self.problem.reward_range

    _attached = (
        *Simulation._attached,
        *("_out", "_observation", "_ended", "_info_cells", "_reset_one", "_step_one"),
    )

    def _attach(self) -> None:
        super()._attach()
        self._out = np.zeros(self._flat_shape[1], self._dtype)
        self._observation = self._out.reshape(self._shape[1:]).copy if self._shape[1:] else self._out.item
        # A memoryview yields a Python number several times faster than an array does.
        self._ended = self.states["ended"].data
        self._info_cells = [(name, view.data) for name, view in self._info_views.items()]
        self._reset_one = self._bind(self._loops.reset_one, self._out)
        self._step_one = self._bind(self._loops.step_one, 0, self._out)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start an episode.

        Args:
            seed: Restarts the random stream. With None the stream continues.
            options: The problem's reset options, if it has any.

        Returns:
            The first observation, and `info`.
        """
        if seed is None and not options and self._started:
            self._reset_one(self.states, self._constants, self._out)
        else:
            self._out[:] = self._restart(seed, options).ravel()
            super().reset(seed=None if seed is None else checked_seed(seed))
        if self.render_mode == "human":
            self.render()
        info = {}
        for name, cell in self._info_cells:
            info[name] = cell[0]
        return self._observation(), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Take one `action`, an integer of the action space.

        Returns:
            The observation, reward, terminated, truncated and `info`.
        """
        if not (isinstance(action, _INTEGERS) and self._first_action <= action <= self._last_action):
            action = int(self._checked(action))
        if not self._started or (self._ended[0] and self.problem.needs_reset):
            raise ResetNeeded("no episode is under way: call reset() first")
        if self.problem.before_step is not None:
            self.problem.before_step(self.states)
        reward, terminated, truncated = self._step_one(self.states, self._constants, action, self._out)
        info = {}
        for name, cell in self._info_cells:
            info[name] = cell[0]
        if self.render_mode == "human":
            self.render()
        return self._observation(), reward, terminated, truncated, info

    def render(self) -> Array | None:
        """In ``"rgb_array"`` mode, a uint8 picture of shape (height, width, 3). In ``"human"`` mode, show it."""
        return self._render_env(0)

    def close(self) -> None:
        """Close the window, if one is open."""
        self._close_window()


_INTEGERS = (int, np.integer)
