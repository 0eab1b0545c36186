"""How reports travel to a supervisor, and from there into other agents' tables."""

from typing import NamedTuple

import numpy as np

from pentathlon.envs.load_balancing.rules import N_ACTIONS, PROCESS
from pentathlon.kernel import Array, Record, kernel
from pentathlon.trainers.colearning.context import clusters, draw_partners
from pentathlon.trainers.colearning.learner import N_STATES, Learners, absorb

SAMPLE_WEIGHT = 0.1
"""Of another agent's sample, against one's own. At full weight, sharing can be worse than none."""
PAIR_BYTES, NUMBER_BYTES = 2, 4


class Pool(NamedTuple):
    """The samples and summed rewards of each state and action, over some agents' reports."""

    samples: Array
    totals: Array
    pairs: Array
    """The first `size[0]` entries are the state-action pairs that have a sample."""
    size: Array


def new_pool() -> Pool:
    pairs = N_STATES * N_ACTIONS
    return Pool(np.zeros(pairs), np.zeros(pairs), np.zeros(pairs + 1, np.uint32), np.zeros(1, np.int64))


@kernel
def _pair_of(report: Record) -> np.uint32:
    return np.uint32(report.state * N_ACTIONS + report.action)


@kernel
def _pour(pool: Pool, learners: Learners, agent: int) -> None:
    size = pool.size[0]
    for report in learners.reports[agent, : learners.n_reports[agent]]:
        pair = pool.pairs[size] = _pair_of(report)
        size += pool.samples[pair] == 0
        pool.samples[pair] += 1
        pool.totals[pair] += report.reward
    pool.size[0] = size


@kernel
def _adjust(pool: Pool, learners: Learners, agent: int, sign: int) -> None:
    """Take out, or put back, reports that were poured in."""
    for report in learners.reports[agent, : learners.n_reports[agent]]:
        pool.samples[_pair_of(report)] += sign
        pool.totals[_pair_of(report)] += sign * report.reward


@kernel
def _drain(pool: Pool) -> None:
    for pair in pool.pairs[: pool.size[0]]:
        pool.samples[pair] = pool.totals[pair] = 0
    pool.size[0] = 0


@kernel
def _merge(pool: Pool, table: Array, only_untried: bool) -> None:
    for pair in pool.pairs[: pool.size[0]]:
        entry, action = table[pair // np.uint32(N_ACTIONS)], int(pair % np.uint32(N_ACTIONS))
        if pool.samples[pair] and not (only_untried and entry.tried >> action & 1):
            absorb(entry, action, pool.totals[pair] / pool.samples[pair], SAMPLE_WEIGHT * pool.samples[pair])


@kernel
def share_with_all(learners: Learners, pool: Pool, group: Array, only_untried: bool) -> None:
    for agent in group:
        _pour(pool, learners, agent)
    for agent in group:
        _adjust(pool, learners, agent, -1)  # No one is their own partner.
        _merge(pool, learners.tables[agent], only_untried)
        _adjust(pool, learners, agent, 1)
    _drain(pool)


@kernel(allocates=True)
def share_by_context(learners: Learners, pool: Pool, stream: Record, group: Array, contexts: Array) -> None:
    labels = clusters(stream, contexts)
    for cluster in range(labels.max() + 1):
        members = np.flatnonzero(labels == cluster)
        mates, chosen = contexts[members], np.empty(len(members))
        for receiver in range(len(members)):
            draw_partners(stream, mates, receiver, chosen)
            for mate in range(len(members)):
                if chosen[mate]:
                    _pour(pool, learners, group[members[mate]])
            _merge(pool, learners.tables[group[members[receiver]]], False)
            _drain(pool)


@kernel
def _fit_line(reports: Array, run: Array) -> None:
    """Replace a run of rewards with their least-squares line."""
    middle, mean, slope = (len(run) - 1) / 2, 0.0, 0.0
    for index in range(len(run)):
        mean += reports[run[index]].reward / len(run)
        slope += reports[run[index]].reward * (index - middle) * 12 / (len(run) ** 3 - len(run))
    for index in range(len(run)):
        reports[run[index]].reward = mean + slope * (index - middle)


@kernel(allocates=True)
def transmit(learners: Learners, run_length: int, processing_too: bool) -> int:
    """Turn the reports into what a supervisor receives. Returns the bytes that they take."""
    sent, run = 0, np.empty(run_length, np.int64)
    for agent in range(len(learners.reports)):
        reports = learners.reports[agent, : learners.n_reports[agent]]
        sent += len(reports) * (PAIR_BYTES + NUMBER_BYTES)
        for action in range(PROCESS + (not processing_too), N_ACTIONS if run_length > 2 else 0):
            count = 0
            for index in range(len(reports)):
                run[count] = index
                count += reports[index].action == action
                if count == run_length or (index == len(reports) - 1 and count > 2):  # A line is two numbers itself.
                    _fit_line(reports, run[:count])
                    sent, count = sent - (count - 2) * NUMBER_BYTES, 0
    return sent
