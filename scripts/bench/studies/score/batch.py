"""An event as a Gymnasium batch, under a referee."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from pentathlon.envs.problem import Problem
from pentathlon.kernel import Array
from pentathlon.options import unknown
from pentathlon.scripts.bench.added_algorithms import BudgetSpent
from pentathlon.scripts.bench.studies.score.referee import Referee

Info = dict[str, Any]
_MODES = {mode.value: mode for mode in (AutoresetMode.SAME_STEP, AutoresetMode.NEXT_STEP)}


def shown_space(problem: Problem) -> spaces.Box:
    """Every event is observed as a vector. The bandit's is one 0."""
    space = problem.observation_space
    return space if isinstance(space, spaces.Box) else spaces.Box(0, 1, (1,))


class RefereedBatch(VectorEnv[Any, Any, Array]):
    """A row for each copy of an event, or on the grid for each agent. Its `info` tells nothing but the legal actions.

    Args:
        referee: It counts the steps.
        copies: Of the environment.
        autoreset_mode: ``"SameStep"`` or ``"NextStep"``.
        seed: Of the first reset. The seed and the options that `reset` is given are ignored.
    """

    def __init__(self, referee: Referee, copies: int, autoreset_mode: Any, seed: int) -> None:
        if (mode := _MODES.get(getattr(autoreset_mode, "value", autoreset_mode))) is None:
            raise unknown("autoreset_mode", autoreset_mode, _MODES)
        self._referee, self._batch = referee, referee.new_batch(copies, mode)
        self._batch.reset(seed=seed)
        self._agents = len(getattr(self._batch, "agents", ())) or 1
        self._has_masks = "action_mask" in self._batch.problem.info
        self.num_envs, self.metadata = copies * self._agents, {"autoreset_mode": mode}
        self.single_observation_space = shown_space(self._batch.problem)
        self.single_action_space = self._batch.problem.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def _as_rows(self, observations: Array) -> Array:
        return observations.reshape(self.num_envs, -1).astype(np.float32, copy=False)

    def _info(self, native: Info) -> Info:
        if not self._has_masks:
            return {}
        masks = native["action_mask"].reshape(self.num_envs, -1)
        return {"action_mask": masks, "_action_mask": np.ones(self.num_envs, np.bool_)}

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Array, Info]:
        """Start new episodes. Where training is scored, a customer who is waiting stays."""
        states = self._batch.states
        chosen = states["ended"] | (states["elapsed"] > 0)
        observations, info = self._batch.reset(options={"reset_mask": chosen})
        return self._as_rows(observations), self._info(info)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Info]:
        """Step every row by its entry of `actions`. A step that only resets a row is free."""
        if np.shape(actions) != (self.num_envs,):
            raise ValueError(f"expected actions of shape {(self.num_envs,)}, not {np.shape(actions)}")
        batch, referee = self._batch, self._referee
        moving = np.flatnonzero(~batch.states["ended"])
        covered = referee.admit(steps := len(moving) * self._agents)
        observations, rewards, terminated, truncated, native = batch.step(np.reshape(actions, batch.action_space.shape))
        referee.steps += covered
        if referee.is_online:
            referee.regret += float(native.get("final_info", native)["regret"][moving[:covered]].sum())
        if covered < steps:
            raise BudgetSpent
        info = self._info(native)
        if "final_obs" in native:
            ended = native["_final_obs"].repeat(self._agents)
            info |= {"final_obs": self._as_rows(native["final_obs"]), "_final_obs": ended}
            info |= {"final_info": self._info(native["final_info"]), "_final_info": ended}
        return self._as_rows(observations), rewards.ravel(), terminated.ravel(), truncated.ravel(), info
