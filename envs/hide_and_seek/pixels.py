"""The radar as a grey image, in which the agent stands at the middle of the lower edge and faces up.

Each pixel belongs to the ray nearest to it in angle. A ray's pixels are listed once, from the agent outwards, so
drawing an echo is filling two spans of that list: the floor that the ray crossed, and the thing that it hit.
"""

from typing import NamedTuple

import numpy as np

from pentathlon.envs.hide_and_seek.radar import KINDS, NOTHING, RAY_STEP, RAYS, STRAIGHT_AHEAD, Radar, kind_of
from pentathlon.kernel import Array, kernel

UNSEEN, FLOOR = 0, 64
SHADES = np.array([UNSEEN, 128, 255, 192], np.uint8)
"""For each kind of echo: nothing, an obstacle, an opponent and a teammate."""
DEPTH = 1 / 6
"""How far a thing is drawn beyond the point where a ray hits it, as a share of the radar's range."""


class Camera(NamedTuple):
    pixels: Array
    """Indices into the flat image: ray by ray, and each ray's by distance."""
    spans: Array
    """[ray, echo // KINDS]: where in `pixels` the floor begins, where the thing that was hit begins, and its end."""


def make_camera(size: int, radar: Radar) -> Camera:
    """The tables that draw the echoes of `radar` on an image of `size` pixels a side."""
    depth = DEPTH * radar.reach
    centres = (np.arange(size) + 0.5) / size
    right, forward = np.meshgrid(2 * centres - 1, 1 - centres)  # The half disc is stretched to fill the square.
    distances = np.hypot(right, forward).ravel() * (radar.reach + depth)
    rays = STRAIGHT_AHEAD + np.rint(np.degrees(np.arctan2(right, forward)).ravel() / RAY_STEP)
    pixels, hits = np.lexsort((distances, rays)), radar.distances[::KINDS]
    edges = np.stack([np.zeros_like(hits), hits, hits + depth], axis=1)
    spans = [(rays < ray).sum() + np.sort(distances[rays == ray]).searchsorted(edges) for ray in range(RAYS)]
    return Camera(pixels.astype(np.uint32), np.array(spans, np.uint32))


@kernel
def _fill(out: Array, camera: Camera, start: int, stop: int, shade: int) -> None:
    for index in range(start, stop):
        out[camera.pixels[np.uint64(index)]] = shade


@kernel
def draw_echoes(camera: Camera, echoes: Array, out: Array) -> None:
    for pixel in range(len(out)):
        out[pixel] = UNSEEN
    for ray in range(RAYS):
        span, kind = camera.spans[ray, echoes[ray] // KINDS], kind_of(echoes[ray])
        floor, hit, end = span[0], span[1], span[2]
        _fill(out, camera, floor, hit, FLOOR)
        if kind != NOTHING:
            _fill(out, camera, hit, end, SHADES[kind])
