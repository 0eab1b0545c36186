"""From a study's per-seed results to its tables and plots, in a folder or in the docs."""

import gzip
import json
import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from pentathlon.files import write_whole
from pentathlon.scripts.bench.formats import csv, latex, markdown
from pentathlon.scripts.bench.runner import Results, Row
from pentathlon.scripts.bench.study import find_study
from pentathlon.scripts.experiments.machine import describe_machine
from pentathlon.scripts.reporting.plots import save_figure

_SLOT = re.compile(r"(<!-- table ([\w/-]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def write_results(path: Path, results: Results) -> None:
    first, *others = results.machines or [describe_machine()]
    stored = {"machine": first, "rows": results.rows, "other_machines": others, "failures": results.failures}
    write_whole(path, gzip.compress(json.dumps(stored, separators=(",", ":")).encode(), 6, mtime=0))


def read_results(path: Path) -> Results:
    stored = json.loads(gzip.decompress(path.read_bytes()))
    return Results(stored["rows"], stored.get("failures", []), [stored["machine"], *stored.get("other_machines", [])])


def tables_of(name: str, rows: list[Row]) -> dict[str, pd.DataFrame]:
    made = find_study(name).tables(pd.DataFrame(rows)) if rows else {}
    return {title: table for title, table in made.items() if not table.empty}


def write_tables(name: str, tables: Mapping[str, pd.DataFrame], folder: Path) -> None:
    """Write the `tables` of the study `name` to ``tables.md``, and each as CSV and LaTeX to ``tables/``."""
    captions = {title: find_study(name).captions.get(title, title) for title in tables}
    write_whole(folder / "tables.md", "\n".join(f"## {captions[one]}\n\n{markdown(tables[one])}" for one in tables))
    for title in find_study(name).captions.keys() - tables.keys():  # An earlier command's, which no longer hold.
        for suffix in ("csv", "tex"):
            (folder / "tables" / f"{_file_name(title)}.{suffix}").unlink(missing_ok=True)
    for title, table in tables.items():
        write_whole(folder / "tables" / f"{_file_name(title)}.csv", csv(table))
        write_whole(folder / "tables" / f"{_file_name(title)}.tex", latex(table, captions[title]))


def _file_name(title: str) -> str:
    return re.sub(r"\W+", "-", title)[:100]


def draw_plots(name: str, rows: list[Row], folder: Path) -> dict[str, Path]:
    figures = find_study(name).plots(pd.DataFrame(rows)) if rows else {}
    return {title: save_figure(figure, folder / f"{name}-{title}.png") for title, figure in figures.items()}


def with_tables(page: str, name: str, tables: Mapping[str, pd.DataFrame]) -> str:
    """A page with each ``<!-- table study/title -->`` slot that `tables` covers filled anew."""
    texts = {f"{name}/{title}": markdown(table) for title, table in tables.items()}
    return _SLOT.sub(lambda slot: slot[1] + texts[slot[2]] + slot[3] if slot[2] in texts else slot[0], page)


def published_path(name: str, docs: Path) -> Path:
    """Where the published results of the study `name` are kept: in the package if they ship, or else under `docs`."""
    if (shipped := find_study(name).shipped) is None:
        return docs / "results" / f"{name}.json.gz"
    if not shipped.resolve().is_relative_to(docs.resolve().parent):
        raise ValueError(f"the results of {name} ship in the package, so publish them from the clone that is installed")
    return shipped.resolve()


def _is_among(row: Row, labels: list[Row]) -> bool:
    return any(one.items() <= row.items() for one in labels)


def publish(name: str, results: Results, labels: list[Row], docs: Path) -> None:
    """Store the rows under `docs`, replacing earlier ones with those labels, and renew tables and plots.

    Earlier rows of cells that the study no longer has are dropped. The README beside `docs` counts as a page.
    """
    path, order = published_path(name, docs), [cell.labels for cell in find_study(name).cells(False)]
    earlier = read_results(path) if path.exists() else Results([], [], [])
    kept = [row for row in earlier.rows if _is_among(row, order) and not _is_among(row, labels)]
    rows = sorted(kept + results.rows, key=lambda row: [not one.items() <= row.items() for one in order])
    machines = [one for one in earlier.machines if kept and one not in results.machines]
    write_results(path, Results(rows, [], machines + results.machines))
    draw_plots(name, rows, docs / "img")
    tables = tables_of(name, rows)
    for page in [*docs.glob("*.md"), *docs.resolve().parent.glob("README.md")]:
        write_whole(page, with_tables(page.read_text(encoding="utf-8"), name, tables))
