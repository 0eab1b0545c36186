"""Deep recurrent Q-learning (Hausknecht and Stone, 2015) for the players of one role."""

import numpy as np

from pentathlon.kernel import Array
from pentathlon.trainers.common.checkpoint import Arrays, nest, under
from pentathlon.trainers.common.rollout import Transitions
from pentathlon.trainers.deep.actor import QPolicy
from pentathlon.trainers.deep.learner import Learner, Tick
from pentathlon.trainers.deep.replay import Batch, SequenceReplay
from pentathlon.trainers.deep.weights import load_weights, weights

import torch  # isort: skip  (after the network's module, which explains a missing extra)


class ReplayLearner(Learner):
    """Stores transitions in a replay buffer, and learns from samples of them with a target network."""

    def __init__(self, policy: QPolicy, players: int, seed: int) -> None:
        super().__init__(policy, players, seed)
        self.target = self._twin(self.online).requires_grad_(False)
        self._networks.append(self.target)
        inputs, n_actions = policy.inputs, int(policy.action_space.n)
        self.replay = SequenceReplay(
            self.settings, players, inputs.size, self.online.state_size, n_actions, inputs.dtype
        )

    def absorb(self, transitions: Transitions, next_masks: Array | None, tick: Tick) -> None:
        self._remember(transitions, next_masks)
        settings = self.settings
        rounds = tick.after // settings.train_every - tick.before // settings.train_every
        if rounds and tick.after >= settings.learning_starts and self.replay.ready:
            for _ in range(rounds * settings.updates):
                self._update(tick)
        if tick.after // settings.target_every > tick.before // settings.target_every:
            self.target.load_state_dict(self.online.state_dict())

    def _remember(self, transitions: Transitions, next_masks: Array | None) -> None:
        over = transitions.terminated | transitions.truncated
        next_inputs = self.policy.inputs.encode(transitions.next_obs, self.states) if over.any() else self._inputs
        if (factor := self.reward_scaler.observe(transitions.rewards, transitions.valid, over)) != 1:
            self.replay.scale_rewards(factor)
            self._rescale(factor)
        rewards = transitions.rewards * self.reward_scaler.scale
        stored = transitions._replace(obs=self._inputs, rewards=rewards, next_obs=next_inputs)
        self.replay.add(stored, self._acted_from, self._masks, next_masks)
        self.states[over | ~transitions.valid] = 0

    def abandon_episodes(self) -> None:
        super().abandon_episodes()
        self.replay.abandon_episodes()

    def _update(self, tick: Tick) -> None:
        settings, tensor = self.settings, self.policy.tensor
        batch = self.replay.sample(self.stream[0])
        values, next_values = self._along_sequences(batch) if settings.carries_state else self._at_both_ends(batch)
        chosen = values.gather(2, tensor(batch.actions)[..., None])[..., 0]
        errors = chosen.detach() - torch.addcmul(tensor(batch.returns), tensor(batch.discounts), next_values)
        shares = tensor((batch.mask * (batch.weights / batch.mask.sum())).astype(np.float32))
        # The gradient is that of the weighted Huber loss.
        self._descend(chosen, errors.clamp(-1, 1) * shares, float((errors.abs() * shares).sum()), tick)
        if settings.prioritized:
            self.replay.reprioritize(batch, errors.cpu().numpy())

    def _along_sequences(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        """The online values of each step, and the values to bootstrap from, by one pass over each sequence."""
        tensor, where = self.policy.tensor, (batch.items, np.zeros_like(batch.items), self.replay.span)
        inputs = tensor(self.replay.observations(*where))
        self.online.features.fit(inputs[: len(batch.mask)][tensor(batch.mask) > 0])
        values = self.online(inputs, tensor(batch.states))
        with torch.no_grad():
            next_values = self.target(inputs, tensor(batch.states))
        best = self._best_legal(next_values, values if self.settings.double_q else next_values, where)
        return values, best.gather(0, tensor(batch.bootstrap_at))

    def _at_both_ends(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        """The online and bootstrap values without a carried state, from windows that end n steps apart."""
        length = max(self.settings.used_window, 1)
        now, then = (
            self.policy.tensor(self.replay.observations(batch.items, end + 1 - length, length))
            for end in (np.zeros_like(batch.items), batch.bootstrap_at[0])
        )
        self.online.features.fit(now[-1])
        with torch.no_grad():
            next_values = self.target(then)
            chooser = self.online(then) if self.settings.double_q else next_values
            best = self._best_legal(next_values, chooser, (batch.items, batch.bootstrap_at[0], 1))
        return self.online(now), best

    def _best_legal(self, values: torch.Tensor, chooser: torch.Tensor, where: tuple[Array, Array, int]) -> torch.Tensor:
        """The `values` of the legal actions that the `chooser` likes best, at the steps that `where` names."""
        if (illegal := self.replay.illegal(*where)) is not None:
            chooser = chooser.detach().masked_fill(self.policy.tensor(illegal), -torch.inf)
        return values.gather(2, chooser.argmax(dim=2, keepdim=True))[..., 0]

    def arrays(self, resumable: bool) -> Arrays:
        arrays = super().arrays(resumable)
        if resumable:
            arrays |= nest("target", weights(self.target))
            arrays |= nest("replay", self.replay.arrays() | {"actor_states": self.states})
        return arrays

    def restore(self, saved: Arrays) -> None:
        super().restore(saved)
        load_weights(self.target, under("target", saved) or under("online", saved))
        replay = under("replay", saved)
        if replay and len(replay["actor_states"]) == len(self.states):  # Its rings belong to that many players.
            self.policy.restore_states(self.states, replay["actor_states"])
            self.replay.restore(replay)
