"""`LinUCB` and `LinearThompson`."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pentathlon.kernel import Array, kernel
from pentathlon.options import LogRange, option
from pentathlon.trainers.common.checkpoint import Arrays
from pentathlon.trainers.common.compiled import KernelTrainer
from pentathlon.trainers.common.saved_model import SavedModel
from pentathlon.trainers.contextual.base import ContextualTrainer
from pentathlon.trainers.contextual.exploration import ExplorationSettings
from pentathlon.trainers.contextual.rewards import new_tally
from pentathlon.trainers.contextual.ridge import AGENT, Journal, Ridge, expect_all, new_model

_JOURNAL_ROWS = 2048
_NODES = np.linspace(-6, 6, 97)


@dataclass(frozen=True)
class LinearSettings(ExplorationSettings):
    """The settings of `LinUCB` and `LinearThompson`."""

    exploration: float = option(1.0, "Multiplies the uncertainty of each prediction", 0, search=LogRange(0.03, 3))
    ridge: float = option(1.0, "Penalty on the squared weights of the features", 1e-9, search=LogRange(0.3, 1000))
    link: Literal["identity", "logistic"] = option(
        "identity",
        "The regression's link function; logistic suits rewards that lie near the ends of their range",
        search=["identity", "logistic"],
    )


class _Linear(ContextualTrainer[LinearSettings], KernelTrainer[LinearSettings]):
    Settings = LinearSettings
    agent = AGENT
    memory: Ridge
    learned = ("usual_lead",)
    samples: bool

    def setup(self) -> None:
        settings, size, actions = self.settings, self._context_size(), int(self.action_space.n)
        rows = 0 if self.decision_log is None else _JOURNAL_ROWS + self.env_info.num_envs
        self.memory = Ridge(
            model=new_model(size, actions, settings.ridge, settings.link == "logistic"),
            exploration=settings.exploration,
            strengths=settings.strengths(),
            samples=self.samples,
            usual_lead=np.zeros(1),
            outlook=np.zeros((3, actions)),
            scores=np.zeros(actions),
            importances=np.ones(self.env_info.num_envs),
            journal=Journal(
                filled=np.zeros(1, np.int64),
                contexts=np.zeros((rows, size), np.result_type(self.observation_space.dtype, np.float32)),
                outlooks=np.zeros((rows, 3, actions)),
                actions=np.zeros(rows, np.int64),
                rewards=np.zeros(rows),
                pending=np.zeros((self.env_info.num_envs, 3, actions)),
            ),
        )
        self._tally = self.memory.model.tally

    def train(self, steps: int, episodes: int) -> int:
        taken, journal = super().train(steps, episodes), self.memory.journal
        if filled := int(journal.filled[0]):
            journal.filled[0] = 0
            (means, spreads, least), actions = journal.outlooks[:filled].swapaxes(0, 1), journal.actions[:filled]
            chosen = np.arange(filled), actions
            if self.samples:
                favoured = np.array(list(map(chance_of_being_largest, means, spreads, actions)))
            else:
                is_best = means + spreads == (means + spreads).max(axis=1, keepdims=True)
                favoured = is_best[chosen] / is_best.sum(axis=1)
            propensities = least[chosen] + np.maximum(1 - least.sum(axis=1), 0) * favoured
            self._log_decisions(
                self.steps_trained, journal.contexts[:filled], actions, propensities, journal.rewards[:filled]
            )
        return taken

    def _expected(self, contexts: Array) -> Array:
        out = np.empty((len(contexts), self.action_space.n))
        expect_all(self.memory.model, contexts.astype(self.memory.journal.contexts.dtype, copy=False), out)
        return out

    def get_arrays(self, resumable: bool) -> Arrays:
        return super().get_arrays(resumable) | self.memory.model.arrays() | self._draw_arrays()

    def set_arrays(self, saved: Arrays) -> None:
        super().set_arrays(saved)
        self._tally.check()

    @classmethod
    def upgrade(cls, saved: SavedModel) -> None:
        """In format 1 all actions shared one range of rewards, and none had a least chance."""
        saved.settings["min_exploration"] = 0.0
        tally, (seen,) = new_tally(len(saved.arrays["weights"])), saved.arrays["seen"]
        if seen["count"]:
            shared = (seen["low"], seen["high"]) if seen["low"] < seen["high"] else (seen["mean"] - 1, seen["mean"] + 1)
            tally.ranges["low"], tally.ranges["high"] = shared
            tally.tries[:] = seen["count"] / len(tally.tries)
        saved.arrays |= tally._replace(seen=saved.arrays["seen"])._asdict() | {"usual_lead": np.zeros(1)}


@kernel(allocates=True)
def chance_of_being_largest(means: Array, deviations: Array, chosen: int) -> float:
    """For independent normals: the integral of the others' distribution functions over the chosen one's.

    The grid has nodes across each normal, so it is fine wherever any of them changes, however narrow it is.
    """
    grid = np.sort(np.repeat(means, len(_NODES)) + np.outer(deviations, _NODES).ravel())
    chance, own_below, rest_below = 0.0, 0.0, 0.0
    for x in grid:
        own, rest = 0.0, 1.0
        for arm in range(len(means)):
            below = 0.5 * math.erfc((means[arm] - x) / (deviations[arm] * math.sqrt(2)))
            own, rest = (below, rest) if arm == chosen else (own, rest * below)
        chance += (own - own_below) * (rest + rest_below) / 2
        own_below, rest_below = own, rest
    return chance


class LinUCB(_Linear):
    """Takes the action whose predicted reward plus uncertainty is highest, by a ridge regression for each action.

    Li et al., 2010, "A Contextual-Bandit Approach to Personalized News Article Recommendation".

    Args:
        env: An id or an environment, with `Box` observations and one-step episodes.
        decision_log: A CSV file to stream each step's context, action, propensity and reward to.
        **arguments: Those of `Trainer`, such as `seed`, and any field of `LinearSettings`.
    """

    samples = False


class LinearThompson(_Linear):
    """Takes the action whose reward, drawn from its posterior, is highest, by a ridge regression for each action.

    Agrawal and Goyal, 2013, "Thompson Sampling for Contextual Bandits with Linear Payoffs".

    Args:
        env: An id or an environment, with `Box` observations and one-step episodes.
        decision_log: A CSV file to stream each step's context, action, propensity and reward to.
        **arguments: Those of `Trainer`, such as `seed`, and any field of `LinearSettings`.
    """

    samples = True
