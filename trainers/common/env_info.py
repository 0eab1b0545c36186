"""What a trainer knows of its environment, which after a load may not have been made yet."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Mapping
from typing import Any, Self

from gymnasium import spaces
from gymnasium.vector import VectorEnv

from pentathlon.envs.adapters.simulation import Simulation
from pentathlon.envs.adapters.single import ProblemEnv
from pentathlon.trainers.common.foreign_batches import CountedEnv, GameCopies, as_vector_env, is_vec_env
from pentathlon.trainers.common.recipe import INERT_WRAPPERS, Recipe
from pentathlon.trainers.common.rescaling import Rescaling, layers, single_observation_space
from pentathlon.trainers.common.spaces import SOLO, Spaces, agents_and_spaces, as_rows, role_of


class EnvInfo:
    """An environment with its agents, spaces and recipe. A trainer has one as `env_info`.

    Args:
        agents: Their names. A single-agent environment has one, whose name is empty.
        role_spaces: The spaces of each role.
        num_envs: Copies that are played at once.
        recipe: How to make the environment.
    """

    def __init__(self, agents: list[str], role_spaces: dict[str, Spaces], num_envs: int, recipe: Recipe) -> None:
        self.agents, self.role_spaces, self.num_envs, self.recipe = agents, role_spaces, num_envs, recipe
        self.is_game = agents != [SOLO]
        self.roles: dict[str, list[int]] = {role: [] for role in role_spaces}
        """The indices among `agents` of each role's agents."""
        for index, agent in enumerate(agents):
            self.roles[role_of(agent)].append(index)
        self.observation_space, self.action_space = role_spaces[role_of(agents[0])]
        self.rescaling: Rescaling | None = None
        """What converts observations back to the environment's own units, after `undo_rescaling`."""
        self._found_rescaling: Rescaling | None = None
        self.vec_env: Any = None
        """Stable-Baselines3's `VecEnv` behind `env`, if the user passed one."""
        self.watched = False
        """Whether callbacks are to see every step, which a compiled loop would hide."""

    @classmethod
    def of(cls, env: Any) -> Self:
        """Describe the environment `env`."""
        vec_env, env = (env, as_vector_env(env)) if is_vec_env(env) else (None, env)
        while isinstance(env, (*INERT_WRAPPERS, CountedEnv)) or (isinstance(env, GameCopies) and env.num_envs == 1):
            env = env.env
        agents, role_spaces = agents_and_spaces(env)
        recipe, rescaling = Recipe.of(env)
        info = cls(agents, role_spaces, env.num_envs if isinstance(env, VectorEnv | GameCopies) else 1, recipe)
        info.env, info.vec_env, info._found_rescaling = env, vec_env, rescaling
        return info

    @classmethod
    def of_id(cls, env: Any, env_id: str, options: Mapping[str, Any]) -> Self:
        """Describe an `env` that was just made from `env_id` and `options`, which someone else's may not remember."""
        info = cls.of(env)
        if not info.recipe.is_ours:
            info.recipe = Recipe(id=env_id, options=dict(options))
        return info

    @functools.cached_property
    def env(self) -> Any:
        """The environment. After a load it is made on first use, so that a model can predict without its files."""
        return self.recipe.make(self.num_envs)

    @property
    def is_made(self) -> bool:
        """Whether `env` exists yet."""
        return "env" in vars(self)

    @property
    def native(self) -> Simulation | None:
        """The environment, if it is ours with no wrapper around it."""
        return self.env if isinstance(self.env, Simulation) else None

    @property
    def compiles(self) -> bool:
        """Whether a compiled loop can play the environment without bypassing anything that the user set."""
        return self.is_bare_problem and not self.watched

    @property
    def is_bare_problem(self) -> bool:
        """Whether the environment is a single one of ours, whose steps need no Python."""
        env = self.env
        return isinstance(env, ProblemEnv) and env.render_mode != "human" and env.problem.before_step is None

    def undo_rescaling(self) -> bool:
        """Let the model see the environment's own units, if the wrappers only rescale. Returns whether it now does."""
        if self.recipe.changed_by and self._found_rescaling is not None:
            raw, shape = single_observation_space([*layers(self.env)][-1]), self.observation_space.shape
            self.observation_space = spaces.Box(raw.low.reshape(shape), raw.high.reshape(shape))
            self.role_spaces = {
                role: Spaces(self.observation_space, own.actions) for role, own in self.role_spaces.items()
            }
            self.rescaling, self.recipe = self._found_rescaling, dataclasses.replace(self.recipe, changed_by=None)
        return not self.recipe.changed_by

    def raw(self, observation: Any) -> Any:
        """An `observation` or a batch as the wrappers show it, in the units that the model works in."""
        if self.rescaling is None:
            return observation
        as_rows(observation, self.observation_space)
        return self.rescaling.undo(observation)

    @contextlib.contextmanager
    def taking_raw_observations(self) -> Iterator[None]:
        """Within the block, `predict` is given observations that need no conversion."""
        rescaling, self.rescaling = self.rescaling, None
        try:
            yield
        finally:
            self.rescaling = rescaling

    def adapt_to(self, trained_on: "EnvInfo") -> None:
        """Show this environment as a model that was `trained_on` another expects it, or raise ValueError."""
        if trained_on.rescaling is not None and not self.undo_rescaling():
            raise ValueError(
                f"the model needs the environment's own observations, which {self.recipe.changed_by} changes"
            )
        if self._outline() != trained_on._outline():
            raise ValueError(f"the model needs {trained_on._outline()}, but the environment has {self._outline()}")
        for name, value in trained_on.recipe.observation_options.items():
            if (own := self.recipe.observation_options.get(name, value)) != value:
                raise ValueError(f"the model was trained with {name}={value!r}, but the environment has {name}={own!r}")
        for name, value in trained_on.recipe.fitted_options.items():
            if self.recipe.fitted_options.get(name, value) != value:
                raise ValueError(f"the environment's {name} is not the model's own: make it with {name}=model.{name}")

    def _outline(self) -> str:
        return "; ".join(f"{role} {own}".strip() for role, own in self.role_spaces.items())
