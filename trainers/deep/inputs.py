"""From flat observations to a network's inputs, in the form in which a learner also stores them.

A row of inputs holds float32 numbers, with discrete parts as one-hots. If the observation has images of bytes, it is a
row of bytes instead: those images first, and then the bytes of the float32 numbers.
"""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from pentathlon.envs.problem import Encoder
from pentathlon.kernel import Array, kernel
from pentathlon.trainers.common.spaces import leaves

_COLUMN = np.dtype([(name, np.int64) for name in ("source", "target", "first", "count")])
"""Where one number of an observation goes. With a `count`, it is one of that many categories, from `first`."""


class Part(NamedTuple):
    """One leaf of the observation space."""

    path: Any
    space: Any
    source: slice
    """Of the flat observation."""
    target: slice
    """Of the row's bytes if `in_bytes`, or else of its float32 numbers."""
    in_bytes: bool


def is_image(space: Any) -> bool:
    """Whether `space` is a Box of three axes or more, or of two axes of bytes."""
    return isinstance(space, spaces.Box) and len(space.shape) >= (2 if space.dtype == np.uint8 else 3)


def has_image(space: Any) -> bool:
    """Whether any part of the observation space `space` is an image."""
    return any(is_image(leaf) for _, leaf, _ in leaves(space))


def _categories(space: Any, size: int) -> tuple[Array, Array]:
    """For each number of a leaf: its first value and how many values it has. Both are 0 if it is not a category."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return np.ravel(space.start), np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
    return np.zeros(size, np.int64), np.zeros(size, np.int64)


@kernel
def _fill(obs: Array, states: Array, columns: Array, first_action: int, out: Array) -> None:
    for row in range(len(obs)):
        for column in columns:
            value = obs[row, column.source]
            if column.count == 0:
                out[row, column.target] = value
            elif 0 <= np.int64(value) - column.first < column.count:
                out[row, column.target + np.int64(value) - column.first] = 1
        if 0 < states[row, -1] <= out.shape[1] - first_action:
            out[row, first_action + np.int64(states[row, -1]) - 1] = 1


class Inputs:
    """The layout of a row of inputs.

    Args:
        space: The observation space.
        encoder: The problem's own encoder, which then makes the whole row.
        last_actions: The number of actions, to end the row with the last action as a one-hot; or 0.
    """

    def __init__(self, space: Any, encoder: Encoder | None = None, last_actions: int = 0) -> None:
        self.space, self.encoder = space, encoder
        self.parts: list[Part] = []
        columns, n_bytes, n_floats = [np.empty(0, _COLUMN)], 0, 0
        for path, leaf, source in () if encoder else sorted(leaves(space), key=lambda one: not is_image(one[1])):
            size = source.stop - source.start
            if is_image(leaf) and leaf.dtype in (np.uint8, np.bool_):
                self.parts.append(Part(path, leaf, source, slice(n_bytes, n_bytes := n_bytes + size), True))
                continue
            own = np.empty(size, _COLUMN)
            own["source"], (own["first"], own["count"]) = range(source.start, source.stop), _categories(leaf, size)
            widths = np.maximum(own["count"], 1)
            own["target"] = n_floats + widths.cumsum() - widths
            columns.append(own)
            self.parts.append(
                Part(path, leaf, source, slice(n_floats, n_floats := n_floats + int(widths.sum())), False)
            )
        self._columns, self._images = np.concatenate(columns), [part for part in self.parts if part.in_bytes]
        self.n_bytes, self.first_action = n_bytes, n_floats
        self.n_floats = encoder.size if encoder else n_floats + last_actions
        self.dtype: Any = np.uint8 if n_bytes else np.float32
        self.size = self.n_floats
        if n_bytes:  # Floats must begin at a multiple of their own size.
            self.size = n_bytes + (-n_bytes % 4 + 4 * self.n_floats if self.n_floats else 0)
        self._is_plain = isinstance(space, spaces.Box) and not (encoder or last_actions)

    def encode(self, obs: Array, states: Array) -> Array:
        """A new array with a row of inputs for each flat observation. `states` end with the last action plus 1."""
        if self._is_plain:
            return obs.astype(self.dtype)
        if self.encoder is not None:
            return self.encoder.encode(obs, states[:, -1].astype(np.int64) - 1)
        floats = out = np.zeros((len(obs), self.size), self.dtype)
        for image in self._images:
            out[:, image.target], floats = obs[:, image.source], out[:, self.size - 4 * self.n_floats :]
        if self.n_floats:
            _fill(obs, states, self._columns, self.first_action, floats.view(np.float32))
        return out
