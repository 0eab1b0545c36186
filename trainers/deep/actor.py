"""Acting with a Q-network: from observations to its values, and from those to actions."""

import math
from typing import Any, NamedTuple

import numpy as np

from pentathlon.envs.problem import Encoder
from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import below, derive, new_stream, uniform, weighted
from pentathlon.trainers.common.checkpoint import CheckpointError, fill
from pentathlon.trainers.common.masks import masks_for
from pentathlon.trainers.common.spaces import Spaces, as_rows
from pentathlon.trainers.deep.cores import using_threads
from pentathlon.trainers.deep.features import features_for
from pentathlon.trainers.deep.inputs import Inputs
from pentathlon.trainers.deep.network import LstmNetwork, Network, NormedNetwork
from pentathlon.trainers.deep.settings import PQNSettings

import torch  # isort: skip  (after the network's module, which explains a missing extra)

_MOST_FOR_KERNELS = 200_000
"""Players times weights. Beyond it, PyTorch's matrix products make up for the cost of calling it."""
_NEGLIGIBLE = -20.0  # An action so many temperatures below the best is never drawn.


Chance = tuple[float, float]
"""The probability of a random action, and the temperature of the softmax that chooses otherwise."""
GREEDY = (0.0, 0.0)


class Choice(NamedTuple):
    """What `QPolicy.act` returns, with a row for each player."""

    actions: Array
    """Counted from 0."""
    states: Array
    """The recurrent states to act from next."""
    best: Array
    """The highest value of a legal action."""
    at_random: Array
    """Whether epsilon chose the action."""


@kernel
def _draw(values: Array, best: int, stream: Record, at_random: bool, hottest: float, cap: float) -> int:
    """Draw an action. Those that are illegal have the value minus infinity."""
    highest, lowest, legal = values[best], values[best], 0
    for value in values:
        if value != -math.inf:
            lowest, legal = min(lowest, value), legal + 1
    # While all values are small, a fixed temperature would make every action equally likely.
    temperature = hottest if cap == math.inf else min(hottest, cap * (highest - lowest))
    if at_random:
        to_skip = below(stream, legal)
        for action in range(len(values)):
            to_skip -= values[action] != -math.inf
            if to_skip < 0:
                return action
    if not temperature > 0:
        return best
    for action in range(len(values)):
        gap = (values[action] - highest) / temperature
        values[action] = math.exp(np.float32(gap)) if gap > _NEGLIGIBLE else 0
    return weighted(stream, values)


@kernel(allocates=True)
def _choose(
    values: Array, memory: Array, masks: Array | None, streams: Array, epsilon: float, hottest: float, cap: float
) -> tuple[Array, Array, Array, Array]:
    players, size = memory.shape
    actions, highest = np.empty(players, np.int64), np.empty(players, np.float32)
    states, at_random = np.empty((players, size + 1), np.float32), np.empty(players, np.bool_)
    for row in range(players):
        own, best, stream = values[row], 0, streams[row % len(streams)]
        if masks is not None and masks[row].any():
            for action in range(len(own)):
                own[action] = own[action] if masks[row, action] else -math.inf
        for action in range(len(own)):
            best = action if own[action] > own[best] else best
        highest[row] = own[best]
        at_random[row] = epsilon > 0 and uniform(stream) < epsilon
        actions[row] = _draw(own, best, stream, at_random[row], hottest, cap)
        for index in range(size):
            states[row, index] = memory[row, index]
        states[row, size] = actions[row] + 1
    return actions, states, highest, at_random


class QPolicy:
    """One role's Q-network with its `predict`. `SelfPlay.policy` and `pretrained` return one.

    It takes observations in the environment's own units, even if it was trained behind a wrapper that rescales them.

    Args:
        settings: The settings of `DRQN` or of `PQN`.
        role_spaces: The role's observation space and action space.
        encoder: Turns observations into the network's inputs. With None they go in as they are, or one-hot if discrete.
        seed: Fixes the first weights and the random choices of `predict`.
        device: Where PyTorch keeps the network.
    """

    best_when_greedy = False
    takes_any_agent = True

    def __init__(self, settings: Any, role_spaces: Spaces, encoder: Encoder | None, seed: int, device: torch.device):
        self.settings, self.device, self._spaces = settings, device, role_spaces
        self.observation_space, self.action_space = observed, actions = role_spaces
        self.takes_raw_observations, is_pqn = encoder is not None, isinstance(settings, PQNSettings)
        self.inputs = Inputs(observed, encoder, int(actions.n) if is_pqn and settings.has_memory else 0)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(derive(seed, "agent", 0))
            kind = NormedNetwork if is_pqn else LstmNetwork
            self.network: Network = kind(settings, features_for(self.inputs, settings), int(actions.n)).to(device)
        self.prediction_stream = new_stream(derive(seed, "prediction"))
        n_weights = sum(parameter.numel() for parameter in self.network.parameters())
        self._few = _MOST_FOR_KERNELS // n_weights if self.network.takes_arrays and device.type == "cpu" else 0
        self._cap = math.inf if settings.temperature_cap is None else settings.temperature_cap
        self._first_action, temperature = int(actions.start), settings.temperature_predict
        self.chance: Chance = (settings.epsilon_predict, settings.temperature if temperature is None else temperature)
        """That of `predict`."""

    def new_states(self, players: int) -> Array:
        """The first recurrent state of each of `players`. A state's last column is the last action plus 1."""
        return np.zeros((players, self.network.state_size + 1), np.float32)

    def restore_states(self, states: Array, saved: Array) -> None:
        """Check the `saved` recurrent states of a checkpoint, and copy them into `states`."""
        fill({"states": states}, {"states": saved})
        if not (np.isfinite(states).all() and np.isin(states[..., -1], range(self.action_space.n + 1)).all()):
            raise CheckpointError("the checkpoint is damaged: a recurrent state or its last action is out of range")

    def act(self, inputs: Array, states: Array, masks: Array | None, streams: Array, chance: Chance) -> Choice:
        """Choose an action for each player.

        Args:
            inputs: The network's inputs, a row for each player.
            states: The recurrent states, a row for each player.
            masks: Which actions are legal, a row for each player; or None if all are.
            streams: One random stream for all the rows, or one for each.
            chance: How far the choice may stray from the best action.
        """
        if len(inputs) <= self._few:
            values, memory = self.network.step(inputs, states[:, :-1])
        else:
            with torch.inference_mode():
                values, memory = self.network.step(self.tensor(inputs), self.tensor(states[:, :-1]))
            values, memory = values.numpy(force=True), memory.numpy(force=True)
        return Choice(*_choose(values, memory, masks, streams, *chance, self._cap))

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
        action_masks: Any = None,
        streams: Array | None = None,
    ) -> tuple[Any, Array]:
        """Choose actions, as a Stable-Baselines3 model does.

        Args:
            observation: One observation, or a batch of them.
            state: The recurrent state that the last call returned. None starts new episodes.
            episode_start: For each observation, whether it is the first of an episode.
            deterministic: Take the action of highest value, without `temperature_predict` or `epsilon_predict`.
            action_masks: For each observation, whether each action is legal.
            streams: A random stream for each observation, to draw from in place of `prediction_stream`.

        Returns:
            The action or actions, and the recurrent state to pass next time, with a row for each observation.
        """
        rows, batched = as_rows(observation, self.observation_space)
        shape = (len(rows), self.network.state_size + 1)
        states = np.zeros(shape, np.float32) if state is None else np.asarray(state, np.float32, order="C")
        if states.shape != shape:
            raise ValueError(f"state must have shape {shape}, not {states.shape}")
        if episode_start is not None:
            states = np.where(np.reshape(episode_start, (-1, 1)), np.float32(0), states).reshape(shape)
        masks = masks_for(rows, self._spaces, action_masks)
        chance = GREEDY if deterministic else self.chance
        given = self.inputs.encode(rows, states), states, masks, self.prediction_stream if streams is None else streams
        if len(rows) <= self._few:
            actions, states, _, _ = self.act(*given, chance)
        else:
            with using_threads(self.settings.torch_threads):
                actions, states, _, _ = self.act(*given, chance)
        if self._first_action or actions.dtype != self.action_space.dtype:
            actions = (actions + self._first_action).astype(self.action_space.dtype)
        return actions if batched else actions[0], states
