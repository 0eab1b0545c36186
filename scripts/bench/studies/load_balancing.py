"""`pentathlon bench load-balancing`: the study of Garant et al. (2015), one factor at a time, with controls."""

import functools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pettingzoo
from matplotlib.figure import Figure

from pentathlon.envs.load_balancing.policies import ReferencePolicy
from pentathlon.envs.load_balancing.rules import SERVED
from pentathlon.kernel import Array
from pentathlon.scripts.bench.added_algorithms import Maker, train
from pentathlon.scripts.bench.runner import Cell, Row
from pentathlon.scripts.bench.studies.summaries import clipped
from pentathlon.scripts.bench.study import Study
from pentathlon.scripts.reporting.plots import band, count_along_x, panels
from pentathlon.trainers import CoLearning, evaluate
from pentathlon.trainers import colearning as tools
from pentathlon.trainers.common.estimates import Estimate, estimate

CAPTIONS = {
    "supervisors": "Areas under the learning curve, relative to independent learners",
    "window": "By the steps between rounds of sharing",
    "noise": "By the noise on the context",
    "compression": "By the compression of the reports",
    "controls": "Controls",
    "policies": "Fixed policies",
    "fidelity": "How well each set of features tells unlike agents apart",
    "curves": "Service time in training",
    "boxes": "Relative area above the floor from seed to seed",
}
GRID, PATTERNS, POINTS = "LoadBalancing-v0", ("border", "center"), 50
SUPERVISORS = {"1 supervisor": 1, "4 supervisors": 4, "9 supervisors": 9}
FACTORS: dict[str, dict[str, Row]] = {
    "window": {f"K = {window}": {"window": window} for window in (50, 75, 100, 115, 200, 300, 400, 500)},
    "noise": {f"noise {noise}": {"noise": noise} for noise in (0, 0.25, 0.5, 0.75, 1)},
    "compression": {
        "no lines": {},
        "lines over 15": {"compression": 15},
        "processing too": {"compression": 15, "compress_processing": True},
    },
    "controls": {
        "context": {},
        "experience": {"features": "experience"},
        "random": {"sharing": "random"},
        "all": {"sharing": "all"},
        "own queue": {"supervisors": 0, "state": "own", "sharpness": 7},
        "own queue, power 11": {"supervisors": 0, "state": "own"},
    },
}
DEFAULT, DEFAULT_ALIASES = "1 supervisor", ("K = 115", "noise 0", "no lines", "context")
PAPER = {(100, "1 supervisor"): 0.57, (100, "4 supervisors"): 0.63, (100, "9 supervisors"): 0.70, (100, "K = 500"): 1.8}
PAPER |= {(324, "9 supervisors"): 0.68, (729, "9 supervisors"): 0.61}
"""Relative areas, read from the paper's figures."""
ABOVE_FLOOR, WINDOWED, PLAIN = 0, 2, 4
"""Where each kind of area stands in a row's `areas`. The baseline's follows it."""


class Run(NamedTuple):
    curve: Array
    windowed_area: float
    metrics: Row

    @classmethod
    def of(cls, time: Array, tasks: Array, rejected: float, bytes_sent: int) -> "Run":
        last = slice(-len(time) // 5, None)
        metrics = {"final": round(time[last].sum() / tasks[last].sum(), 3), "rejected": rejected, "bytes": bytes_sent}
        return cls(tools.learning_curve(time, tasks), tools.windowed_area(time), metrics)

    def beside(self, baseline: "Run") -> Row:
        """With one seed, a method and independent learners meet the very same tasks."""
        areas: tuple[float, ...] = tools.paired_areas(self.curve, baseline.curve)
        areas += (self.windowed_area, baseline.windowed_area, self.curve.sum(), baseline.curve.sum())
        steps = len(self.curve)
        points = self.curve[steps // POINTS - 1 :: steps // POINTS].round(1).tolist()
        return self.metrics | {"areas": [round(area, 1) for area in areas], "curve": points, "steps": steps}


def _train(seed: int, size: int, pattern: str, steps: int, **settings: Any) -> Run:
    trace, options = tools.ServiceTrace(), {"size": size, "pattern": pattern, "max_cycles": steps + 1}
    model = CoLearning(GRID, seed=seed, env_kwargs=options, **settings).learn(steps, trace)
    return Run.of(trace.time, trace.tasks, model.statistics()["rejected"], model.bytes_sent)


@functools.lru_cache(maxsize=200)
def _baseline(seed: int, size: int, pattern: str, steps: int) -> Run:
    return _train(seed, size, pattern, steps, supervisors=0)


def compare(seed: int, size: int, pattern: str, steps: int, settings: Row) -> Row:
    baseline = _baseline(seed, size, pattern, steps)
    run = baseline if settings == {"supervisors": 0} else _train(seed, size, pattern, steps, **settings)
    return run.beside(baseline)


def compare_added(make: Maker, seed: int, pattern: str, steps: int) -> Row:
    env: Any = pettingzoo.make("parallel", GRID, pattern=pattern, max_cycles=steps + 1)
    grid, trace = env.states[0], np.zeros(steps, SERVED)

    def note(model: Any, step: int, outcome: Any) -> None:
        trace[step - 1] = grid["served_now"]

    train(make, env, seed, steps, note)
    return Run.of(trace["time"], trace["tasks"], int(grid["rejected"]), 0).beside(_baseline(seed, 10, pattern, steps))


def reference(seed: int, kind: Any, pattern: str, steps: int, runs: int) -> Row:
    result = evaluate(
        ReferencePolicy(kind, seed=seed), GRID, runs, seed=seed, max_steps=steps, env_kwargs={"pattern": pattern}
    )
    return {name: result.episodes[f"agent/{name}"].round(3).tolist() for name in ("service_time", "rejected")}


def fidelity(seed: int, pattern: str, steps: int) -> Row:
    model = CoLearning(GRID, seed=seed, env_kwargs={"pattern": pattern}, supervisors=0).learn(steps)
    recording = tools.record(model, steps // 2, seed, pattern=pattern)
    return {
        name: tools.fidelity(features, recording.moves, pairs=100, seed=seed)
        for name, features in recording.features.items()
    }


def _budget(quick: bool) -> tuple[int, int]:
    """Steps, and runs."""
    return (1200, 2) if quick else (10_000, 30)


def added_cells(name: str, make: Maker, quick: bool) -> list[Cell]:
    (steps, runs), run = _budget(quick), functools.partial(compare_added, make)
    labels = {"part": "learning", "task": "LoadBalancing-v0", "agents": 100, "algorithm": name}
    return [Cell(labels | {"pattern": one}, run, range(runs), {"pattern": one, "steps": steps}) for one in PATTERNS]


def cells(quick: bool) -> list[Cell]:
    steps, runs = _budget(quick)
    methods: list[tuple[int, str, Row]] = []
    for size in (10,) if quick else (10, 18, 27):
        methods += [(size, name, {"supervisors": count}) for name, count in {"independent": 0, **SUPERVISORS}.items()]
        methods += [(size, "novel", {"sharing": "novel", "supervisors": 1 if size == 10 else 4})]
    methods += [
        (10, name, one) for levels in FACTORS.values() for name, one in levels.items() if name not in DEFAULT_ALIASES
    ]
    made = []
    for pattern in PATTERNS:
        shared = {"pattern": pattern, "steps": steps}
        for size, name, settings in methods:
            labels = {
                "part": "learning",
                "task": "LoadBalancing-v0",
                "pattern": pattern,
                "agents": size**2,
                "algorithm": name,
            }
            made.append(Cell(labels, compare, range(runs), shared | {"size": size, "settings": settings}, block=30))
        for kind in ReferencePolicy.KINDS:
            labels = {"part": "policies", "task": "LoadBalancing-v0", "pattern": pattern, "algorithm": kind}
            made.append(Cell(labels, reference, [0], shared | {"kind": kind, "runs": runs}))
        made.append(
            Cell(
                {"part": "fidelity", "task": "LoadBalancing-v0", "algorithm": DEFAULT, "pattern": pattern},
                fidelity,
                range(min(runs, 5)),
                shared,
                block=5,
            )
        )
    return made


def _main_methods(results: pd.DataFrame) -> list[str]:
    """All but those that vary one factor: so users' own too."""
    return [name for name in results["algorithm"].unique() if not any(name in levels for levels in FACTORS.values())]


def _select(results: pd.DataFrame, agents: int, method: str, pattern: str) -> pd.DataFrame:
    name = DEFAULT if method in DEFAULT_ALIASES else method
    return results[(results["agents"] == agents) & (results["algorithm"] == name) & (results["pattern"] == pattern)]


def _relative(runs: pd.DataFrame, first: int) -> Estimate:
    areas = np.array(list(runs["areas"]))
    return clipped(estimate(areas[:, first], over=areas[:, first + 1]))


def _area_table(results: pd.DataFrame, points: list[tuple[int, str]], with_bytes: bool = False) -> pd.DataFrame:
    rows = []
    for agents, method in points:
        found = {one: runs for one in PATTERNS if len(runs := _select(results, agents, method, one))}
        row: Row = {"Agents": agents, "Method": method}
        for title, kind in (("Relative plain area", PLAIN), ("Relative area above floor", ABOVE_FLOOR)):
            row |= {f"{title}, {one}": f"{_relative(runs, kind):.2f}" for one, runs in found.items()}
        columns = {"Relative windowed area, border / center": lambda runs: f"{_relative(runs, WINDOWED).mean:.2f}"}
        columns["Final service time (steps), border / center"] = lambda runs: f"{runs['final'].mean():.1f}"
        columns["Tasks rejected, border / center"] = lambda runs: f"{runs['rejected'].mean():,.0f}"
        columns |= (
            {"Data sent (MB), border / center": lambda runs: f"{runs['bytes'].mean() / 1e6:.2f}"} if with_bytes else {}
        )
        row |= {title: " / ".join(map(metric, found.values())) for title, metric in columns.items()}
        rows += (
            [
                row
                | ({"Relative area in the paper": f"{PAPER[agents, method]:.2f}"} if (agents, method) in PAPER else {})
            ]
            if found
            else []
        )
    return pd.DataFrame(rows)


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    parts, made = {str(name): group for name, group in results.groupby("part")}, {}
    if (learning := parts.get("learning")) is not None:
        crossed = [(agents, name) for agents in (100, 324, 729) for name in _main_methods(learning)]
        made["supervisors"] = _area_table(learning, crossed)
        for factor, levels in FACTORS.items():
            made[factor] = _area_table(learning, [(100, name) for name in levels], with_bytes=factor == "compression")
    if (policies := parts.get("policies")) is not None:
        rows: dict[str, Row] = {}
        for method, pattern, times, rejected in policies[
            ["algorithm", "pattern", "service_time", "rejected"]
        ].to_numpy():
            row = rows.setdefault(method, {"Policy": method})
            row |= {
                f"Service time (steps), {pattern}": estimate(times),
                f"Tasks rejected, {pattern}": f"{np.mean(rejected):,.0f}",
            }
        made["policies"] = pd.DataFrame(list(rows.values()))
    if (recorded := parts.get("fidelity")) is not None:
        made["fidelity"] = pd.DataFrame(
            {"Features": name}
            | {f"Fidelity, {one}": f"{estimate(runs[name]):.2f}" for one, runs in recorded.groupby("pattern")}
            for name in ("domain", "experience")
        )
    return made


def _curves(results: pd.DataFrame) -> Figure:
    grids = list(results[results["algorithm"].isin(_main_methods(results))].groupby(["pattern", "agents"]))
    figure, axes = panels([f"service time: {pattern}, {agents:.0f} agents" for (pattern, agents), _ in grids])
    for one, (_, grid) in zip(axes, grids, strict=True):
        for method, runs in grid.groupby("algorithm", sort=False):
            band(one, np.linspace(0, runs["steps"].iloc[0], POINTS + 1)[1:], runs["curve"], method)
        count_along_x(one, "steps")
    axes[0].legend(frameon=False, fontsize=9)
    return figure


def _boxes(results: pd.DataFrame) -> Figure:
    factors = {"supervisors": [*SUPERVISORS, "novel"], **{name: list(levels) for name, levels in FACTORS.items()}}
    factors["controls"] += factors.pop("compression")[1:]
    figure, axes = panels([f"{factor}: {pattern}, 100 agents" for factor in factors for pattern in PATTERNS], columns=2)
    for one, (methods, pattern) in zip(
        axes, [(names, one) for names in factors.values() for one in PATTERNS], strict=True
    ):
        ratios = [
            [area / baseline for area, baseline, *_ in _select(results, 100, name, pattern)["areas"]]
            for name in methods
        ]
        one.boxplot(ratios, tick_labels=methods, orientation="horizontal", flierprops={"markersize": 3})
        one.axvline(1, color="grey", linestyle=":")
        one.set(xscale="log", xlabel="relative area above the floor")
        one.set_xticks([0.25, 0.5, 1, 2, 4], ["0.25", "0.5", "1", "2", "4"])
        one.minorticks_off()
        one.invert_yaxis()
    return figure


def plots(results: pd.DataFrame) -> dict[str, Figure]:
    learning = results[results["part"] == "learning"]
    if learning.empty:
        return {}
    return ({"curves": _curves(learning)} if _main_methods(learning) else {}) | {"boxes": _boxes(learning)}


STUDY = Study(
    "Load balancing",
    cells,
    tables,
    plots,
    CAPTIONS,
    animated_id=GRID,
    added_cells=added_cells,
)
