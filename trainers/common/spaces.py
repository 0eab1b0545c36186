"""The spaces that trainers accept, and how observations of them become rows of numbers."""

import math
import re
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import pettingzoo
from gymnasium import spaces
from gymnasium.vector import VectorEnv

from pentathlon.envs.adapters.vector import ProblemVectorEnv
from pentathlon.envs.problem import Game, Space
from pentathlon.kernel import Array
from pentathlon.trainers.common.checkpoint import Arrays

SOLO = ""
"""The name, and the role, of the only agent of a single-agent environment."""


class Spaces(NamedTuple):
    """What one agent observes, and what it can do."""

    observations: Space
    actions: spaces.Discrete[Any]

    def __str__(self) -> str:
        return f"{_in_words(self.observations)} and {_in_words(self.actions)} actions"

    def to_arrays(self) -> Arrays:
        """The two spaces as a checkpoint holds them."""
        arrays = {}
        for name, space in self._asdict().items():
            if isinstance(space, spaces.Box):
                arrays[f"{name}/box"] = np.stack([space.low, space.high])
            else:
                arrays[f"{name}/discrete"] = np.array([space.n, space.start])
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Spaces":
        """The inverse of `to_arrays`."""

        def space(name: str) -> Any:
            if (bounds := arrays.get(f"{name}/box")) is not None:
                return _for_kernels(spaces.Box(bounds[0, ...], bounds[1, ...], dtype=bounds.dtype.type))
            count, start = arrays[f"{name}/discrete"]
            return spaces.Discrete(count, start=start, dtype=count.dtype)

        return cls(*map(space, cls._fields))


def _in_words(space: Space) -> str:
    if isinstance(space, spaces.Box):
        return f"Box{space.shape}"
    return f"Discrete({space.n}, start={space.start})" if space.start else f"Discrete({space.n})"


def _for_kernels(space: Any) -> Any:
    """Numba has no float16."""
    is_half = isinstance(space, spaces.Box) and space.dtype == np.float16
    return spaces.Box(space.low.astype(np.float32), space.high.astype(np.float32)) if is_half else space


def role_of(agent: str) -> str:
    """An agent's name without a last number: ``seeker`` for ``seeker_0``."""
    return re.sub(r"_\d+$", "", str(agent))


def agents_and_spaces(env: Any) -> tuple[list[str], dict[str, Spaces]]:
    """The agents' names, and each role's spaces. Raises ValueError for an environment that no trainer can play."""
    pairs: dict[str, tuple[Any, Any]]
    if isinstance(env, pettingzoo.ParallelEnv):
        pairs = {name: (env.observation_space(name), env.action_space(name)) for name in env.possible_agents}
    elif isinstance(env, ProblemVectorEnv) and isinstance(env.problem, Game):
        pairs = dict.fromkeys(env.agents, (env.problem.observation_space, env.problem.action_space))
    elif isinstance(env, VectorEnv):
        pairs = {SOLO: (env.single_observation_space, env.single_action_space)}
    elif isinstance(env, gymnasium.Env):
        pairs = {SOLO: (env.observation_space, env.action_space)}
    else:
        raise ValueError(
            "env must be an id, a Gymnasium environment (single or vector) or a PettingZoo parallel one, "
            f"not a {type(env).__name__}"
        )
    role_spaces: dict[str, Spaces] = {}
    for name, (observations, actions) in pairs.items():
        if not isinstance(observations, spaces.Box | spaces.Discrete) or not isinstance(actions, spaces.Discrete):
            raise ValueError(
                f"trainers need Box or Discrete observations and Discrete actions, not {observations} and {actions}"
            )
        own = Spaces(_for_kernels(observations), actions)
        if str(role_spaces.setdefault(role_of(name), own)) != str(own):
            raise ValueError(f"all agents of the role {role_of(name)} must have the same spaces")
    return list(pairs), role_spaces


def flat_size(space: Space) -> int:
    """How many numbers an observation of `space` holds."""
    return math.prod(space.shape or ())


def as_rows(observation: Any, space: Space) -> tuple[Array, bool]:
    """Check one observation or a batch of them against `space`, and flatten each.

    Returns:
        An array shaped [observation, number], and whether `observation` was a batch.
    """
    array, shape = np.asarray(observation), space.shape or ()
    batched = array.shape != shape
    if batched and array.shape[1:] != shape:
        raise ValueError(f"expected an observation of shape {shape}, or a batch of them, not {array.shape}")
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise ValueError("an observation must hold only finite numbers")
    if (
        isinstance(space, spaces.Discrete)
        and not ((array >= space.start) & (array < int(space.start) + int(space.n))).all()
    ):
        raise ValueError(f"an observation lies outside {space}")
    return array.astype(space.dtype, order="C").reshape(-1, flat_size(space)), batched
