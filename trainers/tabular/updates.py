"""The rules of tabular Q-learning (Watkins, 1989): how it acts, and how it learns from moves."""

from typing import NamedTuple

import numpy as np

from pentathlon.envs.problem import MAX_REWARD
from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import argmax, below, uniform
from pentathlon.trainers.common.compiled import CARRY_ON, PAUSE, RESTART, Agent
from pentathlon.trainers.tabular.binning import Binning, key_of
from pentathlon.trainers.tabular.table import (
    Table,
    best_action,
    best_legal_value,
    best_value,
    find,
    find_or_add,
    free_rows,
)

UPDATES = ("step", "sweep", "ending", "record")
STEP, SWEEP, ENDING, RECORD = range(len(UPDATES))
"""RECORD only fills the trail, for a try whose lessons are drawn later."""
STEPS, EPISODES = 0, 1
FADING_STEPS = 1_000_000
"""The best reward fades over at most about this many steps, as a wrapper may change the rewards' scale over time."""
_TIE = 1e-150  # Lost in rounding beside any reward. Where all are 0, it puts an untried action before a termination.

MOVE = np.dtype([("row", np.uint32), ("action", np.uint32), ("reward", np.float64)])
TRAIL_HEAD = np.dtype([("slot", np.int64), ("moves", np.int64), ("age", np.int64)])


class Schedule(NamedTuple):
    start: float
    end: float
    span: int
    by_visits: bool = False
    """Whether `span` is the visits to a state that take it halfway, in place of the ticks that take it all the way."""


class Rule(NamedTuple):
    gamma: float
    alpha: Schedule
    epsilon: Schedule
    clock: int
    random_ties: bool
    optimistic: bool
    update: int
    blame_moves: int
    blame_action: int
    restart_every: int
    pause_after: int
    """A termination of an episode at least this long returns to Python, for a rewind."""


class Memory(NamedTuple):
    table: Table
    binning: Binning
    rule: Rule
    counts: Array
    """Of STEPS and of EPISODES."""
    best_reward: Array
    """If the rule is optimistic: the best lately, of the steps that did not terminate."""
    trails: Array
    """[env_index, slot]: a ring of the latest moves."""
    heads: Array
    """[env_index]: the ring's next slot, how many moves wait for a sweep, and the episode's length."""


@kernel
def level(schedule: Schedule, ticks: int, visits: int) -> float:
    if schedule.by_visits:
        return schedule.end + (schedule.start - schedule.end) * schedule.span / (schedule.span + visits)
    if ticks >= schedule.span:
        return schedule.end
    return schedule.start + (schedule.end - schedule.start) * ticks / schedule.span


@kernel
def baseline_of(memory: Memory) -> float:
    """What is taken off each reward, so that the value 0 of an untried action means earning it for ever.

    These are optimistic initial values (Sutton and Barto, section 2.6), with no bound on rewards known beforehand.
    A baseline above 0 is also the table's unit, so that old values still hold if the rewards' scale drifts.
    """
    best = float(memory.best_reward[0])
    return best if memory.rule.optimistic and best > 1 / MAX_REWARD else 0.0


@kernel
def terminal_value(memory: Memory) -> float:
    """A termination forgoes the baseline for ever."""
    if baseline_of(memory):
        return -1 / (1 - memory.rule.gamma)
    return -_TIE if memory.rule.optimistic else 0.0


@kernel
def row_of(memory: Memory, obs: Array) -> np.uint32:
    return find(memory.table, key_of(memory.binning, obs))


@kernel
def epsilon_in(memory: Memory, row: np.uint32) -> float:
    return level(memory.rule.epsilon, memory.counts[np.uint64(memory.rule.clock)], memory.table.rows[row].visits)


@kernel
def _epsilon_greedy(memory: Memory, stream: Record, row: np.uint32) -> int:
    values, epsilon = memory.table.rows[row].values, epsilon_in(memory, row)
    if epsilon > 0 and uniform(stream) < epsilon:
        return below(stream, len(values))
    return argmax(stream, values) if memory.rule.random_ties else best_action(memory.table, row)


@kernel
def act(memory: Memory, stream: Record, obs: Array, deterministic: bool) -> int:
    row = row_of(memory, obs)
    return best_action(memory.table, row) if deterministic else _epsilon_greedy(memory, stream, row)


@kernel
def visit(memory: Memory, env_index: int, obs: Array) -> np.uint32:
    """Count a visit to the state of `obs`, begin a move from it, and return its row."""
    row = find_or_add(memory.table, key_of(memory.binning, obs))
    memory.table.rows[row].visits += 1
    memory.trails[env_index, np.uint64(memory.heads[env_index].slot)].row = row
    return row


@kernel
def explore(memory: Memory, stream: Record, env_index: int, obs: Array) -> int:
    return _epsilon_greedy(memory, stream, visit(memory, env_index, obs))


@kernel
def sweep(memory: Memory, trail: Array, last: int, moves: int, future: float, terminated: bool) -> float:
    """Update the `moves` up to slot `last` of a trail, latest first. Returns the largest error met."""
    rule, table = memory.rule, memory.table
    ticks, largest = memory.counts[np.uint64(rule.clock)], 0.0
    unblamed, baseline = terminated, baseline_of(memory)
    for back in range(moves):
        move = trail[last - back]  # A negative slot wraps round the ring.
        culprit = unblamed and move.action == rule.blame_action
        blamed = culprit or (terminated and back < rule.blame_moves)
        unblamed &= not culprit
        reward = trail[last].reward if blamed else move.reward
        error = (
            (reward / baseline - 1 if baseline else reward)
            + rule.gamma * future
            - table.rows[move.row].values[move.action]
        )
        table.rows[move.row].values[move.action] += level(rule.alpha, ticks, table.rows[move.row].visits) * error
        future, largest = best_value(table, move.row), max(largest, abs(error))
    return largest


@kernel
def update(
    memory: Memory,
    env_index: int,
    obs: Array,
    action: int,
    reward: float,
    next_obs: Array,
    terminated: bool,
    truncated: bool,
) -> int:
    return learn(memory, env_index, action, reward, next_obs, terminated, truncated, None)


@kernel
def learn(
    memory: Memory,
    env_index: int,
    action: int,
    reward: float,
    next_obs: Array,
    terminated: bool,
    truncated: bool,
    legal: Array | None,
) -> int:
    """Learn from a step, after which only the `legal` actions can follow."""
    rule, trail, head = memory.rule, memory.trails[env_index], memory.heads[env_index]
    slot = head.slot
    move = trail[np.uint64(slot)]
    move.action, move.reward = action, reward
    head.slot = slot + 1 if slot + 1 < len(trail) else 0
    head.moves, head.age = head.moves + 1, head.age + 1
    request = PAUSE if free_rows(memory.table) < len(memory.heads) else CARRY_ON
    if rule.update == RECORD:
        memory.counts[STEPS] += 1
        return request

    if rule.optimistic and reward != memory.best_reward[0] and not terminated:
        best, fading = memory.best_reward[0], 1 / min(memory.counts[STEPS] + 1, FADING_STEPS)
        memory.best_reward[0] = max(reward, best + fading * (reward - best))
    restarts = head.age >= rule.restart_every
    over = terminated or truncated or restarts
    if terminated or rule.update == STEP or (rule.update == SWEEP and (over or head.moves == len(trail))):
        future = (
            terminal_value(memory) if terminated else best_legal_value(memory.table, row_of(memory, next_obs), legal)
        )
        sweep(memory, trail, slot, min(head.moves, len(trail)), future, terminated)
        head.moves = 0
    memory.counts[STEPS] += 1
    if over:
        memory.counts[EPISODES] += 1
        request |= RESTART * restarts | PAUSE * (terminated and head.age >= rule.pause_after)
        head.moves = head.age = 0
    return request


AGENT = Agent(act, explore, update)
