"""Ridge regression for each action, updated at every step, with the uncertainty of each prediction.

It keeps a square root of each inverse covariance (Potter's update), so a variance can never turn negative,
however collinear the columns. Predictions shrink towards the mean of all rewards, and uncertainty is in
units of their deviation, so shifting or scaling the rewards changes no decision.

With a logistic link, the model predicts where a reward lies between the least and the greatest seen
so far (after GLM-UCB, Filippi et al., 2010), and each update is one step of an extended Kalman filter.
"""

import math
from typing import NamedTuple

import numpy as np

from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import argmax, normal
from pentathlon.trainers.compiled import CARRY_ON, PAUSE, Agent
from pentathlon.trainers.contextual.algebra import add, dot, multiply
from pentathlon.trainers.moments import with_sample

LEAST_INFORMATION = 0.02
"""Keeps the step after a confident mistake from overshooting."""
REWARDS = np.dtype([(name, np.float64) for name in ("count", "mean", "squares", "low", "high")])


class Journal(NamedTuple):
    """Decisions that wait to be logged. Its arrays have no rows if no log was asked for."""

    filled: Array
    contexts: Array
    outlooks: Array
    actions: Array
    rewards: Array
    pending: Array
    """[copy]: the outlook behind the decision that awaits its reward."""


class Ridge(NamedTuple):
    roots: Array
    """[action]: R, where R'R is the inverse covariance. The last input is the constant 1."""
    weights: Array
    """[action]: the fit to the rewards."""
    units: Array
    """[action]: the fit to a reward that is always 1, which says how much of a prediction the data supply."""
    seen: Array
    exploration: float
    logistic: bool
    samples: bool
    inputs: Array
    projected: Array
    gain: Array
    outlook: Array
    """For the latest context: each action's mean, and its bonus or deviation."""
    scores: Array
    journal: Journal


@kernel
def _take(ridge: Ridge, context: Array) -> None:
    for place in range(len(context)):
        ridge.inputs[place] = context[place]


@kernel
def _project(ridge: Ridge, action: int) -> float:
    """Returns x' A⁻¹ x."""
    multiply(ridge.roots[action], ridge.inputs, ridge.projected)
    return dot(ridge.projected, ridge.projected)


@kernel
def _range(ridge: Ridge) -> tuple[float, float]:
    """Of the rewards of all actions: one judged by its own could never be hoped to pay more than it has."""
    seen = ridge.seen[0]
    return (seen.low, seen.high) if seen.low < seen.high else (seen.mean - 1, seen.mean + 1)


@kernel
def _sigmoid(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


@kernel
def _linked(ridge: Ridge, action: int, optimism: float) -> float:
    low, high = _range(ridge)
    return low + (high - low) * _sigmoid(dot(ridge.weights[action], ridge.inputs) + optimism)


@kernel
def _mean(ridge: Ridge, action: int) -> float:
    if ridge.logistic:
        return _linked(ridge, action, 0.0)
    unexplained = 1 - dot(ridge.units[action], ridge.inputs)
    return float(dot(ridge.weights[action], ridge.inputs) + unexplained * ridge.seen[0].mean)


@kernel
def expect_all(ridge: Ridge, contexts: Array, out: Array) -> None:
    for row in range(len(contexts)):
        _take(ridge, contexts[row])
        for action in range(out.shape[1]):
            out[row, action] = _mean(ridge, action)


@kernel
def act(ridge: Ridge, stream: Record, context: Array, deterministic: bool) -> int:
    _take(ridge, context)
    seen, means, spreads = ridge.seen[0], ridge.outlook[0], ridge.outlook[1]
    for action in range(len(means)):
        means[action] = _mean(ridge, action)
    if deterministic:
        return int(means.argmax())
    deviation = math.sqrt(seen.squares / seen.count) if seen.squares > 0 else abs(seen.mean) + 1
    for action in range(len(means)):
        doubt = ridge.exploration * math.sqrt(_project(ridge, action))
        spreads[action] = _linked(ridge, action, doubt) - means[action] if ridge.logistic else deviation * doubt
        ridge.scores[action] = means[action] + spreads[action] * (normal(stream) if ridge.samples else 1.0)
    return argmax(stream, ridge.scores)


@kernel
def explore(ridge: Ridge, stream: Record, copy: int, context: Array) -> int:
    chosen = act(ridge, stream, context, False)
    for action in range(ridge.outlook.shape[1]):
        for part in range(2):
            ridge.journal.pending[copy, part, action] = ridge.outlook[part, action]
    return chosen


@kernel
def _note(journal: Journal, copy: int, context: Array, action: int, reward: float) -> int:
    row = journal.filled[0]
    for place in range(len(context)):
        journal.contexts[row, place] = context[place]
    for other in range(journal.outlooks.shape[2]):
        for part in range(2):
            journal.outlooks[row, part, other] = journal.pending[copy, part, other]
    journal.actions[row], journal.rewards[row] = action, reward
    journal.filled[0] += 1
    return PAUSE if journal.filled[0] + len(journal.pending) > len(journal.actions) else CARRY_ON


@kernel
def _absorb(ridge: Ridge, action: int, information: float) -> None:
    """Add the context, with this weight, to an action's covariance, and leave the Kalman gain in `gain`."""
    root, gain = ridge.roots[action], ridge.gain
    shrink = 1 / (1 + information * _project(ridge, action))
    gain[:] = 0
    for row in range(len(root)):
        add(gain, shrink * ridge.projected[row], root[row])
    for row in range(len(root)):
        add(root[row], -information * ridge.projected[row] / (1 + math.sqrt(shrink)), gain)


@kernel
def _tally(ridge: Ridge, reward: float) -> None:
    seen = ridge.seen[0]
    seen.count, seen.mean, seen.squares = with_sample(seen.count, seen.mean, seen.squares, reward)
    seen.low, seen.high = min(seen.low, reward), max(seen.high, reward)


@kernel
def update(
    ridge: Ridge,
    copy: int,
    context: Array,
    action: int,
    reward: float,
    reached: Array,
    terminated: bool,
    truncated: bool,
) -> int:
    _take(ridge, context)
    _tally(ridge, reward)
    weights, units = ridge.weights[action], ridge.units[action]
    if ridge.logistic:
        (low, high), chance = _range(ridge), _sigmoid(dot(weights, ridge.inputs))
        _absorb(ridge, action, max(chance * (1 - chance), LEAST_INFORMATION))
        add(weights, (reward - low) / (high - low) - chance, ridge.gain)
    else:
        _absorb(ridge, action, 1.0)
        add(weights, reward - dot(weights, ridge.inputs), ridge.gain)
        add(units, 1 - dot(units, ridge.inputs), ridge.gain)
    return _note(ridge.journal, copy, context, action, reward) if len(ridge.journal.actions) else CARRY_ON


AGENT = Agent(act, explore, update)
