"""Abuse. Each case ends in a right result or a clear error, and nothing that was saved earlier is lost."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_equal

from pentathlon.envs import make_batch
from pentathlon.registry import TRAINERS
from pentathlon.trainers import ThompsonSampling, load
from pentathlon.trainers.common import checkpoint
from tests.stored.make import MODELS
from tests.support import ROOT, python, running, wait_until

FLAP = "import gymnasium; e = gymnasium.make('pentathlon:FlapPyBird-v0'); e.reset(seed=0); print(e.step(1)[0])"
CHURN = "train SyntheticChurn-v0 --rows 200 --decisions --steps 3000"


def crash(code, cwd):
    return subprocess.run([sys.executable, "-c", code], cwd=cwd, capture_output=True, text=True, timeout=300)


def test_a_kill_in_the_middle_of_a_save_keeps_the_earlier_file(tmp_path):
    ThompsonSampling("CandyBandit-v0", seed=0).learn(100).save(tmp_path / "model")
    code = """
import os
import numpy
from pentathlon.trainers import load
numpy.lib.format.write_array = lambda *_, **__: os.kill(os.getpid(), 9)
load("model").learn(100).save("model")
"""
    assert crash(code, tmp_path).returncode == -signal.SIGKILL
    load(tmp_path / "model").learn(50).save(tmp_path / "model")
    assert load(tmp_path / "model").steps_trained == 150


def assert_same_run(one, other):
    assert_equal(*(checkpoint.read(folder)[1] for folder in (one, other)))
    assert Path(one, "decisions.csv").read_bytes() == Path(other, "decisions.csv").read_bytes()
    assert pd.read_csv(Path(one, "progress.csv"))["step"].diff().min() > 0


@pytest.mark.parametrize("earlier_steps", [0, 500])
def test_a_run_that_fills_the_disk_says_so_and_resumes_to_the_same_end(command, tmp_path, earlier_steps):
    command(f"{CHURN} --out whole")
    if earlier_steps:
        command(f"{CHURN} --steps {earlier_steps} --out broken")
    arguments = f"{CHURN} --out broken{' --resume' * bool(earlier_steps)}".split()
    code = f"""
import resource
from pentathlon.scripts.cli import main
resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))  # A write then stops part of the way, and fails.
raise SystemExit(main({arguments}))
"""
    done = crash(code, tmp_path)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (2, "pentathlon: [Errno 27] File too large")
    assert Path("broken/decisions.csv").read_text().endswith("\n")
    assert load("broken").steps_trained == earlier_steps
    command(f"{CHURN} --out broken --resume")
    assert_same_run("broken", "whole")


def test_an_install_that_cannot_be_written_to_and_has_no_cache_works(tmp_path):
    package = shutil.copytree(ROOT / "core", tmp_path / "pentathlon", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(ROOT / "envs", package / "envs", ignore=shutil.ignore_patterns("__pycache__"))
    for folder in [package, *filter(Path.is_dir, package.rglob("*"))]:
        (folder / "__pycache__").touch()  # A file in a folder's place stops even root, which permissions do not.
    before, nowhere = sorted(tmp_path.rglob("*")), str(package / "__pycache__" / "home")
    variables = {"HOME": nowhere, "XDG_CACHE_HOME": nowhere, "PENTATHLON_CACHE": "", "PYTHONPATH": str(tmp_path)}
    printed = python(f"{FLAP}; import pentathlon.envs as m; print(m.__file__)", tmp_path, **variables)
    assert printed.splitlines() == [python(FLAP), str(package / "envs" / "__init__.py")]
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.slow
def test_eight_processes_compile_at_once(tmp_path):
    code = "from pentathlon.trainers import QLearning; print(QLearning('FlapPyBird-v0', seed=0).learn(9999).n_states)"
    with ThreadPoolExecutor(8) as pool:
        printed = set(pool.map(lambda _: python(code, PENTATHLON_CACHE=str(tmp_path)), range(8)))
    cached = {path: path.stat().st_mtime_ns for path in (tmp_path / "kernels").iterdir()}
    assert printed == {python(code, PENTATHLON_CACHE=str(tmp_path))} == {python(code)}
    assert cached == {path: path.stat().st_mtime_ns for path in (tmp_path / "kernels").iterdir()}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("threads", [1, 2])
def test_a_fork_after_stepping_goes_on_as_its_parent_does(threads):
    batch = make_batch("HideAndSeek-v0", 2000, threads=threads)
    batch.reset(seed=0)
    batch.step(actions := batch.action_space.sample())
    reading, writing = os.pipe()
    if not (child := os.fork()):
        signal.alarm(30)
        os.write(writing, batch.step(actions)[1].tobytes())
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
    assert os.read(reading, 10**5) == batch.step(actions)[1].tobytes()


@pytest.mark.slow
@pytest.mark.parametrize("algo", TRAINERS)
def test_ctrl_c_saves_any_trainers_run_and_it_resumes(command, algo, tmp_path):
    line = f"train {MODELS[algo][0]} --algo {algo} --out run"
    with running(f"{line} --seconds 200", tmp_path) as training:
        wait_until((tmp_path / "run" / "progress.csv").exists)
        os.killpg(training.pid, signal.SIGINT)
        printed = training.communicate(timeout=100)[1]
    assert (training.returncode, "Traceback" in printed, "--resume" in printed) == (130, False, True)
    steps = load("run").steps_trained
    assert steps == pd.read_csv("run/progress.csv")["step"].iloc[-1]
    command(f"{line} --resume --steps {steps + 10}")
    assert load("run").steps_trained > steps


def test_a_log_that_a_spreadsheet_reshaped_is_refused_and_left_alone(command):
    command("train CandyBandit-v0 --steps 100 --out run")
    log = Path("run/progress.csv")
    written = log.read_text()
    log.write_text(written.replace(",", ";"))
    assert "progress.csv no longer" in command("train CandyBandit-v0 --steps 120 --out run --resume", status=2)
    assert log.read_text() == written.replace(",", ";")
    log.write_text(written.strip(), encoding="utf-8-sig")
    command("train CandyBandit-v0 --steps 120 --out run --resume")
    assert pd.read_csv(log)["step"].tolist() == list(range(10, 121, 10))
