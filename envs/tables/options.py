"""What a user may say about a table, where the table alone does not tell."""

import codecs
from dataclasses import dataclass
from typing import Literal

from pentathlon.options import Options, option


@dataclass(frozen=True)
class ReadOptions(Options):
    """How a table was saved. What is not given here is worked out from the table."""

    charset: str | None = option(None, "A CSV file's character set, if it is not UTF-8, UTF-16 or Windows-1252")
    worksheet: str | None = option(None, "The name of the workbook's sheet that holds the table")
    decimal: Literal["point", "comma"] | None = option(None, "The decimal mark, for numbers such as 1,234")
    date_order: Literal["dmy", "mdy"] | None = option(None, "Day or month first, for dates such as 01/02/2026")
    skip_malformed: bool = option(False, "Leave out rows of totals, repeated headers, and rows of the wrong length")

    def check(self) -> None:
        super().check()
        try:
            codecs.lookup(self.charset or "utf-8")
        except LookupError:
            raise ValueError(f"charset must be a name such as cp1250 or shift_jis, not {self.charset!r}") from None


@dataclass(frozen=True)
class FeatureOptions(ReadOptions):
    """How a table was saved, and which features its columns make."""

    drop: tuple[str, ...] | str = option((), "Columns to leave out")
    categories: tuple[str, ...] | str = option((), "Columns to read as categories, whatever they look like")
    numbers: tuple[str, ...] | str = option((), "Columns to read as numbers, though they look like ids or codes")

    def check(self) -> None:
        super().check()
        for name in ("drop", "categories", "numbers"):
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, (value,))
