"""Any of the suite's ids as a Stable-Baselines3 `VecEnv`, on the native batch."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

from pentathlon.envs.adapters.vector import ProblemVectorEnv, make_batch
from pentathlon.extras import needs_extra
from pentathlon.kernel import Array
from pentathlon.streams import checked_seed

with needs_extra("deep"):
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn


def make_vec_env(env_id: str, n_envs: int = 1, seed: int | None = None, **options: Any) -> "BatchVecEnv":
    """Make a Stable-Baselines3 `VecEnv` on the native batch.

    Args:
        env_id: An id that was registered with Pentathlon, such as ``"Seeker-v0"``.
        n_envs: The number of environments.
        seed: The first reset seeds environment i with `seed` + i. With None the seeds are random.
        **options: The problem's options, and `render_mode`, `max_episode_steps` or `threads`.

    Returns:
        A `VecEnv` with a row for each environment, or in a game for each agent of each environment.
    """
    venv = BatchVecEnv(make_batch(env_id, n_envs, autoreset_mode=AutoresetMode.DISABLED, **options))
    if seed is not None:
        venv.seed(seed)
    return venv


class BatchVecEnv(VecEnv):
    """A native batch that behaves as a `DummyVecEnv` of `Monitor`-wrapped environments. `make_vec_env` returns it.

    In a game, ``info["agent"]`` names each row's agent, and an agent that is out idles until its game ends.

    Args:
        batch: The native batch, with autoreset disabled.
    """

    def __init__(self, batch: ProblemVectorEnv) -> None:
        self.batch = batch
        self._agents: list[str] = getattr(batch, "agents", [])
        self._rows_per_env = len(self._agents) or 1
        problem = batch.problem
        super().__init__(batch.num_envs * self._rows_per_env, problem.observation_space, problem.action_space)
        self.metadata = self.metadata | batch.metadata
        self._returns = np.zeros(self.num_envs)
        self._began = time.time()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        first = checked_seed(seed)
        self._seeds = [first + row // self._rows_per_env for row in range(self.num_envs)]
        return self._seeds

    def reset(self) -> Array:
        seeds, options = self._seeds[:: self._rows_per_env], self._options[:: self._rows_per_env]
        if any(one != options[0] for one in options):
            raise ValueError("the environments of a native batch must all be given the same reset options")
        observations, info = self.batch.reset(seed=seeds, options=options[0])
        self.reset_infos = self._split(info)
        self._returns[:] = 0
        self._reset_seeds()
        self._reset_options()
        return self._as_rows(observations)

    def step_async(self, actions: Array) -> None:
        if np.shape(actions) != (self.num_envs,):
            raise ValueError(f"expected actions of shape {(self.num_envs,)}, not {np.shape(actions)}")
        self._actions = np.array(actions).reshape(self.batch.action_space.shape or ())

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.batch.step(self._actions)
        infos = self._split(info, {"TimeLimit.truncated": False})
        self._returns += rewards.ravel()
        ended = self.batch.states["ended"].copy()
        dones = ended.repeat(self._rows_per_env)
        if ended.any():
            rows = np.flatnonzero(dones)
            self._close_episodes(rows, infos, self._as_rows(observations), (truncated & ~terminated).ravel())
            observations, info = self.batch.reset(options={"reset_mask": ended})
            for row, reset_info in zip(rows, self._split(info, rows=rows), strict=True):
                self.reset_infos[row] = reset_info
        return self._as_rows(observations), rewards.ravel().astype(np.float32), dones, infos

    def _close_episodes(self, rows: Array, infos: list[dict[str, Any]], last: Array, timed_out: Array) -> None:
        lengths = self.batch.states["elapsed"][rows // self._rows_per_env].tolist()
        seconds = round(time.time() - self._began, 6)
        for row, total, length in zip(rows.tolist(), self._returns[rows].tolist(), lengths, strict=True):
            infos[row]["TimeLimit.truncated"] = bool(timed_out[row])
            infos[row]["terminal_observation"] = last[row]
            infos[row]["episode"] = {"r": round(total, 6), "l": length, "t": seconds}
        self._returns[rows] = 0

    def _as_rows(self, array: Array) -> Array:
        return array.reshape(self.num_envs, *array.shape[2:]) if self._agents else array

    def _split(
        self, info: dict[str, Any], common: dict[str, Any] | None = None, rows: Array | None = None
    ) -> list[dict[str, Any]]:
        """The batch's dictionary of arrays as a dictionary for each of `rows` (by default all)."""
        chosen = range(self.num_envs) if rows is None else rows.tolist()
        templates = [{"agent": name, **(common or {})} for name in self._agents] or [common or {}]
        infos = [templates[row % self._rows_per_env].copy() for row in chosen]
        for key, array in info.items():
            if not key.startswith("_"):
                column = self._as_rows(array) if rows is None else self._as_rows(array)[rows]
                for row_info, value in zip(infos, column.tolist() if column.ndim == 1 else column, strict=True):
                    row_info[key] = value
        return infos

    def action_masks(self) -> Array:
        """The legal actions, as booleans of shape (rows, actions). MaskablePPO asks for them."""
        views = self.batch._info_views
        if "action_mask" in views:
            return self._as_rows(views["action_mask"].astype(np.bool_))
        return np.ones((self.num_envs, self.batch.problem.action_space.n), np.bool_)

    def get_images(self) -> Sequence[Array | None]:
        return self.batch.render() or [None] * self.batch.num_envs

    def close(self) -> None:
        self.batch.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        own = attr_name in ("action_masks", "observation_space", "action_space")
        return [getattr(self if own else self.batch, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if indices is not None:
            raise ValueError("the rows of a native batch share their attributes, so indices must be None")
        setattr(self.batch, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        if method_name == "render":  # What `VecEnv.render` calls in human mode.
            pictures = self.get_images()
            return [pictures[row // self._rows_per_env] for row in self._get_indices(indices)]
        if method_name != "action_masks":
            raise AttributeError(f"the rows of a native batch have no method {method_name}: use .batch")
        return list(self.action_masks()[list(self._get_indices(indices))])

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]
