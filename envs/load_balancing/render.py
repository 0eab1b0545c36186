"""Draws a map of the queues, with arrows for where each agent has forwarded its tasks."""

import numpy as np
import pygame

from pentathlon.envs.display import write
from pentathlon.envs.load_balancing.rules import Network
from pentathlon.kernel import Array, Record

SIDE, BORDER, FOOTER = 486, 13, 44
BACK, TEXT, SOURCE, ARROW = (22, 26, 40), (226, 230, 240), (120, 220, 255), (250, 250, 255)
HEAT_LENGTHS = [0, 1, 3, 8, 25]
HEAT = np.array([(40, 48, 72), (44, 110, 120), (150, 160, 70), (226, 140, 52), (214, 56, 72)])
_WAYS = [pygame.Vector2(way) for way in ((0, -1), (1, 0), (0, 1), (-1, 0))]
_LEAST_FLOW, _LEAST_CELL = 0.02, 12


def _flows(picture: pygame.Surface, centre: pygame.Vector2, cell: float, rates: Array) -> None:
    for way, rate in zip(_WAYS, rates, strict=True):
        if rate > _LEAST_FLOW:
            size, side = cell * (0.05 + 0.2 * min(rate, 0.5) ** 0.5), way.rotate(90)
            base = centre + way * (0.46 * cell - size)
            pygame.draw.polygon(picture, ARROW, [base + way * size, base + side * size * 0.8, base - side * size * 0.8])


def draw(grid: Record, network: Network, lengths: Array) -> pygame.Surface:
    size, processing = len(lengths), lengths[..., 0]
    colours = np.stack([np.interp(processing, HEAT_LENGTHS, channel) for channel in HEAT.T], axis=2).astype(np.uint8)
    area = pygame.transform.scale(pygame.image.frombytes(colours.tobytes(), (size, size), "RGB"), (SIDE, SIDE))
    cell, sources = SIDE / size, set(network.sources.tolist())
    for agent in range(size**2 if cell >= _LEAST_CELL else 0):
        box = pygame.FRect(agent % size * cell, agent // size * cell, cell, cell)
        pygame.draw.rect(area, BACK, box.inflate(1, 1), 1)
        if agent in sources:
            pygame.draw.aacircle(area, SOURCE, (box.x + 0.17 * cell, box.y + 0.17 * cell), 0.08 * cell)
        _flows(area, pygame.Vector2(box.center), cell, grid["nodes"][agent]["sent"] / max(grid["elapsed"], 20))
        if cell >= 3 * _LEAST_CELL and processing.flat[agent]:
            write(area, f"{processing.flat[agent]:.0f}", box.center, round(0.42 * cell), TEXT)

    picture = pygame.Surface((SIDE + 2 * BORDER, SIDE + 2 * BORDER + FOOTER))
    picture.fill(BACK)
    picture.blit(area, (BORDER, BORDER))
    status = f"step {grid['elapsed']:,}    service time {grid['service_time']:.1f}    rejected {grid['rejected']:,}"
    write(picture, status, (BORDER + SIDE / 2, SIDE + 2 * BORDER + 6), 24, TEXT)
    legend = "colour: processing queue    arrows: flow so far    dot: source"
    write(picture, legend, (BORDER + SIDE / 2, SIDE + 2 * BORDER + 28), 19, (150, 158, 184))
    return picture
