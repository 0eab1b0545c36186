"""Reference policies for the grid, and the `predict` that any policy for it needs."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from pentathlon.envs.load_balancing.queues import NONE
from pentathlon.envs.load_balancing.rules import (
    DIRECTIONS,
    NEIGHBOURS,
    OWN_PROCESSING,
    PROCESS,
    neighbours_on,
)
from pentathlon.envs.policy import GamePolicy, plays_deterministically
from pentathlon.kernel import Array, Record, kernel
from pentathlon.options import unknown, whole_number
from pentathlon.streams import argmax, checked_seed, derive, new_stream

_SIZE = NEIGHBOURS + DIRECTIONS


class GridPolicy(GamePolicy):
    """An observation does not say which neighbours exist, so a policy must know whose it is."""

    neighbours: Array
    prediction_stream: Array
    """The random stream that `predict` draws from."""

    def _act(self, seats: Array, observations: Array, deterministic: bool) -> Array:
        raise NotImplementedError

    def _act_checked(self, seats: Any, observations: Any, deterministic: bool) -> Array:
        rows = np.asarray(observations, np.float32)
        if rows.shape[-1:] != (_SIZE,) or not (rows >= 0).all():
            raise ValueError(f"an observation must be {_SIZE} queue lengths")
        seats = np.broadcast_to(seats, rows.shape[:-1])
        return self._act(seats.flatten(), rows.reshape(-1, _SIZE).copy(), bool(deterministic)).reshape(seats.shape)

    def _seat(self, agent: str) -> int:
        number = agent.removeprefix("agent_")
        if not number.isdecimal() or int(number) >= len(self.neighbours):
            raise ValueError(f"unknown agent {agent!r}; they are agent_0 to agent_{len(self.neighbours) - 1}")
        return int(number)

    def predict_all(self, observations: Array, deterministic: bool = False) -> Array:
        """The actions for the arrays of `make_batch`."""
        if np.shape(observations)[-2:-1] != (len(self.neighbours),):
            raise ValueError(f"the policy is for {len(self.neighbours)} agents, not for {np.shape(observations)}")
        return self._act_checked(np.arange(len(self.neighbours)), observations, deterministic)

    def joint_predictor(self) -> Callable[[Array, bool], Array]:
        return self.predict_all

    def predict(
        self, observation: Mapping[str, Any], state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[dict[str, Any], None]:
        """Takes and returns dictionaries keyed by agent."""
        seen = np.moveaxis(np.array(list(observation.values())), 0, -2)
        actions = self._act_checked([self._seat(agent) for agent in observation], seen, deterministic)
        return dict(zip(observation, np.moveaxis(actions, -1, 0), strict=True)), None

    def policy(self, agent: str) -> "AgentPolicy":
        return AgentPolicy(self, self._seat(agent))


class AgentPolicy(NamedTuple):
    grid_policy: GridPolicy
    seat: int

    @property
    def prediction_stream(self) -> Array:
        """The random stream that `predict` draws from, which all the grid policy's agents share."""
        return self.grid_policy.prediction_stream

    @property
    def best_when_greedy(self) -> bool:
        """Whether to ask for deterministic actions, as for the grid policy."""
        return plays_deterministically(self.grid_policy)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, None]:
        return self.grid_policy._act_checked(self.seat, observation, deterministic)[()], None


@kernel(allocates=True)
def _route(stream: Record, neighbours: Array, by_length: bool, seats: Array, observations: Array) -> Array:
    actions, merits = np.empty(len(seats), np.int64), np.empty(DIRECTIONS + 1)
    for row in range(len(seats)):
        merits[PROCESS] = by_length * (0.5 - observations[row, OWN_PROCESSING])  # The half keeps ties at home.
        for direction in range(DIRECTIONS):
            exists = neighbours[seats[row], direction] != NONE
            merits[direction + 1] = by_length * -observations[row, NEIGHBOURS + direction] if exists else -np.inf
        actions[row] = argmax(stream, merits)
    return actions


class ReferencePolicy(GridPolicy):
    """Process everything locally; choose any open way at random; or choose the shortest processing queue nearby."""

    KINDS = ("local", "random", "shortest-queue")

    def __init__(
        self, kind: Literal["local", "random", "shortest-queue"], size: int = 10, seed: int | None = None
    ) -> None:
        if kind not in self.KINDS:
            raise unknown("reference policy", kind, self.KINDS)
        self.kind, self.neighbours = kind, neighbours_on(whole_number("size", size, 1, 1000))
        self.prediction_stream = new_stream(derive(checked_seed(seed), "prediction"))

    def _act(self, seats: Array, observations: Array, deterministic: bool) -> Array:
        if self.kind == "local":
            return np.full(len(seats), PROCESS)
        return _route(self.prediction_stream[0], self.neighbours, self.kind == "shortest-queue", seats, observations)
