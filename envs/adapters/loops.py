"""The kernels that run any problem's rules: on one environment, and on a batch."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pentathlon.envs.problem import Rules
from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import scramble

REFUSED = -1
NO_LIMIT = np.iinfo(np.int64).max


class Episodic(NamedTuple):
    """A problem's rules, with the bookkeeping of episodes added."""

    reset: Callable[..., None]
    step: Callable[..., Any]
    observe: Callable[..., None]
    step_row: Callable[..., None]
    """Steps the environment that one row of a batch's arrays belongs to."""


class Loops(NamedTuple):
    """The kernels that the adapters call. Each takes the state records and the problem's constants first."""

    reset_one: Callable[..., None]
    step_one: Callable[..., tuple[float, bool, bool]]
    reset_all: Callable[..., None]
    step_all: Callable[..., int]
    observe_all: Callable[..., None]


@functools.cache
def problem_episodes(rules: Rules) -> Episodic:
    """The `rules` of a `Problem`, counting each episode's steps and noting its end."""
    start, move, observe = rules

    @kernel
    def reset(state: Record, constants: Any) -> None:
        state.elapsed, state.ended = 0, False
        start(state, constants)

    @kernel
    def step(state: Record, constants: Any, action: int, limit: int) -> tuple[float, bool, bool]:
        state.elapsed += 1
        reward, terminated, truncated = move(state, constants, action)
        truncated |= state.elapsed >= limit
        state.ended = terminated | truncated
        return float(reward), terminated, truncated

    @kernel
    def step_row(state: Record, constants: Any, limit: int, row: int, arrays: tuple[Array, ...]) -> None:
        actions, rewards, terminated, truncated = arrays
        reward, terminates, truncates = step(state, constants, actions[row], limit)
        if state.ended:  # Both arrays come filled with zeros.
            terminated[row], truncated[row] = terminates, truncates
        rewards[row] = reward

    return Episodic(reset, step, observe, step_row)


@functools.cache
def game_episodes(rules: Rules) -> Episodic:
    """The `rules` of a `Game`, counting each episode's steps and tracking which agents are still in it."""
    start, move, look = rules

    @kernel
    def reset(state: Record, constants: Any) -> None:
        state.elapsed, state.ended = 0, False
        for agent in range(len(state.alive)):
            state.alive[agent] = state.acted[agent] = True
        start(state, constants)

    @kernel
    def step(state: Record, constants: Any, actions: Array, rewards: Array, limit: int) -> bool:
        state.elapsed += 1
        for agent in range(len(actions)):
            state.acted[agent] = state.alive[agent]
        truncated: bool = move(state, constants, actions, rewards) | (state.elapsed >= limit)
        anyone_left = False
        for agent in range(len(actions)):
            anyone_left |= bool(state.alive[agent])
        state.ended = truncated or not anyone_left
        return truncated

    @kernel
    def observe(state: Record, constants: Any, out: Array) -> None:
        look(state, constants, out)
        for agent in range(len(out)):
            if not state.acted[agent]:
                out[agent] = 0

    @kernel
    def step_row(state: Record, constants: Any, limit: int, row: int, arrays: tuple[Array, ...]) -> None:
        actions, rewards, terminated, truncated = arrays
        out_of_time = step(state, constants, actions[row], rewards[row], limit)
        for agent in range(actions.shape[1]):
            terminated[row, agent] = not state.alive[agent]
            truncated[row, agent] = out_of_time & bool(state.alive[agent])

    return Episodic(reset, step, observe, step_row)


@kernel
def seed_all(states: Array, chosen: Array, seeds: Array) -> None:
    for row in range(len(states)):
        if chosen[row]:
            states[row].rng = scramble(seeds[row])


@kernel
def out_of_range(actions: Array, count: int, start: int) -> bool:
    flat, signs = actions.flat, 0
    for position in range(actions.size):
        index = flat[position] - start
        signs |= index | (count - 1 - index)
    return signs < 0


@functools.cache
def _reporter(fields: tuple[str, ...]) -> Callable[..., None]:
    """Copies these fields of a state to their columns. They may differ in type, so no loop could."""

    @kernel
    def report_nothing(state: Record, columns: tuple[Array, ...], row: int) -> None:
        pass

    if not fields:
        return report_nothing
    last, field, report_others = len(fields) - 1, fields[-1], _reporter(fields[:-1])

    @kernel
    def report(state: Record, columns: tuple[Array, ...], row: int) -> None:
        report_others(state, columns, row)
        columns[last][row] = state[field]

    return report


@functools.cache
def loops(episodic: Episodic, reported: tuple[str, ...] = (), first_action: int = 0) -> Loops:
    """The loops over one environment and over a batch.

    Args:
        episodic: The problem's rules.
        reported: `step_all` fills a column for each of these fields, while the state is in the processor's cache.
        first_action: The `start` of the action space. It is compiled in, so that a start of 0 costs nothing.
    """
    (reset, step, observe, step_row), report = episodic, _reporter(reported)

    @kernel
    def reset_one(states: Array, constants: Any, out: Array) -> None:
        """Takes an array of one state: handing a bare record over from Python costs a microsecond more."""
        reset(states[0], constants)
        observe(states[0], constants, out)

    @kernel
    def step_one(states: Array, constants: Any, action: int, out: Array) -> Any:
        outcome = step(states[0], constants, action, NO_LIMIT)
        observe(states[0], constants, out)
        return outcome

    @kernel
    def reset_all(states: Array, constants: Any, chosen: Array, out: Array) -> None:
        for row in range(len(states)):
            if chosen[row]:
                reset(states[row], constants)
        for row in range(len(states)):  # In a loop of its own, the processor fetches many rows' data at once.
            if chosen[row]:
                observe(states[row], constants, out[row])

    @kernel
    def step_all(
        states: Array, constants: Any, count: int, limit: int, arrays: tuple[Array, ...], out: Array, columns: Any
    ) -> int:
        """Step each environment, or reset it if it had ended. Returns how many end now."""
        if out_of_range(arrays[0], count, first_action):
            return REFUSED
        ended = 0
        for row in range(len(states)):
            state = states[row]
            if state.ended:
                reset(state, constants)
                arrays[1][row] = 0  # Its reward.
            else:
                step_row(state, constants, limit, np.uint64(row), arrays)
            ended += state.ended
            report(state, columns, np.uint64(row))
            observe(state, constants, out[row])
        return ended

    @kernel
    def observe_all(states: Array, constants: Any, out: Array) -> None:
        for row in range(len(states)):
            observe(states[row], constants, out[row])

    return Loops(reset_one, step_one, reset_all, step_all, observe_all)
