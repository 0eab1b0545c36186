"""`CandyContest-v0`."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from pentathlon.envs.contest.config import ContestConfig
from pentathlon.envs.contest.rules import LEVELS, RULES, Hall, fields
from pentathlon.envs.problem import Controls, Game, capacity
from pentathlon.kernel import Array, Record

if TYPE_CHECKING:
    import pygame


def _press(game: Any, contest: Record, key: str, shift: bool) -> int | None:
    steps = {"space": 0, "left": -1, "right": 1, "up": -game.columns, "down": game.columns}
    if key in steps:
        contest["cursor"] = (max(contest["cursor"], 0) + steps[key]) % game.config.n_machines
    return int(contest["cursor"]) if key == "space" else None


class CandyContest(Game):
    """Players share vending machines that wear out, and see each other's choices but not each other's candy."""

    Config = ContestConfig
    constants: Hall
    rules = RULES
    controls = Controls("The arrows choose a machine, and space pulls it.", _press)
    observation_options = ("decay",)
    reward_range = (0.0, 1.0)
    render_fps = 20

    def __init__(self, config: ContestConfig) -> None:
        super().__init__(config)
        machines, players, moves = config.n_machines, config.n_players, config.max_cycles
        self.constants = Hall(machines, players, moves, config.decay)
        self.agents = [f"player_{number}" for number in range(players)]
        self.layout = [machines, players]
        self.seats = capacity(players, least=2)
        self.fields = fields(self.seats, capacity(machines, least=128))
        self.columns = math.ceil(math.sqrt(machines))
        """Machines in each row of the picture."""
        high = np.repeat([moves, moves * (players - 1), machines, moves], [2 * machines, machines, players, 2])
        self.observation_space = spaces.Box(0, high.astype(np.float32))
        self.action_space = spaces.Discrete(machines)
        self.state_space = spaces.Box(0, max(moves, LEVELS - 1), (1 + 2 * players, machines))

    def overview(self, state: Record) -> Array:
        """A row of the thresholds now, a row of pulls for each player, and a row of wins for each player."""
        rows = state["threshold"], state["pulls"][: len(self.agents)], state["wins"][: len(self.agents)]
        return np.vstack(rows, dtype=np.float32)[:, : self.constants.n_machines].copy()

    def draw(self, state: Record) -> "pygame.Surface":
        from pentathlon.envs.contest.render import draw

        return draw(state, self.constants, self.columns, self.config.reveal or bool(state["ended"]))
