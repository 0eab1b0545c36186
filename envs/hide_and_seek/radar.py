"""The radar.

Agents stand at cell centres and face one of four ways, so where each ray enters each nearby cell is worked
out once. An echo is a small integer that orders by distance, then by kind. A scan keeps, for each ray, the
least echo of the occupied cells in view: a few vector instructions a cell. The cells come in groups, and the least
echoes of every pattern of walls in a group are worked out once too.
"""

import math
from typing import NamedTuple

import numpy as np

from pentathlon.envs.hide_and_seek.board import HIDER_HERE, SEEKER_HERE, WALL, Grid
from pentathlon.kernel import Array, Record, kernel

RAYS, RAY_STEP, STRAIGHT_AHEAD = 37, 5, 18
LANES = 48  # RAYS, padded to whole vector registers.
GROUP = 7
NOTHING, OBSTACLE, OPPONENT, TEAMMATE = range(4)
KINDS = 4
SEEKER, HIDER = 0, 1
TOLERANCE = 1e-9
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
    """[heading, group, spot]: from the agent's cell to each cell in view."""
    echoes: Array
    """[group, spot, kind, ray]: what the ray returns if that cell holds that kind of thing."""
    wall_echoes: Array
    """[group, walls, ray]: the same for a whole group, with a bit of `walls` for each spot."""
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
    grouped = np.resize(np.arange(len(spots)), (-(-len(spots) // GROUP), GROUP))  # A spot that repeats does no harm.
    echoes, wall_echoes = echoes[grouped], np.full((len(grouped), 1, LANES), silence, np.int16)
    for spot in range(GROUP):  # Each spot doubles the patterns: those without a wall there, and then those with one.
        wall_echoes = np.hstack([wall_echoes, np.minimum(wall_echoes, echoes[:, spot, OBSTACLE, None])])
    offsets = np.ascontiguousarray(offsets[:, grouped])
    return Radar(reach, offsets, echoes, wall_echoes, silence, distances.repeat(KINDS).astype(np.float32))


@kernel
def _keep_least(echoes: Array, returned: Array) -> None:
    for ray in range(LANES):
        echoes[ray] = min(echoes[ray], returned[ray])


@kernel
def scan(game: Record, radar: Radar, agent: int, role: int) -> None:
    """Bring an agent's `echoes` up to date, and note the one from the nearest opponent in view."""
    echoes, offsets = game.echoes[agent], radar.offsets[game.heading[agent]]
    here = game.cell[agent]
    for ray in range(LANES):
        echoes[ray] = radar.silence
    for group in range(len(offsets)):
        walls = contents = 0
        for spot in range(GROUP):
            content = game.board[np.uint64(here + offsets[group, spot])]
            walls, contents = walls | (content & WALL) << spot, contents | content
        _keep_least(echoes, radar.wall_echoes[group, np.uint64(walls)])
        for spot in range(GROUP if contents & (SEEKER_HERE | HIDER_HERE) else 0):
            kind = _KIND_SEEN[role, game.board[np.uint64(here + offsets[group, spot])]]
            _keep_least(echoes, radar.echoes[group, spot, kind])
    nearest = np.int16(radar.silence)
    for ray in range(LANES):
        nearest = min(nearest, echoes[ray] if kind_of(echoes[ray]) == OPPONENT else np.int16(radar.silence))
    game.sighting[agent] = nearest


@kernel
def kind_of(echo: int) -> int:
    return echo & (KINDS - 1)
