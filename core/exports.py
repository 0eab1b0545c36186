"""Keeps users' text as text in the CSV and Markdown files that we write."""

import re

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_MARKUP = re.compile(r"[\\`*<>&|~$]|(?<=\])\(|(?<![^\W_])_")


def as_text(cell: object) -> object:
    """A `cell` that a spreadsheet would run as a formula gets a leading apostrophe. Numbers stay numbers."""
    risky = (
        isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell.strip())
    )
    return f"'{cell}" if risky else cell


def as_markdown(cell: object) -> str:
    """A table's `cell` on one line, with a backslash before whatever would be a tag, a link or emphasis."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(cell).split()))
