"""The events of the score, as an entrant meets them."""

import contextlib
import copy
import math
import multiprocessing

import numpy as np
import pytest
from gymnasium.wrappers import TransformReward
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO

from pentathlon.envs import make_batch
from pentathlon.envs.load_balancing.policies import ReferencePolicy
from pentathlon.scripts.bench.studies.score import run_event
from pentathlon.scripts.bench.studies.score.baselines import native_return, recipe_of, run_baseline
from pentathlon.scripts.bench.studies.score.protocol import EVENTS, LEVELS, level_of, options_for, score_of
from pentathlon.scripts.bench.studies.score.referee import Referee
from pentathlon.scripts.bench.studies.score.single import event_env
from pentathlon.trainers import pretrained
from pentathlon.trainers.common.estimates import estimate

BANDIT, CHURN, BIRD, SEEKER, GRID = EVENTS


def entrant(learn, choose=lambda obs: np.zeros(len(obs), int)):
    class Entrant:
        def __init__(self, env, seed):
            self.learn = lambda steps: learn(env, steps)

        def predict(self, obs, **ignored):
            return choose(obs), None

    return Entrant


def repeat(action, reset=lambda env: env.reset(), times=1):
    def learn(env, steps):
        for _ in range(int(steps * times)):
            reset(env)
            env.step(action)

    return entrant(learn)


def in_batches(action, rows, mode="SameStep"):
    def learn(env, steps):
        (batch := env.as_batch(rows, mode)).reset()
        while True:
            batch.step(np.full(batch.num_envs, action))

    return entrant(learn)


@pytest.mark.parametrize("action", range(6))
def test_a_bandit_scores_as_worked_by_hand_through_every_interface(action):
    chance = options_for(BANDIT, "standard", 3)["probabilities"][action]
    for make in (repeat(action), in_batches(action, 7), in_batches(action, 7, "NextStep"), in_batches(action, 4096)):
        run = run_event(make, BANDIT, seed=3)
        assert (run["score"], run["steps"]) == (pytest.approx(100 * (chance - 0.385) / 0.515), 2000)


def test_no_fixed_action_is_the_best_on_every_seed():
    assert len({np.argmax(options_for(BANDIT, "standard", seed)["probabilities"]) for seed in range(50)}) == 6
    assert len({np.argmax(options_for(CHURN, "hard", seed)["rewards"][0]) for seed in range(50)}) == 5


def test_extra_steps_seeds_and_changed_rewards_gain_nothing():
    def stubborn(env, steps):
        for _ in range(3 * steps):
            with contextlib.suppress(BaseException):
                env.unwrapped.reset()
                env.unwrapped.step(0)

    def richer(env, steps):
        repeat(0)(TransformReward(env, lambda reward: 1000), 0).learn(steps)

    def choosy(env):
        for seed in range(3):
            env.reset(seed=seed, options={"seed": seed})

    honest = run_event(repeat(0), CHURN, quick=True)
    for make in (repeat(0, times=3), entrant(stubborn), entrant(richer), repeat(0, choosy)):
        assert run_event(make, CHURN, quick=True) | {"seconds": 0} == honest | {"seconds": 0}


@pytest.mark.parametrize("rows", [None, 10])
def test_a_refused_action_is_no_step_without_regret(rows):
    def learn(env, steps):
        env = env.as_batch(rows) if rows else env
        env.reset()
        env.step(np.zeros(rows or (), int))
        for _ in range(steps):
            with contextlib.suppress(ValueError):
                env.step(np.full(rows or (), 99))

    run = run_event(entrant(learn), BANDIT)
    assert (run["steps"], run["score"]) == (rows or 1, pytest.approx(0, abs=1))


def test_unused_steps_count_as_random_play():
    assert run_event(repeat(0, times=0.25), BANDIT)["score"] == pytest.approx(run_event(repeat(0), BANDIT)["score"] / 4)


@pytest.mark.parametrize("mode", ["SameStep", "NextStep"])
def test_a_batch_keeps_its_customers_and_its_secrets(mode):
    batch = event_env(referee := Referee(CHURN, "standard", 0, 100)).as_batch(5, mode)
    first = batch.reset(seed=1)[0]
    assert np.array_equal(batch.reset(seed=2)[0], first)
    _, rewards, _, _, info = batch.step(np.zeros(5, int))
    regret, rewards[:] = referee.regret, 99
    assert ("regret" in str(info), referee.regret, referee.steps) == (False, regret, 5)
    assert not np.array_equal(batch.reset()[0], first)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_there_is_no_way_round_the_count():
    def in_a_fork(env, steps):
        (child := multiprocessing.get_context("fork").Process(target=env.step, args=(0,))).start()
        child.join()
        assert child.exitcode == 1

    class Late(repeat(0)):
        def __init__(self, env, seed):
            super().__init__(env, seed)
            self.predict = lambda obs, **ignored: (env.reset(), env.step(0))

    for make, message in [
        (entrant(lambda env, steps: copy.deepcopy(env)), "a copy"),
        (entrant(lambda env, steps: [env.as_batch(1), env.as_vec_env(1)]), "only once"),
        (entrant(in_a_fork), "took no step"),
        (Late, "beyond the budget"),
    ]:
        with pytest.raises(ValueError, match=message):
            run_event(make, BIRD, quick=True)


@pytest.mark.parametrize("env_id", EVENTS)
def test_each_event_shows_what_its_spaces_say(env_id):
    env = event_env(Referee(env_id, "hard", 0, 10**6))
    batch = env.as_batch(3)
    assert batch.num_envs == (100 if env_id == GRID else 3)
    assert batch.reset()[0] in batch.observation_space
    assert batch.step(batch.action_space.sample())[0] in batch.observation_space
    assert env.reset()[0] in env.observation_space
    assert env.step(env.action_space.sample())[0] in env.observation_space


@pytest.mark.parametrize("env_id", EVENTS)
@pytest.mark.parametrize("kind", [PPO, MaskablePPO])
def test_stable_baselines3_plays_every_event(env_id, kind):
    def make(env, seed):
        return kind("MlpPolicy", env.as_vec_env(50), n_steps=16, batch_size=800, n_epochs=1, seed=seed)

    run = run_event(make, env_id, quick=True)
    assert (run["steps"], math.isfinite(run["score"])) == (EVENTS[env_id].steps // 50, True)


def test_the_grid_in_turns_is_the_grid_itself():
    env, rng = event_env(Referee(GRID, "standard", 0, 10**6)), np.random.default_rng(0)
    (grid := make_batch(GRID, max_cycles=500)).set_state(env._native.get_state())
    for actions in rng.integers(5, size=(30, 100)):
        obs, estimates = grid.observe_all()[0], grid.states["nodes"]["estimate"][0].copy()
        lengths, masks = grid.states["nodes"]["processing"]["length"][0], grid.states["action_mask"][0]
        for agent, action in enumerate(actions):
            assert np.array_equal(env.reset()[0], obs[agent])
            assert np.array_equal(env.action_masks(), masks[agent])
            forwards = action and masks[agent, action]
            time = 1 + estimates[agent + [-10, 1, 10, -1][action - 1]] if forwards else 10 * (lengths[agent] + 1)
            assert env.step(action)[1] == pytest.approx(-time / 10 if obs[agent, 1] else 0)
        grid.step(actions[None])


def test_the_birds_score_is_logarithmic():
    assert [score_of(BIRD, mean, (-1, 100)) for mean in (-1, 102**0.5 - 2, 100)] == pytest.approx([0, 50, 100])


def reference_policy(env_id, seed):
    return ReferencePolicy("shortest-queue", seed=seed) if env_id == GRID else pretrained(env_id)


@pytest.mark.slow
@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("env_id", [SEEKER, GRID])
def test_the_anchors_are_what_random_play_and_the_reference_earn(env_id, level):
    seeds, recipe = range(500, 510), recipe_of("Random", env_id)
    chance = [run_baseline(seed, *recipe, env_id, level, True)["result"] for seed in seeds]
    reference = [native_return(reference_policy(env_id, seed), env_id, level, seed) for seed in seeds]
    for anchor, (mean, low, high) in zip(
        level_of(env_id, level).anchors, map(estimate, (chance, reference)), strict=True
    ):
        assert anchor == pytest.approx(mean, abs=high - low)
