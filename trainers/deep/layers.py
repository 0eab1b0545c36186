"""The layers of the Q-networks. Each takes a tensor or, to act for a few players on the CPU, a NumPy array.

A PyTorch call costs several microseconds however small its input, which is most of the time of one `predict`. So an
array goes to a kernel that reads the same weights.
"""

import functools
import math
from typing import Any

import numpy as np

from pentathlon.extras import needs_extra
from pentathlon.kernel import Array, kernel

with needs_extra("deep"):
    import torch
    from torch import Tensor, nn
    from torch.nn import functional

Batch = Any
"""A tensor with features along its last axis, or a float32 array shaped [player, feature]."""
CLIP, _EPSILON = 10.0, 1e-5
_TAPS, _LAGS = 4, 3
_ZERO, _ONE = np.float32(0), np.float32(1)


@kernel(allocates=True, reorder_sums=True)
def _dense(inputs: Array, relu: bool, weight: Array, bias: Array) -> Array:
    out = np.empty((len(inputs), len(bias)), np.float32)
    for row in range(len(inputs)):
        for unit in range(len(bias)):
            total = bias[unit]
            for index in range(weight.shape[1]):
                total += weight[unit, index] * inputs[row, index]
            out[row, unit] = max(total, _ZERO) if relu else total
    return out


@kernel(allocates=True, reorder_sums=True)
def _normed_dense(inputs: Array, weight: Array, bias: Array, gain: Array, shift: Array) -> Array:
    out = _dense(inputs, False, weight, bias)
    width = np.float32(len(bias))
    for row in range(len(out)):
        mean = squares = _ZERO
        for unit in range(len(bias)):
            mean += out[row, unit] / width
        for unit in range(len(bias)):
            squares += (out[row, unit] - mean) ** 2
        scale = np.float32(1 / math.sqrt(squares / width + _EPSILON))
        for unit in range(len(bias)):
            out[row, unit] = max((out[row, unit] - mean) * scale * gain[unit] + shift[unit], _ZERO)
    return out


@kernel
def _sigmoid(x: Any) -> Any:
    return _ONE / (_ONE + math.exp(-x))


@kernel
def _tanh(x: Any) -> Any:
    return _sigmoid(x + x) - _sigmoid(-x - x) if abs(x) < 0.01 else np.float32(2) * _sigmoid(x + x) - _ONE


@kernel(allocates=True)
def _lstm_step(inputs: Array, state: Array, weight: Array, own_weight: Array, bias: Array, own_bias: Array) -> Array:
    width, out = own_weight.shape[1], np.empty_like(state)
    gates = _dense(inputs, False, weight, bias) + _dense(state[:, :width].copy(), False, own_weight, own_bias)
    for row in range(len(out)):
        entry, keep, content, show = gates[row].reshape(4, width)
        for unit in range(width):
            cell = _sigmoid(keep[unit]) * state[row, width + unit] + _sigmoid(entry[unit]) * _tanh(content[unit])
            out[row, unit], out[row, width + unit] = _sigmoid(show[unit]) * _tanh(cell), cell
    return out


@kernel(allocates=True)
def _min_gru_step(inputs: Array, state: Array, taps: int, weight: Array, bias: Array) -> Array:
    gates, out, width = _dense(inputs, False, weight, bias), np.empty(state.shape, np.float32), len(bias) // 2
    for row in range(len(out)):
        for unit in range(width):
            old, new = state[row, unit], gates[row, width + unit]
            out[row, unit] = old + _sigmoid(gates[row, unit]) * (new - old)
        for index in range(width, state.shape[1]):
            out[row, index] = state[row, index - taps]
    return out


@kernel(allocates=True)
def _standardise(inputs: Array, mean: Array, scale: Array) -> Array:
    out = np.empty(inputs.shape, np.float32)
    for row in range(len(out)):
        for index in range(len(mean)):
            out[row, index] = min(max((inputs[row, index] - mean[index]) * scale[index], -CLIP), CLIP)
    return out


def joined(*parts: Batch) -> Batch:
    """The features of all the `parts`, side by side."""
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts, -1) if isinstance(parts[0], np.ndarray) else torch.cat(parts, -1)


class _Layer(nn.Module):
    @functools.cached_property
    def arrays(self) -> list[Array]:
        """Views of the parameters, and then of the buffers."""
        return [tensor.detach().numpy() for tensor in (*self.parameters(), *self.buffers())]

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = super().__getstate__()  # type: ignore[no-untyped-call]
        return {name: value for name, value in state.items() if name != "arrays"}  # A copy needs its own views.


class Dense(nn.Linear, _Layer):
    """A linear layer, with a ReLU after it unless `relu` is false."""

    def __init__(self, size: int, width: int, relu: bool = True) -> None:
        super().__init__(size, width)
        self.relu = relu

    def __call__(self, inputs: Batch) -> Batch:
        if isinstance(inputs, np.ndarray):
            return _dense(inputs, self.relu, *self.arrays)
        out = functional.linear(inputs, self.weight, self.bias)
        return out.relu_() if self.relu else out


class NormedDense(nn.Linear, _Layer):
    """A linear layer, layer normalisation and a ReLU."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__(size, width)
        self.gain, self.shift = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))

    def __call__(self, inputs: Batch) -> Batch:
        if isinstance(inputs, np.ndarray):
            return _normed_dense(inputs, *self.arrays)
        out = functional.linear(inputs, self.weight, self.bias)
        return torch.layer_norm(out, (self.out_features,), self.gain, self.shift, _EPSILON).relu_()


class Duelling(_Layer):
    """An action's advantage, less the mean advantage, plus the state's value, which is the last input."""

    def __init__(self, n_actions: int) -> None:
        super().__init__()
        self.matrix: Tensor
        matrix = torch.cat([torch.eye(n_actions) - 1 / n_actions, torch.ones(1, n_actions)])
        self.register_buffer("matrix", matrix, persistent=False)

    def __call__(self, inputs: Batch) -> Batch:
        return inputs.dot(self.arrays[0]) if isinstance(inputs, np.ndarray) else inputs @ self.matrix


class LSTM(_Layer, nn.LSTM):
    """An LSTM whose state is one row a player: its output, and then its cells."""

    def step(self, inputs: Batch, state: Batch) -> Batch:
        """The next state."""
        if isinstance(inputs, np.ndarray):
            return _lstm_step(inputs, state, *self.arrays)
        return torch.cat(torch.lstm_cell(inputs, state.chunk(2, dim=1), *self.all_weights[0]), dim=1)


class _Scan(torch.autograd.Function):
    """Each state is `keep` times the one before, plus `add`. One node for the whole loop saves time."""

    @staticmethod
    def forward(context: Any, keep: Tensor, add: Tensor, start: Tensor) -> Tensor:
        states = torch.cat([start[None], add])
        rows = states.unbind()
        for share, earlier, later in zip(keep.unbind(), rows, rows[1:], strict=False):
            later.addcmul_(share, earlier)
        context.save_for_backward(keep, states)
        return states[1:]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        (keep, states), total = context.saved_tensors, gradient.clone(memory_format=torch.contiguous_format)
        rows = total.unbind()[::-1]
        for share, later, earlier in zip(keep.unbind()[::-1], rows, rows[1:], strict=False):
            earlier.addcmul_(share, later)
        return total * states[:-1], total, None


class MinGRU(nn.Linear, _Layer):
    """A recurrence whose gates depend only on the input, so that all steps share one matrix product.

    Feng et al. (2024), "Were RNNs All We Needed?". Such units blur the order of what they have seen. So after its
    `width` units, the state also holds what the last few of them were on each of the last `_LAGS` steps.
    """

    def __init__(self, size: int, width: int) -> None:
        super().__init__(size, 2 * width)
        self.width, self.taps = width, min(width, _TAPS)
        self.state_size = width + self.taps * _LAGS
        with torch.no_grad():  # The units that are delayed begin by following the input.
            self.bias[width - self.taps : width] += 3

    def step(self, inputs: Batch, state: Batch) -> Batch:
        """The next state."""
        if isinstance(inputs, np.ndarray):
            return _min_gru_step(inputs, state, self.taps, *self.arrays)
        gate, content = self._gate_and_content(inputs)
        return joined(torch.lerp(state[:, : self.width], content, gate), state[:, self.width - self.taps : -self.taps])

    def __call__(self, inputs: Tensor, start: Tensor, goes_on: Tensor) -> list[Tensor]:
        """The parts of the state after each step of [step, player, feature] inputs. A 0 in `goes_on` wipes it first."""
        gate, content = self._gate_and_content(inputs)
        keep = torch.addcmul(goes_on, gate, goes_on, value=-1)
        parts = [_Scan.apply(keep, gate * content, start[:, : self.width])]  # type: ignore[no-untyped-call]
        line = parts[0][..., -self.taps :]
        for first in start[None, :, self.width - self.taps : -self.taps].chunk(_LAGS, dim=-1):
            parts.append(line := torch.cat([first, line[:-1]]) * goes_on)
        return parts

    def _gate_and_content(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        gate, content = functional.linear(inputs, self.weight, self.bias).chunk(2, dim=-1)
        return gate.sigmoid(), content


class Standardiser(_Layer):
    """Gives each feature that is `chosen` mean 0 and deviation 1 over all that it was fitted to, and clips at ±10."""

    def __init__(self, chosen: Array) -> None:
        super().__init__()
        self.mean: Tensor
        self.scale: Tensor
        self.variance: Tensor
        self.count: Tensor
        self.chosen: Tensor
        self.register_buffer("mean", torch.zeros(len(chosen)))
        self.register_buffer("scale", torch.ones(len(chosen)))
        self.register_buffer("variance", torch.zeros(len(chosen), dtype=torch.float64))
        self.register_buffer("count", torch.zeros((), dtype=torch.float64))
        self.register_buffer("chosen", torch.from_numpy(chosen), persistent=False)

    def fit(self, inputs: Tensor) -> None:
        """Take in more `inputs`, by Chan's formula for the variance of two samples."""
        rows = inputs.reshape(-1, len(self.mean)).double()
        mean = rows.mean(0)
        share, shift = len(rows) / self.count.add_(len(rows)), mean - self.mean
        self.variance.lerp_((rows - mean).square_().mean(0) + (1 - share) * shift.square(), share)
        self.mean.add_(shift * share * self.chosen)
        # A feature that has been constant gets a deviation just above the rounding of its mean.
        deviation = self.variance.sqrt().clamp_min_(1e-6 * self.mean.abs() + 1e-20)
        self.scale.copy_(torch.where(self.chosen, 1 / deviation, 1))

    def __call__(self, inputs: Batch) -> Batch:
        if isinstance(inputs, np.ndarray):
            return _standardise(inputs, *self.arrays[:2])
        return (inputs - self.mean).mul_(self.scale).clamp_(-CLIP, CLIP)
