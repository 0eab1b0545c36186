"""`SelfPlay`: a DRQN for each role of a game."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from pentathlon.envs.policy import GamePolicy
from pentathlon.kernel import Array
from pentathlon.options import unknown
from pentathlon.streams import below, uniform
from pentathlon.trainers.common.checkpoint import Arrays, fill, nest, under
from pentathlon.trainers.common.rollout import Transitions
from pentathlon.trainers.common.spaces import role_of
from pentathlon.trainers.deep.actor import QPolicy
from pentathlon.trainers.deep.drqn import RoleTrainer
from pentathlon.trainers.deep.learner import Learner, load_weights, weights
from pentathlon.trainers.deep.settings import SelfPlaySettings


class OpponentPool:
    """A uniform sample of at most `capacity` snapshots of a role. One at a time plays some of the learner's `rows`."""

    def __init__(self, learner: Learner, rows: slice, capacity: int) -> None:
        self.learner, self.rows, self.capacity = learner, rows, capacity
        self.policy = copy.deepcopy(learner.policy)
        self.states = learner.states[rows].copy()
        self.learns = np.ones(len(learner.states), np.bool_)
        """False in the rows that a snapshot plays."""
        self.snapshots: list[Arrays] = []

    def stand_in(self, obs: Array, epsilon: float, actions: Array) -> None:
        inputs = self.policy.inputs(obs[self.rows], self.states)
        own, self.states = self.policy.act(inputs, self.states, self.learner.stream, epsilon)
        np.copyto(actions[self.rows], own, where=~self.learns[self.rows])

    def renew(self, taken: int) -> None:
        """Offer the pool its `taken`-th snapshot, and draw the one to play next."""
        stream = self.learner.stream[0]
        index = len(self.snapshots) if len(self.snapshots) < self.capacity else below(stream, max(taken, self.capacity))
        if index < self.capacity:
            self.snapshots[index : index + 1] = [copy.deepcopy(weights(self.learner.online))]
        load_weights(self.policy.network, self.snapshots[below(stream, len(self.snapshots))])

    def arrays(self) -> Arrays:
        arrays = nest("playing", weights(self.policy.network)) | {"states": self.states, "learns": self.learns}
        for index, snapshot in enumerate(self.snapshots):
            arrays |= nest(f"pool/{index}", snapshot)
        return arrays

    def restore(self, saved: Arrays) -> None:
        self.snapshots = [snapshot for index in range(self.capacity) if (snapshot := under(f"pool/{index}", saved))]
        for snapshot in (*self.snapshots, under("playing", saved) or weights(self.learner.online)):
            load_weights(self.policy.network, snapshot)  # The last one stays. A misshapen one is refused now.
        if "states" in saved and (len(saved["states"]), len(saved["learns"])) == (len(self.states), len(self.learns)):
            self.policy.restore_states(self.states, saved["states"])
            fill({"learns": self.learns}, saved)


class SelfPlay(RoleTrainer[SelfPlaySettings], GamePolicy):
    """Trains every role of a game at once, each with its own `DRQN` learner.

    Agents whose names differ only in a last number, such as ``seeker_0`` and ``seeker_1``, share a role and a network.
    The roles learn independently, as in Tampuu et al. (2017), "Multiagent Cooperation and Competition with Deep
    Reinforcement Learning".

    Args:
        env: A game's id, a PettingZoo parallel environment, or a batch from `make_batch`.
        device: Where PyTorch keeps the networks.
        **arguments: The other arguments of `Trainer`, and any field of `SelfPlaySettings`.
    """

    Settings = SelfPlaySettings
    plays_games = True

    def setup(self) -> None:
        super().setup()
        settings, roles = self.settings, self.env_info.roles
        for role in settings.frozen:
            if role not in roles:
                raise unknown("role to freeze", role, roles)
        # Each role's pool plays a block of the environments or, if they are too few, a share of the episodes.
        self._block = int(self.env_info.num_envs * settings.past_share / len(roles))
        self._pools: dict[str, OpponentPool] = {}
        for index, (role, agent_indices) in enumerate(roles.items()):
            if settings.past_share and role not in settings.frozen:
                players = self._block * len(agent_indices)
                rows = slice(index * players, (index + 1) * players) if self._block else slice(None)
                self._pools[role] = pool = OpponentPool(self.learners[role], rows, settings.snapshots)
                pool.learns[rows] = not self._block

    def _after_episodes(self, ended: Array) -> None:
        if self._block or not self._pools:
            return
        stream, share = next(iter(self.learners.values())).stream[0], self.settings.past_share / len(self.learners)
        for env_index in np.flatnonzero(ended):
            replaced = int(min(uniform(stream) / share, len(self.learners)))
            for index, role in enumerate(self.learners):
                if role in self._pools:
                    self._pools[role].learns.reshape(len(ended), -1)[env_index] = index != replaced

    def _act(self, role: str, obs: Array, epsilon: float) -> Array:
        frozen = role in self.settings.frozen
        actions = super()._act(role, obs, self.settings.epsilon_predict if frozen else epsilon)
        if pool := self._pools.get(role):
            pool.stand_in(obs, self.settings.epsilon_predict, actions)
        return actions

    def _absorb(self, role: str, transitions: Transitions, ticks: int, next_ticks: int) -> None:
        learner, pool, every = self.learners[role], self._pools.get(role), self.settings.snapshot_every
        if role in self.settings.frozen:
            learner.remember(transitions, learns=False)
            learner.replay.abandon_episodes()
            return
        learner.remember(transitions, learns=True if pool is None else pool.learns)
        learner.tick(ticks, next_ticks)
        if pool is not None:
            pool.states[(transitions.terminated | transitions.truncated | ~transitions.valid)[pool.rows]] = 0
            if next_ticks // every > ticks // every:
                pool.renew(next_ticks // every)

    def abandon_episodes(self) -> None:
        super().abandon_episodes()
        for pool in self._pools.values():
            pool.states[:] = 0

    def policy(self, agent: str) -> QPolicy:
        """The policy of one role, to use alone or as an opponent.

        Args:
            agent: An agent's name or its role, such as ``"seeker_0"`` or ``"seeker"``.

        Returns:
            A model with `predict`. It takes observations in the game's own units, never those of a rescaling wrapper.
        """
        if role_of(agent) not in self.learners:
            raise unknown("agent", agent, self.env_info.agents)
        return self.learners[role_of(agent)].policy

    def predict(
        self, observation: Mapping[str, Any], state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[dict[str, Any], dict[str, Array]]:
        """Choose an action for each agent.

        Args:
            observation: By agent, one observation or a batch.
            state: The recurrent states that the last call returned. None starts new episodes.
            episode_start: Whether each observation is the first of an episode: by agent, or one value for all agents.
            deterministic: Take the actions of highest value, without `temperature` or `epsilon_predict`.

        Returns:
            The actions, and the recurrent states to pass next time. Both are dictionaries by agent.
        """
        actions, states = {}, {}
        for agent, obs in observation.items():
            starts = episode_start[agent] if isinstance(episode_start, Mapping) else episode_start
            actions[agent], states[agent] = self.policy(agent).predict(
                self.env_info.raw(obs), (state or {}).get(agent), starts, deterministic
            )
        return actions, states

    def get_arrays(self, resumable: bool) -> Arrays:
        arrays = super().get_arrays(resumable)
        for index, role in enumerate(self.learners):
            if resumable and role in self._pools:
                arrays |= nest(f"past_{index}", self._pools[role].arrays())
        return arrays

    def set_arrays(self, saved: Arrays) -> None:
        super().set_arrays(saved)
        for index, role in enumerate(self.learners):
            if role in self._pools:
                self._pools[role].restore(under(f"past_{index}", saved))
