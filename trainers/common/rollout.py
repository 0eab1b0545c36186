"""Plays any kind of environment through one set of arrays, shaped ``[env, agent, ...]``.

A single environment, a vector one in any autoreset mode and a PettingZoo game all look the same from here.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from pentathlon.envs.adapters.loops import NO_LIMIT
from pentathlon.envs.problem import MAX_REWARD
from pentathlon.kernel import Array, bind, kernel
from pentathlon.trainers.common.checkpoint import Arrays
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.episodes import EpisodeRecorder, as_columns
from pentathlon.trainers.common.spaces import as_rows, flat_size, role_of

_LARGEST_REWARD = 10 * MAX_REWARD  # A step may add several of a problem's rewards up.


class Transitions(NamedTuple):
    """The latest step: `obs`, `actions`, `rewards`, `next_obs`, `terminated` and `truncated`, shaped [env, agent].

    The observations have a last axis of flattened numbers. Only the entries where `valid` is true hold a transition.
    At an episode's end `next_obs` is its real last observation, even if the environment has been reset since.
    """

    obs: Array
    actions: Array
    rewards: Array
    next_obs: Array
    terminated: Array
    truncated: Array
    valid: Array


@kernel
def all_finite(values: Array) -> bool:
    finite = True
    for value in values.flat:
        finite &= value - value == 0
    return finite


def rollout_for(env_info: EnvInfo) -> "Rollout":
    """The rollout that suits the environment of `env_info`."""
    if isinstance(env_info.env, VectorEnv):
        return _VectorRollout(env_info)
    return _ParallelRollout(env_info) if env_info.is_game else _SingleRollout(env_info)


class Rollout(ABC):
    """Plays an environment. Write `last.actions`, counted from 0; call `step`; then read `last` and `observations`.

    Episodes are reset and recorded for you.

    Args:
        env_info: The environment.
    """

    def __init__(self, env_info: EnvInfo) -> None:
        self.env_info, self.env = env_info, env_info.env
        observed = [space for space, _ in env_info.role_spaces.values()]
        rows = (env_info.num_envs, len(env_info.agents))
        dtype = np.result_type(*(np.dtype(space.dtype) for space in observed))
        self.observations = np.zeros((*rows, max(map(flat_size, observed))), dtype)
        """What the agents must act on next, shaped [env, agent, number]."""
        self.playing = np.ones(rows, np.bool_)
        """Shaped [env, agent]: whose next action will count."""
        self.returns = np.zeros(rows)
        self.lengths = np.zeros(env_info.num_envs, np.int64)
        self.ended = np.zeros(env_info.num_envs, np.bool_)
        """The copies whose episode the latest step ended."""
        self.counted = np.ones(env_info.num_envs, np.bool_)
        """The copies whose episodes are recorded."""
        self.episodes = EpisodeRecorder()
        """The finished episodes. `episodes.count` says how many there have been."""
        self.max_steps = NO_LIMIT
        """Where a single environment's episode, or a game's, is cut off. A batch has its own limit."""
        self.unit_field: str | None = None
        """In an evaluation, the problem's `sampling_unit`."""
        self.units: list[Array] = []
        """Its value in each episode."""
        self._info: Any = {}
        obs, next_obs = np.zeros((2, *self.observations.shape), self.observations.dtype)
        terminated, truncated, valid = np.zeros((3, *rows), np.bool_)
        self.last = Transitions(obs, np.zeros(rows, np.int64), np.zeros(rows), next_obs, terminated, truncated, valid)
        """The latest step, as `Transitions`."""
        self._first_actions = np.array([int(env_info.role_spaces[role_of(name)][1].start) for name in env_info.agents])
        self._finite = bind(all_finite, self.observations)

    def start(self, seed: int | None, options: dict[str, Any] | None = None) -> None:
        """Reset every copy of the environment, with a `seed` and its reset `options`."""
        self.returns[:], self.lengths[:], self.ended[:], self.playing[:] = 0, 0, False, True
        self._reset(seed, options)

    @abstractmethod
    def _reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None: ...

    @abstractmethod
    def step(self) -> int:
        """Take `last.actions`. Returns how many copies really stepped, as in next-step mode some only reset."""

    def restart(self) -> None:
        """End the episode under way, as if it had been truncated."""
        raise ValueError("only a single environment can be restarted in mid-episode")

    def position(self) -> Arrays:
        """The arrays that say where the episodes under way stand."""
        return {name: getattr(self, name) for name in ("observations", "playing", "returns", "lengths", "ended")}

    def check_position(self) -> None:
        """Raise ValueError if a `position` from a file could not have come from this environment."""
        space = self.env_info.observation_space
        as_rows(self.observations.reshape(-1, *(space.shape or ())), space)
        if (self.lengths < 0).any() or not np.isfinite(self.returns).all():
            raise ValueError("an episode's length or return is impossible")

    @abstractmethod
    def action_masks(self) -> Array | None:
        """The legal actions as [env, agent, action], from ``action_masks()`` or ``info["action_mask"]``, if any."""

    def _close_episodes(self, info: Mapping[str, Any]) -> None:
        """Record the copies that have ended. `info` holds arrays with a row for each copy."""
        self.episodes.add_rows(self.ended & self.counted, self.lengths, self.returns, info, self.env_info.roles)
        self.returns[self.ended], self.lengths[self.ended] = 0, 0

    def _accept(self, observations: Array, largest_reward: float = 0.0) -> None:
        """Check what the environment has just returned, and convert the observations in place if they are rescaled."""
        if not float(largest_reward) <= _LARGEST_REWARD:  # As a float32, the limit would be infinite.
            raise ValueError(f"the environment returned a reward that is NaN, infinite or beyond ±{_LARGEST_REWARD:g}")
        if not self._finite(observations):
            raise ValueError("the environment returned an observation that is NaN or infinite")
        if self.env_info.rescaling is not None:
            observations[...] = self.env_info.rescaling.undo(observations)


class _SingleRollout(Rollout):
    def __init__(self, env_info: EnvInfo) -> None:
        super().__init__(env_info)
        self.last.valid[:] = True
        self._first_action = int(env_info.action_space.start)
        self._shape = (1, *(env_info.observation_space.shape or ()))

    def _reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.observations.reshape(self._shape)[0], self._info = self.env.reset(seed=seed, options=options)
        self._accept(self.observations)

    def step(self) -> int:
        last = self.last
        action = last.actions.item() + self._first_action
        last.next_obs.reshape(self._shape)[0], reward, terminated, truncated, self._info = self.env.step(action)
        last.rewards[0, 0] = reward = float(reward)
        self._accept(last.next_obs, abs(reward))
        last.terminated[0, 0], last.truncated[0, 0] = terminated, truncated
        last.obs[...] = self.observations
        self.returns[0, 0] += reward
        self.lengths[0] += 1
        if terminated or truncated or self.lengths.item() >= self.max_steps:
            self.restart()
        else:
            self.observations[...], self.ended[0] = last.next_obs, False
        return 1

    def restart(self) -> None:
        self.ended[0] = True
        self.episodes.add(self.lengths.item(), self.returns.item(), self._info)
        self.returns[0, 0] = self.lengths[0] = 0
        self._reset()

    def action_masks(self) -> Array | None:
        has_method = self.env.has_wrapper_attr("action_masks")
        masks = self.env.get_wrapper_attr("action_masks")() if has_method else self._info.get("action_mask")
        return None if masks is None else np.asarray(masks, np.bool_)[None, None]


class _VectorRollout(Rollout):
    def __init__(self, env_info: EnvInfo) -> None:
        super().__init__(env_info)
        # The attribute comes first: Gymnasium's own batches can share one metadata dictionary.
        mode = getattr(self.env.unwrapped, "autoreset_mode", None) or self.env.metadata.get("autoreset_mode")
        self._mode = AutoresetMode(mode or AutoresetMode.NEXT_STEP)
        self._dtype = self.env.action_space.dtype

    def _reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        observations, self._info = self.env.reset(seed=seed, options=options)
        self._see(observations)

    def action_masks(self) -> Array | None:
        batch = self.env.unwrapped
        if hasattr(batch, "call") and all(batch.call("has_wrapper_attr", "action_masks")):
            masks = batch.call("action_masks")
        elif (masks := as_columns(self._info).get("action_mask")) is None:
            return None
        return np.array(list(masks), np.bool_).reshape(*self.playing.shape, -1)

    def _see(self, observations: Array, largest_reward: float = 0.0) -> None:
        self.observations[...] = np.reshape(observations, self.observations.shape)
        self._accept(self.observations, largest_reward)

    def step(self) -> int:
        last, rows = self.last, self.playing.shape
        actions = (last.actions + self._first_actions).reshape(self.env.action_space.shape)
        observations, rewards, terminated, truncated, self._info = self.env.step(
            actions.astype(self._dtype, copy=False)
        )
        last.obs[...], last.valid[...] = self.observations, self.playing
        self._see(observations, np.abs(rewards).max())
        last.next_obs[...], last.rewards[...] = self.observations, rewards.reshape(rows)
        last.terminated[...], last.truncated[...] = terminated.reshape(rows), truncated.reshape(rows)

        stepped = last.valid.any(axis=1)
        self.returns += last.rewards * last.valid
        self.lengths += stepped
        np.logical_not(last.terminated | last.truncated, out=self.playing)
        np.logical_not(self.playing.any(axis=1), out=self.ended)
        if self.ended.any():
            self._finish(as_columns(self._info))
        return int(np.count_nonzero(stepped))

    def _finish(self, info: dict[str, Any]) -> None:
        ended = self.ended
        if self._mode is AutoresetMode.SAME_STEP:
            final = info["final_obs"][ended]
            final = np.stack(final) if final.dtype == object else final
            final = final.reshape(-1, *self.observations.shape[1:]).astype(self.observations.dtype)
            self._accept(final)
            self.last.next_obs[ended] = final
        self._close_episodes(as_columns(info.get("final_info", {})) if self._mode is AutoresetMode.SAME_STEP else info)
        if self._mode is AutoresetMode.DISABLED:
            observations, reset_info = self.env.reset(options={"reset_mask": ended.copy()})
            self._see(observations)
            if "action_mask" in info:
                info["action_mask"][ended] = as_columns(reset_info)["action_mask"][ended]
                self._info = info
        if self._mode is not AutoresetMode.NEXT_STEP:
            self.playing[ended] = True


class _ParallelRollout(Rollout):
    def __init__(self, env_info: EnvInfo) -> None:
        super().__init__(env_info)
        self._indices = {name: index for index, name in enumerate(env_info.agents)}
        self._last_infos: list[Any] = []
        """Each agent's `info` as it left the game."""

    def _reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        observations, self._info = self.env.reset(seed=seed, options=options)
        self._see(observations)
        self._last_infos = [{}] * len(self._indices)

    def _see(self, observations: Mapping[str, Any], largest_reward: float = 0.0) -> None:
        self.observations[...] = self.playing[...] = 0
        for name, observation in observations.items():
            if name in self._indices:  # PettingZoo allows a "common" key too.
                self.observations[0, self._indices[name], : np.size(observation)] = np.ravel(observation)
        self.playing[0, [self._indices[name] for name in self.env.agents]] = True
        self._accept(self.observations, largest_reward)

    def action_masks(self) -> Array | None:
        masks = np.ones((*self.playing.shape, max(pair[1].n for pair in self.env_info.role_spaces.values())), np.bool_)
        for name in self.env.agents:
            if (mask := self._info.get(name, {}).get("action_mask")) is not None:
                masks[0, self._indices[name], : len(mask)] = mask
        return masks

    def step(self) -> int:
        last, indices = self.last, self._indices
        actions = (last.actions[0] + self._first_actions).tolist()
        observations, *outcomes, self._info = self.env.step({name: actions[indices[name]] for name in self.env.agents})
        last.obs[...], last.valid[...] = self.observations, self.playing
        for array, outcome in zip((last.rewards, last.terminated, last.truncated), outcomes, strict=True):
            array[0] = [outcome.get(name, 0) for name in indices]
        self._see(observations, np.abs(last.rewards).max())
        last.next_obs[...] = self.observations
        self.returns += last.rewards
        self.lengths += 1
        if out_of_time := self.lengths[0] >= self.max_steps:
            last.truncated[...] |= self.playing
        for index in np.flatnonzero(last.terminated | last.truncated):
            self._last_infos[index] = self._info.get(self.env_info.agents[index], {})
        self.ended[0] = out_of_time or not self.env.agents
        if self.ended[0]:
            self._close_episodes({key: column[None] for key, column in as_columns(self._last_infos).items()})
            self._reset()
        return 1
