"""Shares the rows of a large batch among threads. Kernels release the GIL, so the threads really run at once."""

import concurrent.futures
import functools
import itertools
import os
from collections.abc import Callable

MAX_THREADS, SHARES_EACH = 256, 16
LEAST_VALUES = 2**17
"""The fewest observation values in a share. With fewer, handing a share out takes longer than its work."""


@functools.cache
def _pool(process: int) -> concurrent.futures.ThreadPoolExecutor:
    """One for each process, as a forked child inherits the pool but none of its threads."""
    return concurrent.futures.ThreadPoolExecutor(MAX_THREADS, "pentathlon")


def shares(rows: int, values: int, threads: int) -> list[slice]:
    """Split `rows`, which hold `values` observation values in all, into slices for some `threads`.

    Each thread gets several, so that a slow thread holds no other up, and a slice fits in the processor's cache.
    """
    count = max(1, min(SHARES_EACH * threads, rows, values // LEAST_VALUES)) if threads > 1 else 1
    return [slice(*ends) for ends in itertools.pairwise(rows * part // count for part in range(count + 1))]


def summed(work: Callable[[slice], int | None], parts: list[slice], threads: int) -> int:
    """The sum of `work` over `parts`. Each of the `threads`, the caller's among them, takes the next part in turn."""
    waiting = iter(parts)

    def take_parts() -> int:
        return sum(work(share) or 0 for share in waiting)

    futures = [_pool(os.getpid()).submit(take_parts) for _ in range(min(threads, len(parts)) - 1)]
    try:
        return take_parts() + sum(future.result() for future in futures)
    finally:
        concurrent.futures.wait(futures)
