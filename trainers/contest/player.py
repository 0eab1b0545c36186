"""The player that `ThresholdRegression` trains."""

from typing import Any, NamedTuple

import numpy as np

from pentathlon.envs.contest.beliefs import PRIOR_DEVIATION, forget, update
from pentathlon.envs.contest.players import Player
from pentathlon.envs.contest.rules import MOVES_MADE, sections
from pentathlon.envs.problem import Field
from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import argmax
from pentathlon.trainers.contest.network import N_FEATURES, NARROW, QUANTILES, WIDE, forward
from pentathlon.trainers.contest.reading import HABITS, TRAIL, clear, describe, note

_STALEST = 64
"""The most moves for which a machine keeps its score."""
_QUANTILE_RANGE = 2.3
"""Standard deviations between the outer `QUANTILES` of a normal distribution."""


class Strategy(NamedTuple):
    """A network, and the settings of `ThresholdRegression` that turn its predictions into scores."""

    network: Array
    """Only its first record counts."""
    deviations: float
    reticence: float


@kernel
def _rescore(memory: Record, strategy: Strategy, machine: int, n_machines: int) -> None:
    describe(memory, machine, n_machines)
    forward(strategy.network[0], memory)
    outputs, shift, trail, now = memory.outputs, 0.0, memory.trails[machine], memory.moves
    for output in outputs:
        shift += output / len(outputs)
    deviation = (outputs[-1] - outputs[0]) / _QUANTILE_RANGE
    lead = shift + strategy.deviations * deviation
    score = (memory.mean[machine] + PRIOR_DEVIATION * lead) * memory.wear[machine]
    memory.score[machine] = score * (1 - strategy.reticence * (trail.own_at == now))
    # What a rival's absence says changes quickly just after it has left, and slowly later.
    memory.scored_at[machine], memory.due_at[machine] = now, now + min(3 * (now - trail.rival_at), _STALEST)


@kernel
def choose(memory: Record, strategy: Strategy, observation: Array, n_machines: int, decay: float) -> int:
    """Only the machines that were just pulled, or whose scores are stale, go through the network."""
    if observation[MOVES_MADE] == 0:
        forget(memory, n_machines)
        clear(memory, n_machines)
        for machine in range(n_machines):
            memory.due_at[machine] = 0
    else:
        last_moves = sections(observation, n_machines)[3]
        update(memory, observation, n_machines, decay)
        note(memory, last_moves, n_machines)
        for move in last_moves:
            memory.due_at[int(move)] = 0
    for machine in range(n_machines):
        if memory.due_at[machine] <= memory.moves:
            _rescore(memory, strategy, machine, n_machines)
    return argmax(memory, memory.score[:n_machines])


class RegressionPlayer(Player):
    """Plays one seat with the network of a `ThresholdRegression`, whose `policy` returns it.

    Args:
        strategy: The network, and how its predictions become scores.
        **arguments: Those of `Player`.
    """

    choose = choose

    def __init__(self, strategy: Strategy, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.strategy = strategy

    def _fields(self, machines: int) -> list[Field]:
        layers = {"features": N_FEATURES, "wide": WIDE, "narrow": NARROW, "outputs": len(QUANTILES)}
        return [
            ("habits", HABITS),
            ("trails", TRAIL, machines),
            ("scored_at", np.int32, machines),
            ("due_at", np.int32, machines),
            *[(name, np.float32, size) for name, size in layers.items()],
            *super()._fields(machines),  # With these first, Numba would take the record for a subtype, and warn.
        ]
