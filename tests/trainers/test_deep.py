import gymnasium
import numpy as np
import pettingzoo
import pytest
import torch
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_equal
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

from pentathlon.envs.hide_and_seek.script import ScriptedPolicy
from pentathlon.trainers import DRQN, SelfPlay, StopAfter, evaluate, pretrained
from pentathlon.trainers.deep.weights import weights

SMALL = {"encoder": 16, "head": 16, "buffer_size": 5000, "learning_rate": 0.01, "epsilon_predict": 0}
QUICK = SMALL | {"learning_starts": 200, "target_every": 200, "epsilon_span": 2000}
ROLLOUT = {"n_envs": 4, "n_steps": 16, "width": 8}


class Recall(gymnasium.Env):
    """Shows a cue, then three blanks, and pays for the last action if it names the cue."""

    observation_space, action_space = spaces.Discrete(3), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.age = int(self.np_random.integers(2)), 0
        return self.cue, {}

    def step(self, action):
        self.age += 1
        return 2, float(self.age == 4 and action == self.cue), self.age == 4, False, {}


def recalled(policy, **settings):
    model = DRQN(policy, gymnasium.vector.SyncVectorEnv([Recall] * 8), seed=0, **QUICK | settings).learn(4000)
    return evaluate(model, Recall(), 100)["return"].mean


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"window": 4},
        {"prioritized": True, "double_q": False, "duelling": False, "sequence_length": 2, "burn_in": 2},
    ],
)
def test_memory_solves_a_task_that_needs_it(settings):
    assert recalled("MlpLstmPolicy", lstm=16, **settings) == 1


def test_without_memory_that_task_is_a_coin_toss():
    assert recalled("MlpPolicy") < 0.65


def test_a_time_limit_is_not_learned_as_an_ending():
    class Forever(Recall):
        def step(self, action):
            return 2, 1.0, False, False, {}

    env = gymnasium.wrappers.TimeLimit(Forever(), 2)
    model = DRQN("MlpPolicy", env, seed=0, gamma=0.5, reward_scale=1, **QUICK).learn(2500)
    values = model.learners[""].online(torch.eye(3)[None]).detach()
    assert_allclose(values, 1 / (1 - 0.5), atol=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["MlpLstmPolicy", "MlpPolicy"])
def test_it_learns_cartpole(policy):
    assert evaluate(DRQN(policy, "CartPole-v1", seed=0).learn(60_000), "CartPole-v1", 10)["return"].mean > 195


def test_it_learns_to_seek():
    assert evaluate(DRQN("MlpLstmPolicy", "Seeker-v0", seed=0).learn(80_000), "Seeker-v0", 250)["return"].mean > 60


def test_stable_baselines_evaluation_equals_a_loop_that_carries_the_state():
    model, env = pretrained("Seeker-v0"), gymnasium.make("Seeker-v0")
    venv = DummyVecEnv([lambda: Monitor(gymnasium.make("Seeker-v0"))])
    venv.seed(7)

    def returns(remembers):
        for episode in range(6):
            observation, state, total, over = env.reset(seed=None if episode else 7)[0], None, 0, False
            while not over:
                action, state = model.predict(observation, state if remembers else None, deterministic=True)
                observation, reward, *endings, _ = env.step(action)
                total, over = total + reward, any(endings)
            yield total

    assert (
        evaluate_policy(model, venv, 6, return_episode_rewards=True)[0] == list(returns(True)) != list(returns(False))
    )


def test_the_original_recipe_updates_by_episodes():
    model = SelfPlay("HideAndSeek-v0", env_kwargs={"max_cycles": 9}, preset="original", seed=0, lstm=4, batch_size=2)
    model.learn(10**6, StopAfter(episodes=3))
    assert [learner.updates.item() for learner in model.learners.values()] == [30, 30]
    assert model.statistics()["epsilon"] == pytest.approx(0.9985**3)
    assert model.settings.epsilon(2500) == 0.05


def test_a_frozen_role_does_not_learn_and_snapshots_are_not_learned_from():
    model = SelfPlay("HideAndSeek-v0", seed=0, **QUICK, n_envs=4, frozen=["hider"], past_share=0.5, snapshot_every=100)
    before = {role: np.copy(weights(model.policy(role).network)["head.bias"]) for role in ("seeker", "hider")}
    model.learn(1000)
    assert_equal(weights(model.policy("hider_0").network)["head.bias"], before["hider"])
    assert (weights(model.policy("seeker_0").network)["head.bias"] != before["seeker"]).any()
    assert (model.learners["seeker"].replay.rings.cursors > 0).tolist() == [False, True, True, True]


def test_with_one_environment_snapshots_play_a_share_of_the_episodes():
    settings = QUICK | {"n_envs": 1, "past_share": 0.5, "learning_starts": 10**6}
    model = SelfPlay("HideAndSeek-v0", env_kwargs={"max_cycles": 1}, seed=0, **settings).learn(600)
    for learner in model.learners.values():  # An episode of one step takes two slots.
        assert learner.replay.rings.cursors[0] / 2 == pytest.approx(600 * 0.75, abs=40)


class Guess(pettingzoo.ParallelEnv):
    """Each role names the number that it is shown, and the roles' spaces differ."""

    metadata, possible_agents = {}, ["low", "high_0", "high_1"]

    def observation_space(self, agent):
        return spaces.Box(0, 1, (2 if agent == "low" else 3,))

    def action_space(self, agent):
        return spaces.Discrete(2 if agent == "low" else 3)

    def reset(self, seed=None, options=None):
        self.generator = self.generator if seed is None else np.random.default_rng(seed)
        self.agents = list(self.possible_agents)
        self.seen = {
            agent: self.generator.permutation(np.eye(self.action_space(agent).n, dtype="f")[0]) for agent in self.agents
        }
        return self.seen, {}

    def step(self, actions):
        self.agents = []
        rewards = {agent: self.seen[agent][action] for agent, action in actions.items()}
        return self.seen, rewards, dict.fromkeys(actions, True), dict.fromkeys(actions, False), {}


def test_self_play_trains_someone_elses_game():
    result = evaluate(SelfPlay(Guess(), seed=0, **QUICK).learn(1000), Guess(), 30)
    assert (result["low/return"].mean, result["high/return"].mean) == (1, 1)


def test_the_shipped_players_beat_the_script():
    def steps(seeker, hider):
        return evaluate({"seeker": seeker, "hider": hider}, "HideAndSeek-v0", 250)["length"]

    seeker, hider = ScriptedPolicy("seeker", seed=0), ScriptedPolicy("hider", seed=0)
    scripts = steps(seeker, hider)
    assert steps(pretrained("Seeker-v0"), hider).high < scripts.low
    assert steps(seeker, pretrained("Hider-v0")).low > scripts.high
