"""Plays any kind of environment through one set of arrays, shaped ``[copy, agent, ...]``.

A single environment, a vector one in any autoreset mode and a PettingZoo game all look the same from here.
"""

import numbers
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from pentathlon.envs.problem import MAX_REWARD
from pentathlon.kernel import Array, bind, kernel
from pentathlon.trainers.checkpoint import Arrays
from pentathlon.trainers.task import SOLO, Task, flat_size, role_of

_LARGEST_REWARD = 10 * MAX_REWARD  # A step may add several of a problem's rewards up.
_NUMBERS = (float, int, np.bool_, numbers.Real)  # The last takes in the first two, but is slow to test for.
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
        self.observations = np.zeros((*rows, max(map(flat_size, seen))), np.float32 if dtype == "f2" else dtype)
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
        before, reached = np.zeros((2, *self.observations.shape), self.observations.dtype)
        terminated, truncated, valid = np.zeros((3, *rows), np.bool_)
        self.last = Transitions(before, np.zeros(rows, np.int64), np.zeros(rows), reached, terminated, truncated, valid)
        self._first_actions = np.array([task.role_spaces[role_of(name)][1].start for name in task.agents])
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
        for name, values in {**info, "return": self.returns}.items():
            is_figure = isinstance(values, np.ndarray) and values.dtype.kind in "biuf" and name[0] != "_"
            if is_figure and values.size == self.returns.size and name not in ("alive", "length"):
                per_agent = values.reshape(self.returns.shape)[ended]
                for role, seats in self.task.roles.items():
                    mean = per_agent[:, seats[0]] if len(seats) == 1 else per_agent[:, seats].mean(axis=1)
                    self.record(name if role == SOLO else f"{role}/{name}", mean)
        self.returns[self.ended], self.lengths[self.ended] = 0, 0

    def _require_finite(self, observations: Array, largest_reward: float = 0.0) -> None:
        if not float(largest_reward) <= _LARGEST_REWARD:  # As a float32, the limit would be infinite.
            raise ValueError(f"the environment returned a reward that is NaN, infinite or beyond ±{_LARGEST_REWARD:g}")
        if not self._finite(observations):
            raise ValueError("the environment returned an observation that is NaN or infinite")


class _SingleRollout(Rollout):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.last.valid[:] = True
        self._first_action = int(task.action_space.start)
        self._shape = (1, *(task.observation_space.shape or ()))

    def _reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.observations.reshape(self._shape)[0] = self.env.reset(seed=seed, options=options)[0]
        self._require_finite(self.observations)

    def step(self) -> int:
        last = self.last
        action = last.actions.item() + self._first_action
        last.reached.reshape(self._shape)[0], reward, terminated, truncated, self._info = self.env.step(action)
        last.rewards[0, 0] = reward = float(reward)
        self._require_finite(last.reached, abs(reward))
        last.terminated[0, 0], last.truncated[0, 0] = terminated, truncated
        last.before[...] = self.observations
        self.returns[0, 0] += reward
        self.lengths[0] += 1
        if terminated or truncated:
            self.restart()
        else:
            self.observations[...], self.ended[0] = last.reached, False
        return 1

    def restart(self) -> None:
        self.ended[0] = True
        self.finished += 1
        for name, value in {**self._info, "return": self.returns.item(), "length": self.lengths.item()}.items():
            if isinstance(value, _NUMBERS):
                self.record(name, value)
        self.returns[0, 0] = self.lengths[0] = 0
        self._reset()


class _VectorRollout(Rollout):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        # The attribute comes first: Gymnasium's own batches can share one metadata dictionary.
        mode = getattr(self.env.unwrapped, "autoreset_mode", None) or self.env.metadata.get("autoreset_mode")
        self._mode = AutoresetMode(mode or AutoresetMode.NEXT_STEP)

    def _reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._see(self.env.reset(seed=seed, options=options)[0])

    def _see(self, observations: Array, largest_reward: float = 0.0) -> None:
        self.observations[...] = np.reshape(observations, self.observations.shape)
        self._require_finite(self.observations, largest_reward)

    def step(self) -> int:
        last, rows = self.last, self.playing.shape
        actions = (last.actions + self._first_actions).reshape(self.env.action_space.shape)
        observations, rewards, terminated, truncated, info = self.env.step(actions)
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
            self._finish(info)
        return int(np.count_nonzero(stepped))

    def _finish(self, info: dict[str, Any]) -> None:
        ended = self.ended
        if self._mode is AutoresetMode.SAME_STEP:
            final = info["final_obs"][ended]
            final = np.stack(final) if final.dtype == object else final
            self.last.reached[ended] = final.reshape(-1, *self.observations.shape[1:])
            self._require_finite(self.last.reached)
            info = info.get("final_info", {})
        self._close_episodes(info)
        if self._mode is AutoresetMode.DISABLED:
            self._see(self.env.reset(options={"reset_mask": ended.copy()})[0])
        if self._mode is not AutoresetMode.NEXT_STEP:
            self.playing[ended] = True


class _ParallelRollout(Rollout):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._seats = {name: seat for seat, name in enumerate(task.agents)}
        self._figures: dict[str, Array] = {}

    def _reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._see(self.env.reset(seed=seed, options=options)[0])
        self._require_finite(self.observations)
        self._figures = {}

    def _see(self, observations: Mapping[str, Any]) -> None:
        self.observations[...] = self.playing[...] = 0
        for name, observation in observations.items():
            self.observations[0, self._seats[name], : np.size(observation)] = np.ravel(observation)
        self.playing[0, [self._seats[name] for name in self.env.agents]] = True

    def step(self) -> int:
        last, seats = self.last, self._seats
        actions = (last.actions[0] + self._first_actions).tolist()
        observations, *outcomes, infos = self.env.step({name: actions[seats[name]] for name in self.env.agents})
        last.before[...], last.valid[...] = self.observations, self.playing
        self._see(observations)
        last.reached[...] = self.observations
        for array, outcome in zip((last.rewards, last.terminated, last.truncated), outcomes, strict=True):
            array[0] = [outcome.get(name, 0) for name in seats]
        self._require_finite(self.observations, np.abs(last.rewards).max())
        self.returns += last.rewards
        self.lengths += 1
        for seat in np.flatnonzero(last.terminated | last.truncated):
            for key, value in infos.get(self.task.agents[seat], {}).items():
                if isinstance(value, _NUMBERS):
                    self._figures.setdefault(key, np.zeros_like(self.returns))[0, seat] = value
        self.ended[0] = not self.env.agents
        if self.ended[0]:
            self._close_episodes(self._figures)
            self._reset()
        return 1
