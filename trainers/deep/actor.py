"""Acting with a Q-network: from observations to its inputs, and from its values to actions."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from pentathlon.envs.hide_and_seek.encoding import ENCODED_SIZE, N_ACTIONS, RAW_SIZE, encode
from pentathlon.envs.problem import Space
from pentathlon.kernel import Array, kernel
from pentathlon.streams import below, derive, new_stream, uniform, weighted
from pentathlon.trainers.common.checkpoint import CheckpointError, fill
from pentathlon.trainers.common.spaces import as_rows, flat_size
from pentathlon.trainers.deep.cores import using_threads
from pentathlon.trainers.deep.network import QNetwork
from pentathlon.trainers.deep.settings import DRQNSettings

import torch  # isort: skip  (after the network's module, which explains a missing extra)


@kernel
def _choose(values: Array, streams: Array, epsilon: float, hottest: float, cap: float, actions: Array) -> None:
    for row in range(len(values)):
        stream, temperature = streams[row % len(streams)], hottest
        if cap < math.inf:  # While all values are small, a fixed temperature would make every action equally likely.
            temperature = min(hottest, cap * (values[row, values[row].argmax()] - values[row, values[row].argmin()]))
        if epsilon > 0 and uniform(stream) < epsilon:
            actions[row] = below(stream, values.shape[1])
        elif temperature > 0:
            highest = values[row, values[row].argmax()]
            for action in range(values.shape[1]):
                values[row, action] = math.exp((values[row, action] - highest) / temperature)
            actions[row] = weighted(stream, values[row])
        else:
            actions[row] = values[row].argmax()


class QPolicy:
    """One role's network with its `predict`. The last column of a state is the last action, plus 1."""

    best_when_greedy = False
    to_raw: Callable[[Any], Any] | None = None
    """Converts what `predict` is given to the environment's own units, if a wrapper rescales them."""

    def __init__(
        self, settings: DRQNSettings, observed: Space, actions: spaces.Discrete[Any], seed: int, device: torch.device
    ) -> None:
        self.settings, self.device = settings, device
        self.observation_space, self.action_space = observed, actions
        self._radar_range = None
        if isinstance(observed, spaces.Discrete):
            self.size = int(observed.n)
        elif settings.encode_radar and (flat_size(observed), actions.n) == (RAW_SIZE, N_ACTIONS):
            self.size, self._radar_range = ENCODED_SIZE, float(observed.high.flat[0])
        else:
            self.size = flat_size(observed)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(derive(seed, "agent", 0))
            self.network = QNetwork(settings, self.size, int(actions.n)).to(device)
        self.prediction_stream = new_stream(derive(seed, "prediction"))

    def new_states(self, players: int) -> Array:
        return np.zeros((players, self.network.state_size + 1), np.float32)

    def restore_states(self, states: Array, saved: Array) -> None:
        """Copy recurrent states from a checkpoint into `states`."""
        fill({"states": states}, {"states": saved})
        if not (np.isfinite(states).all() and np.isin(states[:, -1], range(self.action_space.n + 1)).all()):
            raise CheckpointError("the checkpoint is damaged: a recurrent state or its last action is out of range")

    def inputs(self, observations: Array, states: Array) -> Array:
        if isinstance(self.observation_space, spaces.Discrete):
            return np.asarray(observations - self.observation_space.start == np.arange(self.size), np.float32)
        if self._radar_range is not None:
            return encode(observations, states[:, -1].astype(np.int64) - 1, self._radar_range)
        return observations.astype(np.float32)

    def act(self, inputs: Array, states: Array, streams: Array, epsilon: float | None) -> tuple[Array, Array]:
        """The actions, counted from 0, and the next states.

        Args:
            streams: One random stream for all the rows, or one for each.
            epsilon: The chance of a random action. None leaves nothing to chance, not even the softmax.
        """
        with torch.inference_mode():
            values, memory = self.network.step(self.tensor(inputs), self.tensor(states[:, :-1]))
        actions, after = np.empty(len(inputs), np.int64), np.empty_like(states)
        chance = (0.0, 0.0) if epsilon is None else (epsilon, self.settings.temperature)
        cap = math.inf if self.settings.temperature_cap is None else self.settings.temperature_cap
        _choose(values.cpu().numpy(), streams, *chance, cap, actions)
        after[:, :-1], after[:, -1] = memory.cpu().numpy(), actions + 1
        return actions, after

    def tensor(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        *,
        streams: Array | None = None,
    ) -> tuple[Any, Array]:
        """The action for one observation or a batch, and the state to pass with the next.

        Args:
            episode_start: True where an episode begins.
            streams: A random stream for each row, to draw from in place of `prediction_stream`.
        """
        rows, batched = as_rows(
            observation if self.to_raw is None else self.to_raw(observation), self.observation_space
        )
        states = self.new_states(len(rows))
        if state is not None:
            if np.shape(state) != states.shape:
                raise ValueError(f"state must have shape {states.shape}, not {np.shape(state)}")
            states[:] = state
        if episode_start is not None:
            states[np.broadcast_to(np.asarray(episode_start, np.bool_), len(rows))] = 0
        epsilon = None if deterministic else self.settings.epsilon_predict
        streams = self.prediction_stream if streams is None else streams
        with using_threads(self.settings.torch_threads):
            actions, states = self.act(self.inputs(rows, states), states, streams, epsilon)
        actions = (actions + self.action_space.start).astype(self.action_space.dtype, copy=False)
        return actions if batched else actions[0], states
