"""How an environment was made, so that it can be made again for an evaluation or after a load."""

import contextlib
import dataclasses
from collections.abc import Mapping
from typing import Any, Self

import gymnasium
import pettingzoo
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from pentathlon.envs.adapters.simulation import Simulation
from pentathlon.envs.adapters.vector import ProblemVectorEnv, make_batch
from pentathlon.options import Options, option, split_json
from pentathlon.registry import GAMES, PROBLEMS, is_registered, problem_of
from pentathlon.trainers.common.foreign_batches import GameCopies
from pentathlon.trainers.common.rescaling import Rescaling, find_rescaling, layers, observation_changers

INERT_WRAPPERS = (OrderEnforcing, PassiveEnvChecker)
"""Neither changes what an agent sees."""


def make_env(env_id: str, num_envs: int = 1, **options: Any) -> Any:
    """The environment for any registered id: a batch if `num_envs` is more than 1, or if it is one of our games.

    Among the `options`, ``autoreset_mode`` applies only to a Gymnasium batch.
    """
    if env_id in GAMES or (env_id in PROBLEMS and num_envs > 1):
        return make_batch(env_id, num_envs, **{"autoreset_mode": "SameStep", **options})
    mode = options.pop("autoreset_mode", None)
    if env_id in PROBLEMS:
        return gymnasium.make(gymnasium.spec(env_id), **options)  # By its name, a v0 would be called out of date.
    try:
        if env_id in pettingzoo.parallel_registry:
            copies = [pettingzoo.make("parallel", env_id, **options) for _ in range(num_envs)]
            return copies[0] if num_envs == 1 else GameCopies(copies)
        if num_envs == 1:
            return gymnasium.make(env_id, **options)
        if mode is None:
            return gymnasium.make_vec(env_id, num_envs, **options)
        return gymnasium.make_vec(env_id, num_envs, "sync", {"autoreset_mode": mode}, **options)
    except gymnasium.error.Error:
        raise
    except Exception as error:  # Other people's environments refuse an option in any way.
        given = f" with {options!r:.200}" if options else ""
        raise ValueError(f"cannot make {env_id}{given}: {type(error).__name__}: {error}") from error


@dataclasses.dataclass(frozen=True)
class Recipe(Options):
    """All that is known of how an environment was made."""

    id: str | None = option(None, "Its registered id")
    options: dict[str, Any] | None = option(None, "Its keyword arguments, if they are known")
    missing: tuple[str, ...] = option((), "Options that a checkpoint could not hold, such as a DataFrame")
    fitted_options: dict[str, Any] = option({}, "The problem's `fitted_options`")
    layout: Any = option(None, "The problem's `layout`")
    max_episode_steps: int | None = option(None, "The time limit")
    autoreset_mode: str | None = option(None, "Of one of our own batches")
    wrappers: tuple[str, ...] = option((), "The wrappers that the user added")
    changed_by: str | None = option(None, "The wrapper through which the model sees changed observations")

    @classmethod
    def of(cls, env: Any) -> tuple[Self, Rescaling | None]:
        """Inspect an environment. Also returns how its wrappers rescale observations, if that is all they do."""
        *wrappers, core = layers(env)
        spec, known, rescaling = getattr(core, "spec", None), dict[str, Any](), None
        if isinstance(core, Simulation):
            known = {"id": core.env_id, "options": vars(core.problem.config), "layout": core.problem.layout}
        elif isinstance(core, gymnasium.Env) and spec is not None:
            known = {"id": spec.id, "options": {key: one for key, one in spec.kwargs.items() if key != "render_mode"}}
        elif spec is not None and spec.id in PROBLEMS:  # Copies in other processes: look at one more, made here.
            with contextlib.closing(core.env_fns[0]()) as twin:
                known = vars(cls.of(twin)[0]).copy()
            wrappers.append(core)
        elif spec is not None:
            known = {"id": spec.id}

        listed = gymnasium.registry.get(known.get("id", ""))
        of_the_id = [wrapper.name for wrapper in (listed.additional_wrappers if listed else ())]
        added = [one for one in wrappers if not isinstance(one, INERT_WRAPPERS) and type(one).__name__ not in of_the_id]
        known["wrappers"] = [type(wrapper).__name__ for wrapper in added]
        if limits := [one.spec.max_episode_steps for one in wrappers if isinstance(one, TimeLimit) and one.spec]:
            known["max_episode_steps"] = min(filter(None, limits))
        if changers := [wrapper for wrapper in observation_changers(env) if wrapper in added]:
            rescaling = find_rescaling(env) if isinstance(core, Simulation) else None
            if rescaling is None or not rescaling.is_identity:
                known["changed_by"] = type(changers[0]).__name__
        if isinstance(core, Simulation) and "changed_by" not in known:
            known["fitted_options"] = core.problem.fitted_options
        if isinstance(env, ProblemVectorEnv):
            known |= {"autoreset_mode": env.autoreset_mode.value, "max_episode_steps": env.max_episode_steps}
        return cls(**known), rescaling

    @property
    def is_ours(self) -> bool:
        """Whether the id is one of a `Problem` or a `Game`."""
        return self.id in PROBLEMS or self.id in GAMES

    @property
    def is_complete(self) -> bool:
        """Whether `make` has all that it needs. An id from a file counts only if it needs no import."""
        is_bare = set(self.wrappers) <= {TimeLimit.__name__}
        return self.options is not None and not self.missing and is_bare and is_registered(self.id)

    @property
    def observation_options(self) -> dict[str, Any]:
        """The value of each of the problem's `observation_options`."""
        if (problem := problem_of(self.id)) is None:
            return {}
        return {
            name: (self.options or {}).get(name, getattr(problem.Config, name)) for name in problem.observation_options
        }

    def env_kwargs(self, env_id: str, given: Mapping[str, Any]) -> dict[str, Any]:
        """The options that make `env_id` as the model knows it, with those that are `given` on top."""
        if self.changed_by:
            raise ValueError(f"the model was trained behind {self.changed_by}: pass a wrapped environment, not an id")
        if env_id != self.id:
            return {**given, **self.fitted_options}
        if missing := [name for name in self.missing if name not in given]:
            raise ValueError(f"the checkpoint cannot hold the option {missing[0]}: pass env= or env_kwargs= with it")
        limit = {"max_episode_steps": self.max_episode_steps} if self.max_episode_steps else {}
        return {**(self.options or {}), **limit, **given, **self.fitted_options}

    def make(self, num_envs: int) -> Any:
        """The same environment again, with `num_envs` copies."""
        if self.id is None or not self.is_complete:
            raise ValueError("the checkpoint cannot make this model's environment: pass env= to load")
        options = self.env_kwargs(self.id, {})
        env: Any
        if self.autoreset_mode is not None:
            env = make_batch(self.id, num_envs, autoreset_mode=self.autoreset_mode, **options)
        elif self.id in GAMES:
            env = pettingzoo.make("parallel", self.id, **options)
        else:
            env = make_env(self.id, num_envs, **options)
        if self.is_ours and env.unwrapped.problem.layout != self.layout:
            raise ValueError("the environment's data have changed since the save: pass env= to load, to train on them")
        return env

    def storable(self) -> Self:
        """The same, with the options that JSON cannot hold moved to `missing`."""
        if self.options is None:
            return self
        options, custom = split_json(self.options)
        return dataclasses.replace(self, options=options, missing=(*self.missing, *custom))
