"""The radar as inputs that suit a neural network: nearness, one-hot kinds, and the last action."""

from typing import Any

import numpy as np
from gymnasium import spaces

from pentathlon.envs.hide_and_seek.radar import KINDS, OBSTACLE, OPPONENT, RAYS, TEAMMATE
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


def is_encoded(observations: spaces.Space[Any]) -> bool:
    """Whether a space is that of ``encode=True``."""
    return bool(observations == spaces.Box(0, 1, (ENCODED_SIZE,)))


def is_radar(observations: spaces.Space[Any], actions: spaces.Discrete[Any]) -> bool:
    """Whether these are the game's spaces, with the radar raw, flattened or encoded."""
    if actions.n != N_ACTIONS or not isinstance(observations, spaces.Box):
        return False
    low, high = observations.low, observations.high.ravel()
    return is_encoded(observations) or bool(len(high) == RAW_SIZE and not low.any() and all(high[1::2] == KINDS - 1))


def encode(radars: Array, last_actions: Array, radar_range: float = 3.0) -> Array:
    """What ``encode=True`` observes, from a batch of raw radars. An episode's first "last action" is -1."""
    flat = np.ascontiguousarray(radars, np.float32).reshape(len(last_actions), RAW_SIZE)
    out = np.empty((len(flat), ENCODED_SIZE), np.float32)
    _encode_all(flat, np.asarray(last_actions, np.int64), float(radar_range), out)
    return out
