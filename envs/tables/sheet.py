"""A user's table, read so that nothing is guessed: each doubt is refused with its column, row and cause."""

import csv
import io
import os
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pentathlon.kernel import Array
from pentathlon.options import unknown

Source = str | os.PathLike | pd.DataFrame  # type: ignore[type-arg]
MAX_FILE_BYTES = 2**30
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-"}
"""How a missing number may be written."""
_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014\u2212", "''\"\"----")
"""Curly quotes, dashes and the minus sign, as they were typed before a word processor replaced them."""
_TITLE_ROWS = 20


def folded(text: object) -> str:
    """Text without the differences that do not count: letter case, padding, curly quotes, how an accent is stored."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).translate(_TYPED).split()).casefold()


class Column(NamedTuple):
    """A column as its distinct cells, so that each is examined once however long the table."""

    sheet: "Sheet"
    name: str
    cells: Array
    """The distinct cells, as they are written."""
    codes: Array
    """For each row, its cell's index in `cells`."""

    def texts(self) -> list[str]:
        return [folded(cell) for cell in self.cells]

    def numbers(self) -> tuple[Array, Array]:
        """Each distinct cell's number or NaN, and whether it is a missing one."""
        if self.cells.dtype.kind == "f":
            return self.cells, np.isnan(self.cells)
        texts = pd.Series(self.texts(), dtype=object)
        missing = texts.isin(MISSING).to_numpy()
        return pd.to_numeric(texts.mask(missing), errors="coerce").to_numpy(float), missing

    def refuse(self, wrong: Any, cause: str) -> None:
        """Raise for the first row whose distinct cell is marked `wrong`, if there is one."""
        if (rows := np.flatnonzero(np.asarray(wrong, np.bool_)[self.codes])).size:
            cell, row = self.cells[self.codes[rows[0]]], self.sheet.frame.index[rows[0]]
            raise ValueError(f"{self.sheet.name}, column {self.name!r}, row {row}: {str(cell)!r:.60} {cause}")


class Sheet:
    """The rows of a CSV file or DataFrame. A file's rows are numbered as in a spreadsheet."""

    def __init__(self, source: Source) -> None:
        self.name = "the table" if isinstance(source, pd.DataFrame) else Path(source).name
        self.frame = source if isinstance(source, pd.DataFrame) else self._read(Path(source))
        if not len(self.frame):
            raise ValueError(f"{self.name} has no rows")
        self.names = [" ".join(str(name).split()) for name in self.frame.columns]
        self._indices = {folded(name): index for index, name in enumerate(self.names)}
        if twice := [name for name, count in Counter(map(folded, self.names)).items() if count > 1]:
            raise ValueError(f"{self.name} has two columns named {twice[0]!r}; is its first row the header?")

    def _read(self, path: Path) -> pd.DataFrame:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"{self.name} is larger than {MAX_FILE_BYTES:,} bytes: pass a DataFrame")
        try:
            text = path.read_text(encoding="utf-8-sig")
            skipped = text[: len(text) - len(text.lstrip())].count("\n")
            cells = pd.read_csv(
                io.StringIO(text.split("\n", skipped)[-1]),
                sep=None,
                engine="python",
                header=None,
                dtype=object,
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
        except UnicodeError as error:
            raise ValueError(f"{self.name} is not UTF-8 text ({error}): save it as CSV UTF-8") from None
        except (ValueError, csv.Error) as error:
            if not text.strip():
                raise ValueError(f"{self.name} has no rows") from None
            raise ValueError(f"{self.name} is not a table with its header in the first row: {error}") from None
        cells.index += skipped + 1
        return self._below_header(cells)

    def _below_header(self, cells: pd.DataFrame) -> pd.DataFrame:
        blank = cells.isna() | (cells == "")
        cells = cells.loc[~blank.all(axis=1), ~blank.all(axis=0)]
        if cells.empty:
            return cells
        header, body = cells.iloc[0].fillna(""), cells.iloc[1:]
        for rows, cause in (
            (body.isna().any(axis=1), "has too few cells (or the header is not in the first row)"),
            ((body == header).all(axis=1), "repeats the header"),
        ):
            if rows.any():
                raise ValueError(f"{self.name}, row {rows.idxmax()} {cause}")
        return body.set_axis(
            [name.strip() or f"column {int(str(index)) + 1}" for index, name in header.items()], axis=1
        )

    def column(self, name: str) -> Column:
        if folded(name) not in self._indices:
            for row, written in self.frame.head(_TITLE_ROWS).iterrows():
                if folded(name) in map(folded, written):
                    raise ValueError(
                        f"{self.name} has no column {name!r}, but row {row} holds that name: "
                        "if that row is the header, remove the rows above it"
                    )
            raise ValueError(f"{self.name} has an {unknown('column', name, self.names)}".replace("an unknown", "no"))
        index = self._indices[folded(name)]
        values = self.frame.iloc[:, index]
        if values.dtype.kind in "iuf":
            codes, cells = pd.factorize(values.to_numpy(float, na_value=np.nan), use_na_sentinel=False)
        elif isinstance(values.dtype, pd.CategoricalDtype):
            codes, present = pd.factorize(values, use_na_sentinel=False)
            cells = pd.Series(present).astype("string").fillna("").to_numpy(object)
        else:
            codes, cells = pd.factorize(values.astype("string").fillna("").to_numpy(object))
        return Column(self, self.names[index], cells, codes)
