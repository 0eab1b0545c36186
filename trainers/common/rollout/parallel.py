"""The rollout of a PettingZoo parallel environment, or of several copies of one."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pentathlon.kernel import Array
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.episodes import as_columns
from pentathlon.trainers.common.foreign_batches import GameCopies
from pentathlon.trainers.common.masks import KEY, as_masks, mask_columns
from pentathlon.trainers.common.rollout.base import LARGEST_REWARD, Rollout, bad_reward
from pentathlon.trainers.common.rows import leaves, write_rows
from pentathlon.trainers.common.spaces import role_of


class ParallelRollout(Rollout):
    """Plays PettingZoo's parallel API. A role with fewer numbers or actions than another uses the first columns."""

    def __init__(self, env_info: EnvInfo) -> None:
        super().__init__(env_info)
        self._copies = self.env.copies if isinstance(self.env, GameCopies) else [self.env]
        self._indices = {name: index for index, name in enumerate(env_info.agents)}
        self._spaces = [env_info.role_spaces[role_of(name)] for name in env_info.agents]
        self._leaves_of = [leaves(own.observations) for own in self._spaces]
        self._mask_columns, self._mask_columns_of = None, list(map(mask_columns, self._spaces))
        self._infos: list[Mapping[str, Any]] = [{} for _ in self._copies]
        """For each copy, what goes with `observations`."""
        self._step_info = list(self._infos)
        self._last_infos: list[list[Any]] = [[{}] * len(self._indices) for _ in self._copies]
        """For each copy, each agent's `info` as it left the game."""

    def _reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        for row in range(len(self._copies)):
            self._reset_copy(row, None if seed is None else seed + row, options)

    def _reset_copy(self, row: int, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        observations, self._infos[row] = self._copies[row].reset(seed=seed, options=options)
        self._see(row, observations)
        self._last_infos[row] = [{}] * len(self._indices)

    def _see(self, row: int, observations: Mapping[str, Any]) -> None:
        self.observations[row] = self.playing[row] = 0
        for name, observation in observations.items():
            if (index := self._indices.get(name)) is not None:  # PettingZoo allows a "common" key too.
                write_rows(self.observations[row, index], observation, self._leaves_of[index])
        self.playing[row, [self._indices[name] for name in self._copies[row].agents]] = True
        self._accept(self.observations[row : row + 1])

    def _step(self) -> int:
        self.last.obs[...], self.last.valid[...] = self.observations, self.playing
        for row, actions in enumerate((self.last.actions + self._first_actions).tolist()):
            self._step_copy(row, actions)
        return len(self._copies)

    def _step_copy(self, row: int, actions: list[int]) -> None:
        env, last, indices = self._copies[row], self.last, self._indices
        observations, *outcomes, infos = env.step({name: actions[indices[name]] for name in env.agents})
        self._infos[row] = self._step_info[row] = infos
        for array, outcome in zip((last.rewards, last.terminated, last.truncated), outcomes, strict=True):
            array[row] = [outcome.get(name, 0) for name in indices]
        if not np.abs(last.rewards[row]).max() <= LARGEST_REWARD:
            raise bad_reward()
        self._see(row, observations)
        last.next_obs[row] = self.observations[row]
        self.returns[row] += last.rewards[row]
        self.lengths[row] += 1
        if out_of_time := self.lengths[row] >= self.max_steps:
            last.truncated[row] |= self.playing[row]
        for index in np.flatnonzero(last.terminated[row] | last.truncated[row]):
            self._last_infos[row][index] = infos.get(self.env_info.agents[index], {})
        self.ended[row] = out_of_time or not env.agents
        if self.ended[row]:
            if self.counted[row]:
                shape = (len(self._copies), len(indices))
                info = {key: np.broadcast_to(one, shape) for key, one in as_columns(self._last_infos[row]).items()}
                self.episodes.add_rows(np.array([row]), self.lengths[[row]], self.returns[[row]], info)
            self.returns[row], self.lengths[row] = 0, 0
            self._step_info[row] = {name: dict(infos.get(name) or {}) for name in indices if name in infos}
            self._reset_copy(row)

    def infos(self) -> list[dict[str, Any]]:
        return [dict(infos) for infos in self._step_info]

    def action_masks(self) -> Array | None:
        return (
            self._masks_of(self.observations, self._infos) if self.env_info.native is None else super().action_masks()
        )

    def next_action_masks(self) -> Array | None:
        return self._masks_of(self.last.next_obs, self._step_info)

    def _reported_masks(self) -> Any:
        return self._native_masks()

    def _masks_of(self, observations: Array, infos: list[Mapping[str, Any]]) -> Array | None:
        masks = None
        for name, index in self._indices.items():
            count, columns = int(self._spaces[index].actions.n), self._mask_columns_of[index]
            for row, by_agent in enumerate(infos):
                mask = (by_agent.get(name) or {}).get(KEY) if columns is None else observations[row, index, columns]
                if mask is not None:
                    masks = np.ones(self._mask_shape, np.bool_) if masks is None else masks
                    masks[row, index, :count] = as_masks(mask, (count,))
        return masks
