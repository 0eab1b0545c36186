"""From a study's per-seed results to its tables and plots, in a folder or in the docs."""

import contextlib
import gzip
import json
import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from pentathlon.exports import as_markdown
from pentathlon.files import write_whole
from pentathlon.registry import STUDIES, load_plugins
from pentathlon.scripts.bench.runner import Results, Row
from pentathlon.scripts.bench.study import find_study
from pentathlon.scripts.experiments.machine import describe_machine
from pentathlon.scripts.reporting.plots import save_figure

_SLOT = re.compile(r"(<!-- table ([\w/-]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def markdown(table: pd.DataFrame) -> str:
    rows = [list(table.columns), ["---"] * table.shape[1], *table.fillna("").to_numpy().tolist()]
    return "".join(f"| {' | '.join(map(as_markdown, row))} |\n" for row in rows)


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


def draw_plots(name: str, rows: list[Row], folder: Path) -> dict[str, Path]:
    figures = find_study(name).plots(pd.DataFrame(rows)) if rows else {}
    return {title: save_figure(figure, folder / f"{name}-{title}.png") for title, figure in figures.items()}


def with_tables(page: str, name: str, tables: Mapping[str, pd.DataFrame]) -> str:
    """A page with each ``<!-- table study/title -->`` slot that `tables` covers filled anew."""
    texts = {f"{name}/{title}": markdown(table) for title, table in tables.items()}
    return _SLOT.sub(lambda slot: slot[1] + texts[slot[2]] + slot[3] if slot[2] in texts else slot[0], page)


def headlines(results: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The README's table, from the `results` of each study by name. A line whose rows are missing is left out."""
    lines = []
    for name, rows in results.items():
        for position, title, describe in find_study(name).headlines:
            with contextlib.suppress(LookupError):
                lines.append((position, title, describe(rows)))
    return pd.DataFrame([line[1:] for line in sorted(lines)], columns=["Measure", "Result"])


def with_headlines(readme: str, docs: Path) -> str:
    """The README with its ``<!-- table readme/headlines -->`` slot filled from the results stored under `docs`."""
    load_plugins()
    paths = {name: docs / "results" / f"{name}.json.gz" for name in STUDIES}
    results = {name: pd.DataFrame(read_results(path).rows) for name, path in paths.items() if path.exists()}
    return with_tables(readme, "readme", {"headlines": headlines(results)})


def _is_among(row: Row, labels: list[Row]) -> bool:
    return any(one.items() <= row.items() for one in labels)


def publish(name: str, results: Results, labels: list[Row], docs: Path) -> None:
    """Store the rows under `docs`, replacing earlier ones with those labels, and renew tables and plots.

    Earlier rows of cells that the study no longer has are dropped. The README beside `docs` gets new headline figures.
    """
    path, order = docs / "results" / f"{name}.json.gz", [cell.labels for cell in find_study(name).cells(False)]
    earlier = read_results(path) if path.exists() else Results([], [], [])
    kept = [row for row in earlier.rows if _is_among(row, order) and not _is_among(row, labels)]
    rows = sorted(kept + results.rows, key=lambda row: [not one.items() <= row.items() for one in order])
    machines = [one for one in earlier.machines if kept and one not in results.machines]
    write_results(path, Results(rows, [], machines + results.machines))
    draw_plots(name, rows, docs / "img")
    tables = tables_of(name, rows)
    for page in docs.glob("*.md"):
        write_whole(page, with_tables(page.read_text(encoding="utf-8"), name, tables))
    readme = docs.resolve().parent / "README.md"
    if readme.exists() and _SLOT.search(text := readme.read_text(encoding="utf-8")):
        write_whole(readme, with_headlines(text, docs))
