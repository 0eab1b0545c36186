"""What `train` and `eval` print and plot. An id may name a subclass of `Report` under `report` in its data file."""

from pathlib import Path
from typing import Any

import pandas as pd

from pentathlon.registry import GAMES, PROBLEMS, problem_of, resolve
from pentathlon.scripts.reporting.plots import run_figure, save_figure
from pentathlon.trainers.common.id_defaults import defaults_for


class Report:
    """The default report: learning curves, and nothing to print.

    Args:
        model: The model to report on.
        env_id: The id that it was trained on.
    """

    def __init__(self, model: Any, env_id: str) -> None:
        self.model, self.env_id = model, env_id

    def after_training(self, log: pd.DataFrame, folder: Path) -> str | None:
        """Write ``learning.png`` to the run's `folder` from its progress `log`. Returns any text to print."""
        save_figure(run_figure(self.model, log, defaults_for(self.env_id).log_scale), folder / "learning.png")
        return None

    def evaluation_options(self, options: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
        """The last word on the environment's `options` for `eval` and `watch`. `changes` came from the user's flags."""
        return options

    def after_evaluation(self, options: dict[str, Any]) -> str | None:
        """Any text for `eval` to print below the metrics, which it measured under these `options`."""
        return None


def report_for(model: Any, env_id: str) -> Report:
    """The report on `model` that `env_id` declares. A subclass of a registered problem inherits that problem's."""
    problem, entries = problem_of(env_id), (PROBLEMS | GAMES).items()
    ids = [env_id] + [
        other
        for base in (problem.__mro__[1:] if problem else ())
        for other, entry in entries
        if entry in (base, f"{base.__module__}:{base.__name__}")
    ]
    kind: type[Report] = resolve(next(filter(None, (defaults_for(one).report for one in ids)), Report))
    return kind(model, env_id)
