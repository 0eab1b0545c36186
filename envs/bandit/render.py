"""Draws the vending machines and the elf."""

import functools

import pygame

from pentathlon.envs.adapters.display import gradient, smooth_circle, write
from pentathlon.kernel import Record

MACHINE_WIDTH, HEIGHT, FLOOR = 80, 360, 250
RED, WHITE, GREEN, INK, GLASS = (206, 52, 62), (250, 248, 244), (46, 140, 87), (28, 34, 58), (198, 230, 244)
CABINETS = [(206, 52, 62), (46, 140, 87), (230, 160, 50), (70, 120, 200), (150, 90, 180), (40, 160, 170)]


@functools.cache
def _night(width: int) -> pygame.Surface:
    picture = gradient((width, HEIGHT), (16, 22, 52), (74, 88, 146))
    for flake in range(90):
        pygame.draw.circle(picture, (196, 206, 236), (flake * 211 % width, flake**2 * 37 % FLOOR), 1 + flake % 2)
    pygame.draw.rect(picture, (228, 236, 248), (0, FLOOR, width, HEIGHT - FLOOR))
    return picture


@functools.cache
def _cane(height: int) -> pygame.Surface:
    cane = pygame.Surface((40, 80), pygame.SRCALPHA)
    pygame.draw.circle(cane, WHITE, (20, 20), 18, 10, draw_top_left=True, draw_top_right=True)
    pygame.draw.rect(cane, WHITE, (28, 19, 10, 59))
    stripes = pygame.Surface(cane.get_size())
    stripes.fill(WHITE)
    for y in range(-20, 100, 18):
        pygame.draw.line(stripes, RED, (0, y), (40, y + 24), 9)
    cane.blit(stripes, (0, 0), special_flags=pygame.BLEND_RGB_MULT)
    return pygame.transform.smoothscale(cane, (height // 2, height))


def _machine(picture: pygame.Surface, x: int, number: int, chosen: bool) -> None:
    body = pygame.Rect(x - 33, FLOOR - 140, 66, 146)
    if chosen:
        pygame.draw.rect(picture, (255, 226, 130), body.inflate(8, 8), border_radius=12)
    pygame.draw.rect(picture, CABINETS[number % len(CABINETS)], body, border_radius=9)
    pygame.draw.rect(picture, WHITE, (body.x - 2, body.y - 4, 70, 10), border_radius=5)
    pygame.draw.rect(picture, GLASS, (x - 25, body.y + 32, 50, 70), border_radius=5)
    for index in range(6):
        picture.blit(_cane(26), (x - 22 + index % 3 * 15, body.y + 37 + index // 3 * 33))
    pygame.draw.rect(picture, INK, (x - 20, body.y + 114, 40, 16), border_radius=4)
    write(picture, str(number), (x, body.y + 20), 24, WHITE)


def _elf(picture: pygame.Surface, x: int) -> None:
    y = FLOOR + 44
    pygame.draw.ellipse(picture, (196, 206, 226), (x - 22, y + 44, 44, 10))
    for side in (-1, 1):
        pygame.draw.line(picture, RED, (x + 6 * side, y + 34), (x + 7 * side, y + 48), 5)
        pygame.draw.polygon(
            picture, (244, 200, 164), [(x + 9 * side, y - 3), (x + 20 * side, y - 7), (x + 9 * side, y + 6)]
        )
        pygame.draw.polygon(picture, GREEN, [(x, y + 8), (x + 9 * side, y + 10), (x + 16 * side, y + 38), (x, y + 38)])
    pygame.draw.rect(picture, INK, (x - 13, y + 26, 26, 4))
    smooth_circle(picture, (250, 212, 178), (x, y), 12)
    pygame.draw.polygon(picture, GREEN, [(x - 13, y - 6), (x + 13, y - 6), (x + 5, y - 32)])
    smooth_circle(picture, RED, (x + 5, y - 32), 4)
    for side in (-1, 1):
        pygame.draw.circle(picture, INK, (x + 4 * side, y + 1), 2)


@functools.lru_cache(maxsize=20)
def _street(width: int, first: int, positions: tuple[int, ...], lit: int | None) -> pygame.Surface:
    picture = _night(width).copy()
    for number, x in enumerate(positions, start=first):
        _machine(picture, x, number, number == lit)
    return picture


def draw(elf: Record, machines: int, shown: int, digits: int) -> pygame.Surface:
    """At most `shown` of the `machines`, around the one last pulled. Its reward has so many significant `digits`."""
    chosen, pulled, count = int(elf["machine"]), bool(elf["pulls"]), min(machines, shown)
    first, width = min(chosen // shown * shown, machines - count), shown * MACHINE_WIDTH
    positions = tuple(round(width * (index + 0.5) / count) for index in range(count))
    picture = _street(width, first, positions, chosen if pulled else None).copy()
    x = positions[chosen - first] if pulled else width // 2
    _elf(picture, x)
    if elf["paid"]:
        picture.blit(_cane(44), (x + 12, FLOOR + 40))
        write(picture, f"{elf['paid']:+.{digits}g}", (x, FLOOR - 164), 30, (255, 226, 130))
    write(picture, f"{elf['candy']:,g} candy canes from {elf['pulls']:,} pulls", (width / 2, 36), 32, WHITE)
    return picture
