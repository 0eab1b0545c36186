"""The bird's pixel observation: a small grey picture, drawn by a kernel."""

import math

import numpy as np

from pentathlon.envs.flappy import rules as game
from pentathlon.envs.problem import Rules
from pentathlon.kernel import Array, Record, kernel

SKY, GROUND, PIPE, STREAK, BIRD = 0, 64, 112, 184, 255
VIEW_TOP = game.HIGHEST_Y  # Above the screen, so that the bird never flies out of the picture.
VIEW_WIDTH, VIEW_HEIGHT = game.SCREEN_WIDTH, game.SCREEN_HEIGHT
STREAK_WIDTH, STREAK_STEPS = 18, 4


@kernel
def _column(x: int, size: int) -> int:
    return (min(max(x, 0), VIEW_WIDTH) * size + VIEW_WIDTH // 2) // VIEW_WIDTH


@kernel
def _fill(image: Array, size: int, across: tuple[int, int], down: tuple[int, int], shade: int) -> None:
    """Draw a rectangle of the screen. A row that it covers in part is blended, as heights matter to the pixel."""
    left, right = _column(across[0], size), _column(across[1], size)
    if left == right:
        return
    # In these units a row of the image is VIEW_HEIGHT high.
    top, bottom = max(down[0] - VIEW_TOP, 0) * size, min(down[1] - VIEW_TOP, VIEW_HEIGHT) * size
    for row in range(top // VIEW_HEIGHT, (bottom + VIEW_HEIGHT - 1) // VIEW_HEIGHT):
        covered = min(bottom, (row + 1) * VIEW_HEIGHT) - max(top, row * VIEW_HEIGHT)
        pixels = image[np.uint64(row * size + left) : np.uint64(row * size + right)]
        if covered == VIEW_HEIGHT:
            pixels[:] = shade
        else:
            for index in range(len(pixels)):
                pixels[index] = (shade * covered + int(pixels[index]) * (VIEW_HEIGHT - covered)) // VIEW_HEIGHT


@kernel
def _pipe(image: Array, size: int, x: int, top: int, gap: int) -> None:
    _fill(image, size, (x, x + game.PIPE_WIDTH), (VIEW_TOP, top), PIPE)
    _fill(image, size, (x, x + game.PIPE_WIDTH), (top + gap, game.GROUND), PIPE)


@kernel
def observe(bird: Record, course: game.Course, out: Array) -> None:
    size, x, y = int(math.sqrt(len(out))), game.BIRD_X + bird.x0, bird.y
    out[:] = SKY
    _fill(out, size, (0, VIEW_WIDTH), (game.GROUND, VIEW_TOP + VIEW_HEIGHT), GROUND)
    if bird.pipe:
        _pipe(out, size, x - game.spacing_after(bird.pipe - 1), bird.last_top, course.gap)
    _pipe(out, size, x, bird.top, course.gap)
    _pipe(out, size, x + game.spacing_after(bird.pipe), bird.next_top, course.gap)

    middle = y + game.BIRD_HEIGHT // 2
    tail = middle - STREAK_STEPS * bird.velocity
    _fill(out, size, (game.BIRD_X - STREAK_WIDTH, game.BIRD_X), (min(middle, tail), max(middle, tail)), STREAK)
    _fill(out, size, (game.BIRD_X, game.BIRD_X + game.BIRD_WIDTH), (y, y + game.BIRD_HEIGHT), BIRD)


RULES = Rules(game.reset, game.step, observe)
