"""Draws a row as a card of its most unusual features and, once it is answered, the outcome."""

import functools

import numpy as np
import pygame

from pentathlon.envs.adapters.display import gradient, smooth_circle, write
from pentathlon.envs.churn.rules import Table
from pentathlon.kernel import Record

WIDTH, HEIGHT, SHOWN, AXIS = 560, 400, 9, 440
INK, FAINT, ABOVE, BELOW = (36, 42, 66), (128, 136, 160), (236, 140, 64), (76, 132, 214)
GAIN, LOSS, WHITE = (46, 150, 96), (210, 68, 72), (255, 255, 255)
PIXELS_PER_DEVIATION, FURTHEST = 28, 3


@functools.cache
def _card() -> pygame.Surface:
    picture = gradient((WIDTH, HEIGHT), (226, 232, 246), (200, 210, 234))
    pygame.draw.rect(picture, WHITE, (16, 16, WIDTH - 32, HEIGHT - 96), border_radius=12)
    smooth_circle(picture, BELOW, (52, 42), 10)
    pygame.draw.rect(picture, BELOW, (36, 54, 32, 16), border_top_left_radius=14, border_top_right_radius=14)
    write(picture, "below | above average", (AXIS + 8, 56), 19, FAINT)
    return picture


def draw(
    customer: Record, table: Table, feature_names: list[str], classes: list[str], actions: list[str]
) -> pygame.Surface:
    picture = _card().copy()
    write(picture, f"row {customer['row']:,}", (140, 52), 30, INK)
    features = table.features[customer["row"]]
    for line, index in enumerate(np.argsort(-np.abs(features), kind="stable")[:SHOWN]):
        y, length = 94 + 25 * line, round(PIXELS_PER_DEVIATION * np.clip(features[index], -FURTHEST, FURTHEST))
        write(picture, feature_names[index][:42], (190, y), 21, INK)
        bar = (AXIS + min(length, 0), y - 8, abs(length), 16)
        pygame.draw.rect(picture, ABOVE if length > 0 else BELOW, bar, border_radius=3)
    pygame.draw.line(picture, FAINT, (AXIS, 78), (AXIS, HEIGHT - 92))

    verdict, colour = "?", FAINT
    if customer["ended"]:
        rewards, action = table.rewards[customer["label"]], customer["action"]
        names = actions if len(actions) == len(classes) else classes
        verdict = f"said {actions[action]:.14}, truly {names[customer['label']]:.14}: {rewards[action]:+g}"
        colour = GAIN if rewards[action] == rewards.max() else LOSS
    pygame.draw.rect(picture, colour, (16, HEIGHT - 68, WIDTH - 32, 52), border_radius=12)
    write(picture, verdict, (WIDTH / 2, HEIGHT - 42), 30, WHITE)
    return picture
