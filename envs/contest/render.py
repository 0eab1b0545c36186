"""Draws the machines as the first player knows them, and on request what no player knows."""

import pygame

from pentathlon.envs.adapters.display import write
from pentathlon.envs.contest.rules import LEVELS, Hall
from pentathlon.kernel import Record

WIDTH, BOARD, BORDER, HEADER, FOOTER = 640, 480, 10, 46, 30
BACK, CABINET, TEXT, FAINT = (22, 26, 40), (44, 52, 78), (236, 238, 246), (150, 158, 184)
OWN, RIVAL, GOLD = (104, 220, 140), (255, 124, 124), (246, 196, 84)
_LEAST_HEIGHT = 36
"""Of a machine whose counts can be read."""


def _machine(picture: pygame.Surface, body: pygame.Rect, contest: Record, machine: int, reveals: bool) -> None:
    pygame.draw.rect(picture, CABINET, body, border_radius=5)
    if reveals:
        width = round((body.width - 8) * contest["threshold"][machine] / (LEVELS - 1))
        pygame.draw.rect(picture, GOLD, (body.left + 4, body.bottom - 8, width, 4))
    pulls, wins = contest["pulls"][0, machine], contest["wins"][0, machine]
    rival_pulls, size = contest["all_pulls"][machine] - pulls, min(round(0.46 * body.height), 32)
    if body.height >= _LEAST_HEIGHT and pulls:
        write(picture, f"{wins:.0f}/{pulls:.0f}", (body.centerx, body.top + 0.28 * body.height), size, OWN)
    if body.height >= _LEAST_HEIGHT and rival_pulls:
        write(picture, f"{rival_pulls:.0f}", (body.centerx, body.top + 0.62 * body.height), size, RIVAL)


def draw(contest: Record, hall: Hall, columns: int, reveals: bool) -> pygame.Surface:
    picture = pygame.Surface((WIDTH, HEADER + BOARD + FOOTER))
    picture.fill(BACK)
    width, height = (WIDTH - 2 * BORDER) / columns, BOARD / -(-hall.n_machines // columns)
    moves = contest["last_move"][: hall.n_players].tolist()
    for machine in range(hall.n_machines):
        row, column = divmod(machine, columns)
        body = pygame.Rect(BORDER + column * width + 2, HEADER + row * height + 2, width - 4, height - 4)
        _machine(picture, body, contest, machine, reveals)
        frames = [RIVAL] * (machine in moves[1:]) + [OWN] * (machine == moves[0])
        for depth, colour in enumerate(frames + [TEXT] * int(machine == contest["cursor"])):
            pygame.draw.rect(picture, colour, body.inflate(4 - 4 * depth, 4 - 4 * depth), 2, border_radius=6)

    own, *others = contest["wins"][: hall.n_players].sum(axis=1)
    rival = f"{'rival' if len(others) == 1 else 'best rival'}: {f'{max(others):,.0f}' if reveals else '?'}"
    write(picture, f"player_0: {own:,.0f}", (0.17 * WIDTH, HEADER / 2), 28, OWN)
    write(picture, f"move {contest['elapsed']:,} of {hall.max_cycles:,}", (0.5 * WIDTH, HEADER / 2), 24, TEXT)
    write(picture, rival, (0.83 * WIDTH, HEADER / 2), 28, RIVAL)
    legend = [("wins/pulls", OWN), ("rival's pulls", RIVAL), ("frame: last move", FAINT)]
    legend += [("bar: threshold", GOLD)] * reveals
    for place, (text, colour) in enumerate(legend):
        write(picture, text, (WIDTH * (place + 0.5) / len(legend), HEADER + BOARD + FOOTER / 2), 20, colour)
    return picture
