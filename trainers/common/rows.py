"""Turns an observation of any supported space into one flat row of numbers, and back.

The leaves of a `Tuple` or a `Dict` lie side by side in the row, in the space's order. A discrete leaf is its value.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from pentathlon.kernel import Array, kernel

NESTED = (spaces.Tuple, spaces.Dict)
_PLAIN = (spaces.Box, spaces.Discrete)


class Leaf(NamedTuple):
    """One part of an observation that has no parts of its own."""

    path: tuple[Any, ...]
    """The keys and indices that lead to it. Empty if it is the whole observation."""
    space: Any
    """A `Box`, `Discrete`, `MultiDiscrete` or `MultiBinary`."""
    columns: slice
    """Where it lies in the row."""


class _Layout(NamedTuple):
    leaves: list[Leaf]
    dtype: np.dtype[Any]
    limits: Array
    """The least and the greatest value that each column can hold."""


@kernel
def all_finite(values: Array) -> bool:
    finite = True
    for value in values.flat:
        finite &= value - value == 0
    return finite


@kernel
def _within(rows: Array, limits: Array) -> bool:
    within = True
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            within &= limits[0, column] <= rows[row, column] <= limits[1, column]
    return within


def leaves(space: Any) -> list[Leaf]:
    """The leaves of `space`, in the order of the row."""
    return [Leaf((), space, slice(0, flat_size(space)))] if isinstance(space, _PLAIN) else list(_layout(space).leaves)


def flat_size(space: Any) -> int:
    """How many numbers an observation of `space` holds."""
    return math.prod(space.shape or ()) if isinstance(space, _PLAIN) else _layout(space).limits.shape[1]


def row_dtype(space: Any) -> np.dtype[Any]:
    """The type of a row: a `Box`'s or a `Discrete`'s own, or else one that holds every leaf, and uint8 if that does."""
    return np.dtype(space.dtype) if isinstance(space, _PLAIN) else _layout(space).dtype


def bounds(leaf: Any) -> tuple[Array, Array]:
    """The least and the greatest value of each number of the space `leaf`, flattened."""
    if isinstance(leaf, spaces.Box):
        return leaf.low.ravel(), leaf.high.ravel()
    if isinstance(leaf, spaces.MultiBinary):
        return np.zeros(math.prod(leaf.shape), np.int64), np.ones(math.prod(leaf.shape), np.int64)
    low = np.ravel(leaf.start).astype(np.int64)
    return low, low + np.ravel(leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec).astype(np.int64) - 1


def _layout(space: Any) -> _Layout:
    layout: _Layout | None = vars(space).get("_row_layout")  # Kept on the space, which cannot be a cache's key.
    if layout is None:
        found, size = [], 0
        for path, leaf in _walk(space, ()):
            found.append(Leaf(path, leaf, slice(size, size := size + math.prod(leaf.shape))))
        dtype = np.result_type(*(_narrowest(leaf.space) for leaf in found))
        held = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
        limits = np.empty((2, size))
        for _, leaf, columns in found:
            limits[:, columns] = [[held.min], [held.max]] if isinstance(leaf, spaces.Box) else bounds(leaf)
        layout = space._row_layout = _Layout(found, dtype, limits)
    return layout


def _walk(space: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(space, NESTED):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _walk(part, (*path, key))
    else:
        yield path, space


def _narrowest(leaf: Any) -> Any:
    low, high = bounds(leaf)
    for kind in (np.uint8, np.int16) if leaf.dtype.kind != "f" else ():
        if (low >= np.iinfo(kind).min).all() and (high <= np.iinfo(kind).max).all():
            return kind
    return leaf.dtype


def _part(observation: Any, path: tuple[Any, ...]) -> Any:
    for key in path:
        observation = observation[key]
    return observation


def write_numbers(target: Array, values: Any) -> None:
    """Copy `values` into `target`, whatever their shape. A NaN is refused before it can become a whole number."""
    array = np.asarray(values)
    if array.dtype.kind == "f" != target.dtype.kind and not np.isfinite(array).all():
        raise ValueError("the environment returned an observation that is NaN or infinite")
    target[...] = array.reshape(target.shape)


def write_rows(rows: Array, observation: Any, parts: list[Leaf]) -> None:
    """Copy an `observation` or a batch, whose leaves are `parts`, into the last axis of `rows`."""
    for path, _, columns in parts:
        write_numbers(rows[..., columns], _part(observation, path))


def as_rows(observation: Any, space: Any) -> tuple[Array, bool]:
    """Check one observation or a batch of them against `space`, and flatten each.

    A batch of a `Tuple` or a `Dict` is a tuple or a dictionary of arrays, as a vector environment returns it.

    Returns:
        A new array shaped [observation, number], and whether `observation` was a batch.
    """
    if type(observation) is np.ndarray and type(space) is spaces.Box:
        fits = observation.shape == space.shape and observation.dtype == space.dtype
        if fits and all_finite(row := observation.copy().reshape(1, -1)):
            return row, False
    elif type(space) is spaces.Discrete and isinstance(observation, int | np.integer):
        if 0 <= int(observation) - int(space.start) < int(space.n):
            return np.array(observation, space.dtype, ndmin=2), False
    elif not isinstance(space, _PLAIN):
        return _joined_rows(observation, space)
    array = np.asarray(observation)
    batched = array.shape != space.shape
    if batched and array.shape[1:] != space.shape:
        raise ValueError(f"expected an observation of shape {space.shape}, or a batch of them, not {array.shape}")
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise ValueError("an observation must hold only finite numbers")
    if (
        isinstance(space, spaces.Discrete)
        and not ((array >= space.start) & (array < int(space.start) + int(space.n))).all()
    ):
        raise ValueError(f"an observation lies outside {space}")
    return array.astype(space.dtype, order="C").reshape(-1, flat_size(space)), batched


def _joined_rows(observation: Any, space: Any) -> tuple[Array, bool]:
    found, dtype, limits = _layout(space)
    parts, batch = [], None
    for path, leaf, _ in found:
        try:
            part = np.asarray(_part(observation, path))
        except (LookupError, TypeError):
            raise ValueError(f"the observation has nothing at {list(path)}") from None
        if batch is None:
            batch = part.shape[:1] if part.ndim > len(leaf.shape) else ()
        if part.shape != batch + leaf.shape or part.dtype.kind not in "biuf":
            raise ValueError(
                f"expected numbers of shape {batch + leaf.shape} in the observation{list(path) or ''}, "
                f"not {part.dtype} of shape {part.shape}"
            )
        parts.append(part.reshape(len(part), math.prod(leaf.shape)) if batch else part)
    rows = np.concatenate(parts, axis=1 if batch else None, dtype=np.float64).reshape(-1, limits.shape[1])
    if not _within(rows := np.ascontiguousarray(rows), limits):
        raise ValueError(f"an observation is NaN, infinite or outside {space}")
    return rows.astype(dtype), bool(batch)


def from_rows(rows: Array, space: Any) -> Any:
    """The inverse of `as_rows`: a new observation of `space` from one row, or a batch from several `rows`."""
    remaining = iter(leaves(space))

    def build(part: Any) -> Any:
        if isinstance(part, spaces.Dict):
            return {key: build(inner) for key, inner in part.items()}
        if isinstance(part, spaces.Tuple):
            return tuple(map(build, part))
        return rows[..., next(remaining).columns].astype(part.dtype).reshape(rows.shape[:-1] + part.shape)

    return build(space)
