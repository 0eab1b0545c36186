"""One run of one event: an entrant trains under the referee, and is scored."""

import contextlib
import time
from typing import Any

from pentathlon.envs.adapters.loops import NO_LIMIT
from pentathlon.envs.policy import Policy
from pentathlon.registry import problem_of
from pentathlon.scripts.bench.added_algorithms import BudgetSpent, Maker
from pentathlon.scripts.bench.runner import Row
from pentathlon.scripts.bench.studies.score.batch import RefereedBatch
from pentathlon.scripts.bench.studies.score.protocol import EVENTS, level_of, score_of
from pentathlon.scripts.bench.studies.score.referee import Referee
from pentathlon.scripts.bench.studies.score.single import event_env
from pentathlon.streams import checked_seed, derive
from pentathlon.trainers import evaluate

QUICK_SHARE = 50
"""A smoke test has one step for each so many of the budget."""


def budget_of(env_id: str, quick: bool) -> int:
    return EVENTS[env_id].steps // (QUICK_SHARE if quick else 1)


def run_event(make: Maker, env_id: str, level: str = "standard", seed: int = 0, quick: bool = False) -> Row:
    """Train and score an entrant once, as the benchmark does. Use it to debug, and to tune on `TUNING_SEEDS`.

    Args:
        make: The entrant, which is called as ``make(env, seed=seed)``. Its errors are raised.
        env_id: The event's id, such as ``"FlapPyBird-v1"``.
        level: ``"standard"`` or ``"hard"``.
        seed: Fixes the environment and the episodes that are scored.
        quick: Train for a fiftieth of the budget.

    Returns:
        The ``score``; the ``result`` behind it, which is the mean return or else minus the mean regret; and the
        ``steps`` and the processor ``seconds`` of training.
    """
    anchors = level_of(env_id, level).anchors
    referee = Referee(env_id, level, checked_seed(seed), budget := budget_of(env_id, quick))
    env, began = event_env(referee), time.process_time()
    try:
        model = make(env, seed=seed)
        with contextlib.suppress(BudgetSpent):
            model.learn(budget)
        seconds, referee.budget = time.process_time() - began, 0
        if not referee.steps:
            raise ValueError("learn took no step in the environment that it was given")
        if anchors is None:
            chance = -float(env._native.problem.constants.regrets.mean())
            result, anchors = (chance * (budget - referee.steps) - referee.regret) / budget, (chance, 0)
        else:
            result = _mean_return(model, referee)
    except BudgetSpent:
        raise ValueError("the entrant stepped its environment beyond the budget, outside learn") from None
    return {"score": score_of(env_id, result, anchors), "result": result, "steps": referee.steps, "seconds": seconds}


def _mean_return(model: Policy, run: Referee) -> float:
    episodes, judge = EVENTS[run.env_id].episodes, Referee(run.env_id, run.level, run.seed, NO_LIMIT)
    copies = episodes // agents_in(run.env_id, run.options)
    rows = RefereedBatch(judge, copies, "SameStep", derive(run.seed, "evaluation"))
    return evaluate(model, rows, episodes, seed=run.seed)["return"].mean


def agents_in(env_id: str, options: Any) -> int:
    """The number of rows that one copy of the environment `env_id` has, under its `options`."""
    kind = problem_of(env_id)
    return len(getattr(kind(kind.Config.from_mapping(options)), "agents", ())) or 1
