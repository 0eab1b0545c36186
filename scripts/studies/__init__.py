"""The benchmark studies. Each module is a `Study`, which `pentathlon.scripts.bench` runs and reports on."""

import importlib
from typing import TYPE_CHECKING, Protocol

from pentathlon.options import unknown

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from pentathlon.scripts.studies.entrants import Maker
    from pentathlon.scripts.studies.runner import Cell

STUDIES = ("speed", "bandit", "churn", "flappy", "hide-and-seek", "load-balancing")


class Study(Protocol):
    TITLE: str
    CAPTIONS: dict[str, str]
    """Of each table and plot, by its name."""
    EXHIBIT: str | None
    """The id that the report animates."""

    def cells(self, quick: bool) -> "list[Cell]":
        """What to run. `quick` asks for a smoke test."""

    def entrant_cells(self, name: str, make: "Maker", quick: bool) -> "list[Cell]":
        """What to run for a user's algorithm."""

    def tables(self, results: "pd.DataFrame") -> "dict[str, pd.DataFrame]":
        """From the results, a row for each cell and seed, to the tables that they allow."""

    def plots(self, results: "pd.DataFrame") -> "dict[str, Figure]": ...


def study(name: str) -> Study:
    if name not in STUDIES:
        raise unknown("study", name, [*STUDIES, "all"])
    return importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
