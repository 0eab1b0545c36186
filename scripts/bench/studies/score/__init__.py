"""`pentathlon bench score`: one protocol over all five problems, with baselines that ship in the package."""

import functools
import itertools
from collections.abc import Callable
from pathlib import Path

from pentathlon.scripts.bench.added_algorithms import Maker
from pentathlon.scripts.bench.runner import Cell, Row
from pentathlon.scripts.bench.studies.score.baselines import BASELINES, GENERAL, recipe_of, run_baseline
from pentathlon.scripts.bench.studies.score.leaderboard import CAPTIONS, plots, score_matrices, tables
from pentathlon.scripts.bench.studies.score.protocol import EVENTS, LEVELS, SCORING_SEEDS, TUNING_SEEDS, VERSION
from pentathlon.scripts.bench.studies.score.runs import run_event
from pentathlon.scripts.bench.study import Study
from pentathlon.scripts.experiments.workers import Failure, attempt

__all__ = ["SCORING_SEEDS", "TUNING_SEEDS", "run_event", "score_matrices"]


def _cell(part: str, env_id: str, name: str, run: Callable[..., Row], quick: bool, **arguments: object) -> Cell:
    labels = {"part": part, "task": env_id, "algorithm": name, "protocol": VERSION, "quick": quick}
    arguments |= {"env_id": env_id, "level": part, "quick": quick}
    return Cell(labels, run, SCORING_SEEDS[: 1 if quick else None], arguments)


def tuning_cell(name: str, env_id: str, learning_rate: float) -> Cell:
    """The baseline `name` on the standard setting of `env_id`, with another `learning_rate`, on tuning seeds."""
    (algo, settings), rate = recipe_of(name, env_id), {"learning_rate": float(f"{learning_rate:.2g}")}
    arguments = {"algo": algo, "settings": settings | rate, "env_id": env_id, "level": "standard", "quick": False}
    labels = {"part": "tuning", "task": env_id, "algorithm": name, "protocol": VERSION, "quick": False}
    return Cell(labels | rate, run_baseline, TUNING_SEEDS[: 1 if EVENTS[env_id].episodes else 3], arguments)


def neighbouring_rates(rate: float) -> list[float]:
    """`rate` and those on either side of it, in the series 1, 3, 10, 30."""
    return [rate * 0.3, rate, rate * 3] if f"{rate:e}".startswith("1") else [rate / 3, rate, rate / 0.3]


def cells(quick: bool) -> list[Cell]:
    made = []
    for name, env_id, level in itertools.product(BASELINES, EVENTS, LEVELS):
        algo, settings = recipe_of(name, env_id)
        made.append(_cell(level, env_id, name, run_baseline, quick, algo=algo, settings=settings))
    return made + [
        tuning_cell(name, env_id, rate)
        for name, env_id in itertools.product(() if quick else GENERAL, EVENTS)
        for rate in neighbouring_rates(recipe_of(name, env_id)[1]["learning_rate"])
    ]


def _run_entrant(make: Maker, seed: int, env_id: str, level: str, quick: bool) -> Row:
    outcome = attempt(functools.partial(run_event, make, env_id, level, seed, quick))
    return {"score": 0.0, "error": outcome.cause} if isinstance(outcome, Failure) else outcome


def added_cells(name: str, make: Maker, quick: bool) -> list[Cell]:
    run = functools.partial(_run_entrant, make)
    return [_cell(level, env_id, name, run, quick) for env_id, level in itertools.product(EVENTS, LEVELS)]


STUDY = Study(
    "The Pentathlon score",
    cells,
    tables,
    plots,
    CAPTIONS,
    added_cells=added_cells,
    shipped=Path(__file__).with_name("baselines.json.gz"),
)
