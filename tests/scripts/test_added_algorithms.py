"""Users' own algorithms in a study."""

from functools import partial

import pytest
from stable_baselines3 import PPO

from pentathlon.scripts.bench import bench
from pentathlon.trainers import CoLearning, LinUCB, RandomAgent, ThompsonSampling


@pytest.fixture
def run(tmp_path):
    return partial(bench, quick=True, jobs=1, out=tmp_path)


@pytest.mark.parametrize(
    ("name", "make", "only", "ours", "metric"),
    [
        ("bandit", ThompsonSampling, ["machines=0"], "Thompson", "curve"),
        ("churn", LinUCB, ["part=synthetic"], "LinUCB (the default)", "regrets"),
        pytest.param(
            "load-balancing",
            CoLearning,
            ["part=learning", "pattern=center"],
            "1 supervisor",
            "areas",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_one_of_ours_entered_as_a_strangers_gets_its_own_numbers(run, name, make, only, ours, metric):
    rows, failures, report = run(name, {"mine": make}, only=only)
    assert failures == []
    assert rows[rows["algorithm"] == "mine"][metric].tolist() == rows[rows["algorithm"] == ours][metric].tolist() != []
    assert "<td>mine</td>" in report.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["flappy", "hide-and-seek"])
def test_an_algorithm_that_rounds_its_budget_up_is_stopped_at_it(run, name):
    make = partial(PPO, "MlpPolicy", n_steps=384, n_epochs=1)
    rows, failures, _ = run(name, {"SB3": make}, only=["algorithm=SB3"])
    assert failures == []
    assert {str(steps) for steps in rows["steps"]} <= {"2000", "[200.0, 400.0]"}


class Lazy(RandomAgent):
    def learn(self, total_timesteps):
        return super().learn(total_timesteps // 2)


def test_a_changed_algorithm_is_run_anew_and_its_failures_are_reported(run):
    run = partial(run, "bandit", only=["machines=0"])
    assert "mine" in set(run({"mine": RandomAgent}).rows["algorithm"])
    assert run({"mine": Lazy}, resume_added=True).failures == []
    rows, failures, report = run({"mine": Lazy})
    assert ("Thompson" in set(rows["algorithm"]), "mine" in set(rows["algorithm"]), len(failures)) == (True, False, 10)
    assert "took only 1,000 steps" in report.read_text(encoding="utf-8")


@pytest.mark.parametrize(("name", "add"), [("bandit", "Thompson"), ("all", "mine"), ("speed", "mine")])
def test_a_taken_name_or_an_unfit_study_is_refused(run, name, add):
    with pytest.raises(ValueError, match=r"does not use|all|speed"):
        run(name, {add: RandomAgent})
