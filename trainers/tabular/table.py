"""The Q-table: a row for each state met so far, found through a hash index."""

from typing import NamedTuple

import numpy as np

from pentathlon.kernel import Array, kernel

UNSEEN = 0
"""The row that stands for every state not in the table. Its values stay 0."""
NEVER_LEGAL = -1e300
"""The value of an action that a state's masks have never allowed, so that it is avoided even without a mask."""
MAX_ROWS = 2**28
_SPREAD, _NEIGHBOURS = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


class Table(NamedTuple):
    rows: Array
    """Records of `key`, `visits` and the actions' `values`, so that a state is one trip to memory."""
    slots: Array
    """Open addressing: each slot holds a row, or UNSEEN. There are four for each row."""
    used: Array


def make_table(keys: Array, values: Array, visits: Array, room: int) -> Table:
    """A table of these states, with room for at least so many more."""
    rows = 1 << (len(keys) + room).bit_length()
    if rows > MAX_ROWS:
        raise MemoryError(f"the table has outgrown {MAX_ROWS:,} states: use wider bins")
    record = np.dtype([("key", np.int64), ("visits", np.int64), ("values", np.float64, values.shape[1:])])
    table = Table(np.zeros(rows, record), np.zeros(4 * rows, np.uint32), np.ones(1, np.int64))
    table.rows["key"][UNSEEN] = -1
    _add_all(table, keys.astype(np.int64))
    if table.used[0] != len(keys) + 1:
        raise ValueError("the table lists a state twice")
    _, own_values, own_visits = contents(table)
    own_values[:], own_visits[:] = values, visits
    return table


def contents(table: Table) -> tuple[Array, Array, Array]:
    """Views of the keys, values and visits of the states met."""
    met = table.rows[1 : table.used[0]]
    return met["key"], met["values"], met["visits"]


def with_room(table: Table, room: int) -> Table:
    """The table itself if it has that much room, or else a larger copy with the same rows."""
    return table if free_rows(table) >= room else make_table(*contents(table), room)


@kernel
def free_rows(table: Table) -> int:
    return int(len(table.rows) - table.used[0])


@kernel
def _slot_of(table: Table, key: int) -> np.uint64:
    # Neighbouring keys get neighbouring slots, so that the states in use share few cache lines.
    mask, bits = np.uint64(len(table.slots) - 1), np.uint64(key)
    slot = ((bits // _NEIGHBOURS * _SPREAD >> np.uint64(32)) + bits) & mask
    while table.rows[table.slots[slot]].key != key and table.slots[slot] != UNSEEN:
        slot = (slot + _NEIGHBOURS + np.uint64(1)) & mask
    return slot


@kernel
def find(table: Table, key: int) -> np.uint32:
    return np.uint32(table.slots[_slot_of(table, key)])


@kernel
def find_or_add(table: Table, key: int) -> np.uint32:
    """The caller must have made sure of a free row."""
    slot = _slot_of(table, key)
    if table.slots[slot] == UNSEEN:
        table.slots[slot], table.rows[table.used[0]].key = table.used[0], key
        table.used[0] += 1
    return np.uint32(table.slots[slot])


@kernel
def _add_all(table: Table, keys: Array) -> None:
    for key in keys:
        find_or_add(table, key)


@kernel
def best_action(table: Table, row: np.uint32) -> int:
    """The first of the actions of highest value."""
    values = table.rows[row].values
    best, highest = 0, values[0]
    for action in range(1, len(values)):
        if values[action] > highest:
            best, highest = action, values[action]
    return best


@kernel
def best_value(table: Table, row: np.uint32) -> float:
    return float(table.rows[row].values[best_action(table, row)])


@kernel
def value_of(table: Table, row: np.uint32, action: int) -> float:
    """Of an action that is legal now. If it never was before, it is untried."""
    value = float(table.rows[row].values[action])
    return 0.0 if value == NEVER_LEGAL else value


@kernel
def best_legal_value(table: Table, row: np.uint32, legal: Array | None) -> float:
    if legal is None:
        return best_value(table, row)
    highest = -np.inf
    for action in range(len(legal)):
        if legal[action]:
            highest = max(highest, value_of(table, row, action))
    return highest
