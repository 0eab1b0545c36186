"""Every name in the API reference has a docstring that names each of its arguments."""

import dataclasses
import inspect
import pkgutil
import re

import pytest

from tests.support import ROOT

ENTRIES = re.findall(r"\.\. auto\w+:: ([\w.]+)", (ROOT / "docs" / "api.md").read_text(encoding="utf-8"))


def is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("pentathlon")


def public(value):
    """The value itself, or a module's public classes and functions; and each class's public methods."""
    if inspect.ismodule(value):
        own = [name for name, one in vars(value).items() if getattr(one, "__module__", "") == value.__name__]
        for name in getattr(value, "__all__", own):
            yield from public(getattr(value, name)) if not name.startswith("_") else ()
        return
    yield value, inspect.getdoc(value)
    for name in dir(value) if inspect.isclass(value) else ():
        found = [vars(base)[name] for base in value.__mro__ if name in vars(base)]
        found = [
            getattr(one, "fget", None) or getattr(one, "func", None) or getattr(one, "__func__", one) for one in found
        ]
        if (
            found
            and not name.startswith("_")
            and name not in getattr(value, "__dataclass_fields__", ())
            and inspect.isfunction(found[0])
            and is_ours(found[0])
        ):
            yield found[0], "\n".join(one.__doc__ or "" for one in found)  # An override shares its hook's text.


def arguments_of(value):
    if inspect.isclass(value):
        if dataclasses.is_dataclass(value) or issubclass(value, tuple) or not is_ours(vars(value).get("__init__")):
            return []  # Fields are described where they are declared.
        value = value.__init__
    parameters = inspect.signature(getattr(value, "py_func", value)).parameters.values()
    return [one.name for one in parameters if one.name not in ("self", "cls") and one.kind is not one.VAR_KEYWORD]


@pytest.mark.parametrize("entry", ENTRIES)
def test_each_public_name_is_documented_with_its_arguments(entry):
    missing = set()
    for value, text in public(pkgutil.resolve_name(entry)):
        if inspect.isclass(value):
            text = "\n".join(base.__doc__ or "" for base in value.__mro__ if is_ours(base)) if value.__doc__ else ""
        left_out = [name for name in arguments_of(value) if not re.search(rf"`{name}\b|^ *{name}:", text or "", re.M)]
        if left_out or not (text or "").strip():
            missing.add(f"{value.__module__}.{value.__qualname__} {left_out}")
    assert missing == set()
