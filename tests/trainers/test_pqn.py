"""`PQN`, what it shares with `DRQN` in masks and schedules, and self-play's best responses."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_equal

from pentathlon.envs.hide_and_seek.script import ScriptedPolicy
from pentathlon.trainers import DRQN, PQN, CheckpointError, SelfPlay, evaluate, load, pretrained
from pentathlon.trainers.common import checkpoint
from pentathlon.trainers.deep.rollout_learner import Steps, lambda_returns
from tests.trainers.test_deep import QUICK, Guess, Recall
from tests.trainers.test_deep_settings import learned
from tests.trainers.toys import Clock, Clocks

SMALL = {"net_arch": [16, 16], "learning_rate": 0.005, "epsilon_span": 2000}


def copies(make, count=32):
    return gymnasium.vector.SyncVectorEnv([make] * count, autoreset_mode="SameStep")


def values_of(model, obs):
    policy = model.learners[""].policy
    states = policy.new_states(len(obs))
    return policy.network.step(policy.inputs.encode(np.array(obs), states), states[:, :-1])[0]


def test_lambda_returns_worked_by_hand():
    """Player 0 goes on throughout. Player 1 terminates, and then is cut off. Player 2's second action is random."""
    rewards, best = np.tile([[1.0], [2.0], [4.0]], 3), np.tile(np.float32([[0], [8], [16]]), 3)
    final, over, at_random = np.zeros((3, 3), "f"), *np.zeros((2, 3, 3), bool)
    final[2], final[1, 1], over[:2, 1], at_random[1, 2] = 32, 12, True, True
    steps = Steps(np.zeros((3, 3), int), rewards, best, final, at_random, over, np.ones((3, 3), bool))
    last = 2 * 4 + 32 / 2
    middle = 2 * 2 + (0.25 * last + 0.75 * 16) / 2
    expected = [[2 + (0.25 * middle + 0.75 * 8) / 2, 2, 2 + 8 / 2], [middle, 2 * 2 + 12 / 2, middle], [last] * 3]
    assert_equal(lambda_returns(steps, 2.0, 0.5, 0.25), expected)


def test_only_memory_solves_a_task_that_needs_it():
    def recalled(policy):
        return evaluate(PQN(policy, copies(Recall), seed=0, **SMALL).learn(12_000), Recall(), 200)["return"].mean

    assert recalled("MlpRnnPolicy") == 1
    assert recalled("MlpPolicy") < 0.62


class Forever(gymnasium.Env):
    """Action 1 pays 1, and action 0 nothing."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def __init__(self):
        self.taken = []

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        self.taken.append(action)
        return 0, float(action), False, False, {}


@pytest.mark.parametrize(("widening", "gap"), [(0, 1), (0.5, 2)])
@pytest.mark.parametrize("cutoff", [None, 3])
def test_the_values_are_those_of_the_best_policy_though_play_is_random_and_cut_off(widening, gap, cutoff):
    env = copies(lambda: Forever() if cutoff else gymnasium.wrappers.TimeLimit(Forever(), 2), 1)
    settings = {"gamma": 0.5, "reward_scale": 1, "epsilon_end": 1, "gap_widening": widening, "n_steps": 4}
    model = PQN(env=env.envs[0], seed=0, episode_cutoff=cutoff, **SMALL | settings).learn(9000)
    assert_allclose(values_of(model, [[0]]), [[2 - gap, 2]], atol=0.05)
    assert model.episodes_trained == 9000 // (cutoff or 2)


@pytest.mark.parametrize(("longest", "share"), [(1, 1 / 2), (2, 1 / 3), (4, 6 / 25)])
def test_random_actions_are_held(longest, share):
    """They last 1 + 1/2 + ... + 1/longest steps on average, and every other one differs from the last."""
    PQN(env=(env := Forever()), seed=0, epsilon_end=1, epsilon_repeat=longest, n_steps=4096).learn(8000)
    assert np.mean(np.diff(env.taken) != 0) == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize("masks", ["observation", "method", "info"])
@pytest.mark.parametrize(("trainer", "settings"), [(PQN, SMALL | {"n_steps": 2}), (DRQN, QUICK)])
def test_masks_are_obeyed_in_acting(trainer, settings, masks):
    model = trainer(env=Clock(masks), seed=0, **settings).learn(2000)
    assert evaluate(model, Clock(masks), 3, deterministic=True)["return"].mean == 2 + 2 + 1 + 2


class Door(gymnasium.Env):
    """Two steps, which look alike. Action 1 pays 1, but is illegal on the second, which only action 0 leads to."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {"action_mask": np.ones(2, np.int8)}

    def step(self, action):
        return 0, float(action), bool(action), not action, {"action_mask": np.int8([1, 0])}


@pytest.mark.parametrize(
    ("trainer", "settings"), [(PQN, SMALL | {"n_steps": 2, "gap_widening": 0}), (DRQN, QUICK | {"train_every": 4})]
)
def test_masks_are_obeyed_in_targets(trainer, settings):
    model = trainer("MlpPolicy", Door(), seed=0, gamma=0.5, reward_scale=1, epsilon_end=1, **settings).learn(3000)
    assert_allclose(values_of(model, [[0]]), [[0, 1]], atol=0.1)  # With the illegal action, the first would be 0.5.


@pytest.mark.parametrize("learner", [PQN, lambda env, **more: SelfPlay(env, learner="pqn", **more)])
def test_it_trains_other_peoples_games(learner):
    result = evaluate(learner(env=Guess(), seed=0, n_steps=2, **SMALL).learn(1500), Guess(), 30, deterministic=True)
    assert (result["low/return"].mean, result["high/return"].mean) == (1, 1)
    model = learner(env=Clocks(), seed=0, n_steps=2, **SMALL).learn(1500)
    assert evaluate(model, Clocks(), 2, deterministic=True)["clock/return"].mean == 7


def test_the_unit_of_the_observations_hardly_matters():
    def returns(factor):
        env = gymnasium.make_vec("CartPole-v1", 32)
        space = {"single_observation_space": spaces.Box(-np.inf, np.inf, (4,))}
        env = gymnasium.wrappers.vector.TransformObservation(env, lambda obs: factor * (obs + 3), **space)
        return evaluate(PQN(env=env, seed=0).learn(30_000), env, 32)["return"].mean

    assert min(returns(1e-4), returns(1e4)) > 150


@pytest.mark.parametrize(("trainer", "settings"), [(PQN, {"n_steps": 1}), (DRQN, QUICK)])
def test_a_function_gives_the_learning_rate_and_is_passed_again(trainer, settings, tmp_path):
    asked = []
    model = trainer(env=Recall(), seed=0, **settings | {"learning_rate": lambda left: asked.append(left) or 0.0})
    model.learn(640).save(tmp_path / "m")
    assert asked == sorted(asked, reverse=True)
    assert (asked[0] > 0.6, asked[-1]) == (True, 0)
    assert evaluate(load(tmp_path / "m"), Recall(), 1)["length"].mean == 4
    with pytest.raises(ValueError, match="pass learning_rate="):
        load(tmp_path / "m", env=Recall()).learn(640)
    assert (learned(load(tmp_path / "m", env=Recall(), learning_rate=0.01).learn(640)) != learned(model)).any()


def test_a_hundred_pieces_equal_one():
    whole, pieces = (PQN(env="Seeker-v1", seed=0, n_envs=8, learning_rate_half_life=500) for _ in range(2))
    for _ in range(100):
        pieces.learn(24)
    assert_equal(learned(pieces), learned(whole.learn(2400)))


def test_a_rollout_with_an_action_out_of_range_is_refused(tmp_path):
    PQN(env="Seeker-v1", n_envs=32).learn(64).save(tmp_path / "m")
    manifest, arrays = checkpoint.read(tmp_path / "m")
    checkpoint.write(tmp_path / "m", manifest, arrays | {"model/role_0/rollout/actions": np.full((2, 32), 8)})
    with pytest.raises(CheckpointError, match="action out of range"):
        load(tmp_path / "m")


@pytest.mark.parametrize(
    ("env_id", "given", "learner", "n_envs"),
    [
        ("HideAndSeek-v0", {}, "drqn", 128),
        ("HideAndSeek-v0", {"learner": "pqn"}, "pqn", 256),
        ("HideAndSeek-v1", {}, "pqn", 256),
        ("HideAndSeek-v1", {"learner": "drqn"}, "drqn", 128),
    ],
)
def test_each_learner_of_self_play_gets_its_own_tuned_settings(env_id, given, learner, n_envs, command):
    flags = "".join(f" --{name} {value}" for name, value in given.items())
    command(f"train {env_id}{flags} --steps 300 --max-cycles 5 --out run")
    assert (settings := SelfPlay(env_id, **given).settings) == load("run").settings
    assert (settings.learner, settings.n_envs, settings.encode_radar) == (learner, n_envs, True)


def test_a_best_response_exploits_a_frozen_player_and_then_joins_its_opponents(tmp_path):
    board = {"size": 5, "n_walls": 2, "max_cycles": 30}
    model = SelfPlay("HideAndSeek-v1", env_kwargs=board, seed=0, n_envs=64, snapshot_every=640, net_arch=[32])

    def steps_to_capture(seeker):
        return evaluate({"seeker": seeker, "hider": model.policy("hider")}, "HideAndSeek-v1", 250, env_kwargs=board)

    before, response = learned(model), model.best_response("seeker", 100_000)
    assert_equal(learned(model), before)
    assert steps_to_capture(response)["length"].high < steps_to_capture(model.policy("seeker"))["length"].low
    model.add_opponent("seeker", response)
    model.save(tmp_path / "m")
    model, has_played = load(tmp_path / "m"), []
    for _ in range(12):
        playing = model.learn(640)._pools["seeker"].policy.network
        has_played.append(torch.equal(playing.values.weight, response.network.values.weight))
    assert set(has_played) == {False, True}
    with pytest.raises(ValueError, match="same network"):
        model.add_opponent("seeker", pretrained("Seeker-v0"))


def test_it_learns_to_seek():
    assert evaluate(PQN(env="Seeker-v0", seed=0).learn(150_000), "Seeker-v0", 250)["return"].mean > 78


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env_id", "steps", "metric", "low", "high"),
    [
        ("CartPole-v1", 100_000, "return", 400, 500),
        ("Seeker-v1", 2_000_000, "length", 0, 27),
        ("FlapPyBird-v1", 7_000_000, "score", 30, 1000),
        ("LoadBalancing-v1", 10_000, "agent/service_time", 0, 23),
    ],
)
def test_the_defaults_learn(env_id, steps, metric, low, high):
    episodes = {"Seeker-v1": 1000, "LoadBalancing-v1": 1}.get(env_id, 20)
    assert low < evaluate(PQN(env=env_id, seed=0).learn(steps), env_id, episodes)[metric].mean <= high


def test_the_players_that_ship_for_v1_beat_those_for_v0():
    def steps(seeker, hider):
        return evaluate({"seeker": seeker, "hider": hider}, "HideAndSeek-v1", 500)["length"]

    seeker, hider, pair = ScriptedPolicy("seeker"), ScriptedPolicy("hider"), pretrained("HideAndSeek-v1")
    old_seeker, old_hider = pretrained("Seeker-v0"), pretrained("Hider-v0")
    assert steps(pretrained("Seeker-v1"), hider).high < steps(old_seeker, hider).low
    assert steps(seeker, pretrained("Hider-v1")).low > steps(seeker, old_hider).high
    assert steps(pair.policy("seeker"), old_hider).high < steps(old_seeker, pair.policy("hider")).low
