"""The board: a flat array of cells inside a margin of wall, and how a new one is laid out."""

from typing import NamedTuple

import numpy as np

from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import below, shuffle

FREE, WALL, SEEKER_HERE, HIDER_HERE = 0, 1, 2, 4
HEADINGS = 4  # North, east, south and west.
_REACHED, _TOUCHED = 8, 16  # Marks that exist only while a board is laid out.


class Grid(NamedTuple):
    size: int
    n_walls: int
    margin: int
    """Rows of wall around the board: enough that no ray needs a bounds check."""
    stride: int
    cells: Array
    """The index of each cell inside the margin, row by row."""
    ahead: Array
    """For each heading, the change of index of a step forward."""


def make_grid(size: int, n_walls: int, margin: int) -> Grid:
    stride = size + 2 * margin
    inside = np.arange(margin, margin + size)
    cells = (inside[:, None] * stride + inside).ravel().astype(np.int32)
    return Grid(size, n_walls, margin, stride, cells, np.array([-stride, 1, stride, -1]))


@kernel(allocates=True)
def lay_out(game: Record, grid: Grid, n_agents: int) -> None:
    """Scatter the walls, make the free cells connected, and put each agent on a cell of its own."""
    cells = grid.cells.copy()
    shuffle(game, cells, grid.n_walls + 1)
    for cell in range(grid.stride**2):
        game.board[cell] = _TOUCHED
    for index in range(len(cells)):
        game.board[cells[index]] = WALL if index < grid.n_walls else FREE

    free = np.empty(len(cells) - grid.n_walls, np.int32)
    free[0] = cells[grid.n_walls]
    _flood(game, grid, free, cells)
    for cell in range(grid.stride**2):
        game.board[cell] = FREE if game.board[cell] == _REACHED else WALL

    shuffle(game, free, n_agents)
    for agent in range(n_agents):
        game.cell[agent] = free[agent]
        game.heading[agent] = below(game, HEADINGS)


@kernel
def _flood(game: Record, grid: Grid, region: Array, shore: Array) -> None:
    """Fill `region` with connected cells, starting from its first.

    Where the walls cut some cells off, the flood stalls early and breaks through a random wall on its shore.
    Cells that it never reaches turn into walls in exchange. Each cell is handled once, however dense the walls.
    """
    game.board[region[0]] = _REACHED
    reached, spread, n_shore = 1, 0, 0
    while reached < len(region):
        if spread == reached:
            broken = below(game, n_shore)
            n_shore -= 1
            region[reached], shore[broken] = shore[broken], shore[n_shore]
            game.board[region[reached]] = _REACHED
            reached += 1
        for heading in range(HEADINGS):
            cell = region[spread] + grid.ahead[heading]
            if game.board[cell] == FREE and reached < len(region):
                game.board[cell], region[reached] = _REACHED, cell
                reached += 1
            elif game.board[cell] == WALL:
                game.board[cell], shore[n_shore] = _TOUCHED, cell
                n_shore += 1
        spread += 1
