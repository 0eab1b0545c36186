"""Any `Problem` or `Game` as a native batch: a Gymnasium `VectorEnv` with one kernel call a step."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from pentathlon.envs.adapters.loops import NO_LIMIT, REFUSED, loops, out_of_range
from pentathlon.envs.adapters.simulation import Simulation
from pentathlon.envs.adapters.threads import MAX_THREADS, shares, summed
from pentathlon.envs.problem import Game
from pentathlon.kernel import Array
from pentathlon.options import unknown, whole_number
from pentathlon.registry import GAMES, PROBLEMS
from pentathlon.streams import checked_seed

Info = dict[str, Any]
_INT64 = np.dtype(np.int64)
_SAME_STEP, _DISABLED = AutoresetMode.SAME_STEP, AutoresetMode.DISABLED  # An enum is slow to look in.


class ProblemVectorEnv(Simulation, VectorEnv[Any, Any, Array]):
    """A batch of environments that one kernel call steps. `gymnasium.make_vec` and `make_batch` return it.

    A game's arrays are shaped (num_envs, agents, ...). An agent that is out stays terminated, with zero
    observations and rewards and a false ``info["alive"]``, until its game resets.

    Args:
        problem: The `Problem` or `Game` class, or ``"module:Class"``. The registry passes it.
        num_envs: The number of environments.
        render_mode: ``"human"`` for a window, ``"rgb_array"`` for arrays, or None.
        autoreset_mode: ``"NextStep"``, ``"SameStep"`` or ``"Disabled"``. The default is same-step for one-step
            problems, and next-step for all others.
        max_episode_steps: Steps after which an episode is truncated. None adds no limit to the problem's own.
        threads: The most threads that step a large batch. The results do not depend on it.
        **options: The problem's options, which ``pentathlon list ID`` shows.
    """

    def __init__(
        self,
        problem: str | type,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str | None = None,
        max_episode_steps: int | None = None,
        threads: int = 1,
        **options: Any,
    ) -> None:
        self.threads = whole_number("threads", threads, 1, MAX_THREADS)
        super().__init__(problem, num_envs, render_mode, options)
        default = AutoresetMode.SAME_STEP if self.problem.one_step else AutoresetMode.NEXT_STEP
        self.autoreset_mode = self.metadata["autoreset_mode"] = AutoresetMode(autoreset_mode or default)
        self.max_episode_steps = max_episode_steps
        no_limit = max_episode_steps in (None, -1)
        self.step_limit = NO_LIMIT if no_limit else whole_number("max_episode_steps", max_episode_steps, 1, NO_LIMIT)
        self.num_envs = len(self.states)
        self.reward_range = self.problem.reward_range
        self.single_observation_space = self.problem.observation_space
        self.single_action_space = self.problem.action_space
        if isinstance(self.problem, Game):
            self.agents = list(self.problem.agents)
            self.single_observation_space = batch_space(self.single_observation_space, len(self.agents))
            self.single_action_space = batch_space(self.single_action_space, len(self.agents))
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    _attached = (*Simulation._attached, "_ended", "_step_all", "_reset_all", "_reported")

    def _attach(self) -> None:
        super()._attach()
        self._rows = self._flat_shape[:-1]
        self._everyone = np.ones(len(self.states), np.bool_)
        self._ended = self.states["ended"]
        views = self._info_views | ({"alive": self._field("alive").view(np.bool_)} if self._agent_axis else {})
        self._reported = list(views.values())
        self._keys = [(index, name, f"_{name}") for index, name in enumerate(views)]
        are_numbers = all(view.ndim == 1 for view in self._reported)  # The kernel reports no arrays, such as a game's.
        fields = tuple(self.problem.info.values()) if are_numbers else ()
        self._column_types = [self.states.dtype[field] for field in fields]
        out, arrays = np.empty(self._flat_shape, self._dtype), self._arrays(np.empty(self._rows, _INT64))
        step_all = loops(self.episodic, fields, self._first_action).step_all
        self._step_all = self._bind(step_all, 0, 0, arrays, out, self._columns())
        self._reset_all = self._bind(self._loops.reset_all, self._everyone, out)
        self._shares = shares(len(self.states), out.size, self.threads)

    def _arrays(self, actions: Array) -> tuple[Array, Array, Array, Array]:
        rows = self._rows
        rewards = np.zeros(rows) if self._agent_axis else np.empty(rows)  # A game pays only the agents that are in it.
        return actions, rewards, np.zeros(rows, np.bool_), np.zeros(rows, np.bool_)

    def _columns(self) -> tuple[Array, ...]:
        columns: tuple[Array, ...] = ()
        for kind in self._column_types:
            columns += (np.empty(self._rows, kind),)
        return columns

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Array, Info]:
        """Start a new episode in every environment, or in some.

        Args:
            seed: An integer s seeds environment i with s + i. A list has a seed, or None, for each environment.
                With None the random streams continue.
            options: The problem's reset options. ``"reset_mask"``, of `num_envs` booleans, picks which to reset.

        Returns:
            The observations of all the environments, and `info`.
        """
        options = dict(options or {})
        chosen = np.array(options.pop("reset_mask", self._everyone))
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
            raise ValueError(f"reset_mask must be {self.num_envs} booleans")
        observations = self._restart(seed, options, chosen)
        if seed is not None and not isinstance(seed, list | tuple):
            super().reset(seed=checked_seed(seed))
        if self.render_mode == "human":
            self.render()
        return observations, self._info(chosen)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Info]:
        """Step every environment.

        Args:
            actions: Integers of shape (num_envs,), or in a game (num_envs, agents).

        Returns:
            The observations; the rewards, terminations and truncations, each shaped as `actions`; and `info`.
        """
        actions = np.asarray(actions, order="C")
        before_step = self.problem.before_step
        if actions.dtype is not _INT64 or actions.shape != self._rows or before_step is not None:
            actions = self._checked(actions, self._rows)
        self._require_reset()
        mode = self.autoreset_mode
        if mode is _DISABLED and self._ended.any():
            raise ResetNeeded("some environments have ended: reset them with options={'reset_mask': ...}")
        if before_step is not None:
            before_step(self.states)

        arrays, out = self._arrays(actions), np.empty(self._flat_shape, self._dtype)
        if len(self._shares) == 1:
            columns = self._columns()
            ended = self._step_all(self.states, self._constants, self._n_actions, self.step_limit, arrays, out, columns)
        else:
            ended, columns = self._step_in_threads(arrays, out)
        if ended == REFUSED:
            self._checked(actions, self._rows)
        if ended and mode is _SAME_STEP:
            out, info = self._reset_ended(out, columns, everyone=ended == self.num_envs)
        else:
            info = self._info(self._everyone, columns)
        if self.render_mode == "human":
            self.render()
        return out.reshape(self._shape), arrays[1], arrays[2], arrays[3], info

    def _step_in_threads(self, arrays: tuple[Array, ...], out: Array) -> tuple[int, tuple[Array, ...]]:
        if out_of_range(arrays[0], self._n_actions, self._first_action):  # Before any thread changes a state.
            return REFUSED, ()
        columns = tuple(np.empty(view.shape, view.dtype) for view in self._reported)
        in_kernel = len(self._column_types)

        def step_share(share: slice) -> int:
            own, filled = (tuple(array[share] for array in group) for group in (arrays, columns[:in_kernel]))
            limits = self._n_actions, self.step_limit
            ended: int = self._step_all(self.states[share], self._constants, *limits, own, out[share], filled)
            for column, view in zip(columns[in_kernel:], self._reported[in_kernel:], strict=True):
                column[share] = view[share]
            return ended

        return summed(step_share, self._shares, self.threads), columns

    def _reset_ended(self, last: Array, columns: tuple[Array, ...], everyone: bool) -> tuple[Array, Info]:
        ended = (self._everyone if everyone else self._ended).copy()
        info = {
            "final_obs": last.reshape(self._shape),
            "_final_obs": ended,
            "final_info": self._info(ended, columns),
            "_final_info": ended.copy(),
        }
        out = np.empty_like(last) if everyone else last.copy()
        if len(self._shares) == 1:
            self._reset_all(self.states, self._constants, ended, out)
        else:
            summed(
                lambda share: self._reset_all(self.states[share], self._constants, ended[share], out[share]),
                self._shares,
                self.threads,
            )
        return out, self._info(self._everyone, info=info)

    def _info(self, mask: Array, columns: Sequence[Array] = (), info: Info | None = None) -> Info:
        """From the columns that a step has filled, or else from the states as they are now. It adds to `info`."""
        info = info or {}
        for index, name, mask_name in self._keys:
            info[name], info[mask_name] = columns[index] if columns else self._reported[index].copy(), mask.copy()
        return info

    def render(self) -> tuple[Array, ...] | None:
        """In ``"rgb_array"`` mode, a picture of each environment. In ``"human"`` mode, a window shows the first."""
        if self.render_mode == "rgb_array":
            return tuple(np.asarray(self._render_env(row)) for row in range(self.num_envs))
        self._render_env(0)
        return None

    def close_extras(self, **kwargs: Any) -> None:
        self._close_window()


def make_batch(env_id: str, num_envs: int = 1, **options: Any) -> ProblemVectorEnv:
    """Make the native batch of a problem or a game.

    Args:
        env_id: An id that was registered with Pentathlon, such as ``"HideAndSeek-v0"``.
        num_envs: The number of environments.
        **options: The problem's options, and the other arguments of `ProblemVectorEnv`.

    Returns:
        A Gymnasium `VectorEnv`. Its arrays are shaped (num_envs, ...), or in a game (num_envs, agents, ...).
    """
    if env_id in GAMES:
        return ProblemVectorEnv(GAMES[env_id], num_envs, **options)
    if env_id not in PROBLEMS:
        raise unknown("id", env_id, PROBLEMS | GAMES)
    batch = gymnasium.make_vec(gymnasium.spec(env_id), num_envs, **options)  # Its name would draw a warning on a v0.
    assert isinstance(batch, ProblemVectorEnv)
    return batch
