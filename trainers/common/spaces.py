"""The spaces that trainers accept, and the agents and roles of an environment."""

import copy
import re
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import pettingzoo
from gymnasium import spaces
from gymnasium.vector import VectorEnv

from pentathlon.envs.adapters.vector import ProblemVectorEnv
from pentathlon.envs.problem import Game
from pentathlon.trainers.common.checkpoint import Arrays, nest, under
from pentathlon.trainers.common.rows import as_rows, flat_size, leaves
from pentathlon.trainers.common.stored_spaces import space_from_arrays, space_to_arrays

__all__ = ["SOLO", "Spaces", "agents_and_spaces", "as_rows", "flat_size", "leaves", "role_of"]

SOLO = ""
"""The name, and the role, of the only agent of a single-agent environment."""


class Spaces(NamedTuple):
    """What one agent observes, without the parts that are not numbers, and what it can do."""

    observations: Any
    """A `Box`, `Discrete`, `MultiDiscrete` or `MultiBinary`, or a `Tuple` or a `Dict` of any of these six."""
    actions: spaces.Discrete[Any]

    def __str__(self) -> str:
        return f"{_in_words(self.observations)} and {_in_words(self.actions)} actions"

    def to_arrays(self) -> Arrays:
        """The two spaces as a checkpoint holds them."""
        return nest("observations", space_to_arrays(self.observations)) | nest("actions", space_to_arrays(self.actions))

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Spaces":
        """The inverse of `to_arrays`."""
        return cls.of(*(space_from_arrays(under(name, arrays)) for name in cls._fields))

    @classmethod
    def of(cls, observations: Any, actions: Any) -> "Spaces":
        """From an environment's spaces. Raises ValueError for `observations` or `actions` that no trainer can use."""
        if (numbers := _numbers_of(observations)) is None or not isinstance(actions, spaces.Discrete):
            raise ValueError(
                "trainers need Discrete actions, and observations that are Box, Discrete, MultiDiscrete or "
                f"MultiBinary, or a Tuple or a Dict of those, not {actions} and {observations}"
            )
        return cls(numbers, actions)


def _in_words(space: Any) -> str:
    if isinstance(space, spaces.Dict):
        return f"Dict({', '.join(f'{key!r}: {_in_words(part)}' for key, part in space.items())})"
    if isinstance(space, spaces.Tuple):
        return f"Tuple({', '.join(map(_in_words, space))})"
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return f"{'Box' if isinstance(space, spaces.Box) else 'MultiBinary'}{space.shape}"
    name, counts = ("Discrete", space.n) if isinstance(space, spaces.Discrete) else ("MultiDiscrete", space.nvec)
    return f"{name}({counts.tolist()}{f', start={space.start.tolist()}' if space.start.any() else ''})"


def _numbers_of(space: Any) -> Any:
    """`space` without the entries of a `Dict` that are not numbers; None if nothing that a trainer can use is left."""
    if isinstance(space, spaces.Dict):
        kept = [(key, numbers) for key, part in space.items() if (numbers := _numbers_of(part)) is not None]
        if odd := [key for key, _ in kept if not isinstance(key, str | int)]:
            raise ValueError(f"the keys of a Dict observation must be strings or integers, not {odd[0]!r}")
        return spaces.Dict(kept) if kept else None
    if isinstance(space, spaces.Tuple):
        parts = list(map(_numbers_of, space))
        return spaces.Tuple(parts) if parts and all(part is not None for part in parts) else None
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        return copy.copy(space)  # It will carry its row's layout.
    if isinstance(space, spaces.Box) and space.dtype == np.float16:  # Numba has no float16.
        return spaces.Box(space.low.astype(np.float32), space.high.astype(np.float32))
    return space if isinstance(space, spaces.Box | spaces.Discrete) else None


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
            "env must be an id, a Gymnasium environment (single or vector), a PettingZoo parallel one or a VecEnv, "
            f"not a {type(env).__name__}"
        )
    role_spaces: dict[str, Spaces] = {}
    for name, (observations, actions) in pairs.items():
        own = Spaces.of(observations, actions)
        if str(role_spaces.setdefault(role_of(name), own)) != str(own):
            raise ValueError(f"all agents of the role {role_of(name)} must have the same spaces")
    return list(pairs), role_spaces
