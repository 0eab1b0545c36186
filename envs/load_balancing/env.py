"""`LoadBalancing-v0` and `LoadBalancing-v1`."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from pentathlon.envs.load_balancing.checks import check_grid
from pentathlon.envs.load_balancing.config import GridConfig, GridConfigV1
from pentathlon.envs.load_balancing.rules import (
    DIRECTIONS,
    MAX_UNFINISHED,
    N_ACTIONS,
    NEIGHBOURS,
    RULES,
    Network,
    fields,
    neighbours_on,
)
from pentathlon.envs.load_balancing.scale import MOST_SHOWN
from pentathlon.envs.problem import Game, capacity
from pentathlon.kernel import Array, Record

if TYPE_CHECKING:
    import pygame


class LoadBalancing(Game):
    """A grid of agents that process tasks or forward them to neighbours, to keep the service time short."""

    Config = GridConfig
    observation_options = ("obs_type",)
    constants: Network
    rules = RULES
    info = {"action_mask": "action_mask", "service_time": "service_time", "rejected": "rejected"}
    render_fps = 15

    def __init__(self, config: GridConfig) -> None:
        super().__init__(config)
        rates = config.rates().ravel()
        sources = np.flatnonzero(rates)
        team_window = config.window if config.reward == "team" else 0
        self.constants = Network(
            neighbours=neighbours_on(config.size),
            sources=sources,
            rates=rates[sources],
            mean_work=config.mean_work,
            max_cycles=config.max_cycles,
            team_window=team_window,
            charges_time=config.reward == "time",
            rejection_cost=float(config.max_cycles if config.rejection_cost is None else config.rejection_cost),
            log_scale=config.obs_type == "log",
        )
        self.agents = [f"agent_{number}" for number in range(len(rates))]
        self.layout = [config.size, sources.tolist(), team_window]
        most_tasks = MAX_UNFINISHED * max(len(sources), 1)
        self.seats = capacity(len(rates), least=1024)
        self.fields = fields(self.seats, capacity(most_tasks, least=32_768))
        most_shown = MOST_SHOWN if self.constants.log_scale else most_tasks
        self.observation_space = spaces.Box(0, most_shown, (NEIGHBOURS + DIRECTIONS,))
        self.action_space = spaces.Discrete(N_ACTIONS)
        self.state_space = spaces.Box(0, most_tasks, (config.size, config.size, 2))

    def check_states(self, states: Array) -> None:
        for grid in states:
            check_grid(grid, self.constants)

    @classmethod
    def upgrade(cls, stored_format: int, recipe: dict[str, Any]) -> None:
        """In format 1 the default rate suited the default `mean_work`, whatever the grid's own."""
        options = recipe.get("options", {})
        by_default = isinstance(options.get("pattern"), str) and options["rate"] is None
        if stored_format == 1 and by_default and options["mean_work"] != GridConfig.mean_work:
            options["rate"] = float(GridConfig(options["size"], options["pattern"]).rates().max())

    def overview(self, state: Record) -> Array:
        """Each agent's processing and routing lengths."""
        nodes = state["nodes"][: len(self.agents)]
        lengths = np.stack([nodes["processing"]["length"], nodes["routing"]["length"]], axis=1, dtype=np.float32)
        return lengths.reshape(self.state_space.shape)

    def draw(self, state: Record) -> "pygame.Surface":
        from pentathlon.envs.load_balancing.render import draw

        return draw(state, self.constants, self.overview(state))


class LoadBalancingV1(LoadBalancing):
    """A grid of agents that route tasks, whose return is minus the time that the tasks spend in it."""

    Config = GridConfigV1
