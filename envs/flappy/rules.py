"""The rules of Flappy Bird, in whole pixels with y downwards."""

from typing import NamedTuple

import numpy as np

from pentathlon.envs.problem import Field, Rules
from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import below

SCREEN_WIDTH, SCREEN_HEIGHT, GROUND = 288, 512, 404
BIRD_X, BIRD_WIDTH, BIRD_HEIGHT = 57, 34, 24
START_Y, CEILING = 244, -2 * BIRD_HEIGHT
FLAP, FLAP_VELOCITY, MAX_VELOCITY = 1, -9, 10
HIGHEST_Y, LOWEST_Y = CEILING + sum(range(FLAP_VELOCITY, 0)), GROUND - BIRD_HEIGHT + MAX_VELOCITY
PIPE_WIDTH, PIPE_SPEED, FIRST_PIPE_X = 52, 4, 488
EVEN_SPACING, ODD_SPACING, SECOND_SPACING = 144, 152, 150  # After each pipe, as the original spawns them.
HIGHEST_TOP, LOWEST_TOP = 80, 221
SCORING_X0 = (BIRD_WIDTH - PIPE_WIDTH) // 2  # Where the pipe's middle meets the bird's.
MAX_FIXED_GAPS = 256
SCALES = (256, 128, 8, 128)
"""What `scale_obs` divides x0, y0, the velocity and y1 by. Powers of two lose nothing in a float32."""

FIELDS: list[Field] = [
    ("x0", np.int32),  # From the bird's left edge to the current pipe's.
    ("y", np.int32),
    ("velocity", np.int32),
    ("top", np.int32),  # Of the current pipe's gap.
    ("next_top", np.int32),
    ("last_top", np.int32),  # Only drawn.
    ("n_fixed", np.int32),
    ("pipe", np.int64),
    ("score", np.int64),
    ("fixed_tops", np.uint8, MAX_FIXED_GAPS),
]


class Course(NamedTuple):
    gap: int
    max_score: int
    death_reward: float
    pipe_reward: float
    step_reward: float
    least_y: int
    """A bird that rises above this dies."""


@kernel
def spacing_after(pipe: int) -> int:
    if pipe == 1:
        return SECOND_SPACING
    return ODD_SPACING if pipe & 1 else EVEN_SPACING


@kernel
def draw_top(bird: Record, pipe: int) -> int:
    top = HIGHEST_TOP + below(bird, LOWEST_TOP - HIGHEST_TOP + 1)
    return int(bird.fixed_tops[pipe]) if pipe < bird.n_fixed else top


@kernel
def reset(bird: Record, course: Course) -> None:
    bird.x0, bird.y, bird.velocity = FIRST_PIPE_X - BIRD_X, START_Y, FLAP_VELOCITY
    bird.pipe = bird.score = bird.n_fixed = 0
    bird.top = draw_top(bird, 0)
    bird.next_top = draw_top(bird, 1)


@kernel
def crashed(bird: Record, course: Course) -> bool:
    # Bitwise operators, as these tests are too erratic for the processor to predict branches on.
    at_pipe = (bird.x0 > -PIPE_WIDTH) & (bird.x0 < BIRD_WIDTH)
    below_top = np.uint32(bird.y - bird.top)  # Above the top, it wraps round to a huge number.
    outside_gap = below_top > np.uint32(course.gap - BIRD_HEIGHT)
    return bool((bird.y + BIRD_HEIGHT >= GROUND) | (bird.y < course.least_y) | (at_pipe & outside_gap))


@kernel
def step(bird: Record, course: Course, action: int) -> tuple[float, bool, bool]:
    falling = min(bird.velocity + 1, MAX_VELOCITY)
    flaps = (action == FLAP) & (bird.y > CEILING)
    bird.velocity = falling + flaps * (FLAP_VELOCITY - falling)
    bird.y += bird.velocity
    bird.x0 -= PIPE_SPEED
    if crashed(bird, course):
        return course.death_reward, True, False

    scores = (bird.x0 > SCORING_X0 - PIPE_SPEED) & (bird.x0 <= SCORING_X0)
    bird.score += scores
    if bird.x0 <= -PIPE_WIDTH:
        bird.x0 += spacing_after(bird.pipe)
        bird.pipe += 1
        bird.last_top, bird.top = bird.top, bird.next_top
        bird.next_top = draw_top(bird, bird.pipe + 1)
    return course.step_reward + scores * course.pipe_reward, False, bird.score >= course.max_score


@kernel
def observe(bird: Record, course: Course, out: Array) -> None:
    y0, y1 = np.int32(bird.top + course.gap - bird.y), np.int32(bird.next_top - bird.top)
    out[0], out[1], out[2], out[3] = bird.x0, y0, bird.velocity, y1


@kernel
def observe_scaled(bird: Record, course: Course, out: Array) -> None:
    observe(bird, course, out)
    for axis in range(len(SCALES)):
        out[axis] /= np.float32(SCALES[axis])


RULES, SCALED_RULES = Rules(reset, step, observe), Rules(reset, step, observe_scaled)
