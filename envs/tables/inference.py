"""Works out what each column of a user's table is."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from pentathlon.envs.tables.column import MISSING, Column, Spec, folded
from pentathlon.envs.tables.dates import accept_dates, parse_dates
from pentathlon.envs.tables.encoding import MAX_FEATURES, check_size, learn_scaling, raw_features
from pentathlon.envs.tables.levels import find_levels, flag_stray_marks, is_yes_no, level_key
from pentathlon.envs.tables.named import read_labels
from pentathlon.envs.tables.numbers import Parsed, accept_numbers, parse_numbers
from pentathlon.envs.tables.options import FeatureOptions
from pentathlon.envs.tables.sheet import Sheet
from pentathlon.kernel import Array

MAX_CLASSES = 1000
ENOUGH_TO_JUDGE = 10
"""Rows from which a column of all different values looks like an id."""
_MOST_CODES, _SAMPLE = 100, 300
_OR_A_CATEGORY = ": correct it, or list the column in categories"

_CODE = re.compile(r"0\d+")
ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|(customer|client|user|account)id$|^(customer|client|user)$)|[a-z](Id|ID)$"
)
_SERIAL_NAME = re.compile(r"(?i)(^|[\W_])(no|nr|number|key|index|phone)\.?$|^(account|member)$")
"""Names that an id may have, but so may a measurement."""


def _mostly_different(count: int, column: Column) -> bool:
    return len(column) >= ENOUGH_TO_JUDGE and count > max(len(column) / 2, ENOUGH_TO_JUDGE - 1)


def _category(column: Column) -> Spec | None:
    """None for an id or free text."""
    if len(column.distinct[0]) > 2 * MAX_FEATURES:  # Too many, however many of them are spellings of one value.
        return None
    levels = find_levels(column)
    most = _MOST_CODES if ID_NAME.search(column.name) else MAX_FEATURES
    if len(levels) > most or _mostly_different(len(levels), column):
        return None
    flag_stray_marks(column, ", or list the column in categories")
    return {"name": column.name, "levels": levels}


def _is_serial(column: Column, numbers: Array) -> bool:
    """Whether each row has a whole number of its own, which counts the rows or is named as an id would be."""
    counts_rows = len(numbers) >= ENOUGH_TO_JUDGE and np.ptp(numbers) == len(numbers) - 1
    is_named = ID_NAME.search(column.name) or _SERIAL_NAME.search(column.name)
    return bool((counts_rows or is_named) and (numbers % 1 == 0).all() and len(np.unique(numbers)) == len(numbers))


def _mostly_readable(column: Column, parsed: Parsed) -> bool:
    """By rows or by distinct cells, so that neither a frequent word nor a few typing errors hide numbers."""
    good, bad, codes = ~np.isnan(parsed.values), parsed.unreadable, column.distinct[1]
    return bool(good.sum() > bad.sum() or len(set(codes[good])) > len(set(codes[bad])))


def _number(column: Column, sample: Column) -> Spec | None:
    parsed = parse_numbers(column)
    known = parsed.values[~np.isnan(parsed.values)]
    if _is_serial(column, parsed.values):
        return None
    is_code = ID_NAME.search(column.name) or (column.is_text and sample.where(_CODE.fullmatch).any())
    if is_code and (known % 1 == 0).all():
        return _category(column)
    accept_numbers(column, parsed, _OR_A_CATEGORY)
    is_binary = not parsed.habits.get("unit") and ((known == 0) | (known == 1)).all()
    return {"name": column.name} | ({"kind": "yes/no"} if is_binary and known.size else parsed.habits)


def _feature(column: Column) -> Spec | None:
    """How to read a column, or None if it looks like an id."""
    sample = column.sample(_SAMPLE)
    if column.is_text and sample.where(MISSING.__contains__).mean() > 0.9:
        filled = np.flatnonzero(~column.where(MISSING.__contains__))
        if not len(filled):
            return {"name": column.name}
        sample = column.part(filled).sample(_SAMPLE)
    if column.is_text and len(sample.distinct[0]) < _MOST_CODES and is_yes_no(list(map(level_key, column.distinct[0]))):
        return {"name": column.name, "kind": "yes/no"}
    numbers = parse_numbers(sample)
    if not numbers.unreadable.any() or _mostly_readable(sample, numbers):
        return _number(column, sample)
    if _mostly_readable(sample, parse_dates(sample)) or not column.is_text:
        accept_dates(column, dates := parse_dates(column), _OR_A_CATEGORY)
        return {"name": column.name, "kind": "date"} | dates.habits
    return _category(column)


def infer_classes(column: Column) -> list[str]:
    """The classes of a target. If it has too few or too many, its table's problems say so."""
    classes = read_labels(column)[1]
    if len(classes) == 1:
        column.findings.complain(f"the target {column.name!r} has only one class, {classes[0]!r}")
    elif len(classes) > MAX_CLASSES or _mostly_different(len(classes), column):
        cause = f"has {len(classes):,} different values, so it is not a column of classes"
        column.findings.complain(f"the target {column.name!r} {cause}")
    return classes


def infer_columns(sheet: Sheet, used: Iterable[str]) -> dict[str, Any]:
    """The `columns` of an encoding, by name; the `ids` that are left out of them; and the sheet's `notes`.

    Args:
        sheet: The table. Its `options` may list columns to `drop`, or to read as `categories` or `numbers`.
        used: Columns that have another part than a feature's, such as the target.

    Raises:
        ValueError: The table has problems, whether they were found here or before.
    """
    options = sheet.options if isinstance(sheet.options, FeatureOptions) else FeatureOptions()
    lists = (*used, *options.drop), options.categories, options.numbers
    sheet.require(name for names in lists for name in names)
    left_out, categories, numbers = (set(map(folded, names)) for names in lists)
    specs: dict[str, Spec | None] = {}
    for name in sorted(sheet.names, key=folded):
        if folded(name) in left_out:
            continue
        column = sheet.column(name)
        if folded(name) in categories:
            specs[name] = {"name": name, "levels": find_levels(column)}
        elif folded(name) in numbers:
            accept_numbers(column, parsed := parse_numbers(column))
            specs[name] = {"name": name} | parsed.habits
        else:
            specs[name] = _feature(column)
    columns = [spec for spec in specs.values() if spec]
    check_size(sheet, columns)
    sheet.check()
    return {"columns": columns, "ids": [name for name, spec in specs.items() if not spec], "notes": sheet.notes}


def fit_encoding(sheet: Sheet, used: Iterable[str], rows: Array | None = None) -> dict[str, Any]:
    """The encoding of `infer_columns`, scaled by the marked `rows` or by all."""
    outline = infer_columns(sheet, used)
    chosen = np.ones(len(sheet), np.bool_) if rows is None else rows
    return outline | learn_scaling(raw_features(sheet, outline["columns"]), chosen)
