"""Reads a table's file, be it CSV, a workbook or Parquet."""

import itertools
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pentathlon.envs.tables.column import folded
from pentathlon.envs.tables.csv_file import read_csv
from pentathlon.envs.tables.grid import Grid, find_header, frame_grid, header_names, is_rival
from pentathlon.envs.tables.options import ReadOptions
from pentathlon.options import unknown

MAX_FILE_BYTES = 2**30
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def _series(cells: Iterable[Any]) -> "pd.Series[Any]":
    """A workbook holds every number as a float, and a blank as empty text."""
    whole = (
        int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell for cell in cells
    )
    return pd.Series([None if cell == "" else cell for cell in whole])


def _read_workbook(path: Path, named: Collection[str], options: ReadOptions) -> Grid:
    """The table is on the sheet whose header holds the `named` columns."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        titles = [title for title in workbook.sheet_names if folded(options.worksheet or title) == folded(title)]
        sheets = {
            title: workbook.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
            for title in titles
        }
    except CalamineError as error:
        raise ValueError(f"{path.name} cannot be read as a workbook: {error}") from None
    if not sheets:
        raise ValueError(f"{path.name}: {unknown('worksheet', options.worksheet, workbook.sheet_names)}")
    headers = {title: find_header(rows, named) for title, rows in sheets.items()}
    best = max(headers, key=headers.__getitem__)
    rivals = [title for title, header in headers.items() if header.held and is_rival(header, headers[best])]
    if len(rivals) > 1:
        raise ValueError(f"{path.name} has such a table on each of the sheets {rivals}: give one as worksheet")
    index = headers[best].row
    numbered = enumerate(sheets[best][index + 1 :], index + 2)
    body = {number: row for number, row in numbered if any(str(cell).strip() for cell in row)}
    if not body:
        return Grid([], [], np.zeros(0, np.intp), {})
    header, columns = sheets[best][index], [_series(cells) for cells in zip(*body.values(), strict=True)]
    is_used = [name != "" or bool(cells.notna().any()) for name, cells in zip(header, columns, strict=True)]
    return Grid(header_names(header, is_used), list(itertools.compress(columns, is_used)), np.array(list(body)), {})


def _read_parquet(path: Path) -> Grid:
    try:
        with path.open("rb") as file:  # Given a name, pandas would take it for a URL if it could.
            frame = pd.read_parquet(file, dtype_backend="numpy_nullable")
    except pa.ArrowException as error:
        raise ValueError(f"{path.name} cannot be read as a Parquet file: {error}") from None
    frame = frame.reset_index(allow_duplicates=True) if any(frame.index.names) else frame
    return frame_grid(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)))


def read_file(path: Path, named: Collection[str], options: ReadOptions) -> Grid:
    """The table that has the `named` columns. The file's suffix tells its format."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path.name} is larger than {MAX_FILE_BYTES:,} bytes: pass a DataFrame")
    if path.suffix.lower() in (".parquet", ".pq"):
        return _read_parquet(path)
    return (_read_workbook if path.suffix.lower() in _WORKBOOKS else read_csv)(path, named, options)
