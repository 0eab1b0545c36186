"""Oracles: models of one action's reward, given the context."""

import math
from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import numpy as np

from pentathlon.kernel import Array, kernel
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError, fill
from pentathlon.trainers.contextual import ridge
from pentathlon.trainers.contextual.algebra import add, dot, multiply
from pentathlon.trainers.contextual.stored_oracle import StoredOracle
from pentathlon.trainers.contextual.validated import BoostedTrees, LinearOrBoosted


@runtime_checkable
class Oracle(Protocol):
    """A model of one action's reward, such as any scikit-learn regressor. It is cloned for each action and each fit."""

    def fit(self, contexts: Any, rewards: Any, /) -> object:
        """Learn the `rewards` [step] of one action from their `contexts` [step, feature]."""

    def predict(self, contexts: Any, /) -> Any:
        """The expected reward [row] for each of the `contexts` [row, feature]."""


@kernel(allocates=True)
def _affine(inputs: Array, weights: Array, intercept: Array) -> Array:
    predictions = np.empty(len(inputs))
    for row in range(len(inputs)):
        predictions[row] = dot(weights, inputs[row]) + intercept[0]
    return predictions


class LeastSquares(StoredOracle):
    """Fitted anew each time. Among equally good fits it takes the smallest."""

    def __init__(self, size: int) -> None:
        self.arrays = {"weights": np.zeros(size), "intercept": np.zeros(1)}

    def fit(self, contexts: Array, rewards: Array, importances: Array, generator: np.random.Generator) -> None:
        centre, span = contexts.mean(axis=0), np.ptp(contexts, axis=0)
        span[span == 0] = np.inf
        weights = np.linalg.lstsq((contexts - centre) / span, rewards - rewards.mean(), rcond=1e-6)[0] / span
        self.arrays = {"weights": weights, "intercept": np.array([rewards.mean() - centre @ weights])}

    def predict(self, contexts: Array) -> Array:
        return _affine(contexts, self.arrays["weights"], self.arrays["intercept"])


@kernel
def _learn_all(model: ridge.Model, contexts: Array, rewards: Array, importances: Array) -> None:
    for step in range(len(rewards)):
        ridge.learn(model, contexts[step], 0, rewards[step], importances[step])


class LogisticRegression(StoredOracle):
    """`LinUCB`'s model with the logistic link, for standardised contexts. Each fit goes on from the last."""

    PENALTY = 15.0

    def __init__(self, size: int) -> None:
        self._model = ridge.new_model(size, 1, self.PENALTY, logistic=True)
        self.arrays = self._model.arrays()

    def fit(self, contexts: Array, rewards: Array, importances: Array, generator: np.random.Generator) -> None:
        _learn_all(self._model, contexts, rewards, importances)

    def predict(self, contexts: Array) -> Array:
        out = np.empty((len(contexts), 1))
        ridge.expect_all(self._model, contexts, out)
        return out[:, 0]

    def restore(self, saved: Arrays) -> None:
        super().restore(saved)
        self._model.tally.check()


@kernel(allocates=True)
def _standardised(contexts: Array, count: Array, mean: Array, squares: Array) -> Array:
    """A feature that has never varied becomes 0."""
    scales, scaled = np.empty(len(mean)), np.empty(contexts.shape)
    for index in range(len(mean)):
        deviation = math.sqrt(max(squares[index], 0) / count[0])
        scales[index] = 1 / deviation if deviation > 1e-7 * abs(mean[index]) else 0.0
    for row in range(len(contexts)):
        for index in range(len(mean)):
            scaled[row, index] = (contexts[row, index] - mean[index]) * scales[index]
    return scaled


class ScaledOracle(StoredOracle):
    """Standardises contexts by the mean and deviation of all that it has been fitted on."""

    def __init__(self, size: int) -> None:
        self.arrays = {"count": np.zeros(1), "mean": np.zeros(size), "squares": np.zeros(size)}

    def _absorb(self, values: Array, prefix: str = "") -> None:
        count, mean, squares = (self.arrays[prefix + name] for name in ("count", "mean", "squares"))
        surprises = values - mean
        count += len(values)
        mean += surprises.sum(axis=0) / count
        squares += (surprises * (values - mean)).sum(axis=0)

    def restore(self, saved: Arrays) -> None:
        super().restore(saved)
        if not all(0 <= array[0] < 2**62 for name, array in self.arrays.items() if name.endswith("count")):
            raise CheckpointError("the checkpoint's count of an oracle's steps is damaged")

    def _scaled(self, contexts: Array) -> Array:
        return _standardised(contexts, self.arrays["count"], self.arrays["mean"], self.arrays["squares"])


@kernel
def _descend(inputs: Array, rewards: Array, steps_before: int, weights: Array, intercept: Array) -> None:
    for row in range(len(inputs)):
        # The cap keeps a step from overshooting its own row, so that wide or outlying rows cannot diverge.
        rate = min(0.01 / math.sqrt(math.sqrt(steps_before + row + 1)), 1 / (1 + dot(inputs[row], inputs[row])))
        step = rate * (rewards[row] - dot(weights, inputs[row]) - intercept[0])
        add(weights, step, inputs[row])
        intercept[0] += step


class OnlineRegression(ScaledOracle):
    """Linear. Each fit goes on with one pass of stochastic gradient descent, at a rate of 0.01 / t^¼."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.arrays |= {"weights": np.zeros(size), "intercept": np.zeros(1)}

    def fit(self, contexts: Array, rewards: Array, importances: Array, generator: np.random.Generator) -> None:
        steps_before = int(self.arrays["count"][0])
        if not steps_before:
            self.arrays["intercept"][0] = rewards.mean()
        self._absorb(contexts)
        _descend(self._scaled(contexts), rewards, steps_before, self.arrays["weights"], self.arrays["intercept"])

    def predict(self, contexts: Array) -> Array:
        return _affine(self._scaled(contexts), self.arrays["weights"], self.arrays["intercept"])


@kernel(allocates=True)
def _layer(inputs: Array, layer: Array, floor: float) -> Array:
    weights, outputs = layer[:-1].T.copy(), np.empty((len(inputs), layer.shape[1]))
    for row in range(len(inputs)):
        multiply(weights, inputs[row], outputs[row])
        for unit in range(len(weights)):
            outputs[row, unit] = max(outputs[row, unit] + layer[-1, unit], floor)
    return outputs


@kernel(allocates=True)
def _forward(inputs: Array, first: Array, second: Array, last: Array) -> tuple[Array, Array, Array]:
    """What each layer puts out."""
    wide = _layer(inputs, first, 0.0)
    narrow = _layer(wide, second, 0.0)
    return wide, narrow, _layer(narrow, last, -math.inf)


class NeuralNetwork(ScaledOracle):
    """Layers of 20, 10 and 1 with ReLU. Each fit goes on with Adam (Kingma and Ba, 2015) for a few passes.

    It learns standardised rewards, as the size of Adam's steps does not follow the size of the errors.
    """

    WIDTHS, PASSES, BATCH, RATE = (20, 10, 1), 2, 32, 0.003

    def __init__(self, size: int) -> None:
        super().__init__(size)
        rows = np.add((size, *self.WIDTHS[:-1]), 1)  # The last row of a layer holds its biases.
        self._shapes = list(zip(rows, self.WIDTHS, strict=True))
        total = sum(map(math.prod, self._shapes))
        self.arrays |= {name: np.zeros(total) for name in ("weights", "momentum", "power")} | {"updates": np.zeros(1)}
        self.arrays |= {f"reward_{name}": np.zeros(1) for name in ("count", "mean", "squares")}
        self._own_layers = self._layers(self.arrays["weights"])

    def _layers(self, flat: Array) -> list[Array]:
        parts = np.split(flat, np.cumsum([math.prod(shape) for shape in self._shapes])[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def fit(self, contexts: Array, rewards: Array, importances: Array, generator: np.random.Generator) -> None:
        weights, momentum, power, updates = (self.arrays[name] for name in ("weights", "momentum", "power", "updates"))
        gradient = np.empty_like(weights)
        layers = self._own_layers = self._layers(weights)  # Anew, as a copy of the model no longer shares their memory.
        slopes = self._layers(gradient)
        for layer in layers if updates[0] == 0 else ():
            layer[:-1] = generator.normal(0, len(layer) ** -0.5, layer[:-1].shape)
        self._absorb(contexts)
        self._absorb(rewards, "reward_")
        inputs, targets = self._scaled(contexts), (rewards - self.arrays["reward_mean"]) / (self._reward_scale() or 1)
        order = np.concatenate([generator.permutation(len(inputs)) for _ in range(self.PASSES)])
        for rows in np.array_split(order, -(-len(order) // self.BATCH)):
            signals = [inputs[rows], *_forward(inputs[rows], *layers)]
            error = (signals.pop() - targets[rows, None]) / len(rows)
            for layer, slope, signal in zip(layers[::-1], slopes[::-1], signals[::-1], strict=True):
                slope[:-1], slope[-1] = signal.T @ error, error.sum(axis=0)
                error = error @ layer[:-1].T * (signal > 0)
            updates += 1
            momentum += 0.1 * (gradient - momentum)
            power += 0.001 * (gradient**2 - power)
            weights -= self.RATE * momentum / (1 - 0.9**updates) / (np.sqrt(power / (1 - 0.999**updates)) + 1e-8)

    def _reward_scale(self) -> float:
        return math.sqrt(max(self.arrays["reward_squares"][0], 0) / self.arrays["reward_count"][0])

    def predict(self, contexts: Array) -> Array:
        standardised = _forward(self._scaled(contexts), *self._own_layers)[-1][:, 0]
        return np.asarray(self.arrays["reward_mean"] + self._reward_scale() * standardised)


class RegressionTree(StoredOracle):
    """scikit-learn's tree, fitted anew each time, and kept as arrays."""

    DEPTH, LEAF = 4, 10

    def __init__(self, size: int) -> None:
        self._size, self.arrays = size, {}

    def fit(self, contexts: Array, rewards: Array, importances: Array, generator: np.random.Generator) -> None:
        from sklearn.tree import DecisionTreeRegressor

        model = DecisionTreeRegressor(
            max_depth=self.DEPTH, min_samples_leaf=self.LEAF, random_state=generator.integers(2**31)
        )
        tree = model.fit(contexts, rewards).tree_
        children = np.stack([tree.children_left, tree.children_right], axis=1)
        own_numbers = np.arange(tree.node_count)[:, None]
        self.arrays = {
            "children": np.where(children < 0, own_numbers, children),  # A leaf leads to itself.
            "feature": np.maximum(tree.feature, 0),
            "threshold": tree.threshold.copy(),
            "value": tree.value.ravel().copy(),
        }

    def predict(self, contexts: Array) -> Array:
        tree, rows, nodes = self.arrays, np.arange(len(contexts)), np.zeros(len(contexts), np.int64)
        for _ in range(self.DEPTH):
            goes_right = contexts[rows, tree["feature"][nodes]].astype(np.float32) > tree["threshold"][nodes]
            nodes = tree["children"][nodes, goes_right.astype(np.int64)]
        return np.asarray(tree["value"][nodes])

    def restore(self, saved: Arrays) -> None:
        if not saved:
            return
        nodes = len(saved["value"])
        self.arrays = {name: np.zeros(nodes) for name in ("threshold", "value")}
        self.arrays |= {"children": np.zeros((nodes, 2), np.int64), "feature": np.zeros(nodes, np.int64)}
        fill(self.arrays, saved)
        for name, count in (("children", nodes), ("feature", self._size)):
            if not (nodes and 0 <= self.arrays[name].min() <= self.arrays[name].max() < count):
                raise CheckpointError(f"the checkpoint is damaged: a tree's {name} must lie from 0 to {count - 1}")


class UsersOracle(StoredOracle):
    """A checkpoint holds what it was last fitted on, and a load fits it again."""

    def __init__(self, template: Oracle) -> None:
        self._template, self.arrays = template, {}

    def fit(self, contexts: Array, rewards: Array, importances: Array, generator: np.random.Generator) -> None:
        self.restore({"contexts": contexts, "rewards": rewards, "seed": np.array(generator.integers(2**31))})

    def restore(self, saved: Arrays) -> None:
        from sklearn.base import clone

        if saved:
            model = clone(self._template, safe=False)
            parameters = model.get_params() if hasattr(model, "get_params") else {}
            for name in (name for name, value in parameters.items() if name.endswith("random_state") and value is None):
                model.set_params(**{name: int(saved["seed"])})  # Or else it would draw from NumPy's global generator.
            model.fit(saved["contexts"], saved["rewards"])
            self._model, self.arrays = model, saved

    def predict(self, contexts: Array) -> Array:
        return np.ravel(self._model.predict(contexts))


ORACLES: dict[str, Callable[[int], StoredOracle]] = {
    "linear": LeastSquares,
    "online": OnlineRegression,
    "logistic": LogisticRegression,
    "tree": RegressionTree,
    "neural": NeuralNetwork,
    "boosted": BoostedTrees,
    "auto": LinearOrBoosted,
}
