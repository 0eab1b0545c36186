"""The plots of a run, and the look that all of the suite's plots share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from pentathlon.files import replacing
from pentathlon.kernel import Array
from pentathlon.trainers import Trainer
from pentathlon.trainers.bandits.arms import BanditTrainer
from pentathlon.trainers.common.estimates import estimate


def panels(titles: Sequence[str], columns: int = 3) -> tuple[Figure, list[Axes]]:
    columns = min(columns, len(titles))
    rows = -(-len(titles) // columns)
    figure = Figure(figsize=(max(4.2, 9 / columns) * columns, 3.3 * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(len(titles))]
    for one, title in zip(axes, titles, strict=True):
        one.set_title(title, loc="left", fontsize=11, parse_math=False)
        one.spines[["top", "right"]].set_visible(False)
        one.grid(alpha=0.25)
        one.set_axisbelow(True)
    return figure, axes


def count_along_x(axes: Axes, label: str) -> None:
    axes.set_xlabel(label)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def verbatim(label: object) -> str:
    """Matplotlib reads text between dollars as a formula, and leaves a label that starts with _ out of a legend."""
    text = str(label).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def band(axes: Axes, x: Any, curves: Any, label: object) -> None:
    """The mean of `curves`, one a seed, with its interval."""
    mean, low, high = np.array([estimate(column) for column in np.array(list(curves), float).T]).T
    (line,) = axes.plot(x, mean, label=verbatim(label), linewidth=1.5)
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.18, linewidth=0)


def save_figure(figure: Figure, path: Path) -> Path:
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=100)
    return path


def read_progress(folder: Path) -> pd.DataFrame:
    """A run's own rows, less those that were lost in a crash and then trained again."""
    try:
        log: pd.DataFrame = pd.read_csv(folder / "progress.csv").apply(pd.to_numeric).dropna(subset="episodes")
    except ValueError as error:
        raise ValueError(f"{folder / 'progress.csv'} is no longer a table of numbers: {error}") from None
    next_lowest = log["step"][::-1].cummin()[::-1].shift(-1, fill_value=np.iinfo(np.int64).max)
    return log[log["step"] < next_lowest]


def run_figure(model: Trainer[Any], log: pd.DataFrame, log_scale: Sequence[str]) -> Figure:
    """The learning curves of `model` from its progress `log`, with the metrics in `log_scale` on logarithmic axes."""
    return _bandit_figure(log, model.pulls) if isinstance(model, BanditTrainer) else _curves(log, log_scale)


def _running_total(log: pd.DataFrame, name: str) -> "pd.Series[float]":
    return (log[name] * np.diff(log["episodes"], prepend=0)).cumsum()


def running_reward(axes: Axes, log: pd.DataFrame) -> None:
    if "return" in log:
        axes.plot(log["step"], _running_total(log, "return") / log["step"])
    count_along_x(axes, "steps")


def _curves(log: pd.DataFrame, log_scale: Sequence[str]) -> Figure:
    metrics = [name for name in log.columns if name not in ("step", "seconds", "episodes")]
    shown = [name for name in metrics if log[name].nunique() > 1] or metrics or ["episodes"]
    kinds = list(dict.fromkeys(name.rpartition("/")[2] for name in shown))
    figure, axes = panels([kind.replace("_", " ") for kind in kinds])
    for one, kind in zip(axes, kinds, strict=True):
        names = [name for name in shown if name.rpartition("/")[2] == kind]
        for name in names:
            known = log.dropna(subset=name)
            one.plot(known["step"], known[name], label=verbatim(name.rpartition("/")[0]), linewidth=1.2)
        if kind in log_scale:
            one.set_yscale("symlog", linthresh=1)
        if len(names) > 1:
            one.legend(frameon=False)
        count_along_x(one, "steps")
    return figure


def _bandit_figure(log: pd.DataFrame, pulls: Array) -> Figure:
    has_regret = "regret" in log
    figure, axes = panels(["running average reward", "pulls per arm", "cumulative regret"][: 2 + has_regret])
    running_reward(axes[0], log)
    axes[1].stairs(pulls, np.arange(len(pulls) + 1) - 0.5, fill=True)
    axes[1].set(xlabel="arm", yscale="symlog")
    axes[1].locator_params(axis="x", integer=True)
    if has_regret:
        axes[2].plot(log["step"], _running_total(log, "regret"))
        count_along_x(axes[2], "steps")
    return figure
