"""Each of our trainers learns as well in other units, behind a normalising wrapper, and in a hundred pieces."""

import functools
from typing import NamedTuple

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces, wrappers
from pettingzoo.utils import BaseParallelWrapper

from pentathlon.envs.contest.matches import match
from pentathlon.envs.contest.players import BayesianPlayer
from pentathlon.registry import GAMES, TRAINERS
from pentathlon.trainers import RandomAgent, evaluate
from pentathlon.trainers.common.catalogue import trainer_class
from pentathlon.trainers.common.estimates import estimate

BOARD = {"size": 6, "n_walls": 3, "max_cycles": 40}


class Case(NamedTuple):
    env_id: str
    steps: int
    options: dict = {}
    settings: dict = {}
    metric: str = "return"
    episodes: int = 1000
    num_envs: int = 1
    seeds: int = 4


BANDIT = Case("CandyBandit-v0", 2000, {"probabilities": [0.2, 0.9, 0.3, 0.1], "payouts": [3, 1, 7, 2]}, seeds=20)
LOPSIDED = {"rows": 2000, "rewards": [[0, -20], [-500, -370]], "balanced": False}
TABLE = Case("SyntheticChurn-v0", 4000, LOPSIDED, metric="regret", seeds=6)
CONTEST = Case("CandyContest-v0", 10_000, {"n_machines": 20, "max_cycles": 300}, {"train_every": 32}, episodes=400)
CASES = {
    **dict.fromkeys(["epsilon-greedy", "ucb", "thompson", "horizon-index", "gradient"], BANDIT),
    "threshold-regression": CONTEST,
    **dict.fromkeys(["linucb", "linear-thompson", "contextual"], TABLE),
    "q-learning": Case("FlapPyBird-v0", 100_000, {"gap": 170, "max_score": 10}, metric="score", episodes=200),
    "drqn": Case("Seeker-v0", 20_000, BOARD, episodes=250, num_envs=32),
    "pqn": Case("Seeker-v0", 128_000, BOARD, episodes=250, num_envs=256),
    "self-play": Case(
        "HideAndSeek-v0",
        5000,
        BOARD,
        {"frozen": ["hider"], "past_share": 0, "train_every": 32, "epsilon_span": 2000, "learning_starts": 300},
        "seeker/return",
        250,
    ),
    "co-learning": Case("LoadBalancing-v0", 3000, {"size": 5, "max_cycles": 1000}, {}, "agent/service_time", 4),
}


class RescaledGame(BaseParallelWrapper):
    """Multiplies the rewards, and maps the observations onto -1 to 1 if asked to."""

    def __init__(self, env, factor=1, normalise=False):
        super().__init__(env)
        self.factor, self.normalise, self.raw = factor, normalise, env.observation_space(env.possible_agents[0])

    def observation_space(self, agent):
        return spaces.Box(-1, 1, self.raw.shape) if self.normalise else self.raw

    def show(self, observations):
        return {name: 2 * one / self.raw.high - 1 if self.normalise else one for name, one in observations.items()}

    def reset(self, seed=None, options=None):
        observations, infos = self.env.reset(seed, options)
        return self.show(observations), infos

    def step(self, actions):
        observations, rewards, *rest = self.env.step(actions)
        return self.show(observations), {name: self.factor * one for name, one in rewards.items()}, *rest


def make(case, variant):
    factor = {"small rewards": 0.01, "large rewards": 100}.get(variant, 1)
    if case.env_id in GAMES:
        return RescaledGame(pettingzoo.make("parallel", case.env_id, **case.options), factor, variant == "normalised")
    if case.num_envs > 1:
        env, kinds = gymnasium.make_vec(case.env_id, case.num_envs, **case.options), wrappers.vector
    else:
        env, kinds = gymnasium.make(case.env_id, **case.options), wrappers
    if variant != "normalised":
        return kinds.TransformReward(env, lambda reward: factor * reward)
    return kinds.NormalizeReward(env if case is BANDIT else kinds.NormalizeObservation(env))


def candy_ahead(model):
    """Of a Bayesian player. Random play is no baseline here, as even an untrained model has the exact posterior."""
    return np.subtract(*match([model, BayesianPlayer(0.75)], CONTEST.episodes, **CONTEST.options).T).mean()


@functools.cache
def results(algo, variant):
    """For each seed: how far the final policy is ahead of random play, on the plain environment's own rewards."""
    case, leads = CASES[algo], []
    for seed in range(500, 500 + case.seeds):
        model = trainer_class(algo)(env=(env := make(case, variant)), seed=seed, **case.settings)
        pieces = 100 if variant == "in pieces" else 1
        for _ in range(pieces):
            model.learn(case.steps // pieces, reset_num_timesteps=False)
        if case is CONTEST:
            leads.append(candy_ahead(model))
            continue
        players = [model, RandomAgent(case.env_id, env_kwargs=case.options)]
        if case.env_id == "HideAndSeek-v0":
            players[0] = {"seeker": model.policy("seeker"), "hider": players[1].policy("hider")}
        judged_on = [case.env_id, case.env_id]
        if case is TABLE and variant == "normalised":  # The model knows only the wrapper's features.
            judged_on[0] = env.env
        ours, chance = (
            evaluate(player, one, case.episodes).episodes[case.metric].mean()
            if not isinstance(one, str)
            else evaluate(player, one, case.episodes, env_kwargs=case.options).episodes[case.metric].mean()
            for player, one in zip(players, judged_on, strict=True)
        )
        leads.append(chance - ours if case.metric in ("regret", "agent/service_time") else ours - chance)
    return np.array(leads)


def test_every_trainer_of_our_own_that_learns_has_a_case():
    assert set(TRAINERS) - set(CASES) == {"random", "ppo", "recurrent-ppo"}


@pytest.mark.parametrize("variant", ["small rewards", "large rewards", "normalised", "in pieces"])
@pytest.mark.parametrize(
    "algo",
    [pytest.param(algo, marks=[pytest.mark.slow] * (case not in (BANDIT, TABLE))) for algo, case in CASES.items()],
)
def test_it_learns_as_well(algo, variant):
    plain, varied = results(algo, "plain"), results(algo, variant)
    assert estimate(plain).low > 0
    assert estimate(varied - plain).high >= -0.01 * plain.mean()
    assert varied.mean() > 0.85 * plain.mean()
