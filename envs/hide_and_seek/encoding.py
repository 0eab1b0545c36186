"""The radar as inputs that suit a neural network: nearness, one-hot kinds, and the last action."""

import functools
from typing import Any

import numpy as np
from gymnasium import spaces

from pentathlon.envs.hide_and_seek.radar import KINDS, OBSTACLE, OPPONENT, RAYS, TEAMMATE
from pentathlon.envs.problem import Encoder, Space
from pentathlon.kernel import Array, kernel

N_ACTIONS, NO_ACTION = 8, -1
RAW_SIZE, ENCODED_SIZE = 2 * RAYS, KINDS * RAYS + N_ACTIONS


@kernel
def encode_ray(out: Array, ray: int, distance: float, kind: int, reach: float) -> None:
    out[ray] = np.float32(1) - distance / np.float32(reach)
    out[OBSTACLE * RAYS + ray] = kind == OBSTACLE
    out[OPPONENT * RAYS + ray] = kind == OPPONENT
    out[TEAMMATE * RAYS + ray] = kind == TEAMMATE


@kernel
def encode_action(out: Array, last_action: int) -> None:
    for action in range(N_ACTIONS):
        out[KINDS * RAYS + action] = last_action == action


@kernel
def _encode_all(radars: Array, last_actions: Array, reach: float, out: Array) -> None:
    for row in range(len(radars)):
        for ray in range(RAYS):
            encode_ray(out[row], ray, radars[row, 2 * ray], radars[row, 2 * ray + 1], reach)
        encode_action(out[row], last_actions[row])


def radar_encoder(observation_space: Space, action_space: spaces.Discrete[Any]) -> Encoder | None:
    """`encode` as an `Encoder`, if `observation_space` is the raw or flattened radar and `action_space` the game's."""
    if not isinstance(observation_space, spaces.Box) or (observation_space.high.size, action_space.n) != (
        RAW_SIZE,
        N_ACTIONS,
    ):
        return None
    return Encoder(ENCODED_SIZE, functools.partial(encode, radar_range=float(observation_space.high.flat[0])))


def encode(radars: Array, last_actions: Array, radar_range: float = 3.0) -> Array:
    """Convert raw radars into what the option ``encode=True`` observes.

    Args:
        radars: A batch, shaped [n, 37, 2] or [n, 74].
        last_actions: The action before each radar, shaped [n]. It is -1 at the start of an episode.
        radar_range: The game's option of that name, in cells.

    Returns:
        An array shaped [n, 156], with values from 0 to 1.
    """
    flat = np.ascontiguousarray(radars, np.float32).reshape(len(last_actions), RAW_SIZE)
    out = np.empty((len(flat), ENCODED_SIZE), np.float32)
    _encode_all(flat, np.asarray(last_actions, np.int64), float(radar_range), out)
    return out
