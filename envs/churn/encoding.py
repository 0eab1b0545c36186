"""From a table's columns to standardised features. An encoding is plain JSON, so that a model can keep it.

It has `columns` (each a `name`, and for a category its `levels`), `classes`, and each feature's `mean` and
`scale`. A category is one-hot without its first level. A missing number becomes the mean.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pentathlon.envs.churn.sheet import Column, Sheet, folded
from pentathlon.kernel import Array

Spec = dict[str, Any]
MAX_FEATURES, MAX_CELLS, MAX_NUMBER = 2000, 2**29, 1e30


def feature_names(columns: Sequence[Spec]) -> list[str]:
    return [
        spec["name"] if level is None else f"{spec['name']}={level}"
        for spec in columns
        for level in spec.get("levels", [None, None])[1:]
    ]


def level_keys(column: Column) -> list[str]:
    """What identifies each distinct cell as a category: 1, 1.0 and " 1" are one."""
    if column.cells.dtype.kind == "f":
        return ["" if np.isnan(cell) else level_key(cell) for cell in column.cells]
    return [level_key(cell) for cell in column.cells]


def level_key(cell: object) -> str:
    text = folded(cell)
    whole, _, fraction = text.partition(".")
    return whole if whole.lstrip("-").isdigit() and not fraction.strip("0") else text


def level_numbers(column: Column, levels: Sequence[str]) -> Array:
    """The place among `levels` of each row's cell."""
    places = {level_key(level): place for place, level in enumerate(levels)}
    found = np.array([places.get(key, -1) for key in level_keys(column)])
    column.refuse(found < 0, f"is none of the known values: {', '.join(map(repr, levels)):.200}")
    return np.asarray(found[column.codes])


def read_numbers(column: Column, hint: str = "") -> Array:
    """Each row's number, or NaN where it is missing."""
    numbers, missing = column.numbers()
    plain = "write numbers with a decimal point and no separators or units"
    column.refuse(np.isnan(numbers) & ~missing, f"is not a number: {plain}{hint}")
    column.refuse(np.abs(numbers) > MAX_NUMBER, "is too large")
    return np.asarray(numbers[column.codes])


def raw_features(sheet: Sheet, columns: Sequence[Spec]) -> Array:
    """[feature, row], before scaling."""
    count, rows = len(feature_names(columns)), len(sheet.frame)
    if not 0 < count <= MAX_FEATURES or count * rows > MAX_CELLS:
        raise ValueError(
            f"{sheet.name} makes {count:,} features for {rows:,} rows; there must be 1 to {MAX_FEATURES:,} "
            f"features, and at most {MAX_CELLS:,} values"
        )
    raw, place = np.empty((count, rows)), 0
    for spec in columns:
        column = sheet.column(spec["name"])
        if "levels" in spec:
            block = level_numbers(column, spec["levels"]) == np.arange(1, len(spec["levels"]))[:, None]
        else:
            block = read_numbers(column)[None]
            if "zero_when_zero" in spec:  # Then a blank is not a missing number: nothing has been counted yet.
                block[np.isnan(block) & (read_numbers(sheet.column(spec["zero_when_zero"])) == 0)] = 0
        raw[place : place + len(block)] = block
        place += len(block)
    return raw


def learn_scaling(raw: Array, rows: Array) -> dict[str, list[float]]:
    means, scales = [], []
    for feature in raw:
        known = feature[rows & ~np.isnan(feature)]
        varies = known.size and known.min() < known.max()
        means.append(float(known.mean() if varies else known[0] if known.size else 0))
        scales.append(float(known.std()) if varies else 1.0)
    return {"mean": means, "scale": scales}


def standardised(raw: Array, encoding: Mapping[str, Any]) -> Array:
    """[row, feature]"""
    features = np.empty(raw.shape[::-1], np.float32)
    for place, (feature, mean, scale) in enumerate(zip(raw, encoding["mean"], encoding["scale"], strict=True)):
        features[:, place] = np.clip(np.nan_to_num((feature - mean) / scale), -MAX_NUMBER, MAX_NUMBER)
    return features


def encode(sheet: Sheet, encoding: Mapping[str, Any]) -> Array:
    """The features of new rows."""
    return standardised(raw_features(sheet, encoding["columns"]), encoding)
