"""Tasks, and first-in first-out queues of them, linked through one pool."""

import numpy as np

from pentathlon.kernel import Record, kernel

NONE = -1
MAX_HOPS = 32
TASK = np.dtype(
    [
        ("next", np.int32),
        ("source", np.int32),
        ("work", np.int32),
        ("hops", np.int32),
        ("route", np.int64),  # Two bits for the direction of each hop.
        ("available", np.int32, MAX_HOPS + 1),  # The step from which each agent on the route could act on it.
    ],
    align=True,
)
QUEUE = np.dtype([("head", np.int32), ("tail", np.int32), ("length", np.int32)], align=True)


@kernel
def add_hop(task: Record, direction: int) -> None:
    task.route |= direction << (2 * task.hops)
    task.hops += 1


@kernel
def direction_of(task: Record, hop: int) -> int:
    return int(task.route >> (2 * hop) & 0b11)


@kernel
def push(grid: Record, queue: Record, task: int) -> None:
    if queue.length:
        grid.tasks[queue.tail].next = task
    else:
        queue.head = task
    queue.tail = task
    queue.length += 1


@kernel
def pop(grid: Record, queue: Record) -> int:
    task = queue.head
    queue.head = grid.tasks[task].next
    queue.length -= 1
    return int(task)


@kernel
def take_from_pool(grid: Record) -> int:
    """The task freed last, which is still in the processor's cache, or else one never used."""
    if grid.freed == NONE:
        grid.used += 1
        return int(grid.used - 1)
    task = grid.freed
    grid.freed = grid.tasks[task].next
    return int(task)


@kernel
def return_to_pool(grid: Record, task: int) -> None:
    grid.tasks[task].next, grid.freed = grid.freed, task
