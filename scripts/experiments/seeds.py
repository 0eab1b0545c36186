"""`train --seeds`: one run for each seed, side by side, each in a folder of its own."""

import contextlib
import dataclasses
import functools
import io
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from pentathlon.files import locked
from pentathlon.scripts.experiments import runs
from pentathlon.scripts.experiments.folders import quoted
from pentathlon.scripts.experiments.workers import Failure, open_workers
from pentathlon.trainers import Trainer

Opener = Callable[[Path], tuple[runs.Plan, Trainer[Any]]]


def seed_folders(folder: Path) -> list[Path]:
    """The runs that `train --seeds` made in `folder`, in the order of their seeds."""
    found = [path.parent for path in folder.glob("seed-*/settings.json")]
    return sorted(found, key=lambda path: (len(path.name), path.name))


def lay_out(plan: runs.Plan, count: int, folder: Path, preset: str | None, logs: Collection[str]) -> None:
    """Save an untrained run for each of `count` seeds, so that an interruption leaves every one of them resumable."""
    for seed in range(plan.seed, plan.seed + count):
        own, place = dataclasses.replace(plan, seed=seed), folder / f"seed-{seed}"
        model = runs.start(own, place, preset, logs)
        model.save(place / "model.zip")
        runs.write_plan(own, model, place)


def _train(opener: Opener, folder: Path, seconds: float | None) -> str:
    with locked(folder), contextlib.redirect_stderr(io.StringIO()):  # Progress bars would draw over each other.
        try:
            plan, model = opener(folder)
        except runs.Finished:
            return "already finished"
        runs.train(model, plan, folder, lambda line: None, seconds)
    return f"trained for {model.steps_trained:,} steps in {model.seconds_trained:,.1f} s"


def train_all(
    folder: Path, opener: Opener, seconds: float | None, jobs: int | None, say: Callable[[str], None]
) -> None:
    """Train each run in `folder` to its end, in `jobs` processes. `opener` resumes one of them."""
    folders, failures = seed_folders(folder.absolute()), []
    say(f"Training {len(folders)} seeds in {folder}")
    try:
        with open_workers(jobs) as workers:
            for index, outcome in workers([functools.partial(_train, opener, one, seconds) for one in folders]):
                failures += [outcome.cause] if isinstance(outcome, Failure) else []
                say(f"{folders[index].name}: {'failed' if isinstance(outcome, Failure) else outcome}")
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"continue from the latest saves with --resume --out {quoted(folder)}") from None
    if failures:
        raise ValueError(f"{len(failures)} of the {len(folders)} seeds failed. The first: {failures[0]}")
