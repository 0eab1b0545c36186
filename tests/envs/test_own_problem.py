"""One `Problem`, and nothing else, gives every interface and the compiled loops."""

from dataclasses import dataclass

import gymnasium
import numpy as np
import pytest

import pentathlon
from pentathlon.envs import Problem, Rules
from pentathlon.envs.sb3 import make_vec_env
from pentathlon.kernel import kernel
from pentathlon.options import Options, option
from pentathlon.registry import PROBLEMS
from pentathlon.trainers import QLearning, evaluate, load


@dataclass(frozen=True)
class WalkConfig(Options):
    length: int = option(5, "Steps to the goal", 1, 1000)


@kernel
def reset(walker, constants):
    walker.place = 0


@kernel
def step(walker, constants, action):
    (length,) = constants
    walker.place = max(0, walker.place + 2 * action - 1)
    return -1.0, walker.place == length, False


@kernel
def observe(walker, constants, out):
    out[0] = walker.place


class Walk(Problem):
    Config = WalkConfig
    rules = Rules(reset, step, observe)
    fields = [("place", np.int64)]

    def __init__(self, config):
        super().__init__(config)
        self.constants = (config.length,)
        self.observation_space = gymnasium.spaces.Discrete(config.length + 1)
        self.action_space = gymnasium.spaces.Discrete(2)


@pytest.fixture
def walk():
    pentathlon.register("Walk-v0", Walk)
    yield "Walk-v0"
    del PROBLEMS["Walk-v0"], gymnasium.registry["Walk-v0"]


def test_a_users_problem_gets_everything(walk, tmp_path):
    batch, venv = gymnasium.make_vec(walk, 2), make_vec_env(walk, 2)
    batch.reset()
    venv.reset()
    assert batch.step([1, 0])[0].tolist() == venv.step(np.array([1, 0]))[0].tolist() == [1, 0]
    QLearning(walk, env_kwargs={"length": 7}, seed=0).learn(5000).save(tmp_path / "m")
    model = load(tmp_path / "m").learn(100)
    assert model.task.compiles
    assert evaluate(model, walk, 3, env_kwargs={"length": 7})["return"].mean == -7
