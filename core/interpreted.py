"""Runs kernels as plain Python under ``NUMBA_DISABLE_JIT=1``, for a debugger, with the results of compiled code.

As in compiled code, a record's fields are attributes, small integers widen when read, and integers wrap when stored.
"""

import contextvars
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

_IN_KERNEL = contextvars.ContextVar("in_kernel", default=False)


def interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, with its arguments and result converted wherever Python calls it from outside a kernel."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if _IN_KERNEL.get():
            return function(*args, **kwargs)
        token = _IN_KERNEL.set(True)
        try:
            with np.errstate(all="ignore"):
                return _for_python(function(*_for_kernel(args), **{k: _for_kernel(v) for k, v in kwargs.items()}))
        finally:
            _IN_KERNEL.reset(token)

    return call


class _Array(np.ndarray[Any, Any]):
    def __getitem__(self, index: Any) -> Any:
        return _for_kernel(np.asarray(self)[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        np.asarray(self)[index] = _storable(value)

    def __getattr__(self, name: str) -> Any:
        if name not in (self.dtype.names or ()):
            raise AttributeError(name)
        return self[name]


class _Record:
    """Unlike `numpy.record`, it lets a field be called `size` or `mean`."""

    _row: np.void

    def __init__(self, row: np.void) -> None:
        vars(self)["_row"] = row

    def __getitem__(self, name: str) -> Any:
        return _for_kernel(self._row[name])

    def __setitem__(self, name: str, value: Any) -> None:
        self._row[name] = _storable(value)

    def __getattr__(self, name: str) -> Any:
        if name not in (self._row.dtype.names or ()):
            raise AttributeError(f"the record has no field {name}")
        return self[name]

    __setattr__ = __setitem__

    def __repr__(self) -> str:
        return repr(self._row)


def _storable(value: Any) -> Any:
    return np.asarray(value._row if isinstance(value, _Record) else value)  # An array is cast without a range check.


def _each(convert: Callable[[Any], Any], items: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple.__new__(type(items), map(convert, items))


def _for_kernel(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.view(_Array)
    if isinstance(value, np.void):
        return _Record(value)
    if isinstance(value, tuple):
        return _each(_for_kernel, value)
    if type(value) is int or (isinstance(value, np.integer) and value.itemsize < 8):
        return np.int64(value) if value < 2**63 else np.uint64(value)
    return np.float64(value) if type(value) is float else value


def _for_python(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return np.asarray(value)
    if isinstance(value, _Record):
        return value._row
    if isinstance(value, tuple):
        return _each(_for_python, value)
    return value.item() if isinstance(value, np.generic) else value
