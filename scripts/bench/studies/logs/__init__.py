"""`pentathlon bench logs`: how well `fit`, `estimate`, `decide` and `update` do, and how fast."""

import importlib.util
import itertools

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pentathlon.scripts.bench.runner import Cell, Row
from pentathlon.scripts.bench.studies.logs import public, simulated
from pentathlon.scripts.bench.studies.logs.peers import PEERS
from pentathlon.scripts.bench.studies.logs.public import HILLSTROM, MAILS, OURS, TARGETS, path_of
from pentathlon.scripts.bench.study import Study
from pentathlon.scripts.reporting.plots import band, panels
from pentathlon.trainers.common.estimates import estimate

CAPTIONS = {
    "coverage": "How often each 95% interval holds the true value",
    "noise": "Leads that are claimed on logs of pure noise",
    "tables": "True value of the policy that is learned from a log of guesses at a table's labels",
    "tuning": "The peers' tuned settings",
    "hillstrom": "Hillstrom's e-mails",
    "weeks": "Regret over twelve weeks of decide and update",
    "speed": "Time and memory, with 30 features and three offers",
    "train": "Held-out reward of train on bigml-churn.csv",
}
COVERAGE: dict[str, Row] = {
    "Uniform": {"is_skewed": False},
    "Skewed": {"is_skewed": True},
    "Uniform, linear oracle": {"is_skewed": False, "oracle": "linear"},
    "Skewed, linear oracle": {"is_skewed": True, "oracle": "linear"},
    "Skewed, ten rows a customer, linear oracle": {"is_skewed": True, "repeats": 10, "oracle": "linear"},
}
PAYOFFS = {"1 for the right class": None, "[[0, -10], [0, 90]]": [[0, -10], [0, 90]]}


def cells(quick: bool) -> list[Cell]:
    """A peer that is not installed, and a table that is not there, are left out."""
    made = []

    def add(part: str, case: str, run: object, seeds: int, agent: str = OURS, /, **arguments: object) -> None:
        assert callable(run)
        labels, chosen = {"part": part, "task": case, "algorithm": agent}, range(1 if quick else seeds)
        block = 12 if part == "tables" else 20
        made.append(Cell(labels, run, chosen, arguments, block=block, alone=part == "speed"))

    for case, arguments in COVERAGE.items():
        add("coverage", case, simulated.coverage, 400 if "oracle" in arguments else 100, **arguments)
    add("noise", "noise", simulated.noise, 100)
    agents = [OURS, *(name for name, peer in PEERS.items() if importlib.util.find_spec(peer.module))]
    for name, agent in itertools.product(list(TARGETS)[: 1 if quick else None], agents):
        if path_of(name).is_file():
            add("tables", name, public.true_value, 24, agent, name=name, agent=agent, tunes=not quick)
    if path_of(HILLSTROM).is_file():
        add("hillstrom", "visit", public.hillstrom, 20, reward="visit")
    add("weeks", "weeks", simulated.weeks, 5, size=20 if quick else 1000)
    for rows in (500,) if quick else (100_000, 1_000_000):
        add("speed", f"{rows:,}", simulated.speed, 1, rows=rows)
    for case, algo in itertools.product(
        PAYOFFS if path_of("bigml-churn.csv").is_file() else (), ("contextual", "linucb")
    ):
        add("train", case, public.trained, 5, algo, algo=algo, rewards=PAYOFFS[case], steps=100 if quick else 100_000)
    return made


def _coverage(case: str, runs: pd.DataFrame) -> list[Row]:
    runs = runs.reindex(columns=["error", *simulated.ESTIMATORS])
    valued = runs.dropna(subset="error")
    row = {"Logging": case, "Logs": len(runs), "No estimate": len(runs) - len(valued)}
    row |= {f"Covered: {title}": f"{valued[name].mean():.1%}" for name, title in simulated.ESTIMATORS.items()}
    return [row | {"Doubly robust less the truth": f"{estimate(valued['error']):.4f}"}]


def _noise(case: str, runs: pd.DataFrame) -> list[Row]:
    return [
        {"Logs": len(runs), "Logs on which a lead is claimed": f"{runs['claims'].sum()} ({runs['claims'].mean():.1%})"}
    ]


def _values(case: str, runs: pd.DataFrame) -> list[Row]:
    values = runs.pivot(index="seed", columns="algorithm", values="value")
    row = {"Table": case} | {agent: f"{estimate(values[agent].dropna()):.3f}" for agent in runs["algorithm"].unique()}
    peers = [peer for peer in PEERS if {peer, OURS} <= set(values)]
    return [row | {f"Lead over {peer}": f"{estimate((values[OURS] - values[peer]).dropna()):.4f}" for peer in peers}]


def _tuning(case: str, runs: pd.DataFrame) -> list[Row]:
    peers = runs[runs["algorithm"] != OURS].drop_duplicates("algorithm").to_dict("records")
    chosen = {
        run["algorithm"]: ", ".join(f"{key} {one}" for key, one in run["settings"].items() if one != "")
        for run in peers
    }
    return [{"Table": case} | chosen] if chosen else []


def _hillstrom(case: str, runs: pd.DataFrame) -> list[Row]:
    rows = []
    for key, limit in {"free": "Everyone", "capped": "30%"}.items():
        if len(values := pd.DataFrame(runs[key].dropna().tolist() if key in runs else [])):
            rows.append(
                {"Reward": case, "May get an e-mail": limit, "New policy": f"{values['policy'].mean():.4f}"}
                | {offer: f"{values[offer].mean():.4f}" for offer in (*MAILS, "No E-Mail")}
                | {f"Lead over {MAILS[0]}": f"{estimate(values['policy'] - values[MAILS[0]]):.4f}"}
                | {"One split's margin of error": f"{values['half_width'].mean():.4f}"}
            )
    return rows


def _weeks(case: str, runs: pd.DataFrame) -> list[Row]:
    regrets, weeks = (
        np.array(runs["regrets"].tolist()),
        (1, simulated.NEW_OFFER_WEEK - 1, simulated.NEW_OFFER_WEEK, simulated.WEEKS),
    )
    return [{f"Regret per decision, week {week}": f"{estimate(regrets[:, week - 1]):.3f}" for week in weeks}]


def _speed(case: str, runs: pd.DataFrame) -> list[Row]:
    row: Row = {"Rows": case}
    for command in ("fit", "decide"):
        seconds, peak = np.mean(runs[command].tolist(), axis=0)
        row |= {f"{command}, seconds": f"{seconds:.1f}", f"{command}, peak GB": f"{peak:.2f}"}
    return [row | {"One customer from Python, ms": f"{runs['milliseconds'].mean():.1f}"}]


def _train(case: str, runs: pd.DataFrame) -> list[Row]:
    names = {"contextual": "The default", "linucb": "LinUCB"}
    return [
        {"Rewards": case}
        | {names[str(algo)]: f"{estimate(own['value']):.3f}" for algo, own in runs.groupby("algorithm")}
    ]


_MAKERS = {"coverage": _coverage, "noise": _noise, "tables": _values, "tuning": _tuning}
_MAKERS |= {"hillstrom": _hillstrom, "weeks": _weeks, "speed": _speed, "train": _train}


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    made = {}
    for title, rows_of in _MAKERS.items():
        cases = results[results["part"] == ("tables" if title == "tuning" else title)].groupby("task", sort=False)
        made[title] = pd.DataFrame([row for case, runs in cases for row in rows_of(str(case), runs)])
    return made


def plots(results: pd.DataFrame) -> dict[str, Figure]:
    if (runs := results[results["part"] == "weeks"]).empty:
        return {}
    figure, (axes,) = panels(["regret per decision"])
    band(axes, np.arange(1, simulated.WEEKS + 1), runs["regrets"], "against the best offer that there is")
    axes.axvline(simulated.NEW_OFFER_WEEK, color="grey", linestyle=":", label="a new offer")
    axes.set(xlabel="week", ylim=(0, None))
    axes.legend(frameon=False)
    return {"weeks": figure}


STUDY = Study("Logs", cells, tables, plots, CAPTIONS)
