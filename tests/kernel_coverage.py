"""A pytest plugin that shows coverage.py which lines of the kernels ran: `make coverage`.

It cannot trace machine code, so each statement is compiled with one more instruction, which sets that line's flag.
Kernels that run only in a subprocess are not counted.
"""

import functools
import os
from pathlib import Path

import coverage
import numpy as np
from llvmlite import ir as llvm
from numba.core import ir
from numba.core.lowering import Lower

from pentathlon import numba_internals

SOURCE = tuple(str(Path(__file__).parents[1] / top) for top in ("core", "envs", "trainers", "scripts"))
BYTE = llvm.IntType(8)
flags, places = np.zeros(2**16, np.uint8), {}
lower_plainly = Lower.lower_inst
real_path = functools.cache(os.path.realpath)  # The package may be imported through a tree of links.


def lower_with_flag(lower, instruction):
    # Numba adds deletions, jumps and copies of its own, and these may bear the number of a line that did not run.
    is_added = isinstance(instruction, ir.Del | ir.Jump) or (
        isinstance(instruction, ir.Assign) and isinstance(instruction.value, ir.Var)
    )
    if (file := real_path(instruction.loc.filename)).startswith(SOURCE) and not is_added:
        place = places.setdefault((file, instruction.loc.line), len(places))
        lower.builder.store(BYTE(1), llvm.IntType(64)(flags.ctypes.data + place).inttoptr(BYTE.as_pointer()))
    lower_plainly(lower, instruction)


def pytest_configure():
    Lower.lower_inst = lower_with_flag
    numba_internals._Cache.load_overload = numba_internals._Cache.save_overload = lambda *_: None


def pytest_unconfigure():
    lines = {}
    for (file, line), place in places.items():
        lines.setdefault(file, set()).update([line] * int(flags[place]))
    coverage.CoverageData(Path(__file__).parents[1] / ".coverage", suffix=f"kernels.{os.getpid()}").add_lines(lines)
