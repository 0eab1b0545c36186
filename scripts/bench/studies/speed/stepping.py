"""Timed loops over each interface of an environment, ours or a peer's. Actions are random, and resets count."""

import functools
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import pettingzoo

from pentathlon.envs import make_batch
from pentathlon.registry import GAMES, PROBLEMS
from pentathlon.scripts.bench.studies.speed.stopwatch import Work

_TURNS = 1000
COUNTED_BY_AGENT = ("LoadBalancing-v0", "LoadBalancing-v1")
"""Each agent's step counts here. A step of hide and seek counts once, for all its radars."""


class EnvFactory(NamedTuple):
    """Makes an environment. Its options are built only when they are needed."""

    env_id: str
    options: Callable[[], dict[str, Any]] = dict

    def single(self, **more: Any) -> Any:
        return gymnasium.make(self.env_id, **self.options(), **more)

    def game(self, kind: Any = "parallel", **more: Any) -> Any:
        return pettingzoo.make(kind, self.env_id, **self.options(), **more)

    def units(self, agents: int) -> int:
        return agents if self.env_id in COUNTED_BY_AGENT else 1


def _actions(count: int, shape: tuple[int, ...]) -> Any:
    return np.random.default_rng(0).integers(count, size=shape)


def _action_count(batch: Any) -> int:
    space = batch.single_action_space
    return int(space.nvec[0] if space.shape else space.n)


def _each(step: Callable[[Any], object], actions: list[Any], units: int = 1) -> Work:
    def work() -> float:
        for action in actions:
            step(action)
        return len(actions) * units

    return work


def single(factory: EnvFactory) -> Work:
    env = factory.single()
    env.reset(seed=0)
    actions = _actions(env.action_space.n, (_TURNS,)).tolist()

    def work() -> float:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)

    return work


def batch(factory: EnvFactory, num_envs: int, **more: Any) -> Work:
    make: Any = make_batch if factory.env_id in GAMES else gymnasium.make_vec
    env = make(factory.env_id, num_envs, **factory.options(), **more)
    env.reset(seed=0)
    shape = env.action_space.shape
    actions = _actions(_action_count(env), (max(4, min(50, 10**6 // math.prod(shape))), *shape))
    return _each(env.step, list(actions), num_envs * factory.units(shape[-1]))


def atari(num_envs: int) -> Work:
    """ale-py's native batch of Pong on one thread: grey 84 × 84 frames, with none skipped, pooled or stacked."""
    from ale_py.vector_env import AtariVectorEnv

    env = AtariVectorEnv("pong", num_envs, num_threads=1, frameskip=1, maxpool=False, stack_num=1, noop_max=1)
    env.reset(seed=0)
    return _each(env.step, list(_actions(_action_count(env), (2, num_envs))), num_envs)


def parallel(factory: EnvFactory) -> Work:
    env = factory.game()
    env.reset(seed=0)
    draws = _actions(env.action_space(env.agents[0]).n, (max(10, _TURNS // env.num_agents), env.num_agents))
    actions = [dict(zip(env.agents, row, strict=True)) for row in draws.tolist()]

    def work() -> float:
        for action in actions:
            env.step(action)
            if not env.agents:
                env.reset()
        return len(actions) * factory.units(env.max_num_agents)

    return work


def turns(factory: EnvFactory) -> Work:
    """Each agent's turn counts, with the `last` before it."""
    env = factory.game("aec")
    env.reset(seed=0)
    actions = _actions(env.action_space(env.agents[0]).n, (max(_TURNS, env.num_agents),)).tolist()

    def turn(action: int) -> None:
        _, _, terminated, truncated, _ = env.last()
        env.step(None if terminated or truncated else action)
        if not env.agents:
            env.reset()

    return _each(turn, actions)


def our_vec_env(factory: EnvFactory, num_envs: int) -> Any:
    from pentathlon.envs.sb3 import make_vec_env

    return make_vec_env(factory.env_id, num_envs, seed=0, **factory.options())


def sb3_vec_env(factory: EnvFactory, num_envs: int) -> Any:
    from stable_baselines3.common.env_util import make_vec_env

    return make_vec_env(factory.single, num_envs, seed=0)


def supersuit_vec_env(factory: EnvFactory, num_envs: int) -> Any:
    import supersuit

    rows = supersuit.pettingzoo_env_to_vec_env_v1(factory.game())
    return supersuit.concat_vec_envs_v1(rows, num_envs, base_class="stable_baselines3")


def rows(make: Callable[[EnvFactory, int], Any], factory: EnvFactory, num_envs: int) -> Work:
    """A Stable-Baselines3 `VecEnv`. Each row's step counts."""
    venv = make(factory, num_envs)
    venv.reset()
    steps = max(2, min(50, 10**4 // venv.num_envs))
    return _each(venv.step, list(_actions(venv.action_space.n, (steps, venv.num_envs))), venv.num_envs)


def frames(factory: EnvFactory) -> Work:
    """A step, and its picture as an array."""
    make: Any = (
        make_batch
        if factory.env_id in PROBLEMS | GAMES
        else functools.partial(gymnasium.make_vec, vectorization_mode="sync")
    )
    env = make(factory.env_id, 1, render_mode="rgb_array", **factory.options())
    env.reset(seed=0)
    actions = _actions(_action_count(env), (11, *env.action_space.shape))
    return _each(lambda action: (env.step(action), env.render()), list(actions))


def launch(code: str, cold: bool = False) -> str:
    """What a new interpreter prints. With `cold`, its kernel cache is empty."""
    with tempfile.TemporaryDirectory() as empty:
        variables = os.environ | ({"PENTATHLON_CACHE": empty} if cold else {})
        return subprocess.run(
            [sys.executable, "-c", code], check=True, env=variables, capture_output=True, text=True
        ).stdout


def launching(code: str, cold: bool = False) -> Work:
    return _each(functools.partial(launch, cold=cold), [code])
