"""Q-learning under action masks. It has kernels of its own, so that play without masks loses no speed."""

from typing import NamedTuple

import numpy as np

from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import below, uniform
from pentathlon.trainers.common.compiled import Agent
from pentathlon.trainers.tabular.table import NEVER_LEGAL, value_of
from pentathlon.trainers.tabular.updates import Memory, act, epsilon_in, learn, row_of, visit


class MaskedMemory(NamedTuple):
    memory: Memory
    masks: Array
    """[0, env_index]: the actions that are legal in `obs`. [1, env_index]: those in `next_obs`."""


@kernel
def _choose(memory: Memory, stream: Record, row: np.uint32, legal: Array, deterministic: bool) -> int:
    epsilon = 0.0 if deterministic else epsilon_in(memory, row)
    at_random = epsilon > 0 and uniform(stream) < epsilon
    draws_ties = at_random or (memory.rule.random_ties and not deterministic)
    best, highest, ties = 0, -np.inf, 0
    for action in range(len(legal)):
        if legal[action]:
            value = 0.0 if at_random else value_of(memory.table, row, action)
            if value > highest:
                best, highest, ties = action, value, 1
            elif value == highest and draws_ties:
                ties += 1
                best = action if below(stream, ties) == 0 else best
    return best


@kernel
def act_legally(memory: Memory, stream: Record, rows: Array, masks: Array, deterministic: bool, actions: Array) -> None:
    for index in range(len(rows)):
        actions[index] = _choose(memory, stream, row_of(memory, rows[index]), masks[index], deterministic)


@kernel
def _explore(masked: MaskedMemory, stream: Record, env_index: int, obs: Array) -> int:
    row, legal = visit(masked.memory, env_index, obs), masked.masks[0, env_index]
    state = masked.memory.table.rows[row]
    for action in range(len(legal)):
        if legal[action]:
            state.values[action] = value_of(masked.memory.table, row, action)
        elif state.visits == 1 and state.values[action] == 0:
            state.values[action] = NEVER_LEGAL
    return _choose(masked.memory, stream, row, legal, False)


@kernel
def _update(
    masked: MaskedMemory,
    env_index: int,
    obs: Array,
    action: int,
    reward: float,
    next_obs: Array,
    terminated: bool,
    truncated: bool,
) -> int:
    return learn(masked.memory, env_index, action, reward, next_obs, terminated, truncated, masked.masks[1, env_index])


MASKED_AGENT = Agent(act, _explore, _update)
