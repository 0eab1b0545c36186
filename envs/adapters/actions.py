"""Checks on actions. Kernels index without bounds checks, so nothing unchecked may reach them."""

from typing import Any

import numpy as np

from pentathlon.kernel import Array


def checked_actions(actions: Any, shape: tuple[int, ...], count: int, start: int = 0) -> Array:
    """`actions` as a new int64 array.

    Raises:
        ValueError: They do not have `shape`, or are not among the `count` integers from `start`.
    """
    array = np.asarray(actions)
    if array.shape != shape:
        wanted = f"actions of shape {shape}" if shape else "a single action"
        raise ValueError(f"expected {wanted}, not an array of shape {array.shape}")
    if array.dtype.kind in "biuf":
        valid = (array >= start) & (array < start + count)
        if array.dtype.kind == "f":
            valid &= array == np.floor(array)
        if valid.all():
            return array.astype(np.int64, order="C")
        actions = array[~valid][0].item()
    raise ValueError(f"an action must be a whole number from {start} to {start + count - 1}, not {actions!r:.80}")
