"""Every trainer, given extreme settings or an environment that returns nonsense."""

import dataclasses
import typing

import gymnasium
import numpy as np
import pytest
from pettingzoo.utils import BaseParallelWrapper

from pentathlon.registry import GAMES
from pentathlon.trainers import DRQN, RandomAgent, load
from pentathlon.trainers.common.catalogue import trainer_class
from tests.support import make, make_game, options
from tests.trainers.test_contract import BASELINES, CASES, SINGLE, over

ONE_EACH = list({case.algo: case for case in reversed(CASES + BASELINES[:1])}.values())
JUST_SLOW = {
    "n_envs",
    "encoder",
    "lstm",
    "head",
    "width",
    "updates",
    "batch_size",
    "n_steps",
    "n_epochs",
    "window",
    "torch_threads",
}
"""At their upper limits these are right, but take minutes."""


def assert_no_nan(model):
    for array in model.get_arrays(resumable=True).values():
        assert not any(np.isnan(array[field]).any() for field in array.dtype.names or [...])


def extremes(settings):
    for field in dataclasses.fields(settings):
        kinds = {field.type, *typing.get_args(field.type)}
        if kinds & {int, float} and typing.get_origin(field.type) is not tuple:
            huge, low, high = 1e308 if float in kinds else 10**30, field.metadata["low"], field.metadata["high"]
            values = [-huge if low is None else low, *[1e-320] * (float in kinds)]
            yield from ((field.name, value) for value in values + [high or huge] * (field.name not in JUST_SLOW))


@pytest.mark.slow
@over(ONE_EACH)
def test_an_extreme_setting_works_or_is_refused_by_name(case, tmp_path):
    for name, value in extremes(trainer_class(case.algo).Settings):
        try:
            model = case.new(**{name: value}).learn(case.steps)
        except ValueError as error:
            if name not in str(error) and "buffer_size" not in str(error):
                raise
            continue
        assert_no_nan(model)
        model.save(tmp_path / "m")
        assert load(tmp_path / "m").learn(100).steps_trained > case.steps


class Spoiler:
    """Spoils one thing that an environment returns, once, after a while."""

    def __init__(self, env, place, value):
        super().__init__(env)
        self._place, self._value, self._countdown = place, value, 3 if place == "reset" else 90

    def _spoil(self, returned, place, index):
        self._countdown -= place == self._place
        if self._countdown or place != self._place:
            return returned
        good = returned[index]
        spoilt = {key: one + self._value for key, one in good.items()} if isinstance(good, dict) else good + self._value
        return (*returned[:index], spoilt, *returned[index + 1 :])

    def reset(self, **arguments):
        return self._spoil(self.env.reset(**arguments), "reset", 0)

    def step(self, action):
        return self._spoil(self._spoil(self.env.step(action), "observation", 0), "reward", 1)


class SpoiltEnv(Spoiler, gymnasium.Wrapper):
    pass


class SpoiltGame(Spoiler, BaseParallelWrapper):
    pass


SPOILS = [("reward", np.nan), ("reward", -np.inf), ("reward", 1e300), ("observation", np.nan), ("reset", np.nan)]


@pytest.mark.parametrize(("place", "value"), SPOILS)
@over([case for case in ONE_EACH if case in CASES])
def test_nonsense_from_a_foreign_environment_is_refused_and_spoils_nothing(case, place, value):
    wrapper, inner = (SpoiltGame, make_game) if case.env_id in GAMES else (SpoiltEnv, make)
    model = case.new(wrapper(inner(case.env_id), place, value))
    with pytest.raises(ValueError, match="NaN"):
        model.learn(20_000)
    assert_no_nan(model.learn(case.steps))


@pytest.mark.parametrize("mode", gymnasium.vector.AutoresetMode)
@pytest.mark.parametrize(("place", "value"), SPOILS[::2])
def test_and_so_it_is_from_a_foreign_batch(place, value, mode):
    case = next(case for case in SINGLE if case.algo == "drqn")
    wrappers = [lambda env: SpoiltEnv(env, place, value)]
    model = case.new(
        gymnasium.make_vec(case.env_id, 2, "sync", {"autoreset_mode": mode}, wrappers, **options(case.env_id))
    )
    with pytest.raises(ValueError, match="NaN"):
        model.learn(1000)
    assert_no_nan(model)


def test_a_network_that_overflows_says_so_before_its_weights_are_spoilt():
    env = gymnasium.wrappers.TransformReward(gymnasium.make("CartPole-v1"), lambda _: 1e60)
    model = DRQN("MlpPolicy", env, learning_starts=50, reward_scale=1, seed=0)
    with pytest.raises(ValueError, match="reward_scale"):
        model.learn(200)
    assert_no_nan(model)


def test_an_infinite_float32_reward_is_refused_and_finite_ones_are_not():
    envs = gymnasium.make_vec("CartPole-v1", 2)
    assert RandomAgent(envs).learn(100).episodes_trained > 0
    with pytest.raises(ValueError, match="infinite"):
        RandomAgent(gymnasium.wrappers.vector.TransformReward(envs, lambda rewards: rewards * np.inf)).learn(2)
