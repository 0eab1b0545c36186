"""Other libraries' bandits. None is a dependency: ``make peers`` installs them."""

import random
from typing import Any, Protocol

import numpy as np

from pentathlon.kernel import Array
from pentathlon.streams import derive


class Bandit(Protocol):
    def decide(self, context: Array) -> int: ...

    def update(self, reward: float) -> None: ...


class MABWiserThompson:
    def __init__(self, env: Any, seed: int) -> None:
        from mabwiser.mab import MAB, LearningPolicy

        self._agent = MAB(list(range(env.action_space.n)), LearningPolicy.ThompsonSampling(), seed=seed)
        self._agent.fit([], [])

    def decide(self, context: Array) -> int:
        self._action = int(self._agent.predict())
        return self._action

    def update(self, reward: float) -> None:
        self._agent.partial_fit([self._action], [reward])


class MABWiserLinUCB:
    """It has no intercept of its own, so it is given a constant feature."""

    def __init__(self, env: Any, seed: int, **settings: float) -> None:
        from mabwiser.mab import MAB, LearningPolicy

        self._agent = MAB(list(range(env.action_space.n)), LearningPolicy.LinUCB(**settings), seed=seed)
        self._agent.fit([0], [0], np.zeros((1, env.observation_space.shape[0] + 1)))  # Zeros teach it nothing.

    def decide(self, context: Array) -> int:
        self._context = np.append(context, 1.0)[None]
        self._action = int(self._agent.predict(self._context))
        return self._action

    def update(self, reward: float) -> None:
        self._agent.partial_fit([self._action], [reward], self._context)


class VowpalWabbit:
    def __init__(self, env: Any, seed: int, flags: str) -> None:
        import vowpalwabbit

        self._agent = vowpalwabbit.Workspace(f"--cb_explore {env.action_space.n} {flags} --random_seed {seed} --quiet")
        self._random = random.Random(seed)
        self._template = " ".join(f"f{index}:%.4g" for index in range(env.observation_space.shape[0]))

    def decide(self, context: Array) -> int:
        self._features = self._template % tuple(context.tolist())
        self._chances = self._agent.predict(f"| {self._features}")
        (self._action,) = self._random.choices(range(len(self._chances)), self._chances)
        return self._action

    def update(self, reward: float) -> None:
        self._agent.learn(f"{self._action + 1}:{-reward}:{self._chances[self._action]} | {self._features}")


def total_reward(agent: Bandit, env: Any, seed: int, steps: int) -> float:
    """Decide and update at every step, on the very rows that one of our trainers meets with that seed."""
    context, total = env.reset(seed=derive(seed, "environment", 0))[0], 0.0
    for _ in range(steps):
        reward = env.step(agent.decide(context))[1]
        agent.update(reward)
        context, total = env.reset()[0], total + reward
    return total
