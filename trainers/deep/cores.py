"""How many threads PyTorch may use for us.

By default it takes every core, and its threads spin as they wait for each other. Small networks gain little from that,
and two such programs on one machine slow each other down some seventy times.
"""

import contextlib
from collections.abc import Iterator

from pentathlon.extras import needs_extra

with needs_extra("deep"):
    import torch


@contextlib.contextmanager
def using_threads(count: int) -> Iterator[None]:
    if (previous := torch.get_num_threads()) == count:
        yield
        return
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(previous)
