"""What every bandit trainer keeps: a tally of each arm's rewards, and the range that rewards lie in."""

import math
from typing import Any, NamedTuple

import numpy as np

from pentathlon.kernel import Array, Record, kernel
from pentathlon.trainers.common.compiled import CARRY_ON, Agent, exploring_by
from pentathlon.trainers.common.moments import with_sample

ARM = np.dtype(
    [
        ("pulls", np.float64),  # Their summed weight, which is below their count if the trainer forgets.
        ("mean", np.float64),
        ("squares", np.float64),  # Summed about the mean.
        ("wins", np.float64),  # Pulls that paid something other than 0.
        ("payout", np.float64),  # The latest such reward.
    ]
)
TOTALS = np.dtype(
    [
        ("pulls", np.int64),
        ("low", np.float64),
        ("high", np.float64),
        ("payouts_vary", np.bool_),  # Some arm has paid two different amounts, neither of them 0.
    ],
    align=True,
)
IMAGINED_PULLS, TOP_PAYER_DELAY = 2, 8
LEAST_WEIGHT = 1e-9
"""Discounting stops here, so that an arm that has been pulled never divides by 0."""


class Tally(NamedTuple):
    arms: Array
    totals: Array
    counts: Array
    """Each arm's pulls, none of them forgotten."""
    scores: Array
    has_range: bool
    """Whether the range of rewards was declared, and not only seen."""
    discount: float
    rule: Any
    """The trainer's own numbers."""


@kernel
def fade(arm: Record, factor: float) -> None:
    """Multiply the weight of all the arm's past pulls by `factor`. Its mean stays."""
    arm.pulls, arm.squares, arm.wins = factor * arm.pulls, factor * arm.squares, factor * arm.wins


@kernel
def record(tally: Tally, action: int, reward: float) -> None:
    if tally.discount < 1:
        for other in tally.arms:
            if other.pulls > LEAST_WEIGHT:
                fade(other, tally.discount)
    arm, totals = tally.arms[action], tally.totals[0]
    arm.pulls, arm.mean, arm.squares = with_sample(arm.pulls, arm.mean, arm.squares, reward)
    if reward != 0:
        totals.payouts_vary |= arm.wins > 0 and reward != arm.payout
        arm.wins, arm.payout = arm.wins + 1, reward
    tally.counts[action] += 1
    totals.pulls += 1
    totals.low, totals.high = min(totals.low, reward), max(totals.high, reward)


@kernel
def total_weight(tally: Tally) -> float:
    """The pulls so far, as discounted."""
    total = 0.0
    for arm in tally.arms:
        total += arm.pulls
    return total


@kernel
def payout_of(arm: Record, totals: Record) -> float:
    """What an arm pays when it pays. One that never has is assumed to pay the top of the range."""
    return float(arm.payout if arm.wins > 0 else totals.high)


@kernel
def standard_error(arm: Record, totals: Record) -> float:
    """Of a pulled arm's mean. One imagined pull, as noisy as the range allows, keeps it above 0."""
    return math.sqrt(arm.squares + (0.5 * (totals.high - totals.low)) ** 2) / float(arm.pulls)


@kernel
def is_gaussian(totals: Record) -> bool:
    """Whether the rewards are other than nothing or one fixed amount an arm."""
    return bool(totals.payouts_vary or not totals.low <= 0 <= totals.high)


@kernel
def typical_variance(tally: Tally) -> float:
    """The mean of the arms' sample variances. Unlike the range, it ignores how far apart their means lie."""
    total, count = 0.0, 0
    if tally.discount < 1:  # An arm that is all but forgotten says little, so each counts by its weight.
        for arm in tally.arms:
            total += arm.squares
        return total / max(total_weight(tally), 1.0)
    for arm in tally.arms:
        if arm.pulls > 1:
            total, count = total + arm.squares / (arm.pulls - 1), count + 1
    return total / max(count, 1)


@kernel
def deviation_of_mean(arm: Record, typical: float) -> float:
    """For a pulled arm. Imagined pulls of the `typical` variance steady the estimate of its own."""
    return math.sqrt((arm.squares + IMAGINED_PULLS * typical) / ((arm.pulls - 1 + IMAGINED_PULLS) * arm.pulls))


@kernel
def is_due(tally: Tally, index: int, gaussian: bool) -> bool:
    """Whether an arm must be pulled whatever its score, so that none is given up for good on thin evidence.

    A score that rests on the rewards seen cannot foresee a rare, large one. So after t pulls of k arms, each has had
    √(t / k). An arm that is taken to pay the top of the range needs fewer, and none if the range was declared.
    """
    totals, count = tally.totals[0], float(tally.counts[index])
    due_at = (count + 1) ** 2 * len(tally.arms)
    if not gaussian and payout_of(tally.arms[index], totals) == totals.high:
        return not tally.has_range and bool(due_at * TOP_PAYER_DELAY <= totals.pulls)
    return bool(due_at <= totals.pulls or (gaussian and count == 0))


@kernel
def proven_best(tally: Tally) -> int:
    """The best mean less one standard error, so that a lucky arm, hardly tried, does not outrank a proven one."""
    best, best_rank = 0, (-math.inf, 0.0)
    for index in range(len(tally.arms)):
        arm = tally.arms[index]
        if arm.pulls > 0 and (arm.mean - standard_error(arm, tally.totals[0]), arm.pulls) > best_rank:
            best, best_rank = index, (arm.mean - standard_error(arm, tally.totals[0]), arm.pulls)
    return best


def bandit_agent(choose: Any, learn: Any = record, best: Any = proven_best) -> Agent:
    """The agent that trains by ``choose(tally, stream)`` and ``learn(tally, action, reward)``.

    Its deterministic action is ``best(tally)``.
    """

    @kernel
    def act(tally: Tally, stream: Record, obs: Array, deterministic: bool) -> int:
        return int(best(tally) if deterministic else choose(tally, stream))

    @kernel
    def update(
        tally: Tally,
        env_index: int,
        obs: Array,
        action: int,
        reward: float,
        next_obs: Array,
        terminated: bool,
        truncated: bool,
    ) -> int:
        learn(tally, action, reward)
        return CARRY_ON

    return Agent(act, exploring_by(act), update)
