"""`pentathlon bench hide-and-seek`: a race of seekers, self-play's cross-play, and the original's recipe."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pentathlon.kernel import Array
from pentathlon.scripts.bench.added_algorithms import Maker
from pentathlon.scripts.bench.runner import Cell
from pentathlon.scripts.bench.studies import hide_and_seek_runs as runs
from pentathlon.scripts.bench.studies.summaries import clipped
from pentathlon.scripts.bench.study import Study
from pentathlon.scripts.reporting.plots import band, count_along_x, panels
from pentathlon.trainers.common.estimates import Estimate, estimate

CAPTIONS = {
    "random": "Seekers against the random hider",
    "scripted": "Seekers against the scripted hider",
    "self-play": "Self-play: steps to capture, and the catch rate",
    "against-script": "Self-play against the script: steps to capture",
    "teams": "Two against two: steps to capture, and the catch rate",
    "original": "The original's recipe",
    "race": "Learning curves, by the clock and by the step",
}
ADDED_MARKS = [10_000, 20_000, 35_000, 50_000, 75_000, 100_000, 150_000, 250_000, 500_000]
ALGORITHMS = {"pqn": "PQN", "drqn": "DRQN", "ppo": "PPO", "recurrent-ppo": "RecurrentPPO"}
MARKS = [0.15, 0.22, 0.33, 0.5, 0.75, 1.1, 1.7, 2.5, 4, 6, 10]
GOALS = {"random": ("return", 80, "a return of 80"), "scripted": ("caught", 0.99, "99% caught")}
"""The goal against each hider. Against the script it is a catch rate, as trailing pays more than catching there."""
SPARSE = {"rewards": "sparse"}
TEAMS = {"size": 21, "n_walls": 55, "n_seekers": 2, "n_hiders": 2}


def cells(quick: bool) -> list[Cell]:
    seeds, marks, boards = (range(2), [0.5, 1], 20) if quick else (range(5), MARKS, 1000)
    duel, teams = (20_000, 20_000) if quick else (3_000_000, 600_000)
    curves = [
        Cell(
            {"part": "race", "task": runs.SEEKER, "opponent": opponent, "algorithm": name},
            runs.learning_curve,
            seeds,
            {"algo": algo, "opponent": opponent, "marks": marks, "episodes": boards},
        )
        for opponent in GOALS
        for algo, name in ALGORITHMS.items()
    ]
    game = {"task": runs.GAME, "algorithm": "SelfPlay"}
    return [
        Cell({"part": "original"} | game, runs.original, [0], {"episodes": 2 if quick else 3000}),
        Cell(
            {"part": "self-play"} | game,
            runs.cross_play,
            seeds[:3],
            {"steps": duel, "boards": boards, "options": SPARSE},
        ),
        Cell({"part": "teams"} | game, runs.cross_play, [0], {"steps": teams, "boards": boards // 4, "options": TEAMS}),
        *curves,
    ]


def added_cells(name: str, make: Maker, quick: bool) -> list[Cell]:
    seeds, marks, boards = (range(2), [200, 400], 20) if quick else (range(5), ADDED_MARKS, 1000)
    return [
        Cell(
            {"part": "race", "task": runs.SEEKER, "opponent": opponent, "algorithm": name},
            partial(runs.added_learning_curve, make),
            seeds,
            {"opponent": opponent, "marks": marks, "episodes": boards},
        )
        for opponent in GOALS
    ]


def first_reaching(goal: float, x: list[float], curve: list[float]) -> float:
    """Where the curve first reaches the goal, between its two nearest points; NaN if it never does."""
    point = next((index for index, value in enumerate(curve) if value >= goal), None)
    if point is None or point == 0:
        return np.nan if point is None else x[0]
    return float(np.interp(goal, curve[point - 1 : point + 1], x[point - 1 : point + 1]))


def _learning_table(results: pd.DataFrame, hider: str) -> pd.DataFrame:
    (goal_metric, goal, in_words), rows = GOALS[hider], []
    for name, group in results.groupby("algorithm", sort=False):
        row: dict[str, Any] = {"Seeker": name}
        for axis, unit, title in (("seconds", 1, "Seconds"), ("steps", 1000, "Thousands of steps")):
            reached = np.array(
                [first_reaching(goal, *run) for run in zip(group[axis], group[goal_metric], strict=True)]
            )
            missed = int(np.isnan(reached).sum())
            row[f"{title} to reach {in_words}"] = (
                f"{missed} of {len(group)} did not" if missed else str(clipped(estimate(reached / unit)))
            )
        final = {
            metric: np.array([curve[-1] for curve in group[metric]])
            for metric in ("return", "caught", "length", "steps")
        }
        row["Final return"] = f"{estimate(final['return']):.1f}"
        row["Final catch rate (%)"] = f"{clipped(estimate(100 * final['caught']), 100):.2f}"
        row["Final steps to capture"] = f"{clipped(estimate(final['length'])):.1f}"
        row["Steps a second"] = f"{final['steps'].sum() / sum(curve[-1] for curve in group['seconds']):,.0f}"
        rows.append(row)
    return pd.DataFrame(rows)


def _matches(runs_of_part: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {"seed": run["seed"], **match} for run in runs_of_part.to_dict("records") for match in run["matches"]
    )


def _cross_play_table(results: pd.DataFrame) -> pd.DataFrame:
    """Intervals are over seeds; or over boards, if there is just one seed."""
    rows: dict[Any, dict[str, str]] = {}
    steps, seconds = results[["trained_steps", "trained_seconds"]].mean()
    corner = f"Seeker (final: {steps:,.0f} training steps, {seconds / 60:.1f} min)"
    for (seeker, hider), games in _matches(results).groupby(["seeker", "hider"], sort=False):
        lengths = [Estimate(*length) for length in games["length"]]
        length = lengths[0] if len(lengths) == 1 else estimate([one.mean for one in lengths])
        row = rows.setdefault(seeker, {corner: str(seeker)})
        row[f"Steps to capture (catch rate): {hider} hider"] = f"{clipped(length):.0f} ({games['caught'].mean():.0%})"
    return pd.DataFrame(list(rows.values()))


def _against_script_table(results: pd.DataFrame) -> pd.DataFrame:
    lengths = _matches(results).set_index(["seed", "seeker", "hider"])["length"].to_dict()
    pairs = {
        "Steps to capture: both scripted": ("scripted", "scripted"),
        "Steps to capture: our seeker, scripted hider": ("final", "scripted"),
        "Steps to capture: scripted seeker, our hider": ("scripted", "final"),
    }
    return pd.DataFrame(
        {"Seed": seed} | {title: f"{Estimate(*lengths[seed, *pair]):.1f}" for title, pair in pairs.items()}
        for seed in results["seed"]
    )


def _over_episodes(log: pd.DataFrame, name: str) -> Array:
    """A logged mean, repeated for each episode that it covers."""
    return np.repeat(log[name].to_numpy(), np.diff(log["episodes"], prepend=0))


def _original_table(run: Any) -> pd.DataFrame:
    log = pd.DataFrame(run["log"])
    corner = f"Episodes (of {log['episodes'].iloc[-1]:,}, trained in {run['trained_seconds'] / 3600:.2f} hours)"
    columns = {"Catch rate": ("seeker/caught", ".0%"), "Steps to capture": ("length", ".0f")}
    columns |= {f"{role.title()}'s wall hits per episode": (f"{role}/wall_hits", ".1f") for role in runs.ROLES}
    rows = [
        {corner: title}
        | {head: format(_over_episodes(log, name)[span].mean(), style) for head, (name, style) in columns.items()}
        for title, span in (("first 300", slice(300)), ("last 500", slice(-500, None)))
    ]
    return pd.DataFrame(rows)


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    made: dict[str, pd.DataFrame] = {}
    for part, group in results.groupby("part", sort=False):
        if part == "race":
            made |= {str(hider): _learning_table(seekers, str(hider)) for hider, seekers in group.groupby("opponent")}
        elif part == "original":
            made["original"] = _original_table(group.iloc[0])
        else:
            made[str(part)] = _cross_play_table(group)
        if part == "self-play":
            made["against-script"] = _against_script_table(group)
    return made


def _learning_plot(results: pd.DataFrame) -> Figure:
    views = [
        ("random", "return", "return"),
        ("scripted", "return", "return"),
        ("scripted", "length", "steps to capture"),
    ]
    views = [view for view in views if view[0] in set(results["opponent"])]
    figure, axes = panels(
        [f"{title} against the {hider} hider" for hider, _, title in views for _ in range(2)], columns=2
    )
    for (hider, shown, _), by_time, by_steps in zip(views, axes[::2], axes[1::2], strict=True):
        for one, axis, label in ((by_time, "seconds", "seconds of training on one core"), (by_steps, "steps", "steps")):
            for name, group in results[results["opponent"] == hider].groupby("algorithm", sort=False):
                band(one, np.mean(list(group[axis]), axis=0), group[shown], name)
            floor = 50 if hider == "random" else 0  # Early returns are in the minus hundreds, and would hide the rest.
            finals = [curve[-1] for curve in results[results["opponent"] == hider][shown]]
            one.set(
                xscale="log", ylim=(floor, 92 if hider == "random" else None) if np.median(finals) > floor else None
            )
            count_along_x(one, label)
    axes[-1].legend(frameon=False, loc="upper right")
    return figure


def _original_plot(log: pd.DataFrame) -> Figure:
    kinds = {"return": "return", "caught": "catch rate", "length": "steps to capture", "wall_hits": "wall hits"}
    figure, axes = panels(list(kinds.values()), columns=2)
    for one, kind in zip(axes, kinds, strict=True):
        names = {"length": ["length"], "caught": ["seeker/caught"]}.get(kind, [f"{role}/{kind}" for role in runs.ROLES])
        for name in names:
            one.plot(pd.Series(_over_episodes(log, name)).rolling(100).mean(), label=name.partition("/")[0])
        one.set_xlabel("episodes (rolling mean of 100)")
    axes[0].legend(frameon=False)
    return figure


def plots(results: pd.DataFrame) -> dict[str, Figure]:
    made = {}
    for part, group in results.groupby("part"):
        if part == "race":
            made["race"] = _learning_plot(group)
        elif part == "original":
            made["original"] = _original_plot(pd.DataFrame(group["log"].iloc[0]))
    return made


STUDY = Study(
    "Hide and seek",
    cells,
    tables,
    plots,
    CAPTIONS,
    animated_id=runs.GAME,
    added_cells=added_cells,
)
