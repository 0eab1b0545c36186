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


class PastSelves:
    """A uniform sample of a role's snapshots. One of them at a time stands in for some of the `rows`."""

    def __init__(self, learner: Learner, rows: slice, most: int) -> None:
        self.learner, self.rows, self.most = learner, rows, most
        self.policy = copy.deepcopy(learner.policy)
        self.states = learner.states[rows].copy()
        self.learns = np.ones(len(learner.states), np.bool_)
        """False in the rows that it plays."""
        self.pool: list[Arrays] = []

    def stand_in(self, observations: Array, epsilon: float, actions: Array) -> None:
        inputs = self.policy.inputs(observations[self.rows], self.states)
        own, self.states = self.policy.act(inputs, self.states, self.learner.stream, epsilon)
        np.copyto(actions[self.rows], own, where=~self.learns[self.rows])

    def renew(self, taken: int) -> None:
        """Offer the pool its `taken`-th snapshot, and draw the one to play next."""
        stream = self.learner.stream[0]
        place = len(self.pool) if len(self.pool) < self.most else below(stream, max(taken, self.most))
        if place < self.most:
            self.pool[place : place + 1] = [copy.deepcopy(weights(self.learner.online))]
        load_weights(self.policy.network, self.pool[below(stream, len(self.pool))])

    def arrays(self) -> Arrays:
        arrays = nest("playing", weights(self.policy.network)) | {"states": self.states, "learns": self.learns}
        for place, snapshot in enumerate(self.pool):
            arrays |= nest(f"pool/{place}", snapshot)
        return arrays

    def restore(self, saved: Arrays) -> None:
        self.pool = [snapshot for place in range(self.most) if (snapshot := under(f"pool/{place}", saved))]
        for snapshot in (*self.pool, under("playing", saved) or weights(self.learner.online)):
            load_weights(self.policy.network, snapshot)  # The last one stays. A misshapen one is refused now.
        if "states" in saved and len(saved["states"]) == len(self.states):
            self.policy.restore_states(self.states, saved["states"])
            fill({"learns": self.learns}, saved)


class SelfPlay(RoleTrainer[SelfPlaySettings], GamePolicy):
    """Trains a PettingZoo parallel game. Agents whose names differ only in a last number share a role."""

    Settings = SelfPlaySettings
    plays_games = True

    def setup(self) -> None:
        super().setup()
        settings, roles = self.settings, self.env_info.roles
        for role in settings.frozen:
            if role not in roles:
                raise unknown("role to freeze", role, roles)
        # Each role's past gets a block of the copies. With too few for that, it gets a share of the episodes.
        self._block = int(self.env_info.num_envs * settings.past_share / len(roles))
        self._past: dict[str, PastSelves] = {}
        for number, (role, seats) in enumerate(roles.items()):
            if settings.past_share and role not in settings.frozen:
                players = self._block * len(seats)
                rows = slice(number * players, (number + 1) * players) if self._block else slice(None)
                self._past[role] = past = PastSelves(self.learners[role], rows, settings.snapshots)
                past.learns[rows] = not self._block

    def _after_episodes(self, ended: Array) -> None:
        if self._block or not self._past:
            return
        stream, share = next(iter(self.learners.values())).stream[0], self.settings.past_share / len(self.learners)
        for one in np.flatnonzero(ended):
            replaced = int(min(uniform(stream) / share, len(self.learners)))
            for number, role in enumerate(self.learners):
                if role in self._past:
                    self._past[role].learns.reshape(len(ended), -1)[one] = number != replaced

    def _act(self, role: str, observations: Array, epsilon: float) -> Array:
        frozen = role in self.settings.frozen
        actions = super()._act(role, observations, self.settings.epsilon_predict if frozen else epsilon)
        if past := self._past.get(role):
            past.stand_in(observations, self.settings.epsilon_predict, actions)
        return actions

    def _absorb(self, role: str, moves: Transitions, before: int, after: int) -> None:
        learner, past, every = self.learners[role], self._past.get(role), self.settings.snapshot_every
        if role in self.settings.frozen:
            learner.remember(moves, learns=False)
            learner.replay.abandon_episodes()
            return
        learner.remember(moves, learns=True if past is None else past.learns)
        learner.tick(before, after)
        if past is not None:
            past.states[(moves.terminated | moves.truncated | ~moves.valid)[past.rows]] = 0
            if after // every > before // every:
                past.renew(after // every)

    def abandon_episodes(self) -> None:
        super().abandon_episodes()
        for past in self._past.values():
            past.states[:] = 0

    def policy(self, agent: str) -> QPolicy:
        """The model that plays an agent or a role, with a `predict` for single observations and batches."""
        if role_of(agent) not in self.learners:
            raise unknown("agent", agent, self.env_info.agents)
        return self.learners[role_of(agent)].policy

    def predict(
        self, observation: Mapping[str, Any], state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[dict[str, Any], dict[str, Array]]:
        """Takes and returns dictionaries keyed by agent."""
        actions, states = {}, {}
        for agent, seen in observation.items():
            starts = episode_start[agent] if isinstance(episode_start, Mapping) else episode_start
            actions[agent], states[agent] = self.policy(agent).predict(
                seen, (state or {}).get(agent), starts, deterministic
            )
        return actions, states

    def get_arrays(self, resumable: bool) -> Arrays:
        arrays = super().get_arrays(resumable)
        for number, role in enumerate(self.learners):
            if resumable and role in self._past:
                arrays |= nest(f"past_{number}", self._past[role].arrays())
        return arrays

    def set_arrays(self, saved: Arrays) -> None:
        super().set_arrays(saved)
        for number, role in enumerate(self.learners):
            if role in self._past:
                self._past[role].restore(under(f"past_{number}", saved))
