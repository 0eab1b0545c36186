"""Measures a piece of work: how fast it goes, and how much memory it takes."""

import concurrent.futures
import functools
import importlib
import multiprocessing
import re
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pentathlon.scripts.experiments.workers import new_executor
from pentathlon.streams import scramble

Work = Callable[[], float]
"""Does some work, and says how many units of it."""
STATUS = Path("/proc/self/status")


class Runner(NamedTuple):
    """One side of a comparison: ours, or a peer's."""

    name: str
    make: Callable[[], Work]
    needs: tuple[str, ...] = ()
    """Modules that may not be installed."""


def rate(work: Work, seconds: float) -> float:
    """Units of work a second, over at least that long."""
    done, began = 0.0, time.perf_counter()
    while (spent := time.perf_counter() - began) < seconds or not done:
        done += work()
    return done / spent


def megabytes(status: str) -> dict[str, float]:
    return {name: int(size) * 1024 / 1e6 for name, size in re.findall(r"(\w+):\s+(\d+) kB", status)}


def peak_megabytes(runner: Runner) -> float | None:
    """How far making and doing the work raises a process's resident memory, code apart. Only Linux tells that."""
    return float(_clean_process().submit(_in_a_fork, runner).result()) if STATUS.exists() else None


@functools.cache
def _clean_process() -> Any:
    """It only imports and forks, so that no measurement reuses memory that an earlier one freed."""
    return new_executor()


def _in_a_fork(runner: Runner) -> float:
    with warnings.catch_warnings(action="ignore"):
        for module in runner.needs:
            importlib.import_module(module)
        _load_numba()
        with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as fork:
            return fork.submit(_growth, runner.make).result()


@functools.cache
def _load_numba() -> None:
    scramble(np.uint64(0))


def _growth(make: Callable[[], Work]) -> float:
    before = megabytes(STATUS.read_text())
    make()()
    after = megabytes(STATUS.read_text())
    return max(after["VmHWM"] - after["RssFile"] - before["RssAnon"], 0)
