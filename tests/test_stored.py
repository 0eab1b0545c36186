"""What users stored with a release opens, whole, in every later one. The files in `stored/` must never change."""

import json
import shutil
from pathlib import Path

import pytest
from numpy.testing import assert_equal

from pentathlon.scripts.cli import main
from pentathlon.scripts.reporting.plots import read_progress
from pentathlon.trainers import load
from pentathlon.trainers.common import checkpoint
from pentathlon.trainers.common.catalogue import OUR_CLASSES
from tests.stored.make import COMMANDS, behaviour
from tests.support import ROOT

FOLDERS = [ROOT / "tests" / "stored" / f"format-{number}" for number in range(1, checkpoint.FORMAT + 1)]
STORED = {f"{folder.name}/{path.stem}": path for folder in FOLDERS for path in sorted(folder.glob("*.zip"))}


def test_the_current_format_has_a_checkpoint_of_every_trainer():
    assert {path.stem for path in FOLDERS[-1].glob("*.zip")} == set(OUR_CLASSES.values())


def is_migrated(name, array):
    """`test_replay.py` checks the first. Format 1 never resumed a PPO's episodes, though it stored them."""
    return name.startswith("format-1") and ("/replay/" in array or ("ppo" in name and array.startswith("environment")))


@pytest.mark.parametrize("name", STORED)
def test_a_checkpoint_loses_nothing_and_acts_and_trains_as_it_did(name, tmp_path):
    model = load(path := STORED[name])
    model.save(tmp_path / "again")
    stored, again = checkpoint.read(path)[1], checkpoint.read(tmp_path / "again")[1]
    kept = [array for array in stored if not is_migrated(name, array)]
    assert_equal([again[array] for array in kept], [stored[array] for array in kept])
    assert behaviour(model) == json.loads(path.with_name("expected.json").read_bytes())[path.stem]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_run_and_a_search_go_on(folder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "copy"))
    train, tune = (command.split() for command in COMMANDS)
    assert main([*train, "--steps", "300", "--resume"]) == main([*tune, "--trials", "3", "--jobs", "1"]) == 0
    assert read_progress(tmp_path / "copy" / "run")["step"].tolist() == list(range(10, 301, 10))
    assert [line[:12] for line in capsys.readouterr().out.splitlines() if line.startswith("trial")] == ["trial 3 of 3"]


@pytest.mark.parametrize("name", STORED)
def test_a_run_folder_around_any_checkpoint_resumes(name, command):
    manifest = checkpoint.read_manifest(path := STORED[name])
    recipe, steps = manifest.get("env", manifest.get("task"))["recipe"], manifest["counters"]["steps_trained"]
    plan = {"id": recipe["id"], "algo": path.stem, "options": recipe["options"], "steps": steps}
    Path("run").mkdir()
    Path("run/settings.json").write_text(
        json.dumps(plan | {key: manifest[key] for key in ("format", "seed", "settings")})
    )
    shutil.copy(path, "run/model.zip")
    command(f"train {recipe['id']} --out run --resume --steps {steps + 20}")
    assert load("run").steps_trained >= steps + 20


def test_a_run_resumes_though_its_reward_table_has_since_gained_a_field(command):
    manifest, arrays = checkpoint.read(STORED["format-1/drqn"])
    options = manifest["task"]["recipe"]["options"]
    options["rewards"] = {"moved": [0, 0]}
    checkpoint.write("run/model.zip", manifest, arrays)
    Path("run/settings.json").write_text(json.dumps({"id": "Seeker-v0", "algo": "drqn", "options": options}))
    command("train Seeker-v0 --out run --resume --steps 320")
    assert load("run").steps_trained == 320
    assert "keeps its options (rewards)" in command("train Seeker-v0 --out run --resume --rewards sparse", status=2)
