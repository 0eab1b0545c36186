"""A column as a category: which of its cells are one value, and which known value each is."""

import functools
import re
from collections.abc import Sequence

import numpy as np

from pentathlon.envs.tables.column import BLANKS, Column, folded
from pentathlon.envs.tables.numbers import YES_NO
from pentathlon.exports import as_text
from pentathlon.kernel import Array

_WHOLE_WORDS = ("yes", "no", "true", "false")


def unguarded(cell: str) -> str:
    """A `cell` without the apostrophe that our own exports put before a formula."""
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell


def level_key(cell: object) -> str:
    """What identifies a cell as a category: 1, 1.0 and " 1" are one."""
    text = folded(cell)
    whole, _, fraction = text.partition(".")
    return whole if whole.lstrip("-").isdigit() and not fraction.strip("0") else text


def is_yes_no(keys: Sequence[str]) -> bool:
    """Whether these `level_key`s are yes and no in any spellings, and otherwise blanks."""
    return {YES_NO.get(key) for key in keys if key not in BLANKS and key != "na"} == {0, 1}


def _meaning(key: str, yes_no: bool) -> object:
    return "" if key in BLANKS else YES_NO.get(key, key) if yes_no else key


def find_levels(column: Column) -> list[str]:
    """The distinct values as first written, in an order that neither letter case nor the spelling of yes changes."""
    cells = [unguarded(cell) for cell in column.distinct[0]]
    keys = [level_key(cell) for cell in cells]
    yes_no, spellings = is_yes_no(keys), dict[str, str]()
    for key, cell in zip(keys, cells, strict=True):
        written = "" if key in BLANKS else " ".join(cell.split()) if key == folded(cell) else key
        spellings.setdefault(str(_meaning(key, yes_no)), written)
    numeric = all(re.fullmatch(r"-?\d+(\.\d+)?", key) for key in spellings)
    return [spellings[key] for key in (sorted(spellings, key=float) if numeric else sorted(spellings))]


@functools.lru_cache(1024)
def _lookups(levels: tuple[str, ...]) -> tuple[dict[str, int], dict[str, int]]:
    """Each level's index by its exact text, which in format 1 told curly quotes from straight ones; and by its keys."""
    keys = [level_key(level) for level in levels]
    yes_no, loose = is_yes_no(keys), dict[str, int]()
    for index, key in enumerate(keys):
        if key in BLANKS:
            loose |= dict.fromkeys(BLANKS, index)
        elif key in YES_NO and (yes_no or key in _WHOLE_WORDS):
            words = YES_NO if yes_no else (*_WHOLE_WORDS, "1", "0")
            loose |= {word: index for word in words if YES_NO[word] == YES_NO[key]}
    return {level: index for index, level in enumerate(levels)}, loose | {key: index for index, key in enumerate(keys)}


def level_indices(column: Column, levels: Sequence[str]) -> Array:
    """The index among `levels` of each row's cell, or -1."""
    (exact, loose), (cells, codes) = _lookups(tuple(levels)), column.distinct
    found = [exact[cell] if cell in exact else loose.get(level_key(unguarded(cell)), -1) for cell in cells]
    return np.asarray(np.array(found)[codes])


def level_numbers(column: Column, levels: Sequence[str]) -> Array:
    """The index among `levels` of each row's cell. Any other cell is recorded as a problem, and gives -1."""
    indices = level_indices(column, levels)
    column.flag(indices < 0, f"is none of the known values: {', '.join(map(repr, levels)):.200}")
    return indices


def flag_stray_marks(column: Column, hint: str = "") -> None:
    """Record "North." beside "North" as a problem, with a `hint` of another cure."""
    keys = set(map(level_key, column.distinct[0]))
    if stray := {key for key in keys if key.rstrip(".,;:") != key and key.rstrip(".,;:") in keys}:
        column.flag(
            column.where(stray.__contains__), f"differs from another value only by its last mark: remove that{hint}"
        )
