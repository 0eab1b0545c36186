"""`score` after training on balanced draws."""

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.wrappers import RecordEpisodeStatistics, TransformReward
from numpy.testing import assert_allclose, assert_equal

from pentathlon.envs.churn import telco
from pentathlon.envs.churn.config import CHURN_REWARDS
from pentathlon.envs.churn.synthetic import draw_customers
from pentathlon.scripts.reporting.tables import confusion_table
from pentathlon.trainers import ContextualBandit, LinearThompson, LinUCB, load
from pentathlon.trainers.common import checkpoint
from pentathlon.trainers.contextual.balance import at_shares
from tests.reference.churn import balanced_chances
from tests.support import ROOT

CUSTOMERS, _, CHANCES = draw_customers(3000)
ROWS = {"rows": len(CUSTOMERS)}


def expected(model, table):
    return model.score(table).filter(like="expected_reward").to_numpy()


def outlook(rewards):
    """The mean expected reward, and the share of customers who are flagged."""
    return rewards.max(axis=1).mean(), rewards.argmax(axis=1).mean()


@pytest.mark.parametrize(
    "rewards",
    [CHURN_REWARDS, [[0, -10], [0, 90]], [[1, 0, -1], [-3, 0, 2]], np.eye(4), [[5, -1], [-4, 1], [-2, -3]]],
)
def test_the_correction_undoes_balanced_draws_exactly(rewards):
    generator, rewards = np.random.default_rng(0), np.array(rewards, float)
    shares, *chances = generator.dirichlet(np.ones(len(rewards)), 50)
    seen = np.array([balanced_chances(row, shares) for row in chances])
    assert_allclose(at_shares(seen @ rewards, rewards, shares), chances @ rewards, atol=1e-8)


@pytest.mark.parametrize("trainer", [LinUCB, LinearThompson, ContextualBandit])
def test_corrected_scores_match_those_of_a_model_trained_on_true_shares(trainer):
    balanced = trainer("SyntheticChurn-v0", seed=0, env_kwargs=ROWS).learn(40_000)
    plain = trainer("SyntheticChurn-v1", seed=0, env_kwargs=ROWS, min_exploration=10).learn(40_000)
    corrected, truth = outlook(expected(balanced, CUSTOMERS)), outlook(np.c_[1 - CHANCES, CHANCES] @ CHURN_REWARDS)
    assert corrected == pytest.approx(outlook(expected(plain, CUSTOMERS)), abs=0.025)
    assert corrected == pytest.approx(truth, abs=0.025)
    reward, flagged = outlook(balanced.expected_rewards(balanced.env_info.env.problem.features))
    assert reward < truth[0] - 0.1
    assert flagged > truth[1] + 0.1


def test_the_default_on_telco_earns_what_it_expects_on_held_out_rows(data_file):
    data_file(telco.FILE)
    features = gymnasium.make("TelcoChurn-v1", split="test").problem.features
    models = [LinUCB("TelcoChurn-v1", seed=seed, env_kwargs={"split": "train"}).learn(100_000) for seed in range(20)]
    earned = [confusion_table(model, "TelcoChurn-v1", {"split": "test"})[1].mean for model in models]
    assert min(earned) >= 0.34
    hoped = [outlook(model.expected_rewards(features))[0] for model in models]
    assert np.mean(hoped) == pytest.approx(np.mean(earned), abs=0.03)


@pytest.fixture
def table(tmp_path):
    """The options of a file in which the classes a, b and c have the shares 0.7, 0.2 and 0.1."""
    generator, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [700, 200, 100])
    columns = {f"x{label}": generator.normal(labels == label).round(4) for label in (1, 2)}
    pd.DataFrame(columns | {"y": np.array(list("abc"))[labels]}).to_csv(path := tmp_path / "abc.csv", index=False)
    return {"data": path, "target": "y", "balanced": True}


@pytest.mark.parametrize("trainer", [LinUCB, ContextualBandit])
def test_a_checkpoint_corrects_for_three_classes_without_its_table(trainer, table, tmp_path):
    model, rows = trainer("TableBandit-v0", seed=0, env_kwargs=table).learn(20_000), pd.read_csv(table["data"])
    assert_allclose(expected(model, rows).mean(axis=0), [0.7, 0.2, 0.1], atol=0.03)
    model.save(tmp_path / "m", resumable=False)
    table["data"].unlink()
    assert_equal(expected(load(tmp_path / "m"), rows), expected(model, rows))


def test_the_correction_follows_the_training_and_not_the_environment_that_is_loaded(tmp_path):
    model = LinUCB("SyntheticChurn-v0", seed=0, env_kwargs=ROWS).learn(500)
    model.save(tmp_path / "m")
    load(tmp_path / "m", "SyntheticChurn-v1").save(tmp_path / "moved")
    assert_equal(expected(moved := load(tmp_path / "moved"), CUSTOMERS), expected(model, CUSTOMERS))
    with pytest.raises(ValueError, match="also trained on the table's own shares"):
        moved.learn(10).score(CUSTOMERS)


def test_only_a_wrapper_that_changes_the_rewards_prevents_the_correction():
    def scores(wrap):
        return expected(LinUCB(wrap(gymnasium.make("SyntheticChurn-v0", **ROWS)), seed=0).learn(300), CUSTOMERS)

    assert_allclose(scores(RecordEpisodeStatistics), scores(lambda env: env))
    with pytest.raises(ValueError, match="paid other rewards"):
        scores(lambda env: TransformReward(env, lambda reward: 10 * reward))


def test_rewards_that_do_not_tell_the_classes_apart_are_refused(table):
    model = LinUCB("TableBandit-v0", seed=0, env_kwargs=table | {"rewards": [[1, 0], [0, 1], [0, 1]]}).learn(100)
    with pytest.raises(ValueError, match=r"do not tell the 3 classes apart.*balanced=False"):
        model.score(table["data"])


@pytest.mark.parametrize("name", ["linucb", "linear-thompson", "contextual"])
def test_a_checkpoint_of_format_1_is_corrected(name):
    model = load(ROOT / "tests" / "stored" / "format-1" / f"{name}.zip")
    problem = model.env_info.env.problem
    rows, _, chances = draw_customers(len(problem.features))
    shares = np.array([1 - chances.mean(), chances.mean()])
    by_hand = at_shares(model.expected_rewards(problem.features), np.array(CHURN_REWARDS), shares)
    assert_allclose(expected(model, rows), by_hand)


def test_a_checkpoint_without_shares_needs_its_table(table, tmp_path):
    model, rows = LinUCB("TableBandit-v0", seed=0, env_kwargs=table).learn(500), pd.read_csv(table["data"])
    model.save(path := tmp_path / "m.zip")
    manifest, arrays = checkpoint.read(path)
    checkpoint.write(path, manifest, {name: array for name, array in arrays.items() if "draws/" not in name})
    assert_equal(expected(load(path), rows), expected(model, rows))
    rows[100:].to_csv(table["data"], index=False)
    with pytest.raises(ValueError, match=r"its table has changed.*restore"):
        load(path).score(rows)
    table["data"].unlink()
    with pytest.raises(ValueError, match=r"its table cannot be read.*restore"):
        load(path).score(rows)
    assert_equal(expected(load(path, "TableBandit-v0", env_kwargs={"data": rows}), rows), expected(model, rows))


@pytest.mark.parametrize("shares", [[0.5, 0.5], [2, -1, 0], [np.nan] * 3])
def test_damaged_shares_are_refused(shares, table, tmp_path):
    LinUCB("TableBandit-v0", seed=0, env_kwargs=table).learn(10).save(path := tmp_path / "m.zip")
    manifest, arrays = checkpoint.read(path)
    checkpoint.write(path, manifest, arrays | {"model/draws/shares": np.array(shares)})
    with pytest.raises(checkpoint.CheckpointError):
        load(path)
