"""Every private name of Numba's that we use. With a Numba that lacks them, kernels compile without our cache."""

import contextlib
import io
import pickle
from collections.abc import Callable
from typing import Any, Protocol

try:
    from numba.core.caching import NullCache
    from numba.core.compiler import CompileResult
    from numba.core.runtime.nrt import rtsys
    from numba.core.serialize import NumbaPickler

    _CAN_CACHE = hasattr(CompileResult, "_rebuild") and hasattr(CompileResult, "_reduce")
except ImportError:
    NullCache, NumbaPickler, _CAN_CACHE = object, object, False  # type: ignore[assignment, misc]

try:
    from numba.core.options import DefaultOptions
except ImportError:
    DefaultOptions = object  # type: ignore[assignment, misc]


class CacheEntry(Protocol):
    """Where one kernel's machine code is stored, for one signature and processor."""

    def read(self) -> bytes | None: ...

    def write(self, payload: bytes) -> None: ...


FindEntry = Callable[[Any, object], CacheEntry]
"""Finds the entry of a compiled function, given the signature and the processor."""


def speed_options(allocates: bool) -> dict[str, bool]:
    """Those options for `numba.njit` that this Numba knows. They change only the speed."""
    wanted = {"no_cfunc_wrapper": True, "forceinline": not allocates, "_nrt": allocates}
    return {name: value for name, value in wanted.items() if hasattr(DefaultOptions, name)}


def attach_cache(dispatcher: Any, find_entry: FindEntry) -> None:
    """Make a compiled function keep its machine code in the entries that `find_entry` gives."""
    if _CAN_CACHE and isinstance(getattr(dispatcher, "_cache", None), NullCache):
        dispatcher._cache = _Cache(dispatcher, find_entry)


def entry_point(dispatcher: Any, argument_types: tuple[Any, ...]) -> Any:
    """The machine code for those types, or the dispatcher itself if this Numba does not hand that out."""
    code = dispatcher.compile(argument_types) if hasattr(dispatcher, "compile") else None
    return code if callable(code) else dispatcher


class _Cache(NullCache):
    """Whatever goes wrong here, with the disk or with Numba's insides, only costs a compilation."""

    def __init__(self, dispatcher: Any, find_entry: FindEntry) -> None:
        self._dispatcher, self._find_entry = dispatcher, find_entry

    def _entry(self, signature: object, codegen: Any) -> CacheEntry:
        return self._find_entry(self._dispatcher, (signature, codegen.magic_tuple()))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with contextlib.suppress(Exception):
            if (payload := self._entry(sig, target_context.codegen()).read()) is not None:
                rtsys.initialize(target_context)  # Numba's own cache loads the whole compiler here, for 0.3 s.
                return CompileResult._rebuild(target_context, *_Unpickler(payload, sig).load())
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        with contextlib.suppress(Exception):
            if not cres.library.has_dynamic_globals:  # Or else the code holds an address in this process.
                _Pickler(payload := io.BytesIO(), sig).dump(cres._reduce())  # type: ignore[no-untyped-call]
                self._entry(sig, cres.codegen).write(payload.getvalue())


def _classes_in(argument_types: Any) -> list[type]:
    """The NamedTuple classes of some arguments, and of their members."""
    own = [kind.instance_class for kind in argument_types if hasattr(kind, "instance_class")]
    return own + [found for kind in argument_types for found in _classes_in(getattr(kind, "types", ()))]


class _Pickler(NumbaPickler):
    """Stores each class of the arguments as its index. A copy of one from a script would match no argument."""

    def __init__(self, file: io.BytesIO, argument_types: Any) -> None:
        super().__init__(file)  # type: ignore[no-untyped-call]
        self._indices = {id(kind): index for index, kind in enumerate(_classes_in(argument_types))}

    def persistent_id(self, value: object) -> int | None:
        return self._indices.get(id(value))


class _Unpickler(pickle.Unpickler):
    def __init__(self, payload: bytes, argument_types: Any) -> None:
        super().__init__(io.BytesIO(payload))
        self._classes = _classes_in(argument_types)

    def persistent_load(self, index: int) -> type:
        return self._classes[index]
