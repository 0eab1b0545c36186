"""A log of decisions as arrays: reading one, and dividing it so that no customer is on both sides."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pentathlon.envs.tables.named import read_ids, read_labels, read_numbers
from pentathlon.envs.tables.sheet import Sheet
from pentathlon.envs.tables.split import add_column
from pentathlon.kernel import Array
from pentathlon.trainers.contextual.exploration import MAX_IMPORTANCE

MAX_OFFERS, LEAST_CUSTOMERS = 200, 40
HELD_OUT = 0.3


class Columns(NamedTuple):
    """The names of a log's columns that are not features."""

    action: str
    reward: str
    propensity: str | None
    id: str | None


class Log(NamedTuple):
    """Each array has a row for each decision."""

    contexts: Array
    actions: Array
    rewards: Array
    propensities: Array
    """1 where the log has none."""
    customers: Array
    """Equal for the rows of one customer."""

    def take(self, rows: Array) -> "Log":
        return Log(*(array[rows] for array in self))

    def importances(self) -> Array:
        """Inverse propensities, capped, with a mean of 1 for each offer. They make its rows stand for all customers."""
        weights = 1 / self.propensities
        least = pd.Series(weights).groupby(self.actions).transform("min").to_numpy()
        weights = np.minimum(weights, MAX_IMPORTANCE * least)
        return np.asarray(weights / pd.Series(weights).groupby(self.actions).transform("mean").to_numpy())

    def fingerprints(self) -> Array:
        """A hash of each row's features, offer and reward."""
        hashes = np.zeros(len(self.actions), np.uint64)
        for index, column in enumerate((*self.contexts.T, self.actions, self.rewards)):
            add_column(hashes, np.uint64(index), column.astype(np.float32).view(np.uint32))
        return hashes


def customer_keys(ids: Array) -> Array:
    """A number for each of the `ids`, which is the same in every file."""
    return np.asarray(pd.util.hash_array(ids, categorize=False))


def read_decisions(sheet: Sheet, columns: Columns, offers: Sequence[str] = ()) -> tuple[Log, list[str]]:
    """The log without its contexts, and the `offers` with any new ones after them. The `sheet` records bad cells."""
    actions, offers = read_labels(sheet.column(columns.action), offers)
    if not 1 < len(offers) <= MAX_OFFERS:
        sheet.complain(f"{columns.action!r} must hold 2 to {MAX_OFFERS} different offers, not {len(offers):,}")
    rewards, propensities = read_numbers(sheet.column(columns.reward)), np.ones(len(sheet))
    if columns.propensity is not None:
        propensities = read_numbers(column := sheet.column(columns.propensity))
        column.flag((propensities < 1e-100) | (propensities > 1 + 1e-6), "is not a probability above 0")
    customers = np.arange(len(sheet), dtype=np.uint64)
    if columns.id is not None:
        customers = customer_keys(read_ids(sheet.column(columns.id)))
    if (count := len(pd.unique(customers))) < LEAST_CUSTOMERS:
        sheet.complain(f"it has {count} customers, and a log needs {LEAST_CUSTOMERS} or more")
    return Log(np.zeros((len(sheet), 0), np.float32), actions, rewards, propensities, customers), offers


def some_customers(customers: Array, share: float, rng: np.random.Generator) -> Array:
    """Marks the rows of a random `share` of the `customers` [row]."""
    codes, distinct = pd.factorize(customers)
    return np.asarray(rng.permutation(len(distinct))[codes] < share * len(distinct))


def split(customers: Array, times: Array | None, rng: np.random.Generator) -> tuple[Array, Array]:
    """Marks the rows to learn from, and those to hold out.

    With `times`, every held-out row is later than every other. A customer who has rows before and after the cut is
    given to one side at random, and their rows on the other side are in neither.
    """
    if times is None:
        held = some_customers(customers, HELD_OUT, rng)
        return ~held, held
    moments, counts = np.unique(times, return_counts=True)
    if len(moments) < 2:
        raise ValueError("every row has the same time, so the log cannot be split by it")
    late = times > moments[np.abs(counts.cumsum()[:-1] / len(times) - (1 - HELD_OUT)).argmin()]
    is_both = np.isin(customers, np.intersect1d(customers[late], customers[~late]))
    goes_late = some_customers(customers, 0.5, rng)
    return ~late & ~(is_both & goes_late), late & ~(is_both & ~goes_late)
