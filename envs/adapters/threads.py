"""Shares the rows of a large batch among threads. Kernels release the GIL, so the threads really run at once."""

import concurrent.futures
import functools
import itertools
import os
from collections.abc import Callable

MAX_THREADS, SHARES_EACH = 256, 16
LEAST_VALUES = 2**17
"""Of observations, in a share. With fewer, handing it out takes longer than its work."""


@functools.cache
def _pool(process: int) -> concurrent.futures.ThreadPoolExecutor:
    """One for each process, as a forked child inherits the pool but none of its threads."""
    return concurrent.futures.ThreadPoolExecutor(MAX_THREADS, "pentathlon")


def shares(rows: int, values: int, threads: int) -> list[slice]:
    """Several for each thread, so that a slow one holds no other up, and a share fits in the processor's cache."""
    count = max(1, min(SHARES_EACH * threads, rows, values // LEAST_VALUES)) if threads > 1 else 1
    return [slice(*ends) for ends in itertools.pairwise(rows * part // count for part in range(count + 1))]


def summed(work: Callable[[slice], int | None], parts: list[slice], threads: int) -> int:
    """The calling thread and its helpers each take the next part, until none is left."""
    waiting = iter(parts)

    def take_parts() -> int:
        return sum(work(share) or 0 for share in waiting)

    helpers = [_pool(os.getpid()).submit(take_parts) for _ in range(min(threads, len(parts)) - 1)]
    try:
        return take_parts() + sum(helper.result() for helper in helpers)
    finally:
        concurrent.futures.wait(helpers)
