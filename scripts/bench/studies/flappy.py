"""`pentathlon bench flappy`: the original's recipes as published and with finer bins, our defaults, and the proof."""

import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pentathlon.kernel import Array
from pentathlon.scripts.bench.added_algorithms import Maker, train
from pentathlon.scripts.bench.runner import Cell, Row
from pentathlon.scripts.bench.studies.summaries import clipped
from pentathlon.scripts.bench.study import Study
from pentathlon.scripts.experiments.limits import UNLIMITED
from pentathlon.scripts.experiments.timing import TimedTraining
from pentathlon.scripts.reporting.plots import count_along_x, panels
from pentathlon.trainers import Callback, QLearning, StopAfter, evaluate, verify
from pentathlon.trainers.common.episodes import Episodes
from pentathlon.trainers.common.estimates import estimate
from pentathlon.trainers.common.recipe import make_env

CAPTIONS = {
    "scores": "Scores in 25 new games for each seed",
    "proof": "Training until the bird provably never dies",
    "curves": "Scores in training",
}
ADDED_STEPS, ADDED_CAP = 1_000_000, 10_000
BIRD, GAMES, ROLLING, POINTS = "FlapPyBird-v0", 25, 50, 300
TOP_SCORE, SHORT_CAP = 10_000_000, 1_000_000
RECIPES: dict[str, tuple[str, Row]] = {
    **{name: (name, {}) for name in ("plain", "explore", "replay-naive", "replay")},
    "replay, prioritised": ("replay", {"prioritized": True}),
}
FINER: Row = {"bin_widths": [4, 5, 1, 20], "bin_high": [140, None, None, None]}
FINER_RESUME_SCORE = 100
PUBLISHED = [
    {
        "Agent": "Anthony Li's best, after 15 hours",
        "Mean score (pipes)": "2,001,434",
        "Best score (pipes)": "6,720,279",
        "Score CV (SD / mean)": "0.97",
    },
    {"Agent": "kyokin78's, after over 10 hours", "Best score (pipes)": "10,000,000"},
]


class Scores(Callback):
    def __init__(self) -> None:
        super().__init__()
        self._parts: list[Array] = []

    def on_episodes(self, episodes: Episodes) -> None:
        self._parts.append(episodes["score"])

    def thinned(self) -> Row:
        """Evenly spaced episodes, with their scores and the rolling mean there."""
        scores = pd.Series(np.concatenate(self._parts))
        kept = np.unique(np.linspace(0, len(scores) - 1, POINTS).astype(int))
        rolling = scores.rolling(ROLLING, min_periods=1).mean().round(1)
        return {"episodes": (kept + 1).tolist(), "scores": scores[kept].tolist(), "rolling": rolling[kept].tolist()}


def _validate(model: Any, seed: int, cap: int) -> Row:
    games = evaluate(model, BIRD, GAMES, seed=seed, env_kwargs={"max_score": cap}).episodes["score"].tolist()
    return {"games": games, "cap": cap}


def recipe(seed: int, preset: str, settings: Row, steps: int, episodes: int, cap: int) -> Row:
    """The replay presets go on from a table that `plain` has trained, for as many steps again or for `episodes`."""
    replays, scores = preset.startswith("replay"), Scores()
    first = {name: value for name, value in settings.items() if name in FINER or not replays}
    model = QLearning(BIRD, seed=seed, preset="plain" if replays else preset, **first)
    model.learn(steps, scores)
    if replays:
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder) / "plain")
            model = QLearning.load(Path(folder) / "plain", preset=preset, **settings)
        model.learn(steps, [scores, StopAfter(model.episodes_trained + episodes)])
    trained = {"steps": model.steps_trained, "rewinds": model.statistics().get("rewinds", 0)}
    return trained | scores.thinned() | _validate(model, seed, cap)


def defaults(seed: int, seconds: float, cap: int) -> Row:
    model, scores = QLearning(BIRD, seed=seed), Scores()
    model.learn(UNLIMITED, [scores, StopAfter(seconds=seconds, clock=time.process_time)])
    trained = {"steps": model.steps_trained, "rewinds": model.statistics()["rewinds"]}
    return trained | scores.thinned() | _validate(model, seed, cap)


def proof(seed: int, cap: int, folder: Path) -> Row:
    """Only the first seed plays its games, which take minutes and which the proof foretells."""
    model = QLearning(BIRD, seed=seed, preset="proof")
    (timed := TimedTraining(model)).until(None)
    model.save(folder / "model.zip", resumable=False)
    began = time.process_time()
    verdict = verify(QLearning.load(folder / "model.zip"))
    row = {"proved": verdict.proved, "situations": verdict.situations, "check_seconds": time.process_time() - began}
    row |= {"steps": model.steps_trained, "seconds": timed.seconds, "bytes": (folder / "model.zip").stat().st_size}
    return row | {"rewinds": model.statistics()["deaths_replayed"]} | (_validate(model, seed, cap) if seed == 0 else {})


def run_added(make: Maker, seed: int, steps: int, cap: int) -> Row:
    scores = Scores()

    def note(model: Any, step: int, outcome: Any) -> None:
        if outcome[2] or outcome[3] or step == steps:
            scores.on_episodes({"score": np.array([outcome[4]["score"]])})

    model = train(make, make_env(BIRD), seed, steps, note)
    return {"steps": steps, "rewinds": 0} | scores.thinned() | _validate(model, seed, cap)


def _labels(algorithm: str, part: str = "scores") -> Row:
    return {"part": part, "task": "FlapPyBird-v0", "algorithm": algorithm}


def added_cells(name: str, make: Maker, quick: bool) -> list[Cell]:
    budget = {"steps": 2000, "cap": 100} if quick else {"steps": ADDED_STEPS, "cap": ADDED_CAP}
    return [Cell(_labels(name), partial(run_added, make), range(1 if quick else 3), budget)]


def cells(quick: bool) -> list[Cell]:
    seeds, cap = (range(1), 100) if quick else (range(3), SHORT_CAP)
    budget = {"steps": 50_000 if quick else 60_000_000, "episodes": 10 if quick else 2000, "cap": cap}
    made = []
    for bins in ("as published", "finer bins"):
        for name, (preset, settings) in RECIPES.items():
            if bins != "as published":
                settings = settings | FINER | ({"resume_score": FINER_RESUME_SCORE} if preset == "replay" else {})
            if bins != "as published" or not settings:  # With no rewinds, there is nothing to prioritise.
                made.append(
                    Cell(_labels(f"{name}, {bins}"), recipe, seeds, {"preset": preset, "settings": settings, **budget})
                )
    made.append(Cell(_labels("defaults, 30 s"), defaults, seeds, {"seconds": 0.1 if quick else 30, "cap": cap}))
    return [
        *made,
        Cell(_labels("proof", "proof"), proof, range(1 if quick else 5), {"cap": 100 if quick else TOP_SCORE}),
    ]


def _scores_row(name: Any, runs: pd.DataFrame) -> Row:
    games = np.array(list(runs["games"].dropna()), float)
    row = {
        "Agent": name,
        "Training steps": f"{runs['steps'].mean() / 1e6:,.0f}M",
        "Deaths replayed": f"{runs['rewinds'].mean():,.0f}",
    }
    row |= {
        "Mean score (pipes)": f"{clipped(estimate(games.mean(axis=1))):,.0f}",
        "Best score (pipes)": f"{games.max():,.0f}",
    }
    capped = f"{(games >= runs['cap'].max()).sum()} of {games.size}"
    return row | {
        "Score CV (SD / mean)": f"{np.mean(games.std(axis=1) / np.maximum(games.mean(axis=1), 1e-9)):.2f}",
        "Games that reached the cap": capped,
    }


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    played = results.reindex(columns=results.columns.union(["games"])).groupby("algorithm", sort=False)
    rows = [_scores_row(name, runs) for name, runs in played if runs["games"].count()]
    made = {"scores": pd.DataFrame(rows + PUBLISHED)}
    proofs = [
        {
            "Seed": run["seed"],
            "Proved": "yes" if run["proved"] else "no",
            "Seconds to train": f"{run['seconds']:.1f}",
            "Seconds to check": f"{run['check_seconds']:.1f}",
            "Situations checked": f"{run['situations']:,.0f}",
            "Model size (MB)": f"{run['bytes'] / 1e6:.2f}",
        }
        for run in results[results["algorithm"] == "proof"].to_dict("records")
    ]
    return made | ({"proof": pd.DataFrame(proofs)} if proofs else {})


def plots(results: pd.DataFrame) -> dict[str, Figure]:
    agents = list(results[results["algorithm"] != "proof"].groupby("algorithm", sort=False))
    if not agents:
        return {}
    figure, axes = panels([str(name) for name, _ in agents], columns=4)
    for one, (_, runs) in zip(axes, agents, strict=True):
        for episodes, scores, rolling in runs[["episodes", "scores", "rolling"]].to_numpy():
            (line,) = one.plot(episodes, rolling, linewidth=1)
            one.scatter(episodes, scores, s=3, alpha=0.25, color=line.get_color())
        one.set_yscale("symlog", linthresh=1)
        one.set_ylim(0, 100_000)
        count_along_x(one, "episodes")
    axes[0].set_ylabel(f"score, and mean of {ROLLING}; a colour a seed")
    return {"curves": figure}


STUDY = Study(
    "Flappy Bird",
    cells,
    tables,
    plots,
    CAPTIONS,
    animated_id=BIRD,
    added_cells=added_cells,
)
