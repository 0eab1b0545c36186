"""Dataclasses of options that check themselves with pydantic, whether they come as keywords, files or flags."""

import ast
import contextlib
import dataclasses
import difflib
import functools
import json
import os
import re
import sys
import types
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar

import numpy as np
import pydantic

T = TypeVar("T")
_UNIONS = (types.UnionType, typing.Union)
_LARGEST_INT = int(sys.float_info.max)


class LogRange(NamedTuple):
    """A range that `pentathlon tune` searches on a log scale.

    Args:
        low: The least value, above 0.
        high: The greatest value.
    """

    low: float
    high: float


def option(
    default: T,
    help: str,
    low: float | None = None,
    high: float | None = None,
    *,
    search: LogRange | Sequence[Any] | None = None,
    raw_units: bool = False,
) -> T:
    """Declare a field of an `Options` class.

    Args:
        default: The value when none is given.
        help: One line, which `pentathlon list` and the API reference show.
        low: The least that each number in the value may be.
        high: The greatest that each number in the value may be.
        search: What `pentathlon tune` tries for a trainer's setting: a `LogRange`, or a list of choices.
        raw_units: The setting is in the units of the observations. Its tuned value is then not used behind a wrapper
            that changes them.
    """
    metadata = {"help": help, "low": low, "high": high, "search": search, "raw_units": raw_units}
    if isinstance(default, dict | list):
        return typing.cast(T, dataclasses.field(default_factory=default.copy, metadata=metadata))
    return dataclasses.field(default=default, metadata=metadata)


def unknown(kind: str, name: object, known: Iterable[str]) -> ValueError:
    """The error for a `name` that is not among the `known` ones of its `kind`, with the nearest as a hint."""
    names = list(known)
    close = difflib.get_close_matches(str(name), names, n=1)
    hint = f"did you mean {close[0]}?" if close else f"choose from: {', '.join(names) or '(none)'}"
    return ValueError(f"unknown {kind} {name!r}; {hint}")


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    """`value` as an integer from `low` to `high`, or a ValueError that gives its `name`."""
    return int(_validated(name, value, int, low, high))


@dataclasses.dataclass(frozen=True)
class Options:
    """Base of an environment's options and of a trainer's settings.

    A subclass is a frozen dataclass whose fields are made by `option`. Each value is converted to its annotated type,
    or refused with a ValueError that names it.
    """

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, self._validate(field.name, getattr(self, field.name)))
        self.check()

    def check(self) -> None:
        """Override this to raise ValueError for values that are valid apart but not together."""

    @classmethod
    def _validate(cls, name: str, value: object) -> Any:
        bounds = cls.__dataclass_fields__[name].metadata
        return _validated(name, value, _hints(cls)[name], bounds.get("low"), bounds.get("high"))

    @classmethod
    def field_names(cls) -> list[str]:
        """The names of the fields."""
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def with_default(cls, name: str, default: T) -> T:
        """For a subclass: the field `name` with another `default`, and the same help and limits."""
        return option(default, **cls.__dataclass_fields__[name].metadata)

    @classmethod
    def fields_with(cls, key: str) -> dict[str, Any]:
        """By field name, what `option` was given as its argument `key`. Fields that were given nothing are left out."""
        return {field.name: value for field in dataclasses.fields(cls) if (value := field.metadata.get(key))}

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        """Make the options from a dictionary of `values`. A misspelt name is refused with a suggestion."""
        for name in values.keys() - cls.field_names():
            raise unknown("option", name, cls.field_names())
        return cls(**values)

    @classmethod
    def merge_defaults(cls, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> Self:
        """Make a trainer's settings from those `given` by the user, over the tuned `defaults` or a preset's.

        A setting that is given and would be `unused` is refused, unless the user also gave the one that turns it off.
        """
        merged = cls.from_mapping({**defaults, **given})
        for name, need in merged.unused().items():
            is_chosen = getattr(merged, name) not in (cls.__dataclass_fields__[name].default, defaults.get(name))
            if name in given and is_chosen and not (given.keys() - {name}) & set(re.findall(r"\w+", need)):
                raise ValueError(f"{name}={given[name]!r} has no effect without {need}")
        return merged

    def unused(self) -> dict[str, str]:
        """The fields that the others make idle. Each maps to what it needs, in words that name fields."""
        return {}

    @classmethod
    def parse(cls, name: str, text: str) -> Any:
        """The value of the field `name` from `text` as typed after a flag: the first reading that suits the field."""
        pieces = [piece.strip() for piece in text.split(",")]
        whole = [] if isinstance(literal(text), str) else [literal(text)]
        for reading in (*whole, [literal(piece) for piece in pieces], pieces, text):
            with contextlib.suppress(ValueError):
                _validated(name, reading, _hints(cls)[name], None, None)
                return reading
        return literal(text)

    def to_json(self) -> tuple[dict[str, Any], list[str]]:
        """The values that JSON can hold, and the names of the others, such as a model or a DataFrame."""
        return split_json({name: getattr(self, name) for name in self.field_names()})


_hints: Callable[[type], dict[str, Any]] = functools.cache(typing.get_type_hints)


def split_json(values: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Those of `values` that JSON can hold, and the names of the others."""
    plain, custom = {}, []
    for name, value in values.items():
        try:
            plain[name] = _plain(value)
        except TypeError:
            custom.append(name)
    return plain, custom


def _plain(value: Any) -> object:
    if value is None or isinstance(value, str | int | float):
        return value
    if type(value) in (tuple, list):  # A NamedTuple may be a custom part.
        return [_plain(item) for item in value]
    if isinstance(value, dict | Options):
        return {str(key): _plain(item) for key, item in (value if isinstance(value, dict) else vars(value)).items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(type(value))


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


def _validated(name: str, value: Any, kind: Any, low: float | None, high: float | None) -> Any:
    is_numpy = isinstance(value, np.ndarray | np.generic) and np.ndarray not in (kind, *typing.get_args(kind))
    try:
        return _adapter(kind, low, high).validate_python(value.tolist() if is_numpy else value)
    except pydantic.ValidationError as failure:
        for error in failure.errors():
            if nested := error.get("ctx", {}).get("error"):  # From options within options, and so more precise.
                raise nested from None
        limits = "" if low is None else f", {low:,} or more" if high is None else f", from {low:,} to {high:,}"
        raise ValueError(f"{name} must be {describe(kind)}{limits}, not {value!r:.80}") from None


@functools.cache
def _adapter(kind: Any, low: float | None, high: float | None) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(_bounded(kind, low, high), config={"arbitrary_types_allowed": True})


def _bounded(kind: Any, low: float | None, high: float | None) -> Any:
    """The annotation `kind` for pydantic, with the bounds on each number in it."""
    origin, members = typing.get_origin(kind), typing.get_args(kind)
    if origin is tuple or origin in _UNIONS:
        inner = tuple(member if member is ... else _bounded(member, low, high) for member in members)
        return Annotated[types.GenericAlias(tuple, inner), _NO_GUESSING] if origin is tuple else typing.Union[inner]  # noqa: UP007
    if kind is float:
        return Annotated[float, pydantic.Field(ge=low, le=high, allow_inf_nan=False), _NO_GUESSING]
    if kind is int:
        return Annotated[int, pydantic.Field(ge=low, le=_LARGEST_INT if high is None else high), _NO_GUESSING]
    if isinstance(kind, type) and issubclass(kind, Options):
        build = pydantic.BeforeValidator(
            lambda value: kind.from_mapping(value) if isinstance(value, Mapping) else value
        )
        return Annotated[kind, _INSTANCE, build]
    return {bool: pydantic.StrictBool, os.PathLike: Annotated[os.PathLike, _INSTANCE]}.get(kind, kind)


_INSTANCE: Any = typing.cast(Any, pydantic.InstanceOf)()
_NO_GUESSING = pydantic.BeforeValidator(lambda value: None if isinstance(value, str | bytes | bool | set) else value)
"""pydantic would take "2" and True for numbers, and a set for a list."""


def describe(kind: Any) -> str:
    """The type annotation `kind` in words."""
    origin, members = typing.get_origin(kind), typing.get_args(kind)
    if origin in _UNIONS:
        return " or ".join(map(describe, members))
    if origin is Literal:
        return " or ".join(map(repr, members))
    if origin is tuple:
        return f"a list{'' if members[-1] is ... else f' of {len(members)}'} (each {describe(members[0])})"
    words = {int: "a whole number", float: "a finite number", bool: "true or false", str: "text", dict: "a mapping"}
    words |= {type: "a class", typing.cast(type, Callable): "a function"}
    return "None" if kind is types.NoneType else words.get(origin or kind, f"a {kind.__name__}")
