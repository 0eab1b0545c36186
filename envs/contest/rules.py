"""The rules of the contest, and the layout of an observation."""

from typing import NamedTuple

import numpy as np

from pentathlon.envs.problem import Field, Rules
from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import below

LEVELS = 101
"""A first threshold, and the draw of each pull, is a whole number below this."""
MOVES_MADE, MOVES_LEFT = -2, -1
"""Places in an observation."""


class Hall(NamedTuple):
    n_machines: int
    n_players: int
    max_cycles: int
    decay: float


def fields(seats: int, machines: int) -> list[Field]:
    return [
        ("threshold", np.float64, machines),
        ("all_pulls", np.float32, machines),
        ("pulls", np.float32, (seats, machines)),
        ("wins", np.float32, (seats, machines)),
        ("last_move", np.int64, seats),
        ("cursor", np.int64),  # The machine that a person has chosen, or -1. Only the keys and the picture use it.
    ]


@kernel
def sections(observation: Array, n_machines: int) -> tuple[Array, Array, Array, Array]:
    """Views of one `observation`: the player's pulls, its wins, the rivals' pulls, and everyone's last move."""
    return (
        observation[:n_machines],
        observation[n_machines : 2 * n_machines],
        observation[2 * n_machines : 3 * n_machines],
        observation[3 * n_machines : MOVES_MADE],
    )


@kernel
def reset(contest: Record, hall: Hall) -> None:
    for machine in range(hall.n_machines):
        contest.threshold[machine] = below(contest, LEVELS)
        contest.all_pulls[machine] = 0
        for player in range(hall.n_players):
            contest.pulls[player, machine] = contest.wins[player, machine] = 0
    for player in range(hall.n_players):
        contest.last_move[player] = hall.n_machines
    contest.cursor = -1


@kernel
def step(contest: Record, hall: Hall, actions: Array, rewards: Array) -> bool:
    for player in range(hall.n_players):
        machine = contest.last_move[player] = actions[player]
        rewards[player] = 1.0 if below(contest, LEVELS) < contest.threshold[machine] else 0.0
        contest.pulls[player, machine] += 1
        contest.wins[player, machine] += rewards[player]
        contest.alive[player] = contest.elapsed < hall.max_cycles
    for machine in actions:
        contest.threshold[machine] *= hall.decay
        contest.all_pulls[machine] += 1
    return False


@kernel
def observe(contest: Record, hall: Hall, out: Array) -> None:
    for player in range(hall.n_players):
        pulls, wins, rival_pulls, last_moves = sections(out[player], hall.n_machines)
        for machine in range(hall.n_machines):
            pulls[machine] = contest.pulls[player, machine]
            wins[machine] = contest.wins[player, machine]
            rival_pulls[machine] = contest.all_pulls[machine] - contest.pulls[player, machine]
        for place in range(hall.n_players):
            last_moves[place] = contest.last_move[(player + place) % hall.n_players]
        out[player, MOVES_MADE], out[player, MOVES_LEFT] = contest.elapsed, hall.max_cycles - contest.elapsed


RULES = Rules(reset, step, observe)
