"""The scripted player. It goes by its own radar alone, and never walks into a wall that it sees."""

import math
from typing import Any, Literal

import numpy as np

from pentathlon.envs.hide_and_seek.board import make_grid
from pentathlon.envs.hide_and_seek.radar import (
    ANGLES,
    HIDER,
    KINDS,
    OBSTACLE,
    OPPONENT,
    RAYS,
    SEEKER,
    STRAIGHT_AHEAD,
    Radar,
    kind_of,
    make_radar,
)
from pentathlon.kernel import Array, Record, kernel
from pentathlon.options import unknown
from pentathlon.streams import below, checked_seed, derive, new_stream, uniform

KEEP, RIGHT, ABOUT, LEFT = range(4)
KEEPS_GOING = 0.7
_STEP_OF_TURN = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])  # As (right, forward).
_RAY_OF_TURN = np.array([STRAIGHT_AHEAD, RAYS - 1, -1, 0])


@kernel
def _forward_after(turn: int) -> int:
    return 2 * turn + 1


@kernel
def _looks_open(echoes: Array, radar: Radar, turn: int) -> bool:
    if turn == ABOUT:
        return True
    echo = echoes[_RAY_OF_TURN[turn]]
    return bool((kind_of(echo) != OBSTACLE) | (radar.distances[np.uint16(echo)] >= 1))


@kernel
def _opponent_cell(echoes: Array, radar: Radar) -> tuple[int, int]:
    """The cell of the nearest opponent in view, as (right, forward); (0, 0) if there is none."""
    nearest, right, forward = math.inf, 0, 0
    for ray in range(RAYS):
        distance = radar.distances[echoes[ray]]
        if kind_of(echoes[ray]) == OPPONENT and distance < nearest:
            nearest, inside = distance, distance + 1e-3
            right, forward = round(inside * math.sin(ANGLES[ray])), round(inside * math.cos(ANGLES[ray]))
    return right, forward


@kernel
def _respond(stream: Record, echoes: Array, radar: Radar, role: int, right: int, forward: int) -> int:
    """The open way that most shortens (seeker) or lengthens (hider) the distance. Ties fall at random."""
    best, best_merit = ABOUT, -math.inf
    for turn in range(len(_STEP_OF_TURN)):
        if _looks_open(echoes, radar, turn):
            squared = (right - _STEP_OF_TURN[turn, 0]) ** 2 + (forward - _STEP_OF_TURN[turn, 1]) ** 2
            merit = (-squared if role == SEEKER else squared) + uniform(stream)
            if merit > best_merit:
                best, best_merit = turn, merit
    return best


@kernel
def _wander(stream: Record, echoes: Array, radar: Radar) -> int:
    ahead = _looks_open(echoes, radar, KEEP)
    right, left = _looks_open(echoes, radar, RIGHT), _looks_open(echoes, radar, LEFT)
    if ahead and (uniform(stream) < KEEPS_GOING) | (not (right | left)):
        return KEEP
    if right & left:
        return RIGHT if below(stream, 2) else LEFT
    return RIGHT if right else LEFT if left else ABOUT


@kernel
def scripted_action(stream: Record, echoes: Array, radar: Radar, role: int, may_see: bool) -> int:
    """The script's action. A caller who knows that no opponent is in view saves the search, with a false `may_see`."""
    right, forward = _opponent_cell(echoes, radar) if may_see else (0, 0)
    if right == 0 and forward == 0:
        return _forward_after(_wander(stream, echoes, radar))
    return _forward_after(_respond(stream, echoes, radar, role, right, forward))


@kernel
def _script_all(streams: Array, echoes: Array, radar: Radar, role: int, actions: Array) -> None:
    for row in range(len(echoes)):
        actions[row] = scripted_action(streams[row % len(streams)], echoes[row], radar, role, True)


class ScriptedPolicy:
    """The scripted player as a model with `predict`. It needs the raw or flattened radar, not an encoding or pixels.

    Args:
        role: A seeker moves towards an opponent in view, and a hider away. Both wander when they see none.
        radar_range: The game's option of that name, in cells.
        seed: Fixes the random choices.
    """

    def __init__(self, role: Literal["seeker", "hider"], radar_range: float = 3.0, seed: int | None = None) -> None:
        roles = {"seeker": SEEKER, "hider": HIDER}
        if role not in roles:
            raise unknown("role", role, roles)
        self._role = roles[role]
        self._radar = make_radar(float(radar_range), make_grid(1, 1, 0, math.ceil(radar_range)))
        self.prediction_stream = new_stream(derive(checked_seed(seed), "prediction", self._role))

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        *,
        streams: Array | None = None,
    ) -> tuple[Any, None]:
        """Choose actions, as a Stable-Baselines3 model does.

        Args:
            observation: One radar, shaped [37, 2] or [74], or a batch of them.
            state: Ignored, as the script has no memory.
            episode_start: Ignored.
            deterministic: Ignored: the script always wanders and breaks ties at random.
            streams: A random stream for each observation, to draw from in place of `prediction_stream`.

        Returns:
            The action or actions, and None.
        """
        if np.shape(observation)[-2:] != (RAYS, 2) and np.shape(observation)[-1:] != (2 * RAYS,):
            raise ValueError(f"the script needs the raw or flattened radar, not shape {np.shape(observation)}")
        rays = np.asarray(observation, np.float32).reshape(-1, RAYS, 2)
        distances = self._radar.distances[::KINDS]
        ranks = np.searchsorted(distances[:-1], rays[..., 0])
        actions = np.empty(len(rays), np.int64)
        echoes = ranks * KINDS + rays[..., 1].astype(np.int64) % KINDS
        _script_all(self.prediction_stream if streams is None else streams, echoes, self._radar, self._role, actions)
        return actions[0] if np.shape(observation) in ((RAYS, 2), (2 * RAYS,)) else actions, None
