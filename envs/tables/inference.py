"""Works out what each column of a user's table is, and refuses where a reader could go wrong."""

import re
from collections.abc import Iterable

import numpy as np

from pentathlon.envs.tables.encoding import MAX_FEATURES, Spec, level_keys, read_numbers
from pentathlon.envs.tables.sheet import Column, Sheet, folded
from pentathlon.kernel import Array

MAX_CLASSES = 1000
ENOUGH_TO_JUDGE = 10
"""Rows from which a column of all different values looks like an id."""

_DRESSED_NUMBER = re.compile(r"[^\w<>]*(\d[\d.,' ]*)[^\w+]*")  # 1,5 or $12 or 40% or (3)
_THOUSANDS_BY_DOT = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_CODE = re.compile(r"0\d+")
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|no|nr|number|key|index)\.?$|^id[\W_]|(customer|client|user|account)id$)|[a-z](Id|ID)$"
)


def _levels(column: Column) -> list[str]:
    """The distinct values as first written, in an order that letter case does not change."""
    spellings: dict[str, str] = {}
    for key, cell in zip(level_keys(column), column.cells, strict=True):
        spellings.setdefault(key, " ".join(cell.split()) if isinstance(cell, str) and key == folded(cell) else key)
    numeric = all(re.fullmatch(r"-?\d+(\.\d+)?", key) for key in spellings)
    return [spellings[key] for key in (sorted(spellings, key=float) if numeric else sorted(spellings))]


def _mostly_different(count: int, column: Column) -> bool:
    return len(column.codes) >= ENOUGH_TO_JUDGE and count > max(len(column.codes) / 2, ENOUGH_TO_JUDGE - 1)


def _refuse_stray_punctuation(column: Column, hint: str = "") -> None:
    keys = level_keys(column)
    known, bare = set(keys), [key.rstrip(".,;:") for key in keys]
    stray = [plain != key and plain in known for plain, key in zip(bare, keys, strict=True)]
    column.refuse(stray, f"differs from another value only by its last mark: remove that{hint}")


def _category(column: Column, declared: bool) -> Spec:
    levels = _levels(column)
    if len(levels) > MAX_FEATURES or (not declared and _mostly_different(len(levels), column)):
        cause = f"is one of {len(levels):,} different values, as in an id, a date or free text"
        column.refuse(np.ones(len(column.cells)), f"{cause}: list the column in drop")
    if not declared:
        _refuse_stray_punctuation(column, ", or list the column in categories")
    return {"name": column.name, "levels": levels}


def _refuse_doubtful_numbers(column: Column, numbers: Array) -> None:
    either = "list the column in drop, categories or numbers"
    known = numbers[~np.isnan(numbers)]
    if len(known) == len(column.codes) and (known % 1 == 0).all():
        counts_rows = len(known) >= ENOUGH_TO_JUDGE and np.ptp(known) == len(known) - 1
        column.refuse(
            np.full(len(numbers), counts_rows or bool(_ID_NAME.search(column.name))), f"looks like an id: {either}"
        )
    if column.cells.dtype.kind == "f":
        return
    texts = column.texts()
    column.refuse([_CODE.fullmatch(text) is not None for text in texts], f"starts with 0, as a code does: {either}")
    dotted = np.array(["." in text for text in texts])
    grouped = np.array([_THOUSANDS_BY_DOT.fullmatch(text) is not None for text in texts])
    if (dotted == grouped).all() and (np.abs(numbers[~dotted]) > np.abs(numbers[dotted]).max(initial=0)).any():
        column.refuse(dotted, "may have a dot between its thousands: remove it, or list the column in numbers")


def _feature(column: Column) -> Spec:
    numbers, missing = column.numbers()
    if np.isnan(numbers).all() and not missing.all() and not any(map(_DRESSED_NUMBER.fullmatch, column.texts())):
        return _category(column, declared=False)
    read_numbers(column, hint=", or list the column in categories")
    _refuse_doubtful_numbers(column, numbers)
    return {"name": column.name}


def infer_classes(column: Column) -> list[str]:
    column.refuse(
        [key in ("", "nan", "na", "n/a", "#n/a", "null") for key in level_keys(column)], "is a missing target"
    )
    _refuse_stray_punctuation(column)
    classes = _levels(column)
    where = f"{column.sheet.name}: the target {column.name!r}"
    if len(classes) < 2:
        raise ValueError(f"{where} has only one class, {classes[0]!r}")
    if len(classes) > MAX_CLASSES or _mostly_different(len(classes), column):
        raise ValueError(f"{where} has {len(classes):,} different values, so it is not a column of classes")
    return classes


def infer_columns(sheet: Sheet, drop: Iterable[str], categories: Iterable[str], numbers: Iterable[str]) -> list[Spec]:
    """Each column of `sheet` that is not in `drop`, by name. Those in `categories` or `numbers` are read as such."""
    left_out, categories, numbers = (
        {sheet.column(name).name for name in names} for names in (drop, categories, numbers)
    )
    specs = []
    for name in sorted(set(sheet.names) - left_out, key=folded):
        column = sheet.column(name)
        specs.append(
            _category(column, True) if name in categories else {"name": name} if name in numbers else _feature(column)
        )
    return specs
