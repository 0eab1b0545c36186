"""What a user of Stable-Baselines3 types, compared with what Stable-Baselines3 itself then does."""

import csv
import functools

import gymnasium
import numpy as np
import pytest
import stable_baselines3
from numpy.testing import assert_equal
from stable_baselines3.common import callbacks, logger
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack, VecNormalize

from pentathlon.envs import sb3
from pentathlon.trainers import QLearning, RandomAgent, Totals, evaluate, load
from pentathlon.trainers.common.catalogue import trainer_class
from tests.support import Opaque, make, make_game
from tests.trainers.test_contract import BASELINES, CASES, SINGLE, over, stored


class Countdown(gymnasium.Env):
    """Whatever the actions, its episodes are in turn terminated after 3 steps and truncated after 4."""

    observation_space, action_space = gymnasium.spaces.Box(0, 9, (1,)), gymnasium.spaces.Discrete(2)
    length = 4

    def reset(self, *, seed=None, options=None):
        self.time, self.length = 0, 7 - self.length
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.time += 1
        ends = self.time == self.length
        outcome = float(self.time), ends and self.length == 3, ends and self.length == 4
        return np.full(1, self.time, np.float32), *outcome, {"action": int(action)}


class Spy(callbacks.BaseCallback):
    def __init__(self):
        super().__init__()
        self.events = []

    def _on_rollout_start(self):
        self.events.append("start")

    def _on_rollout_end(self):
        self.events.append("end")

    def _on_step(self):
        infos = [dict(info) for info in self.locals["infos"]]
        assert [info.pop("action") for info in infos] == self.locals["actions"].tolist()
        for info in infos:
            info["episode"] = [info["episode"][key] for key in "rl"] if "episode" in info else None
        self.events.append([self.num_timesteps, infos, *(self.locals[key].copy() for key in ("new_obs", "dones"))])
        self.events.append(self.locals["rewards"].copy())
        return True


class InRollouts(QLearning):
    @property
    def rollout_steps(self):
        return 5 * self.env_info.num_envs


def countdowns(kind, copies=2):
    if kind == "VecEnv":
        return make_vec_env(Countdown, copies)
    return Countdown() if kind == "single" else gymnasium.vector.SyncVectorEnv([Countdown] * 2, autoreset_mode=kind)


def real_ppo(copies=2, **more):
    return stable_baselines3.PPO("MlpPolicy", countdowns("VecEnv", copies), n_steps=5, batch_size=5, n_epochs=1, **more)


def our_ppo(env, **more):
    return trainer_class("ppo")(env, n_steps=5, n_epochs=1, masks=False, **more)


def rows_of(folder):
    with (folder / "progress.csv").open() as file:
        return list(csv.DictReader(file))


def logged_steps(learn, folder, real, ours):
    """The steps at which SB3's model and ours write a row."""
    real.set_logger(logger.configure(str(folder / "real"), ["csv"]))
    learn(real), learn(ours(log_dir=folder))
    real.logger.close()
    return [int(row["time/total_timesteps"]) for row in rows_of(folder / "real")], [
        int(row["step"]) for row in rows_of(folder)
    ]


@pytest.mark.parametrize("ours", [InRollouts, our_ppo])
@pytest.mark.parametrize("kind", ["single", "SameStep", "Disabled", "VecEnv"])
def test_a_callback_sees_what_it_would_in_sb3(kind, ours):
    spies = Spy(), Spy()
    real_ppo(1 if kind == "single" else 2).learn(20, spies[0])
    ours(countdowns(kind)).learn(20, spies[1])
    assert_equal(spies[1].events, spies[0].events)


@over(CASES)
def test_being_watched_changes_nothing_and_shows_every_episode(case, tmp_path):
    returns, totals = [], Totals()

    def note(seen, _):
        returns.extend(info["episode"]["l"] for info in seen["infos"] if "episode" in info)

    watched = case.new().learn(case.steps, [note, totals])
    assert sum(returns) == totals.sums["length"] > 0
    assert_equal(stored(watched, tmp_path / "m"), stored(case.new().learn(case.steps), tmp_path / "m"))


def test_episodes_are_counted_for_each_copy():
    stop = functools.partial(callbacks.StopTrainingOnMaxEpisodes, 3)
    expected = real_ppo().learn(1000, stop()).num_timesteps
    assert QLearning(countdowns("VecEnv")).learn(1000, stop()).num_timesteps == expected == 20
    assert RandomAgent(make_game("HideAndSeek-v0")).learn(1000, stop()).episodes_trained == 3


@pytest.mark.parametrize(
    "arguments",
    [lambda: {"log_interval": 2}, lambda: {"log_interval": None, "callback": callbacks.LogEveryNTimesteps(6)}],
)
@pytest.mark.parametrize("has_rollouts", [True, False])
def test_rows_are_logged_when_sb3_logs_them(arguments, has_rollouts, tmp_path):
    if has_rollouts:
        real, ours = real_ppo(), functools.partial(InRollouts, countdowns("VecEnv"))
    else:
        real = stable_baselines3.DQN("MlpPolicy", Countdown(), buffer_size=99)
        ours = functools.partial(QLearning, Countdown())
    expected, steps = logged_steps(lambda model: model.learn(40, **arguments()), tmp_path, real, ours)
    assert steps == expected != []


@pytest.mark.filterwarnings("ignore:Training and eval env are not of the same type")
@pytest.mark.parametrize("reset", [True, False])
def test_evaluations_go_on_across_two_calls(reset, tmp_path):
    timesteps = []
    for model in real_ppo(), QLearning(countdowns("VecEnv"), log_dir=tmp_path):
        judge = callbacks.EvalCallback(Monitor(Countdown()), eval_freq=4, n_eval_episodes=2, log_path=str(tmp_path))
        model.learn(20, judge).learn(20, judge, reset_num_timesteps=reset)
        timesteps.append(judge.evaluations_timesteps)
    assert timesteps[0] == timesteps[1]
    rows = rows_of(tmp_path)
    assert [int(row["step"]) for row in rows if row["eval/mean_reward"]] == [8, 16, 24, 32, 40]
    assert np.diff([int(row["step"]) for row in rows]).min() >= 0


def test_tensorboard_runs_are_numbered_as_in_sb3(tmp_path):
    for name, new in ("real", real_ppo), ("ours", functools.partial(QLearning, Countdown())):
        model = new(tensorboard_log=str(tmp_path / name))
        model.learn(10, tb_log_name="a").learn(10, tb_log_name="a", reset_num_timesteps=False)
        model.learn(10, tb_log_name="a").learn(10, tb_log_name="b")
        assert sorted(path.name for path in (tmp_path / name).iterdir()) == ["a_1", "a_2", "b_1"]


def test_verbose_prints_the_metrics(capsys):
    model = QLearning(Countdown()).learn(14)
    assert capsys.readouterr().out == ""
    model.verbose = 1
    model.learn(14, log_interval=2)
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert [line for line in lines if line[:1] in (["step"], ["return"])] == [
        *(["step", "21"], ["return", "8"]),
        *(["step", "28"], ["return", "8"]),
    ]


@over(SINGLE)
def test_set_env_is_a_save_and_a_load(case, tmp_path):
    model = case.new().learn(case.steps)
    model.save(tmp_path / "m")
    with pytest.raises(ValueError, match="the model needs"):
        model.set_env(Countdown())
    loaded = load(tmp_path / "m", env=Opaque(make(case.env_id))).learn(case.steps)
    model.set_env(Opaque(make(case.env_id)))
    assert_equal(stored(model.learn(case.steps), tmp_path / "m"), stored(loaded, tmp_path / "m"))


@over(CASES + BASELINES)
def test_parameters_move_between_models(case, tmp_path):
    source = case.new().learn(case.steps)
    source.abandon_episodes()
    source.save(tmp_path / "m")
    parameters = source.get_parameters()
    learned = [name for name in parameters if not name.startswith("draws/")]  # Those note a table's rows in training.
    for given, steps in (parameters, case.steps), (tmp_path / "m", 0):
        model = case.new(seed=1).learn(steps)
        model.set_parameters(given)
        assert_equal(*([arrays[name] for name in learned] for arrays in (model.get_parameters(), parameters)))
        model.learn(case.steps)
    before = model.get_parameters()
    with pytest.raises(ValueError, match="is missing"):
        model.set_parameters({})
    assert_equal(model.get_parameters(), before)
    model.abandon_episodes()
    before = model.get_parameters()
    model.set_parameters({}, exact_match=False)
    assert_equal(model.get_parameters(), before)


def test_our_vec_env_trains_as_its_native_batch(tmp_path):
    env = sb3.make_vec_env("FlapPyBird-v0", 4)
    model = QLearning(env, seed=0).learn(2000)
    twin = QLearning(gymnasium.make_vec("FlapPyBird-v0", 4, autoreset_mode="Disabled"), seed=0).learn(2000)
    assert model.get_env() is env
    assert_equal(stored(model, tmp_path / "m"), stored(twin, tmp_path / "m"))
    assert_equal(*(evaluate(model, one, 8).episodes for one in (env, twin.get_env())))


def test_vec_wrappers_are_played_and_the_monitors_return_is_reported():
    env = VecNormalize(VecFrameStack(sb3.make_vec_env("Seeker-v0", 2, max_cycles=9), 2))
    model = RandomAgent(env, seed=0).learn(100, totals := Totals())
    assert model.get_vec_normalize_env() is env
    assert env.obs_rms.count > 100
    bare = RandomAgent(sb3.make_vec_env("Seeker-v0", 2, max_cycles=9), seed=0)
    bare.learn(100, expected := Totals())
    assert totals.sums == pytest.approx(expected.sums)
    with pytest.raises(ValueError, match="behind VecNormalize"):
        evaluate(model, "Seeker-v0")

    model = RandomAgent(VecNormalize(countdowns("VecEnv")))
    theirs = evaluate_policy(model, VecNormalize(countdowns("VecEnv")), 6, return_episode_rewards=True)
    ours = evaluate(model, VecNormalize(countdowns("VecEnv")), 6).episodes
    assert (ours["return"].tolist(), ours["length"].tolist()) == theirs


@pytest.mark.slow
def test_copies_in_other_processes_learn_as_those_in_this_one():
    learned = []
    for kind in (None, SubprocVecEnv):
        env = make_vec_env(functools.partial(gymnasium.make, "Blackjack-v1"), 2, vec_env_cls=kind)
        learned.append(QLearning(env, seed=0, alpha=0.1, alpha_end=0.01).learn(500).get_parameters())
        env.close()
    assert_equal(*learned)
