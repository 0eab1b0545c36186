"""Finds the rows of a table that fit its columns but are not records."""

import re
from collections.abc import Callable, Iterable

import numpy as np

from pentathlon.envs.tables.column import Column, folded
from pentathlon.envs.tables.numbers import parse_numbers
from pentathlon.kernel import Array

_TOTAL = re.compile(r"(grand )?(totals?|totale|totaal|sum|summe|gesamt|gesamtergebnis)( ?[:(].*)?")
_GLANCE, _LEAST_TERMS = 50, 5


def repeated_headers(columns: Iterable[Column]) -> Array:
    """The indices of the rows that hold the header again, as files that were joined do."""
    rows = None
    for column in columns:
        if not column.is_text:
            return np.zeros(0, np.intp)
        if not re.fullmatch(r"column \d+", column.name):  # Such a name is ours, for a blank in the header.
            if rows is None:
                rows = column.containing(f"(?i){re.escape(column.name.partition(' ')[0])}")
            rows = rows[column.part(rows).where(folded(column.name).__eq__)] if len(rows) else rows
            if not len(rows):
                break
    return np.zeros(0, np.intp) if rows is None else rows


def _ends_in_its_sum(column: Column) -> bool:
    last = len(column) - 1
    ends = parse_numbers(column.part(np.r_[: min(_GLANCE, last), last])).values
    if not ends[-1] > np.nanmax(ends[:-1], initial=0):  # This spares reading most columns in full.
        return False
    numbers = parse_numbers(column).values
    is_sum = np.isclose(np.nansum(numbers[:last]), numbers[last], rtol=1e-6, atol=0)
    return bool(is_sum and (numbers[:last] > 0).sum() >= _LEAST_TERMS)


def totals(columns: Callable[[], Iterable[Column]]) -> Array:
    """The last row's index, if two signs say that it holds totals: a word such as "Total", a blank, a column's sum."""
    is_labelled = has_blank = False
    for column in columns():
        last = np.array([len(column) - 1])
        cell = folded(column.part(last).distinct[0][0])
        has_blank |= not cell
        is_labelled |= bool(_TOTAL.fullmatch(cell) and column.where(cell.__eq__).sum() == 1)
    is_totals = (is_labelled and has_blank) or ((is_labelled or has_blank) and any(map(_ends_in_its_sum, columns())))
    return last if is_totals else last[:0]
