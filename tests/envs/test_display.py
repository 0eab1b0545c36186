import gymnasium
import numpy as np
import pygame
import pytest
from numpy.testing import assert_equal

from pentathlon.envs.adapters.display import Display
from tests.support import ROOT, python


@pytest.mark.parametrize("layout", ["RGB", "RGBA", "ARGB", "BGRA"])
def test_pixels_are_those_that_pygame_reads(layout):
    content = np.random.default_rng(0).bytes(7 * 5 * len(layout))
    picture = pygame.image.frombytes(content, (7, 5), layout)
    assert Display.pixels(picture).tobytes() == pygame.image.tobytes(picture, "RGB")


def test_pictures_survive_another_environment_quitting_pygame():
    env = gymnasium.make("CandyBandit-v0", render_mode="rgb_array", payouts=[12_345] * 6)
    env.reset(seed=0)
    first = env.render()
    pygame.quit()
    assert_equal(env.render(), first)
    env.step(5)
    assert (env.render() != first).any()


@pytest.mark.parametrize(
    "quits", [[pygame.display], [pygame], [pygame.display, pygame]], ids=["display", "all", "both"]
)
@pytest.mark.parametrize("another_opens", [False, True])
def test_our_window_comes_back_after_another_is_closed(quits, another_opens):
    env, closed = (gymnasium.make("FlapPyBird-v0", render_mode="human") for _ in range(2))
    env.reset(seed=0)
    closed.reset(seed=0)
    for module in quits:
        module.quit()
    if another_opens:
        pygame.display.set_mode((8, 8))
    env.step(0)
    closed.close()
    assert_equal(Display.pixels(env._display._window.get_surface()), Display.pixels(env.problem.draw(env.states[0])))
    env.close()


PLAIN_PYGAME = """
import pygame, pytest
del pygame.draw.aacircle, pygame.FRect, pygame.Window
from pentathlon.envs import make_batch
from tests.support import GAME_IDS, PROBLEM_IDS, options

for env_id in PROBLEM_IDS + GAME_IDS:
    batch = make_batch(env_id, render_mode="rgb_array", **options(env_id))
    batch.reset(seed=0)
    assert batch.render()[0].std() > 0
with pytest.raises(OSError, match="pip install pygame-ce"):
    make_batch("FlapPyBird-v0", render_mode="human").reset()
"""


def test_without_the_additions_of_pygame_ce_pictures_are_drawn_and_a_window_says_what_to_install():
    python(PLAIN_PYGAME, ROOT)
