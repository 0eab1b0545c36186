"""Parallelised Q-learning (Gallici et al., 2025) for the players of one role."""

from typing import NamedTuple

import numpy as np

from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import shuffle, uniform
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError, fill, nest, under
from pentathlon.trainers.common.rollout import Transitions
from pentathlon.trainers.deep.actor import GREEDY, Chance, Choice, QPolicy
from pentathlon.trainers.deep.learner import Learner, Tick
from pentathlon.trainers.deep.settings import MAX_BYTES

import torch  # isort: skip  (after the network's module, which explains a missing extra)

_FITTED_ROWS = 256  # Of each rollout, for the statistics of the inputs.


class Steps(NamedTuple):
    """One rollout, shaped [step, player]."""

    actions: Array
    rewards: Array
    best: Array
    """The highest value of a legal action, when the player acted."""
    final: Array
    """The same for the observation that followed, if the episode or the rollout was cut off there; or else 0."""
    at_random: Array
    over: Array
    valid: Array


@kernel
def _repeat(choice: Choice, before: Array, masks: Array | None, repeats: Array, stream: Record, longest: int) -> None:
    """Hold each random action for n steps or more with chance 1 / n (Dabney et al., 2021).

    `before` has the states that the players acted from, and `repeats` how many more steps each must hold its action.
    """
    for player in range(len(repeats)):
        held = np.int64(before[player, -1]) - 1
        if repeats[player] > 0 and held >= 0 and (masks is None or masks[player, held]):
            choice.actions[player], choice.states[player, -1], choice.at_random[player] = held, held + 1, True
            repeats[player] -= 1
        else:
            repeats[player] = min(int(1 / (1 - uniform(stream))), longest) - 1 if choice.at_random[player] else 0


@kernel
def _record(steps: Steps, step: int, outcome: tuple[Array, ...], choice: Choice, is_last: bool, cut_off: Array) -> int:
    """Store a step. List in `cut_off` the players that need a `final` value, and return how many they are."""
    actions, rewards, terminated, truncated, valid = outcome
    count = 0
    for player in range(len(valid)):
        steps.actions[step, player], steps.rewards[step, player] = actions[player], rewards[player]
        steps.best[step, player], steps.final[step, player] = choice.best[player], 0
        steps.at_random[step, player], steps.valid[step, player] = choice.at_random[player], valid[player]
        steps.over[step, player] = terminated[player] or truncated[player] or not valid[player]
        if valid[player] and not terminated[player] and (truncated[player] or is_last):
            cut_off[count] = player
            count += 1
    return count


@kernel
def _forget(states: Array, over: Array) -> None:
    for player in range(len(over)):
        if over[player]:
            states[player] = 0


@kernel(allocates=True)
def lambda_returns(steps: Steps, scale: float, gamma: float, q_lambda: float) -> Array:
    """Peng's Q(λ) target for each step, with rewards multiplied by `scale`. It stops short of a random action."""
    returns = np.empty(steps.best.shape, np.float32)
    for step in range(len(returns) - 1, -1, -1):
        for player in range(steps.best.shape[1]):
            if step == len(returns) - 1 or steps.over[step, player]:
                later = steps.final[step, player]
            elif steps.at_random[step + 1, player]:
                later = steps.best[step + 1, player]
            else:
                later = q_lambda * returns[step + 1, player] + (1 - q_lambda) * steps.best[step + 1, player]
            target = scale * steps.rewards[step, player] + gamma * later
            returns[step, player] = target if steps.valid[step, player] else steps.best[step, player]
    return returns


@kernel
def _shuffle(stream: Record, items: Array) -> None:
    shuffle(stream, items, len(items))


class RolloutLearner(Learner):
    """Gathers a rollout of all its players, learns from it, and throws it away."""

    def __init__(self, policy: QPolicy, players: int, seed: int) -> None:
        super().__init__(policy, players, seed)
        settings = self.settings
        shape = (settings.rollout_length(players), players)
        if shape[0] * players * policy.inputs.size * np.dtype(policy.inputs.dtype).itemsize > MAX_BYTES:
            raise ValueError(f"a rollout would take more than {MAX_BYTES:,} bytes: lower n_envs or n_steps")
        self.inputs = np.zeros((*shape, policy.inputs.size), policy.inputs.dtype)
        self.steps = Steps(*(np.zeros(shape, kind) for kind in ("i8", "f8", "f4", "f4", "?", "?", "?")))
        self.starts = np.zeros((shape[0] // settings.n_steps, *self.states.shape), np.float32)
        """The recurrent states at every `n_steps`-th step."""
        self.cursor = 0
        self._cut_off, self._repeats = np.zeros((2, players), np.int64)

    def act(self, obs: Array, masks: Array | None, chance: Chance) -> Array:
        actions = super().act(obs, masks, chance)
        if (longest := self.settings.epsilon_repeat) > 1:
            _repeat(self._choice, self._acted_from, masks, self._repeats, self.stream[0], longest)
        return actions

    def absorb(self, transitions: Transitions, next_masks: Array | None, tick: Tick) -> None:
        step, is_last = self.cursor, self.cursor + 1 == len(self.inputs)
        self.inputs[step] = self._inputs
        if step % self.settings.n_steps == 0:
            self.starts[step // self.settings.n_steps] = self._acted_from
        _, actions, rewards, next_obs, *endings = transitions
        if count := _record(self.steps, step, (actions, rewards, *endings), self._choice, is_last, self._cut_off):
            rows = self._cut_off[:count]
            states, masks = self.states[rows], None if next_masks is None else next_masks[rows]
            inputs = self.policy.inputs.encode(next_obs[rows], states)
            self.steps.final[step, rows] = self.actor.act(inputs, states, masks, self.stream, GREEDY).best
        _forget(self.states, self.steps.over[step])
        self.cursor = 0 if is_last else step + 1
        if is_last:
            self._update(tick)

    def abandon_episodes(self) -> None:
        super().abandon_episodes()
        if self.cursor:  # The latest step has nothing to bootstrap from, but the one before can bootstrap from it.
            self.steps.valid[self.cursor - 1] &= self.steps.over[self.cursor - 1]
            self.steps.over[self.cursor - 1] = True

    def _update(self, tick: Tick) -> None:
        settings, steps, scaler = self.settings, self.steps, self.reward_scaler
        if (factor := scaler.observe(steps.rewards, steps.valid, steps.over)) != 1 and self.optimizer.moments:
            self._rescale(factor)
            for values in (steps.best, steps.final):
                values *= np.float64(factor)
        goes_on = np.ones((*steps.over.shape, 1), np.float32)
        goes_on[1:, :, 0] = ~steps.over[:-1]
        returns = lambda_returns(steps, scaler.scale, settings.gamma, settings.q_lambda)
        by_step = self.inputs, goes_on, steps.actions, returns, steps.best, steps.valid
        sequences = list(map(self._as_sequences, by_step))
        order = np.flatnonzero(sequences[-1].any(axis=0))
        for epoch in range(settings.n_epochs if len(order) else 0):
            _shuffle(self.stream[0], order)
            for index, chosen in enumerate(np.array_split(order, min(settings.n_minibatches, len(order)))):
                self._learn_from(chosen, [array.take(chosen, axis=1) for array in sequences], epoch + index == 0, tick)

    def _as_sequences(self, array: Array) -> Array:
        """From [step, player, ...] to [step, sequence, ...]. Without memory, each step is a sequence of its own."""
        length, rest = self.settings.n_steps if self.settings.has_memory else 1, array.shape[2:]
        return array.reshape(-1, length, array.shape[1], *rest).swapaxes(0, 1).reshape(length, -1, *rest)

    def _learn_from(self, sequences: Array, minibatch: list[Array], is_first: bool, tick: Tick) -> None:
        tensor, online, valid = self.policy.tensor, self.online, minibatch.pop()
        inputs, goes_on, actions, returns, best = map(tensor, minibatch)
        if is_first:
            rows = np.flatnonzero(valid)
            online.features.fit(inputs.flatten(0, 1)[tensor(rows[:: 1 + len(rows) // _FITTED_ROWS])])
        starts = tensor(self.starts.reshape(-1, online.state_size + 1)[sequences, :-1]) if online.state_size else None
        chosen = online(inputs, starts, goes_on).gather(2, actions[..., None])[..., 0]
        if share := self.settings.gap_widening:
            returns = returns - share * (best - chosen.detach()).clamp_min_(0)
        gradient = (chosen.detach() - returns).mul_(tensor(valid / np.float32(valid.sum())))  # Of the squared error.
        self._descend(chosen, gradient, float(torch.linalg.vector_norm(gradient, 1)), tick)

    def _under_way(self) -> Arrays:
        """Views of what the rollout holds so far."""
        held = {name: array[: self.cursor] for name, array in (self.steps._asdict() | {"inputs": self.inputs}).items()}
        return held | {"starts": self.starts[: -(-self.cursor // self.settings.n_steps)]}

    def arrays(self, resumable: bool) -> Arrays:
        rollout = self._under_way() | {"actor_states": self.states, "repeats": self._repeats}
        return super().arrays(resumable) | (nest("rollout", rollout) if resumable else {})

    def restore(self, saved: Arrays) -> None:
        super().restore(saved)
        rollout = under("rollout", saved)
        if not rollout or len(rollout["actor_states"]) != len(self.states):  # It belongs to that many players.
            return
        self.policy.restore_states(self.states, rollout["actor_states"])
        fill({"repeats": self._repeats}, rollout)
        self.cursor = len(rollout["actions"])
        if self.cursor >= len(self.inputs) or self._under_way()["starts"].shape != rollout["starts"].shape:
            self.cursor = 0  # It was gathered with another n_steps.
            return
        fill(self._under_way(), rollout)
        if not np.isin(self.steps.actions, range(self.policy.action_space.n)).all():
            raise CheckpointError("the checkpoint is damaged: its rollout has an action out of range")
