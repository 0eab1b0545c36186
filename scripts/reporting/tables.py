"""The report on a model of a table: its reward and confusion table on held-out rows."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pentathlon.envs import make_batch
from pentathlon.envs.tables.split import SERVED
from pentathlon.envs.tables.summary import describe_columns
from pentathlon.envs.tables.writing import write_csv
from pentathlon.kernel import Array
from pentathlon.scripts.reporting.plots import panels, running_reward, save_figure
from pentathlon.scripts.reporting.report import Report
from pentathlon.trainers.common.estimates import Estimate, estimate
from pentathlon.trainers.common.evaluation import evaluation_options
from pentathlon.trainers.common.recipe import Recipe

_MOST_LABELLED = 12
_MOST_PRINTED = 20
_TWO_MEANS = (
    "The return above is over balanced draws, which show every class equally often.\n"
    "The mean reward below counts each row once, so the classes have the table's own shares."
)


class TableReport(Report):
    """Judges a model on the rows of a table that it did not train on, each counted once."""

    def after_training(self, log: pd.DataFrame, folder: Path) -> str:
        options = evaluation_options(self.model, self.env_id, {})
        confusion, reward, payoffs = confusion_table(self.model, self.env_id, options)
        held_out = is_held_out(self.model, options)
        save_figure(figure(log, confusion, held_out), folder / "learning.png")
        write_csv(confusion.reset_index(allow_duplicates=True), folder / "confusion.csv")
        return f"{describe_columns(self.model.encoding)}\n{describe(confusion, reward, payoffs, held_out)}"

    def evaluation_options(self, options: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
        asks_for_unseen = changes["split"] == "test" if "split" in changes else "data" in changes
        return unseen(self.model, self.env_id, options) if asks_for_unseen else options

    def after_evaluation(self, options: dict[str, Any]) -> str:
        text = describe(*confusion_table(self.model, self.env_id, options), is_held_out(self.model, options))
        return f"{_TWO_MEANS}\n{text}" if options.get("balanced") else text


def unseen(model: Any, env_id: str, options: dict[str, Any]) -> dict[str, Any]:
    """The options under which a model is judged on only those rows of a file that it never trained on.

    Args:
        model: A model of a table.
        env_id: Its id.
        options: The environment's options, with the file as `data`.

    Raises:
        ValueError: Nothing tells which rows the model has seen.
    """
    recipe: Recipe = model.env_info.recipe
    trained, rule = recipe.options or {}, recipe.fitted_options["encoding"].get("split", {})
    options = options | recipe.fitted_options
    if "shares_profiles" in rule:
        return options | {"split": "test"}
    try:
        problem: Any = make_batch(env_id, **trained | recipe.fitted_options).problem
    except (OSError, ValueError):
        problem = None
    if problem is not None and problem.layout == recipe.layout and trained.get("encoding") is None:
        return options | {"split": "test", "trained_on": problem.fingerprints}
    # Which rows it was trained on is lost. But it never met a row whose content puts it on the test side.
    if trained["split"] in ("train", "fit") and "salt" in rule:
        return options | {"split": "test"}
    raise ValueError(
        "the model's training file is gone or has changed, so the rows that it has seen are "
        "unknown: restore that file, or add --split all to judge every row, seen or not"
    )


def confusion_table(model: Any, env_id: str, options: dict[str, Any]) -> tuple[pd.DataFrame, Estimate, Array]:
    """How many rows of each true class get each action; the mean reward over the rows; and the reward matrix."""
    problem: Any = make_batch(env_id, **options | model.env_info.recipe.fitted_options).problem
    actions = model.predict(problem.features, deterministic=True)[0]
    counts = problem.confusion(actions).round().astype(int)
    table = pd.DataFrame(counts, pd.Index(problem.classes, name="true class"), problem.actions)
    totals, rows = problem.rewards_by_row(actions)
    return table, estimate(totals, rows, within=problem.reward_range), problem.constants.rewards


def is_held_out(model: Any, options: dict[str, Any]) -> bool:
    """Whether the `model` never trained on the rows that these `options` of its environment serve."""
    trained = set(SERVED[model.env_info.recipe.options["split"]])
    return options.get("trained_on") is not None or trained.isdisjoint(SERVED[options["split"]])


def describe(table: pd.DataFrame, reward: Estimate, payoffs: Array, held_out: bool) -> str:
    rows, taken = table.to_numpy().sum(), table.sum()
    which = "held-out rows" if held_out else "rows"
    summary = f"On the {rows:,} {which}, each counted once: mean reward {reward:.4g}"
    constants = table.sum(axis=1).to_numpy() @ payoffs / rows
    summary += (
        f"\nThe best constant action, {table.columns[constants.argmax()]!s:.60}, earns {constants.max():.4g} on them"
    )
    if max(table.shape) <= _MOST_PRINTED:
        rewards = pd.DataFrame(payoffs, table.index, table.columns).to_string(float_format="{:g}".format)
        title = "Share of each action"
        counts = f"Rows that got each action:\n{table.to_string()}\nReward of each action:\n{rewards}"
    else:
        title, taken = "Share of the commonest actions", taken.nlargest(_MOST_PRINTED)
        counts = f"The confusion table of {len(table):,} classes is too large to print; a run keeps it in confusion.csv"
    shares = ", ".join(f"{action!s:.60} {count / rows:.1%}" for action, count in taken.items())
    return f"{summary}\n{title}: {shares}\n{counts}"


def figure(log: pd.DataFrame, table: pd.DataFrame, held_out: bool) -> Figure:
    which = "held-out rows" if held_out else "all rows"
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
