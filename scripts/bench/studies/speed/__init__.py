"""`pentathlon bench speed`: each interface's rate, in alternate rounds with any peer that does the same job."""

import importlib.util
import warnings
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from pentathlon.scripts.bench.runner import Cell, Row
from pentathlon.scripts.bench.studies.speed.comparisons import FULL_BUFFER, Race, all_races
from pentathlon.scripts.bench.studies.speed.stepping import launch
from pentathlon.scripts.bench.studies.speed.stopwatch import STATUS, Runner, megabytes, peak_megabytes, rate
from pentathlon.scripts.bench.studies.speed.tabulation import CAPTIONS, REPORT_ONLY, tables

__all__ = ["CAPTIONS", "EXHIBIT", "REPORT_ONLY", "TITLE", "cells", "entrant_cells", "plots", "tables"]

TITLE, EXHIBIT = "Speed", None


def _is_installed(runner: Runner) -> bool:
    return all(importlib.util.find_spec(module.partition(".")[0]) for module in runner.needs)


def _peak(race: Race, runner: Runner) -> float | None:
    if race.part != "start-up" or not STATUS.exists():
        return peak_megabytes(runner)
    code, cold = runner.make.args  # type: ignore[attr-defined]
    return megabytes(launch(f"{code}; print(open({str(STATUS)!r}).read())", cold))["VmHWM"]


def run(race: Race, seed: int, rounds: int, seconds: float, weigh: bool) -> Row:
    """Each round's rate and the peak memory, for us and for the peer, if there is one and it is installed."""
    sides = {"ours": race.ours} | ({"theirs": race.peer} if race.peer and _is_installed(race.peer) else {})
    row: Row = {"peer": race.peer and race.peer.name, "ours": [], "theirs": [], "ours_mb": None, "theirs_mb": None}
    with warnings.catch_warnings(action="ignore"):
        works = {side: runner.make() for side, runner in sides.items()}
        for work in works.values():
            work()
        for _ in range(rounds):
            for side, work in works.items():
                row[side].append(float(f"{rate(work, seconds):.5g}"))
    return row | {f"{side}_mb": _peak(race, runner) for side, runner in sides.items() if weigh}


def cells(quick: bool) -> list[Cell]:
    """Without PyTorch, what needs it is left out."""
    made = []
    for race in all_races():
        labels = {"part": race.part, "what": race.ours.name, "interface": race.interface}
        # A step of the largest batch takes 20 ms.
        seconds = 0.5 if race.part == "headline" else 0.03 if race.peer is None else 0.05
        timing = {"rounds": 1 if quick else 5, "seconds": 0 if quick else seconds, "weigh": race.weighed and not quick}
        if _is_installed(race.ours) and not (quick and race.ours.name.endswith(("large", FULL_BUFFER))):
            made.append(Cell(labels, partial(run, race), [0], timing, alone=True, resumes=False))
    return made


def entrant_cells(name: str, make: object, quick: bool) -> list[Cell]:
    raise ValueError("speed times the suite itself: add an algorithm to one of the other studies")


def plots(results: pd.DataFrame) -> dict[str, Figure]:
    return {}
