"""The hardware and versions behind a run."""

import contextlib
import functools
import importlib.metadata
import os
import platform
import re
from pathlib import Path

_PACKAGES = ("pentathlon", "gymnasium", "pettingzoo", "numba", "numpy", "torch", "stable-baselines3")


@functools.cache
def describe_machine() -> dict[str, str]:
    processor = platform.processor() or platform.machine()
    with contextlib.suppress(OSError):
        named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        processor = named[1] if named else processor
    facts = {"processor": f"{processor}, {os.cpu_count()} cores", "python": platform.python_version()}
    for package in _PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            facts[package] = importlib.metadata.version(package)
    return facts
