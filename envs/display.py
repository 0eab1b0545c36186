"""Shows a problem's pictures in a window or as arrays, with the few drawing aids that all of them use."""

import contextlib
import functools
import os

import numpy as np
import pygame

from pentathlon.kernel import Array, kernel

Colour = tuple[int, int, int]

# Another package may install plain pygame over pygame-ce. It lacks these two, so its pictures are a little rougher.
smooth_circle = getattr(pygame.draw, "aacircle", pygame.draw.circle)
FloatRect = getattr(pygame, "FRect", pygame.Rect)


@kernel
def _unpack(packed: Array, red: int, green: int, blue: int, rows: Array) -> None:
    """Several times as fast as pygame's `tobytes`, which would take longer than drawing the picture."""
    for y in range(len(rows)):
        line, row = packed[y], rows[y]
        for x in range(len(line)):
            row[3 * x], row[3 * x + 1], row[3 * x + 2] = line[x] >> red, line[x] >> green, line[x] >> blue


class Display:
    def __init__(self, title: str, fps: int) -> None:
        self._title, self._fps = title, fps
        self._window: pygame.Window | None = None
        self._clock = pygame.time.Clock()

    @staticmethod
    def pixels(picture: pygame.Surface) -> Array:
        width, height = picture.get_size()
        pixels = np.empty((height, width, 3), np.uint8)
        packed = picture
        if picture.get_bytesize() != 4:
            packed = pygame.Surface((width, height), depth=32)
            packed.blit(picture, (0, 0))
        _unpack(pygame.surfarray.pixels2d(packed).T, *packed.get_shifts()[:3], pixels.reshape(height, -1))
        return pixels

    def show(self, picture: pygame.Surface) -> None:
        window = self._live_window() or self._open_window(picture.get_size())
        window.get_surface().blit(picture, (0, 0))
        pygame.event.pump()
        window.flip()
        self._clock.tick(self._fps)

    def close(self) -> None:
        if (window := self._live_window()) is not None:
            window.destroy()
        self._forget_window()

    def _open_window(self, size: tuple[int, int]) -> "pygame.Window":
        open_screen()
        self._window = pygame.Window(self._title, size)
        pygame.register_quit(self._forget_window)
        return self._window

    def _live_window(self) -> "pygame.Window | None":
        """Closing one of Gymnasium's own environments quits pygame's display, which destroys every window."""
        with contextlib.suppress(pygame.error):
            if self._window is not None and self._window.title == self._title:
                return self._window
        self._forget_window()
        return None

    def _forget_window(self) -> None:
        self._window = None


def open_screen() -> None:
    """Start pygame's display. With no screen SDL draws into nothing, which only helps those who asked for it."""
    if not hasattr(pygame, "Window"):
        raise OSError(
            "a window needs pygame-ce, and plain pygame was installed over it: "
            "run `pip uninstall pygame pygame-ce`, and then `pip install pygame-ce`"
        )
    pygame.display.init()
    if pygame.display.get_driver() in ("offscreen", "dummy") and "SDL_VIDEODRIVER" not in os.environ:
        raise OSError("there is no screen to open a window on: use render_mode='rgb_array', or watch --gif")


@functools.cache
def _font(size: int) -> pygame.font.Font:
    pygame.font.init()
    pygame.register_quit(_font.cache_clear)  # Closing one of Gymnasium's own environments quits pygame.
    return pygame.font.Font(None, size)


@functools.lru_cache(maxsize=512)
def _lettering(text: str, size: int, colour: Colour) -> pygame.Surface:
    return _font(size).render(text, True, colour)


def write(picture: pygame.Surface, text: str, centre: tuple[float, float], size: int, colour: Colour) -> None:
    lettering = _lettering(text, size, colour)
    picture.blit(lettering, lettering.get_rect(center=centre))


def gradient(size: tuple[int, int], top: Colour, bottom: Colour) -> pygame.Surface:
    ends = pygame.Surface((1, 2))
    ends.set_at((0, 0), top)
    ends.set_at((0, 1), bottom)
    return pygame.transform.smoothscale(ends, size)


def tiles(colours: Array, side: int) -> pygame.Surface:
    """A square picture with a tile for each [row, column] of `colours`."""
    small = pygame.Surface(colours.shape[:2])
    pygame.surfarray.blit_array(small, colours.astype(np.uint8).swapaxes(0, 1))
    return pygame.transform.scale(small, (side, side))
