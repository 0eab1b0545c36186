"""The rules of the candy bandit."""

from typing import Any, NamedTuple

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
    ("optimal", np.bool_),
]


class Machines(NamedTuple):
    probabilities: Array
    payouts: Array
    regrets: Array
    rounding: float
    """Up to this regret a machine is tied with the best, as 0.1 × 3 is with 0.3 × 1."""


@kernel
def reset(elf: Record, machines: Machines) -> None:
    """The machines have no memory, and the elf's tally, which is only drawn, runs on."""
    elf.regret, elf.optimal = 0.0, False


@kernel
def collect(elf: Record, machine: int, reward: float) -> None:
    elf.machine, elf.paid = machine, reward
    elf.pulls += 1
    elf.candy += reward


@kernel
def step(elf: Record, machines: Machines, machine: int) -> tuple[float, bool, bool]:
    pays = uniform(elf) < machines.probabilities[machine]
    collect(elf, machine, machines.payouts[machine] * pays + 0.0)  # Adding zero turns -0.0 into 0.0.
    elf.regret = machines.regrets[machine]
    elf.optimal = elf.regret <= machines.rounding
    return elf.paid, True, False


@kernel
def observe(elf: Record, constants: Any, out: Array) -> None:
    out[0] = 0


RULES = Rules(reset, step, observe)
