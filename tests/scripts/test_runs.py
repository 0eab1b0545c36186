"""What a command is asked for is done or refused, and no run is lost to another."""

import contextlib
import json
import os
import shutil
from pathlib import Path

import pytest
from numpy.testing import assert_equal

from pentathlon.trainers import load
from tests.support import ROOT, python, running, wait_until

PLANS = f"train TableBandit-v0 --data {ROOT / 'tests' / 'plans.csv'} --target plan --steps 50"


@pytest.mark.parametrize("flags", ["--drop customer --drop note", "--drop customer,note", "--drop=note,customer"])
def test_a_list_may_be_given_by_commas_or_by_repeating_its_flag(command, flags):
    command(f"{PLANS} {flags} --out run")
    assert [column["name"] for column in load("run").encoding["columns"]] == ["age", "region", "spend"]


def test_and_so_may_a_list_of_numbers(command):
    command("train CandyBandit-v0 --probabilities 0.1,0.2 --probabilities 0.3 --steps 10 --out run")
    assert load("run").get_env().unwrapped.problem.config.probabilities == (0.1, 0.2, 0.3)


@pytest.mark.parametrize(
    ("spelling", "env_id"),
    [
        ("FlapPyBird", "FlapPyBird-v1"),
        ("SyntheticChurn", "SyntheticChurn-v1"),
        ("pentathlon:CandyBandit-v0", "CandyBandit-v0"),
    ],
)
def test_every_spelling_of_an_id_gets_its_defaults(command, spelling, env_id):
    for name, out in ((spelling, "one"), (env_id, "other")):
        command(f"train {name} --steps 100 --out {out}")
    assert Path("one/settings.json").read_text() == Path("other/settings.json").read_text()
    command(f"train {spelling} --steps 200 --out other --resume")


def test_a_preset_is_not_lost_under_a_settings_file(command):
    command("train FlapPyBird-v0 --steps 100 --out run")
    assert "disagree" in command("train FlapPyBird-v0 --settings run/settings.json --preset plain", status=2)
    Path("few.json").write_text('{"settings": {"alpha": 0.7}}')
    command("train FlapPyBird-v0 --settings few.json --preset plain --steps 100 --out plain")
    assert load("plain").settings.update == "sweep"


@pytest.mark.parametrize(
    ("key", "value"), [("settings", {"epsilon": 0.9}), ("options", {"payouts": [2] * 6}), ("seed", 5), ("algo", "ucb")]
)
def test_an_edit_to_a_runs_settings_is_not_ignored(command, key, value):
    command("train CandyBandit-v0 --algo epsilon-greedy --steps 100 --out run")
    path = Path("run/settings.json")
    plan = json.loads(path.read_text())
    path.write_text(edited := json.dumps(plan | {key: plan[key] | value if isinstance(value, dict) else value}))
    assert "undo the edit" in command("train CandyBandit-v0 --steps 200 --out run --resume", status=2)
    assert path.read_text() == edited
    path.write_text(json.dumps(plan | {"steps": 150}))
    assert "Trained for 150 steps" in command("train CandyBandit-v0 --out run --resume")


def test_the_same_command_resumes_though_the_trainer_filled_settings_in(command):
    line = "train FlapPyBird-v0 --bin-high 150,none,none,none --out run"
    command(f"{line} --steps 100")
    assert "Trained for 200 steps" in command(f"{line} --steps 200 --resume")


@pytest.mark.parametrize("env_id", ["FlapPyBird-v0", "Seeker-v0 --n-envs 2 --buffer-size 500", "FrozenLake-v1"])
def test_a_time_limit_is_kept_by_resume_and_eval(command, env_id):
    command(f"train {env_id} --env.max_episode_steps 1 --steps 50 --out run")
    command(f"train {env_id} --env.max_episode_steps 1 --steps 100 --out run --resume")
    assert load("run").episodes_trained == 100
    assert "length: 1 [1, 1]" in command("eval run --episodes 5")


def test_a_copied_checkpoint_of_a_foreign_id_keeps_its_options(command):
    command("train FrozenLake-v1 --env.is_slippery false --steps 10000 --out lake")
    shutil.copy("lake/model.zip", "copy.zip")
    assert "return: 1 [1, 1]" in command("eval copy.zip")


def test_someone_elses_game_trains_resumes_and_is_evaluated(command):
    line = "train classic/rps_v2 --env.max_cycles 4 --algo random"
    command(f"{line} --steps 20")
    command(f"{line} --steps 40 --resume")
    assert "length: 4 [4, 4]" in command("eval runs/classic-rps-v2-random --episodes 3")
    assert "length: 2 [2, 2]" in command("eval runs/classic-rps-v2-random --episodes 3 --max-steps 2")


def test_eval_says_how_the_model_plays_and_can_be_told(command):
    usual, greedy = (command(f"eval Seeker-v0 --episodes 20 {flag}") for flag in ("", "--deterministic"))
    assert ("stochastic actions" in usual, "deterministic actions" in greedy) == (True, True)
    assert usual.splitlines()[1:] != greedy.splitlines()[1:]


def test_resume_takes_the_latest_run_of_any_algorithm(command):
    for seed in range(3):
        command(f"train CandyBandit-v0 --algo ucb --steps 10 --seed {seed}")
    shutil.rmtree("runs/CandyBandit-v0-ucb-2")
    assert command("train CandyBandit-v0 --resume --steps 20").strip().endswith("ucb-3")


def test_runs_that_start_together_get_a_folder_each_and_cannot_be_joined(command, tmp_path):
    with contextlib.ExitStack() as stack:
        for seed in range(2):
            stack.enter_context(running(f"train CandyBandit-v0 --seconds 200 --seed {seed}", tmp_path))
        wait_until(lambda: len(list(tmp_path.glob("runs/*/model.zip"))) == 2, seconds=100)
        assert sorted(load(folder).seed for folder in tmp_path.glob("runs/*")) == [0, 1]
        assert "in use" in command("train CandyBandit-v0 --resume --steps 10", status=2)
    command("train CandyBandit-v0 --resume --steps 10")  # A kill leaves no lock in force.


def test_a_refused_resume_changes_no_file(command):
    rows = (ROOT / "tests" / "plans.csv").read_text(encoding="utf-8").splitlines(keepends=True)
    Path("plans.csv").write_text("".join(rows), encoding="utf-8")
    line = "train TableBandit-v0 --data plans.csv --target plan --drop customer --out run"
    command(f"{line} --steps 200")
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    Path("plans.csv").write_text("".join(rows[:-12]), encoding="utf-8")
    assert "data have changed" in command(f"{line} --steps 400 --resume", status=2)
    assert_equal({path: path.read_bytes() for path in Path("run").iterdir()}, before)


def test_a_pipe_that_takes_only_ascii_does_not_fail_a_run(tmp_path):
    arguments = f"{PLANS.replace('--target plan', '--target region')} --drop customer".split()
    code = f"from pentathlon.scripts.cli import main; assert main({arguments}) == 0"
    assert "rich West" in python(code, tmp_path, PYTHONIOENCODING="ascii")


@pytest.mark.parametrize(("system", "word"), [("posix", "'my runs/a&b'"), ("nt", '"my runs/a&b"')])
def test_a_suggested_command_is_quoted_for_the_systems_shell(system, word, monkeypatch):
    from pentathlon.scripts.experiments.folders import quoted

    with monkeypatch.context() as patch:
        patch.setattr(os, "name", system)
        words = quoted("my runs/a&b"), quoted("runs/plain-1")
    assert words == (word, "runs/plain-1")
