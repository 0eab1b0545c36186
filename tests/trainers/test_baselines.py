"""`ppo` and `recurrent-ppo` on other people's environments, on pictures, and with masks."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_equal

from pentathlon.trainers import evaluate, load
from pentathlon.trainers.common.catalogue import trainer_class
from tests.support import make_game, options
from tests.trainers.toys import Clock, Clocks

PPO, RecurrentPPO = trainer_class("ppo"), trainer_class("recurrent-ppo")
TINY = {"n_steps": 8, "n_epochs": 1, "width": 8, "seed": 0}
PICTURE = spaces.Box(0, 255, (36, 40, 3), np.uint8)


@pytest.mark.parametrize("trainer", [PPO, RecurrentPPO])
@pytest.mark.parametrize(
    ("space", "convolves"),
    [
        (spaces.Discrete(3, start=-1), False),
        (spaces.MultiDiscrete([[2, 3], [4, 5]], start=[[1, 1], [0, -2]]), False),
        (spaces.Box(0, 255, (36, 36), np.uint8), True),
        (spaces.Dict(image=spaces.Box(0, 255, (7, 7, 3), np.uint8), mission=spaces.Text(4)), False),
        (spaces.Tuple([PICTURE, spaces.Dict(bits=spaces.MultiBinary([2, 2]), speed=spaces.Box(0, 1, ()))]), True),
    ],
)
def test_any_observation_is_taken_and_the_model_predicts_without_its_environment(trainer, space, convolves, tmp_path):
    model = trainer(gymnasium.wrappers.TransformObservation(Clock(None), lambda _: space.sample(), space), **TINY)
    model.learn(8).save(tmp_path / "m")
    assert ("Conv2d" in str(model.sb3.policy)) == convolves
    obs = space.sample()
    assert_equal(*(one.predict(obs, None, True, deterministic=True) for one in (model, load(tmp_path / "m"))))


@pytest.mark.parametrize("n_envs", [1, 3])
def test_a_foreign_id_is_made_again_after_a_load(n_envs, tmp_path):
    PPO("Blackjack-v1", n_envs=n_envs, **TINY).learn(8 * n_envs).save(tmp_path / "m")
    model = load(tmp_path / "m").learn(8 * n_envs)
    assert model.steps_trained == 16 * n_envs
    assert evaluate(model, "Blackjack-v1", 5, max_steps=1)["length"].mean == 1
    model.set_env(gymnasium.make("Blackjack-v1"))
    assert model.learn(8).steps_trained == 16 * n_envs + 8


@pytest.mark.parametrize("env", [Clock("info"), Clock("method"), Clocks("observation")])
def test_masks_are_obeyed(env, tmp_path):
    PPO(env, **TINY).learn(32).save(tmp_path / "m")  # An illegal action would be an error.
    assert evaluate(load(tmp_path / "m"), env, 9)["length"].mean == 4


def test_the_grids_agents_share_a_policy_that_obeys_their_masks():
    model = PPO("LoadBalancing-v1", env_kwargs=options("LoadBalancing-v1"), n_envs=2, **TINY).learn(64)
    buffer = model.sb3.rollout_buffer
    masks = buffer.action_masks.reshape(8 * 2 * 9, 5)
    assert masks[range(len(masks)), buffer.actions.ravel().astype(int)].all()
    assert not masks.all()
    observations, infos = make_game("LoadBalancing-v1").reset(seed=0)
    only_last = {agent: np.arange(5) == 4 for agent in infos}
    assert model.predict(observations, action_masks=only_last)[0] == dict.fromkeys(infos, 4)
    assert evaluate(model, "LoadBalancing-v1", 2)["length"].mean == 30


def test_what_cannot_work_is_refused():
    with pytest.raises(ValueError, match="autoreset_mode"):
        PPO(gymnasium.make_vec("CartPole-v1", 2))
    with pytest.raises(ValueError, match="roles"):
        PPO("HideAndSeek-v0")
    with pytest.raises(ValueError, match="cannot obey"):
        RecurrentPPO(Clock(), masks=True)


@pytest.mark.slow
def test_it_learns_cartpole():
    assert evaluate(PPO("CartPole-v1", seed=0, n_envs=16).learn(60_000), "CartPole-v1", 10)["return"].mean > 150
