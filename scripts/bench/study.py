"""What a benchmark study consists of, and how one is found by name."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from pentathlon.options import unknown
from pentathlon.registry import STUDIES, find
from pentathlon.scripts.bench.added_algorithms import Maker
from pentathlon.scripts.bench.runner import Cell


@dataclasses.dataclass(frozen=True)
class Study:
    """What `bench` runs and reports on. Give it a name with `pentathlon.register_study`.

    Args:
        title: The heading of the study's part of the report.
        cells: ``cells(quick)`` returns the `Cell` objects to run. `quick` asks for a smoke test.
        tables: ``tables(results)`` returns DataFrames by name; their indexes are not shown. `results` has a row for
            each cell and seed. With ``--only``, or after a failure, it lacks some.
        plots: ``plots(results)`` returns Matplotlib figures by name.
        captions: The caption of each table and plot, by name. One that has none is shown under its name.
        animated_id: An environment id. The report shows its shipped model, or its default trainer, playing.
        added_cells: ``added_cells(name, make, quick)`` returns the cells for an algorithm in `bench`'s `add`.
            With None, the study refuses added algorithms.
        paired_cells: ``paired_cells(add, quick)`` returns the cells in which the added algorithms meet each other.
        shipped: A file of results that ships with the study. Its own cells then run only with ``rerun``.
    """

    title: str
    cells: Callable[[bool], Sequence[Cell]]
    tables: Callable[[pd.DataFrame], Mapping[str, pd.DataFrame]]
    plots: Callable[[pd.DataFrame], Mapping[str, Figure]] = lambda results: {}
    captions: Mapping[str, str] = dataclasses.field(default_factory=dict)
    animated_id: str | None = None
    added_cells: Callable[[str, Maker, bool], Sequence[Cell]] | None = None
    paired_cells: Callable[[Mapping[str, Maker], bool], Sequence[Cell]] = lambda add, quick: ()
    shipped: Path | None = None


def find_study(name: str) -> Study:
    """The study that is registered as `name`. A registered module stands for its attribute `STUDY`."""
    if (found := find(STUDIES, name)) is None:
        raise unknown("study", name, [*STUDIES, "all"])
    if not isinstance(study := getattr(found, "STUDY", found), Study):
        raise ValueError(f"the study {name} must be a Study, or a module whose STUDY is one; not {found!r:.80}")
    return study
