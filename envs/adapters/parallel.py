"""Any `Game` as a PettingZoo environment, parallel or agent by agent."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from pettingzoo import ParallelEnv
from pettingzoo.utils.conversions import parallel_to_aec_wrapper

from pentathlon.envs.adapters.loops import NO_LIMIT, REFUSED
from pentathlon.envs.adapters.simulation import Simulation, State
from pentathlon.envs.problem import Game, Space
from pentathlon.kernel import Array
from pentathlon.options import unknown

PerAgent = dict[str, Any]


class GameEnv(Simulation, ParallelEnv[str, Array, Any]):
    """One game with PettingZoo's parallel API. ``pettingzoo.make("parallel", ...)`` returns it.

    Args:
        problem: The `Game` class, or ``"module:Class"``. The registry passes it.
        render_mode: ``"human"`` for a window, ``"rgb_array"`` for arrays, or None.
        **options: The problem's options, which ``pentathlon list ID`` shows.
    """

    problem: Game

    def __init__(self, problem: str | type, render_mode: str | None = None, **options: Any) -> None:
        super().__init__(problem, 1, render_mode, options)
        self.metadata |= {"name": self.env_id, "is_parallelizable": True}
        self.possible_agents = list(self.problem.agents)
        self.agents = []
        self.state_space = self.problem.state_space
        # A space of its own for each agent, so that each can be seeded apart.
        self.observation_spaces = {name: copy.copy(self.problem.observation_space) for name in self.possible_agents}
        self.action_spaces = {name: copy.copy(self.problem.action_space) for name in self.possible_agents}

    _attached = (*Simulation._attached, "_arrays", "_cells", "_out", "_observations", "_columns", "_step_all")

    def _attach(self) -> None:
        super()._attach()
        self._agent_indices = {name: index for index, name in enumerate(self.problem.agents)}
        self._arrays = tuple(np.zeros(self._flat_shape[:2], kind) for kind in (np.int64, float, bool, bool))
        self._arrays[0][:] = self._first_action
        self._cells = tuple(array[0].data for array in self._arrays)
        self._out = np.zeros(self._flat_shape, self._dtype)
        self._observations = self._out.reshape(self._shape[1:])
        self._columns = [(name, view[0]) for name, view in self._info_views.items()]
        self._step_all = self._bind(self._loops.step_all, 0, 0, self._arrays, self._out, ())

    def observation_space(self, agent: str) -> Space:
        """The observation space of the named `agent`."""
        return self.observation_spaces[agent]  # type: ignore[return-value]

    def action_space(self, agent: str) -> Space:
        """The action space of the named `agent`."""
        return self.action_spaces[agent]  # type: ignore[return-value]

    def reset(self, seed: int | None = None, options: PerAgent | None = None) -> tuple[PerAgent, PerAgent]:
        """Start an episode.

        Args:
            seed: Restarts the random stream. With None the stream continues.
            options: The game's reset options, if it has any.

        Returns:
            The observations and the infos, each by agent.
        """
        observations = self._restart(seed, options)[0]
        self.agents = list(self.possible_agents)
        if self.render_mode == "human":
            self.render()
        return dict(zip(self.agents, observations, strict=True)), self._infos()

    def step(self, actions: Mapping[str, Any]) -> tuple[PerAgent, PerAgent, PerAgent, PerAgent, PerAgent]:
        """Step all agents at once. `actions` maps the name of each agent in `agents` to an integer.

        Returns:
            The observations, rewards, terminations, truncations and infos, each by agent.
        """
        if not self.agents:
            raise ResetNeeded("no episode is under way: call reset() first")
        chosen, paid, stopped, timed_out = self._cells
        indices = self._agent_indices
        try:
            for name in self.agents:
                chosen[indices[name]] = actions[name]
        except (KeyError, TypeError, ValueError, IndexError):
            self._read_slowly(actions)
        if len(actions) != len(self.agents):
            self._read_slowly(actions)
        ended = self._step_all(self.states, self._constants, self._n_actions, NO_LIMIT, self._arrays, self._out, ())
        if ended == REFUSED:
            self._read_slowly(actions)

        obs = self._observations.copy()
        observations, rewards, terminations, truncations = {}, {}, {}, {}
        for name in self.agents:
            index = indices[name]
            observations[name] = obs[index]
            rewards[name] = paid[index]
            terminations[name] = stopped[index]
            truncations[name] = timed_out[index]
        infos = self._infos()
        if ended or True in terminations.values():
            self._list_agents()
        if self.render_mode == "human":
            self.render()
        return observations, rewards, terminations, truncations, infos

    def _read_slowly(self, actions: Mapping[str, Any]) -> None:
        """Take actions that are not plain integers, or say what is wrong with them."""
        if not isinstance(actions, Mapping):
            raise ValueError(f"actions must map each agent's name to its action, not {actions!r:.80}")
        for name in actions:
            if name not in self._agent_indices:
                raise unknown("agent", name, self.possible_agents)
        for name in self.agents:
            if name not in actions:
                raise ValueError(f"the action of {name} is missing")
            self._arrays[0][0, self._agent_indices[name]] = self._checked(actions[name])

    def _infos(self) -> PerAgent:
        infos: PerAgent = {}
        columns = [(key, column.tolist() if column.ndim == 1 else column.copy()) for key, column in self._columns]
        for name in self.agents:
            index = self._agent_indices[name]
            info = infos[name] = {}
            for key, values in columns:
                info[key] = values[index]
        return infos

    def _list_agents(self) -> None:
        playing = self._field("alive")[0].view(np.bool_) & ~self.states["ended"][0]
        self.agents = [name for name, plays in zip(self.possible_agents, playing, strict=True) if plays]
        self._arrays[0][:] = self._first_action  # The kernel also checks the actions of agents that are out.

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._list_agents()

    def state(self) -> Array:
        """The global state of the game, an element of `state_space`."""
        self._require_reset()
        return self.problem.overview(self.states[0])

    def render(self) -> Array | None:
        """In ``"rgb_array"`` mode, a uint8 picture of shape (height, width, 3). In ``"human"`` mode, show it."""
        return self._render_env(0)

    def close(self) -> None:
        """Close the window, if one is open."""
        self._close_window()


class GameAECEnv(parallel_to_aec_wrapper[str, Array, Any]):
    """One game with PettingZoo's agent-by-agent API. ``pettingzoo.make("aec", ...)`` returns it.

    PettingZoo's own conversion looks at no action until the round ends. This one checks and copies each at once.

    Args:
        problem: The `Game` class, or ``"module:Class"``. The registry passes it.
        **options: The game's options, and `render_mode`.
    """

    env: GameEnv

    def __init__(self, problem: str | type, **options: Any) -> None:
        super().__init__(GameEnv(problem, **options))
        self.agents = []

    def step(self, action: Any) -> None:
        """Take the `action` of `agent_selection`: an integer, or None if that agent is out."""
        if not self.agents:
            raise ResetNeeded("no episode is under way: call reset() first")
        agent, game = self.agent_selection, self.env
        if self.terminations[agent] or self.truncations[agent]:
            if action is not None:
                raise ValueError(f"{agent} is out, so its only action is None")
        elif not (isinstance(action, int | np.integer) and game._first_action <= action <= game._last_action):
            action = int(game._checked(action))
        super().step(action)

    def observe(self, agent: str) -> Array:
        """A copy of the latest observation of the named `agent`."""
        return np.array(self._observations[agent])

    def get_state(self) -> tuple[State, dict[str, Any]]:
        """A snapshot that includes the round in progress."""
        turn = {name: value for name, value in vars(self).items() if name not in ("env", "state_space")}
        return self.env.get_state(), copy.deepcopy(turn)

    def set_state(self, state: tuple[State, dict[str, Any]]) -> None:
        """Restore a `state` that `get_state` returned."""
        self.env.set_state(state[0])
        vars(self).update(copy.deepcopy(state[1]))
