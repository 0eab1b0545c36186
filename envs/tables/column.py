"""One column of a user's table, before anything is made of its cells."""

import functools
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pentathlon.envs.tables.findings import Findings
from pentathlon.envs.tables.options import ReadOptions
from pentathlon.kernel import Array

Spec = dict[str, Any]
"""How a column is read: its `name`, and what else `encoding.py` lists."""
BLANKS = frozenset({"", "n/a", "#n/a", "nan", "null"})
"""How a missing value of any kind may be written."""
MISSING = BLANKS | {"na", "n.a.", "none", "unknown", "?", "-", "--", "#div/0!", "#value!", "#nv", "nat", "\\n"}
"""How a missing number or date may be written."""
FEW_ROWS = 100
"""Up to this many cells, Python reads a column sooner than Arrow starts to."""
_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014\u2212", "''\"\"----", "\ufeff\u200b")
"""Curly quotes, dashes and the minus sign, as they were typed before a word processor replaced them."""


def folded(text: object) -> str:
    """Text without the differences that do not count: letter case, padding, curly quotes, how an accent is stored."""
    plain = str(text)
    if not plain.isascii():
        plain = unicodedata.normalize("NFKC", plain).translate(_TYPED)
    return " ".join(plain.split()).casefold()


def cell_text(cell: Any) -> str:
    """A cell of any type as a CSV file would hold it."""
    if isinstance(cell, str):
        return cell
    if pd.isna(cell) is True:
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16 else cell)


def _stored(cells: Any) -> Any:
    """Numbers and times as a NumPy array, and all else as Arrow's text."""
    if isinstance(cells, np.ndarray | pa.Array | pa.ChunkedArray):
        return cells
    if not isinstance(cells, pd.Series):
        is_number = (
            isinstance(cells, int | float | np.number) and not isinstance(cells, bool) and abs(float(cells)) < 2**63
        )
        return np.array([cells]) if is_number else pa.array([cell_text(cells)], pa.string())
    series = cells.infer_objects() if cells.dtype == object else cells
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes, present = pd.factorize(series, use_na_sentinel=False)
        return pa.DictionaryArray.from_arrays(codes, [cell_text(cell) for cell in present])
    if series.dtype.kind == "M":
        return pd.to_datetime(series, utc=True).to_numpy("datetime64[us]")
    if series.dtype.kind == "f":
        return series.to_numpy(float, na_value=np.nan)
    if series.dtype.kind in "iu" and not series.hasnans:
        return series.to_numpy()
    return pa.array(series.astype("string").fillna(""), pa.large_string())


def _decoded(values: Any) -> Any:
    return values.dictionary_decode() if isinstance(values, pa.DictionaryArray) else values


class Column:
    """The cells of one column, and where to report what is wrong with them.

    Args:
        name: The column's name.
        cells: A Series, an array of Arrow's text or NumPy's numbers, or the one cell of a table of one row.
        findings: Where its table's problems are gathered.
        options: What the user said of its table.
        neighbours: Gives the table's columns of text, which may settle how this one is written.
    """

    def __init__(
        self, name: str, cells: Any, findings: Findings, options: ReadOptions, neighbours: Callable[[], list["Column"]]
    ) -> None:
        self.name, self.findings, self.options, self.neighbours = name, findings, options, neighbours
        self.values = _stored(cells)
        self.is_text = not isinstance(self.values, np.ndarray)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def text(self) -> Any:
        """A column that `is_text`, as Arrow's functions take it."""
        return _decoded(self.values)

    def part(self, rows: Array) -> "Column":
        """The cells at the indices `rows`, to be looked at but not flagged."""
        return Column(self.name, _decoded(self.values.take(rows)), self.findings, self.options, self.neighbours)

    def sample(self, size: int) -> "Column":
        """At most `size` cells, drawn from all over the column, and the same each time."""
        if len(self) <= size:
            return self
        return self.part(np.sort(np.random.RandomState(0).randint(len(self), size=size)))

    @functools.cached_property
    def distinct(self) -> tuple[list[str], Array]:
        """The distinct cells as text, and each row's index among them. So each is read once, however long the table."""
        if not self.is_text:
            codes, cells = pd.factorize(self.values, use_na_sentinel=False)
            return [cell_text(cell) for cell in cells.tolist()], codes
        if len(self) == 1:
            return self.values.to_pylist(), np.zeros(1, np.intp)
        encoded = self.values.dictionary_encode()
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()

    def where(self, test: Callable[[str], object]) -> Array:
        """Whether each row's cell, once `folded`, passes a `test`."""
        cells, codes = self.distinct
        return np.asarray(np.array([bool(test(folded(cell))) for cell in cells], np.bool_)[codes])

    def containing(self, pattern: str) -> Array:
        """The indices of the rows whose text holds a match of the regular expression `pattern`."""
        return np.flatnonzero(pc.match_substring_regex(self.text, pattern))

    def flag(self, wrong: Array, cause: str) -> None:
        """Record that the rows marked `wrong` cannot be read. The `cause` follows the cell: "is not a number"."""
        if wrong.any():
            rows = np.flatnonzero(wrong)
            cells, codes = self.part(rows).distinct
            self.findings.flag(rows, cause, self.name, np.array(cells, object)[codes])
