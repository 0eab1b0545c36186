"""The Q-networks of `DRQN` and `PQN`.

Training passes inputs shaped [step, player, number]. A state has one flat row a player, all zeros as an episode starts.
"""

import itertools
from abc import ABC, abstractmethod
from typing import Any

from pentathlon.trainers.deep.features import Features
from pentathlon.trainers.deep.layers import LSTM, Batch, Dense, Duelling, MinGRU, NormedDense, joined
from pentathlon.trainers.deep.settings import DRQNSettings, PQNSettings

import torch  # isort: skip  (after the layers' module, which explains a missing extra)
from torch import Tensor, nn  # isort: skip


class Network(nn.Module, ABC):
    """From rows of inputs to a value for each action."""

    state_size = 0
    values: Dense
    """The last layer that has weights."""

    def __init__(self, features: Features) -> None:
        super().__init__()
        self.features, self.takes_arrays = features, features.takes_arrays

    @abstractmethod
    def step(self, inputs: Batch, state: Batch) -> tuple[Batch, Batch]:
        """The values for one row of `inputs` a player, and the next state."""


class LstmNetwork(Network):
    """`DRQN`'s: a dense layer, an LSTM, dense layers, and the values."""

    def __init__(self, settings: DRQNSettings, features: Features, n_actions: int) -> None:
        super().__init__(features)
        self.skip, self.window = settings.skip, settings.used_window
        self.takes_arrays &= not self.window
        first, *middle, last = settings.widths
        width = first or features.size
        self.encoder = Dense(features.size, width) if first else None
        self.lstm = LSTM(width, settings.lstm) if settings.has_memory else None
        if self.lstm is not None:
            self.state_size = (self.window - 1) * features.inputs.size if self.window else 2 * settings.lstm
            width = settings.lstm + width * settings.skip
        self.middle = nn.ModuleList(itertools.starmap(Dense, itertools.pairwise([width, *middle])))
        self.head = Dense([width, *middle][-1], last)
        self.values = Dense(last, n_actions + settings.duelling, relu=False)
        self.duelling = Duelling(n_actions) if settings.duelling else None
        self._before: list[Any] = [layer for layer in (features, self.encoder) if layer is not None]
        self._after: list[Any] = [*self.middle, self.head, self.values, *filter(None, [self.duelling])]

    def forward(self, inputs: Tensor, state: Tensor | None = None) -> Batch:
        """The values at every step from `state`; or, without one, at the last step alone."""
        features, memory = _through(self._before, inputs), None
        if self.lstm is not None:
            start = None if state is None else tuple(half[None].contiguous() for half in state.chunk(2, dim=1))
            memory = self.lstm(features, start)[0]
        if state is None:
            return self._evaluate(features[-1:], None if memory is None else memory[-1:])
        return self._evaluate(features, memory)

    def step(self, inputs: Batch, state: Batch) -> tuple[Batch, Batch]:
        if self.window:
            recent = torch.cat([state, inputs.float()], dim=1)
            steps = recent.view(len(recent), self.window, -1).transpose(0, 1)
            return self.forward(steps.to(inputs.dtype))[0], recent[:, inputs.shape[1] :]
        features = _through(self._before, inputs)
        if (lstm := self.lstm) is None:
            return _through(self._after, features), state
        state = lstm.step(features, state)
        return self._evaluate(features, state[:, : lstm.hidden_size]), state

    def _evaluate(self, features: Batch, memory: Batch) -> Batch:
        if memory is not None:
            features = joined(memory, features) if self.skip else memory
        return _through(self._after, features)


class NormedNetwork(Network):
    """`PQN`'s: dense layers with layer normalisation. Its memory reads the first layer, and adds to what that gives."""

    def __init__(self, settings: PQNSettings, features: Features, n_actions: int) -> None:
        super().__init__(features)
        width, *later = settings.net_arch
        self.first = NormedDense(features.size, width)
        self.memory = MinGRU(width, settings.memory) if settings.has_memory else None
        self.state_size = 0 if self.memory is None else self.memory.state_size
        widths = [width + self.state_size, *later]
        self.later = nn.ModuleList(itertools.starmap(NormedDense, itertools.pairwise(widths)))
        self.values = Dense(widths[-1], n_actions + settings.duelling, relu=False)
        self.duelling = Duelling(n_actions) if settings.duelling else None
        with torch.no_grad():  # Some random preferences make a player explore. Large ones outweigh the first rewards.
            self.values.weight.mul_(0.4)
            self.values.bias.fill_(settings.initial_value)
        self._before: list[Any] = [features, self.first]
        self._after: list[Any] = [*self.later, self.values, *filter(None, [self.duelling])]

    def forward(self, inputs: Tensor, state: Tensor, goes_on: Tensor) -> Batch:
        """The values at every step from `state`. `goes_on` is 0 where a step begins an episode, and 1 elsewhere."""
        hidden = _through(self._before, inputs)
        if self.memory is not None:
            hidden = joined(hidden, *self.memory(hidden, state, goes_on))
        return _through(self._after, hidden)

    def step(self, inputs: Batch, state: Batch) -> tuple[Batch, Batch]:
        hidden = _through(self._before, inputs)
        if self.state_size:
            state = self.memory.step(hidden, state)  # type: ignore[union-attr]
            hidden = joined(hidden, state)
        return _through(self._after, hidden), state


def _through(layers: list[Any], batch: Batch) -> Batch:
    for layer in layers:
        batch = layer(batch)
    return batch
