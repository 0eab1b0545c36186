"""A small network from one machine's features to quantiles of its threshold, and how it is fitted."""

import numpy as np

from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import normal

N_FEATURES, WIDE, NARROW = 36, 64, 32
QUANTILES = np.array([1, 3, 5, 7], np.float32) / 8
_LAYERS = {"first": (WIDE, N_FEATURES), "second": (NARROW, WIDE), "last": (len(QUANTILES), NARROW)}
NETWORK = np.dtype(
    [
        field
        for name, shape in _LAYERS.items()
        for field in ((name, np.float32, shape), (f"{name}_bias", np.float32, shape[:1]))
    ]
)
"""The weights as one record. Its fixed sizes let the compiler unroll each layer."""
SAMPLE = np.dtype([("features", np.float32, N_FEATURES), ("target", np.float32), ("weight", np.float32)])
"""The target, like an output, is a first threshold less the player's own posterior mean, in prior deviations."""
_MOMENTUM, _SMOOTHING = 0.9, 0.999


def new_network(stream: Record) -> Array:
    """An array of one `NETWORK`, drawn from `stream`. Its outputs are all 0."""
    network = np.zeros(1, NETWORK)
    for name in ("first", "second"):
        _draw(stream, network[name][0], np.sqrt(2 / _LAYERS[name][1]))
    return network


@kernel
def _draw(stream: Record, weights: Array, scale: float) -> None:
    for row in range(len(weights)):
        for column in range(weights.shape[1]):
            weights[row, column] = scale * normal(stream)


@kernel(reorder_sums=True)
def _layer(weights: Array, bias: Array, inputs: Array, least: float, out: Array) -> None:
    for row in range(len(out)):
        total = bias[row]
        for column in range(len(inputs)):
            total += weights[row, column] * inputs[column]
        out[row] = max(total, np.float32(least))


@kernel
def forward(network: Record, memory: Record) -> None:
    """From the `features` in `memory` to its `outputs`."""
    _layer(network.first, network.first_bias, memory.features, 0.0, memory.wide)
    _layer(network.second, network.second_bias, memory.wide, 0.0, memory.narrow)
    _layer(network.last, network.last_bias, memory.narrow, -np.inf, memory.outputs)


def loss_and_gradient(network: Array, samples: Array) -> tuple[float, Array]:
    """The weighted pinball loss of `network` on `samples`, and its gradient as a `NETWORK`."""
    inputs, gradient = [np.ascontiguousarray(samples["features"])], np.empty(1, NETWORK)
    for name in _LAYERS:
        outputs = inputs[-1] @ network[name][0].T + network[f"{name}_bias"]
        inputs.append(outputs if name == "last" else np.maximum(outputs, 0))
    errors = inputs.pop() - samples["target"][:, None]
    slopes = ((errors > 0) - QUANTILES) * (samples["weight"][:, None] / errors.size)
    loss = float((slopes * errors).sum())
    for name, below in zip(reversed(_LAYERS), reversed(inputs), strict=True):
        gradient[name], gradient[f"{name}_bias"] = slopes.T @ below, slopes.sum(axis=0)
        slopes = (slopes @ network[name][0]) * (below > 0)
    return loss, gradient


def adam_step(network: Array, gradient: Array, moments: Array, count: int, learning_rate: float) -> None:
    """Update `network` and its two `moments` in place, for the `count`-th time."""
    weights, slopes, (mean, square) = network.view(np.float32), gradient.view(np.float32), moments
    mean += (1 - _MOMENTUM) * (slopes - mean)
    square += (1 - _SMOOTHING) * (slopes * slopes - square)
    weights -= learning_rate / (1 - _MOMENTUM**count) * mean / (np.sqrt(square / (1 - _SMOOTHING**count)) + 1e-8)
