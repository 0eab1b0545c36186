"""Runs a study: algorithms × settings × seeds on all cores, with each result stored as it arrives."""

import hashlib
import inspect
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import joblib
import threadpoolctl

import pentathlon
from pentathlon.files import replacing

Row = dict[str, Any]


@dataclass(frozen=True)
class Cell:
    """One algorithm with one setting, over some seeds."""

    labels: Row
    """What tells this cell from the others. Each of its result rows starts with these."""
    run: Callable[..., Row]
    """``run(seed, **arguments)`` returns figures that JSON can hold. A long one may also take a `folder`."""
    seeds: Sequence[int]
    arguments: Row = field(default_factory=dict)
    block: int = 1
    """Seeds that run, and are stored, together. Raise it for runs that take only milliseconds."""
    alone: bool = False
    """It is timed against a peer, so nothing may run beside it."""


@dataclass(frozen=True)
class Job:
    cell: Cell
    seeds: Sequence[int]
    path: Path

    def perform(self) -> str | None:
        """Run and store. Returns what went wrong, if anything did: one failure must not cost the rest."""
        cell, rows = self.cell, []
        takes_folder = "folder" in inspect.signature(cell.run).parameters
        try:
            with threadpoolctl.threadpool_limits(1):
                for seed in self.seeds:
                    folder = {"folder": self.path.with_name(f"{self.path.stem}-{seed}")} if takes_folder else {}
                    rows.append({**cell.labels, "seed": seed, **cell.run(seed, **cell.arguments, **folder)})
        except Exception as error:
            return f"{cell.labels}, seed {self.seeds[len(rows)]}: {type(error).__name__}: {error}"
        with replacing(self.path) as file:
            file.write(json.dumps(rows).encode())
        return None


def plan(cells: Sequence[Cell], folder: Path) -> list[Job]:
    jobs = []
    for cell in cells:
        for first in range(0, len(cell.seeds), cell.block):
            seeds = cell.seeds[first : first + cell.block]
            identity = json.dumps([pentathlon.__version__, cell.labels, cell.arguments, list(seeds)], sort_keys=True)
            jobs.append(
                Job(cell, seeds, folder / "parts" / f"{hashlib.sha256(identity.encode()).hexdigest()[:20]}.json")
            )
    return jobs


def run_cells(
    cells: Sequence[Cell], folder: Path, workers: int = -1, report: Callable[[str], None] = lambda line: None
) -> tuple[list[Row], list[str]]:
    """Returns the result rows and the failures. What the folder already holds is not run again."""
    jobs = plan(cells, folder)
    for job in jobs:
        if job.cell.alone:  # A timing describes the code and the machine as they are now.
            job.path.unlink(missing_ok=True)
    waiting = [job for job in jobs if not job.path.exists()]
    if len(waiting) < len(jobs):
        report(f"{len(jobs) - len(waiting)} of {len(jobs)} jobs are already stored in {folder}")
    failures, done, began, reported = [], 0, time.monotonic(), 0.0
    for alone in (False, True):
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            parallel = joblib.Parallel(1 if alone else workers, return_as="generator_unordered", batch_size=1)
            for failure in parallel(joblib.delayed(job.perform)() for job in waiting if job.cell.alone == alone):
                done += 1
                failures += [failure] if failure else []
                if (seconds := time.monotonic() - began) > reported + 10 or done == len(waiting):
                    report(f"{done} of {len(waiting)} jobs in {seconds:,.0f} s")
                    reported = seconds
    return [row for job in jobs if job.path.exists() for row in json.loads(job.path.read_bytes())], failures
