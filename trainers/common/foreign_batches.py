"""Two more kinds of batch that a trainer can play: Stable-Baselines3's `VecEnv`, and copies of a PettingZoo game."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from pettingzoo.utils.wrappers import BaseParallelWrapper

from pentathlon.kernel import Array


def is_vec_env(env: Any) -> bool:
    """Whether `env` is a `VecEnv`, without importing Stable-Baselines3."""
    return any(kind.__name__ == "VecEnv" for kind in type(env).__mro__)


def as_vector_env(venv: Any) -> Any:
    """What a trainer plays for the `VecEnv` `venv`. For a bare single-agent one of ours, that is its native batch."""
    is_ours = type(venv).__module__ == "pentathlon.envs.sb3"  # A subclass may change what a step does.
    return venv.batch if is_ours and not hasattr(venv.batch, "agents") else VecEnvBatch(venv)


class VecEnvBatch(VectorEnv[Any, Any, Array]):
    """The `VecEnv` `venv` as a Gymnasium batch in same-step mode. Its `info` stays a list of dictionaries."""

    def __init__(self, venv: Any) -> None:
        self.venv, self.num_envs = venv, venv.num_envs
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.single_observation_space, self.single_action_space = venv.observation_space, venv.action_space
        self.action_space = batch_space(venv.action_space, self.num_envs)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        if seed is not None:
            self.venv.seed(seed)
        self.venv.set_options(options)
        return self.venv.reset(), self.venv.unwrapped.reset_infos

    def step(self, actions: Array) -> tuple[Any, Array, Array, Array, Any]:
        observations, rewards, dones, infos = self.venv.step(actions)
        truncated = np.zeros(self.num_envs, np.bool_)
        for row in dones.nonzero()[0]:
            truncated[row] = infos[row].get("TimeLimit.truncated", False)
        return observations, rewards, dones & ~truncated, truncated, infos


class CountedEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """A single environment with the `num_envs` that Stable-Baselines3's callbacks read."""

    num_envs = 1


class GameCopies(BaseParallelWrapper[Any, Any, Any]):
    """The `copies` of a PettingZoo parallel environment that a trainer steps in turn. It acts as the first."""

    def __init__(self, copies: list[Any]) -> None:
        super().__init__(copies[0])
        self.copies, self.num_envs = copies, len(copies)

    def close(self) -> None:
        for env in self.copies:
            env.close()
