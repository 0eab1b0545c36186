"""`pentathlon bench speed`: each interface's rate, in alternate rounds with any peer that does the same job."""

import importlib.util
import re
import warnings
from functools import partial

from pentathlon.registry import TRAINERS
from pentathlon.scripts.bench.runner import Cell, Row
from pentathlon.scripts.bench.studies.speed.comparisons import FULL_BUFFER, Workload, all_workloads
from pentathlon.scripts.bench.studies.speed.stepping import launch
from pentathlon.scripts.bench.studies.speed.stopwatch import STATUS, Runner, megabytes, peak_megabytes, rate
from pentathlon.scripts.bench.studies.speed.tabulation import CAPTIONS, tables
from pentathlon.scripts.bench.study import Study
from pentathlon.trainers.common.catalogue import OUR_CLASSES


def _is_installed(runner: Runner) -> bool:
    return all(importlib.util.find_spec(module.partition(".")[0]) for module in runner.needs)


def _peak(workload: Workload, runner: Runner) -> float | None:
    if workload.part != "start-up" or not STATUS.exists():
        return peak_megabytes(runner)
    code, cold = runner.make.args  # type: ignore[attr-defined]
    return megabytes(launch(f"{code}; print(open({str(STATUS)!r}).read())", cold))["VmHWM"]


def run(workload: Workload, seed: int, rounds: int, seconds: float, weigh: bool) -> Row:
    """Each round's rate and the peak memory, for us and for the peer, if there is one and it is installed."""
    sides = {"ours": workload.ours} | (
        {"theirs": workload.peer} if workload.peer and _is_installed(workload.peer) else {}
    )
    row: Row = {
        "peer": workload.peer and workload.peer.name,
        "ours": [],
        "theirs": [],
        "ours_mb": None,
        "theirs_mb": None,
    }
    with warnings.catch_warnings(action="ignore"):
        works = {side: runner.make() for side, runner in sides.items()}
        for work in works.values():
            work()
        for _ in range(rounds):
            for side, work in works.items():
                row[side].append(float(f"{rate(work, seconds):.5g}"))
    return row | {f"{side}_mb": _peak(workload, runner) for side, runner in sides.items() if weigh}


def _algorithm(workload: Workload) -> str:
    """The class that the workload times, or "none" if it only steps an environment."""
    words = re.findall(r"[\w-]+", workload.ours.name)
    return next((word for word in words if word in OUR_CLASSES or word in TRAINERS), "none")


def cells(quick: bool) -> list[Cell]:
    """Without PyTorch, what needs it is left out."""
    made = []
    for workload in all_workloads():
        labels = {"part": workload.part, "task": workload.ours.name, "algorithm": _algorithm(workload)}
        labels["interface"] = workload.interface
        # A step of the largest batch takes 20 ms.
        seconds = 0.5 if workload.part in ("headline", "pixels") else 0.03 if workload.peer is None else 0.05
        timing = {
            "rounds": 1 if quick else 5,
            "seconds": 0 if quick else seconds,
            "weigh": workload.weighed and not quick,
        }
        if _is_installed(workload.ours) and not (quick and workload.ours.name.endswith(("large", FULL_BUFFER))):
            made.append(Cell(labels, partial(run, workload), [0], timing, alone=True, resumes=False))
    return made


STUDY = Study("Speed", cells, tables, captions=CAPTIONS)
