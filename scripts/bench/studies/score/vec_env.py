"""An event as a Stable-Baselines3 `VecEnv`, under a referee."""

from typing import Any

import numpy as np

from pentathlon.extras import needs_extra
from pentathlon.kernel import Array
from pentathlon.scripts.bench.studies.score.batch import RefereedBatch

with needs_extra("deep"):
    from stable_baselines3.common.vec_env import VecEnv


class RefereedVecEnv(VecEnv):
    """The `rows` of a batch in same-step mode. MaskablePPO finds the legal actions."""

    render_mode = None

    def __init__(self, rows: RefereedBatch) -> None:
        self._rows = rows
        super().__init__(rows.num_envs, rows.single_observation_space, rows.single_action_space)
        self._all_legal = np.ones((self.num_envs, int(rows.single_action_space.n)), np.bool_)  # type: ignore[attr-defined]

    def reset(self) -> Array:
        observations, self._info = self._rows.reset()
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observations, rewards, terminated, truncated, self._info = self._rows.step(self._actions)
        dones = terminated | truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for row in np.flatnonzero(dones).tolist():
            timed_out, last = not terminated[row], self._info["final_obs"][row]
            infos[row] = {"TimeLimit.truncated": timed_out, "terminal_observation": last}
        return observations, rewards.astype(np.float32), dones, infos

    def action_masks(self) -> Array:
        """Booleans of shape (rows, actions)."""
        return np.array(self._info.get("action_mask", self._all_legal), np.bool_)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        if method_name != "action_masks":
            raise AttributeError(f"the rows of an event have no method {method_name}")
        return list(self.action_masks()[list(self._get_indices(indices))])

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(f"the {attr_name} of an event cannot be set")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        self._rows.close()
