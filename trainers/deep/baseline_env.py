"""What Stable-Baselines3's algorithms play when they train behind our interface: any `Rollout`, as a `VecEnv`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from pentathlon.extras import needs_extra
from pentathlon.kernel import Array
from pentathlon.trainers.common.base import Trainer
from pentathlon.trainers.common.rows import bounds, leaves

with needs_extra("deep"):
    from stable_baselines3.common.preprocessing import is_image_space
    from stable_baselines3.common.vec_env import VecEnv

_SMALLEST_PICTURE = 36
"""Pixels along a side. Stable-Baselines3's convolutions leave nothing of a smaller one."""


def _as_picture(leaf: Any) -> spaces.Box | None:
    """The space `leaf` with an axis of channels, if it is a picture that is large enough for convolutions."""
    if not isinstance(leaf, spaces.Box) or len(leaf.shape) not in (2, 3) or sorted(leaf.shape)[-2] < _SMALLEST_PICTURE:
        return None
    picture = spaces.Box(np.atleast_3d(leaf.low), np.atleast_3d(leaf.high), dtype=leaf.dtype.type)
    return picture if is_image_space(picture) else None


class SB3View:
    """Shows rows of the observation space `space` as Stable-Baselines3 can take them.

    That is one space or a flat `Dict`, with discrete parts that count from 0. Pictures keep their shape if they are
    to go through `convolutions`.
    """

    def __init__(self, space: Any, convolutions: bool) -> None:
        found: list[tuple[Any, slice, Any]] = []
        self.has_pictures = False
        for path, leaf, columns in leaves(space):
            low, high = bounds(leaf)
            if convolutions and (picture := _as_picture(leaf)) is not None:
                found.append((picture, columns, None))
                self.has_pictures = True
            elif isinstance(leaf, spaces.Box):
                flat = spaces.Box(low, high, dtype=low.dtype.type)  # In a Dict, a small picture would be convolved.
                found.append((leaf if leaf.shape and not path else flat, columns, None))
            elif isinstance(leaf, spaces.MultiBinary):
                found.append((spaces.MultiBinary(len(low)), columns, None))
            else:  # A Discrete for each number, as RecurrentPPO fails on a MultiDiscrete.
                for index, column in enumerate(range(columns.start, columns.stop)):
                    found.append((spaces.Discrete(high[index] - low[index] + 1), slice(column, column + 1), low[index]))
        self._parts = {str(index): part for index, part in enumerate(found)}
        parts = {key: part[0] for key, part in self._parts.items()}
        self.space = spaces.Dict(parts) if len(parts) > 1 else parts["0"]

    def __call__(self, rows: Array) -> Any:
        """New observations of `space`, from one row or from `rows` shaped [observation, number]."""
        parts = {}
        for key, (space, columns, low) in self._parts.items():
            values = rows[..., columns] if low is None else rows[..., columns] - low
            parts[key] = values.astype(space.dtype).reshape(rows.shape[:-1] + space.shape)
        return parts if len(parts) > 1 else parts["0"]


class RolloutVecEnv(VecEnv):
    """The rollout of `model`, with a row for each agent of each copy. An agent that is out idles until its game ends.

    Args:
        model: Its environment is made on first use, so that a loaded model can predict without it.
        view: Turns rows into observations.
        scale: Turns a step's rewards and dones into the rewards to learn from.
    """

    def __init__(self, model: Trainer[Any], view: SB3View, scale: Callable[[Array, Array], Array]) -> None:
        self._model, self._view, self._scale, self.render_mode = model, view, scale, None
        self._shape = model.env_info.num_envs, len(model.env_info.agents)
        super().__init__(math.prod(self._shape), view.space, spaces.Discrete(int(model.action_space.n)))

    def reset(self) -> Any:
        """The trainer has already reset the environment, or put back the episodes of a checkpoint."""
        rollout = self._model.rollout
        if (native := rollout.env_info.native) is not None:  # An older checkpoint has these only in the states.
            rollout.observations[...] = native.observe_all().reshape(rollout.observations.shape)
            rollout.lengths[:] = native.states["elapsed"]
        return self._view(rollout.observations.reshape(self.num_envs, -1))

    def step_async(self, actions: Array) -> None:
        self._model.rollout.last.actions[...] = actions.reshape(self._shape)

    def step_wait(self) -> Any:
        rollout = self._model.rollout
        rollout.step()
        last, dones = rollout.last, rollout.ended.repeat(self._shape[1])
        infos: list[dict[str, Any]] = [{}] * self.num_envs
        for row in np.flatnonzero(dones & (last.truncated & ~last.terminated).ravel()):
            final = self._view(last.next_obs.reshape(self.num_envs, -1)[row])
            infos[row] = {"TimeLimit.truncated": True, "terminal_observation": final}
        observations = self._view(rollout.observations.reshape(self.num_envs, -1))
        return observations, self._scale(last.rewards.ravel(), dones), dones, infos

    def action_masks(self) -> Array:
        """The legal actions, shaped [row, action]."""
        masks, shape = self._model.rollout.action_masks(), (self.num_envs, int(self._model.action_space.n))
        return np.ones(shape, np.bool_) if masks is None else masks.reshape(shape)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        return list(getattr(self, method_name)(*args, **kwargs))

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        """The environment belongs to the trainer, and stays open."""
