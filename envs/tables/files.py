"""From a CSV file, a workbook or a Parquet file to the columns below its header."""

import csv
import glob
import itertools
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pentathlon.envs.tables.column import cell_text, folded
from pentathlon.envs.tables.options import ReadOptions
from pentathlon.kernel import Array
from pentathlon.options import unknown

MAX_FILE_BYTES = 2**30
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_CHARSETS = ["utf_8", "utf_16", "cp1252"]
_DELIMITERS = ",;\t|"
_TITLE_ROWS, _SPARE_COLUMNS = 50, 8
_EMPTY_LINE = "\x1f"
"""Stands in an empty line, which DuckDB would skip, so that rows keep their numbers."""
_QUERY = """
    FROM read_csv($path, columns = $columns, delim = $delimiter, quote = '"', escape = '"', new_line = '\\n',
                  auto_detect = false, header = false, hive_partitioning = false, parallel = false,
                  null_padding = true, nullstr = chr(30))
"""
_OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False, "threads": 1}


class Grid(NamedTuple):
    """A header and the rows below it. A file's blank rows are left out, and so are its blank, nameless columns."""

    names: list[Any]
    columns: list[Any]
    """Each is Arrow's text, a Series, or the cell of a single row."""
    row_names: Any
    """A DataFrame's index, or the numbers that a spreadsheet shows."""
    ragged: dict[str, Array]
    """For each cause, the indices of the rows that have another number of cells than the header."""


def _header(rows: Iterable[Sequence[Any]], named: Collection[str]) -> tuple[tuple[int, int], int]:
    """The fitness and the index of the first row that holds the most `named` columns, and of those the most words."""
    wanted, best = set(map(folded, named)), ((0, 0), 0)
    for index, row in enumerate(itertools.islice(rows, _TITLE_ROWS)):
        cells = set(map(folded, row))
        held = len(cells & wanted)
        fitness = held, sum(bool(cell) if held else any(map(str.isalpha, cell)) for cell in cells)
        if fitness > best[0] and not (held == best[0][0] and best[0][1] > 1 and best[0][1] * 2 > fitness[1]):
            best = fitness, index
    return best


def _filled(text: Any) -> Array:
    return np.asarray(pc.not_equal(pc.utf8_trim_whitespace(text.fill_null("")), ""))


def _names(header: Sequence[Any], is_used: Sequence[bool]) -> list[str]:
    cells = map(cell_text, header)
    return [name.strip() or f"column {index + 1}" for index, name in enumerate(cells) if is_used[index]]


def _charset(path: Path) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(path.read_bytes(), cp_isolation=_CHARSETS, threshold=1, preemptive_behaviour=False)
    possible = {
        name for match in matches if match.bom or match.encoding != "utf_16" for name in match.could_be_from_charset
    }
    for charset in _CHARSETS:
        if charset in possible:
            return charset
    raise ValueError(f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252: give its charset, such as cp1250")


def _records(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _parsed(lines: Iterator[str], delimiter: str, width: int) -> list[Any]:
    """Each column's text, in which a cell that its row lacks is null.

    DuckDB reads a copy. It takes only UTF-8 with one kind of line end, and any file's name for a pattern or a URL.
    """
    import duckdb

    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=_OFFLINE) as database:
        path, has_empty_lines = Path(folder, "table.csv"), False
        with path.open("w", encoding="utf-8", newline="\n") as copy:
            while batch := list(itertools.islice(lines, 10_000)):
                if "\n" in batch:
                    batch, has_empty_lines = [_EMPTY_LINE + line if line == "\n" else line for line in batch], True
                copy.write("".join(batch))
        types = {str(index): "VARCHAR" for index in range(width)}
        try:
            parameters = {"path": glob.escape(str(path)), "columns": types, "delimiter": delimiter}
            columns: list[Any] = database.sql(_QUERY, params=parameters).to_arrow_table(2**16).columns
        except duckdb.Error as error:
            where, *_, cause = str(error).partition("Possible fixes")[0].strip().splitlines()
            raise csv.Error(f"row {where.rpartition(' ')[2]}: {cause:.200}") from None
    for index in range(width * has_empty_lines):
        columns[index] = pc.replace_substring(columns[index], _EMPTY_LINE, "")
    return columns


def _read_csv(path: Path, named: Collection[str], options: ReadOptions) -> Grid:
    """The header is the row that holds the `named` columns, and the delimiter is the one by which it does."""
    charset = options.charset or _charset(path)
    try:
        with path.open(encoding=charset) as file:
            head = [file.readline().removeprefix("\ufeff"), *itertools.islice(file, 2 * _TITLE_ROWS)]
            headers = {delimiter: _header(_records(head, delimiter), named) for delimiter in _DELIMITERS}
            delimiter = max(headers, key=lambda one: (headers[one][0], -headers[one][1]))
            records, above = _records(head, delimiter), headers[delimiter][1] + 1
            *_, header = itertools.islice(records, above)
            lines = itertools.chain([" \n"] * above, head[records.line_num :], file)
            columns = [text[above:] for text in _parsed(lines, delimiter, len(header) + _SPARE_COLUMNS)]
    except UnicodeError as error:
        raise ValueError(f"{path.name} is not text in {charset} ({error}): give its charset") from None
    except csv.Error as error:
        raise ValueError(f"{path.name} cannot be read as a CSV file; {error}") from None

    blank = np.arange(len(columns[0]))
    for text in columns:
        blank = blank[~_filled(text if len(blank) == len(text) else text.take(blank))] if len(blank) else blank
    rows = np.delete(np.arange(len(columns[0])), blank)
    for index in range(len(columns) if len(blank) else 0):
        columns[index] = columns[index].take(rows)
    too_long = np.zeros(len(rows), np.bool_)
    for text in columns[len(header) :]:
        too_long |= text.null_count < len(text) and _filled(text)
    is_used = [bool(name.strip() or _filled(text).any()) for name, text in zip(header, columns, strict=False)]
    columns = list(itertools.compress(columns, is_used))
    ragged = {
        "has more cells than the header": np.flatnonzero(too_long),
        "has fewer cells than the header": np.flatnonzero(columns[-1].is_null() if columns else []),
    }
    return Grid(_names(header, is_used), [text.fill_null("") for text in columns], rows + above + 1, ragged)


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
        sheets = {title: workbook.get_sheet_by_name(title).to_python(skip_empty_area=False) for title in titles}
    except CalamineError as error:
        raise ValueError(f"{path.name} cannot be read as a workbook: {error}") from None
    if not sheets:
        raise ValueError(f"{path.name}: {unknown('worksheet', options.worksheet, workbook.sheet_names)}")
    headers = {title: _header(rows, named) for title, rows in sheets.items()}
    best = max(headers, key=lambda title: (headers[title][0], len(sheets[title])))
    (held, words), index = headers[best]
    rivals = [title for title, ((also, others), _) in headers.items() if also == held > 0 and others == words]
    if len(rivals) > 1:
        raise ValueError(f"{path.name} has such a table on each of the sheets {rivals}: give one as worksheet")
    numbered = enumerate(sheets[best][index + 1 :], index + 2)
    body = {number: row for number, row in numbered if any(str(cell).strip() for cell in row)}
    if not body:
        return Grid([], [], np.zeros(0, np.intp), {})
    header, columns = sheets[best][index], [_series(cells) for cells in zip(*body.values(), strict=True)]
    is_used = [name != "" or bool(cells.notna().any()) for name, cells in zip(header, columns, strict=True)]
    return Grid(_names(header, is_used), list(itertools.compress(columns, is_used)), np.array(list(body)), {})


def frame_grid(frame: pd.DataFrame) -> Grid:
    """One row's cells are taken all at once, which is ten times as fast as making a Series of each."""
    columns = frame.to_numpy(object)[0].tolist() if len(frame) == 1 else [cells for _, cells in frame.items()]
    return Grid(frame.columns.tolist(), columns, frame.index, {})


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
    return (_read_workbook if path.suffix.lower() in _WORKBOOKS else _read_csv)(path, named, options)
