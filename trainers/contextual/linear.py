"""`LinUCB` and `LinearThompson`."""

import math
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np

from pentathlon.kernel import Array, kernel
from pentathlon.options import Options, option
from pentathlon.trainers.compiled import KernelTrainer
from pentathlon.trainers.contextual.base import ContextualTrainer
from pentathlon.trainers.contextual.ridge import AGENT, REWARDS, Journal, Ridge, expect_all

MAX_BYTES = 4 * 2**30
_JOURNAL_ROWS = 2048
_NODES = np.linspace(-6, 6, 97)


@dataclass(frozen=True)
class LinearSettings(Options):
    exploration: float = option(1.0, "Multiplies the uncertainty of each prediction", 0)
    ridge: float = option(1.0, "Penalty on the squared weights of the features", 1e-9)


@dataclass(frozen=True)
class LinUCBSettings(LinearSettings):
    link: Literal["identity", "logistic"] = option(
        "identity", "The second suits rewards that lie near the ends of their range"
    )


S = TypeVar("S", bound=LinearSettings)


class _Linear(ContextualTrainer[S], KernelTrainer[S]):
    agent = AGENT
    memory: Ridge
    learned = ("roots", "weights", "units", "seen")
    samples: bool

    def _setup(self) -> None:
        size, actions = self._context_size() + 1, int(self.action_space.n)
        if 8 * actions * size**2 > MAX_BYTES:
            raise ValueError(f"{actions:,} actions and {size - 1:,} features would take more than {MAX_BYTES:,} bytes")
        rows = 0 if self.decision_log is None else _JOURNAL_ROWS + self.task.copies
        root = np.diag(np.append(np.full(size - 1, self.settings.ridge**-0.5), 1))
        self.memory = Ridge(
            roots=np.tile(root, (actions, 1, 1)),
            weights=np.zeros((actions, size)),
            units=np.zeros((actions, size)),
            seen=np.array([(0, 0, 0, np.inf, -np.inf)], REWARDS),
            exploration=self.settings.exploration,
            logistic=getattr(self.settings, "link", None) == "logistic",
            samples=self.samples,
            inputs=np.ones(size),
            projected=np.zeros(size),
            gain=np.zeros(size),
            outlook=np.zeros((2, actions)),
            scores=np.zeros(actions),
            journal=Journal(
                filled=np.zeros(1, np.int64),
                contexts=np.zeros((rows, size - 1), self.observation_space.dtype),
                outlooks=np.zeros((rows, 2, actions)),
                actions=np.zeros(rows, np.int64),
                rewards=np.zeros(rows),
                pending=np.zeros((self.task.copies, 2, actions)),
            ),
        )

    def _train(self, steps: int, episodes: int) -> int:
        taken, journal = super()._train(steps, episodes), self.memory.journal
        if filled := int(journal.filled[0]):
            journal.filled[0] = 0
            (means, spreads), actions = journal.outlooks[:filled].swapaxes(0, 1), journal.actions[:filled]
            if self.samples and self.settings.exploration:
                propensities = np.array(list(map(chance_of_being_largest, means, spreads, actions)))
            else:
                scores = means + spreads
                propensities = 1 / (scores == scores.max(axis=1, keepdims=True)).sum(axis=1)
            self._log_decisions(
                self.steps_trained, journal.contexts[:filled], actions, propensities, journal.rewards[:filled]
            )
        return taken

    def _expected(self, contexts: Array) -> Array:
        out = np.empty((len(contexts), self.action_space.n))
        expect_all(self.memory, contexts, out)
        return out


@kernel(allocates=True)
def chance_of_being_largest(means: Array, deviations: Array, chosen: int) -> float:
    """For independent normals: the integral of the others' distribution functions over the chosen one's.

    The grid has nodes across each normal, so it is fine wherever any of them changes, however narrow it is.
    """
    grid = np.sort(np.repeat(means, len(_NODES)) + np.outer(deviations, _NODES).ravel())
    chance, own_before, rest_before = 0.0, 0.0, 0.0
    for x in grid:
        own, rest = 0.0, 1.0
        for arm in range(len(means)):
            below = 0.5 * math.erfc((means[arm] - x) / (deviations[arm] * math.sqrt(2)))
            own, rest = (below, rest) if arm == chosen else (own, rest * below)
        chance += (own - own_before) * (rest + rest_before) / 2
        own_before, rest_before = own, rest
    return chance


class LinUCB(_Linear[LinUCBSettings]):
    """Takes the action whose predicted reward plus uncertainty is highest (Li et al., 2010)."""

    Settings = LinUCBSettings
    samples = False


class LinearThompson(_Linear[LinearSettings]):
    """Takes the action whose reward, drawn from its posterior, is highest (Agrawal and Goyal, 2013)."""

    Settings = LinearSettings
    samples = True
