"""What a player remembers of a game: its counts, and the exact posterior of each machine's first threshold.

The counts alone do not give that posterior, because a pull's chance depends on the wear at the time of that pull.
"""

import math

import numpy as np

from pentathlon.envs.contest.rules import LEVELS, MOVES_MADE, sections
from pentathlon.envs.problem import Field
from pentathlon.kernel import Array, Record, kernel

PRIOR_MEAN, PRIOR_DEVIATION = (LEVELS - 1) / 2, math.sqrt((LEVELS**2 - 1) / 12)


def belief_fields(machines: int) -> list[Field]:
    return [
        ("moves", np.int64),
        ("rng", np.uint64),
        ("won", np.int64),  # Whether the player's last pull paid.
        *[(name, np.float64, machines) for name in ("pulls", "wins", "rival_pulls", "wear", "mean", "deviation")],
        ("score", np.float64, machines),  # The player pulls the highest.
        ("posterior", np.float64, (machines, LEVELS)),
    ]


@kernel
def follows(memory: Record, observation: Array, n_machines: int) -> bool:
    """Whether `observation` starts a game, or is the one after that which `memory` saw last."""
    sound = observation[MOVES_MADE] == memory.moves + 1
    for machine in sections(observation, n_machines)[3]:
        sound &= 0 <= machine < n_machines
    return bool(sound or observation[MOVES_MADE] == 0)


@kernel
def forget(memory: Record, n_machines: int) -> None:
    memory.moves = memory.won = 0
    for machine in range(n_machines):
        memory.pulls[machine] = memory.wins[machine] = memory.rival_pulls[machine] = 0
        memory.wear[machine], memory.mean[machine], memory.deviation[machine] = 1, PRIOR_MEAN, PRIOR_DEVIATION
        for level in range(LEVELS):
            memory.posterior[machine, level] = 1 / LEVELS


@kernel(reorder_sums=True)
def _weigh(posterior: Array, wear: float, won: bool) -> tuple[float, float]:
    """Apply Bayes' rule to one pull. Returns the new mean and standard deviation."""
    total = 1e-300  # A win on a machine that is thought to be worn out must not divide by zero.
    for level in range(LEVELS):
        paying_draws = np.ceil(level * wear)
        posterior[level] *= paying_draws if won else LEVELS - paying_draws
        total += posterior[level]
    scale, mean, square = 1 / total, 0.0, 0.0
    for level in range(LEVELS):
        posterior[level] *= scale
        mean += posterior[level] * level
        square += posterior[level] * level * level
    return mean, math.sqrt(max(square - mean * mean, 0.0))


@kernel
def update(memory: Record, observation: Array, n_machines: int, decay: float) -> None:
    """Take in the move that led to `observation`."""
    _, wins, _, last_moves = sections(observation, n_machines)
    own = int(last_moves[0])
    won = wins[own] > memory.wins[own]
    memory.mean[own], memory.deviation[own] = _weigh(memory.posterior[own], memory.wear[own], won)
    memory.moves += 1
    memory.won = won
    memory.pulls[own] += 1
    memory.wins[own] += won
    for place in range(len(last_moves)):
        memory.wear[int(last_moves[place])] *= decay
        memory.rival_pulls[int(last_moves[place])] += place > 0
