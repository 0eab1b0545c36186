"""Ridge regression for each action, updated at every step, with the uncertainty of each prediction.

It keeps a square root of each inverse covariance (Potter's update), so a variance can never turn negative,
however collinear the columns. Predictions shrink towards the mean of all rewards, and uncertainty is in
units of their deviation, so shifting or scaling the rewards changes no decision.

With a logistic link, the model predicts where a reward lies between the least and the greatest that its action has
paid (after GLM-UCB, Filippi et al., 2010), and each update is one step of an extended Kalman filter.
"""

import math
from typing import NamedTuple

import numpy as np

from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import argmax, normal, uniform
from pentathlon.trainers.common.compiled import CARRY_ON, PAUSE, Agent
from pentathlon.trainers.contextual.algebra import add, dot, multiply
from pentathlon.trainers.contextual.exploration import LEAD_MEMORY, MAX_IMPORTANCE, lead, least_chances
from pentathlon.trainers.contextual.rewards import Tally, deviation, new_tally, note

MAX_BYTES = 4 * 2**30
LEAST_INFORMATION = 0.02
"""Keeps the step after a confident mistake from overshooting."""
_LEAST_SPREAD = 1e-6


class Journal(NamedTuple):
    """Decisions that wait to be logged. Its arrays have no rows if no log was asked for."""

    filled: Array
    contexts: Array
    outlooks: Array
    actions: Array
    rewards: Array
    pending: Array
    """[env]: the outlook behind the decision that awaits its reward."""


class Model(NamedTuple):
    """The regressions, and the arrays that they work in."""

    roots: Array
    """[action]: R, where R'R is the inverse covariance. The last input is the constant 1."""
    weights: Array
    """[action]: the fit to the rewards."""
    units: Array
    """[action]: the fit to a reward that is always 1, which says how much of a prediction the data supply."""
    tally: Tally
    prior: Array
    """The diagonal of R before any data."""
    logistic: bool
    inputs: Array
    projected: Array
    gain: Array

    def arrays(self) -> dict[str, Array]:
        """What a checkpoint holds."""
        return {"roots": self.roots, "weights": self.weights, "units": self.units} | self.tally._asdict()


def new_model(features: int, actions: int, penalty: float, logistic: bool) -> Model:
    size = features + 1
    if 8 * actions * size**2 > MAX_BYTES:
        raise ValueError(f"{actions:,} actions and {features:,} features would take more than {MAX_BYTES:,} bytes")
    prior = np.append(np.full(features, penalty**-0.5), 1)
    return Model(
        roots=np.tile(np.diag(prior), (actions, 1, 1)),
        weights=np.zeros((actions, size)),
        units=np.zeros((actions, size)),
        tally=new_tally(actions),
        prior=prior,
        logistic=logistic,
        inputs=np.ones(size),
        projected=np.zeros(size),
        gain=np.zeros(size),
    )


class Ridge(NamedTuple):
    """The memory of `AGENT`."""

    model: Model
    exploration: float
    strengths: tuple[float, float]
    samples: bool
    usual_lead: Array
    outlook: Array
    """For the latest context: each action's mean, its bonus or deviation, and its least chance."""
    scores: Array
    importances: Array
    """[env]: the weight of the step that awaits its reward."""
    journal: Journal


@kernel
def _take(model: Model, context: Array) -> None:
    for index in range(len(context)):
        model.inputs[index] = context[index]


@kernel
def _project(model: Model, action: int) -> float:
    """Returns x' A⁻¹ x."""
    multiply(model.roots[action], model.inputs, model.projected)
    return dot(model.projected, model.projected)


@kernel
def _sigmoid(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


@kernel
def _linked(model: Model, action: int, optimism: float) -> float:
    own = model.tally.ranges[action]
    return float(own.low + (own.high - own.low) * _sigmoid(dot(model.weights[action], model.inputs) + optimism))


@kernel
def _mean(model: Model, action: int) -> float:
    overall: float = model.tally.seen[0].mean
    if model.logistic:
        return _linked(model, action, 0.0) if model.tally.tries[action] else overall
    unexplained = 1 - dot(model.units[action], model.inputs)
    return dot(model.weights[action], model.inputs) + unexplained * overall


@kernel
def expect_all(model: Model, contexts: Array, out: Array) -> None:
    for row in range(len(contexts)):
        _take(model, contexts[row])
        for action in range(out.shape[1]):
            out[row, action] = _mean(model, action)


@kernel
def _spread(model: Model, action: int, mean: float, exploration: float, scale: float) -> float:
    doubt, own = exploration * math.sqrt(_project(model, action)), model.tally.ranges[action]
    if not model.logistic:
        return scale * doubt
    if own.low < own.high:
        return _linked(model, action, doubt) - mean
    # An action that has always paid the same may yet pay as much as any other has.
    hope = max(model.tally.seen[0].high - mean, 0.0) * (exploration > 0)
    return float(hope * _sigmoid(dot(model.weights[action], model.inputs) + doubt))


@kernel
def _predict(model: Model, context: Array, means: Array) -> None:
    _take(model, context)
    for action in range(len(means)):
        means[action] = _mean(model, action)


@kernel
def _choose(ridge: Ridge, stream: Record, context: Array) -> tuple[int, float]:
    """The action, and its chance once the policy has named its favourite."""
    model, means, spreads, least = ridge.model, ridge.outlook[0], ridge.outlook[1], ridge.outlook[2]
    _predict(model, context, means)
    scale, step = deviation(model.tally), model.tally.seen[0].count
    for action in range(len(means)):
        spreads[action] = max(_spread(model, action, means[action], ridge.exploration, scale), _LEAST_SPREAD * scale)
        ridge.scores[action] = means[action] + spreads[action] * (normal(stream) if ridge.samples else 1.0)
    favourite = argmax(stream, ridge.scores)
    left = least_chances(means, model.tally.tries, step, scale, ridge.usual_lead[0], ridge.strengths, least)
    chosen, mark = favourite, uniform(stream) if left < 1 else 1.0
    for action in range(len(means)):
        mark -= least[action]
        if mark < 0:
            chosen = action
            break
    return chosen, least[chosen] + left * (chosen == favourite)


@kernel
def act(ridge: Ridge, stream: Record, context: Array, deterministic: bool) -> int:
    if not deterministic:
        return _choose(ridge, stream, context)[0]
    _predict(ridge.model, context, ridge.scores)
    return int(ridge.scores.argmax())


@kernel
def explore(ridge: Ridge, stream: Record, env_index: int, context: Array) -> int:
    chosen, chance = _choose(ridge, stream, context)
    ridge.importances[env_index] = min(1 / chance, MAX_IMPORTANCE)
    memory = min(ridge.model.tally.seen[0].count + 1, LEAD_MEMORY)
    ridge.usual_lead[0] += (lead(ridge.outlook[0]) - ridge.usual_lead[0]) / memory
    for part in range(len(ridge.outlook) if len(ridge.journal.actions) else 0):
        for action in range(ridge.outlook.shape[1]):
            ridge.journal.pending[env_index, part, action] = ridge.outlook[part, action]
    return chosen


@kernel
def _note(journal: Journal, env_index: int, context: Array, action: int, reward: float) -> int:
    row = journal.filled[0]
    for index in range(len(context)):
        journal.contexts[row, index] = context[index]
    for other in range(journal.outlooks.shape[2]):
        for part in range(journal.outlooks.shape[1]):
            journal.outlooks[row, part, other] = journal.pending[env_index, part, other]
    journal.actions[row], journal.rewards[row] = action, reward
    journal.filled[0] += 1
    return PAUSE if journal.filled[0] + len(journal.pending) > len(journal.actions) else CARRY_ON


@kernel
def _absorb(model: Model, action: int, information: float) -> None:
    """Add the context, with this weight, to an action's covariance, and leave the Kalman gain in `gain`."""
    root, gain = model.roots[action], model.gain
    shrink = 1 / (1 + information * _project(model, action))
    gain[:] = 0
    for row in range(len(root)):
        add(gain, shrink * model.projected[row], root[row])
    factor = -information / (1 + math.sqrt(shrink))
    for row in range(len(root)):
        add(root[row], factor * model.projected[row], gain)


@kernel
def _restart(model: Model, action: int) -> None:
    model.roots[action], model.weights[action], model.units[action] = 0, 0, 0
    for index in range(len(model.prior)):
        model.roots[action, index, index] = model.prior[index]


@kernel
def learn(model: Model, context: Array, action: int, reward: float, importance: float) -> None:
    """Add one step to its action's regression. Only the logistic link uses the `importance`."""
    _take(model, context)
    forgot, own = note(model.tally, action, reward), model.tally.ranges[action]
    weights, units = model.weights[action], model.units[action]
    if not model.logistic:
        for each in range(len(model.weights) if forgot else 0):
            _restart(model, each)
        _absorb(model, action, 1.0)
        add(weights, reward - dot(weights, model.inputs), model.gain)
        add(units, 1 - dot(units, model.inputs), model.gain)
    else:
        if own.moved:  # What was fitted were fractions of another range.
            _restart(model, action)
            own.moved = 0
        chance = _sigmoid(dot(weights, model.inputs))
        _absorb(model, action, importance * max(chance * (1 - chance), LEAST_INFORMATION))
        fraction = (reward - own.low) / (own.high - own.low) if own.low < own.high else 0.0
        add(weights, importance * (fraction - chance), model.gain)


@kernel
def update(
    ridge: Ridge,
    env_index: int,
    context: Array,
    action: int,
    reward: float,
    reached: Array,
    terminated: bool,
    truncated: bool,
) -> int:
    learn(ridge.model, context, action, reward, ridge.importances[env_index])
    return _note(ridge.journal, env_index, context, action, reward) if len(ridge.journal.actions) else CARRY_ON


AGENT = Agent(act, explore, update)
