"""Acting with a Q-network: from observations to its inputs, and from its values to actions."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from pentathlon.envs.problem import Encoder
from pentathlon.kernel import Array, kernel
from pentathlon.streams import below, derive, new_stream, uniform, weighted
from pentathlon.trainers.common.checkpoint import CheckpointError, fill
from pentathlon.trainers.common.spaces import Spaces, as_rows, flat_size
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
    """One role's Q-network with its `predict`. `SelfPlay.policy` and `pretrained` return one.

    It takes observations in the environment's own units, even if it was trained behind a wrapper that rescales them.

    Args:
        settings: The trainer's settings.
        role_spaces: The role's observation space and action space.
        encoder: Turns observations into the network's inputs. With None they go in as they are, or one-hot if discrete.
        seed: Fixes the first weights and the random choices of `predict`.
        device: Where PyTorch keeps the network.
    """

    best_when_greedy = False

    def __init__(
        self, settings: DRQNSettings, role_spaces: Spaces, encoder: Encoder | None, seed: int, device: torch.device
    ) -> None:
        self.settings, self.device, self._encoder = settings, device, encoder
        self.observation_space, self.action_space = observed, actions = role_spaces
        self.takes_raw_observations = encoder is not None
        raw_size = int(observed.n) if isinstance(observed, spaces.Discrete) else flat_size(observed)
        self.size = raw_size if encoder is None else encoder.size
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(derive(seed, "agent", 0))
            self.network = QNetwork(settings, self.size, int(actions.n)).to(device)
        self.prediction_stream = new_stream(derive(seed, "prediction"))

    def new_states(self, players: int) -> Array:
        """The first recurrent state of each of `players`. A state's last column is the last action plus 1."""
        return np.zeros((players, self.network.state_size + 1), np.float32)

    def restore_states(self, states: Array, saved: Array) -> None:
        """Check the `saved` recurrent states of a checkpoint, and copy them into `states`."""
        fill({"states": states}, {"states": saved})
        if not (np.isfinite(states).all() and np.isin(states[:, -1], range(self.action_space.n + 1)).all()):
            raise CheckpointError("the checkpoint is damaged: a recurrent state or its last action is out of range")

    def inputs(self, obs: Array, states: Array) -> Array:
        """The network's inputs, shaped [player, size], from flat `obs` and the last actions in `states`."""
        if self._encoder is not None:
            return self._encoder.encode(obs, states[:, -1].astype(np.int64) - 1)
        if isinstance(self.observation_space, spaces.Discrete):
            return np.asarray(obs - self.observation_space.start == np.arange(self.size), np.float32)
        return obs.astype(np.float32)

    def act(self, inputs: Array, states: Array, streams: Array, epsilon: float | None) -> tuple[Array, Array]:
        """Choose an action for each player.

        Args:
            inputs: The network's inputs, a row for each player.
            states: The recurrent states, a row for each player.
            streams: One random stream for all the rows, or one for each.
            epsilon: The chance of a random action. With None the choice is greedy, whatever the temperature.

        Returns:
            The actions, counted from 0, and the next recurrent states.
        """
        with torch.inference_mode():
            values, memory = self.network.step(self.tensor(inputs), self.tensor(states[:, :-1]))
        actions, next_states = np.empty(len(inputs), np.int64), np.empty_like(states)
        chance = (0.0, 0.0) if epsilon is None else (epsilon, self.settings.temperature)
        cap = math.inf if self.settings.temperature_cap is None else self.settings.temperature_cap
        _choose(values.cpu().numpy(), streams, *chance, cap, actions)
        next_states[:, :-1], next_states[:, -1] = memory.cpu().numpy(), actions + 1
        return actions, next_states

    def tensor(self, array: Array) -> torch.Tensor:
        """`array` as a tensor on the network's device."""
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
        """Choose actions, as a Stable-Baselines3 model does.

        Args:
            observation: One observation, or a batch of them.
            state: The recurrent state that the last call returned. None starts new episodes.
            episode_start: For each observation, whether it is the first of an episode.
            deterministic: Take the action of highest value, without `temperature` or `epsilon_predict`.
            streams: A random stream for each observation, to draw from in place of `prediction_stream`.

        Returns:
            The action or actions, and the recurrent state to pass next time, with a row for each observation.
        """
        rows, batched = as_rows(observation, self.observation_space)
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
