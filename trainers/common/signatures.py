"""Spells out the settings that a trainer takes as ``**settings``, for `help`, notebooks, editors and type checkers."""

import dataclasses
import inspect
import typing
from inspect import Parameter
from typing import Any


class FullSignature:
    """As a trainer's ``__signature__``: the arguments of each constructor up the line, and then every setting."""

    def __get__(self, instance: object, owner: Any) -> inspect.Signature | None:
        if not hasattr(owner, "Settings"):
            return None
        found: dict[str, Parameter] = {}
        for ancestor in (one for one in owner.__mro__ if "__init__" in vars(one)):
            *named, last = list(inspect.signature(ancestor.__init__).parameters.values())[1:]
            for one in named if last.kind is Parameter.VAR_KEYWORD else [*named, last]:
                found.setdefault(one.name, one.replace(kind=Parameter.KEYWORD_ONLY) if _has_keywords(found) else one)
            if last.name == "settings" or last.kind is not Parameter.VAR_KEYWORD:
                break
        hints, defaults = typing.get_type_hints(owner.Settings), vars(owner.Settings())
        for name in (field.name for field in dataclasses.fields(owner.Settings) if last.name == "settings"):
            found.setdefault(
                name, Parameter(name, Parameter.KEYWORD_ONLY, default=defaults[name], annotation=hints[name])
            )
        return inspect.Signature(list(found.values()), return_annotation=None)


def _has_keywords(found: dict[str, Parameter]) -> bool:
    return any(one.kind is Parameter.KEYWORD_ONLY for one in found.values())
