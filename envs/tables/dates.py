"""Dates and times as people write them, as days since 1970 in UTC."""

import contextlib
import functools
import re
from datetime import datetime

import numpy as np
import pyarrow as pa

from pentathlon.envs.tables.column import FEW_ROWS, MISSING, Column, Spec, folded
from pentathlon.envs.tables.numbers import Parsed
from pentathlon.kernel import Array

_PART = r"(?:\d{1,4}(?:st|nd|rd|th)?|[a-z]{3,9})"
_MOMENT = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<date>{_PART}(?:(?:[-/ ]|[.,] ?){_PART}){{1,2}})"
    r"(?:(?:t|,? )(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?"
)
_YEAR_LAST = re.compile(r"\d\d?([-/])\d\d?\1(\d\d){1,2}")
_DOTTED = re.compile(r"\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d")
_YEAR_FIRST = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?|\d{4}-\d\d")
_ORDERS = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y")}
_WITH_NAMES = ("%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y", "%Y %b %d", "%b %Y")
_EPOCH, _DAY = datetime(1970, 1, 1), np.timedelta64(1, "D")


@functools.lru_cache(2**16)
def _day(date: str, order: str) -> float:
    formats: tuple[str, ...] = _WITH_NAMES
    if _YEAR_FIRST.fullmatch(date):
        formats = ("%Y %m %d", "%Y %m")
    elif _YEAR_LAST.fullmatch(date):
        formats = _ORDERS[order]
    elif _DOTTED.fullmatch(date):
        formats = _ORDERS["dmy"] + _ORDERS["mdy"] * (order == "mdy")
    parts = " ".join(digits or name for digits, name in re.findall(r"(\d+)[a-z]*|([a-z]{3})[a-z]*", date))
    for pattern in formats:
        with contextlib.suppress(ValueError):
            return (datetime.strptime(parts, pattern) - _EPOCH).days
    return np.nan


def _days(moment: re.Match[str] | None, order: str) -> float:
    if moment is None:
        return np.nan
    if not moment["hour"]:
        return _day(moment["date"], order)
    hour = int(moment["hour"]) % 12 + 12 * (moment["half"] == "pm") if moment["half"] else int(moment["hour"])
    offset = int(f"{moment['sign'] or ''}1") * (60 * int(moment["hours"] or 0) + int(moment["minutes"] or 0))
    seconds = 60 * (60 * hour + int(moment["minute"]) - offset) + float(moment["second"] or 0)
    return (86_400 * _day(moment["date"], order) + seconds) / 86_400


def _moments(column: Column) -> list[re.Match[str] | None]:
    return [_MOMENT.fullmatch(folded(cell)) for cell in column.distinct[0]]


def _votes(moments: list[re.Match[str] | None]) -> tuple[str | None, str | None]:
    """The order that more dates need, if any; and a date that either order reads, each in its own way."""
    lead, either = 0, None
    for date in dict.fromkeys(moment["date"] for moment in moments if moment):
        if _YEAR_LAST.fullmatch(date):
            day_first, month_first = (_day(date, order) for order in _ORDERS)
            lead += int(np.isnan(month_first)) - int(np.isnan(day_first))
            either = either or (date if abs(day_first - month_first) > 0 else None)
    return "dmy" if lead > 0 else "mdy" if lead < 0 else None, either


def _stamps(column: Column) -> Array | None:
    """The column as NumPy's times, if it holds such, or many cells that Arrow reads as ISO 8601."""
    if not column.is_text:
        return column.values if column.values.dtype.kind == "M" else None
    for zone in (None, "UTC") if len(column) > FEW_ROWS else ():
        with contextlib.suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return np.asarray(column.text.cast(pa.timestamp("us", zone)).cast(pa.timestamp("us")))
    return None


def parse_dates(column: Column, known: Spec | None = None) -> Parsed:
    """Read a column as days since 1970, and record nothing.

    Args:
        column: The column.
        known: How it was written when a model learned from it. That settles what its cells now leave open.
    """
    if (stamps := _stamps(column)) is not None:
        return Parsed((stamps - np.datetime64(_EPOCH)) / _DAY, np.zeros(len(column), np.bool_), {})
    moments = _moments(column)
    order, either = _votes(moments)
    order = column.options.date_order or order
    if either and not order:
        others = {_votes(_moments(other))[0] for other in column.neighbours()} - {None}
        order = others.pop() if len(others) == 1 else (known or {}).get("date_order")
    values = np.array([_days(moment, order or "dmy") for moment in moments], float)[column.distinct[1]]
    unreadable = np.isnan(values)
    if unreadable.any():
        unreadable[unreadable] = ~column.part(np.flatnonzero(unreadable)).where(MISSING.__contains__)
    doubt = f"column {column.name!r}: {either!r} may have its day or its month first: set date_order to dmy or mdy"
    return Parsed(values, unreadable, {"date_order": order} if order else {}, doubt if either and not order else None)


def accept_dates(column: Column, parsed: Parsed, hint: str = "") -> Array:
    """Each row's days since 1970, or NaN. What is wrong with the column is recorded, with a `hint` of the cure."""
    if parsed.doubt:
        column.findings.complain(parsed.doubt)
    column.flag(parsed.unreadable, f"is not a date{hint}")
    return parsed.values
