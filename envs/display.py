"""Shows a problem's pictures in a window or as arrays, with the few drawing aids that all of them use."""

import functools
import os

import numpy as np
import pygame

from pentathlon.kernel import Array

Colour = tuple[int, int, int]


class Display:
    def __init__(self, title: str, fps: int) -> None:
        self._title, self._fps = title, fps
        self._window: pygame.Window | None = None
        self._clock = pygame.time.Clock()

    @staticmethod
    def pixels(picture: pygame.Surface) -> Array:
        width, height = picture.get_size()
        return np.frombuffer(pygame.image.tobytes(picture, "RGB"), np.uint8).reshape(height, width, 3).copy()

    def show(self, picture: pygame.Surface) -> None:
        if self._window is None:
            open_screen()
            self._window = pygame.Window(self._title, picture.get_size())
        self._window.get_surface().blit(picture, (0, 0))
        pygame.event.pump()
        self._window.flip()
        self._clock.tick(self._fps)

    def close(self) -> None:
        if self._window is not None:
            self._window.destroy()
            self._window = None


def open_screen() -> None:
    """Start pygame's display. With no screen SDL draws into nothing, which only helps those who asked for it."""
    pygame.display.init()
    if pygame.display.get_driver() in ("offscreen", "dummy") and "SDL_VIDEODRIVER" not in os.environ:
        raise OSError("there is no screen to open a window on: use render_mode='rgb_array', or watch --gif")


@functools.lru_cache(maxsize=256)
def _lettering(text: str, size: int, colour: Colour) -> pygame.Surface:
    pygame.font.init()
    return pygame.font.Font(None, size).render(text, True, colour)


def write(picture: pygame.Surface, text: str, centre: tuple[float, float], size: int, colour: Colour) -> None:
    lettering = _lettering(text, size, colour)
    picture.blit(lettering, lettering.get_rect(center=centre))


def gradient(size: tuple[int, int], top: Colour, bottom: Colour) -> pygame.Surface:
    ends = pygame.Surface((1, 2))
    ends.set_at((0, 0), top)
    ends.set_at((0, 1), bottom)
    return pygame.transform.smoothscale(ends, size)
