"""Reference policies for the grid, and the `predict` that any policy for it needs."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from pentathlon.envs.load_balancing.config import ObsType
from pentathlon.envs.load_balancing.queues import NONE
from pentathlon.envs.load_balancing.rules import (
    DIRECTIONS,
    NEIGHBOURS,
    OWN_PROCESSING,
    PROCESS,
    neighbours_on,
)
from pentathlon.envs.load_balancing.scale import lengths_in
from pentathlon.envs.policy import GamePolicy, plays_deterministically
from pentathlon.kernel import Array, Record, kernel
from pentathlon.options import unknown, whole_number
from pentathlon.streams import argmax, checked_seed, derive, new_stream

_SIZE = NEIGHBOURS + DIRECTIONS
_HOME_ADVANTAGE = 1e-6  # Keeps ties at home. It is less than one task on either scale of observations.


class GridPolicy(GamePolicy):
    """Base of the policies for the whole grid. They know each agent's neighbours, which no observation shows."""

    neighbours: Array
    prediction_stream: Array
    """The random stream that `predict` draws from."""
    obs_type: ObsType | None = None
    """The `obs_type` of the observations that `predict` takes, or None if either will do."""

    def _act(self, agent_indices: Array, observations: Array, deterministic: bool) -> Array:
        raise NotImplementedError

    def _act_checked(self, agent_indices: Any, observations: Any, deterministic: bool) -> Array:
        rows = np.asarray(observations, np.float32)
        if rows.shape[-1:] != (_SIZE,) or not (rows >= 0).all():
            raise ValueError(f"an observation must be {_SIZE} queue lengths")
        if self.obs_type is not None:
            rows = lengths_in(rows, self.obs_type)
        agent_indices = np.broadcast_to(agent_indices, rows.shape[:-1])
        return self._act(agent_indices.flatten(), rows.reshape(-1, _SIZE).copy(), bool(deterministic)).reshape(
            agent_indices.shape
        )

    def _index_of(self, agent: str) -> int:
        number = agent.removeprefix("agent_")
        if not number.isdecimal() or int(number) >= len(self.neighbours):
            raise ValueError(f"unknown agent {agent!r}; they are agent_0 to agent_{len(self.neighbours) - 1}")
        return int(number)

    def predict_all(self, observations: Array, deterministic: bool = False) -> Array:
        """Choose every agent's action, on the arrays of `make_batch`.

        Args:
            observations: The queues, with shape (num_envs, agents, 6) or (agents, 6).
            deterministic: Take the best action, and do not sample one.

        Returns:
            The actions, with shape (num_envs, agents) or (agents,).
        """
        if np.shape(observations)[-2:-1] != (len(self.neighbours),):
            raise ValueError(f"the policy is for {len(self.neighbours)} agents, not for {np.shape(observations)}")
        return self._act_checked(np.arange(len(self.neighbours)), observations, deterministic)

    def joint_predictor(self) -> Callable[[Array, bool], Array]:
        return self.predict_all

    def predict(
        self, observation: Mapping[str, Any], state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[dict[str, Any], None]:
        """Choose actions, on the dictionaries of PettingZoo's parallel API.

        Args:
            observation: For each agent, one observation or a batch of them.
            state: Ignored, as the policy has no memory.
            episode_start: Ignored, as the policy has no memory.
            deterministic: Take the best action, and do not sample one.

        Returns:
            The action or actions of each agent, and None for the recurrent state.
        """
        obs = np.moveaxis(np.array(list(observation.values())), 0, -2)
        actions = self._act_checked([self._index_of(agent) for agent in observation], obs, deterministic)
        return dict(zip(observation, np.moveaxis(actions, -1, 0), strict=True)), None

    def policy(self, agent: str) -> "AgentPolicy":
        return AgentPolicy(self, self._index_of(agent))


class AgentPolicy(NamedTuple):
    """The part of a `grid_policy` that plays the agent at `agent_index`."""

    grid_policy: GridPolicy
    agent_index: int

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
        """As `GridPolicy.predict`, for one agent's `observation`, `state`, `episode_start` and `deterministic`."""
        return self.grid_policy._act_checked(self.agent_index, observation, deterministic)[()], None


@kernel(allocates=True)
def _route(stream: Record, neighbours: Array, by_length: bool, agent_indices: Array, observations: Array) -> Array:
    actions, merits = np.empty(len(agent_indices), np.int64), np.empty(DIRECTIONS + 1)
    for row in range(len(agent_indices)):
        merits[PROCESS] = by_length * (_HOME_ADVANTAGE - observations[row, OWN_PROCESSING])
        for direction in range(DIRECTIONS):
            exists = neighbours[agent_indices[row], direction] != NONE
            merits[direction + 1] = by_length * -observations[row, NEIGHBOURS + direction] if exists else -np.inf
        actions[row] = argmax(stream, merits)
    return actions


class ReferencePolicy(GridPolicy):
    """A fixed rule for routing tasks, to compare learners with. It plays with either `obs_type`.

    Args:
        kind: "local" processes every task where it is. "random" chooses uniformly among processing and the
            neighbours. "shortest-queue" chooses the shortest processing queue among its own and its neighbours'.
        size: Agents along each side of the grid.
        seed: Fixes the random choices and the breaking of ties.
    """

    KINDS = ("local", "random", "shortest-queue")

    def __init__(
        self, kind: Literal["local", "random", "shortest-queue"], size: int = 10, seed: int | None = None
    ) -> None:
        if kind not in self.KINDS:
            raise unknown("reference policy", kind, self.KINDS)
        self.kind, self.neighbours = kind, neighbours_on(whole_number("size", size, 1, 1000))
        self.prediction_stream = new_stream(derive(checked_seed(seed), "prediction"))

    def _act(self, agent_indices: Array, observations: Array, deterministic: bool) -> Array:
        if self.kind == "local":
            return np.full(len(agent_indices), PROCESS)
        return _route(
            self.prediction_stream[0], self.neighbours, self.kind == "shortest-queue", agent_indices, observations
        )
