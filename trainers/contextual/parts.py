"""The policies and providers of `ContextualBandit`."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from pentathlon.kernel import Array


@runtime_checkable
class ActionPolicy(Protocol):
    def probabilities(self, predictions: Array, steps: Array, /) -> Array:
        """From predicted rewards [row, action] and each row's step, the chance of taking each action."""


@runtime_checkable
class Provider(Protocol):
    """One that never looks further back than some number of steps can say so in `looks_back`."""

    def select(self, seen: int, generator: np.random.Generator, /) -> Array:
        """Which of the `seen` steps so far, counted from 0, the oracle is fitted on."""


def _greedy(predictions: Array) -> Array:
    best = predictions == predictions.max(axis=1, keepdims=True)
    return np.asarray(best / best.sum(axis=1, keepdims=True))


class EpsilonGreedyPolicy(NamedTuple):
    epsilon: float

    def probabilities(self, predictions: Array, steps: Array) -> Array:
        return np.asarray((1 - self.epsilon) * _greedy(predictions) + self.epsilon / predictions.shape[1])


class AdaptiveGreedyPolicy(NamedTuple):
    """The best action if the largest softmax of the predictions exceeds a decaying threshold, or else any."""

    threshold: float
    decay: float

    def probabilities(self, predictions: Array, steps: Array) -> Array:
        confidence = 1 / np.exp(predictions - predictions.max(axis=1, keepdims=True)).sum(axis=1)
        sure = confidence > self.threshold * self.decay**steps
        return np.where(sure[:, None], _greedy(predictions), 1 / predictions.shape[1])


class LatestBatch(NamedTuple):
    looks_back: int

    def select(self, seen: int, generator: np.random.Generator) -> Array:
        return np.arange(max(0, seen - self.looks_back), seen)


class BootstrapSample(NamedTuple):
    size: int

    def select(self, seen: int, generator: np.random.Generator) -> Array:
        return generator.integers(seen, size=self.size)
