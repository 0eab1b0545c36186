"""The Q-network: a dense layer, an LSTM, a dense layer, and a value for each action."""

from pentathlon.extras import needs_extra
from pentathlon.trainers.deep.settings import DRQNSettings

with needs_extra("deep"):
    import torch
    from torch import Tensor, nn
    from torch.nn.functional import linear


class QNetwork(nn.Module):
    """Inputs are [step, player, feature]. A state has one flat row a player, all zeros as an episode starts."""

    def __init__(self, settings: DRQNSettings, size: int, n_actions: int) -> None:
        super().__init__()
        self.skip, self.window = settings.skip, settings.used_window
        width = settings.encoder or size
        self.encoder = nn.Linear(size, width) if settings.encoder else None
        self.lstm = nn.LSTM(width, settings.lstm) if settings.policy == "MlpLstmPolicy" else None
        self.state_size = 0
        if self.lstm is not None:
            self.state_size = (self.window - 1) * size if self.window else 2 * settings.lstm
            width = settings.lstm + width * settings.skip
        self.head = nn.Linear(width, settings.head)
        self.values = nn.Linear(settings.head, n_actions + settings.duelling)
        # Duelling is linear: an action's advantage, less the mean advantage, plus the last output.
        combine = torch.cat([torch.eye(n_actions) - 1 / n_actions, torch.ones(1, n_actions)])
        self.combine: Tensor | None
        self.register_buffer("combine", combine if settings.duelling else None, persistent=False)

    def forward(self, inputs: Tensor, state: Tensor | None = None) -> Tensor:
        """The values at every step from `state`; or, without one, at the last step alone."""
        features = self._encode(inputs)
        memory = None
        if self.lstm is not None:
            start = None if state is None else tuple(half[None].contiguous() for half in state.chunk(2, dim=1))
            memory = self.lstm(features, start)[0]
        if state is None:
            return self._evaluate(features[-1:], None if memory is None else memory[-1:])
        return self._evaluate(features, memory)

    def step(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The values for one [player, feature] input, and the next state."""
        if self.lstm is None:
            return self._evaluate(self._encode(inputs), None), state
        if self.window:
            recent = torch.cat([state, inputs], dim=1)
            return self.forward(recent.view(len(recent), self.window, -1).transpose(0, 1))[0], recent[
                :, inputs.shape[1] :
            ]
        features = self._encode(inputs)
        halves = torch.lstm_cell(features, state.chunk(2, dim=1), *self.lstm.all_weights[0])
        return self._evaluate(features, halves[0]), torch.cat(halves, dim=1)

    def _encode(self, inputs: Tensor) -> Tensor:
        return inputs if self.encoder is None else linear(inputs, self.encoder.weight, self.encoder.bias).relu_()

    def _evaluate(self, features: Tensor, memory: Tensor | None) -> Tensor:
        if memory is not None:
            features = torch.cat([memory, features], dim=-1) if self.skip else memory
        hidden = linear(features, self.head.weight, self.head.bias).relu_()
        values = linear(hidden, self.values.weight, self.values.bias)
        return values if self.combine is None else values @ self.combine
