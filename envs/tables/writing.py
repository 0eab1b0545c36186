"""Writes a table as a CSV file in which users' text stays text."""

import codecs
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pentathlon.exports import as_text
from pentathlon.files import PathLike, replacing


def _cells(series: "pd.Series[Any]") -> Any:
    if series.dtype.kind in "iuf":
        return pa.array(series)
    text = pa.array(series.astype("string"), pa.large_string())
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    suspects = pc.match_substring_regex(text, r"^[\pZ\pC]*[-+=@]").fill_null(False)
    guarded = [as_text(cell) for cell in text.filter(suspects).to_pylist()]
    return pc.replace_with_mask(text, suspects, pa.array(guarded, text.type)) if guarded else text


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    """Write the `table` without its index, whole or not at all.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. The mark at the file's start makes Excel
    read it as UTF-8.
    """
    names = [as_text(str(name)) for name in table.columns]
    with replacing(Path(path)) as file:
        file.write(codecs.BOM_UTF8)
        pyarrow.csv.write_csv(pa.table([_cells(series) for _, series in table.items()], names), file)
