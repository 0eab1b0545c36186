"""Gathers all that is wrong with a table, so that the user hears of it at once."""

from typing import Any

import numpy as np

from pentathlon.kernel import Array

_ROWS_NAMED, _MOST_LISTED = 3, 50


class Findings:
    """The problems of one table. A problem of some rows may be refused or marked; one of the whole table is refused.

    Args:
        table: What messages call the table.
        row_names: What they call each row.
    """

    def __init__(self, table: str, row_names: Any) -> None:
        self.table, self.row_names = table, row_names
        self.notes: dict[str, str] = {}
        """By column, what is worth telling though it stops nothing."""
        self._of_table: dict[str, None] = {}
        self._of_rows: dict[tuple[str | None, str], tuple[Array, Array | None]] = {}
        self._no_records = np.zeros(0, np.intp)

    def complain(self, problem: str) -> None:
        """Record a `problem` of the whole table."""
        self._of_table[problem] = None

    def flag(self, rows: Array, cause: str, column: str | None = None, cells: Array | None = None) -> None:
        """Record a problem of the `rows` at these indices: of their `cells` in a `column`, or else of the whole rows.

        The cells of a row that is wrong as a whole, such as a second header, are not reported as well.
        """
        news = ~np.isin(rows, self._no_records)
        if news.any():
            self._of_rows[column, cause] = rows[news], None if cells is None else cells[news]
        if column is None:
            self._no_records = np.union1d(self._no_records, rows)

    def check(self) -> None:
        """Raise one ValueError that lists every problem, if there is any."""
        self._refuse([*self._of_table, *(self._line(*key, *found) for key, found in self._of_rows.items())])

    def reasons(self) -> Array:
        """For each row, why it cannot be read, or "". Raises ValueError for problems of the whole table."""
        self._refuse(list(self._of_table))
        reasons = np.full(len(self.row_names), "", object)
        for (column, cause), (rows, cells) in self._of_rows.items():
            for index, row in enumerate(rows):
                reason = f"the row {cause}" if cells is None else f"{column}: {cells[index]!r:.60} {cause}"
                reasons[row] += f"; {reason}" if reasons[row] else reason
        return reasons

    def _line(self, column: str | None, cause: str, rows: Array, cells: Array | None) -> str:
        first, *others = (str(self.row_names[row]) for row in rows[: 1 + _ROWS_NAMED])
        line = f"row {first} {cause}" if cells is None else f"column {column!r}, row {first}: {cells[0]!r:.60} {cause}"
        if not others:
            return line
        more = f" and {len(rows) - 1 - len(others):,} more" if len(rows) > 1 + len(others) else ""
        return f"{line} (also row{'s' * (len(others) > 1)} {', '.join(others)}{more})"

    def _refuse(self, lines: list[str]) -> None:
        if len(lines) == 1:
            raise ValueError(f"{self.table}: {lines[0]}")
        if lines:
            rest = [f"and {len(lines) - _MOST_LISTED:,} more"] if len(lines) > _MOST_LISTED else []
            raise ValueError("\n- ".join([f"{self.table} has {len(lines):,} problems:", *lines[:_MOST_LISTED], *rest]))
