"""Shares the rows of a large batch among threads. Kernels release the GIL, so the threads really run at once."""

import concurrent.futures
import functools
import itertools
import os
from collections.abc import Callable
from typing import Any

import numpy as np

MAX_THREADS = 256
LEAST_VALUES = 2**16
"""Of observations, for each thread. With fewer, waking the thread takes longer than its work."""


@functools.cache
def _pool(process: int) -> concurrent.futures.ThreadPoolExecutor:
    """One for each process, as a forked child inherits the pool but none of its threads."""
    return concurrent.futures.ThreadPoolExecutor(MAX_THREADS, "pentathlon")


def shares(rows: int, values: int, threads: int) -> list[slice]:
    count = max(1, min(threads, rows, values // LEAST_VALUES))
    return [slice(*ends) for ends in itertools.pairwise(rows * part // count for part in range(count + 1))]


def rows_of(argument: Any, share: slice) -> Any:
    """Arrays, alone or in a tuple, have a row for each copy. Anything else is the same for all."""
    if isinstance(argument, tuple):
        return tuple(array[share] for array in argument)
    return argument[share] if isinstance(argument, np.ndarray) else argument


def on_each(work: Callable[[slice], Any], parts: list[slice]) -> list[Any]:
    """The calling thread does the first part itself."""
    others = [_pool(os.getpid()).submit(work, share) for share in parts[1:]]
    try:
        return [work(parts[0]), *(other.result() for other in others)]
    finally:
        concurrent.futures.wait(others)
