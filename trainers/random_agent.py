"""`RandomAgent`, the baseline for every environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pentathlon.kernel import Array, Record, kernel
from pentathlon.options import Options, unknown
from pentathlon.streams import below, derive
from pentathlon.trainers.compiled import Agent, KernelTrainer, exploring_by, learn_nothing
from pentathlon.trainers.task import SOLO, Task, role_of


@kernel
def act(n_actions: int, stream: Record, observation: Array, deterministic: bool) -> int:
    return below(stream, n_actions)


class RandomAgent(KernelTrainer[Options]):
    """Takes uniformly random actions, `deterministic` or not. In a game it plays every agent."""

    Settings = Options
    agent = Agent(act, exploring_by(act), learn_nothing)
    plays_games = None

    def _setup(self) -> None:
        self.memory = int(self.action_space.n)
        self._roles: dict[str, RandomAgent] = {}
        for number, (role, pair) in enumerate(self.task.role_spaces.items() if self.task.is_game else ()):
            solo = Task([SOLO], {SOLO: pair}, 1, {"id": None})
            self._roles[role] = RandomAgent(solo, seed=derive(self.seed, "agent", number))

    def policy(self, agent: str) -> "RandomAgent":
        if role_of(agent) not in self._roles:
            raise unknown("agent", agent, self.task.agents)
        return self._roles[role_of(agent)]

    def _train(self, steps: int, episodes: int) -> int:
        if not self.task.is_game:
            return super()._train(steps, episodes)
        rollout, taken = self.rollout, 0
        counts = np.array([self.task.role_spaces[role_of(name)][1].n for name in self.task.agents])
        last_episode = rollout.finished + episodes
        while taken < steps and rollout.finished < last_episode:
            _draw_all(self._streams["agent"][0], counts, rollout.last.actions)
            taken += rollout.step()
        return taken

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, None]:
        if self.task.is_game and isinstance(observation, Mapping):
            return {agent: self.policy(agent).predict(seen)[0] for agent, seen in observation.items()}, None
        return super().predict(observation)


@kernel
def _draw_all(stream: Record, counts: Array, actions: Array) -> None:
    for copy in range(len(actions)):
        for seat in range(len(counts)):
            actions[copy, seat] = below(stream, counts[seat])
