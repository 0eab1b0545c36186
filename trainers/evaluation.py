"""`evaluate`: how well any model plays, on episodes that training never saw."""

from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np

from pentathlon.envs.loops import NO_LIMIT
from pentathlon.kernel import Array
from pentathlon.options import whole_number
from pentathlon.registry import GAMES, PROBLEMS
from pentathlon.streams import checked_seed, derive
from pentathlon.trainers.base import Trainer
from pentathlon.trainers.compiled import KernelTrainer
from pentathlon.trainers.estimates import Estimate, estimate
from pentathlon.trainers.rollout import Episodes, Rollout, rollout_for
from pentathlon.trainers.task import Task, flat_size, make_env, role_of

MOST_COPIES = 125


class Evaluation(Mapping[str, Estimate]):
    """Maps each figure (`return`, `length`, the numbers in `info`) to its mean and 95% interval."""

    def __init__(self, episodes: Episodes, max_steps: int | None) -> None:
        self.episodes = episodes
        """Each figure's value in each episode."""
        self.capped = 0 if max_steps is None else int((episodes["length"] >= max_steps).sum())
        """How many episodes reached `max_steps`."""

    def __getitem__(self, name: str) -> Estimate:
        return estimate(self.episodes[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self.episodes)

    def __len__(self) -> int:
        return len(self.episodes)

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {figure}" for name, figure in self.items())


def evaluate(
    model: Any,
    env: Any,
    episodes: int = 25,
    *,
    seed: int = 0,
    deterministic: bool | None = None,
    max_steps: int | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
) -> Evaluation:
    """Play `episodes` without learning.

    Args:
        model: Anything with `predict`. For a game, also a dictionary that gives each role such a model.
        env: An id, with its options in `env_kwargs`, or an environment.
        deterministic: By default true, except for models whose greedy policy can loop or jam.
        max_steps: Cut each episode off here.
    """
    episodes = whole_number("episodes", episodes, 1)
    limit = NO_LIMIT if max_steps is None else whole_number("max_steps", max_steps, 1)
    compiled = isinstance(model, KernelTrainer)
    if isinstance(env, str):
        batched = env in GAMES or (env in PROBLEMS and not compiled)
        cap = {"max_episode_steps": max_steps} if batched else {}
        encoding = model.task.encoding_option() if isinstance(model, Trainer) else {}
        env = make_env(env, min(episodes, MOST_COPIES) if batched else 1, **{**cap, **(env_kwargs or {}), **encoding})
    elif env_kwargs or (max_steps is not None and not isinstance(env, gymnasium.Env)):
        raise ValueError("env_kwargs needs an id, and max_steps an id or a single environment")
    task = Task.of(env)
    if max_steps is not None and task.is_game and task.native is None:
        raise ValueError("max_steps cannot cut someone else's game short: set its own limit")
    if isinstance(model, Trainer):
        task.require_spaces_of(model.task)
    compiled = compiled and task.compiles
    if not compiled and max_steps is not None and isinstance(env, gymnasium.Env):
        task = Task.of(gymnasium.wrappers.TimeLimit(env, max_steps))
    rollout = rollout_for(task)
    rollout.start(derive(checked_seed(seed), "evaluation"))
    if compiled:
        model.play_compiled(rollout, episodes, limit, deterministic is not False)
    else:
        _play(Player(model, task, deterministic), rollout, episodes)
    return Evaluation(rollout.take_episodes(), max_steps)


def _play(player: "Player", rollout: Rollout, episodes: int) -> None:
    # Each copy has a quota: stopping at the first so many to finish would favour short episodes.
    owed = (episodes + np.arange(rollout.task.copies)) // rollout.task.copies
    while owed.any():
        rollout.counted = owed > 0
        player.act(rollout)
        rollout.step()
        owed -= rollout.ended & rollout.counted


class Player:
    """Chooses a rollout's actions by `predict`, and carries the recurrent states."""

    def __init__(self, model: Any, task: Task, deterministic: bool | None) -> None:
        self._task, self._deterministic = task, deterministic
        self._as_one = model if hasattr(model, "predict_all") else None
        self._models = {agent: self._model_of(model, agent) for agent in task.agents}
        self._states: dict[str, Any] = dict.fromkeys(task.agents)

    def _model_of(self, model: Any, agent: str) -> Any:
        if isinstance(model, Mapping):
            if agent not in model and role_of(agent) not in model:
                raise ValueError(f"no model is given for {agent}")
            return model.get(agent, model.get(role_of(agent)))
        own_policies = self._task.is_game and callable(getattr(type(model), "policy", None))
        return model.policy(agent) if own_policies else model

    def _is_greedy(self, model: Any) -> bool:
        return getattr(model, "best_when_greedy", True) if self._deterministic is None else self._deterministic

    def act(self, rollout: Rollout) -> None:
        if self._as_one is not None:
            rollout.last.actions[:] = self._as_one.predict_all(rollout.observations, self._is_greedy(self._as_one))
            return
        starts: Array = rollout.lengths == 0
        for seat, (agent, model) in enumerate(self._models.items()):
            seen, actions = self._task.role_spaces[role_of(agent)]
            observations = rollout.observations[:, seat, : flat_size(seen)].astype(seen.dtype)
            chosen, self._states[agent] = model.predict(
                observations.reshape(-1, *(seen.shape or ())),
                state=self._states[agent],
                episode_start=starts,
                deterministic=self._is_greedy(model),
            )
            rollout.last.actions[:, seat] = np.asarray(chosen) - actions.start
