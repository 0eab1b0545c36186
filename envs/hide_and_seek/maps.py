"""A board that is written as text: reading it, and saying what is wrong with it."""

from collections.abc import Sequence

FREE_MARK, WALL_MARK, SEEKER_MARK, HIDER_MARK = MARKS = (".", "#", "S", "H")
MAX_SIZE = 1000


def read_map(text: str | Sequence[str]) -> tuple[str, ...]:
    """The rows of a map, without the white space around each, or a ValueError that says where it is wrong.

    Args:
        text: One string with a line for each row, or a list of rows.
    """
    text = text if isinstance(text, str) else "\n".join(row.strip() for row in text)
    rows = tuple(row.strip() for row in text.strip().splitlines())
    if not rows:
        raise ValueError("board has no rows")
    if max(len(rows), len(rows[0])) > MAX_SIZE:
        raise ValueError(f"board has {len(rows):,} rows of {len(rows[0]):,} cells, and the most is {MAX_SIZE:,}")
    for row, marks in enumerate(rows):
        for column, mark in enumerate(marks):
            if mark not in MARKS:
                raise ValueError(
                    f"board has {mark!r} at {_place(row, column)}: "
                    "use '#' for a wall, '.' for a free cell, and 'S' or 'H' for a seeker's or a hider's start"
                )
        if len(marks) != len(rows[0]):
            raise ValueError(f"board has {len(marks)} cells in row {row + 1}, but {len(rows[0])} in row 1")
    if len(regions := _regions(rows)) > 1:
        regions.sort(key=len, reverse=True)  # The largest is taken for the one that was meant.
        raise ValueError(
            f"board has a cell at {_place(*regions[1][0])} that cannot be reached from {_place(*regions[0][0])}"
        )
    return rows


def check_room(rows: Sequence[str], n_seekers: int, n_hiders: int) -> None:
    """Raise ValueError unless the map's `rows` have a starting cell for each of `n_seekers` and `n_hiders`."""
    marks, unmarked = "".join(rows), 0
    for mark, name, members in ((SEEKER_MARK, "n_seekers", n_seekers), (HIDER_MARK, "n_hiders", n_hiders)):
        if mark not in marks:
            unmarked += members
        elif marks.count(mark) < members:
            raise ValueError(f"{name}={members} needs as many {mark!r} or none, and board has {marks.count(mark)}")
    if marks.count(FREE_MARK) < unmarked:
        raise ValueError(
            f"board needs a {FREE_MARK!r} for each agent without a marked start: "
            f"it has {marks.count(FREE_MARK)}, not {unmarked}"
        )


def _place(row: int, column: int) -> str:
    return f"row {row + 1}, column {column + 1}"


def _regions(rows: Sequence[str]) -> list[list[tuple[int, int]]]:
    """The groups of connected cells. Each begins with its first cell in reading order."""
    cells = [(row, column) for row, marks in enumerate(rows) for column, mark in enumerate(marks) if mark != WALL_MARK]
    regions, unreached = [], set(cells)
    for first in cells:
        if first in unreached:
            unreached.remove(first)
            regions.append(region := [first])
            for row, column in region:  # The list grows as it is walked.
                near = unreached & {(row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)}
                unreached -= near
                region += near
    return regions
