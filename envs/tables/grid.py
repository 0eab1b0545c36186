"""A table's header and columns, whatever held them."""

import itertools
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from pentathlon.envs.tables.column import cell_text, folded
from pentathlon.kernel import Array

TITLE_ROWS = 50
"""The header is among so many first rows."""


class Grid(NamedTuple):
    """A header and the rows below it. A file's blank rows are left out, and so are its blank, nameless columns."""

    names: list[Any]
    columns: list[Any]
    """Each is Arrow's text, a Series, or the cell of a single row."""
    row_names: Any
    """A DataFrame's index, or the numbers that a spreadsheet shows."""
    ragged: dict[str, Array]
    """For each cause, the indices of the rows that have another number of cells than the header."""


class Header(NamedTuple):
    """A row that may be the header. Of two, the greater is the likelier."""

    held: int
    """How many of the named columns it holds."""
    width: int
    row: int


def find_header(rows: Iterable[Sequence[Any]], named: Collection[str]) -> Header:
    """The first row that holds the most `named` columns, and is not as narrow as a title.

    Where no row holds any, only words count towards the width, so that the header is found to be quoted in the error.
    """
    wanted, found = set(map(folded, named)) - {""}, []
    for index, row in enumerate(itertools.islice(rows, TITLE_ROWS)):
        cells = [folded(cell) for cell in row]
        if held := len(wanted.intersection(cells)):
            found.append(Header(held, max(place for place, cell in enumerate(cells, 1) if cell), index))
        else:
            found.append(Header(0, sum(any(map(str.isalpha, cell)) for cell in cells), index))
    best = max(found, default=Header(0, 0, 0))
    return next((header for header in found if is_rival(header, best)), best._replace(row=0))


def is_rival(header: Header, best: Header) -> bool:
    return header.held == best.held and 2 * header.width > best.width


def header_names(header: Sequence[Any], is_used: Sequence[bool]) -> list[str]:
    cells = map(cell_text, header)
    return [name.strip() or f"column {index + 1}" for index, name in enumerate(cells) if is_used[index]]


def frame_grid(frame: pd.DataFrame) -> Grid:
    """One row's cells are taken all at once, which is far faster than making a Series of each."""
    columns = frame.to_numpy(object)[0].tolist() if len(frame) == 1 else [cells for _, cells in frame.items()]
    return Grid(frame.columns.tolist(), columns, frame.index, {})
