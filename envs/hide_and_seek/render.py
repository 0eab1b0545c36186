"""Draws the board, the agents with their headings, and their radars' rays."""

import math

import numpy as np
import pygame

from pentathlon.envs.adapters.display import smooth_circle, tiles, write
from pentathlon.envs.hide_and_seek.board import WALL
from pentathlon.envs.hide_and_seek.radar import ANGLES, KINDS, OPPONENT, RAYS
from pentathlon.envs.hide_and_seek.rules import Arena
from pentathlon.kernel import Record

SIDE, BORDER, FOOTER = 484, 14, 22
SEEKER_YELLOW, HIDER_BLUE, ALARM = (255, 214, 64), (140, 208, 255), (255, 96, 96)
FLOORS, STONE, FRAME = ((26, 30, 46), (31, 36, 54)), (104, 114, 142), (66, 74, 98)


def _board(game: Record, arena: Arena, shape: tuple[int, int], corner: tuple[int, int]) -> pygame.Surface:
    """A square picture, in which the board's first cell is at the row and column `corner`."""
    walls = game["board"][arena.grid.cells].reshape(shape) == WALL
    square, (top, left) = np.full((max(shape), max(shape), 3), FRAME, np.uint8), corner
    colours = np.array([*FLOORS, STONE], np.uint8)[np.where(walls, 2, np.indices(shape).sum(axis=0) % 2)]
    square[top : top + shape[0], left : left + shape[1]] = colours
    return tiles(square, SIDE)


def _towards(centre: pygame.Vector2, bearing: float, distance: float) -> pygame.Vector2:
    return centre + distance * pygame.Vector2(math.sin(bearing), -math.cos(bearing))


def draw(game: Record, arena: Arena, shape: tuple[int, int]) -> pygame.Surface:
    top, left = ((max(shape) - side) // 2 for side in shape)
    grid, board = arena.grid, _board(game, arena, shape, (top, left))
    cell = SIDE / max(shape)
    agents = []
    for agent in np.flatnonzero(game["acted"][: arena.n_agents]):
        row, column = divmod(int(game["cell"][agent]), grid.stride)
        centre = pygame.Vector2(left + column - grid.margin + 0.5, top + row - grid.margin + 0.5) * cell
        colour = SEEKER_YELLOW if agent < arena.n_seekers else HIDER_BLUE
        agents.append((agent, centre, int(game["heading"][agent]) * math.pi / 2, colour))

    for agent, centre, bearing, colour in agents:
        dim = pygame.Color(colour).lerp(FLOORS[0], 0.5)
        for angle, echo in zip(ANGLES, game["echoes"][agent][:RAYS], strict=True):
            end = _towards(centre, bearing + angle, float(arena.radar.distances[echo]) * cell)
            pygame.draw.aaline(board, colour if echo % KINDS == OPPONENT else dim, centre, end)
    for agent, centre, bearing, colour in agents:
        smooth_circle(board, colour, centre, max(2, 0.34 * cell))
        corners = ((0, 0.27), (2.4, 0.2), (math.pi, 0.04), (-2.4, 0.2))
        pygame.draw.polygon(board, FLOORS[0], [_towards(centre, bearing + turn, far * cell) for turn, far in corners])
        if game["in_capture"][agent] and game["elapsed"]:
            smooth_circle(board, ALARM, centre, 0.5 * cell + 3, 3)

    picture = pygame.Surface((SIDE + 2 * BORDER, SIDE + 2 * BORDER + FOOTER))
    picture.fill(FRAME)
    picture.blit(board, (BORDER, BORDER))
    write(picture, f"step {game['elapsed']:,}", (BORDER + SIDE / 2, SIDE + 2 * BORDER + 5), 26, (226, 230, 240))
    return picture
