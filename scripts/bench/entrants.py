"""Added algorithms that are named as ``module:function``, and which of their stored results may be reused."""

import hashlib
import importlib
import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pentathlon.files import write_whole
from pentathlon.scripts.bench.added_algorithms import Maker

_UNFINISHED = "parts/unfinished"


def find_maker(entry: str) -> Maker:
    """What the `entry` ``module:function`` names. The module may also lie in the current folder."""
    module, _, name = entry.partition(":")
    if not (name.isidentifier() and all(map(str.isidentifier, module.split(".")))):
        raise ValueError(f"an added algorithm is named as module:function, without .py; not {entry!r}")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    found = importlib.import_module(module)
    if not callable(make := getattr(found, name, None)):
        raise ValueError(f"{module} has no function or class named {name}")
    return make  # type: ignore[no-any-return]


def code_digest(entry: str) -> str:
    """Of the Python files in the package of an imported `entry`, or else in the folder of its module."""
    top: Any = sys.modules[entry.partition(":")[0].partition(".")[0]]
    files = [path for folder in getattr(top, "__path__", ()) for path in Path(folder).rglob("*.py")]
    digest = hashlib.sha256(entry.encode())
    for path in sorted(files or Path(top.__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def is_interrupted(folder: Path, command: Mapping[str, object]) -> bool:
    """Whether the latest command in `folder` was this very `command`, and did not finish."""
    mark = folder / _UNFINISHED
    return mark.exists() and mark.read_bytes() == json.dumps(command).encode()


def mark_unfinished(folder: Path, command: Mapping[str, object]) -> Path:
    """Note that the `command` is under way in `folder`. It deletes the returned file when it ends."""
    write_whole(folder / _UNFINISHED, json.dumps(command))
    return folder / _UNFINISHED
