"""What users stored with a release opens, whole, in every later one. The files in `stored/` must never change."""

import json
import shutil

import pytest
from numpy.testing import assert_equal

from pentathlon.registry import TRAINERS
from pentathlon.scripts.cli import main
from pentathlon.scripts.reporting.plots import read_progress
from pentathlon.trainers import load
from pentathlon.trainers.common import checkpoint
from tests.stored.make import COMMANDS, behaviour
from tests.support import ROOT

FORMAT_1 = ROOT / "tests" / "stored" / "format-1"
EXPECTED = json.loads((FORMAT_1 / "expected.json").read_bytes())


def test_the_current_format_has_a_checkpoint_of_every_trainer():
    assert {path.stem for path in FORMAT_1.with_name(f"format-{checkpoint.FORMAT}").glob("*.zip")} == set(TRAINERS)


@pytest.mark.parametrize("algo", EXPECTED)
def test_a_checkpoint_loses_nothing_and_acts_and_trains_as_it_did(algo, tmp_path):
    model = load(FORMAT_1 / algo)
    model.save(tmp_path / "again")
    stored, again = checkpoint.read(FORMAT_1 / algo)[1], checkpoint.read(tmp_path / "again")[1]
    assert_equal({name: again[name] for name in stored}, stored)
    assert behaviour(model) == EXPECTED[algo]


def test_a_run_and_a_search_go_on(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(FORMAT_1, tmp_path / "copy"))
    train, tune = (command.split() for command in COMMANDS)
    assert main([*train, "--steps", "300", "--resume"]) == main([*tune, "--trials", "3", "--jobs", "1"]) == 0
    assert read_progress(tmp_path / "copy" / "run")["step"].tolist() == list(range(10, 301, 10))
    assert [line[:12] for line in capsys.readouterr().out.splitlines() if line.startswith("trial")] == ["trial 3 of 3"]
