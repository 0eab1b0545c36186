"""The benchmark studies. Each module has `cells`, `tables` and `plots`, which `runner` and `publishing` use."""

import importlib
from typing import TYPE_CHECKING, Protocol

from pentathlon.options import unknown

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from pentathlon.scripts.studies.runner import Cell

STUDIES = ("speed", "bandit", "churn", "flappy", "hide-and-seek", "load-balancing")


class Study(Protocol):
    def cells(self, quick: bool) -> "list[Cell]":
        """What to run. `quick` asks for a smoke test."""

    def tables(self, results: "pd.DataFrame") -> "dict[str, pd.DataFrame]":
        """From the results, a row for each cell and seed, to the tables that they allow."""

    def plots(self, results: "pd.DataFrame") -> "dict[str, Figure]": ...


def study(name: str) -> Study:
    if name not in STUDIES:
        raise unknown("study", name, STUDIES)
    return importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
