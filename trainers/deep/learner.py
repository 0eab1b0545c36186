"""Deep recurrent Q-learning (Hausknecht and Stone, 2015) for the players of one role."""

import copy
import math

import numpy as np

from pentathlon.kernel import Array
from pentathlon.streams import derive, new_stream
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError, fill, nest, under
from pentathlon.trainers.common.rollout import Transitions
from pentathlon.trainers.deep.actor import QPolicy
from pentathlon.trainers.deep.replay import Batch, SequenceReplay
from pentathlon.trainers.deep.reward_scaler import RewardScaler

import torch  # isort: skip  (after the network's module, which explains a missing extra)


def weights(network: torch.nn.Module) -> Arrays:
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}


def load_weights(network: torch.nn.Module, saved: Arrays) -> None:
    arrays = weights(network)
    fill(arrays, saved)
    network.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})


def adam_moments(optimizer: torch.optim.Optimizer) -> Arrays:
    states = optimizer.state_dict()["state"]
    return {f"adam/{index}/{name}": value.cpu().numpy() for index in states for name, value in states[index].items()}


def load_adam_moments(optimizer: torch.optim.Optimizer, saved: Arrays) -> None:
    adam = optimizer.state_dict()
    for index, parameter in enumerate(optimizer.param_groups[0]["params"]):
        if moments := under(f"adam/{index}", saved):
            shapes = {"step": (), "exp_avg": parameter.shape, "exp_avg_sq": parameter.shape}
            arrays = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
            fill(arrays, moments)
            if not (arrays["step"] >= 0 and (arrays["exp_avg_sq"] >= 0).all()):
                raise CheckpointError("the checkpoint is damaged: its optimiser's state is out of range")
            adam["state"][index] = {name: torch.from_numpy(array) for name, array in arrays.items()}
    optimizer.load_state_dict(adam)


def scale_outputs(layer: torch.nn.Linear, factor: float) -> None:
    """Keep what a network has learned when the scale of its rewards changes (van Hasselt et al., 2016)."""
    with torch.no_grad():
        for parameter in layer.parameters():
            parameter.mul_(factor)


class Learner:
    """Acts for `players` agents of one role with `policy`, stores their transitions, and learns from them."""

    def __init__(self, policy: QPolicy, players: int, seed: int) -> None:
        self.policy, self.settings = policy, policy.settings
        """The policy that `predict` uses. With `averaging`, its weights trail the online network's."""
        self.actor = copy.deepcopy(policy) if self.settings.averaging else policy
        self.online = self.actor.network
        self._weights: list[torch.Tensor] = list(self.online.parameters())
        self._averages: list[torch.Tensor] = list(policy.network.parameters())
        self.updates = np.zeros(1, np.int64)
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self.optimizer = torch.optim.Adam(self.online.parameters(), self.settings.learning_rate, fused=True)
        self.replay = SequenceReplay(self.settings, players, policy.size, self.online.state_size)
        self.states = policy.new_states(players)
        self.stream = new_stream(derive(seed, "agent", 1))
        self.reward_scaler = RewardScaler(self.settings.reward_scale, self.settings.gamma, players)
        self.loss = 0.0

    def act(self, obs: Array, epsilon: float) -> Array:
        self._inputs = self.policy.inputs(obs, self.states)
        self._acted_from = self.states
        actions, self.states = self.actor.act(self._inputs, self.states, self.stream, epsilon)
        return actions

    def remember(self, transitions: Transitions, learns: Array | bool = True) -> None:
        """Take in the outcome of the latest `act`, with one row a player."""
        over = transitions.terminated | transitions.truncated
        next_inputs = self.policy.inputs(transitions.next_obs, self.states) if over.any() else self._inputs
        valid = transitions.valid & learns
        if (factor := self.reward_scaler.observe(transitions.rewards, valid, over)) != 1:
            self._rescale(factor)
        rewards = transitions.rewards * self.reward_scaler.scale
        stored = transitions._replace(obs=self._inputs, rewards=rewards, next_obs=next_inputs, valid=valid)
        self.replay.add(stored, self._acted_from)
        self.states[over | ~transitions.valid] = 0

    def _rescale(self, factor: float) -> None:
        self.replay.scale_rewards(factor)
        if self.optimizer.state:  # An untrained network's values have no unit.
            for network in {self.online, self.target, self.policy.network}:
                scale_outputs(network.values, factor)

    def abandon_episodes(self) -> None:
        self.states[:] = 0
        self.replay.abandon_episodes()
        self.reward_scaler.abandon_episodes()

    def tick(self, ticks: int, next_ticks: int) -> None:
        """Do the updates and target copies that fall due as the clock goes from `ticks` to `next_ticks`."""
        settings = self.settings
        rounds = next_ticks // settings.train_every - ticks // settings.train_every
        if rounds and next_ticks >= settings.learning_starts and self.replay.ready:
            slowing = 1 + next_ticks / (settings.learning_rate_half_life or np.inf)
            self.optimizer.param_groups[0]["lr"] = settings.learning_rate / slowing
            for _ in range(rounds * settings.updates):
                self._update()
        if next_ticks // settings.target_every > ticks // settings.target_every:
            self.target.load_state_dict(self.online.state_dict())

    def _update(self) -> None:
        settings, tensor = self.settings, self.policy.tensor
        batch = self.replay.sample(self.stream[0])
        values, next_values = self._along_sequences(batch) if settings.carries_state else self._at_both_ends(batch)
        chosen = values.gather(2, tensor(batch.actions)[..., None])[..., 0]
        errors = chosen.detach() - torch.addcmul(tensor(batch.returns), tensor(batch.discounts), next_values)
        shares = tensor((batch.mask * (batch.weights / batch.mask.sum())).astype(np.float32))
        if not math.isfinite(loss := float((errors.abs() * shares).sum())):  # Before it can spoil the weights.
            raise ValueError(
                "the network's values overflowed: lower learning_rate or reward_scale, or scale the inputs"
            )

        self.loss = loss
        self.optimizer.zero_grad()
        chosen.backward(errors.clamp(-1, 1) * shares)  # The gradient of the weighted Huber loss.
        if settings.max_grad_norm is not None:
            torch.nn.utils.clip_grad_norm_(self._weights, settings.max_grad_norm, foreach=True)
        self.optimizer.step()
        if settings.averaging:
            share = 1 / (1 + settings.averaging * self.updates.item())
            with torch.no_grad():
                for average, weight in zip(self._averages, self._weights, strict=True):
                    average.lerp_(weight, share)
        self.updates += 1
        if settings.prioritized:
            self.replay.reprioritize(batch, errors.cpu().numpy())

    def _along_sequences(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        """The online values of each step, and the values to bootstrap from, by one pass over each sequence."""
        tensor = self.policy.tensor
        inputs = tensor(self.replay.observations(batch.items, np.zeros_like(batch.items), self.replay.span))
        values = self.online(inputs, tensor(batch.states))
        next_values = self._best(self.target(inputs, tensor(batch.states)), values if self.settings.double_q else None)
        return values, next_values.gather(0, tensor(batch.bootstrap_at))

    def _at_both_ends(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        """The online and bootstrap values without a carried state, from windows that end n steps apart."""
        length = max(self.settings.used_window, 1)
        now, then = (
            self.policy.tensor(self.replay.observations(batch.items, end + 1 - length, length))
            for end in (np.zeros_like(batch.items), batch.bootstrap_at[0])
        )
        with torch.no_grad():
            next_values = self._best(self.target(then), self.online(then) if self.settings.double_q else None)
        return self.online(now), next_values

    @staticmethod
    def _best(values: torch.Tensor, chooser: torch.Tensor | None) -> torch.Tensor:
        if chooser is None:
            return values.amax(dim=2)
        return values.gather(2, chooser.argmax(dim=2, keepdim=True))[..., 0]

    def arrays(self, resumable: bool) -> Arrays:
        arrays = nest("online", weights(self.online if resumable else self.policy.network))
        arrays |= {"stream": self.stream, "predictions": self.policy.prediction_stream} | self.reward_scaler.arrays()
        if resumable:
            arrays |= nest("target", weights(self.target))
            if self.settings.averaging:
                arrays |= nest("average", weights(self.policy.network)) | {"updates": self.updates}
            arrays |= nest("replay", self.replay.arrays() | {"actor_states": self.states})
            arrays |= adam_moments(self.optimizer)
        return arrays

    def restore(self, saved: Arrays) -> None:
        load_weights(self.online, under("online", saved))
        load_weights(self.target, under("target", saved) or under("online", saved))
        if self.settings.averaging:
            load_weights(self.policy.network, under("average", saved) or under("online", saved))
            self.updates[:] = saved.get("updates", 0)
            if self.updates < 0:
                raise CheckpointError("the checkpoint is damaged: its count of updates is negative")
        fill({"stream": self.stream, "predictions": self.policy.prediction_stream}, saved)
        self.reward_scaler.restore(saved)
        replay = under("replay", saved)
        if replay and len(replay["actor_states"]) == len(self.states):  # Its rings belong to that many players.
            self.policy.restore_states(self.states, replay["actor_states"])
            self.replay.restore(replay, int(self.policy.action_space.n))
        load_adam_moments(self.optimizer, saved)
