"""Draws Flappy Bird."""

import functools
import math

import pygame

from pentathlon.envs.adapters.display import gradient, smooth_circle, write
from pentathlon.envs.flappy import rules as game
from pentathlon.kernel import Record

WIDTH, HEIGHT = game.SCREEN_WIDTH, game.SCREEN_HEIGHT
INK, WHITE = (44, 46, 66), (255, 255, 255)
_FINE = 4  # The bird is drawn this much larger, then scaled down for smooth edges.


@functools.cache
def _landscape() -> pygame.Surface:
    picture = gradient((WIDTH, HEIGHT), (104, 178, 232), (252, 232, 204))
    smooth_circle(picture, (255, 246, 208), (226, 96), 30)
    for x, y in ((40, 130), (170, 190), (96, 56)):
        for dx, dy, radius in ((0, 0, 13), (16, -7, 17), (34, 0, 13), (17, 3, 12)):
            smooth_circle(picture, (244, 249, 255), (x + dx, y + dy), radius)
    for colour, base, wave in (((168, 198, 204), 322, 47), ((128, 182, 162), 360, 31)):
        ridge = [(x, base + 18 * math.sin(x / wave + base)) for x in range(0, WIDTH + 1, 4)]
        pygame.draw.polygon(picture, colour, [*ridge, (WIDTH, HEIGHT), (0, HEIGHT)])
    return picture


@functools.cache
def _bird(velocity: int) -> pygame.Surface:
    bird = pygame.Surface((game.BIRD_WIDTH * _FINE, game.BIRD_HEIGHT * _FINE), pygame.SRCALPHA)
    pygame.draw.polygon(bird, (196, 62, 62), [(0, 22), (36, 44), (4, 62)])
    pygame.draw.polygon(bird, (255, 190, 60), [(106, 34), (136, 48), (106, 60)])
    pygame.draw.ellipse(bird, (236, 88, 72), (14, 0, 102, 96))
    pygame.draw.ellipse(bird, (255, 222, 196), (50, 52, 56, 38))
    pygame.draw.polygon(bird, (176, 50, 56), [(34, 46), (76, 46), (30, 46 - 4 * velocity)])
    pygame.draw.ellipse(bird, (176, 50, 56), (32, 36, 46, 20))
    pygame.draw.circle(bird, WHITE, (88, 30), 14)
    pygame.draw.circle(bird, INK, (92, 30), 7)
    return pygame.transform.rotozoom(bird, -2.5 * velocity, 1 / _FINE)


def _pipe(picture: pygame.Surface, x: int, top: int, gap: int) -> None:
    for y, height, lip in ((0, top, top - 18), (top + gap, game.GROUND - top - gap, top + gap)):
        for inset, box in ((3, (y, height)), (0, (lip, 18))):
            outline = pygame.Rect(x + inset, box[0], game.PIPE_WIDTH - 2 * inset, box[1])
            pygame.draw.rect(picture, (52, 140, 130), outline, border_radius=3 - inset)
            pygame.draw.rect(picture, (112, 200, 178), (outline.x + 6, outline.y, 8, outline.height))
            pygame.draw.rect(picture, (30, 92, 96), outline, 2, border_radius=3 - inset)


def draw(bird: Record, course: game.Course) -> pygame.Surface:
    picture, x = _landscape().copy(), game.BIRD_X + int(bird["x0"])
    pipe = int(bird["pipe"])
    _pipe(picture, x, int(bird["top"]), course.gap)
    _pipe(picture, x + game.spacing_after(pipe), int(bird["next_top"]), course.gap)
    if pipe:
        _pipe(picture, x - game.spacing_after(pipe - 1), int(bird["last_top"]), course.gap)

    pygame.draw.rect(picture, (222, 196, 146), (0, game.GROUND, WIDTH, HEIGHT - game.GROUND))
    pygame.draw.rect(picture, (96, 168, 92), (0, game.GROUND, WIDTH, 10))
    for tuft in range(-int(bird["elapsed"]) * game.PIPE_SPEED % 24 - 24, WIDTH + 24, 24):
        smooth_circle(picture, (96, 168, 92), (tuft, game.GROUND + 10), 8)

    sprite = _bird(int(bird["velocity"]))
    picture.blit(
        sprite, sprite.get_rect(center=(game.BIRD_X + game.BIRD_WIDTH / 2, int(bird["y"]) + game.BIRD_HEIGHT / 2))
    )
    write(picture, f"{bird['score']:,}", (WIDTH / 2, game.GROUND + 62), 54, INK)
    return picture
