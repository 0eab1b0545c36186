"""What the trained player notes about its rivals' pulls, and the features that it makes of them."""

import math

import numpy as np

from pentathlon.envs.contest.beliefs import PRIOR_DEVIATION, PRIOR_MEAN
from pentathlon.kernel import Array, Record, kernel

NEVER = -(10**6)
"""The time of a pull that has not happened."""
TRAIL = np.dtype(
    [
        ("own_at", np.float64),  # The move on which the player last pulled the machine.
        ("rival_at", np.float64),  # From here on, all is about the rivals' pulls.
        ("first_at", np.float64),
        ("gap", np.float64),  # Moves between the last two.
        ("repeats", np.float64),  # Those that came straight after another.
        ("streak", np.float64),  # The length of the latest unbroken run.
        ("first_streak", np.float64),
        ("follows", np.float64),  # Runs that began just after a pull of the player's own.
        ("heat", np.float64),  # Their number, with older ones counting less.
        ("wear_sum", np.float64),
        ("wear_then", np.float64),  # At the last.
        ("level_then", np.float64),  # The player's `own_level` at the last.
    ]
)
"""The history of one machine."""
HABITS = np.dtype(
    [
        ("repeating", np.float64),  # The share of the rivals' recent pulls that were repeats.
        ("following", np.float64),
        ("tried", np.float64),  # The share of the machines that a rival has pulled.
        ("own_level", np.float64),  # The `_worth` of the machines that the player has lately pulled.
        ("rival_level", np.float64),
        ("usual_pulls", np.float64),  # The rivals' pulls of the average machine.
        ("dispersion", np.float64),  # Their variance over their mean, which is 1 for aimless rivals.
        ("agreement", np.float64),  # Their correlation with the player's own estimates.
        ("recent_returns", np.float64),  # The share of the rivals' recent pulls that came soon after another.
    ]
)
"""What tells one style of rival from another, and how far the game has come."""
_HEAT_MOVES, _HABIT_MOVES = 40, 50


@kernel
def clear(memory: Record, n_machines: int) -> None:
    habits = memory.habits
    habits.repeating = habits.following = habits.tried = habits.recent_returns = 0
    habits.usual_pulls = habits.agreement = 0
    habits.own_level = habits.rival_level = habits.dispersion = 1
    for machine in range(n_machines):
        trail = memory.trails[machine]
        trail.own_at = trail.rival_at = NEVER
        trail.gap = -NEVER
        trail.first_at = trail.repeats = trail.streak = trail.first_streak = trail.follows = 0
        trail.wear_then = trail.wear_sum = trail.heat = trail.level_then = 0


@kernel
def _worth(memory: Record, machine: int) -> float:
    """The threshold that the player's own rewards suggest, where 1 is that of an untouched machine."""
    return float(memory.mean[machine] * memory.wear[machine] / PRIOR_MEAN)


@kernel
def _heat(trail: Record, now: int) -> float:
    return float(trail.heat * _HEAT_MOVES / (_HEAT_MOVES + now - trail.rival_at))


@kernel(reorder_sums=True)
def _survey(memory: Record, n_machines: int) -> None:
    """Whether the rivals have favourites, and whether the player's own rewards bear them out."""
    habits, squares, products, own_squares = memory.habits, 1.0, 0.0, 1.0
    usual = habits.usual_pulls
    for machine in range(n_machines):
        excess, own = memory.rival_pulls[machine] - usual, memory.mean[machine] / PRIOR_MEAN - 1
        squares += excess * excess
        products += excess * own
        own_squares += own * own
    habits.dispersion = squares / (1 + usual * n_machines)
    habits.agreement = products / math.sqrt(squares * own_squares)


@kernel
def note(memory: Record, last_moves: Array, n_machines: int) -> None:
    """Take in the `last_moves`, after the beliefs have."""
    habits, now, own = memory.habits, memory.moves, int(last_moves[0])
    for move in last_moves[1:]:
        machine = int(move)
        trail = memory.trails[machine]
        repeats, follows = now - trail.rival_at <= 1, now - trail.own_at <= 2
        if trail.rival_at == NEVER:
            trail.first_at = now
            habits.tried += 1 / n_machines
        trail.streak = trail.streak * repeats + 1
        trail.repeats += repeats
        trail.follows += follows and not repeats
        if trail.streak == memory.rival_pulls[machine]:
            trail.first_streak = trail.streak
        trail.heat, trail.gap, trail.rival_at = _heat(trail, now) + 1, now - trail.rival_at, now
        trail.wear_then, trail.level_then = memory.wear[machine], habits.own_level
        trail.wear_sum += memory.wear[machine]
        habits.repeating += (repeats - habits.repeating) / min(now, _HABIT_MOVES)
        habits.following += ((follows and not repeats) - habits.following) / min(now + 10, 4 * _HABIT_MOVES)
        habits.recent_returns += ((trail.gap <= _HEAT_MOVES) - habits.recent_returns) / min(now, _HABIT_MOVES)
        habits.usual_pulls += 1 / n_machines
        habits.rival_level += (_worth(memory, machine) - habits.rival_level) / _HABIT_MOVES
    memory.trails[own].own_at = now
    habits.own_level += (_worth(memory, own) - habits.own_level) / _HABIT_MOVES
    _survey(memory, n_machines)


@kernel
def _squash(count: float, half: float) -> float:
    """From -1 at 0 towards 1, so that no length of game takes a feature out of the range that training saw."""
    return (count - half) / (count + half)


@kernel
def describe(memory: Record, machine: int, n_machines: int) -> None:
    """Write the `features` of one `machine` into `memory`."""
    trail, habits, now = memory.trails[machine], memory.habits, memory.moves
    rival_pulls, rival_age = memory.rival_pulls[machine], now - trail.rival_at
    features = (
        2 * (memory.mean[machine] / PRIOR_MEAN - 1),
        3 * memory.deviation[machine] / PRIOR_DEVIATION - 2,
        3 * memory.wear[machine] - 2,
        3 * (_worth(memory, machine) - habits.own_level),
        _squash(memory.pulls[machine], 3),
        _squash(now - trail.own_at, 20),
        _squash(rival_pulls, 1),
        2 * _squash(rival_pulls, 8),
        _squash(rival_age, 1),
        _squash(rival_age, 15),
        _squash(rival_age, 150),
        _squash(trail.gap, 3),
        _squash(trail.gap, 60),
        _squash(trail.repeats, 3),
        _squash(rival_pulls - trail.repeats, 4),
        _squash(trail.streak, 2),
        _squash(trail.first_streak, 2),
        _squash(trail.follows, 2),
        _squash(trail.first_at, 2 * n_machines),
        _squash(max(trail.rival_at, 0), 5 * n_machines),
        _squash(_heat(trail, now), 2),
        _squash(trail.wear_sum, 6),
        2 * trail.wear_then - 1,
        2 * trail.level_then - 1,
        _squash(now, n_machines),
        2 * _squash(now, 10 * n_machines),
        3 * habits.repeating - 1,
        6 * habits.following - 1,
        2 * habits.tried - 1,
        3 * habits.own_level - 2,
        5 * (habits.rival_level - habits.own_level),
        _squash(memory.wins[machine], 2),
        2 * _squash(rival_pulls + 1, habits.usual_pulls + 1),
        2 * _squash(habits.dispersion, 1),
        3 * habits.agreement - 1,
        3 * habits.recent_returns - 1.5,
    )
    for index in range(len(features)):
        memory.features[index] = features[index]
