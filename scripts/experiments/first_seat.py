"""A game as a person meets it in `pentathlon play`."""

from typing import Any, cast

import pettingzoo

from pentathlon.envs.policy import plays_deterministically
from pentathlon.trainers import pretrained


class FirstSeat:
    """The first agent of a game, stepped as a single environment is. The id's shipped model plays the others.

    A policy that has ``adapted_to(config)`` is told the game's options.
    """

    def __init__(self, env_id: str, **options: Any) -> None:
        self._game = cast(Any, pettingzoo.make("parallel", env_id, **options))
        self._person, *others = self._game.possible_agents
        self.problem, self.states = self._game.problem, self._game.states
        model = pretrained(env_id)
        self._policies = {
            agent: policy.adapted_to(self.problem.config) if hasattr(policy, "adapted_to") else policy
            for agent, policy in zip(others, map(model.policy, others), strict=True)
        }
        self.render, self.close = self._game.render, self._game.close

    def reset(self, seed: int | None = None) -> None:
        self._observations = self._game.reset(seed=seed)[0]
        self._memories = dict.fromkeys(self._policies)
        self._returns = dict.fromkeys(self._policies, 0.0)

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, float]]:
        """As Gymnasium's `step`, with the other agents' returns so far in place of `info`."""
        actions = {self._person: action}
        for agent, policy in self._policies.items():
            actions[agent], self._memories[agent] = policy.predict(
                self._observations[agent], self._memories[agent], deterministic=plays_deterministically(policy)
            )
        self._observations, rewards, terminations, truncations, _ = self._game.step(actions)
        for agent in self._returns:
            self._returns[agent] += rewards[agent]
        own, info = self._person, {f"{agent}'s return": total for agent, total in self._returns.items()}
        return self._observations[own], rewards[own], terminations[own], truncations[own], info
