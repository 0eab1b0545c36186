"""The rules of load balancing. Agents are numbered row by row from the north-west."""

import math
from typing import NamedTuple

import numpy as np

from pentathlon.envs.load_balancing.config import MAX_WINDOW
from pentathlon.envs.load_balancing.queues import (
    MAX_HOPS,
    NONE,
    QUEUE,
    TASK,
    add_hop,
    direction_of,
    pop,
    push,
    return_to_pool,
    take_from_pool,
)
from pentathlon.envs.load_balancing.scale import to_log_scale
from pentathlon.envs.problem import Field, Rules
from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import uniform

PROCESS, N_ACTIONS, DIRECTIONS = 0, 5, 4  # Action d + 1 forwards in direction d: north, east, south, west.
OWN_PROCESSING, OWN_ROUTING, NEIGHBOURS = range(3)  # Indices in an observation.
MAX_UNFINISHED, ESTIMATE_STEP = 512, 0.1

NODE = np.dtype(
    [
        ("processing", QUEUE),
        ("routing", QUEUE),
        ("work_done", np.int32),  # On the head of the processing queue.
        ("unfinished", np.int32),  # Of the tasks created here.
        ("estimate", np.float64),
        ("arrivals", np.int32),
        ("received", np.int32),
        ("sent", np.int32, DIRECTIONS),
    ],
    align=True,
)
SERVED = np.dtype([("time", np.int64), ("tasks", np.int64)], align=True)


def fields(max_agents: int, tasks: int) -> list[Field]:
    return [
        ("created", np.int64),
        ("rejected", np.int64),
        ("served", SERVED),
        ("served_now", SERVED),
        ("served_lately", SERVED),
        ("service_time", np.float64),
        ("freed", np.int32),
        ("used", np.int32),
        ("nodes", NODE, max_agents),
        ("action_mask", np.int8, (max_agents, N_ACTIONS)),
        ("in_transit", np.int32, (max_agents, 2)),  # (task, receiver)
        ("recent", SERVED, MAX_WINDOW),
        ("tasks", TASK, tasks),
    ]


class Network(NamedTuple):
    neighbours: Array
    """[agent, direction], with NONE off the grid."""
    sources: Array
    rates: Array
    mean_work: float
    max_cycles: int
    team_window: int
    """0 unless the reward is the team's."""
    charges_time: bool
    rejection_cost: float
    log_scale: bool


def neighbours_on(size: int) -> Array:
    agents = np.pad(np.arange(size**2, dtype=np.int32).reshape(size, size), 1, constant_values=NONE)
    around = agents[:-2, 1:-1], agents[1:-1, 2:], agents[2:, 1:-1], agents[1:-1, :-2]
    return np.stack(around, axis=2).reshape(-1, DIRECTIONS)


@kernel
def update_mask(grid: Record, network: Network, agent: int) -> None:
    routing = grid.nodes[agent].routing
    may_forward = routing.length > 0 and grid.tasks[routing.head].hops < MAX_HOPS
    for direction in range(DIRECTIONS):
        grid.action_mask[agent, direction + 1] = may_forward & (network.neighbours[agent, direction] != NONE)


@kernel
def hand_over(grid: Record, network: Network, task: int, agent: int) -> None:
    grid.tasks[task].available[grid.tasks[task].hops] = grid.elapsed
    push(grid, grid.nodes[agent].routing, task)
    update_mask(grid, network, agent)


@kernel
def arrive(grid: Record, network: Network) -> None:
    """A rejected task draws its work too, so that no draw depends on what the agents did."""
    for index in range(len(network.sources)):
        if uniform(grid) < network.rates[index]:
            work = 1 + int(math.log1p(-uniform(grid)) / math.log1p(-1 / network.mean_work))
            node = grid.nodes[network.sources[index]]
            grid.created += 1
            node.arrivals += 1
            if node.unfinished == MAX_UNFINISHED:
                grid.rejected += 1
                continue
            node.unfinished += 1
            number = take_from_pool(grid)
            task = grid.tasks[number]
            task.source, task.work, task.hops, task.route = network.sources[index], work, 0, 0
            hand_over(grid, network, number, task.source)


@kernel
def clear(served: Record) -> None:
    served.time = served.tasks = 0


@kernel
def add(total: Record, time: int, tasks: int) -> None:
    total.time += time
    total.tasks += tasks


@kernel
def reset(grid: Record, network: Network) -> None:
    grid.created = grid.rejected = grid.used = grid.service_time = 0
    grid.freed = NONE
    for served in (grid.served, grid.served_now, grid.served_lately):
        clear(served)
    for slot in range(network.team_window):
        clear(grid.recent[slot])
    for agent in range(len(network.neighbours)):
        node = grid.nodes[agent]
        node.processing.length = node.routing.length = node.work_done = node.unfinished = 0
        node.arrivals = node.received = 0
        node.sent[:] = 0
        node.estimate = network.mean_work
        grid.action_mask[agent, PROCESS] = 1
        update_mask(grid, network, agent)
    arrive(grid, network)


@kernel
def expected_time(grid: Record, network: Network, agent: int, action: int) -> float:
    """The steps that the agent's next task is expected to take from now on, after a legal action."""
    if action == PROCESS:
        return float(network.mean_work * (grid.nodes[agent].processing.length + 1))
    return float(1 + grid.nodes[network.neighbours[agent, action - 1]].estimate)


@kernel
def decision_reward(grid: Record, network: Network, agent: int, action: int) -> float:
    time = expected_time(grid, network, agent, action)
    return -time if network.charges_time else 1 / time


@kernel
def legal_action(grid: Record, agent: int, action: int) -> int:
    """An illegal action processes the task."""
    return action if grid.action_mask[agent, action] else PROCESS


@kernel
def charge_all(grid: Record, network: Network, out: Array) -> None:
    """Fill `out` [agent, action] with the part of the next time reward that each decision would earn by itself."""
    for agent in range(len(out)):
        for action in range(N_ACTIONS):
            reward = decision_reward(grid, network, agent, legal_action(grid, agent, action)) / network.mean_work
            out[agent, action] = reward if grid.nodes[agent].routing.length else 0


@kernel
def route(grid: Record, network: Network, actions: Array, rewards: Array) -> None:
    """All act at once: forwarded tasks are delivered only after the last agent has acted."""
    forwarded = 0
    for agent in range(len(actions)):
        node, action = grid.nodes[agent], actions[agent]
        if node.routing.length == 0:
            continue
        number = pop(grid, node.routing)
        if legal_action(grid, agent, action) == PROCESS:
            rewards[agent] = decision_reward(grid, network, agent, PROCESS)
            push(grid, node.processing, number)
        else:
            task, receiver = grid.tasks[number], network.neighbours[agent, action - 1]
            rewards[agent] = decision_reward(grid, network, agent, action)
            add_hop(task, action - 1)
            node.sent[action - 1] += 1
            grid.in_transit[forwarded, 0], grid.in_transit[forwarded, 1] = number, receiver
            forwarded += 1
        update_mask(grid, network, agent)
    for index in range(forwarded):
        receiver = grid.in_transit[index, 1]
        grid.nodes[receiver].received += 1
        if network.charges_time:
            rewards[receiver] += grid.nodes[receiver].estimate
        hand_over(grid, network, grid.in_transit[index, 0], receiver)


@kernel
def complete(grid: Record, network: Network, number: int) -> None:
    """Each visit on the task's route learns how long the task took from there."""
    task = grid.tasks[number]
    agent = task.source
    for hop in range(task.hops + 1):
        node = grid.nodes[agent]
        node.estimate += ESTIMATE_STEP * (grid.elapsed - task.available[hop] - node.estimate)
        if hop < task.hops:
            agent = network.neighbours[agent, direction_of(task, hop)]
    grid.nodes[task.source].unfinished -= 1
    add(grid.served_now, grid.elapsed - task.available[0], 1)
    return_to_pool(grid, number)


@kernel
def work(grid: Record, network: Network) -> None:
    clear(grid.served_now)
    for agent in range(len(network.neighbours)):
        node = grid.nodes[agent]
        if node.processing.length:
            node.work_done += 1
            if node.work_done == grid.tasks[node.processing.head].work:
                node.work_done = 0
                complete(grid, network, pop(grid, node.processing))
    add(grid.served, grid.served_now.time, grid.served_now.tasks)
    grid.service_time = grid.served.time / max(grid.served.tasks, 1)


@kernel
def team_reward(grid: Record, network: Network) -> float:
    oldest, now, lately = grid.recent[grid.elapsed % network.team_window], grid.served_now, grid.served_lately
    add(lately, now.time - oldest.time, now.tasks - oldest.tasks)
    oldest.time, oldest.tasks = now.time, now.tasks
    return float(lately.tasks / max(lately.time, 1))


@kernel
def settle(network: Network, rewards: Array, cost: float) -> None:
    """Share out equally the gap between what the agents were charged and the step's true `cost`, in steps."""
    gap = cost
    for agent in range(len(rewards)):
        gap += rewards[agent]
    share, unit = gap / len(rewards), 1 / network.mean_work
    for agent in range(len(rewards)):
        rewards[agent] = (rewards[agent] - share) * unit


@kernel
def step(grid: Record, network: Network, actions: Array, rewards: Array) -> bool:
    """`elapsed` already counts this step, so it is both the time of completions and the next step's number."""
    rewards[:] = 0
    present, rejected_before = grid.created - grid.rejected - grid.served.tasks, grid.rejected
    route(grid, network, actions, rewards)
    work(grid, network)
    if network.team_window:
        rewards[:] = team_reward(grid, network)
    arrive(grid, network)
    if network.charges_time:
        settle(network, rewards, present + network.rejection_cost * (grid.rejected - rejected_before))
    return bool(grid.elapsed >= network.max_cycles)


@kernel
def observe_lengths(grid: Record, network: Network, out: Array) -> None:
    for agent in range(len(out)):
        out[agent, OWN_PROCESSING] = grid.nodes[agent].processing.length
        out[agent, OWN_ROUTING] = grid.nodes[agent].routing.length
        for direction in range(DIRECTIONS):
            neighbour = network.neighbours[agent, direction]
            length = grid.nodes[np.uint32(max(neighbour, 0))].processing.length
            out[agent, NEIGHBOURS + direction] = length * (neighbour != NONE)


@kernel
def observe_logs(grid: Record, network: Network, out: Array) -> None:
    for agent in range(len(out)):
        out[agent, OWN_PROCESSING] = to_log_scale(grid.nodes[agent].processing.length)
        out[agent, OWN_ROUTING] = to_log_scale(grid.nodes[agent].routing.length)
    for agent in range(len(out)):
        for direction in range(DIRECTIONS):
            neighbour = network.neighbours[agent, direction]
            out[agent, NEIGHBOURS + direction] = 0 if neighbour == NONE else out[np.uint32(neighbour), OWN_PROCESSING]


@kernel
def observe(grid: Record, network: Network, out: Array) -> None:
    if network.log_scale:
        observe_logs(grid, network, out)
    else:
        observe_lengths(grid, network, out)


RULES = Rules(reset, step, observe)
