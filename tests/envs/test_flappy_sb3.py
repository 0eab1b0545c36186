"""Stable-Baselines3's own PPO on the bird, with no wrapper."""

import gymnasium
import pytest

from pentathlon.trainers import RandomAgent, evaluate

sb3 = pytest.importorskip("stable_baselines3")
BIRD = "FlapPyBird-v1"


@pytest.mark.parametrize("batched", [False, True])
def test_the_cnn_policy_takes_the_image_as_it_is(batched):
    from pentathlon.envs.sb3 import make_vec_env

    env = make_vec_env(BIRD, 2, obs_type="pixels") if batched else gymnasium.make(BIRD, obs_type="pixels")
    model = sb3.PPO("CnnPolicy", env, n_steps=8, batch_size=8, n_epochs=1, seed=0).learn(8)
    assert model.policy.observation_space.shape == (1, 84, 84)
    assert model.rollout_buffer.observations.max() == 255


@pytest.mark.slow
def test_stock_ppo_beats_random_play():
    model = sb3.PPO("MlpPolicy", gymnasium.make(BIRD), seed=1).learn(50_000)
    assert evaluate(model, BIRD, 100, max_steps=2000)["score"].mean > 1
    assert evaluate(RandomAgent(BIRD, seed=0), BIRD, 1000)["score"].mean < 0.01
