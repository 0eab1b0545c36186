"""One move of every training game: who sits where, what each pulls, and which examples are kept."""

from typing import NamedTuple

import numpy as np

from pentathlon.envs.contest.beliefs import PRIOR_DEVIATION, follows
from pentathlon.envs.contest.players import BAYESIAN, follow_script
from pentathlon.envs.contest.rules import MOVES_MADE, Hall, sections
from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import below, random_bits, uniform
from pentathlon.trainers.contest.player import Strategy, choose
from pentathlon.trainers.contest.reading import describe

SCRIPTED, LEARNER = -1, 0
SEAT = np.dtype(
    [
        ("network", np.int64),  # `SCRIPTED` for a Bayesian player, `LEARNER`, or the higher index of a past self.
        ("deviations", np.float64),
        ("aimless", np.float64),  # The share of its moves that ignore what it knows.
        ("stubborn", np.float64),  # The share of those that repeat its last move. The rest are random.
    ]
)
_MOST_SCRIPTED_DEVIATIONS, _MOST_PAST_DEVIATIONS = 3.0, 1.5
_WORN_OUT = 1e-9
_KEPT_SHARE = 1 / 32
"""Of the learner's moves. Examples from moves that are close together teach little more than one does."""


class Sparring(NamedTuple):
    networks: Array
    """The learner's, and then those of its past selves."""
    strategy: Strategy
    """The learner's."""
    bayesian_share: float
    past_share: float
    erratic_share: float
    seats: Array
    """Shaped [env, player], as `memories` is."""
    memories: Array
    samples: Array
    """A ring of the latest examples."""
    n_samples: Array
    """One number: how many there have been."""
    stream: Array


@kernel
def _draw_seat(sparring: Sparring, seat: Record, is_first: bool) -> None:
    stream = sparring.stream[0]
    lot = uniform(stream)
    if is_first or lot >= sparring.bayesian_share + sparring.past_share:
        seat.network = LEARNER
    elif lot < sparring.bayesian_share:
        seat.network, seat.deviations = SCRIPTED, _MOST_SCRIPTED_DEVIATIONS * uniform(stream)
    else:
        seat.network = 1 + below(stream, len(sparring.networks) - 1)
        seat.deviations = _MOST_PAST_DEVIATIONS * uniform(stream)
    is_erratic = seat.network != LEARNER and uniform(stream) < sparring.erratic_share
    seat.aimless = is_erratic * min(2 * uniform(stream), 1.0)
    seat.stubborn = max(2 * uniform(stream) - 1, 0.0)


@kernel
def _keep_examples(sparring: Sparring, memory: Record, thresholds: Array, n_machines: int) -> None:
    """Of the machines that were just scored, so that the network is fitted where it is used."""
    for machine in range(n_machines):
        if memory.scored_at[machine] == memory.moves and memory.wear[machine] > _WORN_OUT:
            sample = sparring.samples[sparring.n_samples[0] % len(sparring.samples)]
            sparring.n_samples[0] += 1
            describe(memory, machine, n_machines)
            for index in range(len(sample.features)):
                sample.features[index] = memory.features[index]
            sample.target = (thresholds[machine] / memory.wear[machine] - memory.mean[machine]) / PRIOR_DEVIATION
            sample.weight = memory.wear[machine]


@kernel
def spar(sparring: Sparring, hall: Hall, thresholds: Array, observations: Array, actions: Array) -> bool:
    """Fill `actions`. Returns False if an observation does not follow from the one before."""
    stream, n_machines = sparring.stream[0], hall.n_machines
    for game in range(len(actions)):
        for player in range(hall.n_players):
            seat, memory = sparring.seats[game, player], sparring.memories[game, player]
            observation = observations[game, player]
            if not follows(memory, observation, n_machines):
                return False
            if observation[MOVES_MADE] == 0:
                memory.rng = random_bits(stream)
                _draw_seat(sparring, seat, player == 0)
            if seat.network == SCRIPTED:
                script = BAYESIAN, seat.deviations
                actions[game, player] = follow_script(memory, script, observation, n_machines, hall.decay)
            else:
                past_self = Strategy(sparring.networks[seat.network :], seat.deviations, 0.0)
                strategy = sparring.strategy if seat.network == LEARNER else past_self
                actions[game, player] = choose(memory, strategy, observation, n_machines, hall.decay)
            if observation[MOVES_MADE] > 0 and uniform(stream) < seat.aimless:
                last_move = int(sections(observation, n_machines)[3][0])
                actions[game, player] = last_move if uniform(stream) < seat.stubborn else below(stream, n_machines)
            if seat.network == LEARNER and uniform(stream) < _KEPT_SHARE:
                _keep_examples(sparring, memory, thresholds[game], n_machines)
    return True


@kernel
def draw_rows(stream: Record, count: int, rows: Array) -> None:
    for index in range(len(rows)):
        rows[index] = below(stream, count)
