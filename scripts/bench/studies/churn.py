"""`pentathlon bench churn`: our contextual trainers and their peers on Telco, digits and synthetic customers."""

import functools
import importlib.util
import itertools
import time
from typing import Any

import gymnasium
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pentathlon.scripts.bench.added_algorithms import Maker, StagedTotals, online_totals
from pentathlon.scripts.bench.runner import Cell, Row
from pentathlon.scripts.bench.studies import peers
from pentathlon.scripts.bench.study import Study
from pentathlon.scripts.reporting.plots import band, panels
from pentathlon.trainers import Totals
from pentathlon.trainers.common.catalogue import trainer_class
from pentathlon.trainers.common.estimates import estimate, paired_ratio
from pentathlon.trainers.common.recipe import make_env

CAPTIONS = {
    "telco": "Mean reward on the Telco table, with balanced classes",
    "digits": "Mean reward on scikit-learn's digits",
    "synthetic": "Regret on the synthetic customers",
    "parts": "ContextualBandit on the Telco table, with each oracle, policy and provider",
    "tuning": "Tuning the peers, on other seeds",
    "regret": "Regret as training goes on",
}
SEEDS = {"telco": 400, "digits": 20, "synthetic": 10}
STEPS = {"telco": 8000, "digits": 3000, "synthetic": 100_000}
STAGES, TUNING_SEEDS = 10, 10_000
DEFAULT, STEPPED = "LinUCB (the default)", "linucb-stepped"
ON_A_TABLE = "LinUCB, default settings"
"""On `TableBandit-v0` it is not the default trainer."""
ORACLES = ("linear", "online", "logistic", "tree", "neural")
"""Those that can learn from batches of 100 steps."""
PEERS = {"vowpalwabbit": peers.VowpalWabbit, "mabwiser": peers.MABWiserLinUCB}
WABBIT_FLAGS = [
    *(f"--first {steps} -l {rate}" for steps in (0, 10, 200) for rate in (0.03, 0.1, 0.3)),
    *(f"{explorer} -l 0.1" for explorer in ("--epsilon 0.02", "--bag 3", "--cover 2 --nounif")),
]
MABWISER_GRID = list(itertools.product((0.05, 0.2, 0.6), (3, 10, 30)))
BEST_WABBIT = {"flags": "--first 0 -l 0.1"}
BEST_MABWISER = {"alpha": 0.2, "l2_lambda": 10}


@functools.cache
def _env(data: str) -> Any:
    if data != "digits":
        return make_env("TelcoChurn-v0" if data == "telco" else "SyntheticChurn-v0")
    from sklearn.datasets import load_digits

    return make_env("TableBandit-v0", data=load_digits(as_frame=True).frame, target="target")


def _stepped_from_python(env: Any, seed: int, steps: int, algo: str, settings: Row) -> float:
    """The total reward. Behind a wrapper, our trainer pays for Python's `step` and `reset` just as a peer does."""
    if algo in PEERS:
        return peers.total_reward(PEERS[algo](env, seed, **settings), env, seed, steps)
    totals = Totals()
    trainer_class("linucb")(gymnasium.Wrapper(env), seed=seed, **settings).learn(steps, totals)
    return totals.sums["return"]


@functools.cache
def _warm_up(data: str, algo: str, **settings: Any) -> None:
    """So that no run's time goes on importing or compiling."""
    _stepped_from_python(_env(data), 0, 100, algo, settings)


def run(seed: int, data: str, steps: int, algo: str, settings: Row) -> Row:
    env = _env(data)
    if algo in PEERS or algo == STEPPED:
        _warm_up(data, algo, **settings)
        began = time.process_time()
        reward = _stepped_from_python(env, seed, steps, algo, settings) / steps
        return {"reward": reward} | ({"seconds": time.process_time() - began} if data == "telco" else {})
    staged = StagedTotals(steps // STAGES)
    trainer_class(algo)(env, seed=seed, **settings).learn(steps, staged)
    return _row(data, steps, staged.totals)


def run_added(make: Maker, seed: int, data: str, steps: int) -> Row:
    return _row(data, steps, online_totals(make, _env(data), seed, steps, STAGES))


def _row(data: str, steps: int, totals: list[tuple[float, float]]) -> Row:
    if data != "synthetic":
        return {"reward": totals[-1][0] / steps}
    return {"regrets": (np.diff([regret for _, regret in totals], prepend=0) / (steps // STAGES)).round(6).tolist()}


def _plans() -> list[tuple[str, str, str, str, Row, int]]:
    """(part, data, name, algorithm, settings, seeds)"""
    online = {"preset": "online"}
    identity = online | {"link": "identity", "ridge": 30, "exploration": 0.7}
    ours = [
        (DEFAULT, "linucb", {}),
        ("LinUCB, identity link", "linucb", identity),
        ("LinearThompson", "linear-thompson", online),
    ]
    bandits = [
        ("ContextualBandit", "contextual", {}),
        ("ContextualBandit (the original's recipe)", "contextual", {"preset": "original"}),
    ]
    stepped = ("LinUCB (the default), stepped from Python", STEPPED, online)
    plans: list[Any] = [("telco", "telco", *agent, SEEDS["telco"]) for agent in (*ours, *bandits, stepped)]
    plans += [("telco", "telco", f"Vowpal Wabbit {BEST_WABBIT['flags']}", "vowpalwabbit", BEST_WABBIT, SEEDS["telco"])]
    plans += [
        ("digits", "digits", *agent, SEEDS["digits"])
        for agent in (
            (ON_A_TABLE, "linucb", {}),
            ('LinUCB, preset "online"', "linucb", online),
            *ours[1:],
            ("MABWiser's LinUCB", "mabwiser", BEST_MABWISER),
        )
    ]
    plans += [
        ("synthetic", "synthetic", *agent, SEEDS["synthetic"]) for agent in (*ours, *bandits, ("random", "random", {}))
    ]
    for parts in itertools.product(ORACLES, ("epsilon_greedy", "adaptive_greedy"), ("batch", "sample")):
        plans.append(
            (
                "parts",
                "telco",
                " ".join(parts),
                "contextual",
                dict(zip(("oracle", "policy", "provider"), parts, strict=True)),
                20,
            )
        )
    plans += [
        ("tuning", "telco", f"Vowpal Wabbit {flags}", "vowpalwabbit", {"flags": flags}, 10) for flags in WABBIT_FLAGS
    ]
    for alpha, ridge in MABWISER_GRID:
        name = f"MABWiser's LinUCB, alpha {alpha}, lambda {ridge}"
        plans.append(("tuning", "digits", name, "mabwiser", {"alpha": alpha, "l2_lambda": ridge}, 2))
    return plans


def cells(quick: bool) -> list[Cell]:
    """A peer that is not installed is left out."""
    made = []
    for part, data, name, algo, settings, seeds in _plans():
        first = TUNING_SEEDS if part == "tuning" else 0
        arguments = {"data": data, "steps": 200 if quick else STEPS[data], "algo": algo, "settings": settings}
        if algo not in PEERS or importlib.util.find_spec(algo):
            labels = {"part": part, "task": data, "algorithm": name}
            made.append(Cell(labels, run, range(first, first + (2 if quick else seeds)), arguments, block=20))
    return made


def added_cells(name: str, make: Maker, quick: bool) -> list[Cell]:
    run = functools.partial(run_added, make)
    return [
        Cell(
            {"part": data, "task": data, "algorithm": name},
            run,
            range(2 if quick else seeds),
            {"data": data, "steps": 200 if quick else STEPS[data]},
            block=5,
        )
        for data, seeds in SEEDS.items()
    ]


def _rewards_table(results: pd.DataFrame) -> pd.DataFrame:
    """All agents meet the same rows for a seed, so their differences are paired."""
    rewards, rows = results.pivot(index="seed", columns="algorithm", values="reward"), []
    default = ON_A_TABLE if ON_A_TABLE in rewards else DEFAULT
    for name in results["algorithm"].unique():
        row = {
            "Agent": name,
            "Seeds": rewards[name].count(),
            "Mean reward per step": f"{estimate(rewards[name].dropna()):.4f}",
        }
        if default in rewards and name != default:
            row["Reward below the default (same seeds)"] = (
                f"{estimate((rewards[default] - rewards[name]).dropna()):.4f}"
            )
        if "seconds" in results and len(seconds := results.loc[results["algorithm"] == name, "seconds"].dropna()):
            row["Seconds per run (stepped from Python)"] = f"{estimate(seconds):.3f}"
        rows.append(row)
    return pd.DataFrame(rows)


def _tuning_table(results: pd.DataFrame) -> pd.DataFrame:
    return _rewards_table(results.drop(columns="seconds", errors="ignore"))


def _parts_table(results: pd.DataFrame) -> pd.DataFrame:
    rows: dict[str, Row] = {}
    for name, runs in results.groupby("algorithm", sort=False):
        oracle, policy, provider = str(name).split()
        rows.setdefault(oracle, {"Oracle": oracle})[f"Mean reward: {policy}, {provider}"] = (
            f"{estimate(runs['reward']):.3f}"
        )
    return pd.DataFrame(list(rows.values()))


def _regret_table(results: pd.DataFrame) -> pd.DataFrame:
    late = {
        name: runs.set_index("seed")["regrets"].map(lambda stages: np.mean(stages[STAGES // 2 :]))
        for name, runs in results.groupby("algorithm", sort=False)
    }
    return pd.DataFrame(
        {"Agent": name, "Regret per step (second half of training)": f"{estimate(regrets):.4f}"}
        | (
            {"Regret as % of the random agent's": f"{paired_ratio(100 * regrets, late['random']):.1f}"}
            if "random" in late
            else {}
        )
        for name, regrets in late.items()
    )


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    makers = {"parts": _parts_table, "synthetic": _regret_table, "tuning": _tuning_table}
    return {
        str(part): makers.get(str(part), _rewards_table)(runs) for part, runs in results.groupby("part", sort=False)
    }


def plots(results: pd.DataFrame) -> dict[str, Figure]:
    synthetic = results[results["part"] == "synthetic"]
    if synthetic.empty:
        return {}
    figure, (axes,) = panels(["regret per step on the synthetic customers"])
    for name, runs in synthetic.groupby("algorithm", sort=False):
        band(axes, np.linspace(0, 100, STAGES + 1)[1:], runs["regrets"], name)
    axes.set_yscale("log")
    axes.legend(frameon=False, fontsize=9, loc="upper left", bbox_to_anchor=(1, 1))
    axes.set_xlabel("% of the steps")
    return {"regret": figure}


STUDY = Study(
    "Churn",
    cells,
    tables,
    plots,
    CAPTIONS,
    animated_id="SyntheticChurn-v0",
    added_cells=added_cells,
)
