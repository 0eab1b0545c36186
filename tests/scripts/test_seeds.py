"""`train --seeds`, and reports on several runs."""

import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from pentathlon.scripts.experiments.run_groups import differences, grouped, overlay
from pentathlon.scripts.experiments.run_report import report_sections
from pentathlon.scripts.experiments.seeds import seed_folders
from pentathlon.trainers import evaluate, load
from pentathlon.trainers.common.estimates import estimate
from tests.support import ROOT, running, wait_until

TRAIN = "train CandyBandit-v0 --algo epsilon-greedy --jobs 1"


def same(one, other):
    one, other = (load(path).get_arrays(True) for path in (one, other))
    return all(one[name].tobytes() == other[name].tobytes() for name in one)


def test_each_seed_gets_the_run_that_it_would_get_alone_and_all_resume(command):
    command(f"{TRAIN} --seeds 3 --seed 9 --steps 100")
    assert command("train CandyBandit-v0 --resume --steps 300 --jobs 1").count("trained for 300 steps") == 3
    assert command("train CandyBandit-v0 --resume --jobs 1").count("already finished") == 3
    runs = seed_folders(Path("runs/CandyBandit-v0-epsilon-greedy"))
    assert [run.name for run in runs] == ["seed-9", "seed-10", "seed-11"]
    command(f"{TRAIN} --seed 10 --steps 300 --out alone")
    assert [same(run, "alone") for run in runs] == [False, True, False]


def test_mistakes_with_seeds_are_named_and_leave_nothing(command):
    assert "epsilon" in command(f"{TRAIN} --seeds 2 --epsilon 7 --out bad", status=2)
    assert not Path("bad").exists()
    command(f"{TRAIN} --seeds 2 --steps 10 --out two")
    assert "keeps its seeds" in command(f"{TRAIN} --seeds 3 --out two --resume", status=2)
    assert "keeps its settings" in command(f"{TRAIN} --epsilon 0.7 --out two --resume", status=2)
    assert "such as two/seed-0" in command("eval two", status=2)


@pytest.mark.slow
def test_ctrl_c_leaves_every_seed_resumable(command, tmp_path):
    with running("train CandyBandit-v0 --seeds 3 --jobs 2 --seconds 100 --out out", tmp_path) as process:
        wait_until(lambda: (tmp_path / "out/seed-1/progress.csv").exists())
        os.killpg(process.pid, signal.SIGINT)
        assert "--resume --out out" in process.communicate(timeout=30)[1]
    assert command("train CandyBandit-v0 --out out --resume --steps 50 --jobs 1").count("for 50 steps") == 3


def test_a_report_groups_runs_by_their_settings_and_takes_intervals_over_seeds(command, tmp_path):
    command(f"{TRAIN} --seeds 2 --epsilon 0.5 --out bold")
    command(f"{TRAIN} --seed 2 --epsilon 0.5 --out one-more")
    command(f"{TRAIN} --seed 2 --epsilon 0.5 --out a-repeat")
    command(f"{TRAIN} --epsilon 0.01 --out _shy")
    folders = [Path(name) for name in ("bold", "_shy", "one-more", "a-repeat")]
    (groups,) = grouped({folder: seed_folders(folder) or [folder] for folder in folders}).values()
    assert {name: len(runs) for name, runs in groups.items()} == {"bold": 3, "_shy": 1}
    assert differences(groups).to_numpy().tolist() == [["epsilon", "0.5", "0.01"]]

    (axes,) = overlay(groups, "CandyBandit-v0", ["regret", "never logged"]).axes
    assert [text.get_text().strip() for text in axes.get_legend().get_texts()] == ["bold", "_shy"]
    assert np.mean(axes.lines[0].get_ydata()[10:]) == pytest.approx(0.5 * 0.515, abs=0.03)

    comparison, *own = report_sections(folders, tmp_path / "scratch")
    table = next(iter(comparison.tables.values())).set_index("Metric")
    returns = [evaluate(load(run), "CandyBandit-v0", 2000)["return"].mean for run in groups["bold"]]
    assert table.loc["return", "bold"].startswith(str(estimate(returns)).partition(" ")[0])
    assert [section.title for section in own] == ["bold: one of its 3 seeds", "_shy"]
    assert "length" not in {*table.index, *next(iter(own[0].tables.values()))["Metric"]}


def test_a_stored_folder_of_seeds_resumes_and_is_reported(command):
    shutil.copytree(ROOT / "tests/scripts/format-2/seeds", "seeds")
    assert command("train CandyBandit-v0 --out seeds --resume --steps 60 --jobs 1").count("for 60 steps") == 2
    command("report seeds")
    assert "one of its 2 seeds" in Path("seeds/report.html").read_text(encoding="utf-8")
