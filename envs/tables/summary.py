"""Tells the user how each column of their table was read."""

import textwrap
from collections.abc import Mapping
from typing import Any

from pentathlon.envs.tables.column import Spec

_WIDTH, _MOST_NAMED = 100, 60
_ORDERS = {"dmy": "dates, day first", "mdy": "dates, month first"}


def _kind(spec: Spec) -> str:
    if "levels" in spec:
        return "categories"
    if spec.get("kind") == "date":
        return _ORDERS.get(spec.get("date_order", ""), "dates")
    if spec.get("kind") == "yes/no":
        return "yes or no"
    return "numbers with a decimal comma" if spec.get("decimal") == "comma" else "numbers"


def _label(spec: Spec) -> str:
    detail = len(spec["levels"]) if "levels" in spec else spec.get("unit", "").upper()
    return f"{spec['name']:.60} ({detail})" if detail else f"{spec['name']:.60}"


def describe_columns(encoding: Mapping[str, Any]) -> str:
    """A few lines that name the columns of each kind, with a category's count of values and a number's unit."""
    groups: dict[str, list[str]] = {}
    for spec in encoding["columns"]:
        groups.setdefault(_kind(spec), []).append(_label(spec))
    groups = dict(sorted(groups.items()))
    if ids := encoding.get("ids"):
        groups["left out, as ids or free text"] = [f"{name:.60}" for name in ids]
    lines = [f"Features: {len(encoding['mean']):,}, from columns that were read as"]
    for kind, labels in groups.items():
        more = f" and {len(labels) - _MOST_NAMED:,} more" if len(labels) > _MOST_NAMED else ""
        line = f"  {kind}: {', '.join(labels[:_MOST_NAMED])}{more}"
        lines.append(textwrap.fill(line, _WIDTH, subsequent_indent="    ", break_on_hyphens=False))
    return "\n".join([*lines, *encoding.get("notes", ())])
