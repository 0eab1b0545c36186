"""Refuses settings that would be accepted and then have no effect."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from pentathlon.options import Options


def refuse_unused(merged: Options, passed: Mapping[str, Any], needs: Mapping[str, tuple[bool, str]]) -> None:
    """Raise ValueError for a setting that was passed, and that the other settings leave with no effect.

    Args:
        merged: All the settings of a trainer.
        passed: The settings that the caller gave. A full set, as a checkpoint holds, is a record and is not judged.
        needs: For a setting, whether it has an effect, and what it needs to have one.
    """
    plain = {field.name: field.default for field in dataclasses.fields(merged)}
    if plain.keys() <= passed.keys():
        return
    for name, (is_used, need) in needs.items():
        if name in passed and not is_used and getattr(merged, name) != plain[name]:
            raise ValueError(f"{name}={passed[name]!r} has no effect without {need}")
