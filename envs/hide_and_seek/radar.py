"""The radar.

Agents stand at cell centres and face one of four ways, so where each ray enters each nearby cell is worked
out once. An echo is a small integer that orders by distance, then by kind. A scan keeps, for each ray, the
least echo of the occupied cells in view: a few vector instructions a cell.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from pentathlon.envs.hide_and_seek.board import FREE, HIDER_HERE, SEEKER_HERE, WALL, Grid
from pentathlon.kernel import Array, Record, kernel

RAYS, RAY_STEP, STRAIGHT_AHEAD = 37, 5, 18
LANES = 48  # RAYS, padded to whole vector registers.
NOTHING, OBSTACLE, OPPONENT, TEAMMATE = range(4)
KINDS = 4
SEEKER, HIDER = 0, 1
TOLERANCE = 1e-9
_BITS = 63
ANGLES = np.radians((np.arange(RAYS) - STRAIGHT_AHEAD) * RAY_STEP)
"""Of each ray, clockwise from the heading."""


def _kind_seen(content: int, own: int, other: int) -> int:
    return OBSTACLE if content & WALL else OPPONENT if content & other else TEAMMATE if content & own else NOTHING


_KIND_SEEN = np.array(
    [
        [_kind_seen(content, SEEKER_HERE, HIDER_HERE) for content in range(8)],
        [_kind_seen(content, HIDER_HERE, SEEKER_HERE) for content in range(8)],
    ],
    np.uint8,
)


class Radar(NamedTuple):
    reach: float
    offsets: Array
    """[heading, spot]: from the agent's cell to each cell in view."""
    echoes: Array
    """[spot, kind, ray]: what the ray returns if that cell holds that kind of thing."""
    silence: int
    """The echo of a ray that hits nothing."""
    distances: Array
    """[echo]"""


def _entries(reach: float) -> tuple[Array, Array, Array]:
    """The cells in view as (right, forward); the distance at which each ray touches each; and if it enters."""
    span = math.ceil(reach)
    right, forward = np.meshgrid(np.arange(-span, span + 1), np.arange(span + 1))
    spots = np.stack([right.ravel(), forward.ravel()], axis=1)
    spots = spots[spots.any(axis=1)]
    direction = np.stack([np.sin(ANGLES), np.cos(ANGLES)], axis=1)
    with np.errstate(divide="ignore"):
        sides = (spots[:, None, :, None] + [-0.5, 0.5]) / direction[None, :, :, None]
    entry, leave = sides.min(axis=3).max(axis=2), sides.max(axis=3).min(axis=2)
    touches = (entry > 0) & (entry < leave + TOLERANCE) & (entry < reach - TOLERANCE)
    in_view = touches.any(axis=1)
    return spots[in_view], np.where(touches, entry, np.inf)[in_view], (entry < leave - TOLERANCE)[in_view]


def make_radar(reach: float, grid: Grid) -> Radar:
    spots, entry, enters = _entries(reach)
    distances, ranks = np.unique(np.append(entry, np.inf).round(9), return_inverse=True)
    distances[-1] = reach
    ranks = ranks[:-1].reshape(entry.shape)
    silence = (len(distances) - 1) * KINDS
    echoes = np.full((len(spots), KINDS, LANES), silence, np.int16)
    for kind in (OBSTACLE, OPPONENT, TEAMMATE):
        # A wall stops a ray that only grazes its corner; an agent does not.
        stops = np.isfinite(entry) & (enters | (kind == OBSTACLE))
        echoes[:, kind, :RAYS] = np.where(stops, ranks * KINDS + kind, silence)
    offsets = np.outer(np.roll(grid.ahead, -1), spots[:, 0]) + np.outer(grid.ahead, spots[:, 1])
    return Radar(reach, offsets, echoes, silence, distances.repeat(KINDS).astype(np.float32))


@kernel
def _occupied(board: Array, here: int, offsets: Array) -> int:
    """A bit for each of these cells that holds something. Testing them one by one would mislead the processor."""
    bits = 0
    for spot in range(len(offsets)):
        bits |= (board[np.uint64(here + offsets[spot])] != FREE) << spot
    return bits


@kernel
def scan(game: Record, radar: Radar, agent: int, role: int) -> None:
    """Bring an agent's `echoes` up to date, and note the one from the nearest opponent in view."""
    echoes, offsets = game.echoes[agent], radar.offsets[game.heading[agent]]
    here = game.cell[agent]
    for ray in range(LANES):
        echoes[ray] = radar.silence
    for first in range(0, len(offsets), _BITS):
        occupied = _occupied(game.board, here, offsets[first : first + _BITS])
        while occupied:
            spot = np.uint64(first + trailing_zeros(occupied))  # type: ignore[call-arg]
            occupied &= occupied - 1
            returned = radar.echoes[spot, _KIND_SEEN[role, game.board[np.uint64(here + offsets[spot])]]]
            for ray in range(LANES):
                echoes[ray] = min(echoes[ray], returned[ray])
    nearest = np.int16(radar.silence)
    for ray in range(LANES):
        nearest = min(nearest, echoes[ray] if kind_of(echoes[ray]) == OPPONENT else np.int16(radar.silence))
    game.sighting[agent] = nearest


@kernel
def kind_of(echo: int) -> int:
    return echo & (KINDS - 1)
