"""Acting with a Q-network: from observations to its inputs, and from its values to actions."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from pentathlon.envs.hide_and_seek.encoding import ENCODED_SIZE, N_ACTIONS, RAW_SIZE, encode
from pentathlon.envs.problem import Space
from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import below, derive, new_stream, uniform, weighted
from pentathlon.trainers.deep.cores import using_threads
from pentathlon.trainers.deep.network import QNetwork
from pentathlon.trainers.deep.settings import DRQNSettings
from pentathlon.trainers.task import as_rows, flat_size

import torch  # isort: skip  (after the network's module, which explains a missing extra)


@kernel
def _choose(values: Array, stream: Record, epsilon: float, temperature: float, actions: Array) -> None:
    for row in range(len(values)):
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
        self.stream = new_stream(derive(seed, "prediction"))

    def new_states(self, players: int) -> Array:
        return np.zeros((players, self.network.state_size + 1), np.float32)

    def inputs(self, observations: Array, states: Array) -> Array:
        if isinstance(self.observation_space, spaces.Discrete):
            return np.asarray(observations - self.observation_space.start == np.arange(self.size), np.float32)
        if self._radar_range is not None:
            return encode(observations, states[:, -1].astype(np.int64) - 1, self._radar_range)
        return observations.astype(np.float32)

    def act(self, inputs: Array, states: Array, stream: Record, epsilon: float | None) -> tuple[Array, Array]:
        """The actions, counted from 0, and the next states. An `epsilon` of None leaves nothing to chance."""
        with torch.inference_mode():
            values, memory = self.network.step(self.tensor(inputs), self.tensor(states[:, :-1]))
        actions, after = np.empty(len(inputs), np.int64), np.empty_like(states)
        chance = (0.0, 0.0) if epsilon is None else (epsilon, self.settings.temperature)
        _choose(values.cpu().numpy(), stream, *chance, actions)
        after[:, :-1], after[:, -1] = memory.cpu().numpy(), actions + 1
        return actions, after

    def tensor(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, Array]:
        """Pass the returned state back with the next observation, and `episode_start` where one begins."""
        rows, batched = as_rows(observation, self.observation_space)
        states = self.new_states(len(rows))
        if state is not None:
            if np.shape(state) != states.shape:
                raise ValueError(f"state must have shape {states.shape}, not {np.shape(state)}")
            states[:] = state
        if episode_start is not None:
            states[np.broadcast_to(np.asarray(episode_start, np.bool_), len(rows))] = 0
        epsilon = None if deterministic else self.settings.epsilon_predict
        with using_threads(self.settings.torch_threads):
            actions, states = self.act(self.inputs(rows, states), states, self.stream[0], epsilon)
        actions += self.action_space.start
        return actions if batched else actions[0], states
