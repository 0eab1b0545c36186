"""Checks a grid's state, read from a file, for everything that the rules take on trust."""

import numpy as np

from pentathlon.envs.load_balancing.queues import MAX_HOPS, NONE, direction_of
from pentathlon.envs.load_balancing.rules import DIRECTIONS, MAX_UNFINISHED, PROCESS, Network
from pentathlon.kernel import Array, Record, kernel


def check_grid(grid: Record, network: Network) -> None:
    """Raise ValueError unless each task in use is in exactly one queue or is free, and every count agrees."""
    if grid["elapsed"] < 0 or not 0 <= grid["used"] <= len(grid["tasks"]):
        raise ValueError("the grid's count of steps or of tasks is out of range")
    claimed, unfinished = np.zeros(grid["used"], np.bool_), np.zeros(len(network.neighbours), np.int64)
    if not (_queues_hold(grid, network, claimed, unfinished) and _pool_holds(grid, claimed) and claimed.all()):
        raise ValueError("the grid's queues, or the routes of their tasks, are broken")
    nodes, allowed = grid["nodes"][: len(unfinished)], np.zeros_like(unfinished)
    allowed[network.sources] = MAX_UNFINISHED
    if ((nodes["unfinished"] != unfinished) | (unfinished > allowed)).any():
        raise ValueError("the grid's counts of unfinished tasks disagree with its queues")
    if not (np.isfinite(nodes["estimate"]) & (nodes["estimate"] >= 0)).all():
        raise ValueError("the grid's estimates of service time are out of range")


@kernel
def _claim(claimed: Array, task: int) -> bool:
    """Whether this is the first link to a task in use."""
    if not 0 <= task < len(claimed) or claimed[task]:
        return False
    claimed[task] = True
    return True


@kernel
def _end_of_route(task: Record, network: Network) -> int:
    """The agent that a task's route leads to, or NONE."""
    if not (0 <= task.source < len(network.neighbours) and 0 <= task.hops <= MAX_HOPS):
        return NONE
    if task.hops < MAX_HOPS and task.route >> (2 * task.hops):  # Later hops are added to these bits.
        return NONE
    agent = task.source
    for hop in range(task.hops):
        agent = network.neighbours[agent, direction_of(task, hop)]
        if agent == NONE:
            break
    return int(agent)


@kernel
def _queue_holds(grid: Record, network: Network, agent: int, queue: Record, claimed: Array, unfinished: Array) -> bool:
    task, last = queue.head, queue.tail
    for _ in range(queue.length):
        if not _claim(claimed, task) or _end_of_route(grid.tasks[task], network) != agent:
            return False
        unfinished[grid.tasks[task].source] += 1
        task, last = grid.tasks[task].next, task
    return bool(queue.length >= 0 and last == queue.tail)


@kernel
def _queues_hold(grid: Record, network: Network, claimed: Array, unfinished: Array) -> bool:
    for agent in range(len(network.neighbours)):
        node = grid.nodes[agent]
        if not (
            _queue_holds(grid, network, agent, node.processing, claimed, unfinished)
            and _queue_holds(grid, network, agent, node.routing, claimed, unfinished)
        ):
            return False
        may_forward = node.routing.length > 0 and grid.tasks[node.routing.head].hops < MAX_HOPS
        for direction in range(DIRECTIONS):
            if grid.action_mask[agent, direction + 1] != (may_forward and network.neighbours[agent, direction] != NONE):
                return False
        if grid.action_mask[agent, PROCESS] != 1:
            return False
    return True


@kernel
def _pool_holds(grid: Record, claimed: Array) -> bool:
    task = grid.freed
    while task != NONE:
        if not _claim(claimed, task):
            return False
        task = grid.tasks[task].next
    return True
