"""Trainers whose rules are kernels. On our environments they run in one compiled loop with the problem's.

On any other, or behind a wrapper, Python calls the very same kernels, so a seed gives the same result.
"""

import functools
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pentathlon.envs.adapters.loops import NO_LIMIT, Episodic
from pentathlon.kernel import Array, Record, bind, kernel
from pentathlon.streams import derive, new_stream
from pentathlon.trainers.common.base import S, Trainer
from pentathlon.trainers.common.checkpoint import Arrays
from pentathlon.trainers.common.history import History
from pentathlon.trainers.common.rollout import Rollout
from pentathlon.trainers.common.spaces import as_rows

CARRY_ON, PAUSE, RESTART = 0, 1, 2
"""What `update` can ask for: nothing, a return to Python, or a fresh episode in place of this one."""

_LAST_STATES_BYTES = 2**19
_PLAY_CHUNK = 2_000_000
_WORTH_BINDING = 32  # Steps whose dispatches take as long as binding does.


class Agent(NamedTuple):
    """An algorithm as the kernels `act`, `explore` and `update`.

    Each takes the trainer's `memory` first. Actions count from 0.
    """

    act: Callable[..., int]
    """``act(memory, stream, obs, deterministic)`` serves `predict`, and learns nothing."""
    explore: Callable[..., int]
    """``explore(memory, stream, env_index, obs)`` chooses an action in training."""
    update: Callable[..., int]
    """``update(memory, env_index, obs, action, reward, next_obs, terminated, truncated)`` learns from a step.
    It returns `CARRY_ON`, `PAUSE` or `RESTART`."""


class _LoopArrays(NamedTuple):
    """The episodes that a compiled loop has finished, and the one under way."""

    last_states: Array
    returns: Array
    lengths: Array
    obs: Array
    next_obs: Array
    running_return: Array
    running_length: Array


@functools.cache
def _compiled_loop(
    episodic: Episodic, choose: Callable[..., int], update: Callable[..., int], first_action: int
) -> Any:
    reset, step, observe, _ = episodic

    @kernel
    def run(
        states: Array,
        constants: Any,
        memory: Any,
        stream: Record,
        arrays: _LoopArrays,
        past: Array | None,
        budget: tuple[int, int, int],
    ) -> tuple[int, int, bool, bool]:
        """Returns the steps taken, the episodes finished, and whether the last step ended, and terminated."""
        most_steps, most_episodes, limit = budget
        state, obs, next_obs = states[0], arrays.obs, arrays.next_obs
        total, length = arrays.running_return[0], arrays.running_length[0]
        steps, finished, request, ended, terminated = 0, 0, CARRY_ON, False, False
        while steps < most_steps and finished < most_episodes and not request & PAUSE:
            if past is not None:
                past[np.uint64(length & (len(past) - 1))] = state
            action = choose(memory, stream, 0, obs)
            if action == 0:  # A branch lets the processor guess, and run on while a table is still being read.
                reward, terminated, truncated = step(state, constants, first_action, limit)
            else:
                reward, terminated, truncated = step(state, constants, first_action + action, limit)
            observe(state, constants, next_obs)
            request = update(memory, 0, obs, action, reward, next_obs, terminated, truncated)
            steps, total, length = steps + 1, total + reward, length + 1
            ended = terminated or truncated or request & RESTART != 0
            if ended:
                arrays.last_states[finished] = state
                arrays.returns[finished], arrays.lengths[finished] = total, length
                finished, total, length = finished + 1, 0.0, 0
                reset(state, constants)
            observe(state, constants, obs)
        arrays.running_return[0], arrays.running_length[0] = total, length
        return steps, finished, ended, terminated

    return run


def _run_compiled(
    loop: Any, rollout: Rollout, memory: Any, stream: Array, budget: tuple[int, int, int], history: History | None
) -> int:
    """Advance a rollout of one of our single environments, as its `step` would have."""
    (most_steps, most_episodes, limit), env = budget, rollout.env
    rows = min(most_steps, most_episodes, 1 + _LAST_STATES_BYTES // env.states.itemsize)
    arrays = _LoopArrays(
        last_states=np.empty(rows, env.states.dtype),
        returns=np.empty(rows),
        lengths=np.empty(rows, np.int64),
        obs=rollout.observations[0, 0],
        next_obs=rollout.last.next_obs[0, 0],
        running_return=rollout.returns[0],
        running_length=rollout.lengths,
    )
    past = None if history is None else history.records
    steps, finished, rollout.ended[0], rollout.last.terminated[0, 0] = loop(
        env.states, env.problem.constants, memory, stream[0], arrays, past, (most_steps, rows, limit)
    )
    if finished:
        states = arrays.last_states[:finished]
        info = {key: states[field].copy() for key, field in env.problem.info.items()}
        rollout.episodes.add(arrays.lengths[:finished], arrays.returns[:finished], info)
        if rollout.unit_field is not None:
            rollout.units.append(states[rollout.unit_field].copy())
    return int(steps)


@functools.cache
def _row_loops(agent: Agent) -> tuple[Any, Any, Any]:
    act, explore, update = agent

    @kernel
    def act_all(memory: Any, stream: Record, observations: Array, deterministic: bool, actions: Array) -> None:
        for row in range(len(observations)):
            actions[row] = act(memory, stream, observations[row], deterministic)

    @kernel
    def explore_all(memory: Any, stream: Record, observations: Array, playing: Array, actions: Array) -> None:
        for env_index in range(len(observations)):
            if playing[env_index, 0]:
                actions[env_index, 0] = explore(memory, stream, env_index, observations[env_index, 0])

    @kernel
    def update_all(memory: Any, last: Any) -> int:
        request = CARRY_ON
        for env_index in range(len(last.valid)):
            if last.valid[env_index, 0]:
                move = (
                    last.obs[env_index, 0],
                    last.actions[env_index, 0],
                    last.rewards[env_index, 0],
                    last.next_obs[env_index, 0],
                )
                request |= update(memory, env_index, *move, last.terminated[env_index, 0], last.truncated[env_index, 0])
        return request

    return act_all, explore_all, update_all


def run_stepwise(
    agent: Agent,
    rollout: Rollout,
    memory: Any,
    stream: Array,
    budget: tuple[int, int],
    history: History | None = None,
    masks: Array | None = None,
) -> int:
    """Call the kernels of `agent` from Python, for a `budget` of steps and episodes. Returns the steps taken.

    `masks`, shaped [2, env, action], is filled for the kernels with the legal actions before and after each step.
    """
    (steps, episodes), (_, explore_all, update_all) = budget, _row_loops(agent)
    choice = memory, stream[0], rollout.observations, rollout.playing, rollout.last.actions
    if steps > _WORTH_BINDING:
        explore_all, update_all = bind(explore_all, *choice), bind(update_all, memory, rollout.last)
    taken, request, last_episode = 0, CARRY_ON, rollout.episodes.count + episodes
    while taken < steps and rollout.episodes.count < last_episode and not request & PAUSE:
        if history is not None:
            history.note(rollout)
        if masks is not None:
            masks[0] = True if (legal := rollout.action_masks()) is None else legal[:, 0]
        explore_all(*choice)
        taken += rollout.step()
        if masks is not None:
            masks[1] = True if (legal := rollout.next_action_masks()) is None else legal[:, 0]
        request = update_all(memory, rollout.last)
        if request & RESTART and not rollout.ended[0]:
            rollout.restart()
    return taken


@functools.cache
def _playing(act: Callable[..., int], deterministic: bool) -> Callable[..., int]:
    @kernel
    def choose(memory: Any, stream: Record, env_index: int, obs: Array) -> int:
        return act(memory, stream, obs, deterministic)

    return choose


@kernel
def learn_nothing(
    memory: Any,
    env_index: int,
    obs: Array,
    action: int,
    reward: float,
    next_obs: Array,
    terminated: bool,
    truncated: bool,
) -> int:
    return CARRY_ON


def exploring_by(act: Callable[..., int]) -> Callable[..., int]:
    """The `explore` kernel of an agent that trains by its own `act`, with stochastic actions."""
    return _playing(act, False)


class KernelTrainer(Trainer[S]):
    """Base of a trainer whose algorithm is three kernels. A subclass sets `agent`, and in `setup` its `memory`."""

    agent: Agent
    """The kernels."""
    memory: Any
    """A NamedTuple of the numbers and arrays that the kernels work on."""
    learned: ClassVar[tuple[str, ...]] = ()
    """The arrays of `memory` that a checkpoint holds."""

    @functools.cached_property
    def _streams(self) -> Arrays:
        return {purpose: new_stream(derive(self.seed, purpose)) for purpose in ("agent", "prediction")}

    @property
    def stream(self) -> Array:
        """The agent's own random stream in training."""
        return self._streams["agent"]

    @property
    def prediction_stream(self) -> Array:
        """The random stream that `predict` draws from."""
        return self._streams["prediction"]

    def _rule(self) -> tuple[Any, ...]:
        """The settings as kernels read them, in `memory.rule`."""
        return ()

    def train(self, steps: int, episodes: int) -> int:
        return self.run(self.rollout, self.memory, steps, episodes)

    def run(self, rollout: Rollout, memory: Any, steps: int, episodes: int, history: History | None = None) -> int:
        """Play `rollout` and learn into `memory`, until `steps` or `episodes` are reached or `update` asks for a pause.

        A `history` is kept up to date, if one is given. Returns the steps taken.
        """
        if self.env_info.compiles:
            loop = _compiled_loop(
                rollout.env.episodic, self.agent.explore, self.agent.update, int(self.action_space.start)
            )
            return _run_compiled(loop, rollout, memory, self.stream, (steps, episodes, NO_LIMIT), history)
        return run_stepwise(self.agent, rollout, memory, self.stream, (steps, episodes), history)

    def play_compiled(self, rollout: Rollout, episodes: int, limit: int, deterministic: bool) -> None:
        """The fast path of `evaluate`: `episodes` of `rollout`, of at most `limit` steps, `deterministic` or not."""
        loop = _compiled_loop(
            rollout.env.episodic, _playing(self.agent.act, deterministic), learn_nothing, int(self.action_space.start)
        )
        last_episode = rollout.episodes.count + episodes
        while left := last_episode - rollout.episodes.count:
            _run_compiled(loop, rollout, self.memory, self._streams["prediction"], (_PLAY_CHUNK, left, limit), None)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, None]:
        rows, batched = as_rows(self.env_info.raw(observation), self.observation_space)
        return self._predicted(self._act(rows, deterministic), batched)

    def _act(self, rows: Array, deterministic: bool) -> Array:
        actions = np.empty(len(rows), np.int64)
        _row_loops(self.agent)[0](self.memory, self._streams["prediction"][0], rows, bool(deterministic), actions)
        return actions

    def _predicted(self, actions: Array, batched: bool) -> tuple[Any, None]:
        actions += int(self.action_space.start)
        actions = actions.astype(self.action_space.dtype, copy=False)
        return actions if batched else actions[0], None

    def get_arrays(self, resumable: bool) -> Arrays:
        streams = {f"{purpose}_stream": stream for purpose, stream in self._streams.items()}
        return {name: getattr(self.memory, name) for name in self.learned} | streams
