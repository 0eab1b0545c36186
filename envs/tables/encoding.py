"""From a table's columns to standardised features. An encoding is plain JSON, so that a model can keep it.

It has `columns` (each a `name`, and for a category its `levels`), `classes`, and each feature's `mean` and
`scale`. A category is one-hot without its first level. A missing number becomes the mean. No feature lies more than
`limit` deviations from its mean, and far outliers are reined in before the mean and the deviation are taken.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pentathlon.envs.tables.sheet import Column, Sheet, folded
from pentathlon.envs.tables.split import add_column, number_keys, text_key
from pentathlon.kernel import Array

Spec = dict[str, Any]
MAX_FEATURES, MAX_CELLS, MAX_NUMBER = 2000, 2**29, 1e30
DEFAULT_LIMIT = 10.0
_TAIL, _FENCE = 0.01, 2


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
    """The index among `levels` of each row's cell."""
    indices = {level_key(level): index for index, level in enumerate(levels)}
    exact = {level: index for index, level in enumerate(levels)}  # Format 1 kept curly and straight quotes apart.
    keys = zip(column.cells, level_keys(column), strict=True)
    found = np.array([exact.get(cell, indices.get(key, -1)) for cell, key in keys])
    column.refuse(found < 0, f"is none of the known values: {', '.join(map(repr, levels)):.200}")
    return np.asarray(found[column.codes])


def read_numbers(column: Column, hint: str = "") -> Array:
    """Each row's number, or NaN where it is missing."""
    numbers, missing = column.numbers()
    plain = "write numbers with a decimal point and no separators or units"
    column.refuse(np.isnan(numbers) & ~missing, f"is not a number: {plain}{hint}")
    column.refuse(np.abs(numbers) > MAX_NUMBER, "is too large")
    return np.asarray(numbers[column.codes])


def _values(sheet: Sheet, spec: Spec) -> Array:
    """Each row's number, or the index of its level."""
    column = sheet.column(spec["name"])
    if "levels" in spec:
        return level_numbers(column, spec["levels"])
    numbers = read_numbers(column)
    if "zero_when_zero" in spec:  # Then a blank is not a missing number: nothing has been counted yet.
        numbers[np.isnan(numbers) & (read_numbers(sheet.column(spec["zero_when_zero"])) == 0)] = 0
    return numbers


def check_size(sheet: Sheet, columns: Sequence[Spec]) -> None:
    count, rows = len(feature_names(columns)), len(sheet.frame)
    if not 0 < count <= MAX_FEATURES or count * rows > MAX_CELLS:
        raise ValueError(
            f"{sheet.name} makes {count:,} features for {rows:,} rows; there must be 1 to {MAX_FEATURES:,} "
            f"features, and at most {MAX_CELLS:,} values"
        )


def raw_features(sheet: Sheet, columns: Sequence[Spec]) -> Iterator[Array]:
    """Each feature before scaling. They come one at a time, as all together would take twice the table's memory."""
    for spec in columns:
        values = _values(sheet, spec)
        if "levels" in spec:
            yield from ((values == level).astype(np.float64) for level in range(1, len(spec["levels"])))
        else:
            yield values


def fingerprints(sheet: Sheet, columns: Sequence[Spec]) -> Array:
    """A 64-bit hash of what each row holds in these columns, however it is written."""
    hashes = np.zeros(len(sheet.frame), np.uint64)
    for spec in columns:
        values = _values(sheet, spec)
        if len(spec.get("levels", ())) == 1:  # It makes no feature.
            continue
        if "levels" in spec:
            keys = np.array([text_key(level_key(level)) for level in spec["levels"]])[values]
        else:
            keys = number_keys(values).astype(np.uint64)
        add_column(hashes, text_key(folded(spec["name"])), keys)
    return hashes


def _reined_in(known: Array) -> Array:
    """Numbers far beyond the central 98% are moved in. If those are all one value, the rest are judged apart."""
    low, high = np.quantile(known, _TAIL, method="higher"), np.quantile(known, 1 - _TAIL, method="lower")
    if low < high:
        return np.asarray(known.clip(low - _FENCE * (high - low), high + _FENCE * (high - low)))
    if (others := np.abs(known[known != low] - low)).size:
        reach = (1 + _FENCE) * np.quantile(others, 1 - _TAIL, method="lower")
        return np.asarray(known.clip(low - reach, low + reach))
    return known


def learn_scaling(raw: Iterable[Array], rows: Array) -> dict[str, list[float]]:
    means, scales = [], []
    for feature in raw:
        known = feature[rows & ~np.isnan(feature)]
        varies = known.size and known.min() < known.max()
        known = _reined_in(known) if varies else known
        means.append(float(known.mean() if varies else known[0] if known.size else 0))
        scales.append(float(known.std()) if varies else 1.0)
    return {"mean": means, "scale": scales}


def standardised(sheet: Sheet, encoding: Mapping[str, Any], rows: Array) -> tuple[Array, Array]:
    """The features [row, feature] of the marked rows, and the greatest size of each feature in any row."""
    check_size(sheet, encoding["columns"])
    shape, limit = (int(rows.sum()), len(encoding["mean"])), encoding.get("limit", DEFAULT_LIMIT)
    features, sizes = np.empty(shape, np.float32), np.empty(shape[1], np.float32)
    scaling = zip(raw_features(sheet, encoding["columns"]), encoding["mean"], encoding["scale"], strict=True)
    for index, (feature, mean, scale) in enumerate(scaling):
        scaled = np.clip(np.nan_to_num((feature - mean) / scale, copy=False), -limit, limit).astype(np.float32)
        features[:, index], sizes[index] = scaled[rows], np.abs(scaled).max()
    return features, sizes


def encode(sheet: Sheet, encoding: Mapping[str, Any]) -> Array:
    """The features of new rows."""
    return standardised(sheet, encoding, np.ones(len(sheet.frame), np.bool_))[0]
