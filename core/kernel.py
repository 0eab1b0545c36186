"""The decorator that compiles a rule or a loop with Numba, and its disk cache.

Numba's own cache watches only the file that holds a function, so a loop outlives a change to the rules
that it calls. It also misses on every closure over a compiled function, which is how our loops are
specialised. Here a kernel is filed under a digest of its code, of everything that the code refers to, and of
its arguments' types. A file carries a checksum, and any doubt about it is a miss.
"""

import hashlib
import re
import sys
import weakref
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast, overload

import numba
import numpy as np
from numba.extending import is_jitted

from pentathlon.files import cache_folder, write_whole
from pentathlon.interpreted import interpreted
from pentathlon.numba_internals import attach_cache, entry_point, speed_options

Record = Any
"""One row of a structured array. Inside a kernel its fields are attributes."""

Array = np.ndarray[Any, np.dtype[Any]]
Function = TypeVar("Function", bound=Callable[..., Any])

_VERSIONED = ("builtins", "math", "numba", "numpy")
_VERSIONS = (sys.version, numba.__version__, np.__version__)


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(*, allocates: bool = False, reorder_sums: bool = False) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, allocates: bool = False, reorder_sums: bool = False) -> Any:
    """Compile `function` on first use. It runs without the GIL and without bounds checks.

    Args:
        function: The function to compile. Leave it out to pass options, as in ``@kernel(allocates=True)``.
        allocates: Let it create arrays, as most NumPy functions do inside. Other kernels skip
            reference counting, and are inlined.
        reorder_sums: Let the compiler vectorise floating-point sums, which may change their last bits.

    Returns:
        The kernel, which Python and other kernels can call.
    """

    def compile_lazily(function: Any) -> Any:
        fastmath = {"reassoc", "contract"} if reorder_sums else False
        compiled = cast(Any, numba.njit)(
            function, nogil=True, error_model="numpy", fastmath=fastmath, **speed_options(allocates)
        )
        if not is_jitted(compiled):  # Under NUMBA_DISABLE_JIT.
            return interpreted(function)
        attach_cache(compiled, _CacheFile)
        return compiled

    return compile_lazily if function is None else compile_lazily(function)


def bind(function: Function, *example: object) -> Function:
    """The machine code of the kernel `function` for arguments of exactly the types in `example`.

    Calling it skips Numba's dispatch, which costs more than a step of most problems. Nothing checks the
    types again, so never hand it an array that came from a user unconverted.
    """
    if not is_jitted(function):
        return function
    return cast(Function, entry_point(function, tuple(numba.typeof(value) for value in example)))


class _CacheFile:
    """One file for each kernel and signature, so that processes that compile at once share no index."""

    def __init__(self, compiled: Any, target: object) -> None:
        facts = _VERSIONS, numba.config.BOUNDSCHECK, _describe((compiled, target), [])  # type: ignore[attr-defined]
        function, self._key = compiled.py_func, hashlib.sha256(repr(facts).encode()).digest()
        # Numba links by qualified name, which two specialisations of one loop would otherwise share.
        function.__qualname__ = f"{function.__name__}_{self._key.hex()[:32]}"
        self._path = cache_folder() / "kernels" / str(function.__qualname__)

    def _checksum(self, payload: bytes) -> bytes:
        return hashlib.sha256(self._key + payload).digest()

    def read(self) -> bytes | None:
        content = self._path.read_bytes()
        checksum, payload = content[: len(self._key)], content[len(self._key) :]
        return payload if checksum == self._checksum(payload) else None

    def write(self, payload: bytes) -> None:
        write_whole(self._path, self._checksum(payload) + payload)


def _describe(value: Any, visited: list[object], names: tuple[str, ...] = ()) -> object:
    """Everything about `value` that can reach machine code. `names` are those that its user mentions."""
    if isinstance(value, numba.types.Type):  # The name of a NamedTuple's type leaves out its fields and its module.
        return re.sub(r"0x\w+", "", str(value)), _describe(value.key, visited)
    if isinstance(value, weakref.ref):  # The key of a kernel that is passed as an argument.
        return _describe(value(), visited)
    if is_jitted(value):
        options = sorted((key, _describe(option, visited)) for key, option in value.targetoptions.items())
        return options, _describe(value.py_func, visited)
    if isinstance(value, FunctionType) and str(value.__module__).partition(".")[0] not in _VERSIONED:
        return _describe_function(value, visited)
    if isinstance(value, ModuleType) and value.__name__.partition(".")[0] not in _VERSIONED:
        used = [name for name in names if name in vars(value)]
        rest = tuple(name for name in names if name not in used)
        return [(name, _describe(vars(value)[name], visited, rest)) for name in used]
    if isinstance(value, CodeType):
        variables = value.co_names, value.co_varnames, value.co_argcount
        return value.co_code, value.co_exceptiontable, variables, _describe(value.co_consts, visited)
    if isinstance(value, tuple):
        return getattr(value, "_fields", ()), [_describe(item, visited, names) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, np.ndarray):
        return value.dtype.descr, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, type):
        members = getattr(value, "__members__", None)
        return repr((value, getattr(value, "_fields", ()), getattr(value, "_field_defaults", ()), members))
    return value.__name__ if isinstance(value, FunctionType | ModuleType) else repr(value)


def _describe_function(function: FunctionType, visited: list[object]) -> object:
    if function in visited:
        return visited.index(function)
    visited.append(function)
    names = tuple(dict.fromkeys(_names(function.__code__)))
    referred = [function.__globals__[name] for name in names if name in function.__globals__]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    parts = (function.__code__, function.__defaults__, *referred, *enclosed)
    return function.__module__, _describe(parts, visited, names)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
