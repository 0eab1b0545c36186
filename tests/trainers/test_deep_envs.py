"""The neural trainers on other spaces, batch sizes and wrappers, and from released files."""

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_equal
from pettingzoo.utils import BaseParallelWrapper

from pentathlon.envs.adapters.single import ProblemEnv
from pentathlon.envs.adapters.vector import make_batch
from pentathlon.envs.hide_and_seek.script import ScriptedPolicy
from pentathlon.envs.hide_and_seek.solo import Seeker
from pentathlon.trainers import DRQN, SelfPlay, evaluate, load, pretrained
from pentathlon.trainers.common import checkpoint
from pentathlon.trainers.common.catalogue import trainer_class
from tests.support import ROOT
from tests.trainers.test_deep import QUICK, ROLLOUT, Guess, Recall
from tests.trainers.test_deep_settings import learned


class NarrowRecall(Recall):
    observation_space, action_space = spaces.Discrete(3, dtype=np.int32), spaces.Discrete(2, dtype=np.int32)


class NarrowGuess(Guess):
    def observation_space(self, agent):
        return spaces.Box(0, 1, super().observation_space(agent).shape, np.float16)

    def action_space(self, agent):
        return spaces.Discrete(super().action_space(agent).n, dtype=np.int32)


def half_precision_seeker():
    env = gymnasium.make("Seeker-v0", max_cycles=20)
    space = spaces.Box(0, 3, env.observation_space.shape, np.float16)
    return gymnasium.wrappers.TransformObservation(env, np.float16, space)


@pytest.mark.parametrize(
    ("trainer", "make"), [(DRQN, NarrowRecall), (DRQN, half_precision_seeker), (SelfPlay, NarrowGuess)]
)
def test_narrow_types_train_predict_and_resume(trainer, make, tmp_path):
    trainer(env=make(), seed=0, **QUICK).learn(300).save(tmp_path / "m")
    model, env = load(tmp_path / "m", env=make()).learn(100), make()
    actions = model.predict(env.reset(seed=0)[0])[0]
    if trainer is SelfPlay:
        assert all(action in env.action_space(agent) for agent, action in actions.items())
    else:
        assert actions in env.action_space
    assert len(evaluate(model, env, 2).episodes["length"]) == 2


def test_the_shipped_pair_has_one_catch_rate_through_every_id():
    seeker, hider = pretrained("Seeker-v0"), pretrained("Hider-v0")
    rates = [
        evaluate(seeker, "Seeker-v0", 500, env_kwargs={"opponent": hider})["caught"],
        evaluate(hider, "Hider-v0", 500, env_kwargs={"opponent": seeker})["caught"],
        evaluate({"seeker": seeker, "hider": hider}, "HideAndSeek-v0", 500)["seeker/caught"],
    ]
    assert max(rate.low for rate in rates) < min(rate.high for rate in rates)


NEURAL = [
    ("drqn", "Seeker-v0", QUICK),
    ("self-play", "HideAndSeek-v0", QUICK | {"past_share": 0.5}),
    ("pqn", "Seeker-v1", {}),
    ("ppo", "Seeker-v0", ROLLOUT),
]


@pytest.mark.parametrize(("algo", "env_id", "settings"), NEURAL)
def test_n_envs_must_agree_with_an_environment_that_is_already_made(algo, env_id, settings):
    env = make_batch(env_id, 4, autoreset_mode="Disabled" if algo == "ppo" else "SameStep")
    assert trainer_class(algo)(env=env, **settings | {"n_envs": 4}).env_info.num_envs == 4
    with pytest.raises(ValueError, match=r"n_envs=8.*num_envs=4"):
        trainer_class(algo)(env=env, **settings | {"n_envs": 8})


@pytest.mark.parametrize(("algo", "env_id", "settings"), NEURAL)
def test_load_remakes_the_environment_for_another_n_envs(algo, env_id, settings, tmp_path):
    model = trainer_class(algo)(env=env_id, env_kwargs={"size": 7}, seed=0, **settings | {"n_envs": 4}).learn(256)
    model.save(tmp_path / "m")
    for env in (None, env_id):
        wider = load(tmp_path / "m", env, n_envs=5)
        assert_equal(learned(wider), learned(model))
        assert (wider.env_info.env.num_envs, wider.settings.n_envs, wider.env_info.env.problem.config.size) == (5, 5, 7)
        assert wider.learn(80).steps_trained == 336
    with pytest.raises(ValueError, match=r"n_envs=5.*num_envs=4"):
        load(tmp_path / "m", model.env_info.env, n_envs=5)
    with pytest.raises(ValueError, match="n_envs must be"):
        load(tmp_path / "m", n_envs=0)


def test_load_refuses_another_n_envs_if_it_cannot_make_the_environment(tmp_path):
    DRQN(env=Recall(), **QUICK).save(tmp_path / "m")
    with pytest.raises(ValueError, match="n_envs=2: pass env="):
        load(tmp_path / "m", n_envs=2)


class Doubled(BaseParallelWrapper):
    def observation_space(self, agent):
        space = self.env.observation_space(agent)
        return spaces.Box(space.low, 2 * space.high)

    def reset(self, seed=None, options=None):
        obs, infos = self.env.reset(seed, options)
        return {agent: 2 * own for agent, own in obs.items()}, infos


def test_a_drqn_from_behind_a_rescaling_wrapper_is_the_same_opponent():
    def lengths(env):
        opponent = DRQN(env=env, seed=0, **QUICK)
        options = {"opponent": opponent, "max_cycles": 30}
        return evaluate(ScriptedPolicy("hider"), "Hider-v0", 20, env_kwargs=options).episodes

    rescaled = gymnasium.wrappers.RescaleObservation(gymnasium.make("Seeker-v0"), np.float32(-1), np.float32(1))
    assert_equal(lengths(rescaled), lengths(gymnasium.make("Seeker-v0")))


def test_a_role_from_behind_a_rescaling_wrapper_takes_the_games_own_observations():
    game = pettingzoo.make("parallel", "HideAndSeek-v0")
    plain, wrapped = (SelfPlay(env, seed=0, **QUICK) for env in (game, Doubled(game)))
    assert wrapped.env_info.rescaling is not None
    results = [evaluate(model.policy("seeker"), "Seeker-v0", 20, max_steps=30).episodes for model in (plain, wrapped)]
    assert_equal(*results)
    raw, shown = game.reset(seed=1)[0], Doubled(game).reset(seed=1)[0]
    assert_allclose(wrapped.predict(shown)[1]["hider_0"], plain.predict(raw)[1]["hider_0"], atol=1e-3)


def test_only_a_problem_that_declares_an_encoder_gets_one():
    class Lookalike(Recall):
        observation_space, action_space = gymnasium.make("Seeker-v0").observation_space, spaces.Discrete(8)

    with pytest.raises(ValueError, match="encode_radar"):
        DRQN(env=Lookalike(), encode_radar=True)


def test_an_unregistered_subclass_keeps_its_encoder_through_a_checkpoint(tmp_path):
    class Mine(Seeker):
        pass

    env = ProblemEnv(problem=Mine)
    model, obs = DRQN(env=env, encode_radar=True, **QUICK), env.reset(seed=0)[0]
    model.save(tmp_path / "m")
    assert (model.env_info.recipe.id, model.learners[""].policy.inputs.size) == (None, 156)
    assert_equal(load(tmp_path / "m").predict(obs, deterministic=True), model.predict(obs, deterministic=True))


def released_drqn(path, change):
    """The stored model of format 1, after a `change` to its manifest and arrays."""
    manifest, arrays = checkpoint.read(ROOT / "tests" / "stored" / "format-1" / "drqn")
    change(manifest, arrays)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(checkpoint, "FORMAT", 1)
        checkpoint.write(path, manifest, arrays)
    return load(path)


def test_a_released_model_without_an_id_acts_as_it_did(tmp_path):
    known = released_drqn(tmp_path / "known", lambda *_: None)
    unknown = released_drqn(tmp_path / "unknown", lambda manifest, _: manifest["task"]["recipe"].update(id=None))
    obs = gymnasium.make_vec("Seeker-v0", 8).reset(seed=0)[0]
    assert_equal(unknown.predict(obs), known.predict(obs))
    assert not known.env_info.is_made


def test_a_released_model_with_unused_settings_still_opens(tmp_path):
    def with_a_window(manifest, arrays):  # The LSTM's weights fit any window, and the replay buffer does not.
        manifest["settings"] |= {"window": 4, "burn_in": 2, "sequence_length": 3}
        for name in [name for name in arrays if "/replay/" in name]:
            del arrays[name]

    assert released_drqn(tmp_path / "m", with_a_window).learn(100).steps_trained == 400
