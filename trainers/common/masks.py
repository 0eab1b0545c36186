"""Action masks: which actions are legal. A mask that allows nothing, as after an episode's end, allows everything."""

from typing import Any

import numpy as np
from gymnasium import spaces

from pentathlon.kernel import Array, kernel
from pentathlon.trainers.common.rows import leaves
from pentathlon.trainers.common.spaces import Spaces

KEY = "action_mask"
"""Of the mask in an `info`, or in a `Dict` observation."""


def mask_columns(role_spaces: Spaces) -> slice | None:
    """Where the ``"action_mask"`` of a `Dict` observation lies in its row; None if it has none."""
    observations, actions = role_spaces
    if not isinstance(observations, spaces.Dict) or KEY not in observations.spaces:
        return None
    found = (leaf.columns for leaf in leaves(observations) if leaf.path == (KEY,) and leaf.space.shape == (actions.n,))
    return next(found, None)


def as_masks(masks: Any, shape: tuple[int, ...]) -> Array:
    """`masks` as new booleans of `shape`, whose last axis is the actions. A copy's mask may be None."""
    given = np.asarray(masks)
    if given.dtype == object and given.ndim == 1:
        given = np.array([np.ones(shape[-1]) if mask is None else mask for mask in given])
    try:
        legal = given.astype(np.bool_, order="C").reshape(shape)
    except ValueError:
        raise ValueError(f"expected action masks of shape {shape}, not {given.shape}") from None
    _open_dead_ends(legal.reshape(-1, shape[-1]))
    return legal


def masks_for(rows: Array, role_spaces: Spaces, given: Any = None) -> Array | None:
    """For `predict`: the masks [observation, action] that are `given`, or else those in the `rows`, or else None."""
    if given is None and (columns := mask_columns(role_spaces)) is not None:
        given = rows[:, columns]
    return None if given is None else as_masks(given, (len(rows), int(role_spaces.actions.n)))


@kernel
def _open_dead_ends(masks: Array) -> None:
    for row in range(len(masks)):
        some = False
        for action in range(masks.shape[1]):
            some |= masks[row, action]
        if not some:
            for action in range(masks.shape[1]):
                masks[row, action] = True
