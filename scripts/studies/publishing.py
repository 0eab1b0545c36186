"""From a study's per-seed results to its tables and plots, in a folder or in the docs."""

import gzip
import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from pentathlon.files import replacing
from pentathlon.scripts.machine import describe_machine
from pentathlon.scripts.plots import save_figure
from pentathlon.scripts.studies import study
from pentathlon.scripts.studies.runner import Row, run_cells

_SLOT = re.compile(r"(<!-- table ([\w/-]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def markdown(table: pd.DataFrame) -> str:
    rows = [list(table.columns), ["---"] * table.shape[1], *table.fillna("").to_numpy().tolist()]
    return "".join(f"| {' | '.join(str(cell).replace('|', '&#124;') for cell in row)} |\n" for row in rows)


def write_results(path: Path, rows: list[Row]) -> None:
    with replacing(path) as file:
        text = json.dumps({"machine": describe_machine(), "rows": rows}, separators=(",", ":"))
        file.write(gzip.compress(text.encode(), mtime=0))


def read_results(path: Path) -> list[Row]:
    return list(json.loads(gzip.decompress(path.read_bytes()))["rows"])


def tables_of(name: str, rows: list[Row]) -> dict[str, str]:
    return {f"{name}/{title}": markdown(table) for title, table in study(name).tables(pd.DataFrame(rows)).items()}


def draw_plots(name: str, rows: list[Row], folder: Path) -> None:
    for title, figure in study(name).plots(pd.DataFrame(rows)).items():
        save_figure(figure, folder / f"{name}-{title}.png")


def with_tables(page: str, tables: Mapping[str, str]) -> str:
    """A page with each ``<!-- table study/title -->`` slot that `tables` covers filled anew."""
    return _SLOT.sub(lambda slot: slot[1] + tables[slot[2]] + slot[3] if slot[2] in tables else slot[0], page)


def publish(name: str, rows: list[Row], labels: list[Row], docs: Path) -> None:
    """Store the rows under `docs`, in place of earlier ones with those labels, and renew tables and plots."""
    path = docs / "results" / f"{name}.json.gz"
    earlier = read_results(path) if path.exists() else []
    rows = [row for row in earlier if not any(one.items() <= row.items() for one in labels)] + rows
    order = [cell.labels for cell in study(name).cells(quick=False)]
    rows.sort(
        key=lambda row: next((place for place, one in enumerate(order) if one.items() <= row.items()), len(order))
    )
    write_results(path, rows)
    draw_plots(name, rows, docs / "img")
    tables = tables_of(name, rows)
    for page in docs.glob("*.md"):
        page.write_text(with_tables(page.read_text(encoding="utf-8"), tables), encoding="utf-8")


def bench(
    name: str,
    quick: bool,
    only: list[str],
    workers: int,
    folder: Path | None,
    docs: Path | None,
    report: Callable[[str], None],
) -> list[str]:
    """Run the study's cells that have all the ``label=value`` in `only`. Returns the failures."""
    cells = [
        cell
        for cell in study(name).cells(quick)
        if set(only) <= {f"{label}={value}" for label, value in cell.labels.items()}
    ]
    if not cells:
        raise ValueError(f"no cell of {name} has {' and '.join(only)}")
    if docs is not None and (quick or not docs.is_dir()):
        raise ValueError("--publish takes an existing docs folder, and does not go with --quick")
    folder = folder or Path("runs") / f"bench-{name}{'-quick' * quick}"
    rows, failures = run_cells(cells, folder, workers, report)
    if rows:
        write_results(folder / "results.json.gz", rows)
        draw_plots(name, rows, folder)
        text = "\n".join(f"## {title}\n\n{table}" for title, table in tables_of(name, rows).items())
        (folder / "tables.md").write_text(text, encoding="utf-8")
        report(f"\n{text}\nThe tables, plots and per-seed results are in {folder}")
    if docs is not None and not failures:
        publish(name, rows, [cell.labels for cell in cells], docs)
    return failures
