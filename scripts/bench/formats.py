"""A study's table as Markdown, CSV and LaTeX. Whatever its cells hold stays text."""

import pandas as pd

from pentathlon.exports import as_latex, as_markdown, as_text
from pentathlon.trainers.common.estimates import Estimate


def _rows(table: pd.DataFrame) -> list[list[object]]:
    return [list(table.columns), *table.fillna("").to_numpy().tolist()]


def markdown(table: pd.DataFrame, aligned: bool = False) -> str:
    """With `aligned` the columns are padded, for a terminal."""
    head, *body = [list(map(as_markdown, row)) for row in _rows(table)]
    widths = [max(3, *map(len, column)) if aligned else 0 for column in zip(head, *body, strict=True)]
    rows = [head, ["-" * max(width, 3) for width in widths], *body]
    return "".join(f"| {' | '.join(map(str.ljust, row, widths))} |\n" for row in rows)


def csv(table: pd.DataFrame) -> str:
    """A column of estimates becomes three columns of numbers."""
    names, columns = [], []
    for name, cells in table.items():
        names.append(name)
        columns.append([cell.mean if isinstance(cell, Estimate) else cell for cell in cells])
        if any(isinstance(cell, Estimate) for cell in cells):
            names += [f"{name}, low", f"{name}, high"]
            columns += [[getattr(cell, end, None) for cell in cells] for end in ("low", "high")]
    rows = [list(map(as_text, row)) for row in zip(*columns, strict=True)]
    return pd.DataFrame(rows, columns=list(map(as_text, names))).to_csv(index=False, lineterminator="\n")


def latex(table: pd.DataFrame, caption: str) -> str:
    """A floating table, shrunk if it is wider than the text. It needs the packages booktabs and graphicx."""
    head, *body = [" & ".join(f"{{{as_latex(cell)}}}" for cell in row) + r" \\" for row in _rows(table)]
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}[tbp]",
        r"\centering",
        rf"\caption{{{as_latex(caption)}}}",
        r"\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * (table.shape[1] - 1)}}}",
        *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
