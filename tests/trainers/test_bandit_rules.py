"""The rules of Sutton and Barto's chapter 2, and forgetting."""

import math
from functools import partial

import gymnasium
import numpy as np
import pytest

from pentathlon.scripts.bench.bandits import measure
from pentathlon.trainers import UCB, CheckpointError, EpsilonGreedy, GradientBandit, ThompsonSampling, evaluate, load
from tests.reference.bandit import discounted, estimates, gradient_policy
from tests.trainers.tampering import setting, tampered
from tests.trainers.test_bandits import Arms

ID = "GaussianBandit-v0"


class Recorded(gymnasium.Wrapper):
    def __init__(self):
        super().__init__(gymnasium.make(ID, arms=4, offset=-2))
        self.pulls = []

    def step(self, action):
        outcome = self.env.step(action)
        self.pulls.append((action, outcome[1]))
        return outcome


@pytest.mark.parametrize("step_size", [0.07, 1])
def test_a_constant_step_size_starts_from_the_initial_value(step_size):
    model = EpsilonGreedy(env := Recorded(), seed=0, initial_value=5, step_size=step_size).learn(200)
    assert model.means == pytest.approx(estimates(env.pulls, 4, 5, step_size))
    assert model.pulls.tolist() == np.bincount([arm for arm, _ in env.pulls]).tolist()


def test_with_no_initial_value_the_first_steps_take_the_mean():
    rewards = iter([8.0, 2.0, 9.0])
    assert EpsilonGreedy(Arms(1, lambda *_: next(rewards)), step_size=0.5).learn(3).means == [7]


def test_an_optimist_who_takes_means_tries_each_arm_once():
    model = EpsilonGreedy(env := Recorded(), seed=0, epsilon=0, initial_value=50).learn(4)
    assert model.means == pytest.approx([reward for _, reward in sorted(env.pulls)])


@pytest.mark.parametrize("discount", [1, 0.9])
def test_with_c_each_pull_is_that_of_the_books_bound(discount):
    UCB(env := Recorded(), seed=0, c=2, discount=discount).learn(150)
    assert {arm for arm, _ in env.pulls[:4]} == {0, 1, 2, 3}
    for time in range(4, 150):
        weights, means = np.array([discounted(env.pulls[:time], arm, discount) for arm in range(4)]).T
        assert env.pulls[time][0] == np.argmax(means + 2 * np.sqrt(math.log(weights.sum() + 1) / weights))


@pytest.mark.parametrize("baseline", [True, False])
def test_without_normalizing_the_gradient_is_the_books(baseline):
    model = GradientBandit(env := Recorded(), seed=0, step_size=0.2, baseline=baseline, normalize=False).learn(150)
    assert model.probabilities == pytest.approx(gradient_policy(env.pulls, 4, 0.2, baseline))
    assert model.predict(0, deterministic=True)[0] == model.probabilities.argmax()


@pytest.mark.parametrize(("baseline", "shift"), [(True, -1000), (False, 0)])
def test_the_default_gradient_ignores_the_units(baseline, shift):
    def policy(scale, shift):
        options = {"means": [0, scale, 0.5 * scale], "noise": scale, "offset": shift * scale}
        return GradientBandit(ID, seed=0, env_kwargs=options, baseline=baseline).learn(500).probabilities

    assert policy(1, 0)[1] > 0.8
    assert policy(1e-9, shift) == pytest.approx(policy(1, 0)) == policy(1e40, shift)


FORGETFUL = [(EpsilonGreedy, {"step_size": 0.1}), (UCB, {"discount": 0.998}), (ThompsonSampling, {"discount": 0.998})]


@pytest.mark.parametrize(("trainer", "settings"), FORGETFUL)
def test_forgetting_pays_on_arms_that_drift(trainer, settings):
    env = gymnasium.make(ID, means=[0] * 10, drift=0.02)
    forgetful, plain = (measure(partial(trainer, **one), env, 5000, range(30))[1] for one in (settings, {}))
    assert forgetful["regret"].mean() < 0.7 * plain["regret"].mean()


@pytest.mark.parametrize(("trainer", "settings"), [(ThompsonSampling, {}), (UCB, {"index": "kl"})])
def test_a_loaded_model_can_start_to_forget_when_the_machines_swap(trainer, settings, tmp_path):
    before, after = ({"probabilities": chances} for chances in ([0.8, 0.2], [0.8, 1.0]))
    trainer("CandyBandit-v0", seed=0, env_kwargs=before, **settings).learn(20_000).save(tmp_path / "m")
    forgetful, plain = (load(tmp_path / "m", "CandyBandit-v0", env_kwargs=after, discount=one) for one in (0.99, 1))
    assert forgetful.learn(2000).pulls[1] > 1000 > plain.learn(2000).pulls[1]
    assert forgetful.predict(0, deterministic=True)[0] == 1


@pytest.mark.parametrize(
    ("trainer", "settings"), [*FORGETFUL, (UCB, {"discount": 0.5, "c": 0}), (GradientBandit, {"baseline": False})]
)
def test_a_save_in_between_changes_nothing(trainer, settings, tmp_path):
    new = partial(trainer, ID, seed=0, env_kwargs={"drift": 0.01}, **settings)
    new().learn(2000).save(tmp_path / "m")
    resumed, whole = load(tmp_path / "m").learn(500), new().learn(2500)
    assert (resumed.pulls.tolist(), resumed.means.tolist()) == (whole.pulls.tolist(), whole.means.tolist())


def test_a_model_is_judged_on_the_arms_that_its_seed_drew():
    for seed in range(5):
        by_id, made = (ThompsonSampling(env, seed=seed).learn(5000) for env in (ID, gymnasium.make(ID)))
        assert by_id.means.tolist() == made.means.tolist()
        assert evaluate(by_id, ID, 10)["regret"].mean < 0.05


def test_an_index_beside_the_books_bound_is_refused_on_a_model_that_has_it(tmp_path):
    UCB(ID, c=2).save(tmp_path / "m")
    with pytest.raises(ValueError, match="no effect without c=None"):
        load(tmp_path / "m", index="kl")


@pytest.mark.parametrize(
    ("name", "field", "value"), [("model/moments", "squares", -1), ("environment/state", "means", np.nan)]
)
def test_a_value_out_of_range_in_a_file_is_refused(name, field, value, tmp_path):
    path = tampered(GradientBandit(ID, seed=0).learn(100), tmp_path, name, setting(field, value))
    with pytest.raises(CheckpointError, match="damaged"):
        load(path).learn(0)
