"""Turns an observation into one whole number, the key of its state."""

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from pentathlon.kernel import Array, kernel
from pentathlon.trainers.common.rows import bounds, flat_size, leaves
from pentathlon.trainers.tabular.settings import QLearningSettings

MAX_AXES = 64
_NUDGE = 1e-9  # Of a bin: keeps a value that lies on an edge from being rounded into the bin below.
_UNBOUNDED = 1e30


class Axis(NamedTuple):
    scale: float
    shift: float
    last: float
    stride: int


class Binning(NamedTuple):
    axes: tuple[Axis, ...]
    """A tuple, so that the compiler knows its length and unrolls the loop over it."""
    gated: int
    gate_axis: int
    gate_limit: float


def binned_axes(space: Any) -> Array:
    """Which axes are cut into bins: those of a `Box`, unless it holds whole numbers inside a `Tuple` or a `Dict`."""
    binned = np.zeros(flat_size(space), np.bool_)
    for path, leaf, columns in leaves(space):
        binned[columns] = isinstance(leaf, spaces.Box) and (not path or np.dtype(leaf.dtype).kind == "f")
    return binned


def bounds_of(space: Any, settings: QLearningSettings) -> tuple[Array, Array]:
    """Where each axis is clipped."""
    low, high = np.concatenate([bounds(leaf.space) for leaf in leaves(space)], axis=1, dtype=float)
    for name in ("bin_widths", "bin_low", "bin_high"):
        if (given := getattr(settings, name)) is not None and len(given) != len(low):
            raise ValueError(f"{name} lists {len(given)} axes, but an observation has {len(low)}")
    for limits, given in ((low, settings.bin_low), (high, settings.bin_high)):
        for axis, value in enumerate(given or ()):
            limits[axis] = limits[axis] if value is None else value
    if (wrong := np.flatnonzero(~((low > -_UNBOUNDED) & (low <= high) & (high < _UNBOUNDED)))).size:
        axis = wrong[0]
        raise ValueError(f"axis {axis} runs from {low[axis]:g} to {high[axis]:g}: give bin_low and bin_high for it")
    return low, high


def make_binning(space: Any, settings: QLearningSettings) -> Binning:
    low, high = bounds_of(space, settings)
    if len(low) > MAX_AXES:
        raise ValueError(f"a table can bin at most {MAX_AXES} axes, and an observation has {len(low):,}")
    if settings.bin_widths is None:
        binned = binned_axes(space)
        widths, origins = np.where(binned, np.where(high > low, high - low, 1) / settings.bins, 1), low
        lasts = np.where(binned, settings.bins - 1.0, high - low)
    else:
        widths = np.array(settings.bin_widths)
        origins = np.floor(low / widths) * widths
        lasts = np.floor((high - origins) / widths + _NUDGE)
    gated, gate_axis, gate_limit = settings.gate or (-1, 0, math.inf)
    if settings.gate is not None and not (0 <= gated < len(low) and 0 <= gate_axis < len(low)):
        raise ValueError(f"gate={settings.gate} names an axis that an observation of {len(low)} lacks")
    counts = [int(last) + 1 + (axis == gated) for axis, last in enumerate(lasts)]
    if math.prod(counts) >= 2**63:
        raise ValueError(f"these bins make 2**{math.log2(math.prod(counts)):.0f} states; a table indexes 2**63")
    columns = 1 / widths, _NUDGE - origins / widths, lasts, np.cumprod([1, *counts[:-1]])
    return Binning(tuple(map(Axis, *(column.tolist() for column in columns))), gated, gate_axis, gate_limit)


@kernel
def key_of(binning: Binning, obs: Array) -> int:
    hidden = binning.gated if obs[np.uint64(binning.gate_axis)] > binning.gate_limit else -1
    key = 0
    for index, axis in enumerate(binning.axes):
        position = min(max(obs[index] * axis.scale + axis.shift, 0.0), axis.last)
        key += axis.stride * int(axis.last + 1 if index == hidden else position)
    return key
