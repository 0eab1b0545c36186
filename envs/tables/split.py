"""Which rows of a table are held out. A row's side follows from its features, never from its position or its class.

So sorting, adding, deleting, copying or relabelling rows moves none of them across. A model's encoding keeps the rule
under `split`: a `salt` for the hash, or `shares_profiles`, or `by_position` for a model of format 1.
"""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from pentathlon.kernel import Array, kernel
from pentathlon.streams import scramble

FOLDS, TEST = 5, 0
SERVED = {"all": (0, 1, 2, 3, 4), "train": (1, 2, 3, 4), "test": (TEST,), "fit": (2, 3, 4), "validation": (1,)}
"""The folds of each value of the option `split`."""
_MOST_PROFILES, _SALTS, _LEAST_SHARE = 50, 100, 0.11


def text_key(text: str) -> np.uint64:
    return np.uint64(zlib.crc32(text.encode(errors="replace")))


def number_keys(numbers: Array) -> Array:
    """Equal for numbers that differ only beyond float32's precision, as those of a file saved again may."""
    return np.where(np.isnan(numbers), np.inf, numbers.astype(np.float32) + 0).astype(np.float32).view(np.uint32)


@kernel
def add_column(fingerprints: Array, name: np.uint64, keys: Array) -> None:
    """A sum of hashes, so that the order of the columns does not count."""
    for row in range(len(keys)):
        fingerprints[row] += scramble(scramble(name) + np.uint64(keys[row]))


def _by_hash(fingerprints: Array, salt: int) -> Array:
    hashes = np.zeros(len(fingerprints), np.uint64)
    add_column(hashes, np.uint64(salt), fingerprints)
    return (hashes % np.uint64(FOLDS)).astype(np.int8)


def by_position(strata: Array) -> Array:
    """Folds with a fixed fifth of the rows of each stratum, for rows that cannot move."""
    shuffled = np.random.RandomState(0).permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    folds = np.empty(len(strata), np.int8)
    for rows in np.split(order, np.cumsum(np.bincount(strata))[:-1]):
        for fold, own in enumerate(np.split(rows, round(len(rows) / FOLDS) * np.arange(1, FOLDS))):
            folds[own] = fold
    return folds


def choose_rule(fingerprints: Array, labels: Array) -> dict[str, Any]:
    """The first salt that holds out enough and trains on every class, which only a tiny table makes hard to find.

    In a table of a few profiles, each shared by many rows, every new row is like a known one. Holding a profile out
    would only hide it from the model, so the rows of each profile are divided instead.
    """
    if len(np.unique(fingerprints)) <= min(_MOST_PROFILES, len(labels) / FOLDS):
        return {"shares_profiles": True}
    classes = len(np.unique(labels))
    for salt in range(_SALTS):
        folds = _by_hash(fingerprints, salt)
        enough = np.bincount(folds, minlength=FOLDS) >= _LEAST_SHARE * len(folds)
        if enough[: -len(SERVED["fit"])].all() and len(np.unique(labels[np.isin(folds, SERVED["fit"])])) == classes:
            return {"salt": salt}
    return {"salt": 0}


def folds_of(rule: Mapping[str, Any], fingerprints: Array, labels: Array) -> Array:
    """Each row's fold."""
    if "by_position" in rule:
        return by_position(labels)
    if "shares_profiles" not in rule:
        return _by_hash(fingerprints, rule["salt"])
    folds = np.empty(len(labels), np.int8)
    folds[np.lexsort((fingerprints, labels))] = (np.arange(len(labels)) + FOLDS // 2 + 1) % FOLDS
    return folds
