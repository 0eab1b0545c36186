"""`pentathlon bench speed`: each interface beside a peer, timed turn and turn about in one process."""

import importlib.util
import math
import os
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pentathlon.scripts.studies.runner import Cell, Row
from pentathlon.scripts.studies.speed.races import Race, all_races
from pentathlon.scripts.studies.speed.stepping import launch
from pentathlon.scripts.studies.speed.stopwatch import STATUS, Runner, megabytes, peak_megabytes, rate
from pentathlon.trainers.estimates import estimate

TITLE, EXHIBIT = "Speed", None
CAPTIONS = {
    "headline": "Whole runs, and large batches",
    "environments": "Environments: units a second, and times as fast as the peer",
    "trainers": "Trainers: units a second, and times as fast as the peer",
    "start-up": "Start-up, in a new interpreter",
    "environments-memory": "Environments: peak MB, ours / the peer's",
    "trainers-memory": "Trainers: peak MB, ours / the peer's",
}


def _is_installed(runner: Runner) -> bool:
    return all(importlib.util.find_spec(module.partition(".")[0]) for module in runner.needs)


def _peak(race: Race, runner: Runner) -> float | None:
    if race.part != "start-up" or not STATUS.exists():
        return peak_megabytes(runner)
    code, cold = runner.make.args  # type: ignore[attr-defined]
    return megabytes(launch(f"{code}; print(open({str(STATUS)!r}).read())", cold))["VmHWM"]


def run(race: Race, seed: int, rounds: int, seconds: float, weigh: bool) -> Row:
    """Each round's rate and the peak memory, for us and, if it is installed, for the peer."""
    sides = {"ours": race.ours} | ({"theirs": race.peer} if _is_installed(race.peer) else {})
    row: Row = {"peer": race.peer.name, "ours": [], "theirs": [], "ours_mb": None, "theirs_mb": None}
    with warnings.catch_warnings(action="ignore"):
        works = {side: runner.make() for side, runner in sides.items()}
        for work in works.values():
            work()
        for _ in range(rounds):
            for side, work in works.items():
                if race.interface == "save":  # We wait for the disk and SB3 does not, so we would pay for its writes.
                    os.sync()
                row[side].append(float(f"{rate(work, seconds):.5g}"))
    return row | {f"{side}_mb": _peak(race, runner) for side, runner in sides.items() if weigh}


def cells(quick: bool) -> list[Cell]:
    """Without PyTorch, what needs it is left out."""
    made = []
    for race in all_races():
        labels = {"part": race.part, "what": race.ours.name, "interface": race.interface}
        seconds = 1 if race.part == "headline" else 0.03  # A step of the largest batch takes 20 ms.
        timing = {"rounds": 1 if quick else 5, "seconds": 0 if quick else seconds, "weigh": not quick}
        if _is_installed(race.ours) and not (quick and race.ours.name.endswith("large")):
            made.append(Cell(labels, partial(run, race), [0], timing, alone=True, resumes=False))
    return made


def entrant_cells(name: str, make: object, quick: bool) -> list[Cell]:
    raise ValueError("speed times the suite itself: add an algorithm to one of the other studies")


def _figure(value: float, digits: int = 2) -> str:
    return f"{float(f'{value:.{digits}g}'):,g}"


def _per_second(rates: list[float]) -> str:
    mean = float(f"{np.mean(rates):.3g}")
    return f"{mean / 1e6:g}M" if mean >= 1e6 else f"{mean / 1e3:g}k" if mean >= 1e3 else f"{mean:g}"


def _speed(run: Any) -> str:
    ratio = f" ({_figure(np.mean(run.ours) / np.mean(run.theirs))}×)" if run.theirs else ""
    return _per_second(run.ours) + ratio


def _memory(run: Any) -> str:
    known = [size for size in (run.ours_mb, run.theirs_mb) if not pd.isna(size)]
    return " / ".join(f"{math.ceil(size):,}" for size in known)


def _matrix(runs: pd.DataFrame, cell: Callable[[Any], str]) -> pd.DataFrame:
    rows: dict[Any, dict[Any, Any]] = {}
    for run in runs.itertuples():
        rows.setdefault(run.what, {"": run.what})[run.interface] = cell(run)
    return pd.DataFrame(list(rows.values()))


def _headline_row(run: Any) -> Row:
    row = {"What": run.what, "Steps a second": _per_second(run.ours), "Peer": run.peer, "Its steps": "not installed"}
    if run.theirs:
        ratio = estimate(run.ours, over=run.theirs)
        row |= {"Its steps": _per_second(run.theirs), "Times as fast": f"{ratio:.{0 if ratio.mean > 30 else 2}f}"}
    return row | {"Peak MB, ours / its": _memory(run)}


def _launch_row(run: Any) -> Row:
    mine, others = ([1 / one for one in rates] for rates in (run.ours, run.theirs))
    row = {"What": run.what, "Seconds": f"{estimate(mine):.2f}", "Peer": run.peer, "Its seconds": "not installed"}
    if others:
        row |= {"Its seconds": f"{estimate(others):.2f}", "Times as long": f"{estimate(mine, over=others):.2f}"}
    return row | {"Peak MB, ours / its": _memory(run)}


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    made, memory = {}, {}
    for part, runs in results.groupby("part", sort=False):
        if row := {"headline": _headline_row, "start-up": _launch_row}.get(str(part)):
            made[str(part)] = pd.DataFrame(map(row, runs.itertuples()))
            continue
        made[str(part)] = _matrix(runs, _speed)
        if runs["ours_mb"].count():
            memory[f"{part}-memory"] = _matrix(runs, _memory)
    return made | memory


def plots(results: pd.DataFrame) -> dict[str, Figure]:
    return {}
