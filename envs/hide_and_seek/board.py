"""The board: a flat array of cells inside a margin of wall, and how a new one is laid out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pentathlon.envs.hide_and_seek.maps import FREE_MARK, HIDER_MARK, SEEKER_MARK, WALL_MARK
from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import below, shuffle

FREE, WALL, SEEKER_HERE, HIDER_HERE = 0, 1, 2, 4
HEADINGS = 4  # North, east, south and west.
_REACHED, _TOUCHED = 8, 16  # Marks that exist only while a board is laid out.


class Grid(NamedTuple):
    n_walls: int
    margin: int
    """Rows of wall around the board: enough that no ray needs a bounds check."""
    stride: int
    area: int
    """Cells in all, with the margin."""
    cells: Array
    """The index of each cell inside the margin, row by row."""
    ahead: Array
    """For each heading, the change of index of a step forward."""


class Plan(NamedTuple):
    """A board that is the same in every episode."""

    board: Array
    """Each cell as `FREE` or `WALL`, with the margin."""
    seeker_starts: Array
    hider_starts: Array


def make_grid(height: int, width: int, n_walls: int, margin: int) -> Grid:
    stride = width + 2 * margin
    cells = ((margin + np.arange(height))[:, None] * stride + margin + np.arange(width)).ravel().astype(np.int32)
    return Grid(n_walls, margin, stride, (height + 2 * margin) * stride, cells, np.array([-stride, 1, stride, -1]))


def make_plan(rows: Sequence[str], grid: Grid) -> Plan:
    """The plan of a map's `rows`. A team with no marks of its own starts on the unmarked free cells."""
    marks, board = np.array(list("".join(rows))), np.full(grid.area, WALL, np.uint8)
    board[grid.cells[marks != WALL_MARK]] = FREE
    starts = (grid.cells[marks == (mark if mark in marks else FREE_MARK)] for mark in (SEEKER_MARK, HIDER_MARK))
    return Plan(board, *starts)


@kernel
def follow_plan(game: Record, plan: Plan, n_seekers: int, n_agents: int) -> None:
    """Copy the walls, and put each agent on one of its team's starting cells that is still free."""
    for cell in range(len(plan.board)):
        game.board[cell] = plan.board[cell]
    for agent in range(n_agents):
        starts, mark = (plan.seeker_starts, SEEKER_HERE) if agent < n_seekers else (plan.hider_starts, HIDER_HERE)
        start = starts[below(game, len(starts))]
        while game.board[start] != FREE:
            start = starts[below(game, len(starts))]
        game.board[start], game.cell[agent], game.heading[agent] = mark, start, below(game, HEADINGS)


@kernel(allocates=True)
def lay_out(game: Record, grid: Grid, n_agents: int) -> None:
    """Scatter the walls, make the free cells connected, and put each agent on a cell of its own."""
    cells = grid.cells.copy()
    shuffle(game, cells, grid.n_walls + 1)
    for cell in range(grid.area):
        game.board[cell] = _TOUCHED
    for index in range(len(cells)):
        game.board[cells[index]] = WALL if index < grid.n_walls else FREE

    free = np.empty(len(cells) - grid.n_walls, np.int32)
    free[0] = cells[grid.n_walls]
    _flood(game, grid, free, cells)
    for cell in range(grid.area):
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
