"""Numbers as people write them: 1,234.5 and 1.234,5, $12 and 12 EUR, 40%, (3) for -3, and yes or no."""

import contextlib
import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pentathlon.envs.tables.column import FEW_ROWS, MISSING, Column, Spec, folded
from pentathlon.kernel import Array

MAX_NUMBER = 1e30
YES_NO = {"yes": 1, "true": 1, "y": 1, "t": 1, "1": 1, "no": 0, "false": 0, "n": 0, "f": 0, "0": 0}
_SYMBOLS = {"$": "usd", "us$": "usd", "€": "eur", "£": "gbp", "¥": "jpy", "₹": "inr"}
_CURRENCY = r"(?:[a-z]{1,2}\$|[$€£¥₹₩₽₺₪]|usd|eur|gbp|jpy|inr|chf|cad|aud|cny|sek|nok|dkk|pln|czk|brl|kr\.?|zł|kč)"
_DRESSED = re.compile(
    rf"'?(?P<bracket>\()?(?P<sign>[-+]?) ?(?:(?P<before>{_CURRENCY}) ?(?P<inner>-?))?"
    r"(?P<digits>[.,]?\d(?:[\d.,']| (?=\d))*(?:e[-+]?\d+)?)(?P<outer>-?)"
    rf"(?: ?(?P<after>{_CURRENCY}|%)| (?P<word>[^\W\d][\w/]*))?(?(bracket)\))"
)
_MARKS = {"point": ".", "comma": ","}
_DIGITS = {
    name: re.compile(rf"(\d*|[1-9]\d{{0,2}}([{group}' ]\d\d)*([{group}' ]\d{{3}})+)([{mark}]\d*)?(e[-+]?\d+)?")
    for name, mark, group in (("point", ".", ","), ("comma", ",", "."))
}


class Parsed(NamedTuple):
    """What a column holds, if it is one of numbers or dates."""

    values: Array
    """[row]: NaN where the cell is missing or unreadable."""
    unreadable: Array
    """[row]"""
    habits: Spec
    """How the column is written, for its `Spec`."""
    doubt: str | None = None
    """Why the column may mean something else."""


def _read(text: str, decimal: str) -> tuple[float, str] | None:
    """The number and the unit in a `folded` cell."""
    if text.lstrip("+-") in ("inf", "infinity"):
        return float(text.lstrip("+-")), ""
    if not (found := _DRESSED.fullmatch(text)) or not _DIGITS[decimal].fullmatch(found["digits"]):
        return None
    number = float(re.sub(f"[^\\de+\\-{_MARKS[decimal]}]", "", found["digits"]).replace(",", "."))
    unit = found["before"] or found["after"] or (found["word"] or "").removesuffix("s")
    is_negative = found["bracket"] or "-" in (found["sign"], found["inner"], found["outer"])
    return (-number if is_negative else number) / (100 if unit == "%" else 1), _SYMBOLS.get(unit, unit)


def _votes(column: Column) -> tuple[str | None, str | None]:
    """The decimal mark that more cells need, if any; and a cell that either mark reads, each in its own way."""
    lead, either = 0, None
    for cell in column.distinct[0]:
        if "." in cell or "," in cell:
            point, comma = (_read(folded(cell), decimal) for decimal in _MARKS)
            lead += (comma is None) - (point is None)
            either = cell if point and comma and point != comma else either
    return "point" if lead > 0 else "comma" if lead < 0 else None, either


def _decimal(column: Column) -> tuple[str | None, str | None]:
    """The decimal mark by the user's word, the column's cells or its neighbours'; or else a cell that needs one."""
    if column.options.decimal:
        return column.options.decimal, None
    decimal, either = _votes(column.sample(FEW_ROWS))
    if decimal is None and len(column) > FEW_ROWS:
        marked = column.containing("[.,]")
        decimal, either = _votes(column.part(marked)) if len(marked) else (None, None)
    if decimal is None and either:
        others = {_votes(other)[0] for other in column.neighbours()} - {None}
        decimal = others.pop() if len(others) == 1 else None
    return decimal, None if decimal else either


def _plain(column: Column, decimal: str) -> Array:
    """Each row's number where its cell is bare digits, else NaN. Arrow reads those far faster than `_read`."""
    if len(column) <= FEW_ROWS:
        return np.full(len(column), np.nan)
    text = column.text
    if decimal == "comma":  # A dot is then a mark between thousands, which is left to `_read`.
        text = pc.replace_substring(pc.replace_substring(text, ".", "'"), ",", ".")
    with contextlib.suppress(pa.ArrowInvalid):
        return np.asarray(text.cast(pa.float64())).copy()  # Arrow's own memory is read-only.
    text = pc.utf8_trim_whitespace(text)
    is_bare = pc.match_substring_regex(text, r"^-?\d+(\.\d+)?([eE][-+]?\d+)?$")
    return np.asarray(pc.if_else(is_bare, text, None).cast(pa.float64())).copy()


def _is_a_word(unit: str) -> bool:
    return not re.fullmatch(f"{_CURRENCY}|%|", unit)


def parse_numbers(column: Column, known: Spec | None = None, yes_no: bool = False) -> Parsed:
    """Read a column as numbers, and record nothing.

    Args:
        column: The column.
        known: How it was written when a model learned from it. That settles what its cells now leave open.
        yes_no: Whether yes and no are 1 and 0.
    """
    if not column.is_text:
        is_time = column.values.dtype.kind == "M"
        values = np.full(len(column), np.nan) if is_time else column.values.astype(float)
        return Parsed(values, np.full(len(column), is_time), {})
    decimal, either = _decimal(column)
    habits = {"decimal": decimal} if decimal else {}
    decimal = decimal or (known or {}).get("decimal")
    values, unreadable = _plain(column, decimal or "point"), np.zeros(len(column), np.bool_)

    if len(rest := np.flatnonzero(np.isnan(values))):
        cells, codes = (column if len(rest) == len(column) else column.part(rest)).distinct
        texts = [folded(cell) for cell in cells]
        read = [(YES_NO[text], "") if yes_no and text in YES_NO else _read(text, decimal or "point") for text in texts]
        values[rest] = np.array([one[0] if one else np.nan for one in read])[codes]
        unreadable[rest] = np.array([not one and text not in MISSING for one, text in zip(read, texts, strict=True)])[
            codes
        ]
        if any(units := [one[1] if one else "" for one in read]):
            habits |= _judge_units(values, unreadable, rest, np.array(units)[codes], known)
        values[unreadable] = np.nan

    is_open = either and not decimal and ("," in either or (known is None and _dots_may_group(column, values)))
    doubt = f"column {column.name!r}: {either!r:.60} may have a decimal mark or a mark between its thousands"
    return Parsed(values, unreadable, habits, f"{doubt}: set decimal to point or comma" if is_open else None)


def _judge_units(values: Array, unreadable: Array, rows: Array, units: Array, known: Spec | None) -> Spec:
    """Mark as `unreadable` the cells whose unit is not the column's: 5 USD among euros, or 12 k among bare numbers."""
    bare = np.nan_to_num(values) != 0
    bare[rows[units != ""]] = False
    unit = (known or {}).get("unit")
    if unit is None:
        unit = Counter(units[units != ""].tolist()).most_common(1)[0][0]
        unit = "" if _is_a_word(unit) and (known is not None or bare.any()) else unit
    unreadable[rows[(units != "") & (units != unit)]] = True
    if unit == "%":
        unreadable |= bare & (np.abs(values) > 1)
    return {"unit": unit} if unit else {}


def _dots_may_group(column: Column, values: Array) -> bool:
    """As in 980 and 1.250: the numbers with a dot would be the smallest, though they have the most digits."""
    dotted, sizes = column.where(lambda text: "." in text), np.abs(np.nan_to_num(values))
    return bool(sizes[~dotted].max(initial=0) > sizes[dotted].max(initial=0))


def accept_numbers(column: Column, parsed: Parsed, hint: str = "") -> Array:
    """Each row's number, or NaN. What is wrong with the column is recorded, with a `hint` of the cure."""
    if parsed.doubt:
        column.findings.complain(parsed.doubt)
    unit = parsed.habits.get("unit")
    column.flag(parsed.unreadable, f"is not a number{f' in {unit.upper()}' if unit else ''}{hint}")
    if (too_large := np.abs(parsed.values) > MAX_NUMBER).any():
        column.flag(too_large, "is too large")
        parsed.values[too_large] = np.nan
    return parsed.values
