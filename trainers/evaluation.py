"""`evaluate`: how well any model plays, on episodes that training never saw."""

import contextlib
import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from pentathlon.envs.loops import NO_LIMIT
from pentathlon.envs.policy import plays_deterministically, seeded
from pentathlon.envs.simulation import Simulation, problem_class
from pentathlon.kernel import Array
from pentathlon.options import whole_number
from pentathlon.registry import GAMES, PROBLEMS, resolve_id
from pentathlon.streams import checked_seed, derive
from pentathlon.trainers.base import Trainer
from pentathlon.trainers.compiled import KernelTrainer
from pentathlon.trainers.estimates import Estimate, estimate
from pentathlon.trainers.rollout import UNIT, Episodes, Rollout, rollout_for
from pentathlon.trainers.task import Task, flat_size, make_env, role_of

MOST_COPIES = 125


class Evaluation(Mapping[str, Estimate]):
    """Maps each metric (`return`, `length`, the numbers in `info`) to its mean and 95% interval.

    Where episodes redraw the rows of a table, the interval is over the rows, however often each was drawn.
    """

    def __init__(
        self, episodes: Episodes, max_steps: int | None, deterministic: bool, reward_range: tuple[float, float] | None
    ) -> None:
        self._units, self._reward_range = episodes.pop(UNIT, None), reward_range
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
        env: An environment, or an id. The id that the model was trained on keeps the options of its training,
            except that a model of a table's training rows meets its test rows.
        seed: Fixes the episodes, and the choices of a stochastic model.
        deterministic: By default true, except for models whose greedy policy can loop or jam.
        max_steps: Cut each episode off here.
        env_kwargs: Options to change, when `env` is an id.
    """
    episodes = whole_number("episodes", episodes, 1)
    limit = NO_LIMIT if max_steps is None else whole_number("max_steps", max_steps, 1)
    if isinstance(env, str):
        env = _make_env(model, resolve_id(env), min(episodes, MOST_COPIES), limit, env_kwargs or {})
    elif env_kwargs or (max_steps is not None and isinstance(env, VectorEnv)):
        raise ValueError("env_kwargs needs an id, and max_steps cannot cut a batch short: set its own limit")
    task = Task.of(env)
    player = Player(model, task, deterministic)
    rollout, core = rollout_for(task), env.unwrapped
    rollout.max_steps = limit
    rollout.unit_field = core.problem.sampling_unit if isinstance(core, Simulation) else None
    rollout.start(seed := derive(checked_seed(seed), "evaluation"))
    with player.seeded(seed):
        if isinstance(model, KernelTrainer) and task.compiles:
            model.play_compiled(rollout, episodes, limit, player.deterministic)
        else:
            _play(player, rollout, episodes)
    reward_range = task.native.problem.reward_range if task.native is not None else None
    return Evaluation(rollout.take_episodes(), max_steps, player.deterministic, reward_range)


def evaluation_options(model: Any, env_id: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The options under which a model is judged on an id: those of its training, with the `given` ones on top."""
    if not isinstance(model, Trainer):
        return dict(given)
    options = model.task.env_kwargs(env_id, given)
    if entry := (PROBLEMS | GAMES).get(env_id):
        options = problem_class(entry).evaluation_options(options)
    return {**options, **given, **model.task.encoding_option()}


def _make_env(model: Any, env_id: str, copies: int, limit: int, given: Mapping[str, Any]) -> Any:
    options = evaluation_options(model, env_id, given)
    if env_id not in GAMES and (env_id not in PROBLEMS or isinstance(model, KernelTrainer)):
        return make_env(env_id, **options)
    own_limit = options.get("max_episode_steps") or NO_LIMIT
    limit = limit if own_limit == -1 else min(limit, own_limit)
    return make_env(env_id, copies, **options | ({"max_episode_steps": limit} if limit < NO_LIMIT else {}))


def _play(player: "Player", rollout: Rollout, episodes: int) -> None:
    # Each copy has a quota: stopping at the first so many to finish would favour short episodes.
    owed = (episodes + np.arange(rollout.task.copies)) // rollout.task.copies
    while owed.any():
        rollout.counted = owed > 0
        if rollout.unit_field is not None:
            stepping = rollout.counted & rollout.playing[:, 0]
            rollout.record(UNIT, rollout.env.unwrapped.states[rollout.unit_field][stepping])
        player.act(rollout)
        rollout.step()
        owed -= rollout.ended & rollout.counted


class Player:
    """Chooses a rollout's actions by `predict`, and carries the recurrent states."""

    def __init__(self, model: Any, task: Task, deterministic: bool | None) -> None:
        self._task, self._deterministic = task, deterministic
        self._trainers = [
            one for one in (model.values() if isinstance(model, Mapping) else [model]) if isinstance(one, Trainer)
        ]
        if isinstance(model, Trainer):
            task.require_spaces_of(model.task)
        self._as_one = model if hasattr(model, "predict_all") else None
        self._models = {agent: self._model_of(model, agent) for agent in task.agents}
        self._states: dict[str, Any] = dict.fromkeys(task.agents)
        self._acting = [model] if self._as_one is not None else list(self._models.values())
        self._take_masks = {
            agent: self._as_one is None and "action_masks" in inspect.signature(one.predict).parameters
            for agent, one in self._models.items()
        }
        self.deterministic = all(plays_deterministically(one, deterministic) for one in self._acting)

    def _model_of(self, model: Any, agent: str) -> Any:
        if isinstance(model, Mapping):
            if agent not in model and role_of(agent) not in model:
                raise ValueError(f"no model is given for {agent}")
            return model.get(agent, model.get(role_of(agent)))
        own_policies = self._task.is_game and callable(getattr(type(model), "policy", None))
        return model.policy(agent) if own_policies else model

    @contextlib.contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """Act inside this block. The models' random choices follow from `seed`, and the models are left unchanged."""
        with seeded(self._acting, seed), contextlib.ExitStack() as restore:
            for trainer in self._trainers:
                restore.enter_context(trainer.task.taking_raw_observations())
            yield

    def act(self, rollout: Rollout) -> None:
        if self._as_one is not None:
            rollout.last.actions[:] = self._as_one.predict_all(rollout.observations, self.deterministic)
            return
        starts: Array = rollout.lengths == 0
        masks = rollout.action_masks() if any(self._take_masks.values()) else None
        for seat, (agent, model) in enumerate(self._models.items()):
            seen, actions = self._task.role_spaces[role_of(agent)]
            observations = rollout.observations[:, seat, : flat_size(seen)].astype(seen.dtype)
            chosen, self._states[agent] = model.predict(
                observations.reshape(-1, *(seen.shape or ())),
                state=self._states[agent],
                episode_start=starts,
                deterministic=plays_deterministically(model, self._deterministic),
                **(
                    {"action_masks": masks[:, seat, : actions.n]}
                    if masks is not None and self._take_masks[agent]
                    else {}
                ),
            )
            rollout.last.actions[:, seat] = np.asarray(chosen) - actions.start
