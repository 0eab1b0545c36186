"""An event as one Gymnasium environment, under a referee. It is what an entrant is handed."""

from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from pentathlon.envs.adapters.actions import checked_actions
from pentathlon.envs.adapters.single import ProblemEnv
from pentathlon.envs.load_balancing.rules import N_ACTIONS, charge_all
from pentathlon.kernel import Array
from pentathlon.options import whole_number
from pentathlon.registry import GAMES, PROBLEMS
from pentathlon.scripts.bench.studies.score.batch import Info, RefereedBatch, shown_space
from pentathlon.scripts.bench.studies.score.referee import Referee
from pentathlon.streams import derive

if TYPE_CHECKING:
    from pentathlon.scripts.bench.studies.score.vec_env import RefereedVecEnv

MAX_ROWS = 65_536


class EventEnv(gymnasium.Env[Any, Any]):
    """The environment that an entrant is handed. Step it, or ask it for a batch.

    Observations are vectors of float32. The seed and the options of `reset` are ignored. `metadata` has the event's
    ``"id"``, its ``"level"`` and its budget of ``"steps"``.

    Args:
        referee: It counts the steps.
        native: The environment behind this one.
        agents: How many agents that has.
    """

    def __init__(self, referee: Referee, native: Any, agents: int) -> None:
        self._referee, self._native, self._agents, self._has_batch = referee, native, agents, False
        self.metadata = {"render_modes": [], "id": referee.env_id, "level": referee.level, "steps": referee.budget}
        self.observation_space, self.action_space = shown_space(native.problem), native.problem.action_space
        self._obs = native.reset(seed=derive(referee.seed, "environment", 0))[0]

    def as_batch(self, num_envs: int, autoreset_mode: Any = "SameStep") -> RefereedBatch:
        """The event as a Gymnasium `VectorEnv`, whose rows all draw on the one budget. A run may ask once.

        Args:
            num_envs: The number of rows. The grid has a row for each agent, so there it is rounded up to whole grids.
            autoreset_mode: ``"SameStep"`` or ``"NextStep"``.
        """
        if self._has_batch:
            raise ValueError("a run may call as_batch or as_vec_env only once")
        copies = -(-whole_number("num_envs", num_envs, 1, MAX_ROWS) // self._agents)
        batch = RefereedBatch(self._referee, copies, autoreset_mode, derive(self._referee.seed, "environment", 2))
        self._has_batch = True
        return batch

    def as_vec_env(self, num_envs: int) -> "RefereedVecEnv":
        """As `as_batch`, but a Stable-Baselines3 `VecEnv` of `num_envs` rows."""
        from pentathlon.scripts.bench.studies.score.vec_env import RefereedVecEnv

        return RefereedVecEnv(self.as_batch(num_envs))


class _OneAgent(EventEnv):
    def __init__(self, referee: Referee) -> None:
        super().__init__(referee, ProblemEnv(PROBLEMS[referee.env_id], **referee.options), 1)
        self._is_fresh = True

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        if not self._is_fresh:  # Or else an entrant could pass over the customers that it is unsure of.
            self._obs, self._is_fresh = self._native.reset()[0], True
        return np.array(self._obs, np.float32, ndmin=1), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        referee = self._referee
        referee.admit(1)
        obs, reward, terminated, truncated, info = self._native.step(action)
        referee.steps += 1
        self._is_fresh = False
        if referee.is_online:
            referee.regret += info["regret"]
            obs = np.array(obs, np.float32, ndmin=1)
        return obs, reward, terminated, truncated, {}


class _GridInTurns(EventEnv):
    """Each episode is one agent's decision, for which it is charged at once. After the last agent's, the grid steps."""

    def __init__(self, referee: Referee) -> None:
        grid = referee.new_batch(1, "SameStep")
        super().__init__(referee, grid, len(grid.agents))
        self._actions, self._rewards = np.zeros((1, self._agents), np.int64), np.zeros((self._agents, N_ACTIONS))
        self._begin_round()

    def _begin_round(self) -> None:
        self._turn, self._masks = 0, self._native.states["action_mask"][0].copy()
        charge_all(self._native.states[0], self._native.problem.constants, self._rewards)

    def action_masks(self) -> Array:
        """Which actions are legal for the agent whose turn it is."""
        return np.array(self._masks[self._turn], np.bool_)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        return self._obs[0, self._turn].copy(), {"action_mask": self._masks[self._turn].copy()}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        if not (isinstance(action, int | np.integer) and 0 <= action < N_ACTIONS):
            action = int(checked_actions(action, (), N_ACTIONS))
        self._referee.steps += self._referee.admit(1)
        self._actions[0, self._turn], reward = action, self._rewards.item(self._turn, int(action))
        self._turn += 1
        if self._turn == self._agents:
            self._obs = self._native.step(self._actions)[0]
            self._begin_round()
        obs, info = self.reset()
        return obs, reward, True, False, info


def event_env(referee: Referee) -> EventEnv:
    """The environment for the run that `referee` watches."""
    return _GridInTurns(referee) if referee.env_id in GAMES else _OneAgent(referee)
