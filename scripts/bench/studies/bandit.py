"""`pentathlon bench bandit`: every bandit trainer on the candy bandit, and then the Gaussian testbed."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pentathlon.scripts.bench.added_algorithms import Maker, StagedTotals, online_totals
from pentathlon.scripts.bench.runner import Cell, Row
from pentathlon.scripts.bench.studies import bandit_testbed as testbed
from pentathlon.scripts.bench.study import Study
from pentathlon.scripts.reporting.plots import band, count_along_x, panels, verbatim
from pentathlon.trainers.common.catalogue import trainer_class
from pentathlon.trainers.common.estimates import estimate, paired_ratio
from pentathlon.trainers.common.recipe import make_env

ENV_ID = "CandyBandit-v0"
CAPTIONS = {
    "default": "2,000 pulls on the default machines",
    "drawn": "Regret on machines whose chances are drawn from U(0, 1)",
    "curves": "Regret as it builds up",
    "regret": "Regret from run to run",
    **testbed.CAPTIONS,
}
TOLD = "HorizonIndex, told the horizon"
"""The only agent that knows how many pulls its run has."""
AGENTS: dict[str, tuple[str, dict[str, Any]]] = {
    "random": ("random", {}),
    "epsilon 0.1": ("epsilon-greedy", {"epsilon": 0.1}),
    "epsilon 0.01, × 0.001 every 50": ("epsilon-greedy", {"epsilon": 0.01, "decay": 0.001}),
    "UCB1": ("ucb", {}),
    "KL-UCB": ("ucb", {"index": "kl"}),
    "KL-UCB, tuned": ("ucb", {"index": "kl", "exploration": 0.4}),
    "Thompson": ("thompson", {}),
    "HorizonIndex": ("horizon-index", {}),
    TOLD: ("horizon-index", {}),
}
RIVALS = ("Thompson", "HorizonIndex", TOLD)
DEFAULT, PULLS = 0, 2000
ELSEWHERE = {(6, PULLS): 10_000, (2, PULLS): 2000, (50, PULLS): 500, (6, 200): 2000, (6, 50_000): 500}
"""Runs for each (machines drawn from U(0,1), pulls)."""
STAGES, CURVES = 10, 200
"""The points of a learning curve, and the runs that keep theirs."""


def _options(seed: int, machines: int) -> Row:
    return {"probabilities": np.random.default_rng(seed).random(machines)} if machines else {}


def _row(seed: int, machines: int, totals: list[tuple[float, float]]) -> Row:
    regrets = [round(regret, 2) for _, regret in totals]
    curve = {"curve": regrets} if machines == DEFAULT and seed < CURVES else {}
    return {"reward": totals[-1][0], "regret": regrets[-1], **curve}


def run(seed: int, algo: str, settings: Row, machines: int, pulls: int, stages: int) -> Row:
    staged = StagedTotals(pulls // stages if seed < CURVES else pulls)
    trainer_class(algo)(ENV_ID, seed=seed, env_kwargs=_options(seed, machines), **settings).learn(pulls, staged)
    return _row(seed, machines, staged.totals)


def run_added(make: Maker, seed: int, machines: int) -> Row:
    env = make_env(ENV_ID, **_options(seed, machines))
    return _row(seed, machines, online_totals(make, env, seed, PULLS, STAGES))


def added_cells(name: str, make: Maker, quick: bool) -> list[Cell]:
    return [
        Cell(
            {"part": "candy", "task": ENV_ID, "algorithm": name, "machines": machines, "pulls": PULLS},
            partial(run_added, make),
            range(10 if quick else CURVES),
            {"machines": machines},
            block=10,
        )
        for machines in (DEFAULT, 6)
    ]


def cells(quick: bool) -> list[Cell]:
    plans = [(name, DEFAULT, PULLS, 10_000 if name in RIVALS else 2000) for name in AGENTS]
    plans += [("KL-UCB, tuned", 6, PULLS, 2000)]
    plans += [(name, machines, pulls, runs) for (machines, pulls), runs in ELSEWHERE.items() for name in RIVALS]
    return [
        Cell(
            {"part": "candy", "task": ENV_ID, "algorithm": name, "machines": machines, "pulls": pulls},
            run,
            range(10 if quick else runs),
            {
                "algo": AGENTS[name][0],
                "settings": AGENTS[name][1] | ({"horizon": pulls} if name == TOLD else {}),
                "machines": machines,
                "pulls": pulls,
                "stages": STAGES,
            },
            block=500,
        )
        for name, machines, pulls, runs in plans
    ] + testbed.cells(quick)


def _candy_rows(results: pd.DataFrame) -> pd.DataFrame:
    """The testbed's rows lack `machines` and `pulls`, which turns those columns into floats."""
    rows = results.reindex(columns=results.columns.union(["machines", "pulls"])).dropna(subset="machines")
    return rows.astype({"machines": int, "pulls": int})


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    candy = _candy_rows(results)
    default = [
        {
            "Agent": name,
            "Runs": f"{len(runs):,}",
            f"Total reward in {PULLS:,} pulls": estimate(runs["reward"]),
            f"Total regret in {PULLS:,} pulls": estimate(runs["regret"]),
        }
        for name, runs in candy[candy["machines"] == DEFAULT].groupby("algorithm", sort=False)
    ]
    drawn = []
    for (machines, pulls), runs in candy[candy["machines"] != DEFAULT].groupby(["machines", "pulls"], sort=False):
        regrets = runs.pivot(index="seed", columns="algorithm", values="regret")
        row = {"Machines": machines, "Pulls per run": f"{pulls:,}", "Runs": f"{len(regrets):,}"}
        row |= {f"Total regret: {name}": estimate(regrets[name].dropna()) for name in runs["algorithm"].unique()}
        if set(RIVALS) <= set(regrets):
            row["Regret ratio: HorizonIndex / Thompson"] = (
                f"{paired_ratio(regrets['HorizonIndex'], regrets['Thompson']):.2f}"
            )
        drawn.append(row)
    return {"default": pd.DataFrame(default), "drawn": pd.DataFrame(drawn), **testbed.tables(results)}


def _boxes(agents: dict[Any, pd.DataFrame]) -> Figure:
    figure, (axes,) = panels([f"regret after {PULLS:,} pulls on the default machines: quartiles, 5% and 95%, and mean"])
    style: dict[str, Any] = {"whis": (5, 95), "showfliers": False, "showmeans": True, "orientation": "horizontal"}
    axes.boxplot([runs["regret"] for runs in agents.values()], tick_labels=list(map(verbatim, agents)), **style)
    axes.set_xscale("symlog", linthresh=1)
    axes.set_xlim(left=0)
    axes.invert_yaxis()
    return figure


def _curves(agents: dict[Any, pd.DataFrame]) -> Figure:
    figure, (axes,) = panels([f"total regret on the default machines, over the first {CURVES} runs"])
    for name, runs in agents.items():
        band(axes, np.linspace(0, PULLS, STAGES + 1)[1:], runs["curve"].dropna(), name)
    axes.set_yscale("log")
    axes.legend(frameon=False, fontsize=9, loc="upper left", bbox_to_anchor=(1, 1))
    count_along_x(axes, "pulls")
    return figure


def plots(results: pd.DataFrame) -> dict[str, Figure]:
    candy = _candy_rows(results)
    agents = dict(list(candy[candy["machines"] == DEFAULT].groupby("algorithm", sort=False)))
    return ({"curves": _curves(agents), "regret": _boxes(agents)} if agents else {}) | testbed.plots(results)


STUDY = Study(
    "Bandits",
    cells,
    tables,
    plots,
    CAPTIONS,
    animated_id=ENV_ID,
    added_cells=added_cells,
)
