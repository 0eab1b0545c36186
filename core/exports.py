"""Keeps users' text as text in the CSV files that we write."""

import re

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def as_text(cell: object) -> object:
    """A cell that a spreadsheet would run as a formula gets a leading apostrophe. Numbers stay numbers."""
    risky = (
        isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell.strip())
    )
    return f"'{cell}" if risky else cell
