"""Trainers behind wrappers, and on other people's environments with unusual but valid spaces and `info`."""

import csv

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from numpy.testing import assert_equal
from pettingzoo.utils import BaseParallelWrapper

from pentathlon.trainers import (
    DRQN,
    QLearning,
    RandomAgent,
    SelfPlay,
    ThompsonSampling,
    Totals,
    evaluate,
    load,
    pretrained,
)
from pentathlon.trainers.common.catalogue import trainer_class
from tests.support import make, make_game
from tests.trainers.test_contract import TINY

BIRD = "FlapPyBird-v0"
RESCALERS = {
    "normalised": wrappers.NormalizeObservation,
    "rescaled": lambda env: wrappers.RescaleObservation(env, np.float32(-1), np.float32(1)),
}


class Hundredths(gymnasium.Wrapper):
    """Changes the observations without saying so, by its class or by its space."""

    def reset(self, **arguments):
        observation, info = self.env.reset(**arguments)
        return observation / 100, info

    def step(self, action):
        observation, *rest = self.env.step(action)
        return observation / 100, *rest


class Counting(gymnasium.Wrapper):
    def reset(self, **arguments):
        self.resets = getattr(self, "resets", 0) + 1
        return self.env.reset(**arguments)


@pytest.mark.parametrize("wrap", RESCALERS.values(), ids=RESCALERS)
def test_the_bird_learns_the_same_behind_a_rescaling_and_acts_on_what_the_wrapper_shows(wrap, tmp_path):
    plain = QLearning(BIRD, seed=0).learn(5000)
    wrapped = QLearning(env := wrap(gymnasium.make(BIRD)), seed=0).learn(5000)
    assert_equal(wrapped.memory.table.rows, plain.memory.table.rows)
    expected = evaluate(plain, BIRD, 20).episodes
    for judged_on in (BIRD, wrap(gymnasium.make(BIRD))):
        assert_equal(evaluate(wrapped, judged_on, 20).episodes, expected)

    env.update_running_mean = False
    wrapped.save(tmp_path / "m")
    shown, raw = [env.reset(seed=0)[0]], [env.unwrapped.observe_all()[0]]
    for _ in range(300):
        observation, _, died, *_ = env.step(int(plain.predict(raw[-1])[0]))
        shown.append(env.reset()[0] if died else observation)
        raw.append(env.unwrapped.observe_all()[0])
    assert plain.q_values(np.array(raw)).any()
    for model in (wrapped, load(tmp_path / "m")):
        assert_equal(model.q_values(np.array(shown)), plain.q_values(np.array(raw)))
        assert_equal(
            *(one.predict(np.array(seen), deterministic=True)[0] for one, seen in [(model, shown), (plain, raw)])
        )


def test_settings_in_pixels_do_not_apply_behind_another_change_or_beside_the_users_own():
    assert QLearning(Hundredths(gymnasium.make(BIRD))).settings.bin_widths is None
    assert QLearning(Counting(gymnasium.make(BIRD))).settings.bin_widths == QLearning(BIRD).settings.bin_widths
    own = QLearning(RESCALERS["rescaled"](gymnasium.make(BIRD)), bin_widths=[0.1] * 4).settings
    assert (own.gate, own.bin_high) == (None, (1, 1, 1, 1))


@pytest.mark.parametrize("mode", ["sync", "async"])
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_nor_behind_the_wrappers_of_each_copy_in_a_batch(mode):
    for wrapper, keeps in ((Hundredths, False), (Counting, True)):
        batch = gymnasium.make_vec(BIRD, 2, mode, wrappers=[wrapper])
        assert (QLearning(batch).settings.bin_widths is not None) == keeps
        batch.close()


def test_the_radar_is_encoded_from_its_raw_values_behind_a_normalising_wrapper():
    env = wrappers.NormalizeObservation(make("Seeker-v0"))
    plain, wrapped = (DRQN("MlpLstmPolicy", one, seed=0, **TINY).learn(15) for one in (make("Seeker-v0"), env))
    stored = [model.learners[""].replay.rings.observations for model in (plain, wrapped)]
    np.testing.assert_allclose(*stored, atol=1e-3)
    shown, raw = env.reset(seed=1)[0], env.unwrapped.observe_all()[0]
    np.testing.assert_allclose(
        wrapped.predict(shown, deterministic=True)[1], plain.predict(raw, deterministic=True)[1], atol=1e-3
    )
    assert not DRQN("MlpLstmPolicy", Hundredths(make("Seeker-v0")), **TINY).settings.encode_radar
    with pytest.raises(ValueError, match="Hundredths"):
        DRQN("MlpLstmPolicy", Hundredths(make("Seeker-v0")), encode_radar=True, **TINY)


def test_a_model_of_changed_observations_is_not_judged_on_the_bare_id():
    with pytest.raises(ValueError, match="trained behind Hundredths"):
        evaluate(QLearning(Hundredths(gymnasium.make(BIRD))), BIRD)


@pytest.mark.parametrize("env_id", ["FlapPyBird", "pentathlon:FlapPyBird-v1", "pentathlon:FlapPyBird"])
def test_every_spelling_of_an_id_and_a_subclass_get_the_tuned_settings(env_id):
    class Mine(QLearning):
        pass

    assert QLearning(env_id).settings == Mine(env_id).settings == QLearning("FlapPyBird-v1").settings


class Steps(gymnasium.Env):
    """Three steps. Its `info` has names that the log uses too."""

    def __init__(self, observation_space=None, action_space=None):
        self.observation_space = observation_space or spaces.Discrete(4)
        self.action_space = action_space or spaces.Discrete(2)

    def _observe(self):
        return np.full(self.observation_space.shape, self.age, self.observation_space.dtype)[()]

    def reset(self, *, seed=None, options=None):
        self.age = 0
        return self._observe(), {}

    def step(self, action):
        assert action in self.action_space
        self.age += 1
        return self._observe(), 1.0, self.age == 3, False, {"step": -1, "episodes": -2, "return": -3, "length": -4}


def test_names_in_info_overwrite_no_column_of_the_log(tmp_path):
    ThompsonSampling(Steps(), log_dir=tmp_path, log_every=30).learn(60)
    with (tmp_path / "progress.csv").open() as file:
        last = {name: float(cell) for name, cell in list(csv.DictReader(file))[-1].items()}
    names = ("step", "episodes", "return", "length")
    assert [(last[name], last[f"info/{name}"]) for name in names] == [(60, -1), (20, -2), (3, -3), (3, -4)]


@pytest.mark.parametrize("trainer", [QLearning, lambda env: DRQN("MlpPolicy", env, **TINY)], ids=["table", "network"])
@pytest.mark.parametrize("seen", [spaces.Box(0, 3, (2,), np.float16), spaces.Discrete(4, dtype=np.int32)], ids=str)
def test_narrow_types_train_save_and_play(trainer, seen, tmp_path):
    def new():
        return Steps(seen, spaces.Discrete(2, start=1, dtype=np.int32))

    trainer(new()).learn(100).save(tmp_path / "m")
    model, env = load(tmp_path / "m"), new()
    env.step(model.predict(env.reset()[0])[0])
    assert evaluate(model, new(), 2)["return"].mean == 3
    assert load(tmp_path / "m", gymnasium.vector.SyncVectorEnv([new] * 2)).learn(20).steps_trained >= 120


@pytest.mark.parametrize("mode", gymnasium.vector.AutoresetMode)
def test_info_as_a_list_changes_nothing(mode):
    totals = [Totals(), Totals()]
    for wrap, total in zip((lambda batch: batch, wrappers.vector.DictInfoToList), totals, strict=True):
        batch = gymnasium.make_vec(BIRD, 3, "sync", {"autoreset_mode": mode})
        RandomAgent(wrap(batch), seed=0).learn(1000, total)
    assert totals[0].sums == totals[1].sums
    assert totals[0].counts["score"] == totals[1].counts["score"] > 0


class Common(BaseParallelWrapper):
    def reset(self, seed=None, options=None):
        observations, infos = self.env.reset(seed, options)
        return observations | {"common": np.ones(3)}, infos | {"common": {}}

    def step(self, actions):
        observations, *rest = self.env.step(actions)
        return observations | {"common": np.ones(3)}, *rest


def test_a_common_observation_is_left_alone():
    totals = [Totals(), Totals()]
    for wrap, total in zip((BaseParallelWrapper, Common), totals, strict=True):
        SelfPlay(wrap(make_game("HideAndSeek-v0")), seed=0, **TINY).learn(200, total)
    assert totals[0].sums == totals[1].sums != {}


def test_a_shipped_policy_plays_the_same_behind_a_rescaling():
    policy, wrapped = pretrained("Seeker-v0"), wrappers.RescaleObservation(gymnasium.make("Seeker-v0"), -1, 1)
    assert_equal(evaluate(policy, wrapped, 3).episodes, evaluate(policy, gymnasium.make("Seeker-v0"), 3).episodes)


@pytest.mark.parametrize(
    ("algo", "name", "option"),
    [("q-learning", "FlapPyBird", "scale_obs"), ("co-learning", "LoadBalancing", "obs_type")],
)
def test_a_model_refuses_another_version_whose_observations_have_other_units(algo, name, option, tmp_path):
    model = trainer_class(algo)(f"{name}-v0", seed=0)
    model.save(tmp_path / "m")
    for play in (lambda: evaluate(model, f"{name}-v1", 1), lambda: load(tmp_path / "m", f"{name}-v1")):
        with pytest.raises(ValueError, match=f"trained with {option}="):
            play()
