"""`RandomAgent`, the baseline for every environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pentathlon.envs.policy import GamePolicy
from pentathlon.kernel import Array, Record, kernel
from pentathlon.options import Options, unknown
from pentathlon.streams import below, derive
from pentathlon.trainers.common.compiled import Agent, KernelTrainer, exploring_by, learn_nothing
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.recipe import Recipe
from pentathlon.trainers.common.spaces import SOLO, role_of


@kernel
def act(n_actions: int, stream: Record, observation: Array, deterministic: bool) -> int:
    return below(stream, n_actions)


class RandomAgent(KernelTrainer[Options], GamePolicy):
    """Takes uniformly random actions, `deterministic` or not. In a game it plays every agent."""

    Settings = Options
    agent = Agent(act, exploring_by(act), learn_nothing)
    plays_games = None

    def setup(self) -> None:
        self.memory = int(self.action_space.n)
        self._roles: dict[str, RandomAgent] = {}
        for index, (role, pair) in enumerate(self.env_info.role_spaces.items() if self.env_info.is_game else ()):
            solo = EnvInfo([SOLO], {SOLO: pair}, 1, Recipe())
            self._roles[role] = RandomAgent(solo, seed=derive(self.seed, "agent", index))

    def policy(self, agent: str) -> "RandomAgent":
        if role_of(agent) not in self._roles:
            raise unknown("agent", agent, self.env_info.agents)
        return self._roles[role_of(agent)]

    def train(self, steps: int, episodes: int) -> int:
        if not self.env_info.is_game:
            return super().train(steps, episodes)
        rollout, taken = self.rollout, 0
        counts = np.array([self.env_info.role_spaces[role_of(name)][1].n for name in self.env_info.agents])
        last_episode = rollout.episodes.count + episodes
        while taken < steps and rollout.episodes.count < last_episode:
            _draw_all(self._streams["agent"][0], counts, rollout.last.actions)
            taken += rollout.step()
        return taken

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, None]:
        if self.env_info.is_game and isinstance(observation, Mapping):
            return {agent: self.policy(agent).predict(obs)[0] for agent, obs in observation.items()}, None
        return super().predict(observation)


@kernel
def _draw_all(stream: Record, counts: Array, actions: Array) -> None:
    for env_index in range(len(actions)):
        for agent_index in range(len(counts)):
            actions[env_index, agent_index] = below(stream, counts[agent_index])
