"""From a table's columns to standardised features. An encoding is plain JSON, so that a model can keep it.

It has `columns`, and each feature's `mean` and `scale`. A column has a `name`, and is a number unless it has `levels`
or the `kind` "date" or "yes/no". It may also say how it was written: its `unit`, `decimal` or `date_order`.

A category is one-hot without its first level. What is missing, unknown or unreadable becomes the mean. No feature lies
more than `limit` deviations from its mean, and far outliers are reined in before the mean and the deviation are taken.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pentathlon.envs.tables.column import BLANKS, Column, Spec, folded
from pentathlon.envs.tables.dates import accept_dates, parse_dates
from pentathlon.envs.tables.levels import level_indices, level_key
from pentathlon.envs.tables.numbers import accept_numbers, parse_numbers
from pentathlon.envs.tables.sheet import Sheet
from pentathlon.envs.tables.split import add_column, number_keys, text_key
from pentathlon.kernel import Array

MAX_FEATURES, MAX_CELLS = 2000, 2**29
DEFAULT_LIMIT = 10.0
_TAIL, _FENCE = 0.01, 2
_CELLS_AT_ONCE = 2**18


def column_names(columns: Sequence[Spec]) -> list[str]:
    return [spec["name"] for spec in columns]


def feature_names(columns: Sequence[Spec]) -> list[str]:
    return [
        spec["name"] if level is None else f"{spec['name']}={level}"
        for spec in columns
        for level in spec.get("levels", [None, None])[1:]
    ]


def _width(spec: Spec) -> int:
    return len(spec["levels"]) - 1 if "levels" in spec else 1


def _note_new_values(column: Column, rows: Array) -> None:
    unknown = column.part(rows)
    if len(new := np.flatnonzero(~unknown.where(BLANKS.__contains__))):
        cells, codes = unknown.distinct
        column.findings.notes[column.name] = (
            f"{column.name}: a value that the model never saw, such as {cells[codes[new[0]]]!r:.60}, "
            f"counts as unknown in {len(new):,} of {len(column):,} rows"
        )


def column_values(sheet: Sheet, spec: Spec) -> Array:
    """Each row's number or NaN; or the index of its level, or -1. Unreadable cells are recorded in the `sheet`."""
    column = sheet.column(spec["name"])
    if "levels" in spec:
        indices = level_indices(column, spec["levels"])
        if indices.min() < 0:
            _note_new_values(column, np.flatnonzero(indices < 0))
        return indices
    if spec.get("kind") == "date":
        return accept_dates(column, parse_dates(column, spec))
    numbers = accept_numbers(column, parse_numbers(column, spec, yes_no=spec.get("kind") == "yes/no"))
    if "zero_when_zero" in spec:  # Then a blank is not a missing number: nothing has been counted yet.
        numbers[np.isnan(numbers) & (column_values(sheet, {"name": spec["zero_when_zero"]}) == 0)] = 0
    return numbers


def check_size(sheet: Sheet, columns: Sequence[Spec]) -> None:
    """Refuse a table that makes no features, or too many."""
    count = sum(map(_width, columns))
    if not 0 < count <= MAX_FEATURES or count * len(sheet) > MAX_CELLS:
        widest = max(columns, key=_width, default=None)
        cure = f"; {widest['name']!r} makes {_width(widest):,}, and could be listed in drop" if widest and count else ""
        sheet.complain(
            f"it makes {count:,} features for {len(sheet):,} rows; there must be 1 to {MAX_FEATURES:,} "
            f"features, and at most {MAX_CELLS:,} values{cure}"
        )
        sheet.check()


def raw_features(sheet: Sheet, columns: Sequence[Spec]) -> Iterator[Array]:
    """Each feature before scaling. They come one at a time, as all together would take twice the table's memory."""
    for spec in columns:
        values = column_values(sheet, spec)
        if "levels" in spec:
            off = np.where(values < 0, np.nan, 0.0)
            yield from (off + (values == level) for level in range(1, len(spec["levels"])))
        else:
            yield values


def fingerprints(sheet: Sheet, columns: Sequence[Spec]) -> Array:
    """A 64-bit hash of what each row holds in these columns, however it is written. All unknown values are alike."""
    hashes = np.zeros(len(sheet), np.uint64)
    for spec in columns:
        values = column_values(sheet, spec)
        if not _width(spec):
            continue
        if "levels" in spec:
            keys = np.array([text_key(level_key(level)) for level in (*spec["levels"], "\0")])[values]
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


def standardised(sheet: Sheet, encoding: Mapping[str, Any], rows: Array | None = None) -> tuple[Array, Array]:
    """The features [row, feature] of the marked `rows` or of all, and the greatest size of each feature in any row."""
    check_size(sheet, encoding["columns"])
    mean, scale = (np.array(encoding[key], float)[:, None] for key in ("mean", "scale"))
    features = np.empty((len(sheet) if rows is None else int(rows.sum()), len(mean)), np.float32)
    sizes, limit = np.empty(len(mean), np.float32), encoding.get("limit", DEFAULT_LIMIT)
    raw, together = raw_features(sheet, encoding["columns"]), max(1, _CELLS_AT_ONCE // len(sheet))
    for first in range(0, len(mean), together):
        some, block = slice(first, first + together), np.array(list(itertools.islice(raw, together)))
        block -= mean[some]
        block /= scale[some]
        block[np.isnan(block)] = 0
        scaled = block.clip(-limit, limit, out=block).astype(np.float32)
        features[:, some], sizes[some] = (scaled if rows is None else scaled[:, rows]).T, np.abs(scaled).max(axis=1)
    return features, sizes


def encode(sheet: Sheet, encoding: Mapping[str, Any]) -> Array:
    """The features [row, feature] of new rows. The `sheet` then has the `reasons` why any could not be read."""
    return standardised(sheet, encoding)[0]
