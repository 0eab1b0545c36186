"""What a trainer knows of its environment: its spaces, whether it is ours, and how to make it again."""

import contextlib
import functools
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, Self

import gymnasium
import numpy as np
import pettingzoo
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from pentathlon.envs.problem import Space
from pentathlon.envs.simulation import Simulation
from pentathlon.envs.single import ProblemEnv
from pentathlon.envs.vector import ProblemVectorEnv, make_batch
from pentathlon.kernel import Array
from pentathlon.options import split_json, whole_number
from pentathlon.registry import GAMES, PROBLEMS, is_registered
from pentathlon.trainers.checkpoint import Arrays
from pentathlon.trainers.rescaling import (
    Rescaling,
    find_rescaling,
    layers,
    observation_changers,
    single_observation_space,
)

SOLO = ""
"""The name, and the role, of the only agent of a single-agent environment."""


def make_env(env_id: str, copies: int = 1, **options: Any) -> Any:
    """The environment for any registered id: a batch if `copies` is more than 1, or if it is our game."""
    if env_id in GAMES or (env_id in PROBLEMS and copies > 1):
        return make_batch(env_id, copies, **{"autoreset_mode": "SameStep", **options})
    if env_id in PROBLEMS:
        return gymnasium.make(env_id, **options)
    try:
        if env_id in pettingzoo.parallel_registry:
            return pettingzoo.make("parallel", env_id, **options)
        return gymnasium.make(env_id, **options) if copies == 1 else gymnasium.make_vec(env_id, copies, **options)
    except gymnasium.error.Error:
        raise
    except Exception as error:  # Other people's environments refuse an option in any way.
        given = f" with {options!r:.200}" if options else ""
        raise ValueError(f"cannot make {env_id}{given}: {type(error).__name__}: {error}") from error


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
        self.rescaling: Rescaling | None = None
        """What converts observations back to the environment's own units, after `undo_rescaling`."""
        self._custom_options: dict[str, Any] = {}

    @classmethod
    def of(cls, env: Any) -> Self:
        while isinstance(env, OrderEnforcing | PassiveEnvChecker):  # Neither changes what an agent sees.
            env = env.env
        agents, role_spaces = _agents_and_spaces(env)
        task = cls(agents, role_spaces, env.num_envs if isinstance(env, VectorEnv) else 1, {})
        task.env = env
        task._describe()
        return task

    @classmethod
    def of_id(cls, env: Any, env_id: str, options: Mapping[str, Any]) -> Self:
        """For an environment that `make_env` has just made."""
        task = cls.of(env)
        if env_id not in PROBLEMS | GAMES:
            task.recipe = {"id": env_id, "wrappers": []}
            task._keep_options(options)
        return task

    def _keep_options(self, options: Mapping[str, Any]) -> None:
        self.recipe["options"], self.recipe["custom"] = split_json(options)
        self._custom_options = {name: options[name] for name in self.recipe["custom"]}

    def _describe(self) -> None:
        env, recipe = self.env, self.recipe
        *wrappers, core = layers(env)
        spec = getattr(core, "spec", None)
        recipe["id"] = core.env_id if isinstance(core, Simulation) else getattr(spec, "id", None)
        wrappers = [one for one in wrappers if not isinstance(one, OrderEnforcing | PassiveEnvChecker)]
        registered = [one.name for one in gymnasium.spec(spec.id).additional_wrappers] if _is_listed(spec) else []
        if added := [name for one in wrappers if (name := type(one).__name__) not in registered]:
            recipe["wrappers"] = added
        if limits := [one.spec.max_episode_steps for one in wrappers if isinstance(one, TimeLimit) and one.spec]:
            recipe["max_episode_steps"] = min(limits)
        if changers := [name for one in observation_changers(env) if (name := type(one).__name__) not in registered]:
            self._found_rescaling = find_rescaling(env) if isinstance(core, Simulation) else None
            if self._found_rescaling is None or not self._found_rescaling.is_identity:
                recipe["changed_by"] = changers[0]
        if isinstance(core, Simulation):
            self._keep_options(vars(core.problem.config))
            recipe["layout"] = core.problem.layout
            if core.problem.encoding is not None and "changed_by" not in recipe:
                recipe["encoding"] = core.problem.encoding
        elif isinstance(core, gymnasium.Env) and spec is not None:
            self._keep_options({name: value for name, value in spec.kwargs.items() if name != "render_mode"})
        elif recipe["id"] in PROBLEMS:  # Copies in other processes: look at one more, made here.
            with contextlib.closing(core.env_fns[0]()) as twin:
                recipe |= Task.of(twin).recipe | recipe | {"wrappers": [type(core).__name__]}
        if isinstance(env, ProblemVectorEnv):
            recipe["batch"] = {"autoreset_mode": env.autoreset_mode.value, "max_episode_steps": env.max_episode_steps}

    _found_rescaling: Rescaling | None = None

    @property
    def changed_by(self) -> str | None:
        """The wrapper through which the model sees other observations than the environment's own, if there is one."""
        return self.recipe.get("changed_by")

    def undo_rescaling(self) -> bool:
        """Let the model see the environment's own units, if the wrappers only rescale. Returns whether it now does."""
        if self.changed_by and self._found_rescaling is not None:
            raw, shape = single_observation_space([*layers(self.env)][-1]), self.observation_space.shape
            self.observation_space = spaces.Box(raw.low.reshape(shape), raw.high.reshape(shape))
            self.role_spaces = {role: (self.observation_space, pair[1]) for role, pair in self.role_spaces.items()}
            self.rescaling = self._found_rescaling
            del self.recipe["changed_by"]
        return not self.changed_by

    def raw(self, observation: Any) -> Any:
        """An observation or a batch as the wrappers show it, in the units that the model works in."""
        if self.rescaling is None:
            return observation
        as_rows(observation, self.observation_space)
        return self.rescaling.undo(observation)

    @contextlib.contextmanager
    def taking_raw_observations(self) -> Iterator[None]:
        """For a while, `predict` is given observations that need no conversion."""
        rescaling, self.rescaling = self.rescaling, None
        try:
            yield
        finally:
            self.rescaling = rescaling

    def env_kwargs(self, env_id: str, given: Mapping[str, Any]) -> dict[str, Any]:
        """The options that make `env_id` as the model knows it, with those that are `given` on top."""
        recipe = self.recipe
        if self.changed_by:
            raise ValueError(f"the model was trained behind {self.changed_by}: pass a wrapped environment, not an id")
        if env_id != recipe["id"]:
            return dict(given) | self.encoding_option()
        if missing := [name for name in recipe.get("custom", ()) if name not in {**self._custom_options, **given}]:
            raise ValueError(f"the checkpoint cannot hold the option {missing[0]}: pass env= or env_kwargs= with it")
        limit = recipe.get("batch", recipe).get("max_episode_steps")
        trained = recipe.get("options", {}) | self._custom_options | ({"max_episode_steps": limit} if limit else {})
        return {**trained, **given, **self.encoding_option()}

    @functools.cached_property
    def env(self) -> Any:
        """Made on first use after a load, so that a model can predict without its environment's files."""
        recipe, env_id = self.recipe, self.recipe["id"]
        wrapped = set(recipe.get("wrappers", ())) - {"TimeLimit"}
        if "options" not in recipe or recipe["custom"] or wrapped or not is_registered(env_id):
            raise ValueError("the checkpoint cannot make this model's environment: pass env= to load")
        options = self.env_kwargs(env_id, recipe.get("batch", {}))
        if "batch" in recipe:
            env = make_batch(env_id, self.copies, **options)
        elif env_id in GAMES:
            env = pettingzoo.make("parallel", env_id, **options)
        else:
            env = make_env(env_id, self.copies, **options)
        if "layout" in recipe and env.unwrapped.problem.layout != recipe["layout"]:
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
        if self.rescaling is not None:
            arrays["rescaling"] = np.stack(self.rescaling.coefficients())
        return {"agents": self.agents, "copies": self.copies, "recipe": self.recipe}, arrays

    @classmethod
    def from_checkpoint(cls, manifest: Mapping[str, Any], arrays: Arrays) -> Self:
        def space(name: str) -> Any:
            if (bounds := arrays.get(f"{name}/box")) is not None:
                return _for_kernels(spaces.Box(bounds[0, ...], bounds[1, ...], dtype=bounds.dtype.type))
            count, start = arrays[f"{name}/discrete"]
            return spaces.Discrete(count, start=start, dtype=count.dtype)

        roles = enumerate(dict.fromkeys(map(role_of, manifest["agents"])))
        role_spaces = {role: (space(f"{n}/observations"), space(f"{n}/actions")) for n, role in roles}
        copies = whole_number("copies", manifest["copies"], 1)
        task = cls(manifest["agents"], role_spaces, copies, manifest["recipe"])
        if "rescaling" in arrays:
            task.rescaling = Rescaling(*arrays["rescaling"].reshape(2, flat_size(task.observation_space)))
        return task

    def require_spaces_of(self, other: "Task") -> None:
        """Refuse an environment that a model built for `other` could not play."""
        if other.rescaling is not None and not self.undo_rescaling():
            raise ValueError(f"the model needs the environment's own observations, which {self.changed_by} changes")
        if self._outline() != other._outline():
            raise ValueError(f"the model needs {other._outline()}, but the environment has {self._outline()}")
        if self.encoding_option() and other.encoding_option() not in ({}, self.encoding_option()):
            raise ValueError(
                "the table is scaled or coded unlike the model's own: make it with encoding=model.encoding"
            )

    def _outline(self) -> str:
        return "; ".join(
            f"{role} {_in_words(seen)} and {_in_words(actions)} actions".strip()
            for role, (seen, actions) in self.role_spaces.items()
        )


def _in_words(space: Space) -> str:
    if isinstance(space, spaces.Box):
        return f"Box{space.shape}"
    return f"Discrete({space.n}, start={space.start})" if space.start else f"Discrete({space.n})"


def _for_kernels(space: Any) -> Any:
    """Numba has no float16."""
    is_half = isinstance(space, spaces.Box) and space.dtype == np.float16
    return spaces.Box(space.low.astype(np.float32), space.high.astype(np.float32)) if is_half else space


def _is_listed(spec: Any) -> bool:
    return getattr(spec, "id", None) in gymnasium.registry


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
    role_spaces = {role_of(name): (_for_kernels(seen), actions) for name, (seen, actions) in pairs.items()}
    for name, (seen, actions) in pairs.items():
        if not isinstance(seen, spaces.Box | spaces.Discrete) or not isinstance(actions, spaces.Discrete):
            raise ValueError(
                f"trainers need Box or Discrete observations and Discrete actions, not {seen} and {actions}"
            )
        if (seen.shape, actions.n) != (role_spaces[role_of(name)][0].shape, role_spaces[role_of(name)][1].n):
            raise ValueError(f"all agents of the role {role_of(name)} must have the same spaces")
    return list(pairs), role_spaces


def as_rows(observation: Any, space: Space) -> tuple[Array, bool]:
    """One observation or a batch as checked, flat rows; and whether it was a batch."""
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
