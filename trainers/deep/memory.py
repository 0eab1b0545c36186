"""Turns PyTorch's failures to allocate into a MemoryError that says which settings to lower."""

import contextlib
import re
from collections.abc import Iterator

from pentathlon.options import Options

_SIZES = ("batch_size", "n_envs", "n_steps", "sequence_length", "burn_in", "window", "buffer_size")
_WIDTHS = ("encoder", "lstm", "head", "net_arch", "memory", "width", "layers")
_NO_MEMORY = re.compile("allocate|bad_alloc|out of memory|size calculation overflowed", re.IGNORECASE)


@contextlib.contextmanager
def explaining_memory_errors(settings: Options) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if isinstance(error, RuntimeError) and not _NO_MEMORY.search(str(error)):
            raise
        used = [name for name in _SIZES + _WIDTHS if getattr(settings, name, 0) and name not in settings.unused()]
        sizes = [f"{name}={(size := getattr(settings, name)):{',' * isinstance(size, int)}}" for name in used]
        raise MemoryError(f"not enough memory for the network or a batch: lower some of {', '.join(sizes)}") from error
