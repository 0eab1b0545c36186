"""Prints ``trainers/signatures.pyi``, from which editors and type checkers learn each trainer's settings.

The constructors take ``**settings``, so a setting is declared once, in its `Settings` class. Run ``make stubs`` after
changing one. A test fails if the file is out of date.
"""

import inspect
import re
import types
import typing

from pentathlon.trainers.common.catalogue import OUR_CLASSES, trainer_class


def _annotation(kind: typing.Any) -> str:
    """Written alike by every version of Python. A list will do for a tuple of any length."""
    origin, members = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return " | ".join(map(_annotation, members))
    if origin is tuple and members[-1] is ...:
        return f"collections.abc.Sequence[{_annotation(members[0])}]"
    return "None" if kind is types.NoneType else inspect.formatannotation(kind)


def _parameter(parameter: inspect.Parameter) -> str:
    default = "" if parameter.default is parameter.empty else " = ..."
    return f"{parameter.name}: {_annotation(parameter.annotation)}{default}"


def _class(name: str) -> str:
    trainer, parameters = trainer_class(name), []
    for parameter in inspect.signature(trainer).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in parameters:
            parameters.append("*")
        parameters.append(_parameter(parameter))
    summary = (inspect.getdoc(trainer) or "").partition("\n")[0]
    return (
        f"class {name}({trainer.__module__}.{name}):\n"
        f'    """{summary}"""\n\n'
        f"    def __init__(self, {', '.join(parameters)}) -> None: ...\n"
    )


def stubs() -> str:
    """The text of the file."""
    classes = "\n".join(map(_class, OUR_CLASSES))
    code = re.sub(r'""".*"""', "", classes)
    modules = sorted(set(re.findall(r"\b([a-z][\w.]*)\.\w+", code)))
    from_typing = [name for name in typing.__all__ if re.search(rf"(?<![\w.]){name}\b", code)]
    imports = "".join(f"import {module}\n" for module in modules) + f"from typing import {', '.join(from_typing)}\n"
    return f"# Made by `make stubs`. Do not edit.\n# ruff: noqa: I001\n\n{imports}\n{classes}"


if __name__ == "__main__":
    print(stubs(), end="")
