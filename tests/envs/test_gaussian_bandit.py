import gymnasium
import numpy as np
import pytest
from scipy import stats

from pentathlon.streams import new_stream, normal, scramble
from tests.reference.bandit import PlainTestbed
from tests.support import draws

ID = "GaussianBandit-v0"


@pytest.mark.parametrize(
    "options",
    [{}, {"arms": 1}, {"arms": 16, "drift": 0.3, "offset": 4}, {"means": [0, 0, -1], "noise": 0, "drift": 0.01}],
)
def test_it_equals_the_plain_model_with_or_without_resets(options):
    env = gymnasium.make(ID, **options)
    for seed in range(3):
        stream = new_stream(int(scramble(np.uint64(seed))))
        plain = PlainTestbed(lambda stream=stream: normal(stream[0]), **options)
        assert env.reset(seed=seed)[1] == {"regret": 0, "optimal": False}
        for count, arm in enumerate(draws(env.action_space, 200, seed)):
            reward, info = plain.pull(arm)
            assert env.step(arm) == (0, pytest.approx(reward), True, False, pytest.approx(info))
            if count % 3 == 0:
                env.reset()


def test_means_noise_and_drift_have_their_distributions():
    batch = gymnasium.make_vec(ID, 3000, drift=0.1)
    batch.reset(seed=0)
    means = batch.states["means"][:, :10].copy()
    _, rewards, _, _, info = batch.step(np.full(3000, 7))
    for sample in (means, rewards - means[:, 7], (batch.states["means"][:, :10] - means) / 0.1):
        assert stats.kstest(sample.ravel(), "norm").pvalue > 0.001
    assert info["final_info"]["optimal"].tolist() == (means.argmax(axis=1) == 7).tolist()


def test_training_options_hold_on_to_the_arms_of_a_seed():
    def rewards(env, seed):
        env.reset(seed=seed)
        return [env.step(arm)[1] for arm in range(4)]

    env = gymnasium.make(ID, **(options := {"arms": 4, "offset": 2, "noise": 0}))
    held = gymnasium.make(ID, **env.unwrapped.problem.training_options(options, 5))
    assert rewards(held, 6) == rewards(env, 5) != rewards(env, 6)


@pytest.mark.parametrize(
    "options",
    [{"arms": 0}, {"arms": 1025}, {"means": []}, {"means": [1, 2], "arms": 3}, {"noise": -1}, {"drift": float("inf")}],
)
def test_bad_arms_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        gymnasium.make(ID, **options)
