"""The boosted and self-validating oracles, and inverse gap weighting."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal

from pentathlon.trainers import CheckpointError, ContextualBandit, load
from pentathlon.trainers.contextual import trees
from pentathlon.trainers.contextual.oracles import ORACLES
from pentathlon.trainers.contextual.parts import inverse_gap
from tests.support import make


@pytest.mark.parametrize("logistic", [False, True])
def test_the_stored_trees_predict_what_scikit_learn_does(logistic, monkeypatch):
    rng, seen, complete = np.random.default_rng(0), [], trees._complete
    inputs = np.c_[rng.normal(size=(900, 3)), rng.random(900) < 0.05, np.ones(900)].astype(np.float32)
    targets = inputs[:, 0] * inputs[:, 1] + 3 * inputs[:, 3] + rng.normal(0, 0.3, 900)
    sample = trees.Sample(inputs, 1.0 * (targets > 0) if logistic else targets, rng.uniform(0.5, 2, 900))
    monkeypatch.setattr(trees, "_complete", lambda *parts: seen.extend(parts) or complete(*parts))
    forest, (model, edges) = trees.boost(sample.take(np.r_[:600]), sample.take(np.r_[600:900]), logistic, 0), seen
    stages = (model.staged_decision_function if logistic else model.staged_predict)(trees._binned(inputs, edges))
    assert len(forest) > 5
    assert_allclose(trees.sum_trees(inputs, forest["nodes"], forest["leaves"]), list(stages)[len(forest) - 2].ravel())


def fitted(contexts, rewards):
    oracle = ORACLES["auto"](contexts.shape[1])
    oracle.fit(contexts, rewards, np.ones(len(rewards)), np.random.default_rng(0))
    return oracle


@pytest.mark.parametrize(("shape", "share"), [(lambda x: x.sum(axis=1), 0), (lambda x: np.sign(x[:, 0] * x[:, 1]), 1)])
def test_validation_picks_the_model_that_suits_in_any_units(shape, share):
    rng = np.random.default_rng(0)
    x, new = rng.normal(size=(2, 500, 4))
    oracle = fitted(1000 * x + 50, 1e6 * (shape(x) + rng.normal(0, 0.2, 500)) - 3e7)
    assert oracle.arrays["share"] == share
    assert np.abs((oracle.predict(1000 * new + 50) + 3e7) / 1e6 - shape(new)).mean() < 0.4


def test_copies_of_a_row_do_not_validate_each_other():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(200, 4)), rng.normal(size=200)
    assert fitted(x.repeat(10, axis=0), noise.repeat(10)).predict(rng.normal(size=(500, 4))).std() < 0.2


@pytest.mark.parametrize("rewards", [[2.0], [2.0] * 30, [0.0] * 29 + [60.0]])
def test_rewards_that_cannot_be_validated_give_their_mean(rewards):
    x = np.random.default_rng(0).normal(size=(len(rewards), 2))
    assert_allclose(fitted(x, np.array(rewards)).predict(x), 2)


def test_a_tree_that_would_read_outside_a_row_is_refused():
    forest = np.zeros(1, trees.TREE)
    forest["nodes"]["feature"] = 2
    with pytest.raises(CheckpointError, match="feature"):
        ORACLES["auto"](2).restore(ORACLES["auto"](2).arrays | {"trees": forest})


def test_inverse_gap_weighting_by_hand():
    values = np.array([[1, 0.5, 0], [1, 1, 0], [1, -np.inf, 0], [-np.inf] * 3])
    expected = [[1 - 1 / 8 - 1 / 13, 1 / 8, 1 / 13], [6 / 13, 6 / 13, 1 / 13], [11 / 12, 0, 1 / 12], [0, 0, 0]]
    assert_allclose(inverse_gap(values, np.full((4, 3), 10.0)), expected)


def test_a_boosted_bandit_fits_as_the_steps_grow_logs_usable_propensities_and_resumes(tmp_path, monkeypatch):
    settings = {"oracle": "boosted", "policy": "inverse_gap", "gamma": 0.1, "update_growth": 2, "seed": 0}
    fits, fit = [], ContextualBandit._fit
    monkeypatch.setattr(ContextualBandit, "_fit", lambda self, step, **how: fits.append(step) or fit(self, step, **how))
    whole = ContextualBandit("SyntheticChurn-v1", env_kwargs={"rows": 200}, decision_log=tmp_path / "log", **settings)
    whole.learn(300).save(tmp_path / "model")
    whole.learn(400, reset_num_timesteps=False)
    assert fits == [100, 200, 400]
    assert pd.read_csv(tmp_path / "log")["propensity"].between(0.05, 0.95).all()
    rows = make("SyntheticChurn-v1").problem.features
    resumed = load(tmp_path / "model").learn(400, reset_num_timesteps=False)
    assert_equal(resumed.expected_rewards(rows), whole.expected_rewards(rows))


@pytest.mark.slow
@pytest.mark.parametrize(("rewards", "least"), [("", 0.94), ("--rewards [[0,-10],[0,90]]", 9)])
def test_the_default_learns_a_table_that_is_far_from_linear(rewards, least, command, data_file):
    printed = command(f"train TableBandit-v0 --data {data_file('bigml-churn.csv')} --target Churn {rewards}")
    assert float(printed.partition("mean reward ")[2].split()[0]) >= least


def test_train_prints_the_best_constant_action_and_the_rewards(command):
    pd.DataFrame({"x": np.arange(100) / 7, "y": ["no"] * 80 + ["yes"] * 20}).to_csv("table.csv", index=False)
    printed = command(
        "train TableBandit-v0 --data table.csv --target y --split all --steps 9 --rewards [[0,-10],[0,90]]"
    )
    assert "The best constant action, yes, earns 10 on them" in printed
    assert " ".join(printed.split()).count("Reward of each action: no yes true class no 0 -10 yes 0 90")
