"""Timed loops over each interface. Each maker returns a function that does some work and says how much."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import pettingzoo

from pentathlon.envs import make_batch
from pentathlon.trainers.catalogue import trainer_class
from pentathlon.trainers.task import make_env

Work = Callable[[], float]
_TURNS = 1000


def rate(work: Work, seconds: float) -> float:
    """Units of work a second, over at least that long."""
    done, began = 0.0, time.perf_counter()
    while (spent := time.perf_counter() - began) < seconds or not done:
        done += work()
    return done / spent


def _actions(count: int, shape: tuple[int, ...]) -> Any:
    return np.random.default_rng(0).integers(count, size=shape)


def single(env_id: str, **options: Any) -> Work:
    """Random actions through `gymnasium.make`, resets included."""
    env: Any = gymnasium.make(env_id, **options)
    env.reset(seed=0)
    actions = _actions(env.action_space.n, (_TURNS,)).tolist()

    def work() -> float:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)

    return work


def batch(env_id: str, copies: int, per_agent: bool = False, **options: Any) -> Work:
    make: Any = make_batch if env_id in pettingzoo.parallel_registry else gymnasium.make_vec
    env = make(env_id, copies, **options)
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(50)]

    def work() -> float:
        for action in actions:
            env.step(action)
        return len(actions) * (actions[0].size if per_agent else copies)

    return work


def parallel(env_id: str, per_agent: bool = False, **options: Any) -> Work:
    env: Any = pettingzoo.make("parallel", env_id, **options)
    env.reset(seed=0)
    draws = _actions(env.action_space(env.agents[0]).n, (max(50, _TURNS // env.num_agents), env.num_agents))
    actions = [dict(zip(env.agents, row, strict=True)) for row in draws.tolist()]

    def work() -> float:
        for action in actions:
            env.step(action)
            if not env.agents:
                env.reset()
        return len(actions) * (env.max_num_agents if per_agent else 1)

    return work


def learning(algo: str, env_id: str, steps: int, options: dict[str, Any] | None = None, **settings: Any) -> Work:
    """A whole run from nothing, making the model included. In a game, each agent's step counts."""
    env = make_env(env_id, **(options or {}))

    def work() -> float:
        model = trainer_class(algo)(env=env, seed=0, **settings).learn(steps)
        return model.steps_trained * len(model.task.agents)

    return work


def launching(code: str, cold: bool = False) -> Work:
    """One new interpreter that runs `code`, with an empty kernel cache if `cold`."""

    def work() -> float:
        with tempfile.TemporaryDirectory() as empty:
            cache = {"PENTATHLON_CACHE": empty} if cold else {}
            subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | cache)
        return 1

    return work
