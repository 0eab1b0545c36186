"""Timed loops over each interface of a trainer, ours or a peer's."""

import functools
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from pettingzoo.utils.wrappers.base_parallel import BaseParallelWrapper

from pentathlon.registry import GAMES
from pentathlon.scripts.bench.studies import peers
from pentathlon.scripts.bench.studies.speed import stepping
from pentathlon.scripts.bench.studies.speed.stepping import EnvFactory
from pentathlon.scripts.bench.studies.speed.stopwatch import Work
from pentathlon.trainers.common.catalogue import trainer_class
from pentathlon.trainers.common.recipe import make_env
from pentathlon.trainers.common.settings import default_settings

MANY = 4096


class Ours(NamedTuple):
    algo: str
    factory: EnvFactory
    steps: int
    """Of one call of `learn`."""
    settings: dict[str, Any] = {}
    wrapped: bool = False
    """A wrapper makes one of our environments as foreign to a trainer as anyone's."""

    def new(self) -> Any:
        factory, trainer = self.factory, trainer_class(self.algo)
        if not self.wrapped:
            return trainer(env=factory.env_id, env_kwargs=factory.options(), seed=0, **self.settings)
        env = BaseParallelWrapper(factory.game()) if factory.env_id in GAMES else gymnasium.Wrapper(factory.single())
        return trainer(env=env, seed=0, **self.settings)

    def train(self, model: Any) -> float:
        start = model.steps_trained
        return float(model.learn(self.steps, reset_num_timesteps=False).steps_trained - start) * len(
            model.env_info.agents
        )

    def players(self, model: Any) -> list[str]:
        return list(model.env_info.agents) if model.env_info.is_game else []

    def save(self, model: Any, path: Path) -> None:
        model.save(path)

    def load(self, model: Any, path: Path) -> None:
        type(model).load(path)


class SB3(NamedTuple):
    """PPO or RecurrentPPO as Stable-Baselines3 runs it, on a `DummyVecEnv`, with the settings tuned for our seeker."""

    algo: str
    factory: EnvFactory

    def new(self) -> Any:
        import sb3_contrib
        import stable_baselines3

        tuned = default_settings(trainer_class(self.algo), "Seeker-v0")
        venv = stepping.sb3_vec_env(self.factory, tuned["n_envs"])
        settings = {name: tuned[name] for name in ("batch_size", "n_epochs", "n_steps")}
        network = {"net_arch": [tuned["width"]] * tuned["layers"]}
        if self.algo == "PPO":
            return stable_baselines3.PPO("MlpPolicy", venv, policy_kwargs=network, device="cpu", **settings)
        return sb3_contrib.RecurrentPPO(
            "MlpLstmPolicy",
            venv,
            policy_kwargs=network | {"lstm_hidden_size": tuned["width"]},
            device="cpu",
            **settings,
        )

    def train(self, model: Any) -> float:
        start = model.num_timesteps
        return float(model.learn(200, reset_num_timesteps=False, log_interval=None).num_timesteps - start)

    def players(self, model: Any) -> list[str]:
        return []

    def save(self, model: Any, path: Path) -> None:
        """It waits for the disk, as ours does."""
        model.save(path)
        with path.open("rb+") as file:
            os.fsync(file.fileno())

    def load(self, model: Any, path: Path) -> None:
        type(model).load(path)


def _trained(learner: Ours | SB3) -> Any:
    learner.train(model := learner.new())
    return model


def learning(learner: Ours | SB3) -> Work:
    """Training that is under way. In a game, each agent's step counts."""
    return functools.partial(learner.train, _trained(learner))


def whole_run(learner: Ours) -> Work:
    """A run from nothing, making the model included."""
    env, trainer = make_env(learner.factory.env_id, **learner.factory.options()), trainer_class(learner.algo)
    return lambda: learner.train(trainer(env=env, seed=0, **learner.settings))


def predicting(learner: Ours | SB3, many: bool) -> Work:
    """Each observation counts. A game's trainer is given one for each agent at least."""
    model = _trained(learner)
    agents, space = learner.players(model), model.observation_space
    space.seed(0)
    count = max(1, MANY // max(len(agents), 1)) if many else 1
    drawn = np.resize([space.sample() for _ in range(min(count, 256))], (count, *space.shape))
    obs = drawn if many else drawn[0]
    observation = dict.fromkeys(agents, obs) if agents else obs

    def work() -> float:
        model.predict(observation)
        return count * max(len(agents), 1)

    return work


def storing(learner: Ours | SB3, loads: bool) -> Work:
    model, path = _trained(learner), Path(tempfile.mkdtemp(), "model.zip")

    def work() -> float:
        (learner.load if loads else learner.save)(model, path)
        return 1

    weakref.finalize(work, shutil.rmtree, path.parent)
    learner.save(model, path)
    return work


def peer_bandit(kind: Callable[..., peers.Bandit], factory: EnvFactory, **settings: Any) -> Work:
    """A decision and an update at every step, on our own environment."""
    env = factory.single()
    agent = kind(env, 0, **settings)

    def work() -> float:
        peers.total_reward(agent, env, 0, 200)
        return 200

    return work
