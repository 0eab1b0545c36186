"""The scripted players, and the `predict` that they share with the trained one."""

import copy
import functools
import math
import numbers
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from pentathlon.envs.adapters.simulation import MAX_BYTES
from pentathlon.envs.contest.beliefs import belief_fields, follows, forget, update
from pentathlon.envs.contest.config import ContestConfig
from pentathlon.envs.contest.rules import MOVES_MADE, sections
from pentathlon.envs.problem import Field, capacity
from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import argmax, below, checked_seed, derive, new_stream, random_bits

DEVIATIONS = 1.75
"""The best among Bayesian players, under the default options."""
RANDOM, BAYESIAN, COPYCAT, COUNTING = range(4)
LOST = -1
"""In place of an action: the observation does not follow from what the player remembers."""
_SMALLEST = 7
"""The size of an observation of one machine and two players."""


class Memory(NamedTuple):
    """A player's recurrent state."""

    records: Array
    """One for each game of the batch."""
    n_machines: int
    shape: tuple[int, ...]
    """Of the observations."""


@functools.cache
def _act_all(choose: Callable[..., int]) -> Callable[..., None]:
    @kernel
    def act_all(
        records: Array, strategy: Any, stream: Array, observations: Array, n_machines: int, decay: float, actions: Array
    ) -> None:
        for row in range(len(records)):
            if observations[row, MOVES_MADE] == 0:
                records[row].rng = random_bits(stream[0])
            if follows(records[row], observations[row], n_machines):
                actions[row] = choose(records[row], strategy, observations[row], n_machines, decay)

    return act_all


class Player:
    """Base of our players. Each plays one seat, with any numbers of machines, players and moves.

    Args:
        decay: The game's `decay`, which no observation shows. `match` and `play` pass their own in place of this.
        seed: Fixes the random choices and the breaking of ties.
    """

    choose: ClassVar[Callable[..., int]]
    """The kernel ``choose(memory, strategy, observation, n_machines, decay)``, which returns a machine."""
    strategy: tuple[Any, ...]
    """The numbers and arrays that `choose` reads."""
    takes_raw_observations = True

    def __init__(self, *, decay: float = ContestConfig.decay, seed: int | None = None) -> None:
        self.decay = ContestConfig(decay=decay).decay
        self.prediction_stream = new_stream(derive(checked_seed(seed), "prediction"))

    def adapted_to(self, config: ContestConfig) -> Self:
        """A copy, with a random stream of its own, that knows the decay of a game with the options in `config`."""
        twin = copy.copy(self)
        twin.decay, twin.prediction_stream = config.decay, self.prediction_stream.copy()
        return twin

    def _fields(self, machines: int) -> list[Field]:
        return [*belief_fields(machines), ("rival_move", np.int64)]

    def new_records(self, games: int, n_machines: int) -> Array:
        """A blank memory for each of so many `games` with `n_machines`."""
        record = np.dtype(self._fields(capacity(n_machines, least=128)), align=True)
        if games * record.itemsize > MAX_BYTES:
            raise ValueError(f"the memories of {games:,} players would take over {MAX_BYTES:,} bytes: play fewer games")
        return np.zeros(games, record)

    def predict(
        self, observation: Any, state: Memory | None = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, Memory]:
        """Choose a machine. The player must be shown every observation of a game, once and in order.

        Args:
            observation: One observation, or a batch of them.
            state: The memory that the last call returned, which is changed in place. None at a game's first move.
            episode_start: Ignored, as an observation shows the time.
            deterministic: Ignored. Ties are always broken at random, or two equal players would move as one.

        Returns:
            The machine or machines, and the memory to pass next time.
        """
        given = np.asarray(observation, np.float32, order="C")
        if given.ndim not in (1, 2) or not given.size or given.shape[-1] < _SMALLEST or not np.isfinite(given).all():
            raise ValueError("expected an observation of the contest, or a batch of them, with only finite numbers")
        rows = given.reshape(-1, given.shape[-1])
        if state is None:
            n_machines = int(rows[0, MOVES_MADE - 1])  # Before the first move, that stands for each last move.
            if rows[:, MOVES_MADE].any() or not 0 < 3 * n_machines <= rows.shape[1] - 4:
                raise ValueError("this observation does not start a game: pass the state that predict returned last")
            state = Memory(self.new_records(len(rows), n_machines), n_machines, rows.shape)
        elif state.shape != rows.shape:
            raise ValueError(f"the state is for observations of shape {state.shape}, not {rows.shape}")
        actions, act_all = np.full(len(rows), LOST), _act_all(type(self).choose)
        act_all(state.records, self.strategy, self.prediction_stream, rows, state.n_machines, self.decay, actions)
        if LOST in actions:
            raise ValueError("this observation does not follow the last: a player must see each one once, in order")
        return actions.reshape(given.shape[:-1])[()], state


@kernel
def _script_score(memory: Record, style: int, deviations: float, machine: int) -> float:
    if style == COUNTING:
        successes = 1 + memory.wins[machine] + max(memory.rival_pulls[machine] - 1, 0)
        return float(successes / (2 + memory.pulls[machine] + memory.rival_pulls[machine]) * memory.wear[machine])
    return float((memory.mean[machine] + deviations * memory.deviation[machine]) * memory.wear[machine])


@kernel
def follow_script(
    memory: Record, strategy: tuple[int, float], observation: Array, n_machines: int, decay: float
) -> int:
    style, deviations = strategy
    if observation[MOVES_MADE] == 0:
        forget(memory, n_machines)
        memory.rival_move = -1
        for machine in range(n_machines):
            memory.score[machine] = _script_score(memory, style, deviations, machine)
        return below(memory, n_machines)
    update(memory, observation, n_machines, decay)
    last_moves = sections(observation, n_machines)[3]
    for machine in last_moves:
        memory.score[int(machine)] = _script_score(memory, style, deviations, int(machine))
    rival_repeated, memory.rival_move = last_moves[1] == memory.rival_move, int(last_moves[1])
    if style == RANDOM:
        return below(memory, n_machines)
    if style == COPYCAT and rival_repeated and (memory.won or last_moves[0] != last_moves[1]):
        return int(last_moves[1])
    if style == COUNTING and memory.won:
        return int(last_moves[0])
    return argmax(memory, memory.score[:n_machines])


class RandomPlayer(Player):
    """Pulls a machine at random. The arguments are those of `Player`."""

    choose, strategy = follow_script, (RANDOM, 0.0)


class BayesianPlayer(Player):
    """Pulls the highest (posterior mean + `deviations` × posterior standard deviation) × wear.

    The posterior of each first threshold is exact, given the player's own rewards. Rivals' pulls count only as wear.

    Args:
        deviations: 0 is greedy. The default is tuned against other Bayesian players, under the default options.
        **arguments: Those of `Player`.
    """

    choose = follow_script

    def __init__(self, deviations: float = DEVIATIONS, **arguments: Any) -> None:
        super().__init__(**arguments)
        if not isinstance(deviations, numbers.Real) or not math.isfinite(deviations):
            raise ValueError(f"deviations must be a finite number, not {deviations!r}")
        self.strategy = BAYESIAN, float(deviations)


class CopycatPlayer(Player):
    """Copies a pull that the next player has made twice running, unless it has just lost on that machine itself.

    Otherwise it plays as `BayesianPlayer` does. The arguments are those of `Player`.
    """

    choose, strategy = follow_script, (COPYCAT, DEVIATIONS)


class CountingPlayer(Player):
    """Stays after a win. Otherwise it pulls the highest (1 + wins) / (2 + pulls) × wear, over everyone's pulls.

    It takes each of the rivals' pulls of a machine for a win, except the first. The arguments are those of `Player`.
    """

    choose, strategy = follow_script, (COUNTING, 0.0)
