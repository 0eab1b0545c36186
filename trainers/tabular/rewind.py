"""Rewind and retry: after a termination, go back a little and practise the moment that went wrong.

The tries happen on the side. They count as steps, but never as episodes, so they add nothing to any score.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pentathlon.kernel import Array
from pentathlon.streams import uniform
from pentathlon.trainers.common.checkpoint import Arrays, nest, under
from pentathlon.trainers.common.compiled import KernelTrainer
from pentathlon.trainers.common.history import History
from pentathlon.trainers.common.rollout import Rollout, rollout_for
from pentathlon.trainers.tabular.settings import QLearningSettings
from pentathlon.trainers.tabular.table import best_value
from pentathlon.trainers.tabular.updates import RECORD, row_of, sweep, terminal_value

LEAST_PRIORITY = 1e-9
"""As a share of the largest error among the tries."""


class Try(NamedTuple):
    moves: Array
    terminated: bool
    next_obs: Array


class Rewinder:
    """Trains a tabular `model` with rewinds. ``make_room(states)`` must grow its table."""

    def __init__(self, model: KernelTrainer[QLearningSettings], make_room: Callable[[int], None]) -> None:
        self.model, self._make_room = model, make_room
        self.count = np.zeros(1, np.int64)
        self._saved_history: Arrays = {}

    @functools.cached_property
    def _history(self) -> History:
        history = History(self.model.env_info, self.model.settings.rewind)
        history.restore(self._saved_history)
        return history

    @functools.cached_property
    def _side(self) -> Rollout:
        return rollout_for(self.model.env_info)

    def train(self, steps: int, episodes: int) -> int:
        """Train up to the next termination at most, and practise it."""
        model, rollout = self.model, self.model.rollout
        taken = model.run(rollout, model.memory, steps, episodes, self._history)
        if not (rollout.ended[0] and rollout.last.terminated[0, 0]):
            return taken
        ended, least = rollout.episodes.latest(), model.settings.resume_score
        if ended["length"] < model.settings.resume_steps or (
            least is not None and ended.get("score", ended["return"]) < least
        ):
            return taken
        self.count += 1
        next_episode = self._history.get_state()
        taken += self._practise(int(ended["length"]))
        self._history.set_state(next_episode)
        rollout.start(seed=None)  # For the sake of wrappers, which have been counting the tries' steps.
        rollout.ended[0] = True
        return taken

    def _practise(self, fatal_step: int) -> int:
        """Retry until a try survives `rewind` steps past the fatal step. Learn from each, so that the next differs."""
        settings, errors = self.model.settings, []
        tries: list[Try] = []
        undo: list[tuple[Array, Array]] = []
        while len(tries) < settings.tries and (not tries or tries[-1].terminated):
            attempt = self._try(fatal_step)
            undo.append((attempt.moves["row"], self.model.memory.table.rows["values"][attempt.moves["row"]]))
            tries.append(attempt)
            errors.append(self._learn(attempt))
        if settings.replay_samples is not None:
            for rows, values in reversed(undo):
                self.model.memory.table.rows["values"][rows] = values
            weights = (
                np.array(errors) / (max(errors) or 1) + LEAST_PRIORITY if settings.prioritized else np.ones(len(tries))
            )
            for index in sample(self.model.stream[0], weights, settings.replay_samples):
                self._learn(tries[index])
        return sum(len(attempt.moves) for attempt in tries)

    def _try(self, fatal_step: int) -> Try:
        model, side = self.model, self._side
        steps = self._history.rewind(side, fatal_step) + model.settings.rewind
        self._make_room(steps + 2)
        memory = model.memory._replace(rule=model.memory.rule._replace(update=RECORD))
        memory.heads[:] = 0
        taken = model.run(side, memory, steps, 1)
        memory.heads[:] = 0
        side.episodes.take()
        return Try(memory.trails[0, :taken].copy(), bool(side.last.terminated[0, 0]), side.last.next_obs[0, 0].copy())

    def _learn(self, attempt: Try) -> float:
        memory, moves = self.model.memory, len(attempt.moves)
        future = (
            terminal_value(memory) if attempt.terminated else best_value(memory.table, row_of(memory, attempt.next_obs))
        )
        return sweep(memory, attempt.moves, moves - 1, moves, future, attempt.terminated)

    def arrays(self) -> Arrays:
        history = self._history.arrays() if "_history" in vars(self) else self._saved_history
        return {"rewinds": self.count, **nest("history", history)}

    def restore(self, saved: Arrays) -> None:
        self.count[:] = saved.get("rewinds", 0)
        self._saved_history = under("history", saved)


def sample(stream: Any, weights: Array, count: int) -> Array:
    """Up to `count` indices without replacement, each drawn in proportion to its weight; in order of time."""
    waits = np.array([-np.log(1 - uniform(stream)) / weight for weight in weights])
    return np.sort(np.argsort(waits)[:count])
