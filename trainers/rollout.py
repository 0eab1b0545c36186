"""Plays any kind of environment through one set of arrays, shaped ``[copy, agent, ...]``.

A single environment, a vector one in any autoreset mode and a PettingZoo game all look the same from here.
"""

import math
import numbers
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from pentathlon.envs.loops import NO_LIMIT
from pentathlon.envs.problem import MAX_REWARD
from pentathlon.kernel import Array, bind, kernel
from pentathlon.trainers.checkpoint import Arrays
from pentathlon.trainers.task import SOLO, Task, as_rows, flat_size, role_of

_LARGEST_REWARD = 10 * MAX_REWARD  # A step may add several of a problem's rewards up.
_NUMBERS = (float, int, np.bool_, numbers.Real)  # The last takes in the first two, but is slow to test for.
UNIT = "_unit"
"""Among the episodes of an evaluation: the row of a table, or other sampling unit, that each was drawn from."""
Episodes = dict[str, Array]
"""For some finished episodes: `return`, `length`, and each number in their last `info`.
In a game all but `length` are means over a role, named as in ``seeker/return``."""


class Transitions(NamedTuple):
    """The latest step. Only the places where `valid` is true hold a transition."""

    before: Array
    actions: Array
    rewards: Array
    reached: Array
    terminated: Array
    truncated: Array
    valid: Array


@kernel
def all_finite(values: Array) -> bool:
    finite = True
    for value in values.flat:
        finite &= value - value == 0
    return finite


def rollout_for(task: Task) -> "Rollout":
    if isinstance(task.env, VectorEnv):
        return _VectorRollout(task)
    return _ParallelRollout(task) if task.is_game else _SingleRollout(task)


class Rollout(ABC):
    """Write `last.actions` (counted from 0), call `step`, then read `last` and `observations`."""

    def __init__(self, task: Task) -> None:
        self.task, self.env = task, task.env
        seen = [space for space, _ in task.role_spaces.values()]
        rows = (task.copies, len(task.agents))
        dtype = np.result_type(*(np.dtype(space.dtype) for space in seen))
        self.observations = np.zeros((*rows, max(map(flat_size, seen))), dtype)
        self.playing = np.ones(rows, np.bool_)
        """Whose next action will count."""
        self.returns = np.zeros(rows)
        self.lengths = np.zeros(task.copies, np.int64)
        self.ended = np.zeros(task.copies, np.bool_)
        """The copies whose episode the latest step ended."""
        self.counted = np.ones(task.copies, np.bool_)
        """The copies whose episodes are recorded."""
        self.finished = 0
        """How many episodes `step` has ended."""
        self.max_steps = NO_LIMIT
        """Where a single environment's episode, or a game's, is cut off. A batch has its own limit."""
        self.unit_field: str | None = None
        """The field of the state that a compiled loop records as `UNIT`."""
        self._info: Any = {}
        before, reached = np.zeros((2, *self.observations.shape), self.observations.dtype)
        terminated, truncated, valid = np.zeros((3, *rows), np.bool_)
        self.last = Transitions(before, np.zeros(rows, np.int64), np.zeros(rows), reached, terminated, truncated, valid)
        self._first_actions = np.array([int(task.role_spaces[role_of(name)][1].start) for name in task.agents])
        self._finite = bind(all_finite, self.observations)
        self._episodes: defaultdict[str, list[Any]] = defaultdict(list)

    def start(self, seed: int | None, options: dict[str, Any] | None = None) -> None:
        self.returns[:], self.lengths[:], self.ended[:], self.playing[:] = 0, 0, False, True
        self._reset(seed, options)

    @abstractmethod
    def _reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None: ...

    @abstractmethod
    def step(self) -> int:
        """Returns how many copies really stepped: in next-step mode some only reset."""

    def restart(self) -> None:
        """End the episode under way, as if it had been truncated."""
        raise ValueError("only a single environment can be restarted in mid-episode")

    def position(self) -> Arrays:
        """The arrays that say where the episodes under way stand."""
        return {name: getattr(self, name) for name in ("observations", "playing", "returns", "lengths", "ended")}

    def check_position(self) -> None:
        """Raise ValueError if a `position` from a file could not have come from this environment."""
        space = self.task.observation_space
        as_rows(self.observations.reshape(-1, *(space.shape or ())), space)
        if (self.lengths < 0).any() or not np.isfinite(self.returns).all():
            raise ValueError("an episode's length or return is impossible")

    @abstractmethod
    def action_masks(self) -> Array | None:
        """The legal actions as [copy, agent, action], from ``action_masks()`` or ``info["action_mask"]``, if any."""

    def record_all(self, lengths: Any, returns: Any, info: Mapping[str, Any]) -> None:
        """Note one or more finished episodes of a single agent, with the numbers in their last `info`."""
        for name, values in info.items():
            self.record(_metric_name(name), values)
        self.record("return", returns)
        self.record("length", lengths)

    def record(self, name: str, values: Any) -> None:
        """Note one figure of one or more finished episodes."""
        self._episodes[name].append(values)

    def latest_episode(self) -> dict[str, float]:
        return {name: np.ravel(parts[-1])[-1] for name, parts in self._episodes.items()}

    def take_episodes(self) -> Episodes:
        """The episodes that have finished since the last call."""
        episodes, self._episodes = self._episodes, defaultdict(list)
        return {
            name: np.concatenate(parts) if isinstance(parts[0], np.ndarray) else np.array(parts)
            for name, parts in episodes.items()
        }

    def _close_episodes(self, info: Mapping[str, Any]) -> None:
        """Record the copies that have ended. `info` holds arrays with a row for each copy."""
        ended = self.ended & self.counted
        self.finished += int(np.count_nonzero(self.ended))
        self.record("length", self.lengths[ended])
        for name, (values, known) in (_numbers_in(info, self.returns.shape) | {"return": (self.returns, True)}).items():
            known = np.broadcast_to(known, values.shape) & ended[:, None]
            for role, seats in self.task.roles.items():
                counts = known[:, seats].sum(axis=1)
                sums = np.where(known, values, 0)[:, seats].sum(axis=1)[counts > 0]
                if len(sums):
                    means = sums if len(seats) == 1 else sums / counts[counts > 0]
                    self.record(name if role == SOLO else f"{role}/{name}", means)
        self.returns[self.ended], self.lengths[self.ended] = 0, 0

    def _accept(self, observations: Array, largest_reward: float = 0.0) -> None:
        """Check what the environment has just returned, and convert the observations in place if they are rescaled."""
        if not float(largest_reward) <= _LARGEST_REWARD:  # As a float32, the limit would be infinite.
            raise ValueError(f"the environment returned a reward that is NaN, infinite or beyond ±{_LARGEST_REWARD:g}")
        if not self._finite(observations):
            raise ValueError("the environment returned an observation that is NaN or infinite")
        if self.task.rescaling is not None:
            observations[...] = self.task.rescaling.undo(observations)


def _metric_name(key: object) -> str:
    return f"info/{key}" if key in ("return", "length") else str(key)


def _numbers_in(info: Mapping[str, Any], shape: tuple[int, ...]) -> dict[str, tuple[Array, Array]]:
    """From a batch's `info`: each number as [copy, agent], with Gymnasium's mask of where it was reported."""
    found = {}
    for key, values in info.items():
        if isinstance(values, np.ndarray) and values.size == math.prod(shape) and not str(key).startswith("_"):
            known = np.reshape(info.get(f"_{key}", True), (-1, 1) if np.ndim(info.get(f"_{key}")) < 2 else shape)
            if values.dtype == object:  # Where Gymnasium puts NumPy's booleans.
                known = known & np.reshape([isinstance(value, _NUMBERS) for value in values.flat], shape)
                values = np.where(known, values.reshape(shape), 0).astype(float)
            if values.dtype.kind in "biuf" and (key != "alive" or shape[1] == 1):
                found[_metric_name(key)] = values.reshape(shape), known
    return found


def _as_columns(infos: Any) -> dict[str, Any]:
    """A batch's `info` in Gymnasium's usual form, if a wrapper has made it a list with a dictionary for each copy."""
    if isinstance(infos, Mapping):
        return dict(infos)
    columns: dict[str, Any] = {}
    for row, info in enumerate(infos):
        for key, value in (info or {}).items():
            columns.setdefault(key, np.empty(len(infos), object))[row] = value
            columns.setdefault(f"_{key}", np.zeros(len(infos), np.bool_))[row] = True
    return columns


class _SingleRollout(Rollout):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.last.valid[:] = True
        self._first_action = int(task.action_space.start)
        self._shape = (1, *(task.observation_space.shape or ()))

    def _reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.observations.reshape(self._shape)[0], self._info = self.env.reset(seed=seed, options=options)
        self._accept(self.observations)

    def step(self) -> int:
        last = self.last
        action = last.actions.item() + self._first_action
        last.reached.reshape(self._shape)[0], reward, terminated, truncated, self._info = self.env.step(action)
        last.rewards[0, 0] = reward = float(reward)
        self._accept(last.reached, abs(reward))
        last.terminated[0, 0], last.truncated[0, 0] = terminated, truncated
        last.before[...] = self.observations
        self.returns[0, 0] += reward
        self.lengths[0] += 1
        if terminated or truncated or self.lengths.item() >= self.max_steps:
            self.restart()
        else:
            self.observations[...], self.ended[0] = last.reached, False
        return 1

    def restart(self) -> None:
        self.ended[0] = True
        self.finished += 1
        info = {key: value for key, value in self._info.items() if isinstance(value, _NUMBERS)}
        self.record_all(self.lengths.item(), self.returns.item(), info)
        self.returns[0, 0] = self.lengths[0] = 0
        self._reset()

    def action_masks(self) -> Array | None:
        has_method = self.env.has_wrapper_attr("action_masks")
        masks = self.env.get_wrapper_attr("action_masks")() if has_method else self._info.get("action_mask")
        return None if masks is None else np.asarray(masks, np.bool_)[None, None]


class _VectorRollout(Rollout):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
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
        elif (masks := _as_columns(self._info).get("action_mask")) is None:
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
        last.before[...], last.valid[...] = self.observations, self.playing
        self._see(observations, np.abs(rewards).max())
        last.reached[...], last.rewards[...] = self.observations, rewards.reshape(rows)
        last.terminated[...], last.truncated[...] = terminated.reshape(rows), truncated.reshape(rows)

        stepped = last.valid.any(axis=1)
        self.returns += last.rewards * last.valid
        self.lengths += stepped
        np.logical_not(last.terminated | last.truncated, out=self.playing)
        np.logical_not(self.playing.any(axis=1), out=self.ended)
        if self.ended.any():
            self._finish(_as_columns(self._info))
        return int(np.count_nonzero(stepped))

    def _finish(self, info: dict[str, Any]) -> None:
        ended = self.ended
        if self._mode is AutoresetMode.SAME_STEP:
            final = info["final_obs"][ended]
            final = np.stack(final) if final.dtype == object else final
            final = final.reshape(-1, *self.observations.shape[1:]).astype(self.observations.dtype)
            self._accept(final)
            self.last.reached[ended] = final
        self._close_episodes(_as_columns(info.get("final_info", {})) if self._mode is AutoresetMode.SAME_STEP else info)
        if self._mode is AutoresetMode.DISABLED:
            observations, reset_info = self.env.reset(options={"reset_mask": ended.copy()})
            self._see(observations)
            if "action_mask" in info:
                info["action_mask"][ended] = _as_columns(reset_info)["action_mask"][ended]
                self._info = info
        if self._mode is not AutoresetMode.NEXT_STEP:
            self.playing[ended] = True


class _ParallelRollout(Rollout):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._seats = {name: seat for seat, name in enumerate(task.agents)}
        self._last_infos: list[Any] = []
        """Each agent's `info` as it left the game."""

    def _reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        observations, self._info = self.env.reset(seed=seed, options=options)
        self._see(observations)
        self._last_infos = [{}] * len(self._seats)

    def _see(self, observations: Mapping[str, Any], largest_reward: float = 0.0) -> None:
        self.observations[...] = self.playing[...] = 0
        for name, observation in observations.items():
            if name in self._seats:  # PettingZoo allows a "common" key too.
                self.observations[0, self._seats[name], : np.size(observation)] = np.ravel(observation)
        self.playing[0, [self._seats[name] for name in self.env.agents]] = True
        self._accept(self.observations, largest_reward)

    def action_masks(self) -> Array | None:
        masks = np.ones((*self.playing.shape, max(pair[1].n for pair in self.task.role_spaces.values())), np.bool_)
        for name in self.env.agents:
            if (mask := self._info.get(name, {}).get("action_mask")) is not None:
                masks[0, self._seats[name], : len(mask)] = mask
        return masks

    def step(self) -> int:
        last, seats = self.last, self._seats
        actions = (last.actions[0] + self._first_actions).tolist()
        observations, *outcomes, self._info = self.env.step({name: actions[seats[name]] for name in self.env.agents})
        last.before[...], last.valid[...] = self.observations, self.playing
        for array, outcome in zip((last.rewards, last.terminated, last.truncated), outcomes, strict=True):
            array[0] = [outcome.get(name, 0) for name in seats]
        self._see(observations, np.abs(last.rewards).max())
        last.reached[...] = self.observations
        self.returns += last.rewards
        self.lengths += 1
        if out_of_time := self.lengths[0] >= self.max_steps:
            last.truncated[...] |= self.playing
        for seat in np.flatnonzero(last.terminated | last.truncated):
            self._last_infos[seat] = self._info.get(self.task.agents[seat], {})
        self.ended[0] = out_of_time or not self.env.agents
        if self.ended[0]:
            self._close_episodes({key: column[None] for key, column in _as_columns(self._last_infos).items()})
            self._reset()
        return 1
