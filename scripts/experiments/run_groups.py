"""Runs that differ only in their seeds form a group. This compares the groups that were trained on one id."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pentathlon.scripts.experiments.runs import read_settings
from pentathlon.scripts.reporting.plots import band, count_along_x, panels, read_progress
from pentathlon.trainers.common.id_defaults import defaults_for

Groups = Mapping[str, Sequence[Path]]
_POINTS = 60


def _described(folder: Path) -> dict[str, Any]:
    """All that a run was given, but its seed."""
    plan = read_settings(folder / "settings.json")
    settings: dict[str, Any] = {name: plan.get(name) for name in ("id", "algo", "steps", "episodes")} | plan.get(
        "settings", {}
    )
    return settings | {f"env.{name}": value for name, value in plan.get("options", {}).items()}


def grouped(asked: Mapping[Path, Sequence[Path]]) -> dict[str, dict[str, list[Path]]]:
    """By id, the runs of each group under a name. `asked` has the runs in each folder that the user named."""
    by_settings: dict[str, tuple[Path, list[Path]]] = {}
    for folder, runs in asked.items():
        by_settings.setdefault(json.dumps(_described(runs[0]), sort_keys=True), (folder, []))[1].extend(runs)
    names = [folder.resolve().name for folder, _ in by_settings.values()]
    by_id: dict[str, dict[str, list[Path]]] = {}
    for name, (folder, runs) in zip(names, by_settings.values(), strict=True):
        by_seed = {read_settings(run / "settings.json").get("seed"): run for run in runs}  # A repeat is no new sample.
        shown = name if names.count(name) == 1 else str(folder)
        by_id.setdefault(_described(runs[0])["id"], {})[shown] = list(by_seed.values())
    return by_id


def differences(groups: Groups) -> pd.DataFrame:
    """A row for each setting in which the `groups` differ. A blank means that a group has no such setting."""
    described = [_described(runs[0]) for runs in groups.values()]
    rows = [
        [name, *(f"{one[name]!s:.60}" if name in one else "" for one in described)]
        for name in dict.fromkeys(name for one in described for name in one)
        if len({repr(one[name]) for one in described if name in one}) > 1
        or (name.startswith("env.") and not all(name in one for one in described))
    ]
    return pd.DataFrame(rows, columns=["Setting", *groups])


def _curves(logs: Sequence[pd.DataFrame], metric: str) -> tuple[Any, list[Any]] | None:
    """Each log's `metric` on shared steps, as far as the shortest goes. A point is the mean of the rows nearest it."""
    known = [log.dropna(subset=metric) for log in logs if metric in log and log[metric].count()]
    if not known:
        return None
    first, last = max(log["step"].iloc[0] for log in known), min(log["step"].iloc[-1] for log in known)
    steps, curves = np.linspace(min(first, last), last, _POINTS), []
    for log in known:
        means = log.groupby(np.round(log["step"] * _POINTS / last))[["step", metric]].mean()
        curves.append(np.interp(steps, means["step"], means[metric]))
    return steps, curves


def overlay(groups: Groups, env_id: str, metrics: Sequence[str]) -> Figure | None:
    """Those of the `metrics` that were logged in training, with a band over the seeds of each of the `groups`."""
    logs = {
        name: [read_progress(run) for run in runs if (run / "progress.csv").exists()] for name, runs in groups.items()
    }
    curves = {metric: {name: _curves(own, metric) for name, own in logs.items()} for metric in metrics}
    if not (curves := {metric: own for metric, own in curves.items() if any(own.values())}):
        return None
    figure, axes = panels([metric.replace("_", " ") for metric in curves])
    for one, (metric, own) in zip(axes, curves.items(), strict=True):
        for name, curve in own.items():
            steps, by_seed = curve or ([np.nan], [[np.nan]])  # A group keeps its colour in each panel.
            band(one, steps, by_seed, f"{name:.40}")
        if metric in defaults_for(env_id).log_scale:
            one.set_yscale("symlog", linthresh=1)
        if (
            np.ptp(seen := np.concatenate([np.ravel(curve[1]) for curve in own.values() if curve]))
            and one.get_yscale() == "linear"
        ):
            one.set_ylim(seen.min() - 0.03 * np.ptp(seen), seen.max() + 0.03 * np.ptp(seen))  # Few seeds: a vast band.
        count_along_x(one, "steps")
    axes[0].legend(frameon=False)
    return figure
