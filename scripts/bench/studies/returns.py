"""`pentathlon bench returns`: each v1 id's return for random play, for a reference policy, and for our best."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pentathlon.envs import make_batch
from pentathlon.envs.hide_and_seek.script import ScriptedPolicy
from pentathlon.envs.load_balancing.policies import ReferencePolicy
from pentathlon.kernel import Array
from pentathlon.scripts.bench.runner import Cell, Row
from pentathlon.scripts.bench.study import Study
from pentathlon.trainers import RandomAgent, evaluate, pretrained
from pentathlon.trainers.common.catalogue import trainer_class
from pentathlon.trainers.common.estimates import estimate
from pentathlon.trainers.common.id_defaults import defaults_for

FIRST_SEED, SEEDS = 9000, 5
COLUMNS = {"random": "Random play", "reference": "Reference policy", "best": "Our best"}
Builder = Callable[[str, int, bool], Any]
"""From the id, the seed and whether the run is a smoke test, to a model."""


class _Rule(NamedTuple):
    choose: Callable[[Array], Array]

    def predict(self, observation: Array, state: Any = None, **ignored: Any) -> tuple[Array, None]:
        return self.choose(observation).astype(np.int64), None


def _flap_when_low(env_id: str, seed: int, quick: bool) -> _Rule:
    """Flaps when the next step would bring the bird within 32 pixels of the gap's bottom."""
    return _Rule(lambda obs: 128 * obs[:, 1] - 8 * obs[:, 2] < 32)


def _logistic_regression(env_id: str, seed: int, quick: bool) -> _Rule:
    """It is told every training row's class, which a bandit is not."""
    from sklearn.linear_model import LogisticRegression

    problem: Any = make_batch(env_id, split="train").problem
    cases = problem.constants.cases
    fitted = LogisticRegression(max_iter=500).fit(problem.features[cases["row"]], cases["label"], problem.weights)
    return _Rule(lambda obs: (fitted.predict_proba(obs) @ problem.constants.rewards).argmax(axis=1))


def _script(role: Any, env_id: str, seed: int, quick: bool) -> ScriptedPolicy:
    return ScriptedPolicy(role, seed=seed)


def _shipped(env_id: str, seed: int, quick: bool) -> Any:
    return pretrained(env_id)


def _trained(env_id: str, seed: int, quick: bool) -> Any:
    defaults = defaults_for(env_id)
    model = trainer_class(defaults.algo)(env=env_id, seed=seed, env_kwargs=defaults.options)
    return model.learn(defaults.steps // (100 if quick else 1))


class Entry(NamedTuple):
    """One row of the table."""

    reference: Builder
    best: Builder
    description: str
    episodes: int
    metric: str = "return"
    options: dict[str, Any] = {}


_CHURN = Entry(_logistic_regression, _trained, "Logistic regression; LinUCB", 100_000, options={"split": "test"})
ENTRIES = {
    "TelcoChurn-v1": _CHURN,
    "SyntheticChurn-v1": _CHURN,
    "FlapPyBird-v1": Entry(_flap_when_low, _shipped, "Flap when low; the shipped table", 50),
    "Seeker-v1": Entry(partial(_script, "seeker"), _shipped, "The script; the shipped PQN", 500),
    "Hider-v1": Entry(partial(_script, "hider"), _shipped, "The script; the shipped PQN", 500),
    "LoadBalancing-v1": Entry(
        lambda env_id, seed, quick: ReferencePolicy("shortest-queue", seed=seed),
        _trained,
        "Shortest queue; CoLearning",
        2,
        "agent/return",
    ),
}


def run(seed: int, env_id: str, policy: str, quick: bool) -> Row:
    """The mean return of one policy, which is trained first if it learns."""
    entry = ENTRIES[env_id]
    model = RandomAgent(env_id, seed=seed) if policy == "random" else getattr(entry, policy)(env_id, seed, quick)
    result = evaluate(model, env_id, 1 if quick else entry.episodes, seed=seed, env_kwargs=entry.options)
    return {"return": result[entry.metric].mean}


def cells(quick: bool) -> list[Cell]:
    """A smoke test leaves out the Telco table, which may need a download."""
    seeds = range(FIRST_SEED, FIRST_SEED + (1 if quick else SEEDS))
    return [
        Cell(
            {"part": "returns", "task": env_id, "algorithm": policy},
            run,
            seeds,
            {"env_id": env_id, "policy": policy, "quick": quick},
        )
        for env_id in ENTRIES
        for policy in COLUMNS
        if not (quick and env_id == "TelcoChurn-v1")
    ]


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A row for each id."""
    rows: dict[str, Row] = {}
    for (env_id, policy), returns in results.groupby(["task", "algorithm"], sort=False)["return"]:
        rows.setdefault(str(env_id), {"Id": env_id})[f"{COLUMNS[str(policy)]} (return)"] = str(estimate(returns))
    described = [row | {"Reference; best": ENTRIES[env_id].description} for env_id, row in rows.items()]
    return {"returns": pd.DataFrame(described)}


STUDY = Study("Returns on the v1 ids", cells, tables, captions={"returns": "Mean return of an episode"})
