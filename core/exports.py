"""Keeps users' text as text in the CSV, Markdown, LaTeX and HTML that we write."""

import html
import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_MARKUP = re.compile(r"[\\`*<>&|~$]|(?<=\])\(|(?<![^\W_])_")
_LATEX = {mark: rf"\{mark}" for mark in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"{\ttfamily\char34}",
}
_GREEK = {letter: unicodedata.name(letter).split()[-1].lower() for letter in "αβγδεζηθικμνξπρστυφχψω"} | {"λ": "lambda"}
_TO_LATEX = str.maketrans(_LATEX | {letter: rf"$\{name}$" for letter, name in _GREEK.items()})


def as_text(cell: object) -> object:
    """A `cell` that a spreadsheet would run as a formula gets a leading apostrophe. Numbers stay numbers."""
    risky = (
        isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell.strip())
    )
    return f"'{cell}" if risky else cell


def as_markdown(cell: object) -> str:
    """A table's `cell` on one line, with a backslash before whatever would be a tag, a link or emphasis."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(cell).split()))


def as_latex(cell: object) -> str:
    """A table's `cell` on one line, with no command in it but those that print its characters."""
    text = re.sub("-(?=-)", "-{}", " ".join(str(cell).split()).translate(_TO_LATEX))  # Two would make a dash.
    return re.sub(r"(?<![^\s\[])-(?=\d)", "$-$", text)


def html_tables(tables: Mapping[str, Any], notes: Iterable[str] = ()) -> str:
    """What a notebook shows: each DataFrame of `tables` under its caption, and then the `notes`."""

    def cells(tag: str, row: Iterable[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{_as_html(cell)}</{tag}>" for cell in row) + "</tr>"

    parts = [
        f"<p><b>{_as_html(caption)}</b></p><table><thead>{cells('th', table.columns)}</thead>"
        f"<tbody>{''.join(cells('td', row) for row in table.fillna('').to_numpy())}</tbody></table>"
        for caption, table in tables.items()
    ]
    parts += [f"<p>{_as_html(note)}</p>" for note in notes]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _as_html(cell: object) -> str:
    return html.escape(str(cell))
