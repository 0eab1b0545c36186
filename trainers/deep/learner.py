"""What `DRQN` and `PQN` share in learning for the players of one role: acting, the optimiser, and checkpoints."""

import copy
import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from pentathlon.kernel import Array
from pentathlon.streams import derive, new_stream
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError, fill, nest, under
from pentathlon.trainers.common.rollout import Transitions
from pentathlon.trainers.deep.actor import Chance, QPolicy
from pentathlon.trainers.deep.layers import Standardiser
from pentathlon.trainers.deep.network import Network
from pentathlon.trainers.deep.reward_scaler import RewardScaler
from pentathlon.trainers.deep.weights import (
    Adam,
    load_weights,
    moments_from_arrays,
    moments_to_arrays,
    scale_outputs,
    weights,
)

import torch  # isort: skip  (after the network's module, which explains a missing extra)
from torch.optim.swa_utils import get_ema_multi_avg_fn  # isort: skip


class Tick(NamedTuple):
    """Where one step has moved the schedules."""

    before: int
    after: int
    progress_remaining: float
    """Of the current call of `learn`, from 1 down to 0."""


class Learner(ABC):
    """Acts for `players` agents of one role with `policy`, takes in their transitions, and learns from them."""

    def __init__(self, policy: QPolicy, players: int, seed: int) -> None:
        self.policy, self.settings = policy, policy.settings
        """The policy that `predict` uses. With `averaging`, its weights trail the online network's."""
        self.actor = self._twin(policy) if self.settings.averaging else policy
        self.online = self.actor.network
        self.optimizer, self.updates = Adam(self.online), np.zeros(1, np.int64)
        self.states = policy.new_states(players)
        self.stream = new_stream(derive(seed, "agent", 1))
        self.reward_scaler = RewardScaler(self.settings.reward_scale, self.settings.gamma, players)
        self.loss = 0.0
        self._networks: list[Network] = list(dict.fromkeys([self.online, policy.network]))
        self._averages = [one for one in policy.network.parameters() if one.requires_grad]

    def _twin(self, original: Any) -> Any:
        """A copy that shares the statistics of the inputs, and any that the user's extractor keeps."""
        network = self.policy.network
        shared = [*network.buffers(), *(one for one in network.modules() if isinstance(one, Standardiser))]
        return copy.deepcopy(original, {id(one): one for one in shared})

    def act(self, obs: Array, masks: Array | None, chance: Chance) -> Array:
        self._inputs, self._acted_from, self._masks = self.policy.inputs.encode(obs, self.states), self.states, masks
        self._choice = self.actor.act(self._inputs, self.states, masks, self.stream, chance)
        self.states = self._choice.states
        return self._choice.actions

    @abstractmethod
    def absorb(self, transitions: Transitions, next_masks: Array | None, tick: Tick) -> None:
        """Take in the outcome of the latest `act`, with one row a player, and do the updates that fall due."""

    def abandon_episodes(self) -> None:
        self.states[:] = 0
        self.reward_scaler.abandon_episodes()

    def _rescale(self, factor: float) -> None:
        if self.optimizer.moments:  # An untrained network's values have no unit.
            for network in self._networks:
                scale_outputs(network.values, factor)

    def _descend(self, chosen: torch.Tensor, gradient: torch.Tensor, loss: float, tick: Tick) -> None:
        """One step of the optimiser, from the `gradient` of the `loss` with respect to the `chosen` values."""
        if not math.isfinite(loss):  # Before it can spoil the weights.
            raise ValueError(
                "the network's values overflowed: lower learning_rate or reward_scale, or scale the inputs"
            )
        settings, self.loss = self.settings, loss
        self.optimizer.step(
            chosen, gradient, settings.rate(tick.after, tick.progress_remaining), settings.max_grad_norm
        )
        if settings.averaging:
            kept = 1 - 1 / (1 + settings.averaging * self.updates.item())
            get_ema_multi_avg_fn(kept)(self._averages, self.optimizer.parameters, None)
        self.updates += 1

    def arrays(self, resumable: bool) -> Arrays:
        arrays = nest("online", weights(self.online if resumable else self.policy.network))
        arrays |= {"stream": self.stream, "predictions": self.policy.prediction_stream} | self.reward_scaler.arrays()
        if resumable:
            if self.settings.averaging:
                arrays |= nest("average", weights(self.policy.network)) | {"updates": self.updates}
            arrays |= moments_to_arrays(self.optimizer.moments)
        return arrays

    def restore(self, saved: Arrays) -> None:
        load_weights(self.online, under("online", saved))
        if self.settings.averaging:
            load_weights(self.policy.network, under("average", saved) or under("online", saved))
            self.updates[:] = saved.get("updates", 0)
            if self.updates < 0:
                raise CheckpointError("the checkpoint is damaged: its count of updates is negative")
        fill({"stream": self.stream, "predictions": self.policy.prediction_stream}, saved)
        self.reward_scaler.restore(saved)
        self.optimizer.moments = moments_from_arrays(self.optimizer.parameters, saved)
