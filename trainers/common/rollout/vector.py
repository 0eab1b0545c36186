"""The rollouts of batches: Gymnasium's in any autoreset mode, our own, and Stable-Baselines3's."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from pentathlon.kernel import Array, bind, kernel
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.episodes import as_columns, as_dictionaries
from pentathlon.trainers.common.masks import KEY, as_masks
from pentathlon.trainers.common.rollout.base import LARGEST_REWARD, Rollout, bad_reward

_BAD_REWARD = -1
Books = tuple[Array, ...]


@kernel
def _advance(last: Books, running: Books, finished: Books, resets: bool) -> tuple[int, int, int]:
    """Add a step to the running episodes, and move those that it ends, if they are counted, to `finished`.

    Returns:
        How many copies stepped (or `_BAD_REWARD`), how many ended, and how many of those are counted.
    """
    if last[0].shape[1] == 1:  # Given a constant, the compiler drops the loops over the agents.
        return _advance_agents(last, running, finished, resets, 1)
    return _advance_agents(last, running, finished, resets, last[0].shape[1])


@kernel
def _advance_agents(last: Books, running: Books, finished: Books, resets: bool, agents: int) -> tuple[int, int, int]:
    rewards, terminated, truncated, valid = last
    playing, returns, lengths, ended, counted = running
    finished_rows, finished_lengths, finished_returns = finished
    sound = True
    for reward in rewards.flat:
        sound &= abs(reward) <= LARGEST_REWARD
    if not sound:
        return _BAD_REWARD, 0, 0
    stepped = ends = recorded = 0
    for row in range(len(rewards)):
        moved = goes_on = False
        for agent in range(agents):
            valid[row, agent] = playing[row, agent]
            returns[row, agent] += rewards[row, agent] * valid[row, agent]
            playing[row, agent] = not (terminated[row, agent] | truncated[row, agent])
            moved, goes_on = moved | valid[row, agent], goes_on | playing[row, agent]
        stepped += moved
        lengths[row] += moved
        ended[row] = not goes_on
        if not goes_on:
            finished_rows[recorded], finished_lengths[recorded], lengths[row] = row, lengths[row], 0
            for agent in range(agents):
                finished_returns[recorded, agent], returns[row, agent] = returns[row, agent], 0
                playing[row, agent] = resets
            ends, recorded = ends + 1, recorded + counted[row]
    return stepped, ends, recorded


class VectorRollout(Rollout):
    """Plays a Gymnasium `VectorEnv`."""

    def __init__(self, env_info: EnvInfo) -> None:
        super().__init__(env_info)
        # The attribute comes first: Gymnasium's own batches can share one metadata dictionary.
        mode = getattr(self.env.unwrapped, "autoreset_mode", None) or self.env.metadata.get("autoreset_mode")
        mode = AutoresetMode(mode or AutoresetMode.NEXT_STEP)
        self._same_step, self._disabled = mode is AutoresetMode.SAME_STEP, mode is AutoresetMode.DISABLED
        self.resets_at_once = mode is not AutoresetMode.NEXT_STEP
        self._action_type, self._action_shape = self.env.action_space.dtype, self.env.action_space.shape
        self._first_action = int(env_info.action_space.start)
        self._has_mask_method = self._find_mask_method()
        self._info: Any = {}
        """What goes with `observations`."""
        last = self.last
        self._finished = np.zeros_like(self.lengths), np.zeros_like(self.lengths), np.zeros_like(self.returns)
        self._books = (
            (last.rewards, last.terminated, last.truncated, last.valid),
            (self.playing, self.returns, self.lengths, self.ended, self.counted),
            self._finished,
            self.resets_at_once,
        )
        self._advance = bind(_advance, *self._books)

    def _limit(self) -> tuple[Any, str]:
        if not hasattr(self.env.unwrapped, "step_limit"):
            raise ValueError("episode_cutoff cannot cut this batch short: pass None, and give it its own time limit")
        return self.env.unwrapped, "step_limit"

    def _find_mask_method(self) -> bool:
        batch = self.env.unwrapped
        in_copies = hasattr(batch, "call") and all(batch.call("has_wrapper_attr", "action_masks"))
        return in_copies or hasattr(batch, "action_masks")

    def _reported_masks(self) -> Any:
        if not self._has_mask_method:
            return _masks_in(self._info)
        batch = self.env.unwrapped
        return batch.action_masks() if hasattr(batch, "action_masks") else batch.call("action_masks")

    def _reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        observations, self._info = self.env.reset(seed=seed, options=options)
        self._write(self.observations, observations)

    def _step(self) -> int:
        last, shape = self.last, self.playing.shape
        actions = last.actions + self._first_action if self._first_action else last.actions
        observations, rewards, terminated, truncated, info = self.env.step(
            actions.astype(self._action_type).reshape(self._action_shape)
        )
        self._info = self._step_info = info
        last.obs[...] = self.observations
        self._write(self.observations, observations)
        last.next_obs[...], last.rewards[...] = self.observations, rewards.reshape(shape)
        last.terminated[...], last.truncated[...] = terminated.reshape(shape), truncated.reshape(shape)
        stepped, ends, recorded = self._advance(*self._books)
        if stepped == _BAD_REWARD:
            raise bad_reward()
        if ends:
            info = info if type(info) is dict else self._as_columns(info)
            final_info = self._see_endings(info) if self._same_step else info
            rows, lengths, returns = self._finished
            self._record(rows[:recorded], lengths[:recorded].copy(), returns[:recorded].copy(), final_info)
            if self._disabled:
                self._reset_ended()
        return stepped

    def _as_columns(self, info: Any) -> Mapping[str, Any]:
        return as_columns(info)

    def _see_endings(self, info: Mapping[str, Any]) -> Mapping[str, Any]:
        """In same-step mode, read what the ended copies showed before their reset. Returns their `info`."""
        for row in self.ended.nonzero()[0]:
            self._write(self.last.next_obs[row : row + 1], info["final_obs"][row])
        final_info = as_columns(info.get("final_info", {}))
        self._final_masks = None if self._has_mask_method else final_info.get(KEY)
        return final_info

    def _record(self, rows: Array, lengths: Array, returns: Array, info: Mapping[str, Any]) -> None:
        self.episodes.add_rows(rows, lengths, returns, info)

    def _reset_ended(self) -> None:
        masks = self._reported_masks()
        self._final_masks = masks = None if masks is None else as_masks(masks, self._mask_shape)
        observations, self._info = self.env.reset(options={"reset_mask": self.ended.copy()})
        self._write(self.observations, observations)
        if masks is not None and (fresh := _masks_in(self._info)) is not None:  # It tells only of those that it reset.
            self._info = {KEY: np.where(self.ended[:, None, None], as_masks(fresh, masks.shape), masks)}

    def infos(self) -> list[dict[str, Any]]:
        infos = as_dictionaries(self._step_info, len(self.ended))
        return [info.get("final_info", info) for info in infos]


def _masks_in(info: Any) -> Any:
    if isinstance(info, dict):
        return info.get(KEY)
    return as_columns([{KEY: one[KEY]} if KEY in one else {} for one in info]).get(KEY)


class NativeRollout(VectorRollout):
    """Plays one of our own batches, with no wrapper."""

    def _reported_masks(self) -> Any:
        return super()._reported_masks() if self._has_mask_method else self._native_masks()

    def _see_endings(self, info: Mapping[str, Any]) -> Mapping[str, Any]:
        self._write(self.last.next_obs, info["final_obs"])  # It has a row for every copy, ended or not.
        final_info: Mapping[str, Any] = info["final_info"]
        self._final_masks = final_info.get(KEY)
        return final_info


class VecEnvRollout(VectorRollout):
    """Plays a Stable-Baselines3 `VecEnv`. As there, an episode's return is its `Monitor`'s, if it has one."""

    _ADDED_KEYS = ("terminal_observation", "TimeLimit.truncated", "episode")

    def _find_mask_method(self) -> bool:
        return bool(self.env.venv.has_attr("action_masks"))

    def _reported_masks(self) -> Any:
        if self._has_mask_method:
            return self.env.venv.env_method("action_masks")
        infos = zip(self.ended, self.env.venv.unwrapped.reset_infos, self._info, strict=True)
        return _masks_in([fresh if ended else info for ended, fresh, info in infos])

    def _as_columns(self, info: Any) -> Mapping[str, Any]:
        columns = as_columns([one if ended else {} for ended, one in zip(self.ended, info, strict=True)])
        final_info = {key: column for key, column in columns.items() if key not in self._ADDED_KEYS}
        return {"final_obs": columns["terminal_observation"], "final_info": final_info}

    def _record(self, rows: Array, lengths: Array, returns: Array, info: Mapping[str, Any]) -> None:
        for index, row in enumerate(rows):
            if "episode" in self._step_info[row]:
                returns[index] = self._step_info[row]["episode"]["r"]
        super()._record(rows, lengths, returns, info)
