"""Dataclasses of options that check themselves. Each field's line of help also serves the command line."""

import ast
import contextlib
import dataclasses
import difflib
import functools
import json
import math
import numbers
import os
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, Self

import numpy as np


def option(default: Any, help: str, low: float | None = None, high: float | None = None) -> Any:
    """A field of an `Options` class. `low` and `high` bound, inclusively, each number in its value."""
    return dataclasses.field(default=default, metadata={"help": help, "low": low, "high": high})


def unknown(kind: str, name: object, known: Iterable[str]) -> ValueError:
    """The error for a name that is not among `known`."""
    names = list(known)
    close = difflib.get_close_matches(str(name), names, n=1)
    hint = f"did you mean {close[0]}?" if close else f"choose from: {', '.join(names) or '(none)'}"
    return ValueError(f"unknown {kind} {name!r}; {hint}")


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    """`value` as an integer in a range, or a ValueError that names it."""
    return int(_checked(name, value, int, low, high))


@dataclasses.dataclass(frozen=True)
class Options:
    """Base of every set of options. Values are converted to their annotated types, or refused by name."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            bounds = field.metadata.get("low"), field.metadata.get("high")
            value = _checked(field.name, getattr(self, field.name), _hints(type(self))[field.name], *bounds)
            object.__setattr__(self, field.name, value)
        self.check()

    def check(self) -> None:
        """Refuse values that are valid apart but not together."""

    @classmethod
    def names(cls) -> list[str]:
        return list(_hints(cls))

    @classmethod
    def check_names(cls, names: Iterable[str]) -> None:
        for name in names:
            if name not in _hints(cls):
                raise unknown("option", name, _hints(cls))

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        cls.check_names(values)
        return cls(**values)

    @classmethod
    def parse(cls, name: str, text: str) -> Any:
        """An option's value from text as typed on a command line: the first reading that fits its type."""
        kind, pieces = _hints(cls)[name], [piece.strip() for piece in text.split(",")]
        whole = [] if isinstance(literal(text), str) else [literal(text)]
        for reading in (*whole, [literal(piece) for piece in pieces], pieces, text):
            with contextlib.suppress(TypeError, OverflowError):
                _convert(reading, kind, -math.inf, math.inf)
                return reading
        return literal(text)

    def to_json(self) -> tuple[dict[str, Any], list[str]]:
        """The values that JSON can hold, and the names of the others (a model, a DataFrame)."""
        return split_json({name: getattr(self, name) for name in _hints(type(self))})


def split_json(values: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The values that JSON can hold, and the names of the others."""
    plain, custom = {}, []
    for name, value in values.items():
        try:
            plain[name] = _plain(value)
        except TypeError:
            custom.append(name)
    return plain, custom


_hints: Callable[[type], dict[str, Any]] = functools.cache(typing.get_type_hints)


def literal(text: str) -> Any:
    """`text` as a number, truth value, None, list or mapping if it is written as one, or else itself."""
    if text.lower() == "none":
        return None
    try:
        return json.loads(text.lower() if text.lower() in ("true", "false") else text)
    except ValueError:
        try:
            return ast.literal_eval(text)
        except (ValueError, SyntaxError, TypeError):
            return text


def _plain(value: Any) -> object:
    if isinstance(value, Options):
        return {name: _plain(getattr(value, name)) for name in _hints(type(value))}
    if type(value) in (tuple, list):  # A NamedTuple may be a custom part.
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(type(value))


def _checked(name: str, value: object, kind: Any, low: float | None, high: float | None) -> Any:
    try:
        return _convert(value, kind, -math.inf if low is None else low, math.inf if high is None else high)
    except (TypeError, OverflowError):
        limits = "" if low is None else f", {low:,} or more" if high is None else f", from {low:,} to {high:,}"
        raise ValueError(f"{name} must be {describe(kind)}{limits}, not {value!r:.80}") from None


def _convert(value: Any, kind: Any, low: float, high: float) -> Any:
    """`value` as a `kind`. Raises TypeError if it is none."""
    origin, members = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        for member in members:
            try:
                return _convert(value, member, low, high)
            except TypeError:
                continue
    elif origin is Literal:
        if isinstance(value, str) and value in members:
            return value
    elif origin is tuple:
        if isinstance(value, tuple | list | range | np.ndarray):
            kinds = members[:1] * len(value) if members[-1] is ... else members
            if len(kinds) == len(value):
                return tuple(_convert(*pair, low, high) for pair in zip(value, kinds, strict=True))
    elif kind in (int, float):
        is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
        if is_number and math.isfinite(value) and low <= value <= high and (kind is float or value % 1 == 0):
            return kind(value)
    elif kind is bool and isinstance(value, np.bool_):
        return bool(value)
    elif kind is Any or isinstance(value, kind):
        return value
    elif isinstance(value, Mapping) and issubclass(kind, Options):
        return kind.from_mapping(value)
    raise TypeError


def describe(kind: Any) -> str:
    """A type annotation in words."""
    origin, members = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return " or ".join(map(describe, members))
    if origin is Literal:
        return " or ".join(map(repr, members))
    if origin is tuple:
        return f"a list{'' if members[-1] is ... else f' of {len(members)}'} (each {describe(members[0])})"
    words = {int: "a whole number", float: "a finite number", bool: "true or false", str: "text"}
    return "None" if kind is types.NoneType else words.get(kind, f"a {kind.__name__}")
