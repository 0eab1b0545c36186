"""The speed study's tables: a few rows for the docs, and every row for the report."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from pentathlon.scripts.bench.runner import Row
from pentathlon.scripts.bench.studies.summaries import clipped
from pentathlon.trainers.common.estimates import estimate

CAPTIONS = {
    "peers": "Beside a peer that does the same job",
    "slower": "Every job at which a peer is faster",
    "steps": "Environments: steps a second",
    "pixels": "Image observations",
    "versions": "Each v1 beside its v0",
    "training": "Whole training runs",
    "start-up": "Start-up, in a new interpreter",
    "comparisons": "Every comparison with a peer",
    "headline": "Whole runs, and large batches",
    "environments": "Environments: steps, pictures or turns a second",
    "trainers": "Trainers: steps, observations, saves or loads a second",
    "memory": "Peak memory",
}
REPORT_ONLY = ("versions", "comparisons", "headline", "environments", "trainers", "memory")
"""The tables that the docs leave out."""

_CHIEF_COMPARISONS = {
    ("FlapPyBird-v0", "single"): "One FlapPyBird-v0",
    ("FlapPyBird-v0", "SB3 × 64"): "64 FlapPyBird-v0 as an SB3 VecEnv",
    ("64 games as an SB3 VecEnv", "SuperSuit's route"): "64 HideAndSeek-v0 as an SB3 VecEnv",
    ("thompson", "learn, foreign"): "ThompsonSampling, stepped from Python",
    ("linucb", "learn, foreign"): "LinUCB, stepped from Python",
    ("65,536 games, threads=2", "the same on one thread"): "65,536 HideAndSeek-v0, threads=2",
}
_CHIEF_IDS = ("CandyBandit-v0", "TelcoChurn-v0", "FlapPyBird-v0", "HideAndSeek-v0", "LoadBalancing-v0", "CartPole-v1")
_CHIEF_RUNS = ("QLearning, 100M", "ThompsonSampling, 500k", "LinUCB, 100k", "CoLearning, 100 agents")


def per_second(rates: Iterable[float]) -> str:
    """The mean of some rates to three digits, such as ``1.25M``."""
    mean = float(f"{np.mean(list(rates)):.3g}")
    return f"{mean / 1e6:g}M" if mean >= 1e6 else f"{mean / 1e3:g}k" if mean >= 1e3 else f"{mean:g}"


def _ratio(run: Any) -> str:
    ratio = clipped(estimate(run.ours, over=run.theirs))
    return f"{ratio:.{0 if ratio.mean > 30 else 1 if ratio.mean > 3 else 2}f}"


def _megabytes(size: float | None) -> str:
    return "" if size is None or math.isnan(size) else f"{math.ceil(size):,}"


def _job(run: Any) -> str:
    interface = run.interface.replace("foreign", "stepped from Python")
    return str(run.task if run.part in ("headline", "start-up") else f"{run.task}: {interface}")


def _comparison(run: Any, job: str) -> Row:
    return {
        "Job": job,
        "Our rate (per second)": per_second(run.ours),
        "Peer": run.peer,
        "Our rate / the peer's": _ratio(run),
    }


def _losses(compared: list[Any]) -> list[Row]:
    """A row for each peer that wins anywhere, however narrowly."""
    jobs: dict[str, list[str]] = {}
    for run in compared:
        if (ratio := np.mean(run.ours) / np.mean(run.theirs)) < 1:
            jobs.setdefault(run.peer, []).append(f"{_job(run)} ({ratio:.2f})")
    lists = {peer: "; ".join(lost) for peer, lost in jobs.items()} or ({"None": ""} if compared else {})
    return [{"Faster peer": peer, "Jobs (our rate / the peer's)": lost} for peer, lost in lists.items()]


def _steps(runs: list[Any]) -> list[Row]:
    rows: dict[str, Row] = {}
    for run in runs:
        row = rows.setdefault(run.task, {"Environment": run.task})
        if run.interface == "single":
            row["Steps per second, one environment"] = per_second(run.ours)
        elif run.interface.startswith("batch"):  # The largest comes last.
            row["Steps per second, batch (num_envs)"] = f"{per_second(run.ours)} ({run.interface.split()[-1]})"
    return list(rows.values())


def _whole_run(run: Any) -> Row:
    return {"Run": run.task, "Steps per second": per_second(run.ours), "Peak memory (MB)": _megabytes(run.ours_mb)}


def _launch(run: Any) -> Row:
    seconds = clipped(estimate([1 / rate for rate in run.ours]))
    return {"Job": run.task, "Seconds": f"{seconds:.2f}", "Peak memory (MB)": _megabytes(run.ours_mb)}


def _memory(run: Any) -> Row:
    return {
        "Job": _job(run),
        "Our peak memory (MB)": _megabytes(run.ours_mb),
        "The peer's peak memory (MB)": _megabytes(run.theirs_mb),
    }


def _matrix(runs: list[Any]) -> list[Row]:
    rows: dict[str, Row] = {}
    for run in runs:
        rows.setdefault(run.task, {"Name": run.task})[f"{run.interface} (per second)"] = per_second(run.ours)
    return list(rows.values())


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    runs: list[Any] = list(results.itertuples())

    def part(name: str, keep: Callable[[str], bool] = lambda task: True) -> list[Any]:
        return [run for run in runs if run.part == name and keep(run.task)]

    compared = {(run.task, run.interface): run for run in runs if run.theirs and run.part != "versions"}
    made = {
        "peers": [_comparison(compared[key], job) for key, job in _CHIEF_COMPARISONS.items() if key in compared],
        "slower": _losses(list(compared.values())),
        "steps": _steps(part("environments", lambda task: task in _CHIEF_IDS)),
        "pixels": [{"Job": _job(run), "Frames per second": per_second(run.ours)} for run in part("pixels")],
        "versions": [_comparison(run, _job(run)) for run in part("versions")],
        "training": [_whole_run(run) for run in part("headline", lambda task: task.startswith(_CHIEF_RUNS))],
        "start-up": [_launch(run) for run in part("start-up")],
        "comparisons": [_comparison(run, _job(run)) for run in compared.values()],
        "headline": [_whole_run(run) for run in part("headline")],
        "environments": _matrix(part("environments")),
        "trainers": _matrix(part("trainers")),
        "memory": [_memory(run) for run in runs if _megabytes(run.ours_mb)],
    }
    return {title: pd.DataFrame(rows) for title, rows in made.items()}
