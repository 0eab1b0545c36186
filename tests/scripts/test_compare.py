"""`compare`, and the book's figures that the bandit study draws with it."""

from functools import partial

import gymnasium
import numpy as np
import pandas as pd
import pytest

from pentathlon.scripts.bench.bandits import compare
from pentathlon.scripts.bench.publishing import read_results
from pentathlon.scripts.bench.studies import bandit_testbed
from pentathlon.trainers import UCB, EpsilonGreedy, GradientBandit, RandomAgent, ThompsonSampling
from pentathlon.trainers.common.estimates import estimate
from tests.support import ROOT


class InTurn:
    def __init__(self, env, seed):
        self.env = env

    def learn(self, steps):
        self.env.reset()
        for step in range(steps):
            self.env.step(step % self.env.action_space.n)


def test_a_users_own_agent_gets_the_figures_worked_by_hand():
    curves, runs, figure = compare([InTurn], steps=4, runs=2, seed=7, env_kwargs={"means": [1, 3, -2], "noise": 0})
    assert curves[["step", "reward", "regret", "optimal"]].to_numpy().T.tolist() == [
        [1, 2, 3, 4],
        [1, 3, -2, 1],
        [2, 2, 7, 9],
        [0, 1, 0, 0],
    ]
    assert runs.to_dict("records") == [
        {"agent": "InTurn", "seed": seed, "reward": 0.75, "regret": 9, "optimal": 0.25} for seed in (7, 8)
    ]
    assert [axes.lines[0].get_ydata()[-1] for axes in figure.axes] == [1, 9, 0]


@pytest.mark.parametrize(
    "make", [partial(EpsilonGreedy, step_size=0.1), UCB, ThompsonSampling, GradientBandit, RandomAgent]
)
def test_the_compiled_runs_equal_those_of_new_models_stepped_from_python(make):
    curves, runs, _ = compare({"fast": make, "slow": lambda env, seed: make(env, seed=seed)}, steps=100, runs=4)
    fast, slow = (rows.drop(columns="agent").to_numpy() for _, rows in curves.groupby("agent"))
    assert fast.tolist() == slow.tolist()
    regret = estimate(runs["regret"][:4])
    assert curves.loc[99, ["regret", "regret_error"]].tolist() == pytest.approx(
        [regret.mean, regret.high - regret.mean]
    )


def test_on_someone_elses_environment_what_it_does_not_report_is_left_out():
    curves, runs, figure = compare([UCB, partial(UCB, c=1)], "CartPole-v1", steps=50, runs=2)
    assert (list(curves), len(figure.axes)) == (["agent", "step", "reward", "reward_error"], 1)
    assert runs["agent"].tolist() == ["UCB", "UCB", "UCB, c=1", "UCB, c=1"]


@pytest.mark.parametrize(
    ("agents", "arguments", "message"),
    [
        ([], {}, "agents must list"),
        (UCB, {}, "agents must list"),
        (["ucb"], {}, "agents must list"),
        ([UCB, UCB], {}, "same name"),
        ([UCB], {"runs": 0}, "runs"),
        ([UCB], {"env": "HideAndSeek-v0"}, "single Gymnasium environment"),
        ([UCB], {"env": gymnasium.Env(), "env_kwargs": {"arms": 2}}, "env_kwargs"),
    ],
)
def test_mistakes_are_named(agents, arguments, message):
    with pytest.raises(ValueError, match=message):
        compare(agents, **arguments)


def assert_as_in_the_book(rows):
    curves, sweep = (rows[rows["kind"] == kind].set_index("algorithm") for kind in ("curves", "sweep"))
    optimal, reward = curves["last_optimal"].str[0], curves["mean_reward"].str[0]
    assert optimal["ε-greedy, epsilon=0.1"] == pytest.approx(80, abs=3)
    assert optimal["ε-greedy, epsilon=0"] == pytest.approx(35, abs=3)
    assert optimal["optimistic greedy, initial_value=5"] > optimal["ε-greedy in steps of 0.1, epsilon=0.1"] + 5
    assert reward["UCB, c=2"] > reward["ε-greedy, epsilon=0.1"] + 0.05
    assert (np.diff(optimal[bandit_testbed.FIGURES["2.5"][0]]) < -5).all()
    peaks = sweep["mean_reward"].str[0].groupby(sweep["method"]).max().sort_values()
    assert list(peaks.index) == ["ε-greedy", "gradient", "optimistic greedy", "UCB"]


def test_the_published_figures_agree_with_the_book():
    assert_as_in_the_book(pd.DataFrame(read_results(ROOT / "docs/results/bandit.json.gz").rows))


@pytest.mark.slow
def test_new_runs_agree_with_the_book():
    cells = [cell for cell in bandit_testbed.cells(quick=False) if cell.labels["part"] == "textbook"]
    assert_as_in_the_book(pd.DataFrame(cell.labels | cell.run(1, **cell.arguments) for cell in cells))
