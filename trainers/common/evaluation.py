"""`evaluate`: how well any model plays, on episodes that training never saw."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from pentathlon.envs.adapters.loops import NO_LIMIT
from pentathlon.envs.adapters.simulation import Simulation
from pentathlon.exports import html_tables
from pentathlon.kernel import Array
from pentathlon.options import whole_number
from pentathlon.registry import GAMES, PROBLEMS, problem_of, resolve_id
from pentathlon.streams import checked_seed, derive
from pentathlon.trainers.common.base import Trainer
from pentathlon.trainers.common.compiled import KernelTrainer
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.episodes import Episodes
from pentathlon.trainers.common.estimates import Estimate, estimate
from pentathlon.trainers.common.foreign_batches import is_vec_env
from pentathlon.trainers.common.joint_policy import JointPolicy, Model
from pentathlon.trainers.common.recipe import make_env
from pentathlon.trainers.common.rollout import Rollout, rollout_for

MOST_ENVS = 125


class Evaluation(Mapping[str, Estimate]):
    """Maps each metric (`return`, `length`, the numbers in `info`) to its mean and 95% interval.

    Where episodes redraw the rows of a table, the interval is over the rows, however often each was drawn.

    Args:
        episodes: Each metric's value in each episode.
        units: The row behind each episode, in parts; empty if episodes are independent.
        max_steps: Where episodes were cut off.
        deterministic: Whether the actions were deterministic.
        reward_range: The least and greatest reward, if known.
    """

    def __init__(
        self,
        episodes: Episodes,
        units: list[Array],
        max_steps: int | None,
        deterministic: bool,
        reward_range: tuple[float, float] | None,
    ) -> None:
        self._units, self._reward_range = np.concatenate(units) if units else None, reward_range
        self.episodes = episodes
        """Each metric's value in each episode that reported it."""
        self.capped = 0 if max_steps is None else int((episodes["length"] >= max_steps).sum())
        """How many episodes reached `max_steps`."""
        self.deterministic = deterministic
        """Whether every model was asked for deterministic actions."""

    def __getitem__(self, name: str) -> Estimate:
        values = self.episodes[name]
        if self._units is None or len(values) != len(self._units):
            return estimate(values)
        _, units, draws = np.unique(self._units, return_inverse=True, return_counts=True)
        return estimate(np.bincount(units, values), draws, self._reward_range if name == "return" else None)

    def __iter__(self) -> Iterator[str]:
        return iter(self.episodes)

    def __len__(self) -> int:
        return len(self.episodes)

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {value}" for name, value in self.items())

    def _repr_html_(self) -> str:
        import pandas as pd

        table = pd.DataFrame({"Metric": name, "Mean [95% interval]": str(value)} for name, value in self.items())
        return html_tables({f"Over {len(self.episodes['length']):,} episodes": table})


def evaluate(
    model: Model,
    env: Any,
    episodes: int = 25,
    *,
    seed: int = 0,
    deterministic: bool | None = None,
    max_steps: int | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
) -> Evaluation:
    """Play some episodes without learning.

    Args:
        model: Anything with `predict`. For a game, also a dictionary that gives each role such a model.
        env: An environment, or an id. The id that the model was trained on keeps the options of its training,
            except that a model of a table's training rows meets its test rows.
        episodes: How many to play.
        seed: Fixes the episodes, and the choices of a stochastic model.
        deterministic: By default true, except for models whose greedy policy can loop or jam.
        max_steps: Cut each episode off here.
        env_kwargs: Options to change, when `env` is an id.

    Returns:
        Each metric's mean, with its 95% interval.
    """
    episodes = whole_number("episodes", episodes, 1)
    limit = NO_LIMIT if max_steps is None else whole_number("max_steps", max_steps, 1)
    if isinstance(env, str):
        env = _make_env(model, resolve_id(env), min(episodes, MOST_ENVS), limit, env_kwargs or {})
    elif env_kwargs or (max_steps is not None and (isinstance(env, VectorEnv) or is_vec_env(env))):
        raise ValueError("env_kwargs needs an id, and max_steps cannot cut a batch short: set its own limit")
    env_info = EnvInfo.of(env)
    policy = JointPolicy(model, env_info, deterministic)
    rollout, core = rollout_for(env_info), env_info.env.unwrapped
    rollout.max_steps = limit
    rollout.unit_field = core.problem.sampling_unit if isinstance(core, Simulation) else None
    rollout.start(seed := derive(checked_seed(seed), "evaluation"))
    with policy.seeded(seed):
        if isinstance(model, KernelTrainer) and env_info.compiles and rollout.action_masks() is None:
            model.play_compiled(rollout, episodes, limit, policy.deterministic)
        else:
            _play(policy, rollout, episodes)
    reward_range = env_info.native.problem.reward_range if env_info.native is not None else None
    return Evaluation(rollout.episodes.take(), rollout.units, max_steps, policy.deterministic, reward_range)


def evaluation_options(model: Any, env_id: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The options under which a model is judged on an id: those of its training, with the `given` ones on top."""
    if not isinstance(model, Trainer):
        return dict(given)
    recipe = model.env_info.recipe
    options = recipe.env_kwargs(env_id, given)
    if problem := problem_of(env_id):
        options = problem.evaluation_options(options)
    return {**options, **given, **recipe.fitted_options}


def _make_env(model: Any, env_id: str, num_envs: int, limit: int, given: Mapping[str, Any]) -> Any:
    options = evaluation_options(model, env_id, given)
    if env_id not in GAMES and (env_id not in PROBLEMS or isinstance(model, KernelTrainer)):
        return make_env(env_id, **options)
    own_limit = options.get("max_episode_steps") or NO_LIMIT
    limit = limit if own_limit == -1 else min(limit, own_limit)
    return make_env(env_id, num_envs, **options | ({"max_episode_steps": limit} if limit < NO_LIMIT else {}))


def _play(policy: JointPolicy, rollout: Rollout, episodes: int) -> None:
    # Each copy has a quota: stopping at the first so many to finish would favour short episodes.
    owed = (episodes + np.arange(rollout.env_info.num_envs)) // rollout.env_info.num_envs
    while owed.any():
        rollout.counted[:] = owed > 0
        if rollout.unit_field is not None:
            stepping = rollout.counted & rollout.playing[:, 0]
            rollout.units.append(rollout.env.unwrapped.states[rollout.unit_field][stepping])
        policy.act(rollout)
        rollout.step()
        owed -= rollout.ended & rollout.counted
