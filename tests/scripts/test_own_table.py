"""A practitioner's whole path, from a CSV file to scores."""

import csv
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np
import pandas as pd
import pytest

import pentathlon
from pentathlon.envs.churn.env import TableBandit
from pentathlon.registry import PROBLEMS
from pentathlon.scripts.reporting import tables
from pentathlon.trainers import LinUCB, load
from pentathlon.trainers.common.estimates import Estimate
from tests.support import ROOT

CASES = ROOT / "tests" / "cases"
TRAIN = "train TableBandit-v0 --data plans.csv --target plan --drop customer --rewards [[2,0,0],[0,2,0],[-1,0,3]]"


def test_training_reports_on_held_out_rows_and_the_model_scores_a_new_file(command):
    shutil.copy(ROOT / "tests" / "plans.csv", ".")
    assert "On the 4 held-out rows" in command(f"{TRAIN} --steps 300 --decisions --out run")
    command(f"{TRAIN} --steps 500 --resume --out run")
    assert pd.read_csv("run/decisions.csv")["step"].tolist() == list(range(1, 501))
    assert pd.read_csv("run/confusion.csv", index_col=0).to_numpy().sum() == 4
    assert "On the 4 held-out rows" in command("eval run --episodes 10")

    new = pd.read_csv("plans.csv").head(4).assign(balance=-5.5)
    new.assign(age=new["age"] + 0.5).to_csv("labelled.csv", index=False)
    assert "On the 4 " in command("eval run --episodes 10 --data labelled.csv")
    new.drop(columns="plan").to_csv("new.csv", index=False, sep=";")
    command("score run new.csv")
    scored = pd.read_csv("new-scored.csv")
    assert scored["best_action"].tolist() == ["basic", "plus", "'=pro", "basic"]
    assert (scored["note"][0], scored["balance"][0]) == ("'=1+1", -5.5)
    for path in ("new-scored.csv", "run/confusion.csv", "run/decisions.csv"):
        cells = [cell for row in csv.reader(Path(path).read_text("utf-8-sig").splitlines()) for cell in row]
        assert not [cell for cell in cells if cell.startswith("=")]
    assert "exists" in command("score run new.csv", status=2)
    new.assign(region="East", age=["30", "", "old", "40"]).to_csv("east.csv", index=False)
    printed = command("score run east.csv")
    assert re.search(r"'East', counts as unknown in 4 .*row 4, age: 'old'.*Scored 3 rows", printed, re.DOTALL)
    assert pd.read_csv("east-scored.csv")["best_action"].isna().tolist() == [False, False, True, False]
    new.assign(age="1,234", spend=5, balance=0).to_csv("vague.csv", index=False)
    assert "set decimal" in command("score run vague.csv", status=2)
    assert "Scored 4 rows" in command("score run vague.csv --decimal comma")
    new.assign(age="old").to_csv("old.csv", index=False)
    assert "no row of old.csv can be read" in command("score run old.csv", status=2)


def reported(output):
    """The number of rows, and the mean reward with its interval."""
    found = re.search(r"On the ([\d,]+) held-out rows.* reward (\S+) \[(\S+), (\S+)\]", output)
    return int(found[1].replace(",", "")), Estimate(*map(float, found.groups()[1:]))


def test_a_rare_payoff_is_found(command):
    shutil.copy(CASES / "rare-payoff.csv", ".")
    line = "train TableBandit-v0 --data rare-payoff.csv --target churn --rewards [[0,-10],[0,90]]"
    assert reported(command(line))[1].mean == 18


@pytest.mark.parametrize("flags", ["--drop cancel_fee,note", "--drop cancel_fee --drop note"])
def test_every_dropped_column_is_dropped(command, flags):
    shutil.copy(CASES / "leak.csv", ".")
    command(f"train TableBandit-v0 --data leak.csv --target churn {flags} --steps 100 --out run")
    assert [column["name"] for column in load("run").encoding["columns"]] == ["age"]


def test_sorting_the_training_file_leaks_nothing(command):
    noise = pd.read_csv(CASES / "noise.csv")
    noise.to_csv("noise.csv", index=False)
    rows, reward = reported(command("train TableBandit-v0 --data noise.csv --target y --steps 5000 --out run"))
    assert reward.low < 0.5 < reward.high
    noise.sort_values("x3").to_csv("noise.csv", index=False)
    assert reported(command("eval run --episodes 10")) == (rows, reward)


def test_rows_that_were_trained_on_are_never_called_held_out(command):
    shutil.copy(CASES / "noise.csv", ".")
    train = "train TableBandit-v0 --data noise.csv --target y --steps 100"
    assert "held-out" not in command(f"{train} --split test --out on-test")
    assert "held-out" in command(f"{train} --out run")
    assert "held-out" not in command("eval run --episodes 10 --split validation")
    assert reported(command("eval run --episodes 10 --data noise.csv")) == reported(command("eval run --episodes 10"))


def judged(model, data):
    options = tables.unseen(model, "TableBandit-v0", model.env_info.recipe.options | {"data": data})
    return tables.confusion_table(model, "TableBandit-v0", options)[0].to_numpy().sum()


@pytest.mark.parametrize("split", ["train", "all"])
def test_another_file_is_judged_only_on_rows_that_were_not_trained_on(split, tmp_path):
    noise = pd.read_csv(CASES / "noise.csv")
    noise[:200].to_csv(path := tmp_path / "first.csv", index=False)
    model = LinUCB("TableBandit-v0", env_kwargs={"data": path, "target": "y", "split": split}, seed=0).learn(10)
    grown = noise.sort_values("x0")
    assert judged(model, grown) == len(noise) - len(model.env_info.env.problem.features)
    assert judged(model, noise[200:]) == len(noise) - 200
    path.unlink()
    if split == "train":
        assert judged(model, grown) == pytest.approx(len(noise) / 5, rel=0.3)
    else:
        with pytest.raises(ValueError, match="gone or has changed"):
            judged(model, grown)


class Signs:
    """Stands in for a model that says "b" where x is positive."""

    ENCODING = {"columns": [{"name": "x"}], "classes": ["a", "b"], "mean": [0], "scale": [1]}
    env_info = SimpleNamespace(recipe=SimpleNamespace(fitted_options={"encoding": ENCODING}))

    def predict(self, features, deterministic):
        return (features[:, 0] > 0).astype(int), None


@pytest.mark.parametrize(("rows", "rare"), [(5, 0.3), (20, 0.05), (60, 0.02), (300, 0.1)])
@pytest.mark.parametrize("rewards", [[[1, 0], [0, 1]], [[0, -10], [0, 90]], [[0, -20], [-500, -370]]])
def test_the_interval_of_the_held_out_reward_covers_the_truth(rows, rare, rewards):
    generator, covered = np.random.default_rng(rows), 0
    right = np.array([[0.9, 0.1], [0.2, 0.8]])  # [class, action]
    truth = [1 - rare, rare] @ (right * rewards).sum(axis=1)
    for _ in range(300):
        labels = (generator.random(rows) < rare).astype(int)
        x = generator.uniform(1, 2, rows) * np.where(generator.random(rows) < right[labels, 1], 1, -1)
        options = {"data": pd.DataFrame({"x": x, "y": np.array(["a", "b"])[labels]}), "target": "y", "rewards": rewards}
        reward = tables.confusion_table(Signs(), "TableBandit-v0", options)[1]
        covered += reward.low <= truth <= reward.high
    assert covered / 300 >= 0.93


def test_a_table_of_many_classes_is_reported_in_a_few_lines():
    names = [f"class {number}" for number in range(1000)]
    text = tables.describe(pd.DataFrame(np.eye(1000, dtype=int), names, names), Estimate(1, 0.9, 1), np.eye(1000), True)
    assert len(text) < 1000


class OwnTable(TableBandit):
    """Has no data file."""


def test_a_subclass_of_a_table_problem_inherits_its_report(command, monkeypatch):
    for table, entry in ((PROBLEMS, OwnTable), (gymnasium.registry, None)):  # So that the registration is undone.
        monkeypatch.setitem(table, "OwnTable-v0", entry)
        del table["OwnTable-v0"]
    pentathlon.register("OwnTable-v0", OwnTable)
    shutil.copy(CASES / "noise.csv", ".")
    train = "train OwnTable-v0 --algo linucb --data noise.csv --target y --steps 100"
    assert re.search(r"On the [\d,]+ rows", command(f"{train} --out all"))
    assert "no row for split='test'" in command("eval all --episodes 10 --data noise.csv", status=2)
    assert "held-out rows" in command(f"{train} --split train --out part")


@pytest.mark.parametrize(("version", "balanced"), [("v0", True), ("v1", False)])
def test_eval_says_which_mean_is_over_balanced_draws(command, version, balanced):
    command(f"train SyntheticChurn-{version} --rows 200 --steps 100 --out run")
    printed = command("eval run --episodes 10")
    assert bool(re.search(r"return: .*above is over balanced draws.*each counted once", printed, re.DOTALL)) == balanced
    assert ("balanced draws" in command(f"eval run --episodes 10 --balanced {not balanced}")) != balanced
