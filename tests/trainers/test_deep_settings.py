"""The neural trainers under other rewards and settings."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_equal

from pentathlon.envs.hide_and_seek.config import EVENTS, Rewards
from pentathlon.trainers import DRQN, SelfPlay, Totals, evaluate, load
from pentathlon.trainers.common.catalogue import trainer_class
from pentathlon.trainers.deep.weights import weights
from tests.trainers.test_deep import QUICK, ROLLOUT, Recall


def paying(factor):
    return {"rewards": Rewards(**{event: np.multiply(getattr(Rewards(), event), factor) for event in EVENTS})}


def learned(model):
    networks = [model.sb3.policy] if hasattr(model, "sb3") else [one.online for one in model.learners.values()]
    return np.concatenate([array.ravel() for network in networks for array in weights(network).values()])


@pytest.mark.parametrize(
    ("algo", "env_id", "settings"),
    [
        ("drqn", "Seeker-v0", QUICK | {"n_envs": 4}),
        ("self-play", "HideAndSeek-v0", QUICK | {"n_envs": 4}),
        ("pqn", "Seeker-v0", {"n_envs": 32, "n_steps": 4}),
        ("ppo", "Seeker-v0", ROLLOUT),
        ("recurrent-ppo", "Seeker-v0", ROLLOUT),
    ],
)
def test_the_unit_of_the_rewards_changes_nothing_unless_a_scale_is_given(algo, env_id, settings):
    def trained(factor, **more):  # A power of 2 rounds nothing.
        return learned(trainer_class(algo)(env=env_id, env_kwargs=paying(factor), seed=0, **settings | more).learn(640))

    usual, fixed = trained(1), trained(1, reward_scale=0.5)
    assert_equal([trained(1 / 128), trained(128)], [usual, usual])
    assert_equal(trained(4, reward_scale=0.125), fixed)
    assert (trained(4, reward_scale=0.5) != fixed).any()


@pytest.mark.parametrize("factor", [1e-60, 0.01, 100, 1e60])
def test_the_unit_of_the_rewards_changes_nothing_on_cartpole(factor):
    def trained(env):
        return learned(DRQN("MlpPolicy", env, seed=0, **QUICK).learn(600))

    scaled = gymnasium.wrappers.TransformReward(gymnasium.make("CartPole-v1"), lambda reward: factor * reward)
    assert_equal(trained(scaled), trained(gymnasium.make("CartPole-v1")))


def test_an_early_outlier_does_not_set_the_scale_for_good():
    rewards = iter([1e4] + [0.5] * 999)
    env = gymnasium.wrappers.TransformReward(Recall(), lambda _: next(rewards))
    model = DRQN("MlpPolicy", env, seed=0, gamma=0.5).learn(100)
    assert model.learners[""].reward_scaler.scale == 2 / (0.5 + 0.25 + 0.125 + 0.0625)


def test_values_and_stored_rewards_keep_their_meaning_when_a_larger_reward_appears():
    rewards = iter([1.0] * 401 + [50.0])
    env = gymnasium.wrappers.TransformReward(Recall(), lambda _: next(rewards))
    model = DRQN("MlpPolicy", env, seed=0, averaging=0.1, **QUICK).learn(401)
    learner = model.learners[""]

    def in_the_environments_unit():
        networks = learner.online, learner.target, learner.policy.network
        values = [network(torch.eye(3)[None]).detach().numpy().ravel() for network in networks]
        return np.concatenate([*values, learner.replay.rings.rewards[0, :400]]) / learner.reward_scaler.scale

    before = in_the_environments_unit()
    model.learn(1, reset_num_timesteps=False)
    assert learner.reward_scaler.scale == 2 / (0.99 + 50)
    assert_allclose(in_the_environments_unit(), before, rtol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("normalized", [False, True])
def test_it_learns_to_seek_from_small_or_normalised_rewards(normalized):
    env = gymnasium.make_vec("Seeker-v0", 64, **paying(0.01))
    model = DRQN("MlpLstmPolicy", gymnasium.wrappers.vector.NormalizeReward(env) if normalized else env, seed=0)
    assert evaluate(model.learn(80_000), gymnasium.make_vec("Seeker-v0", 125), 250)["return"].mean > 70


@pytest.mark.slow
def test_it_learns_to_catch_the_script_from_captures_alone():
    options = {"rewards": "sparse", "opponent": "scripted"}
    model = DRQN("MlpLstmPolicy", "Seeker-v0", env_kwargs=options, seed=0).learn(300_000)
    assert evaluate(model, "Seeker-v0", 250, env_kwargs=options)["caught"].mean > 0.8


def test_the_softmax_heeds_values_however_small_they_are():
    model = DRQN("MlpLstmPolicy", "Seeker-v0", seed=0, duelling=False)
    with torch.no_grad():
        model.learners[""].policy.network.values.weight[:] = 0
        model.learners[""].policy.network.values.bias[:] = 1e-5 * torch.eye(8)[3]
    assert (model.predict(np.zeros((1000, 37, 2)))[0] == 3).mean() == pytest.approx(
        1 / (1 + 7 * np.exp(-1 / 0.4)), abs=0.05
    )


@pytest.mark.parametrize("algo", ["ppo", "recurrent-ppo"])
def test_a_baseline_learns_the_same_in_a_hundred_pieces(algo):
    def new():
        return trainer_class(algo)("Seeker-v0", seed=0, learning_rate_half_life=100, **ROLLOUT)

    whole, pieces = learned(new().learn(1000)), new()
    for _ in range(100):
        pieces.learn(10)
    assert_equal(learned(pieces), whole)


@pytest.mark.parametrize("algo", ["ppo", "recurrent-ppo"])
def test_a_resumed_baseline_keeps_its_episodes_and_its_optimiser(algo, tmp_path):
    options = {"max_cycles": 40, "size": 16, "rewards": Rewards(**dict.fromkeys(EVENTS, (0, 0)) | {"moved": (1, 1)})}
    model, totals = trainer_class(algo)("Seeker-v0", env_kwargs=options, seed=0, n_epochs=1, **ROLLOUT), Totals()
    for _ in range(3):
        model.learn(64, totals).save(tmp_path / "m")
        model = load(tmp_path / "m")
    assert totals.sums["length"] == 4 * 40
    assert {int(moments["step"]) for moments in model.sb3.policy.optimizer.state.values()} == {3}


@pytest.mark.parametrize(
    "settings",
    [
        {"burn_in": 2, "preset": "original"},
        {"stored_state": False, "preset": "original"},
        {"priority_alpha": 0.9},
        {"temperature_cap": 0.5},
        {"encode_radar": True},
    ],
)
def test_a_setting_that_would_have_no_effect_is_refused(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        DRQN(env="CartPole-v1", **settings)


@pytest.mark.parametrize(
    ("switch", "unused"),
    [
        ({"policy": "MlpPolicy"}, {"window": 20, "sequence_length": 3, "burn_in": 2, "lstm": 8, "skip": False}),
        ({"policy": "MlpPolicy", "preset": "original", "batch_size": 8}, {"window": 0, "burn_in": 2}),
        ({"window": 3, "lstm": 8}, {"sequence_length": 3, "burn_in": 2, "stored_state": False}),
        ({"prioritized": False, "lstm": 8}, {"priority_alpha": 0.9, "priority_beta": 0.1}),
        ({"temperature": 0, "lstm": 8}, {"temperature_cap": 0.5}),
    ],
)
def test_a_setting_that_the_user_turns_off_is_accepted_and_has_no_effect(switch, unused):
    settings = QUICK | {"n_envs": 1, "buffer_size": 100, "learning_starts": 2} | switch  # The buffer wraps.
    plain, other = (DRQN(env="CartPole-v1", seed=0, **settings | more).learn(200) for more in ({}, unused))
    assert plain.learners[""].updates > 0
    assert_equal(learned(plain), learned(other))


def test_other_trainers_refuse_such_settings_too():
    with pytest.raises(ValueError, match="snapshots"):
        SelfPlay("HideAndSeek-v0", preset="original", snapshots=3)
    assert SelfPlay("HideAndSeek-v0", past_share=0, snapshots=3).settings.snapshots == 3
    with pytest.raises(ValueError, match="encode_radar"):
        trainer_class("ppo")("Seeker-v0", env_kwargs={"encode": False}, encode_radar=True)


@pytest.mark.parametrize(
    "arguments",
    [
        {"env_kwargs": {"encode": True}, "encode_radar": True},
        {"env_kwargs": {"flatten": True}, "encode_radar": True},
        {"preset": "original", "policy": "MlpPolicy"},
        {"temperature": 0, "prioritized": False},
    ],
)
def test_defaults_that_a_choice_leaves_unused_are_no_obstacle(arguments, tmp_path):
    model = DRQN(env="Seeker-v0", **arguments).learn(64)
    model.save(tmp_path / "m")
    assert load(tmp_path / "m").settings == model.settings


def test_a_network_or_a_batch_that_cannot_be_allocated_names_the_settings():
    class Vast(Recall):
        observation_space = spaces.Discrete(2**45)

    with pytest.raises(MemoryError, match="encoder=8,192"):
        DRQN("MlpPolicy", Vast(), encoder=8192)
    for model in (DRQN("MlpPolicy", Recall(), **QUICK), trainer_class("ppo")("Seeker-v0", **ROLLOUT)):
        with (
            torch.nn.modules.module.register_module_forward_hook(lambda *_: torch.empty(2**58)),
            pytest.raises(MemoryError, match=f"batch_size={model.settings.batch_size:,}"),
        ):
            model.learn(500)
