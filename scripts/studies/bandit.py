"""`pentathlon bench bandit`: every bandit trainer on the default machines, and the best two further afield."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pentathlon.scripts.plots import panels
from pentathlon.scripts.studies.runner import Cell, Row
from pentathlon.trainers import Totals
from pentathlon.trainers.catalogue import trainer_class
from pentathlon.trainers.estimates import estimate

AGENTS: dict[str, tuple[str, dict[str, Any]]] = {
    "random": ("random", {}),
    "epsilon 0.1": ("epsilon-greedy", {"epsilon": 0.1}),
    "epsilon 0.01, × 0.001 every 50": ("epsilon-greedy", {"epsilon": 0.01, "decay": 0.001}),
    "UCB1": ("ucb", {}),
    "KL-UCB": ("ucb", {"index": "kl"}),
    "KL-UCB, tuned": ("ucb", {"index": "kl", "exploration": 0.4}),
    "Thompson": ("thompson", {}),
    "HorizonIndex": ("horizon-index", {}),
}
RIVALS = ("Thompson", "HorizonIndex")
DEFAULT, PULLS = 0, 2000
ELSEWHERE = {(6, PULLS): 10_000, (2, PULLS): 2000, (50, PULLS): 500, (6, 200): 2000, (6, 50_000): 500}
"""Runs for each (machines drawn from U(0,1), pulls)."""


def run(seed: int, algo: str, settings: Row, machines: int, pulls: int) -> Row:
    options = {"probabilities": np.random.default_rng(seed).random(machines)} if machines else {}
    totals = Totals()
    trainer_class(algo)("CandyBandit-v0", seed=seed, env_kwargs=options, **settings).learn(pulls, totals)
    return {"reward": totals.sums["return"], "regret": round(totals.sums["regret"], 2)}


def cells(quick: bool) -> list[Cell]:
    plans = [(name, DEFAULT, PULLS, 10_000 if name in RIVALS else 2000) for name in AGENTS]
    plans += [("KL-UCB, tuned", 6, PULLS, 2000)]
    plans += [(name, machines, pulls, runs) for (machines, pulls), runs in ELSEWHERE.items() for name in RIVALS]
    return [
        Cell(
            {"agent": name, "machines": machines, "pulls": pulls},
            run,
            range(10 if quick else runs),
            {"algo": AGENTS[name][0], "settings": AGENTS[name][1], "machines": machines, "pulls": pulls},
            block=500,
        )
        for name, machines, pulls, runs in plans
    ]


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    default = [
        {
            "Agent": name,
            "Runs": f"{len(runs):,}",
            "Total reward": estimate(runs["reward"]),
            "Regret": estimate(runs["regret"]),
        }
        for name, runs in results[results["machines"] == DEFAULT].groupby("agent", sort=False)
    ]
    drawn = []
    for (machines, pulls), runs in results[results["machines"] != DEFAULT].groupby(["machines", "pulls"], sort=False):
        regrets = runs.pivot(index="seed", columns="agent", values="regret")
        row = {"Machines": machines, "Pulls": f"{pulls:,}", "Runs": f"{len(regrets):,}"}
        row |= {name: estimate(regrets[name].dropna()) for name in AGENTS if name in regrets}
        if set(RIVALS) <= set(regrets):
            row["HorizonIndex / Thompson"] = f"{estimate(regrets['HorizonIndex'], over=regrets['Thompson']):.2f}"
        drawn.append(row)
    return {"default": pd.DataFrame(default), "drawn": pd.DataFrame(drawn)}


def plots(results: pd.DataFrame) -> dict[str, Figure]:
    figure, (axes,) = panels([f"regret after {PULLS:,} pulls on the default machines: quartiles, 5% and 95%, and mean"])
    agents = dict(list(results[results["machines"] == DEFAULT].groupby("agent", sort=False)["regret"]))
    if agents:
        style: dict[str, Any] = {"whis": (5, 95), "showfliers": False, "showmeans": True, "orientation": "horizontal"}
        axes.boxplot(list(agents.values()), tick_labels=list(map(str, agents)), **style)
    axes.set_xscale("symlog", linthresh=1)
    axes.set_xlim(left=0)
    axes.invert_yaxis()
    return {"regret": figure}
