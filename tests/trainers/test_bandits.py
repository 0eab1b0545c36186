import math

import gymnasium
import numpy as np
import pytest

from pentathlon.trainers import UCB, EpsilonGreedy, HorizonIndex, RandomAgent, ThompsonSampling, Totals
from pentathlon.trainers.bandits.ucb import kl_bound

LEARNERS = [
    (EpsilonGreedy, {}),
    (UCB, {}),
    (UCB, {"index": "kl"}),
    (ThompsonSampling, {}),
    (ThompsonSampling, {"posterior": "gaussian"}),
    (HorizonIndex, {}),
]


def regrets(trainer, settings, runs, pulls=2000, **options):
    totals = [Totals() for _ in range(runs)]
    for seed, total in enumerate(totals):
        trainer("CandyBandit-v0", seed=seed, env_kwargs=options, **settings).learn(pulls, total)
    return np.array([total.sums["regret"] for total in totals])


@pytest.mark.parametrize(
    ("trainer", "settings", "published"),
    [(RandomAgent, {}, 1030), (EpsilonGreedy, {}, 121), (UCB, {}, 104), (ThompsonSampling, {}, 17.2)],
)
def test_regret_on_the_default_machines_is_as_published(trainer, settings, published):
    assert regrets(trainer, settings, 80).mean() == pytest.approx(published, rel=0.12)


def test_knowing_the_horizon_pays():
    assert np.median(regrets(HorizonIndex, {}, 80)) < 0.5 * np.median(regrets(ThompsonSampling, {}, 80))


@pytest.mark.parametrize(("trainer", "settings"), LEARNERS)
@pytest.mark.parametrize(
    ("probabilities", "payouts", "best"),
    [
        ([0.9, 0.3, 0.0], [1, 8, 9], 1),
        ([0.9, 0.2, 0.5], [-1, -1, -3], 1),
        ([1.0, 0.5, 0.9], [-5, 2, 0.3], 1),
        ([0.2, 0.8, 0.5], [1e-6] * 3, 1),
        ([0.2, 0.5, 0.8], [1e9] * 3, 2),
    ],
)
def test_any_payouts_are_learned(trainer, settings, probabilities, payouts, best):
    machines = {"probabilities": probabilities, "payouts": payouts}
    for seed in range(3):
        model = trainer("CandyBandit-v0", seed=seed, env_kwargs=machines, **settings).learn(20_000)
        assert model.pulls[best] > 14_000
        assert model.predict(0, deterministic=True)[0] == best


class NoisyArms(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(3, start=5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, {5: -100, 6: -97, 7: -99}[action] + self.np_random.normal(), True, False, {}


@pytest.mark.parametrize(("trainer", "settings"), LEARNERS)
def test_someone_elses_noisy_arms_with_no_declared_range_are_learned(trainer, settings):
    model = trainer(NoisyArms(), seed=0, **settings).learn(1500)
    assert model.pulls[1] > 1000
    assert model.predict(0, deterministic=True)[0] == 6


def test_epsilon_decays_and_ties_fall_at_random():
    never_pay = {"probabilities": [0, 0, 0, 0]}
    assert EpsilonGreedy("CandyBandit-v0", seed=0, env_kwargs=never_pay, epsilon=0).learn(4000).pulls.min() > 850
    one_pays = {"probabilities": [0, 1]}
    model = EpsilonGreedy("CandyBandit-v0", seed=0, env_kwargs=one_pays, epsilon=1, decay=0.5, decay_interval=1000)
    assert model.learn(30_000).pulls[0] == pytest.approx(1000, rel=0.1)


def test_the_agent_does_not_share_the_environments_stream():
    model = RandomAgent("CandyBandit-v0", seed=0, env_kwargs={"probabilities": [0.5, 0]})
    model.learn(20_000, totals := Totals())
    assert totals.means()["return"] == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize("mean", [0.0, 0.02, 0.5, 0.9])
@pytest.mark.parametrize("budget", [1e-5, 0.01, 0.7])
def test_the_kl_bound_spends_its_budget(mean, budget):
    bound = kl_bound(mean, budget)
    spent = (mean and mean * math.log(mean / bound)) + (1 - mean) * math.log((1 - mean) / (1 - bound))
    assert bound > mean
    assert spent == pytest.approx(budget, rel=1e-3)
