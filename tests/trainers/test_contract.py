"""What every trainer promises. A new trainer must add a case here, or the first test fails."""

import _thread
import copy
import csv
import random
import zipfile
from typing import NamedTuple

import gymnasium
import numpy as np
import pytest
import torch
from numpy.testing import assert_equal
from stable_baselines3.common import callbacks as sb3_callbacks
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

from pentathlon.registry import GAMES, TRAINERS
from pentathlon.trainers import Callback, SaveEvery, StopAfter, Totals, evaluate, load
from pentathlon.trainers.common import checkpoint
from pentathlon.trainers.common.catalogue import trainer_class
from tests.support import GAME_IDS, PROBLEM_IDS, Opaque, make, make_game, options

TINY_NETWORK = {"encoder": 8, "lstm": 8, "head": 8, "buffer_size": 400, "batch_size": 4, "sequence_length": 3}
TINY = TINY_NETWORK | {"learning_starts": 20, "train_every": 24, "target_every": 70, "prioritized": True}
TINY_PQN = {"net_arch": [8, 8], "memory": 6, "n_envs": 4, "n_steps": 3, "epsilon_repeat": 9}
TINY_REGRESSION = {"train_every": 16, "batch_size": 8, "buffer_size": 50}


class Case(NamedTuple):
    algo: str
    env_id: str
    settings: dict = {}
    steps: int = 333

    def new(self, env=None, seed=0, **more):
        made = {"env": self.env_id, "env_kwargs": options(self.env_id)} if env is None else {"env": env}
        settings = {name: value for name, value in self.settings.items() if env is None or name != "n_envs"}
        return trainer_class(self.algo)(**made, seed=seed, **settings | more)


CASES = [
    Case("random", "CandyBandit-v0"),
    Case("random", "HideAndSeek-v0"),
    Case("epsilon-greedy", "CandyBandit-v0", {"decay": 0.9}),
    Case("ucb", "CandyBandit-v0", {"index": "kl"}),
    Case("thompson", "CandyBandit-v0"),
    Case("horizon-index", "CandyBandit-v0", {"horizon": 666}),
    Case("gradient", "GaussianBandit-v0"),
    Case("threshold-regression", "CandyContest-v0", TINY_REGRESSION | {"n_envs": 3, "snapshot_every": 50}),
    Case("linucb", "TableBandit-v0"),
    Case("linear-thompson", "SyntheticChurn-v0"),
    Case("contextual", "SyntheticChurn-v0", {"update_freq": 20, "batch_size": 30}),
    Case("contextual", "SyntheticChurn-v0", {"oracle": "neural", "provider": "sample", "replay_freq": 250}),
    Case("contextual", "TableBandit-v0", {"oracle": "tree", "policy": "epsilon_greedy"}),
    Case("q-learning", "FlapPyBird-v0", {"epsilon": 0.01, "restart_every": 120, "resume_steps": 50}, 5000),
    Case("drqn", "Seeker-v0", TINY | {"n_envs": 4}),
    Case("pqn", "Seeker-v1", TINY_PQN),
    Case("pqn", "FlapPyBird-v1", {"net_arch": [8], "n_envs": 4, "n_steps": 2, "gap_widening": 0.5}),
    Case("pqn", "LoadBalancing-v1", {"net_arch": [8], "episode_cutoff": 7}),
    Case("self-play", "HideAndSeek-v1", TINY_PQN | {"past_share": 0.5, "snapshot_every": 50}),
    Case("self-play", "HideAndSeek-v0", TINY | {"n_envs": 4, "past_share": 0.5, "snapshot_every": 50}),
    Case("self-play", "HideAndSeek-v0", TINY | {"n_envs": 1, "past_share": 0.9, "snapshot_every": 50}),
    Case("co-learning", "LoadBalancing-v0", {"window": 7, "noise": 0.1, "compression": 3}),
]
BASELINES = [Case(algo, "Seeker-v0", {"n_envs": 2, "n_steps": 16, "width": 8}, 64) for algo in ("ppo", "recurrent-ppo")]
SINGLE = [case for case in CASES if case.env_id not in GAMES]
COMPILED = [case for case in SINGLE if case.algo not in ("drqn", "pqn")]


def over(cases):
    return pytest.mark.parametrize("case", cases, ids=[f"{case.algo}-{case.env_id}" for case in cases])


def stored(model, path, only=""):
    model.save(path)
    return {
        name: array.tolist() if array.dtype.names else array
        for name, array in checkpoint.read(path)[1].items()
        if name.startswith(only)
    }


def test_every_trainer_has_a_case():
    assert {case.algo for case in CASES + BASELINES} == set(TRAINERS)


@over(CASES)
def test_a_seed_fixes_the_run_and_no_global_generator_is_touched(case, tmp_path):
    def global_states():
        return random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()  # noqa: NPY002

    before = global_states()
    first, again, other = (stored(case.new(seed=seed).learn(case.steps), tmp_path / "m") for seed in (1, 1, 2))
    assert_equal(first, again)
    with pytest.raises(AssertionError):
        assert_equal(first, other)
    assert_equal(before, global_states())


@over(CASES)
def test_saving_loading_and_evaluating_in_between_change_nothing(case, tmp_path):
    half = case.new().learn(case.steps)
    half.save(tmp_path / "half")
    resumed = load(tmp_path / "half").learn(case.steps, reset_num_timesteps=False)
    whole = case.new().learn(2 * case.steps)
    assert_equal(stored(resumed, tmp_path / "m"), stored(whole, tmp_path / "m"))
    assert (resumed.num_timesteps, resumed.episodes_trained) == (whole.num_timesteps, whole.episodes_trained)
    assert {name.rpartition(".")[2] for name in zipfile.ZipFile(tmp_path / "half.zip").namelist()} == {"json", "npy"}

    half.get_env().reset(seed=99)
    assert_equal(stored(half.learn(case.steps), tmp_path / "m"), stored(whole, tmp_path / "m"))
    assert half.num_timesteps < half.steps_trained == whole.steps_trained


@pytest.mark.parametrize("wrapped", [False, True])
@over(SINGLE)
def test_a_deep_copy_trains_on_as_the_original_does(case, wrapped, tmp_path):
    model = case.new(Opaque(make(case.env_id)) if wrapped else None).learn(case.steps)
    twin = copy.deepcopy(model)
    assert_equal(*(stored(one.learn(case.steps), tmp_path / "m") for one in (twin, model)))


@over(COMPILED)
def test_the_compiled_loop_equals_stepping_from_python(case, tmp_path):
    totals = [Totals(), Totals()]
    fast = case.new(make(case.env_id)).learn(case.steps, totals[0])
    slow = case.new(Opaque(make(case.env_id))).learn(case.steps, totals[1])
    assert (fast.env_info.compiles, slow.env_info.compiles) == (True, False)
    learned = stored(slow, tmp_path / "m", "model/")
    assert_equal({name: stored(fast, tmp_path / "m")[name] for name in learned}, learned)
    assert totals[0].sums == pytest.approx(totals[1].sums)
    expected = evaluate(fast, make(case.env_id), 9, max_steps=80).episodes
    assert_equal(evaluate(slow, Opaque(make(case.env_id)), 9, max_steps=80).episodes, expected)


@over(SINGLE)
def test_a_wrapper_is_never_bypassed(case):
    totals = Totals()
    case.new(gymnasium.wrappers.TransformReward(make(case.env_id), lambda _: 7.0)).learn(case.steps, totals)
    assert totals.sums["return"] == 7 * totals.sums["length"] > 0


@pytest.mark.parametrize("mode", gymnasium.vector.AutoresetMode)
@over([case for case in SINGLE if case.algo in ("thompson", "contextual", "drqn", "pqn")])
def test_a_batch_in_any_mode_gives_only_real_steps(case, mode):
    env = gymnasium.make_vec(
        case.env_id,
        3,
        "sync",
        {"autoreset_mode": mode},
        [lambda one: gymnasium.wrappers.TransformReward(one, lambda _: 1.0)],
        **options(case.env_id),
    )
    totals = Totals()
    model = case.new(env).learn(case.steps, totals)
    assert totals.sums["return"] == totals.sums["length"] == model.steps_trained - model.rollout.lengths.sum()
    if case.algo == "thompson":
        assert set(model.means[model.pulls > 0]) == {1}


@over(SINGLE + BASELINES)
def test_predict_takes_one_observation_or_many_and_survives_a_save(case, tmp_path):
    model = case.new().learn(case.steps)
    model.save(tmp_path / "m", resumable=False)
    model.observation_space.seed(0)
    observations = np.array([model.observation_space.sample() for _ in range(5)])
    actions, _ = model.predict(observations, deterministic=True)
    assert actions.shape == (5,)
    assert_equal(type(model).load(tmp_path / "m").predict(observations, deterministic=True)[0], actions)
    action, _ = model.predict(observations[0], deterministic=True)
    assert np.shape(action) == ()
    assert action in model.action_space
    assert case.algo == "random" or action == actions[0]
    for bad in (np.zeros((2, 3, 5, 7)), np.full(model.observation_space.shape, np.nan)):
        with pytest.raises(ValueError, match="observation"):
            model.predict(bad)


@over([case for case in CASES if case.env_id in GAMES])
def test_a_games_trainer_speaks_in_dictionaries_and_trains_through_them(case):
    env = make_game(case.env_id)
    model = case.new(env).learn(case.steps)
    observations = env.reset(seed=0)[0]
    actions, _ = model.predict(observations)
    assert list(actions) == env.agents
    env.step(actions)
    assert model.policy(env.agents[0]).predict(observations[env.agents[0]])[0] in env.action_space(env.agents[0])


@pytest.mark.parametrize("env_id", PROBLEM_IDS + GAME_IDS)
def test_the_random_agent_plays_everything(env_id):
    model = Case("random", env_id).new(make_game(env_id) if env_id in GAMES else Opaque(make(env_id)))
    assert model.learn(200).episodes_trained > 0


@over(CASES + BASELINES)
def test_ctrl_c_stops_training_and_leaves_it_resumable(case, tmp_path):
    class Press(Callback):
        def on_step(self, model):
            _thread.interrupt_main()

    model = case.new()
    with pytest.raises(KeyboardInterrupt):
        model.learn(10**12, Press(every=10))
    assert 10 <= model.steps_trained <= 64
    model.learn(case.steps - model.steps_trained)
    if case in CASES:
        assert_equal(stored(model, tmp_path / "m"), stored(case.new().learn(case.steps), tmp_path / "m"))


@over(CASES + BASELINES)
def test_logs_hold_the_episodes_that_were_played(case, tmp_path):
    totals = Totals()
    model = case.new(log_dir=tmp_path, log_every=50).learn(case.steps, totals, progress_bar=True)
    with (tmp_path / "progress.csv").open() as file:
        rows = list(csv.DictReader(file))
    episodes = np.diff([int(row["episodes"]) for row in rows], prepend=0)
    assert int(rows[-1]["step"]) == model.steps_trained
    assert episodes @ [float(row.get("length") or 0) for row in rows] == pytest.approx(totals.sums["length"])
    with pytest.raises(FileExistsError, match="another run"):
        case.new(log_dir=tmp_path).learn(10)


@pytest.mark.filterwarnings("ignore:Training and eval env are not of the same type")
@over(SINGLE)
def test_stable_baselines_tools_work(case, tmp_path):
    step_by_step = {"rewind": 0} if case.algo == "q-learning" else {}
    model, judge = case.new(make(case.env_id), **step_by_step), Monitor(make(case.env_id))
    judging = sb3_callbacks.EvalCallback(judge, eval_freq=50, n_eval_episodes=2, best_model_save_path=str(tmp_path))
    model.learn(100, sb3_callbacks.CallbackList([judging, sb3_callbacks.CheckpointCallback(40, str(tmp_path))]))
    saved = {path.stem: load(path).num_timesteps for path in tmp_path.iterdir()}
    assert saved.pop("best_model") in (50, 100)
    assert saved == {"rl_model_40_steps": 40, "rl_model_80_steps": 80}
    assert len(evaluate_policy(model, judge, 3, return_episode_rewards=True)[0]) == 3
    before = model.episodes_trained
    assert model.learn(10**6, sb3_callbacks.StopTrainingOnMaxEpisodes(2)).episodes_trained == before + 2


def test_our_callbacks_keep_their_appointments(tmp_path):
    model = CASES[0].new(tensorboard_log=tmp_path / "board")
    model.learn(10**9, [SaveEvery(tmp_path / "at_{step}", 30_000), StopAfter(episodes=70_001)])
    assert model.steps_trained == 70_001
    assert sorted(path.name for path in tmp_path.glob("*.zip")) == ["at_30000.zip", "at_60000.zip"]
    assert b"regret" in next((tmp_path / "board").iterdir()).read_bytes()


@over([case for case in SINGLE if case.algo in ("thompson", "drqn", "pqn")])
def test_a_foreign_environment_is_passed_again(case, tmp_path):
    model = case.new(Opaque(make(case.env_id))).learn(50)
    model.save(tmp_path / "m")
    with pytest.raises(ValueError, match="pass env="):
        load(tmp_path / "m").learn(1)
    with pytest.raises(ValueError, match="the model needs"):
        load(tmp_path / "m", env="Acrobot-v1")
    assert load(tmp_path / "m", env=Opaque(make(case.env_id))).learn(10).steps_trained == 60


@over([case for case in SINGLE + BASELINES if case.env_id == "Seeker-v0"])
def test_a_network_works_on_one_thread_and_gives_the_others_back(case):
    model, before, used = case.new(), torch.get_num_threads(), set()
    torch.set_num_threads(2)
    with torch.nn.modules.module.register_module_forward_hook(lambda *_: used.add(torch.get_num_threads())):
        model.learn(case.steps).predict(model.observation_space.sample())
    after = torch.get_num_threads()
    torch.set_num_threads(before)
    assert (used, after) == ({1}, 2)
