"""Prints ``trainers/signatures.pyi``, from which editors and type checkers learn each trainer's settings.

The constructors take ``**settings``, so a setting is declared once, in its `Settings` class. Run ``make stubs`` after
changing one. A test fails if the file is out of date.
"""

import inspect
import re
import typing

from pentathlon.trainers.common.catalogue import OUR_CLASSES, trainer_class


def _parameter(parameter: inspect.Parameter) -> str:
    kind = inspect.formatannotation(parameter.annotation)
    kind = re.sub(r"tuple\[([^\[\]]+), \.\.\.\]", r"collections.abc.Sequence[\1]", kind)  # A list will do.
    kind = re.sub(r"\bNoneType\b", "None", kind)
    return f"{parameter.name}: {kind}{'' if parameter.default is parameter.empty else ' = ...'}"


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
    return f"# Made by `make stubs`. Do not edit.\n# ruff: noqa: I001, UP007\n\n{imports}\n{classes}"


if __name__ == "__main__":
    print(stubs(), end="")
