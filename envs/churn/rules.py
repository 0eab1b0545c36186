"""The rules of a labelled table as a bandit: show a row, and pay for the answer by the row's hidden class."""

from typing import NamedTuple

import numpy as np

from pentathlon.envs.problem import Field, Rules
from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import uniform

FIELDS: list[Field] = [("row", np.int32), ("label", np.int32), ("action", np.int32), ("regret", np.float64)]
CASE = np.dtype([("row", np.int32), ("label", np.int32), ("alias", np.int64), ("share", np.float64)])


class Table(NamedTuple):
    features: Array
    cases: Array
    """Each (row, class) that can be drawn, as an alias table."""
    rewards: Array
    """[class, action]"""
    regrets: Array
    """[row, action]; empty unless the classes' true chances are known."""


@kernel(allocates=True)
def make_cases(rows: Array, labels: Array, weights: Array, cases: Array) -> None:
    """Walker's alias method: each case keeps a share of its slot, and a heavier one takes the rest."""
    shares = weights * (len(weights) / weights.sum())
    light = [case for case in range(len(cases)) if shares[case] < 1]
    for case in range(len(cases)):
        cases[case].row, cases[case].label, cases[case].alias, cases[case].share = rows[case], labels[case], case, 1
    for heavy in np.flatnonzero(shares >= 1):
        while light and shares[heavy] >= 1:
            case = light.pop()
            cases[case].alias, cases[case].share = heavy, shares[case]
            shares[heavy] -= 1 - shares[case]
        if shares[heavy] < 1:
            light.append(int(heavy))


@kernel
def reset(customer: Record, table: Table) -> None:
    spot = uniform(customer) * len(table.cases)
    slot = int(spot)
    case = table.cases[slot + (spot - slot >= table.cases[slot].share) * (table.cases[slot].alias - slot)]
    customer.row, customer.label, customer.regret = case.row, case.label, 0.0


@kernel
def step(customer: Record, table: Table, action: int) -> tuple[float, bool, bool]:
    customer.action = action
    if len(table.regrets):
        customer.regret = table.regrets[customer.row, action]
    return table.rewards[customer.label, action], True, False


@kernel
def observe(customer: Record, table: Table, out: Array) -> None:
    features = table.features[customer.row]
    for index in range(len(out)):
        out[index] = features[index]


RULES = Rules(reset, step, observe)
