"""The part of `pentathlon bench bandit` on `GaussianBandit-v0`: Sutton and Barto's chapter 2, and arms that drift."""

from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pentathlon.scripts.bench.bandits import measure, plot
from pentathlon.scripts.bench.runner import Cell, Row
from pentathlon.scripts.reporting.plots import panels
from pentathlon.trainers.common.catalogue import trainer_class
from pentathlon.trainers.common.estimates import Estimate, estimate
from pentathlon.trainers.common.recipe import make_env

CAPTIONS = {
    "textbook": "The agents of Sutton and Barto's figures, on the Gaussian testbed",
    "defaults": "Our trainers with their default settings, on the Gaussian testbed",
    "drift": "Regret on arms that drift",
    "figure-2-2": "Figure 2.2: greedy and ε-greedy",
    "figure-2-3": "Figure 2.3: optimistic initial values",
    "figure-2-4": "Figure 2.4: upper confidence bounds",
    "figure-2-5": "Figure 2.5: the gradient bandit, with means near 4",
    "figure-2-6": "Figure 2.6: each method over its parameter",
}
STEPS, RUNS, DRIFT_STEPS, DRIFT_RUNS = 1000, 2000, 10_000, 200
DRIFTING = {"means": [0] * 10, "drift": 0.01}
"""The book's exercise 2.5."""


class Method(NamedTuple):
    """A trainer with some `settings` fixed, and the `values` to try for one more, its `parameter`."""

    algo: str
    settings: Row
    parameter: str
    values: list[Any]
    options: Row = {}
    """Of the environment."""


def _powers_of_two(first: int, last: int) -> list[float]:
    return [2.0**power for power in range(first, last + 1)]


_EPSILON = partial(Method, "epsilon-greedy", {"initial_value": 0}, "epsilon")
_OPTIMISTIC = partial(Method, "epsilon-greedy", {"epsilon": 0, "step_size": 0.1}, "initial_value")
_UCB = partial(Method, "ucb", {}, "c")
_GRADIENT = partial(Method, "gradient", {"normalize": False}, "step_size")
CURVES = {
    "ε-greedy": _EPSILON([0, 0.01, 0.1]),
    "optimistic greedy": _OPTIMISTIC([5]),
    "ε-greedy in steps of 0.1": Method("epsilon-greedy", {"initial_value": 0, "step_size": 0.1}, "epsilon", [0.1]),
    "UCB": _UCB([2]),
    "baseline": _GRADIENT([0.1, 0.4], {"offset": 4}),
    "no baseline": Method("gradient", {"normalize": False, "baseline": False}, "step_size", [0.1, 0.4], {"offset": 4}),
}
FIGURES = {
    "2.2": (["ε-greedy, epsilon=0", "ε-greedy, epsilon=0.01", "ε-greedy, epsilon=0.1"], ["reward", "optimal"]),
    "2.3": (["optimistic greedy, initial_value=5", "ε-greedy in steps of 0.1, epsilon=0.1"], ["optimal"]),
    "2.4": (["UCB, c=2", "ε-greedy, epsilon=0.1"], ["reward"]),
    "2.5": ([f"{kind}, step_size={size}" for kind in ("baseline", "no baseline") for size in (0.1, 0.4)], ["optimal"]),
}
"""The agents and the metrics of each figure of learning curves."""
SWEEPS = {
    "ε-greedy": _EPSILON(_powers_of_two(-7, -2)),
    "gradient": _GRADIENT(_powers_of_two(-5, 2)),
    "UCB": _UCB(_powers_of_two(-4, 2)),
    "optimistic greedy": _OPTIMISTIC(_powers_of_two(-2, 2)),
}
DEFAULTS = ["EpsilonGreedy", "GradientBandit", "UCB", "ThompsonSampling", "HorizonIndex"]
_DISCOUNTS = [1, 0.9997, 0.999, 0.997, 0.99]
FORGETTING = {
    "EpsilonGreedy": Method("epsilon-greedy", {}, "step_size", [None, 0.01, 0.03, 0.1, 0.3], DRIFTING),
    "UCB": Method("ucb", {}, "discount", _DISCOUNTS, DRIFTING),
    "ThompsonSampling": Method("thompson", {}, "discount", _DISCOUNTS, DRIFTING),
}


def run(seed: int, algo: str, settings: Row, options: Row, steps: int, runs: int, keep_curves: bool) -> Row:
    """One row for all of an agent's `runs`: a row for each, with its curves, would take gigabytes."""
    env, seeds = make_env("GaussianBandit-v0", **options), range(seed * runs, (seed + 1) * runs)
    curves, totals = measure(partial(trainer_class(algo), **settings), env, steps, seeds)
    share, error = 100 * curves[["optimal", "optimal_error"]].to_numpy()[-1]
    row: Row = {"mean_reward": estimate(totals["reward"]), "total_regret": estimate(totals["regret"])}
    row |= {"last_optimal": (share, share - error, share + error)}
    return row | ({"curves": curves.filter(regex="reward|optimal").round(4).to_dict("list")} if keep_curves else {})


def cells(quick: bool) -> list[Cell]:
    def cell(labels: Row, algo: str, settings: Row, options: Row) -> Cell:
        steps, runs = (DRIFT_STEPS, DRIFT_RUNS) if labels["part"] == "drift" else (STEPS, RUNS)
        arguments: Row = {"algo": algo, "settings": settings, "options": options, "steps": steps}
        arguments |= {"runs": 5 if quick else runs, "keep_curves": labels["kind"] == "curves"}
        return Cell(labels | {"task": "GaussianBandit-v0"}, run, [0], arguments)

    def sweep(methods: dict[str, Method], **labels: str) -> list[Cell]:
        return [
            cell(
                labels | {"algorithm": f"{name}, {parameter}={value}", "method": name, "value": value},
                algo,
                settings | {parameter: value},
                options,
            )
            for name, (algo, settings, parameter, values, options) in methods.items()
            for value in values
        ]

    return [
        *sweep(CURVES, part="textbook", kind="curves"),
        *sweep(SWEEPS, part="textbook", kind="sweep"),
        *(cell({"part": "defaults", "kind": "defaults", "algorithm": name}, name, {}, {}) for name in DEFAULTS),
        *sweep(FORGETTING, part="drift", kind="drift"),
    ]


def _rows(results: pd.DataFrame, kind: str) -> list[Any]:
    return list(results[results["kind"] == kind].itertuples()) if "kind" in results else []


def _by_method(rows: list[Any]) -> dict[str, list[Any]]:
    return {name: [row for row in rows if row.method == name] for name in dict.fromkeys(row.method for row in rows)}


def _scores(row: Any) -> Row:
    return {
        f"Mean reward over {STEPS:,} steps": f"{Estimate(*row.mean_reward):.3f}",
        f"Optimal pulls at step {STEPS:,} (%)": f"{Estimate(*row.last_optimal):.1f}",
    }


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    textbook = [
        {
            "Figure": ", ".join(name for name, (agents, _) in FIGURES.items() if row.algorithm in agents),
            "Agent": row.algorithm,
        }
        | _scores(row)
        for row in _rows(results, "curves")
    ]
    for rows in _by_method(_rows(results, "sweep")).values():
        best = max(rows, key=lambda row: row.mean_reward[0])
        textbook.append({"Figure": "2.6, its best", "Agent": best.algorithm} | _scores(best))
    drift = [
        {"Agent": row.algorithm, f"Total regret in {DRIFT_STEPS:,} steps": Estimate(*row.total_regret)}
        for row in _rows(results, "drift")
    ]
    defaults = [{"Trainer": row.algorithm} | _scores(row) for row in _rows(results, "defaults")]
    return {"textbook": pd.DataFrame(textbook), "defaults": pd.DataFrame(defaults), "drift": pd.DataFrame(drift)}


def _parameter_study(sweeps: dict[str, list[Any]]) -> Figure:
    figure, (axes,) = panels([f"average reward over the first {STEPS:,} steps"])
    for name, rows in sweeps.items():
        values, (mean, low, high) = [row.value for row in rows], np.array([row.mean_reward for row in rows]).T
        (line,) = axes.plot(values, mean, marker=".", label=f"{name}, by {SWEEPS[name].parameter}")
        axes.fill_between(values, low, high, color=line.get_color(), alpha=0.18, linewidth=0)
    axes.set_xscale("log", base=2)
    axes.set_xticks(ticks := _powers_of_two(-7, 2), [str(Fraction(tick)) for tick in ticks])
    axes.set_xlabel("the method's parameter")
    figure.legend(frameon=False, fontsize=9, loc="outside lower center", ncols=4)
    return figure


def plots(results: pd.DataFrame) -> dict[str, Figure]:
    curves, figures = {row.algorithm: row.curves for row in _rows(results, "curves")}, {}
    for name, (agents, metrics) in FIGURES.items():
        if shown := {agent: curves[agent] for agent in agents if agent in curves}:
            figures[f"figure-{name.replace('.', '-')}"] = plot(shown, metrics)
    sweeps = _by_method(_rows(results, "sweep"))
    return figures | ({"figure-2-6": _parameter_study(sweeps)} if sweeps else {})
