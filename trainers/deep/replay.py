"""Sequence replay that stores each observation once.

Each player writes to a ring of its own. A slot holds an observation and the action taken there; an episode's
last observation takes one more slot, with a marker for an action. A sequence starts at every `stride`-th
step of an episode and stops at its end, so each transition is learned from in exactly one sequence.
"""

import math
import mmap
from typing import Any, NamedTuple

import numpy as np

from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import uniform
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError, fill, fitted
from pentathlon.trainers.common.sum_tree import find, new_tree, priority, set_priority
from pentathlon.trainers.deep.settings import MAX_BYTES, DRQNSettings

CUT_SHORT, TERMINAL = -1, -2
_OLDEST = 2**62
LEAST_PRIORITY = 1e-3
WORST_STEP_SHARE = 0.9  # Of a sequence's priority; the rest is its mean error (Kapturowski et al., 2019).


class Layout(NamedTuple):
    stride: int
    burn_in: int
    n_steps: int
    gamma: float
    guard: int
    """Sequences retire this many slots before they are overwritten, with the state and history they need."""


class Rings(NamedTuple):
    observations: Array
    actions: Array
    rewards: Array
    ages: Array
    states: Array
    """The actor's recurrent state at the start of a sequence: one for each `stride` slots."""
    cursors: Array
    next_ages: Array
    tree: Array
    highest: Array
    filled: Array
    """How many slots of the fullest ring have ever been written."""
    illegal: Array
    """For each slot, the actions that a mask ruled out."""


class Batch(NamedTuple):
    """Sampled sequences. Arrays of two axes are [step, sequence]."""

    items: Array
    weights: Array
    states: Array
    actions: Array
    returns: Array
    discounts: Array
    """Of the value to bootstrap from; 0 after a termination."""
    bootstrap_at: Array
    mask: Array


@kernel
def _write(rings: Rings, layout: Layout, player: int, obs: Array, action: int, reward: float) -> int:
    slots, slot = rings.actions.shape[1], rings.cursors[player]
    retiring = player * slots + (slot + layout.guard) % slots
    if priority(rings.tree, retiring) > 0:
        set_priority(rings.tree, retiring, 0.0)
    stored = rings.observations[player, slot]
    for index in range(len(stored)):
        stored[index] = obs[index]
    rings.actions[player, slot], rings.rewards[player, slot] = action, reward
    rings.ages[player, slot] = rings.next_ages[player]
    rings.cursors[player] = (slot + 1) % slots
    rings.next_ages[player] += 1
    rings.filled[0] = max(rings.filled[0], slot + 1)
    return int(slot)


@kernel
def _mask(illegal: Array, masks: Array | None, player: int) -> None:
    if masks is not None:
        for action in range(len(illegal)):
            illegal[action] = not masks[player, action]


@kernel
def _admit(rings: Rings, layout: Layout, player: int, slot: int, back: int) -> None:
    """Make the sequence that starts `back` steps before `slot` available, if one starts there."""
    slots, start_age = rings.actions.shape[1], rings.ages[player, slot] - back
    has_lessons = start_age == 0 or back > layout.burn_in
    if start_age >= 0 and start_age % layout.stride == 0 and has_lessons:
        set_priority(rings.tree, player * slots + (slot - back) % slots, rings.highest[0])


@kernel
def _add(
    rings: Rings, layout: Layout, transitions: tuple[Array, ...], states: Array, masks: Any, next_masks: Any
) -> None:
    obs, actions, rewards, next_obs, terminated, truncated, valid = transitions
    span = layout.burn_in + layout.stride + layout.n_steps
    for player in range(len(valid)):
        if not valid[player]:
            continue
        slot = _write(rings, layout, player, obs[player], actions[player], rewards[player])
        _mask(rings.illegal[player, slot], masks, player)
        age = rings.ages[player, slot]
        if age > 0 and age % layout.stride == 0:
            for index in range(rings.states.shape[2]):
                rings.states[player, slot // layout.stride, index] = states[player, index]
        _admit(rings, layout, player, slot, span - 1)
        if terminated[player] or truncated[player]:
            slot = _write(rings, layout, player, next_obs[player], TERMINAL if terminated[player] else CUT_SHORT, 0)
            _mask(rings.illegal[player, slot], next_masks, player)
            for back in range(1, span):
                _admit(rings, layout, player, slot, back)
            rings.next_ages[player] = 0


@kernel
def _sample(rings: Rings, layout: Layout, stream: Record, batch: Batch) -> None:
    slots, size = rings.actions.shape[1], len(batch.items)
    for column in range(size):
        item = batch.items[column] = find(rings.tree, (column + uniform(stream)) / size)
        batch.weights[column] = priority(rings.tree, item)
        player, start = divmod(item, slots)
        opens_episode = rings.ages[player, start] == 0
        if not opens_episode:
            for index in range(rings.states.shape[2]):
                batch.states[column, index] = rings.states[player, start // layout.stride, index]
        for step in range(layout.burn_in + layout.stride):
            if rings.actions[player, (start + step) % slots] < 0:
                break
            batch.actions[step, column] = rings.actions[player, (start + step) % slots]
            batch.mask[step, column] = opens_episode or step >= layout.burn_in
            later, total, discount = step, 0.0, 1.0
            while later < step + layout.n_steps and rings.actions[player, (start + later) % slots] >= 0:
                total += discount * rings.rewards[player, (start + later) % slots]
                discount *= layout.gamma
                later += 1
            batch.returns[step, column], batch.bootstrap_at[step, column] = total, later
            batch.discounts[step, column] = discount * (rings.actions[player, (start + later) % slots] != TERMINAL)


@kernel
def _gather(rings: Rings, source: Array, items: Array, offsets: Array, out: Array) -> None:
    slots = rings.actions.shape[1]
    for column in range(len(items)):
        player, start = divmod(items[column], slots)
        for step in range(len(out)):
            shift = offsets[column] + step
            if rings.ages[player, start] + shift >= 0:
                stored, row = source[player, (start + shift) % slots], out[step, column]
                for index in range(len(row)):
                    row[index] = stored[index]
                if rings.actions[player, (start + shift) % slots] < 0:
                    break


@kernel
def _reprioritize(rings: Rings, items: Array, priorities: Array) -> None:
    for column in range(len(items)):
        set_priority(rings.tree, items[column], priorities[column])
        rings.highest[0] = max(rings.highest[0], priorities[column])


@kernel
def _plant(tree: Array, priorities: Array, slots: int) -> None:
    for player, slot in np.ndindex(priorities.shape):
        if priorities[player, slot] > 0:
            set_priority(tree, player * slots + slot, float(priorities[player, slot]))


def _untouched_zeros(*shape: int, dtype: Any = np.float32) -> Array:
    """Zeros that take memory only where written. NumPy's come in huge pages, 2 MB for each ring at once."""
    size = math.prod(shape)
    try:
        memory = mmap.mmap(-1, np.dtype(dtype).itemsize * max(size, 1), access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError(error) from None
    return np.frombuffer(memory, dtype, size).reshape(shape)


def _filled_part(rings: Rings) -> Arrays:
    """Views of the slots that have been written. Of the tree they hold only the leaves."""
    (players, slots), blocks, filled = rings.actions.shape, rings.states.shape[1], rings.filled.item()
    leaves = rings.tree[len(rings.tree) // 2 :][: players * slots].reshape(players, slots)
    by_slot = {name: getattr(rings, name) for name in ("observations", "actions", "rewards", "ages")}
    part = {name: array[:, :filled] for name, array in (by_slot | {"priorities": leaves}).items()}
    return part | {"states": rings.states[:, : -(-filled * blocks // slots)]}


def _stored(rings: Rings) -> Arrays:
    small = {name: getattr(rings, name) for name in ("cursors", "next_ages", "highest", "filled")}
    return _filled_part(rings) | small | {"capacity": np.array([rings.actions.shape[1], rings.states.shape[1]])}


def _require_within(low: float, high: float | Array, **arrays: Array) -> None:
    for name, array in arrays.items():
        if not ((array >= low) & (array <= high)).all():
            raise CheckpointError(f"the checkpoint is damaged: its replay buffer has {name} out of range")


def from_format_1(saved: Arrays) -> Arrays:
    """Today's arrays, from those of format 1, which stored every slot and the whole tree."""
    rings = Rings(
        **{name: saved[name] for name in Rings._fields[:-2]}, filled=np.zeros(1, np.int64), illegal=np.empty(0)
    )
    has_wrapped = rings.ages[:, -2:].any() or rings.actions[:, -2:].any() or rings.observations[:, -2:].any()
    rings.filled[0] = rings.actions.shape[1] if has_wrapped else rings.cursors.max()
    return _stored(rings)


class SequenceReplay:
    """Uniform or prioritised (Schaul et al., 2016) replay of sequences, with n-step returns."""

    def __init__(
        self, settings: DRQNSettings, players: int, size: int, state_size: int, n_actions: int, dtype: Any
    ) -> None:
        self._has_masks = False
        self.settings, self._state_size = settings, state_size if settings.carries_state else 0
        stride, burn_in = (settings.sequence_length, settings.burn_in) if settings.carries_state else (1, 0)
        self.layout = Layout(stride, burn_in, settings.n_steps, settings.gamma, max(stride, settings.used_window))
        self.span = burn_in + stride + settings.n_steps
        blocks = -(-settings.buffer_size // (players * stride))
        shape = (players, blocks * stride)
        if shape[1] < (least := 2 * (self.span + self.layout.guard)):
            raise ValueError(f"buffer_size must be at least {least * players:,} for these sequences and n_envs")
        if shape[0] * shape[1] * size * np.dtype(dtype).itemsize > MAX_BYTES:
            raise ValueError(f"buffer_size={settings.buffer_size:,} would take more than {MAX_BYTES:,} bytes")
        self.rings = Rings(
            observations=_untouched_zeros(*shape, size, dtype=dtype),
            actions=np.zeros(shape, np.int32),
            rewards=np.zeros(shape, np.float32),
            ages=np.zeros(shape, np.int64),
            states=_untouched_zeros(players, blocks, self._state_size * settings.stored_state),
            cursors=np.zeros(players, np.int64),
            next_ages=np.zeros(players, np.int64),
            tree=new_tree(shape[0] * shape[1]),
            highest=np.ones(1),
            filled=np.zeros(1, np.int64),
            illegal=_untouched_zeros(*shape, n_actions, dtype=np.bool_),
        )

    def arrays(self) -> Arrays:
        masks = {"illegal": self.rings.illegal[:, : self.rings.filled.item()]} if self._has_masks else {}
        return _stored(self.rings) | masks

    def restore(self, saved: Arrays) -> None:
        """Fill an empty buffer. The memory of slots that were never written is not touched."""
        rings, slots = self.rings, self.rings.actions.shape[1]
        if not np.array_equal(saved["capacity"], self.arrays()["capacity"]):
            raise CheckpointError("the stored replay buffer has another buffer_size or sequence_length")
        fill({name: getattr(rings, name) for name in ("cursors", "next_ages", "highest", "filled")}, saved)
        _require_within(0, slots, filled=rings.filled)
        _require_within(0, min(rings.filled.item(), slots - 1), cursors=rings.cursors)
        part = {name: fitted(name, saved, own) for name, own in _filled_part(rings).items()}
        _require_within(TERMINAL, rings.illegal.shape[2] - 1, actions=part["actions"])
        _require_within(0, _OLDEST, ages=part["ages"], next_ages=rings.next_ages)
        _require_within(1, float(np.finfo(np.float32).max), highest=rings.highest)
        priorities = part.pop("priorities")
        _require_within(0, rings.highest * (part["actions"] >= 0), priorities=priorities)
        _plant(rings.tree, priorities, slots)
        self._has_masks = "illegal" in saved
        fill({name: own for name, own in self.arrays().items() if name == "illegal"}, saved)
        if rings.filled == slots:  # A copy would double the time and memory of the load.
            self.rings = rings._replace(**part)
        else:
            fill({name: own for name, own in _filled_part(rings).items() if name in part}, part)

    def scale_rewards(self, factor: float) -> None:
        rewards = _filled_part(self.rings)["rewards"]
        rewards *= np.float64(factor)

    @property
    def ready(self) -> bool:
        return bool(self.rings.tree[1] > 0)

    def add(self, transitions: tuple[Array, ...], states: Array, masks: Any = None, next_masks: Any = None) -> None:
        """Store a `Transitions` with one row a player, the states that the players acted from, and any action masks."""
        self._has_masks |= masks is not None
        _add(self.rings, self.layout, tuple(transitions), states, masks, next_masks)

    def abandon_episodes(self) -> None:
        self.rings.next_ages[:] = 0

    def sample(self, stream: Record) -> Batch:
        size = self.settings.batch_size
        shape = (self.layout.burn_in + self.layout.stride, size)
        returns, discounts, mask = np.zeros((3, *shape), np.float32)
        actions, bootstrap_at = np.zeros((2, *shape), np.int64)
        states = np.zeros((size, self._state_size), np.float32)
        batch = Batch(np.empty(size, np.int64), np.empty(size), states, actions, returns, discounts, bootstrap_at, mask)
        _sample(self.rings, self.layout, stream, batch)
        # (N P) ** -beta over the batch's largest: N and the total priority cancel.
        batch.weights[:] = (batch.weights / batch.weights.min()) ** -self.settings.priority_beta
        return batch

    def observations(self, items: Array, offsets: Array, steps: int) -> Array:
        """[step, sequence, feature], from `offsets` after each start. Steps outside the episode are zeros."""
        return self._gathered(self.rings.observations, items, offsets, steps)

    def illegal(self, items: Array, offsets: Array, steps: int) -> Array | None:
        """The illegal actions that go with those `observations`; None if there never was a mask."""
        return self._gathered(self.rings.illegal, items, offsets, steps) if self._has_masks else None

    def _gathered(self, source: Array, items: Array, offsets: Array, steps: int) -> Array:
        out = np.zeros((steps, len(items), source.shape[2]), source.dtype)
        _gather(self.rings, source, items, offsets, out)
        return out

    def reprioritize(self, batch: Batch, errors: Array) -> None:
        sizes = np.abs(errors) * batch.mask
        mean = sizes.sum(axis=0) / np.maximum(batch.mask.sum(axis=0), 1)
        mixed = WORST_STEP_SHARE * sizes.max(axis=0) + (1 - WORST_STEP_SHARE) * mean
        _reprioritize(self.rings, batch.items, (mixed + LEAST_PRIORITY) ** self.settings.priority_alpha)
