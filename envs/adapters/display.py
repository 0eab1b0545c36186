"""Shows a problem's pictures in a window or as arrays, with the few drawing aids that all of them use."""

import functools
import os
import weakref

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
    """One environment's window, which opens with the first picture and shows at most `fps` pictures a second."""

    def __init__(self, title: str, fps: int) -> None:
        self._title, self._fps = title, fps
        self._window: pygame.Window | None = None
        self._clock = pygame.time.Clock()

    @staticmethod
    def pixels(picture: pygame.Surface) -> Array:
        """The `picture` as a new uint8 array of shape (height, width, 3)."""
        width, height = picture.get_size()
        pixels = np.empty((height, width, 3), np.uint8)
        packed = picture
        if picture.get_bytesize() != 4:
            packed = pygame.Surface((width, height), depth=32)
            packed.blit(picture, (0, 0))
        _unpack(pygame.surfarray.pixels2d(packed).T, *packed.get_shifts()[:3], pixels.reshape(height, -1))
        return pixels

    def show(self, picture: pygame.Surface) -> None:
        """Put `picture` in the window, and wait until the next frame is due."""
        if self._window is None:
            open_screen()
            self._window = pygame.Window(self._title, picture.get_size())
            _open_displays().add(self)
            pygame.register_quit(_close_windows)
        self._window.get_surface().blit(picture, (0, 0))
        pygame.event.pump()
        self._window.flip()
        self._clock.tick(self._fps)

    def close(self) -> None:
        if self._window is not None:
            self._window.destroy()
            self._window = None


@functools.cache
def _open_displays() -> weakref.WeakSet[Display]:
    """From the first window on, `pygame.display.quit` closes ours first, and each reopens with its next picture.

    Gymnasium's own environments call it as they close. It frees every window without telling their owners, who would
    then touch freed memory, and unlike `pygame.quit` it has no hook.
    """
    quit_display = pygame.display.quit

    @functools.wraps(quit_display)
    def close_and_quit() -> None:
        _close_windows()
        quit_display()

    pygame.display.quit = close_and_quit
    return weakref.WeakSet()


def _close_windows() -> None:
    for display in _open_displays():
        display.close()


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
    """Draw `text` on `picture` around the pixel `centre`, in a font of `size` pixels and an RGB `colour`."""
    lettering = _lettering(text, size, colour)
    picture.blit(lettering, lettering.get_rect(center=centre))


def gradient(size: tuple[int, int], top: Colour, bottom: Colour) -> pygame.Surface:
    """A picture of `size` (width, height) that fades from the colour `top` to the colour `bottom`."""
    ends = pygame.Surface((1, 2))
    ends.set_at((0, 0), top)
    ends.set_at((0, 1), bottom)
    return pygame.transform.smoothscale(ends, size)


def tiles(colours: Array, side: int) -> pygame.Surface:
    """A square picture, `side` pixels wide, with a tile for each [row, column] of the RGB array `colours`."""
    small = pygame.Surface(colours.shape[:2])
    pygame.surfarray.blit_array(small, colours.astype(np.uint8).swapaxes(0, 1))
    return pygame.transform.scale(small, (side, side))
