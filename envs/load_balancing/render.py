"""Draws a map of the queues, with arrows for where each agent has forwarded its tasks."""

import functools

import numpy as np
import pygame

from pentathlon.envs.adapters.display import FloatRect, smooth_circle, tiles, write
from pentathlon.envs.load_balancing.rules import Network
from pentathlon.kernel import Array, Record

SIDE, BORDER, FOOTER = 486, 13, 44
BACK, TEXT, SOURCE, ARROW = (22, 26, 40), (226, 230, 240), (120, 220, 255), (250, 250, 255)
HEAT_LENGTHS = [0, 1, 3, 8, 25]
HEAT = np.array([(40, 48, 72), (44, 110, 120), (150, 160, 70), (226, 140, 52), (214, 56, 72)])
_WAYS = [pygame.Vector2(way) for way in ((0, -1), (1, 0), (0, 1), (-1, 0))]
_LEAST_FLOW, _LEAST_CELL = 0.02, 12


@functools.lru_cache(maxsize=4)
def _lattice(size: int, sources: tuple[int, ...]) -> pygame.Surface:
    lattice, cell = pygame.Surface((SIDE, SIDE), pygame.SRCALPHA), SIDE / size
    for agent in range(size**2):
        pygame.draw.rect(
            lattice, BACK, FloatRect(agent % size * cell, agent // size * cell, cell, cell).inflate(1, 1), 1
        )
    for agent in sources:
        smooth_circle(
            lattice, SOURCE, ((agent % size + 0.17) * cell, (agent // size + 0.17) * cell), max(2, 0.08 * cell)
        )
    return lattice


@functools.lru_cache(maxsize=2048)
def _arrows(cell: float, lengths: tuple[int, ...]) -> pygame.Surface:
    """One agent's arrows, given each one's length in pixels."""
    sprite = pygame.Surface((cell + 1, cell + 1), pygame.SRCALPHA)
    for way, length in zip(_WAYS, lengths, strict=True):
        if length:
            base, side = pygame.Vector2(cell / 2) + way * (0.46 * cell - length), 0.8 * length * way.rotate(90)
            pygame.draw.polygon(sprite, ARROW, [base + way * length, base + side, base - side])
    return sprite


def _detail(area: pygame.Surface, grid: Record, network: Network, processing: Array) -> None:
    size, cell = len(processing), SIDE / len(processing)
    area.blit(_lattice(size, tuple(network.sources.tolist())), (0, 0))
    rates = grid["nodes"]["sent"][: size**2] / max(grid["elapsed"], 20)
    lengths = np.rint(cell * (0.05 + 0.2 * np.minimum(rates, 0.5) ** 0.5) * (rates > _LEAST_FLOW)).astype(int)
    corners = (cell * np.indices((size, size))[::-1].reshape(2, -1).T).round()
    sending = lengths.any(axis=1)
    arrows = (_arrows(cell, tuple(own)) for own in lengths[sending].tolist())
    area.blits(zip(arrows, corners[sending].tolist(), strict=True), doreturn=False)
    if cell >= 3 * _LEAST_CELL:
        for centre, length in zip((corners + cell / 2).tolist(), processing.ravel().tolist(), strict=True):
            if length:
                write(area, f"{length:.0f}", centre, round(0.42 * cell), TEXT)


def draw(grid: Record, network: Network, lengths: Array) -> pygame.Surface:
    processing = lengths[..., 0]
    area = tiles(np.stack([np.interp(processing, HEAT_LENGTHS, channel) for channel in HEAT.T], axis=2), SIDE)
    if SIDE / len(lengths) >= _LEAST_CELL:
        _detail(area, grid, network, processing)

    picture = pygame.Surface((SIDE + 2 * BORDER, SIDE + 2 * BORDER + FOOTER))
    picture.fill(BACK)
    picture.blit(area, (BORDER, BORDER))
    status = f"step {grid['elapsed']:,}    service time {grid['service_time']:.1f}    rejected {grid['rejected']:,}"
    write(picture, status, (BORDER + SIDE / 2, SIDE + 2 * BORDER + 6), 24, TEXT)
    legend = "colour: processing queue    arrows: flow so far    dot: source"
    write(picture, legend, (BORDER + SIDE / 2, SIDE + 2 * BORDER + 28), 19, (150, 158, 184))
    return picture
