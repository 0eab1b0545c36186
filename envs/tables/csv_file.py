"""Reads a CSV file. Every cell stays text, so that an id keeps its zeros and a bad number can be quoted."""

import csv
import glob
import itertools
import tempfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from pentathlon.envs.tables.grid import TITLE_ROWS, Grid, find_header, header_names
from pentathlon.envs.tables.options import ReadOptions
from pentathlon.kernel import Array

_CHARSETS = ["utf_8", "utf_16", "cp1252"]
_DELIMITERS = ",;\t|"
_SPARE_COLUMNS = 8
"""A row with up to this many extra cells is reported with the other problems. A longer one stops the reading."""
_EMPTY_LINE = "\x1f"
"""Stands in an empty line, which DuckDB would skip, so that rows keep their numbers."""
_QUERY = """
    FROM read_csv($path, columns = $columns, delim = $delimiter, quote = '"', escape = '"', new_line = '\\n',
                  auto_detect = false, header = false, hive_partitioning = false, parallel = false,
                  null_padding = true, nullstr = chr(30))
"""
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_file_cache": False,
    "threads": 1,
}


def _filled(text: Any) -> Array:
    return np.asarray(pc.not_equal(pc.utf8_trim_whitespace(text.fill_null("")), ""))


def _charset(path: Path) -> str:
    """Judged by the first block that is not all ASCII."""
    from charset_normalizer import from_bytes

    with path.open("rb") as file:
        while (block := file.read(2**20)) and block.isascii():
            pass
        block += b"" if b"\0" in block else file.readline()  # So that the block ends with a whole character.
    matches = from_bytes(block or b" ", cp_isolation=_CHARSETS, threshold=1, preemptive_behaviour=False)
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

    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=_SETTINGS) as database:
        path, has_empty_lines = Path(folder, "table.csv"), False
        with path.open("w", encoding="utf-8", newline="\n") as copy:
            while batch := list(itertools.islice(lines, 10_000)):
                if "\n" in batch:
                    batch, has_empty_lines = [_EMPTY_LINE + line if line == "\n" else line for line in batch], True
                copy.write("".join(batch))
        types = {str(index): "VARCHAR" for index in range(width)}
        try:
            parameters = {"path": glob.escape(str(path)), "columns": types, "delimiter": delimiter}
            columns: list[Any] = database.sql(_QUERY, params=parameters).to_arrow_reader(2**14).read_all().columns
        except (duckdb.Error, OSError) as error:
            where, *_, cause = str(error).partition("Possible fixes")[0].strip().splitlines()
            raise csv.Error(f"row {where.rpartition(' ')[2]}: {cause:.200}") from None
    for index in range(width * has_empty_lines):
        columns[index] = pc.replace_substring(columns[index], _EMPTY_LINE, "")
    return columns


def _grid(header: list[str], columns: list[Any], first_row: int) -> Grid:
    every = blank = np.arange(len(columns[0]))
    for text in columns:
        if len(blank):
            blank = blank[~_filled(text if len(blank) == len(text) else text.take(blank))]
    rows = np.delete(every, blank)
    for index in range(len(columns) if len(blank) else 0):  # One at a time, so that the table is never held twice.
        columns[index] = columns[index].take(rows)
    too_long = np.any([_filled(text) for text in columns[len(header) :] if text.null_count < len(text)], axis=0)
    is_used = [bool(name.strip() or _filled(text).any()) for name, text in zip(header, columns, strict=False)]
    used = list(itertools.compress(columns, is_used))
    ragged = {
        "has more cells than the header": np.flatnonzero(too_long),
        "has fewer cells than the header": np.flatnonzero(used[-1].is_null() if used else []),
    }
    return Grid(header_names(header, is_used), [text.fill_null("") for text in used], rows + first_row, ragged)


def read_csv(path: Path, named: Collection[str], options: ReadOptions) -> Grid:
    """The header is the row that holds the `named` columns, and the delimiter is the one by which it does.

    DuckDB's sniffer is not asked, as a title or one ragged row can make it choose a wrong delimiter.
    """
    charset = options.charset or _charset(path)
    try:
        with path.open(encoding=charset) as file:
            head = [file.readline().removeprefix("\ufeff"), *itertools.islice(file, 10 * TITLE_ROWS)]
            headers = {delimiter: find_header(_records(head, delimiter), named) for delimiter in _DELIMITERS}
            delimiter = max(headers, key=lambda one: (headers[one].held, headers[one].width))
            records, above = _records(head, delimiter), headers[delimiter].row + 1
            *_, header = itertools.islice(records, above)
            lines = itertools.chain([" \n"] * above, head[records.line_num :], file)
            columns = [text[above:] for text in _parsed(lines, delimiter, len(header) + _SPARE_COLUMNS)]
    except UnicodeError as error:
        raise ValueError(f"{path.name} is not text in {charset} ({error.args[-1]}): give its charset") from None
    except csv.Error as error:
        raise ValueError(f"{path.name} cannot be read as a CSV file; {error}") from None
    return _grid(header, columns, above + 1)
