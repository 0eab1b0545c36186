"""The rules of the candy bandit."""

from typing import NamedTuple

import numpy as np

from pentathlon.envs.problem import Field, Rules
from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import uniform

FIELDS: list[Field] = [
    ("machine", np.int32),
    ("paid", np.float64),
    ("regret", np.float64),
    ("pulls", np.int64),
    ("candy", np.float64),
]


class Machines(NamedTuple):
    probabilities: Array
    payouts: Array
    regrets: Array


@kernel
def reset(elf: Record, machines: Machines) -> None:
    """The machines have no memory, and the elf's tally, which is only drawn, runs on."""
    elf.regret = 0.0


@kernel
def step(elf: Record, machines: Machines, machine: int) -> tuple[float, bool, bool]:
    pays = uniform(elf) < machines.probabilities[machine]
    elf.machine = machine
    elf.paid = machines.payouts[machine] * pays + 0.0  # Adding zero turns -0.0 into 0.0.
    elf.regret = machines.regrets[machine]
    elf.pulls += 1
    elf.candy += elf.paid
    return elf.paid, True, False


@kernel
def observe(elf: Record, machines: Machines, out: Array) -> None:
    out[0] = 0


RULES = Rules(reset, step, observe)
