"""The contextual trainers learn whatever the payoffs, their unit, the wrappers and the stray values."""

import functools

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.wrappers import NormalizeObservation, NormalizeReward, TransformReward
from numpy.testing import assert_equal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from pentathlon.trainers import ContextualBandit, LinearThompson, LinUCB, Totals

TRAINERS = [LinUCB, LinearThompson, ContextualBandit]
VARIANTS = [
    *((trainer, {"link": link}) for trainer in (LinUCB, LinearThompson) for link in ("identity", "logistic")),
    (ContextualBandit, {}),
    *((ContextualBandit, {"oracle": name}) for name in ("online", "neural")),
    *((ContextualBandit, {"oracle": name, "provider": "sample", "batch_size": 1000}) for name in ("linear", "tree")),
    (ContextualBandit, {"policy": "epsilon_greedy"}),
]


class Offer(gymnasium.Env):
    """An offer costs 10, and wins 500 from the one customer in 20 who calls. It declares no range of rewards."""

    observation_space, action_space = gymnasium.spaces.Box(0, 1, (1,)), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.calls = self.np_random.random() < 0.05
        return np.array([self.calls], np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), float(action * (500 * self.calls - 10)), True, False, {}


@pytest.mark.parametrize(("trainer", "settings"), VARIANTS[:5])
def test_an_action_that_rarely_pays_is_not_given_up_on_anyones_environment(trainer, settings):
    for seed in range(6):
        model = trainer(Offer(), seed=seed, **settings).learn(4000)
        assert model.predict(np.array([[0], [1]]), deterministic=True)[0].tolist() == [0, 1]


@functools.cache
def customers(scale=1):
    return gymnasium.make("SyntheticChurn-v0", rows=2000, rewards=scale * np.array([[1, -1.5], [-2, 0.5]]))


def regret(model, features=None):
    table = customers().problem.constants
    actions = model.predict(table.features if features is None else features, deterministic=True)[0]
    return table.regrets[np.arange(len(actions)), actions].mean()


@pytest.mark.parametrize(("trainer", "settings"), VARIANTS)
@pytest.mark.parametrize("scale", [2**-7, 2**7])
def test_the_unit_of_the_rewards_changes_no_decision(trainer, settings, scale):
    plain, scaled = Totals(), Totals()
    trainer(customers(), seed=0, **settings).learn(1500, plain)
    trainer(TransformReward(customers(), lambda reward: scale * reward), seed=0, **settings).learn(1500, scaled)
    assert scaled.means()["return"] == pytest.approx(scale * plain.means()["return"])


@pytest.mark.parametrize(("trainer", "settings"), VARIANTS)
def test_a_hundred_pieces_are_one_run(trainer, settings):
    whole, pieces = trainer(customers(), seed=0, **settings).learn(1300), trainer(customers(), seed=0, **settings)
    for _ in range(100):
        pieces.learn(13)
    features = customers().problem.features
    assert_equal(pieces.expected_rewards(features), whole.expected_rewards(features))


@pytest.mark.slow
@pytest.mark.parametrize(("trainer", "settings"), VARIANTS)
def test_normalising_wrappers_do_no_harm(trainer, settings):
    differences = []
    for seed in range(8):
        env = NormalizeObservation(NormalizeReward(customers(100)))
        wrapped = trainer(env, seed=seed, **settings).learn(4000)
        features = (customers().problem.features - env.obs_rms.mean) / np.sqrt(env.obs_rms.var + 1e-8)
        plain = trainer(customers(), seed=seed, **wrapped.settings.to_json()[0]).learn(4000)
        differences.append(regret(wrapped, features) - regret(plain))
    assert np.mean(differences) < 0.02  # A random answer's regret is above 0.6.


@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.parametrize("stray", [99_999, -1e12])
def test_one_stray_number_does_not_hurt_the_ranking(trainer, stray):
    generator = np.random.default_rng(0)
    age = generator.integers(18, 80, 10_000).astype(float)
    clean = pd.DataFrame({"age": age, "spend": generator.normal(size=len(age))})
    clean["leaves"] = generator.random(len(age)) < 1 / (1 + np.exp((48 - age) / 16))
    dirty = clean.assign(age=np.append(stray, age[1:]))
    scores = []
    for table in (clean, dirty):
        model = trainer("TableBandit-v0", env_kwargs={"data": table, "target": "leaves"}, seed=0).learn(10_000)
        scores.append(roc_auc_score(table["leaves"], model.score(table)["expected_reward_True"]))
    assert scores[1] > scores[0] - 0.01 > 0.72


TABLES = {
    "Telco-Customer-Churn.csv": {"target": "Churn", "drop": "customerID"},
    "bigml-churn.csv": {"target": "Churn"},
    "bank-marketing.csv": {"target": "y"},
}


@pytest.fixture
def real(data_file):
    def real(name, **options):
        table = pd.read_csv(data_file(name), sep=";" if name.startswith("bank") else ",").dropna()
        env = gymnasium.make("TableBandit-v0", data=table, **TABLES[name], **options)
        features, labels = env.problem.features, env.problem.constants.cases["label"]
        return env, features, labels, LogisticRegression(max_iter=1000).fit(features, labels).predict_proba(features)

    return real


@pytest.mark.parametrize("trainer", TRAINERS)
def test_expected_rewards_are_calibrated_and_rank_as_logistic_regression_does(trainer, real):
    env, features, labels, chances = real("bank-marketing.csv")
    scores = [trainer(env, seed=seed).learn(20_000).expected_rewards(features)[:, 1] for seed in range(3)]
    assert np.mean(scores) == pytest.approx(labels.mean(), abs=0.02)
    assert np.mean([roc_auc_score(labels, one) for one in scores]) > roc_auc_score(labels, chances[:, 1]) - 0.04


@pytest.mark.slow
@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(
    "rewards", [[[0, -10], [0, 90]], [[0, -20], [-500, -370]], [[0, -5, -40], [-200, -150, -60]]], ids=str
)
def test_lopsided_payoffs_keep_most_of_logistic_regressions_lead(trainer, name, rewards, real):
    env, features, labels, chances = real(name, rewards=rewards)
    paid = np.array(rewards)[labels]
    constant, rows = paid.mean(axis=0).max(), np.arange(len(labels))
    lead = paid[rows, (chances @ rewards).argmax(axis=1)].mean() - constant
    models = (trainer(env, seed=seed).learn(60_000) for seed in range(40))
    kept = [(paid[rows, model.predict(features, deterministic=True)[0]].mean() - constant) / lead for model in models]
    print(f"{np.mean(kept):.3f} on average, {min(kept):.3f} at least")
    assert min(kept) > 0
    assert np.mean(kept) >= 0.85


@pytest.mark.slow
def test_the_default_earns_as_much_as_ever_on_balanced_telco(data_file):
    env = gymnasium.make("TelcoChurn-v0", data=data_file("Telco-Customer-Churn.csv"))
    rewards = []
    for seed in range(400):
        LinUCB(env, seed=seed).learn(8000, totals := Totals())
        rewards.append(totals.means()["return"])
    print(f"{np.mean(rewards):.4f}")
    assert np.mean(rewards) >= 0.153
