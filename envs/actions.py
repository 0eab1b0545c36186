"""Checks on actions. Kernels index without bounds checks, so nothing unchecked may reach them."""

from typing import Any

import numpy as np

from pentathlon.kernel import Array


def checked_actions(actions: Any, shape: tuple[int, ...], count: int) -> Array:
    """`actions` as a new int64 array, or a ValueError that says what is wrong with them."""
    array = np.asarray(actions)
    if array.shape != shape:
        wanted = f"actions of shape {shape}" if shape else "a single action"
        raise ValueError(f"expected {wanted}, not an array of shape {array.shape}")
    if array.dtype.kind in "biuf":
        valid = (array >= 0) & (array < count)
        if array.dtype.kind == "f":
            valid &= array == np.floor(array)
        if valid.all():
            return array.astype(np.int64, order="C")
        actions = array[~valid][0].item()
    raise ValueError(f"an action must be a whole number from 0 to {count - 1}, not {actions!r:.80}")
