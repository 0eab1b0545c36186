"""Reads a column whose part the user has named: a reward, an action, an id or a time.

No function here raises for a bad cell. It records the problem, for the sheet's `check` or `reasons`.
"""

from collections.abc import Sequence

import numpy as np

from pentathlon.envs.tables.column import BLANKS, Column
from pentathlon.envs.tables.dates import accept_dates, parse_dates
from pentathlon.envs.tables.levels import find_levels, flag_stray_marks, level_indices, level_key, unguarded
from pentathlon.envs.tables.numbers import accept_numbers, parse_numbers
from pentathlon.kernel import Array

_SAMPLE = 200


def read_numbers(column: Column, required: bool = True) -> Array:
    """Each row's number, or NaN. Yes and no are 1 and 0. A missing number is a problem if one is `required`."""
    parsed = parse_numbers(column, yes_no=True)
    if required:
        column.flag(np.isnan(parsed.values) & ~parsed.unreadable, "is missing")
    return accept_numbers(column, parsed)


def read_labels(column: Column, known: Sequence[str] = ()) -> tuple[Array, list[str]]:
    """Each row's index among the labels, and the labels: those `known`, then any new ones in order.

    A missing label is a problem, and gives -1.
    """
    labels, indices = list(known), level_indices(column, known)
    if len(new := np.flatnonzero(indices < 0)):
        found = find_levels(column if len(new) == len(column) else column.part(new))
        labels += [label for label in found if level_key(label) not in BLANKS | {"na"}]
        indices = level_indices(column, labels)
    column.flag(indices < 0, "is missing")
    flag_stray_marks(column)
    return indices, labels


def read_ids(column: Column) -> Array:
    """Each row's text, exactly but for the padding around it. A blank is a problem."""
    cells, codes = column.distinct
    ids = np.array([unguarded(cell.strip()) for cell in cells], object)[codes]
    column.flag(ids == "", "is missing")
    return np.asarray(ids)


def read_times(column: Column) -> Array:
    """Each row's days since 1970 in UTC; or its number, in a column of numbers. A missing time is a problem."""
    sample = column.sample(_SAMPLE)
    if parse_numbers(sample).unreadable.mean() < 0.5:
        return read_numbers(column)
    parsed = parse_dates(column)
    column.flag(np.isnan(parsed.values) & ~parsed.unreadable, "is missing")
    return accept_dates(column, parsed)
