import gymnasium
import numpy as np
import pygame
import pytest
from numpy.testing import assert_equal

from pentathlon.envs.display import Display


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
