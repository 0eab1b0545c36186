"""The rollout of one Gymnasium environment."""

from typing import Any

import numpy as np

from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.masks import KEY
from pentathlon.trainers.common.rollout.base import LARGEST_REWARD, Rollout, bad_reward


class SingleRollout(Rollout):
    """Plays one Gymnasium environment."""

    def __init__(self, env_info: EnvInfo) -> None:
        super().__init__(env_info)
        self.last.valid[:] = True
        self._first_action = int(env_info.action_space.start)
        self._has_mask_method = self.env.has_wrapper_attr("action_masks")
        self._is_native = env_info.native is not None
        self._info: dict[str, Any] = {}

    def _reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        observation, self._info = self.env.reset(seed=seed, options=options)
        self._write(self.observations, observation)

    def _step(self) -> int:
        last = self.last
        observation, reward, terminated, truncated, self._info = self.env.step(last.actions.item() + self._first_action)
        self._step_info = self._info
        last.rewards[0, 0] = reward = float(reward)
        if not abs(reward) <= LARGEST_REWARD:
            raise bad_reward()
        self._write(last.next_obs, observation)
        truncated = truncated or self.lengths.item() + 1 >= self.max_steps
        last.terminated[0, 0], last.truncated[0, 0] = terminated, truncated
        last.obs[...] = self.observations
        self.returns[0, 0] += reward
        self.lengths[0] += 1
        if terminated or truncated:
            self.restart()
        else:
            self.observations[...], self.ended[0] = last.next_obs, False
        return 1

    def restart(self) -> None:
        self.ended[0] = True
        self.episodes.add(self.lengths.item(), self.returns.item(), self._info)
        self.returns[0, 0] = self.lengths[0] = 0
        masks = None if self.last.terminated[0, 0] else self._reported_masks()
        self._final_masks = None if masks is None else np.array(masks)
        self._reset()

    def infos(self) -> list[dict[str, Any]]:
        return [dict(self._step_info)]

    def _reported_masks(self) -> Any:
        if self._has_mask_method:
            return self.env.get_wrapper_attr("action_masks")()
        return self._native_masks() if self._is_native else self._info.get(KEY)
