"""The command line's extras for a model of a table: its report on held-out rows, and scoring a new file."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pentathlon.envs import make_batch
from pentathlon.exports import as_text
from pentathlon.files import replacing
from pentathlon.scripts.plots import panels, running_reward

_MOST_LABELLED = 12


def held_out(options: dict[str, Any]) -> dict[str, Any]:
    """The options under which a model is judged: the test rows, if it was trained on the training rows."""
    return options | {"split": "test"} if options.get("split") == "train" else options


def confusion_table(model: Any, env_id: str, options: dict[str, Any]) -> tuple[pd.DataFrame, float]:
    """How many rows of each true class get each action, and the mean reward over the rows, each counted once."""
    problem: Any = make_batch(env_id, **{**options, "encoding": model.task.recipe["encoding"]}).problem
    counts = problem.confusion(model.predict(problem.features, deterministic=True)[0])
    table = pd.DataFrame(counts.round().astype(int), pd.Index(problem.classes, name="true class"), problem.actions)
    return table, float((counts * problem.constants.rewards).sum() / counts.sum())


def describe(table: pd.DataFrame, reward: float, split: str) -> str:
    rows = table.to_numpy().sum()
    shares = ", ".join(f"{action} {count / rows:.1%}" for action, count in table.sum().items())
    which = "held-out rows" if split == "test" else "rows"
    summary = f"On the {rows:,} {which}, each counted once: mean reward {reward:.4g}"
    return f"{summary}\nShare of each action: {shares}\n{table.to_string()}"


def figure(log: pd.DataFrame, table: pd.DataFrame, split: str) -> Figure:
    which = "held-out rows" if split == "test" else "all rows"
    made, (curve, shares, confusion) = panels(
        ["running average reward", f"share of each action, {which}", f"confusion, {which}"]
    )
    running_reward(curve, log)
    counts = table.to_numpy()
    shares.bar(range(counts.shape[1]), counts.sum(axis=0) / counts.sum())
    confusion.imshow(counts, cmap="Blues", vmin=0, aspect="auto")
    confusion.set(xlabel="action", ylabel="true class")
    confusion.grid(False)
    if max(counts.shape) <= _MOST_LABELLED:
        for axis, names in (
            (shares.xaxis, table.columns),
            (confusion.xaxis, table.columns),
            (confusion.yaxis, table.index),
        ):
            axis.set_ticks(range(len(names)), [f"{name:.16}" for name in names], parse_math=False)
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if count > 0.6 * counts.max() else "black"
            confusion.text(column, row, f"{count:,}", ha="center", va="center", color=colour, fontsize=9)
    return made


def export(table: pd.DataFrame, path: Path) -> None:
    """Write a CSV file in which no cell is a formula. The mark at its start makes Excel read it as UTF-8."""
    with replacing(path) as file:
        table.map(as_text).rename(columns=as_text).to_csv(file, index=False, encoding="utf-8-sig")
