"""Counts the steps of one run, and keeps its regret, whichever environment the entrant steps."""

import os
from typing import Any, NoReturn

from pentathlon.envs import make_batch
from pentathlon.envs.adapters.vector import ProblemVectorEnv
from pentathlon.registry import problem_of
from pentathlon.scripts.bench.added_algorithms import BudgetSpent
from pentathlon.scripts.bench.studies.score.protocol import level_of, options_for

_NO_COPIES = "the referee cannot count the steps of a copy of the environment: use env.as_batch or env.as_vec_env"


class Referee:
    """The books of one run.

    Args:
        env_id: The event.
        level: ``"standard"`` or ``"hard"``.
        seed: The run's seed.
        budget: The steps allowed.
    """

    def __init__(self, env_id: str, level: str, seed: int, budget: int) -> None:
        self.env_id, self.level, self.seed, self.budget = env_id, level, seed, budget
        self.is_online = level_of(env_id, level).anchors is None
        """Whether the event scores the steps of training."""
        self.options = options_for(env_id, level, seed) | dict(problem_of(env_id).encoded_options)
        self.steps, self.regret = 0, 0.0
        self._process = os.getpid()

    def new_batch(self, copies: int, autoreset_mode: Any) -> ProblemVectorEnv:
        """`copies` of the event's environment."""
        return make_batch(self.env_id, copies, autoreset_mode=autoreset_mode, **self.options)

    def admit(self, steps: int) -> int:
        """How many of the next `steps` the budget covers. Add those to `steps` once taken: a refused action is none."""
        if os.getpid() != self._process:
            raise ValueError(_NO_COPIES)
        if self.steps >= self.budget:
            raise BudgetSpent
        return min(steps, self.budget - self.steps)

    def __reduce__(self) -> NoReturn:
        raise ValueError(_NO_COPIES)
