"""What a trainer knows of its environment: its spaces, whether it is ours, and how to make it again."""

import functools
import math
import re
from collections.abc import Mapping
from typing import Any, Self

import gymnasium
import numpy as np
import pettingzoo
from gymnasium import ObservationWrapper, spaces
from gymnasium.vector import VectorEnv, VectorObservationWrapper
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker

from pentathlon.envs.parallel import GameEnv
from pentathlon.envs.problem import Space
from pentathlon.envs.simulation import Simulation
from pentathlon.envs.single import ProblemEnv
from pentathlon.envs.vector import ProblemVectorEnv, make_batch
from pentathlon.kernel import Array
from pentathlon.registry import GAMES, PROBLEMS
from pentathlon.trainers.checkpoint import Arrays

SOLO = ""
"""The name, and the role, of the only agent of a single-agent environment."""


def make_env(env_id: str, copies: int = 1, **options: Any) -> Any:
    """The environment for any registered id: a batch if `copies` is more than 1, or if it is our game."""
    if env_id in GAMES or (env_id in PROBLEMS and copies > 1):
        return make_batch(env_id, copies, **{"autoreset_mode": "SameStep", **options})
    if env_id in pettingzoo.parallel_registry:
        return pettingzoo.make("parallel", env_id, **options)
    try:
        return gymnasium.make(env_id, **options) if copies == 1 else gymnasium.make_vec(env_id, copies, **options)
    except TypeError as error:  # How other people's environments refuse an option.
        raise ValueError(f"cannot make {env_id}: {error}") from error


def role_of(agent: str) -> str:
    """``seeker`` for ``seeker_0``."""
    return re.sub(r"_\d+$", "", str(agent))


def flat_size(space: Space) -> int:
    return math.prod(space.shape or ())


class Task:
    """An environment, or the description of one that a checkpoint holds."""

    def __init__(
        self,
        agents: list[str],
        role_spaces: dict[str, tuple[Space, spaces.Discrete[Any]]],
        copies: int,
        recipe: dict[str, Any],
    ) -> None:
        self.agents, self.role_spaces, self.copies, self.recipe = agents, role_spaces, copies, recipe
        self.is_game = agents != [SOLO]
        self.roles: dict[str, list[int]] = {role: [] for role in role_spaces}
        for seat, agent in enumerate(agents):
            self.roles[role_of(agent)].append(seat)
        self.observation_space, self.action_space = role_spaces[role_of(agents[0])]

    @classmethod
    def of(cls, env: Any) -> Self:
        while isinstance(env, OrderEnforcing | PassiveEnvChecker):  # Neither changes what an agent sees.
            env = env.env
        agents, role_spaces = _agents_and_spaces(env)
        task = cls(agents, role_spaces, env.num_envs if isinstance(env, VectorEnv) else 1, _recipe(env))
        task.env = env
        return task

    @functools.cached_property
    def env(self) -> Any:
        """Made on first use after a load, so that a model can predict without its environment's files."""
        recipe = self.recipe
        if "options" not in recipe or recipe["custom"] or recipe["id"] not in PROBLEMS | GAMES:
            raise ValueError("the checkpoint cannot make this model's environment: pass env= to load")
        options = recipe["options"] | self.encoding_option()
        env: Any
        if "batch" in recipe:
            env = make_batch(recipe["id"], self.copies, **recipe["batch"], **options)
        else:
            env = GameEnv(GAMES[recipe["id"]], **options) if self.is_game else gymnasium.make(recipe["id"], **options)
        if env.problem.layout != recipe["layout"]:
            raise ValueError("the environment's data have changed since the save: pass env= to load, to train on them")
        return env

    def encoding_option(self) -> dict[str, Any]:
        """The option under which new data become features as the training data did."""
        return {"encoding": self.recipe["encoding"]} if "encoding" in self.recipe else {}

    @property
    def native(self) -> Simulation | None:
        """The environment if it is ours with no wrapper around it."""
        return self.env if isinstance(self.env, Simulation) else None

    @property
    def is_made(self) -> bool:
        return "env" in vars(self)

    @property
    def compiles(self) -> bool:
        """Whether a compiled loop can play the environment without bypassing anything that the user set."""
        env = self.env
        return isinstance(env, ProblemEnv) and env.render_mode != "human" and env.problem.before_step is None

    def to_checkpoint(self) -> tuple[dict[str, Any], Arrays]:
        arrays: Arrays = {}
        for number, pair in enumerate(self.role_spaces.values()):
            for name, space in zip(("observations", "actions"), pair, strict=True):
                if isinstance(space, spaces.Box):
                    arrays[f"{number}/{name}/box"] = np.stack([space.low, space.high])
                else:
                    arrays[f"{number}/{name}/discrete"] = np.array([space.n, space.start])
        return {"agents": self.agents, "copies": self.copies, "recipe": self.recipe}, arrays

    @classmethod
    def from_checkpoint(cls, manifest: Mapping[str, Any], arrays: Arrays) -> Self:
        def space(name: str) -> Any:
            if (bounds := arrays.get(f"{name}/box")) is not None:
                return spaces.Box(bounds[0, ...], bounds[1, ...], dtype=bounds.dtype.type)
            count, start = arrays[f"{name}/discrete"]
            return spaces.Discrete(count, start=start)

        roles = enumerate(dict.fromkeys(map(role_of, manifest["agents"])))
        role_spaces = {role: (space(f"{n}/observations"), space(f"{n}/actions")) for n, role in roles}
        return cls(manifest["agents"], role_spaces, manifest["copies"], manifest["recipe"])

    def require_spaces_of(self, other: "Task") -> None:
        """Refuse an environment that a model built for `other` could not play."""
        if self._outline() != other._outline():
            raise ValueError(f"the model needs {other._outline()}, but the environment has {self._outline()}")
        if self.encoding_option() and other.encoding_option() not in ({}, self.encoding_option()):
            raise ValueError(
                "the table is scaled or coded unlike the model's own: make it with encoding=model.encoding"
            )

    def _outline(self) -> str:
        return "; ".join(
            f"{role} {f'Box{seen.shape}' if isinstance(seen, spaces.Box) else seen} and {actions} actions".strip()
            for role, (seen, actions) in self.role_spaces.items()
        )


def _agents_and_spaces(env: Any) -> tuple[list[str], dict[str, tuple[Space, spaces.Discrete[Any]]]]:
    pairs: dict[str, tuple[Any, Any]]
    if isinstance(env, pettingzoo.ParallelEnv):
        pairs = {name: (env.observation_space(name), env.action_space(name)) for name in env.possible_agents}
    elif isinstance(env, ProblemVectorEnv) and hasattr(env, "agents"):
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
    role_spaces = {role_of(name): pair for name, pair in pairs.items()}
    for name, (seen, actions) in pairs.items():
        if not isinstance(seen, spaces.Box | spaces.Discrete) or not isinstance(actions, spaces.Discrete):
            raise ValueError(
                f"trainers need Box or Discrete observations and Discrete actions, not {seen} and {actions}"
            )
        if (seen.shape, actions.n) != (role_spaces[role_of(name)][0].shape, role_spaces[role_of(name)][1].n):
            raise ValueError(f"all agents of the role {role_of(name)} must have the same spaces")
    return list(pairs), role_spaces


def _recipe(env: Any) -> dict[str, Any]:
    core = env.unwrapped
    if not isinstance(core, Simulation):
        return {"id": getattr(getattr(core, "spec", None), "id", None)}
    recipe: dict[str, Any] = {"id": core.env_id}
    if core.problem.encoding is not None and _shows_observations_of(env, core):
        recipe["encoding"] = core.problem.encoding
    if env is core:
        options, custom = core.problem.config.to_json()
        recipe |= {"options": options, "custom": custom, "layout": core.problem.layout}
    if isinstance(env, ProblemVectorEnv):
        recipe["batch"] = {"autoreset_mode": env.autoreset_mode.value, "max_episode_steps": env.max_episode_steps}
    return recipe


def _shows_observations_of(env: Any, core: Any) -> bool:
    changers = ObservationWrapper, VectorObservationWrapper
    return env is core or (not isinstance(env, changers) and _shows_observations_of(env.env, core))


def as_rows(observation: Any, space: Space) -> tuple[Array, bool]:
    """One observation or a batch as checked, flat rows; and whether it was a batch."""
    array, shape = np.asarray(observation), space.shape or ()
    batched = array.shape != shape
    if batched and array.shape[1:] != shape:
        raise ValueError(f"expected an observation of shape {shape}, or a batch of them, not {array.shape}")
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise ValueError("an observation must hold only finite numbers")
    if isinstance(space, spaces.Discrete) and not ((array >= space.start) & (array < space.start + space.n)).all():
        raise ValueError(f"an observation lies outside {space}")
    return array.astype(space.dtype, order="C").reshape(-1, flat_size(space)), batched
