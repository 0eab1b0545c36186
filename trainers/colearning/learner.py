"""Each agent's own learner: a table of mean rewards, and a policy that strongly favours the best."""

import math
from typing import NamedTuple

import numpy as np

from pentathlon.envs.load_balancing.queues import NONE
from pentathlon.envs.load_balancing.rules import (
    DIRECTIONS,
    N_ACTIONS,
    NEIGHBOURS,
    OWN_PROCESSING,
    OWN_ROUTING,
    PROCESS,
    Network,
    expected_time,
    observe_lengths,
)
from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import weighted

OWN_BINS = np.digitize(np.arange(21), [1, 2, 3, 4, 6, 10, 20])
NEIGHBOUR_BINS = np.digitize(np.arange(4), [1, 3])
DIGITS = (8, 3, 3, 3, 3)
"""A state counts the own bin, and then each neighbour's."""
N_STATES = math.prod(DIGITS)
FIRST_VALUE = 1 / 11
"""Of an untried action. Rewards are scaled so that the least of the first ones paid is this."""
MAX_COUNT, UNIFORM_SHARE = 200, 0.005
LEAST_VALUE, MOST_VALUE = 1e-9, 1e9  # Their powers must not underflow or overflow.

ENTRY = np.dtype([("value", np.float32, N_ACTIONS), ("count", np.float32, N_ACTIONS), ("tried", np.uint32)])
"""Of one agent and state. Bit a of `tried` says that the agent itself has taken action a there."""
REPORT = np.dtype([("state", np.int16), ("action", np.int16), ("reward", np.float32)])


class Learners(NamedTuple):
    tables: Array
    sees_neighbours: bool
    sharpness: int
    reward_scale: Array
    """What rewards are multiplied by; 0 until one has been paid."""
    reports: Array
    """[agent]: its decisions in this window."""
    n_reports: Array
    loads: Array
    """[agent]: both queues' lengths, summed over this window."""
    deciding: Array
    """The agents that have a task in this step."""
    lengths: Array
    """[agent]: its observation in this step, as the queues' own lengths."""
    speeds: Array
    """[agent]: 1 / the expected time of its last decision. It replaces a reward that charges time."""
    weights: Array
    legal: Array


@kernel
def state_of(observation: Array, sees_neighbours: bool) -> int:
    state = OWN_BINS[int(min(max(observation[OWN_PROCESSING], 0), len(OWN_BINS) - 1))]
    for direction in range(DIRECTIONS):
        length = int(min(max(observation[NEIGHBOURS + direction], 0), len(NEIGHBOUR_BINS) - 1))
        state = DIGITS[1] * state + NEIGHBOUR_BINS[length] * sees_neighbours
    return int(state)


@kernel
def choose(learners: Learners, entry: Record, legal: Array, stream: Record, deterministic: bool) -> int:
    weights, total, choices = learners.weights, 0.0, 0
    for action in range(N_ACTIONS):
        weights[action] = legal[action] * max(float(entry.value[action]), LEAST_VALUE) ** learners.sharpness
        total, choices = total + weights[action], choices + legal[action]
    if deterministic:
        return int(weights.argmax())
    for action in range(N_ACTIONS):
        weights[action] = (1 - UNIFORM_SHARE) * choices * weights[action] + UNIFORM_SHARE * total * legal[action]
    return weighted(stream, weights)


@kernel
def absorb(entry: Record, action: int, reward: float, samples: float) -> None:
    """Merge in other agents' mean `reward`, with the weight of `samples` samples."""
    entry.value[action] += samples * (reward - entry.value[action]) / (entry.count[action] + samples)
    entry.count[action] = min(entry.count[action] + samples, MAX_COUNT)


@kernel
def decide(learners: Learners, grid: Record, network: Network, stream: Record, actions: Array) -> int:
    """Choose for each agent that has a task. Returns how many do."""
    count, observations = 0, learners.lengths
    observe_lengths(grid, network, observations)
    for agent in range(len(actions)):
        actions[agent] = PROCESS
        learners.loads[agent] += observations[agent, OWN_PROCESSING] + observations[agent, OWN_ROUTING]
        learners.deciding[count] = agent
        count += observations[agent, OWN_ROUTING] > 0
    for agent in learners.deciding[:count]:
        report = learners.reports[agent, learners.n_reports[agent]]
        report.state = state_of(observations[agent], learners.sees_neighbours)
        entry = learners.tables[agent, report.state]
        report.action = actions[agent] = choose(learners, entry, grid.action_mask[agent], stream, False)
        if network.charges_time:
            learners.speeds[agent] = 1 / expected_time(grid, network, agent, report.action)
    return count


@kernel
def _first_scale(deciding: Array, rewards: Array) -> float:
    least = math.inf
    for agent in deciding:
        if rewards[agent] > 0:
            least = min(least, rewards[agent])
    return FIRST_VALUE / least


@kernel
def learn(learners: Learners, count: int, rewards: Array) -> None:
    if learners.reward_scale[0] == 0:
        learners.reward_scale[0] = _first_scale(learners.deciding[:count], rewards)
    scale = learners.reward_scale[0]
    for agent in learners.deciding[:count]:
        reward = min(scale * rewards[agent], MOST_VALUE)
        report = learners.reports[agent, learners.n_reports[agent]]
        entry, action = learners.tables[agent, report.state], report.action
        entry.count[action] = min(entry.count[action] + 1, MAX_COUNT)
        entry.value[action] += (reward - entry.value[action]) / entry.count[action]
        entry.tried |= 1 << action
        report.reward = reward
        learners.n_reports[agent] += 1


@kernel
def act_all(
    learners: Learners,
    neighbours: Array,
    stream: Record,
    agent_indices: Array,
    obs: Array,
    deterministic: bool,
    actions: Array,
) -> None:
    for row in range(len(agent_indices)):
        for direction in range(DIRECTIONS):
            learners.legal[direction + 1] = (
                obs[row, OWN_ROUTING] > 0 and neighbours[agent_indices[row], direction] != NONE
            )
        entry = learners.tables[agent_indices[row], state_of(obs[row], learners.sees_neighbours)]
        actions[row] = choose(learners, entry, learners.legal, stream, deterministic)
