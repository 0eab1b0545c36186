"""`Rollout`: the arrays through which a trainer plays, whatever the kind of environment."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from pentathlon.envs.adapters.loops import NO_LIMIT
from pentathlon.envs.problem import MAX_REWARD
from pentathlon.kernel import Array, bind
from pentathlon.trainers.common.checkpoint import Arrays
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.episodes import EpisodeRecorder
from pentathlon.trainers.common.masks import KEY, as_masks, mask_columns
from pentathlon.trainers.common.rows import (
    NESTED,
    all_finite,
    as_rows,
    flat_size,
    from_rows,
    leaves,
    row_dtype,
    write_numbers,
    write_rows,
)
from pentathlon.trainers.common.spaces import role_of

LARGEST_REWARD = 10 * MAX_REWARD  # A step may add several of a problem's rewards up.


class Transitions(NamedTuple):
    """The latest step: `obs`, `actions`, `rewards`, `next_obs`, `terminated` and `truncated`, shaped [env, agent].

    The observations have a last axis of flattened numbers. Only the entries where `valid` is true hold a transition.
    At an episode's end `next_obs` is its real last observation, even if the environment has been reset since.
    """

    obs: Array
    actions: Array
    rewards: Array
    next_obs: Array
    terminated: Array
    truncated: Array
    valid: Array


class Rollout(ABC):
    """Plays an environment. Write `last.actions`, counted from 0; call `step`; then read `last` and `observations`.

    Episodes are reset and recorded for you.

    Args:
        env_info: The environment.
    """

    def __init__(self, env_info: EnvInfo) -> None:
        self.env_info, self.env = env_info, env_info.env
        observed, actions = zip(*env_info.role_spaces.values(), strict=True)
        rows = (env_info.num_envs, len(env_info.agents))
        self.observations = np.zeros((*rows, max(map(flat_size, observed))), np.result_type(*map(row_dtype, observed)))
        """What the agents must act on next, shaped [env, agent, number]."""
        self.playing = np.ones(rows, np.bool_)
        """Shaped [env, agent]: whose next action will count."""
        self.returns = np.zeros(rows)
        self.lengths = np.zeros(env_info.num_envs, np.int64)
        self.ended = np.zeros(env_info.num_envs, np.bool_)
        """The copies whose episode the latest step ended."""
        self.counted = np.ones(env_info.num_envs, np.bool_)
        """The copies whose episodes are recorded."""
        self.episodes = EpisodeRecorder(env_info.roles, rows)
        """The finished episodes. `episodes.count` says how many there have been."""
        self.max_steps = NO_LIMIT
        """Where a single environment's episode, or a game's, is cut off. A batch has its own limit."""
        self.unit_field: str | None = None
        """In an evaluation, the problem's `sampling_unit`."""
        self.units: list[Array] = []
        """Its value in each episode."""
        self.after_step: Callable[[], None] | None = None
        """If it is set, `step` ends by calling it."""
        obs, next_obs = np.zeros((2, *self.observations.shape), self.observations.dtype)
        terminated, truncated, valid = np.zeros((3, *rows), np.bool_)
        self.last = Transitions(obs, np.zeros(rows, np.int64), np.zeros(rows), next_obs, terminated, truncated, valid)
        """The latest step, as `Transitions`."""
        self.resets_at_once = True
        """False for a batch in next-step mode, where a copy's reset takes a step."""
        self._first_actions = np.array([int(env_info.role_spaces[role_of(name)][1].start) for name in env_info.agents])
        self._leaves = leaves(observed[0]) if isinstance(observed[0], NESTED) else None
        self._finite = bind(all_finite, self.observations)
        self._step_info: Any = {}
        self._mask_shape = (*rows, max(int(space.n) for space in actions))
        self._mask_columns = mask_columns(env_info.role_spaces[role_of(env_info.agents[0])])
        self._final_masks: Any = None
        """What the copies that the latest step has reset reported before that, if it is known."""

    def start(self, seed: int | None, options: dict[str, Any] | None = None) -> None:
        """Reset every copy of the environment, with a `seed` and its reset `options`."""
        self.returns[:], self.lengths[:], self.ended[:], self.playing[:] = 0, 0, False, True
        self._reset(seed, options)

    @abstractmethod
    def _reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None: ...

    def step(self) -> int:
        """Take `last.actions`. Returns how many copies really stepped, as in next-step mode some only reset."""
        stepped = self._step()
        if self.after_step is not None:
            self.after_step()
        return stepped

    @abstractmethod
    def _step(self) -> int: ...

    @abstractmethod
    def infos(self) -> list[dict[str, Any]]:
        """The `info` of the latest step, as a new dictionary for each copy."""

    @contextlib.contextmanager
    def cutting_off(self, steps: int | None) -> Iterator[None]:
        """Within the block, an episode is truncated after `steps` at the latest. None changes nothing."""
        owner, name = self._limit() if steps else (self, "max_steps")
        setattr(owner, name, min(earlier := getattr(owner, name), steps or NO_LIMIT))
        try:
            yield
        finally:
            setattr(owner, name, earlier)

    def _limit(self) -> tuple[Any, str]:
        """The object, and its attribute, that says where episodes are cut off."""
        return self, "max_steps"

    def restart(self) -> None:
        """End the episode under way, as if it had been truncated."""
        raise ValueError("only a single environment can be restarted in mid-episode")

    def position(self) -> Arrays:
        """The arrays that say where the episodes under way stand."""
        return {name: getattr(self, name) for name in ("observations", "playing", "returns", "lengths", "ended")}

    def check_position(self) -> None:
        """Raise ValueError if a `position` from a file could not have come from this environment."""
        space = self.env_info.observation_space
        as_rows(from_rows(self.observations.reshape(self.playing.size, -1), space), space)
        if (self.lengths < 0).any() or not np.isfinite(self.returns).all():
            raise ValueError("an episode's length or return is impossible")

    def action_masks(self) -> Array | None:
        """The actions that are legal in `observations`, as new booleans [env, agent, action]; None without masks.

        They come from the ``"action_mask"`` of a `Dict` observation, or else from the environment's ``action_masks()``,
        or else from ``info["action_mask"]``. Where no action is legal, as for an agent that is out, all are true.
        """
        masks = self._reported_masks() if self._mask_columns is None else self.observations[..., self._mask_columns]
        return None if masks is None else as_masks(masks, self._mask_shape)

    def next_action_masks(self) -> Array | None:
        """As `action_masks`, but for `last.next_obs`. All are true where an ended episode's last mask is unknown."""
        if self._mask_columns is not None:
            return as_masks(self.last.next_obs[..., self._mask_columns], self._mask_shape)
        if (masks := self.action_masks()) is not None and (reset := self.ended & self.playing[:, 0]).any():
            masks[reset] = True if self._final_masks is None else as_masks(self._final_masks, masks.shape)[reset]
        return masks

    @abstractmethod
    def _reported_masks(self) -> Any:
        """The masks as the environment gives them outside its observations, or None."""

    def _native_masks(self) -> Array | None:
        """Those in our own environment's state, which a checkpoint or a compiled loop moves without any `info`."""
        return self.env._info_views.get(KEY)  # type: ignore[no-any-return]

    def _write(self, rows: Array, observations: Any) -> None:
        """Flatten what the environment has just returned into `rows`, and `_accept` it."""
        if self._leaves is None:
            write_numbers(rows, observations)
        else:
            write_rows(rows, observations, self._leaves)
        self._accept(rows)

    def _accept(self, rows: Array) -> None:
        """Check observations, shaped [env, agent, number], and convert them in place if they are rescaled."""
        if not self._finite(rows):
            raise ValueError("the environment returned an observation that is NaN or infinite")
        if self.env_info.rescaling is not None:
            rows[...] = self.env_info.rescaling.undo(rows)


def bad_reward() -> ValueError:
    """The error for a reward that is not within `LARGEST_REWARD`."""
    return ValueError(f"the environment returned a reward that is NaN, infinite or beyond ±{LARGEST_REWARD:g}")
