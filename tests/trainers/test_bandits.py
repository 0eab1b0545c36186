import math

import gymnasium
import numpy as np
import pytest

from pentathlon.trainers import (
    UCB,
    CheckpointError,
    EpsilonGreedy,
    HorizonIndex,
    RandomAgent,
    ThompsonSampling,
    Totals,
    load,
)
from pentathlon.trainers.bandits.ucb import kl_bound
from tests.support import Opaque
from tests.trainers.tampering import setting, tampered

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
    assert np.median(regrets(HorizonIndex, {"horizon": 2000}, 80)) < 0.5 * np.median(regrets(ThompsonSampling, {}, 80))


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


@pytest.mark.parametrize("pulls", [200, 2000, 50_000])
def test_with_no_horizon_the_index_still_beats_thompson_sampling(pulls):
    ours, theirs = (np.median(regrets(trainer, {}, 60, pulls)) for trainer in (HorizonIndex, ThompsonSampling))
    assert ours < 0.9 * theirs


def test_the_first_learn_sets_no_horizon():
    whole, pieces = (HorizonIndex("CandyBandit-v0", seed=0, env_kwargs={"probabilities": [0.5, 0.45]}) for _ in "ab")
    for _ in range(100):
        pieces.learn(20)
    assert pieces.pulls.tolist() == whole.learn(2000).pulls.tolist()


class Arms(gymnasium.Env):
    """`pay(generator, arm)` gives the reward."""

    observation_space = gymnasium.spaces.Discrete(1)

    def __init__(self, count, pay, reward_range=None):
        self.action_space, self.pay, self.reward_range = gymnasium.spaces.Discrete(count), pay, reward_range

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, self.pay(self.np_random, action), True, False, {}


def best_arm_share(trainer, scale=1, shift=0, reward_range=None, runs=30):
    """On the testbed of Sutton and Barto's section 2.3, over the last 200 of 1,000 pulls."""
    shares = []
    for seed in range(runs):
        means = np.random.default_rng(seed).normal(size=10)
        env = Arms(10, lambda rng, arm, means=means: scale * rng.normal(means[arm]) + shift, reward_range)
        before = (model := trainer(env, seed=seed).learn(800)).pulls
        shares.append((model.learn(200).pulls - before)[means.argmax()] / 200)
    return np.mean(shares)


@pytest.mark.parametrize("trainer", [UCB, ThompsonSampling, HorizonIndex])
@pytest.mark.parametrize("rewards", [{}, {"scale": 0.01, "shift": -5}, {"scale": 100, "reward_range": (-1e5, 1e5)}])
def test_the_gaussian_testbed_is_learned_better_than_by_epsilon_greedy(trainer, rewards):
    assert best_arm_share(trainer, **rewards) > 0.8  # Which is what Sutton and Barto report for epsilon 0.1.


@pytest.mark.parametrize("trainer", [UCB, ThompsonSampling, HorizonIndex])
@pytest.mark.parametrize("reward_range", [None, (-10, 90)])
def test_an_arm_that_mostly_loses_is_not_given_up(trainer, reward_range):
    env = Arms(2, lambda rng, arm: 1.0 if arm == 0 else 90.0 if rng.random() < 0.3 else -10.0, reward_range)
    assert min(trainer(env, seed=seed).learn(2000).pulls[1] for seed in range(8)) > 1000


@pytest.mark.parametrize("trainer", [UCB, ThompsonSampling, HorizonIndex])
def test_an_arm_that_seldom_pays_an_undeclared_jackpot_is_found(trainer):
    env = Arms(2, lambda rng, arm: 1.0 if arm == 0 else 100.0 * (rng.random() < 0.3))
    assert min(trainer(env, seed=seed).learn(12_000).pulls[1] for seed in range(3)) > 4000


class Scaled(gymnasium.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, 0.01 * reward, *rest


def test_a_range_passes_only_through_wrappers_that_cannot_change_rewards():
    def candy():
        return gymnasium.wrappers.TimeLimit(gymnasium.make("CandyBandit-v0"), 5)

    assert UCB(Opaque(candy())).settings.reward_range == (0, 1)
    assert UCB(Opaque(Scaled(candy()))).settings.reward_range is None
    assert UCB(Scaled(candy()), seed=0).learn(2000).pulls[5] > 1500


def test_an_interval_with_no_decay_is_refused():
    with pytest.raises(ValueError, match="decay_interval=10 has no effect"):
        EpsilonGreedy("CandyBandit-v0", decay_interval=10)


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        ("model/arms", "wins", np.nan),
        ("model/arms", "wins", -5),
        ("model/totals", "pulls", 2**63 - 1),
        ("environment/state", "machine", 6),
    ],
)
def test_a_value_out_of_range_in_a_file_is_refused(name, field, value, tmp_path):
    path = tampered(ThompsonSampling("CandyBandit-v0", seed=0).learn(100), tmp_path, name, setting(field, value))
    with pytest.raises(CheckpointError, match="damaged"):
        load(path).learn(0)
