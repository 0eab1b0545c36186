"""Runs a study: algorithms × settings × seeds on any workers, with each result stored as it arrives."""

import contextlib
import dataclasses
import functools
import hashlib
import inspect
import json
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pentathlon
from pentathlon.files import write_whole
from pentathlon.registry import load_plugins
from pentathlon.scripts.experiments.machine import describe_machine
from pentathlon.scripts.experiments.workers import Failure, Workers, attempt, in_process

Row = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Cell:
    """One configuration of a study, such as an algorithm with its settings, to run on several seeds.

    Stored results are reused for as long as the labels, arguments, seeds and Pentathlon's version stay the same.

    Args:
        labels: Names and values that tell this cell from the others. They are columns of its result rows, and what
            ``--only`` filters by. Our studies all have ``part``, ``task`` and ``algorithm``.
        run: ``run(seed, **arguments)`` returns a dictionary of metrics that JSON can hold. If it has a parameter
            `folder`, it gets a path of its own, where it may make a folder for files such as checkpoints.
        seeds: One run for each.
        arguments: Keywords for `run`, which JSON must be able to hold.
        block: How many seeds run and are stored together. Raise it for runs that take only milliseconds.
        alone: Run on this machine with no other cell beside it, as timings need.
        resumes: Whether stored results are reused.
    """

    labels: Row
    run: Callable[..., Row]
    seeds: Sequence[int]
    arguments: Row = dataclasses.field(default_factory=dict)
    block: int = 1
    alone: bool = False
    resumes: bool = True


class Results(NamedTuple):
    rows: list[Row]
    """One for each cell and seed that ran."""
    failures: list[str]
    machines: list[dict[str, str]]
    """The hardware and versions of each kind of machine that ran some."""


class Outcome(NamedTuple):
    rows: list[Row | Failure]
    machine: dict[str, str]
    files: dict[Path, bytes]
    """What the runs wrote on a machine that may not share our disk."""


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


@dataclasses.dataclass(frozen=True)
class Job:
    """One block of a cell's seeds, with the file that stores its rows."""

    cell: Cell
    seeds: Sequence[int]
    path: Path
    version: str = pentathlon.__version__

    def stored(self) -> list[Row]:
        """The rows on disk. If either of the job's two files is missing or damaged, there are none."""
        rows = _read_json(self.path)
        if not isinstance(rows, list) or self.machine() is None:
            return []
        keys = {"seed", *self.cell.labels}
        return (
            rows if all(isinstance(row, dict) and keys <= set(row) and type(row["seed"]) is int for row in rows) else []
        )

    def machine(self) -> dict[str, str] | None:
        described = _read_json(self.path.with_suffix(".machine"))
        return described if isinstance(described, dict) and described else None

    def remainder(self) -> "Job":
        done = {row["seed"] for row in self.stored()}
        return dataclasses.replace(self, seeds=[seed for seed in self.seeds if seed not in done])

    def perform(self, remote: bool) -> Outcome:
        if self.version != pentathlon.__version__:
            raise ValueError(f"the worker has Pentathlon {pentathlon.__version__}, and the study {self.version}")
        load_plugins()  # A new worker has yet to register other packages' ids and trainers.
        with tempfile.TemporaryDirectory() if remote else contextlib.nullcontext(self.path.parent) as parent:
            rows = [attempt(functools.partial(self._run, seed, Path(parent))) for seed in self.seeds]
            written = filter(Path.is_file, Path(parent).rglob("*")) if remote else ()
            return Outcome(rows, describe_machine(), {path.relative_to(parent): path.read_bytes() for path in written})

    def _run(self, seed: int, parent: Path) -> Row:
        cell, takes_folder = self.cell, "folder" in inspect.signature(self.cell.run).parameters
        folder = {"folder": parent / f"{self.path.stem}-{seed}"} if takes_folder else {}
        return dict(json.loads(json.dumps({**cell.labels, "seed": seed, **cell.run(seed, **cell.arguments, **folder)})))

    def store(self, outcome: Outcome | Failure) -> list[str]:
        """Add the rows and files of `outcome` to those on disk. Returns a line for each seed that failed."""
        name = ", ".join(f"{label}={value}" for label, value in self.cell.labels.items())
        if isinstance(outcome, Failure):
            return [f"{name}, seed {seed}: {outcome.cause}" for seed in self.seeds]
        if rows := [row for row in outcome.rows if not isinstance(row, Failure)]:
            rows += self.stored()  # Before a new machine file makes rows count that had been given up.
            for path, content in outcome.files.items():
                write_whole(self.path.parent / path, content)
            write_whole(self.path.with_suffix(".machine"), json.dumps(outcome.machine))
            write_whole(self.path, json.dumps(sorted(rows, key=lambda row: row["seed"])))
        pairs = zip(self.seeds, outcome.rows, strict=True)
        return [f"{name}, seed {seed}: {row.cause}" for seed, row in pairs if isinstance(row, Failure)]


def plan(cells: Sequence[Cell], folder: Path) -> list[Job]:
    """A job for each block of seeds of the `cells`, filed in `folder` under a digest of what it runs."""
    jobs = []
    for cell in cells:
        for first in range(0, len(cell.seeds), cell.block):
            seeds = cell.seeds[first : first + cell.block]
            identity = json.dumps([pentathlon.__version__, cell.labels, cell.arguments, list(seeds)], sort_keys=True)
            name = hashlib.sha256(identity.encode()).hexdigest()[:20]
            jobs.append(Job(cell, seeds, folder.absolute() / "parts" / f"{name}.json"))
    return jobs


def forget_results(cells: Sequence[Cell], folder: Path) -> None:
    """Delete what `folder` stores for the `cells`."""
    for job in plan(cells, folder):
        job.path.unlink(missing_ok=True)


def run_cells(
    cells: Sequence[Cell],
    folder: Path,
    workers: Workers = in_process,
    remote: bool = False,
    report: Callable[[str], None] = lambda line: None,
) -> Results:
    """Run those of the `cells`' seeds that `folder` does not hold yet, and return all their results.

    `remote` says that the `workers` may not share our disk. `report` is called with progress messages.
    """
    forget_results([cell for cell in cells if not cell.resumes], folder)
    jobs = plan(cells, folder)
    waiting = [rest for job in jobs if (rest := job.remainder()).seeds]
    if len(waiting) < len(jobs):
        report(f"{len(jobs) - len(waiting)} of {len(jobs)} jobs are already stored in {folder}")
    failures, done, began, reported = [], 0, time.monotonic(), 0.0
    for alone in (False, True):
        batch = [job for job in waiting if job.cell.alone == alone]
        calls = [functools.partial(job.perform, remote and not alone) for job in batch]
        for index, outcome in (in_process if alone else workers)(calls):
            failures += batch[index].store(outcome)
            done += 1
            if (seconds := time.monotonic() - began) > reported + 10 or done == len(waiting):
                report(f"{done} of {len(waiting)} jobs in {seconds:,.0f} s")
                reported = seconds
    machines = {json.dumps(machine) for job in jobs if (machine := job.machine())}
    rows = [row for job in jobs for row in job.stored()]
    return Results(rows, sorted(failures), [json.loads(text) for text in sorted(machines)])
