"""The policies and providers of `ContextualBandit`."""

import math
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from pentathlon.kernel import Array, kernel


@runtime_checkable
class ActionPolicy(Protocol):
    """Turns predicted rewards into probabilities of actions. Pass your own as `policy`."""

    def probabilities(self, predictions: Array, steps: Array, /) -> Array:
        """Probabilities [row, action], from the reward `predictions` [row, action] and the `steps` [row] so far."""


@runtime_checkable
class Provider(Protocol):
    """Chooses the steps that the oracles are fitted on. Pass your own as `provider`.

    If it has an attribute `looks_back`, the trainer keeps only that many of the latest steps.
    """

    def select(self, seen: int, generator: np.random.Generator, /) -> Array:
        """The indices to fit on, among the `seen` steps so far. Draw any random numbers from `generator`."""


@kernel
def _favour_best(predictions: Array, epsilon: float, chances: Array) -> None:
    """Share `epsilon` among all the actions, and the rest among those that tie for the best."""
    best, ties = predictions[predictions.argmax()], 0
    for prediction in predictions:
        ties += prediction == best
    for action in range(len(chances)):
        chances[action] = (1 - epsilon) * (predictions[action] == best) / ties + epsilon / len(chances)


@kernel(allocates=True)
def _epsilon_greedy(predictions: Array, epsilon: float) -> Array:
    chances = np.empty(predictions.shape)
    for row in range(len(predictions)):
        _favour_best(predictions[row], epsilon, chances[row])
    return chances


@kernel(allocates=True)
def _adaptive_greedy(predictions: Array, steps: Array, threshold: float, decay: float) -> Array:
    chances = np.empty(predictions.shape)
    for row in range(len(predictions)):
        best, total = predictions[row].max(), 0.0
        for prediction in predictions[row]:
            total += math.exp(prediction - best)
        sure = 1 / total > threshold * decay ** float(steps[row])
        _favour_best(predictions[row], 0.0 if sure else 1.0, chances[row])
    return chances


@kernel(allocates=True)
def inverse_gap(values: Array, steepness: Array) -> Array:
    """Chances [row, action] by inverse gap weighting (Abe and Long, 1999; Foster and Rakhlin's SquareCB, 2020).

    Of K actions, one whose value lies a gap below the best gets 1 / (K + steepness × gap). The best share the rest.

    Args:
        values: [row, action]. An action at minus infinity is not on offer: it has no chance, and does not count in K.
        steepness: [row, action]. Where it is infinite, only the best have a chance.
    """
    chances = np.zeros(values.shape)
    for row in range(len(values)):
        best, count, ties, left = -math.inf, 0, 0, 1.0
        for value in values[row]:
            best, count = max(best, value), count + (value > -math.inf)
        for action, value in enumerate(values[row]):
            if -math.inf < value < best:
                chances[row, action] = 1 / (count + steepness[row, action] * (best - value))
                left -= chances[row, action]
            ties += value == best
        for action, value in enumerate(values[row]):
            if -math.inf < value == best:
                chances[row, action] = left / ties
    return chances


class EpsilonGreedyPolicy(NamedTuple):
    """A random action with probability `epsilon`, or else the best."""

    epsilon: float

    def probabilities(self, predictions: Array, steps: Array) -> Array:
        return _epsilon_greedy(predictions, self.epsilon)


class AdaptiveGreedyPolicy(NamedTuple):
    """The best action if its softmax probability exceeds `threshold` times `decay` a step, or else a random one."""

    threshold: float
    decay: float

    def probabilities(self, predictions: Array, steps: Array) -> Array:
        return _adaptive_greedy(predictions, steps, self.threshold, self.decay)


class InverseGapPolicy(NamedTuple):
    """`inverse_gap`, with a steepness of `gamma` times the square root of actions × steps, as in SquareCB."""

    gamma: float

    def probabilities(self, predictions: Array, steps: Array) -> Array:
        steepness = self.gamma * np.sqrt(predictions.shape[1] * steps.astype(float))
        return inverse_gap(predictions, np.broadcast_to(steepness[:, None], predictions.shape))


class WholeHistory:
    """Every step so far."""

    def select(self, seen: int, generator: np.random.Generator) -> Array:
        return np.arange(seen)


class LatestBatch(NamedTuple):
    """The latest `looks_back` steps."""

    looks_back: int

    def select(self, seen: int, generator: np.random.Generator) -> Array:
        return np.arange(max(0, seen - self.looks_back), seen)


class BootstrapSample(NamedTuple):
    """`size` steps, drawn with replacement from all so far."""

    size: int

    def select(self, seen: int, generator: np.random.Generator) -> Array:
        return generator.integers(seen, size=self.size)
