"""The benchmark studies. Each module is a `Study`, which `pentathlon.scripts.bench` runs and reports on."""

from typing import TYPE_CHECKING, Protocol

from pentathlon.options import unknown
from pentathlon.registry import STUDIES, find

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from pentathlon.scripts.bench.added_algorithms import Maker
    from pentathlon.scripts.bench.runner import Cell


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
    found: Study | None = find(STUDIES, name)
    if found is None:
        raise unknown("study", name, [*STUDIES, "all"])
    return found
