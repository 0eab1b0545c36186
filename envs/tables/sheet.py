"""A user's table, from a file, a DataFrame or the dict of one row."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pentathlon.envs.tables.column import Column, folded
from pentathlon.envs.tables.files import read_file
from pentathlon.envs.tables.findings import Findings
from pentathlon.envs.tables.grid import Grid, frame_grid
from pentathlon.envs.tables.malformed import repeated_headers, totals
from pentathlon.envs.tables.options import ReadOptions
from pentathlon.kernel import Array
from pentathlon.options import unknown

Source = str | os.PathLike | pd.DataFrame | dict[str, Any]  # type: ignore[type-arg]
_DEFAULTS = ReadOptions()
_SAMPLE = 200


class Sheet:
    """The rows of a table, and all that has been found wrong with them so far.

    Reading a bad cell raises nothing. After reading, call `check` to refuse the table or `reasons` to mark its rows.

    Args:
        source: A CSV, Excel or Parquet file, a DataFrame, or a dict of one row's cells.
        named: Columns that the table must have. A file's header is the row that holds them.
        options: What the user said of the table.

    Raises:
        ValueError: The source is not a table, has no rows, or lacks a `named` column.
    """

    def __init__(self, source: Source, named: Collection[str] = (), options: ReadOptions | None = None) -> None:
        self.options, self.name = options or _DEFAULTS, "the table"
        if isinstance(source, Mapping) and any(map(pd.api.types.is_list_like, source.values())):
            source = pd.DataFrame(source)
        self._frame = source if isinstance(source, pd.DataFrame) else None
        if isinstance(source, str | os.PathLike):
            self.name, self._grid = Path(source).name, read_file(Path(source).expanduser(), named, self.options)
        elif isinstance(source, pd.DataFrame):
            self._grid = frame_grid(source)
        elif isinstance(source, Mapping | pd.Series):
            self._grid = Grid(list(source.keys()), [cell for _, cell in source.items()], [1], {})
        else:
            raise ValueError(f"a table is a file, a DataFrame or the dict of one row, not a {type(source).__name__}")
        if not len(self):
            raise ValueError(f"{self.name} has no rows")

        self.findings = Findings(self.name, self._grid.row_names)
        self.names = [" ".join(str(name).split()) for name in self._grid.names]
        self._indices = {folded(name): index for index, name in enumerate(self.names)}
        self.require(named)
        malformed = self._grid.ragged
        if len(self) > 1 and self.names:
            malformed |= {
                "repeats the header": repeated_headers(self._columns()),
                "holds totals": totals(self._columns),
            }
        if self.options.skip_malformed and any(map(len, malformed.values())):
            self._leave_out(np.concatenate(list(malformed.values())))
        else:
            for cause, rows in malformed.items():
                self.findings.flag(rows, f"{cause}: correct or remove it, or set skip_malformed")
        if len(self._indices) < len(self.names):
            for name, count in Counter(map(folded, self.names)).items():
                if count > 1:
                    self.complain(f"it has two columns named {name!r}")

    def __len__(self) -> int:
        return len(self._grid.row_names)

    def __contains__(self, name: str) -> bool:
        return folded(name) in self._indices

    @property
    def frame(self) -> pd.DataFrame:
        """The cells as they are written. A file's rows are numbered as in a spreadsheet."""
        if self._frame is not None:
            return self._frame
        names, columns, row_names, _ = self._grid
        series = (one.to_pandas() if isinstance(one, pa.ChunkedArray) else pd.Series(one) for one in columns)
        arrays = {index: one.array if len(one) else [None] for index, one in enumerate(series)}
        return pd.DataFrame(arrays, row_names).set_axis(names, axis=1)

    @property
    def notes(self) -> list[str]:
        """What is worth telling of the cells that were read, though it stops nothing."""
        return list(self.findings.notes.values())

    def require(self, names: Iterable[str]) -> None:
        """Refuse the table unless it has columns of all these `names`."""
        if absent := [name for name in names if name not in self]:
            for name in absent:
                self.complain(f"{unknown('column', name, self.names)!s:.500}".replace("unknown", "it has no", 1))
            self.check()

    def column(self, name: str) -> Column:
        """The column of that `name`, whatever its letter case and padding."""
        if (index := self._indices.get(folded(name))) is None:
            self.require([name])
        assert index is not None
        return Column(self.names[index], self._grid.columns[index], self.findings, self.options, self._text_samples)

    def complain(self, problem: str) -> None:
        """Record a `problem` of the whole table."""
        self.findings.complain(problem)

    def check(self) -> None:
        """Raise one ValueError that lists every problem found so far, if there is any."""
        self.findings.check()

    def reasons(self) -> Array:
        """For each row, why it cannot be read, or "". Raises ValueError for problems of the whole table."""
        return self.findings.reasons()

    def _columns(self) -> Iterable[Column]:
        return map(self.column, self.names)

    def _text_samples(self) -> list[Column]:
        return [column.sample(_SAMPLE) for column in self._columns() if column.is_text]

    def _leave_out(self, rows: Array) -> None:
        names, columns, row_names, _ = self._grid
        if not len(kept := np.delete(np.arange(len(self)), rows)):
            raise ValueError(f"{self.name} has no row that fits its header")
        self._grid = Grid(names, [cells.take(kept) for cells in columns], row_names[kept], {})
        self._frame = None if self._frame is None else self._frame.take(kept)
        self.findings = Findings(self.name, self._grid.row_names)
        first, count = row_names[rows.min()], len(row_names) - len(kept)
        self.findings.notes[""] = f"Malformed rows that were left out: {count:,}. The first is row {first}"
