"""Small environments of other people's kinds: nested observations, and action masks in each convention."""

import gymnasium
import numpy as np
import pettingzoo
from gymnasium import spaces

ACTIONS, LENGTH = 3, 4


def mask_at(time):
    """Only one action is illegal, and which one turns with the time."""
    return (np.arange(ACTIONS) != time % ACTIONS).astype(np.int8)


class Clock(gymnasium.Env):
    """Truncated after `length` steps. An illegal action is an error, and a legal one earns its own number."""

    action_space = spaces.Discrete(ACTIONS)

    def __init__(self, masks="info", length=LENGTH):
        self.masks, self.length, self.time = masks, length, 0
        parts = {
            "mission": spaces.Text(9),
            "nested": spaces.Tuple([spaces.Discrete(9, start=1), spaces.MultiBinary(2)]),
            "time": spaces.MultiDiscrete([9, 2]),
        }
        if masks == "observation":
            parts["action_mask"] = spaces.Box(0, 1, (ACTIONS,), np.int8)
        if masks == "method":
            self.action_masks = self._mask
        self.observation_space = spaces.Dict(parts)

    def _mask(self):
        return mask_at(self.time)

    def _show(self):
        obs = {"mission": "go", "nested": (self.time + 1, np.array([1, 0], np.int8)), "time": np.array([self.time, 1])}
        mask = {"action_mask": self._mask()}
        return obs | (mask if self.masks == "observation" else {}), mask if self.masks == "info" else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self._show()

    def step(self, action):
        assert self.masks is None or self._mask()[action], "an illegal action"
        self.time += 1
        obs, info = self._show()
        return obs, float(action), False, self.time == self.length, info | {"time": self.time}


class Clocks(pettingzoo.ParallelEnv):
    """Two agents, each with a `Clock` of its own."""

    metadata = {"name": "clocks"}
    possible_agents = ["clock_0", "clock_1"]

    def __init__(self, masks="info"):
        self.clocks = {name: Clock(masks) for name in self.possible_agents}

    def observation_space(self, agent):
        return self.clocks[agent].observation_space

    def action_space(self, agent):
        return Clock.action_space

    def _by_agent(self, results):
        return tuple(dict(zip(self.possible_agents, column, strict=True)) for column in zip(*results, strict=True))

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return self._by_agent([clock.reset() for clock in self.clocks.values()])

    def step(self, actions):
        results = self._by_agent([self.clocks[name].step(actions[name]) for name in self.agents])
        self.agents = [name for name in self.agents if not results[3][name]]
        return results
