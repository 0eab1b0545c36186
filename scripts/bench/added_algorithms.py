"""Users' own algorithms in a study. The environment keeps the score, so they need only `learn` and `predict`."""

import contextlib
from collections.abc import Callable
from typing import Any, Protocol

import gymnasium
from pettingzoo.utils.wrappers.base_parallel import BaseParallelWrapper

from pentathlon.envs.policy import Policy
from pentathlon.streams import derive
from pentathlon.trainers import Totals, Trainer


class Algorithm(Policy, Protocol):
    def learn(self, total_timesteps: int, /) -> object: ...


class Maker(Protocol):
    def __call__(self, env: Any, /, *, seed: int) -> Algorithm: ...


StepCallback = Callable[[Algorithm, int, Any], None]
"""Called after each step with the model, the steps so far, and what `step` returned."""


class BudgetSpent(BaseException):
    """Not an `Exception`, so that no algorithm's own handler swallows it."""


class _StepBudget:
    """Seeds the environment as our own trainers would, reports each step, and allows no more than the budget."""

    env: Any
    model: Algorithm

    def __init__(self, env: Any, seed: int, budget: int, on_step: StepCallback) -> None:
        super().__init__(env)  # type: ignore[call-arg]
        self._seed: int | None = derive(seed, "environment", 0)
        self._budget, self._on_step, self.steps = budget, on_step, 0
        self.reward_range = getattr(env, "reward_range", None)  # Says that this `step` leaves the rewards alone.

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        seed, self._seed = self._seed, None
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        if self.steps == self._budget:
            raise BudgetSpent
        outcome = self.env.step(action)
        self.steps += 1
        self._on_step(self.model, self.steps, outcome)
        return outcome


class _BudgetedEnv(_StepBudget, gymnasium.Wrapper[Any, Any, Any, Any]):
    pass


class _BudgetedGame(_StepBudget, BaseParallelWrapper[str, Any, Any]):
    pass


def train(make: Maker, env: Any, seed: int, steps: int, on_step: StepCallback = lambda *_: None) -> Algorithm:
    """One call of `learn`, for exactly `steps`: an algorithm that rounds up to whole rollouts is stopped there."""
    budgeted = (_BudgetedEnv if isinstance(env, gymnasium.Env) else _BudgetedGame)(env, seed, steps, on_step)
    model = budgeted.model = make(budgeted, seed=seed)
    with contextlib.suppress(BudgetSpent):
        model.learn(steps)
    if budgeted.steps < steps:
        raise ValueError(f"learn({steps:,}) took only {budgeted.steps:,} steps in the environment that it was given")
    return model


def online_totals(make: Maker, env: Any, seed: int, steps: int, stages: int) -> list[tuple[float, float]]:
    """The reward and the regret that an algorithm has gathered by the end of each equal stage of its training."""
    totals, reward, regret = [], 0.0, 0.0

    def tally(model: Algorithm, step: int, outcome: Any) -> None:
        nonlocal reward, regret
        reward, regret = reward + outcome[1], regret + outcome[4].get("regret", 0.0)
        if step % (steps // stages) == 0:
            totals.append((reward, regret))

    train(make, env, seed, steps, tally)
    return totals


class StagedTotals(Totals):
    """Collects the same `totals` from one of our trainers, at compiled speed."""

    def __init__(self, every: int) -> None:
        super().__init__(every)
        self.totals: list[tuple[float, float]] = []

    def on_step(self, model: Trainer[Any]) -> None:
        self.totals.append((self.sums["return"], self.sums["regret"]))
