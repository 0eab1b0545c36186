"""`HideAndSeek-v0` and `HideAndSeek-v1`."""

import math
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from gymnasium import spaces

from pentathlon.envs.hide_and_seek.board import FREE, HEADINGS, HIDER_HERE, SEEKER_HERE, WALL, make_grid, make_plan
from pentathlon.envs.hide_and_seek.config import EVENTS, REWARD_PRESETS, GameConfig, GameConfigV1
from pentathlon.envs.hide_and_seek.encoding import ENCODED_SIZE, N_ACTIONS, radar_encoder
from pentathlon.envs.hide_and_seek.pixels import make_camera
from pentathlon.envs.hide_and_seek.radar import KINDS, RAYS, make_radar
from pentathlon.envs.hide_and_seek.rules import RULES, Arena, fields
from pentathlon.envs.problem import Encoder, Game, Space, capacity
from pentathlon.kernel import Array, Record

if TYPE_CHECKING:
    import pygame


def _observation_space(config: GameConfig) -> spaces.Box:
    if config.obs_type == "pixels":
        return spaces.Box(0, 255, (config.obs_size, config.obs_size, 1), np.uint8)
    high = np.tile(np.array([config.radar_range, KINDS - 1], np.float32), (RAYS, 1))
    high = np.ones(ENCODED_SIZE, np.float32) if config.encode else high.ravel() if config.flatten else high
    return spaces.Box(np.zeros_like(high), high)


class HideAndSeek(Game):
    """Seekers hunt hiders among walls, and each agent sees only by its own radar.

    Args:
        config: The game's options.
    """

    Config: ClassVar[type[GameConfig]] = GameConfig
    constants: Arena
    rules = RULES
    info = {"caught": "caught", "wall_hits": "wall_hits"}
    render_fps = 6
    encoded_options = {"encode": True}

    def __init__(self, config: GameConfig) -> None:
        super().__init__(config)
        self.agents = [f"seeker_{n}" for n in range(config.n_seekers)]
        self.agents += [f"hider_{n}" for n in range(config.n_hiders)]
        grid = make_grid(*config.shape, config.random_walls, margin=math.ceil(config.radar_range))
        radar = make_radar(config.radar_range, grid)
        table = REWARD_PRESETS[config.rewards] if isinstance(config.rewards, str) else config.rewards
        self.constants = Arena(
            grid,
            radar,
            config.n_seekers,
            len(self.agents),
            config.max_cycles,
            np.array([getattr(table, event) for event in EVENTS]),
            table.shared,
            table.timed,
            config.encode,
            make_plan(config.board, grid) if config.board else None,
            make_camera(config.obs_size, radar) if config.obs_type == "pixels" else None,
        )
        board = list(config.board) if config.board else config.shape[0]
        self.layout = [board, config.n_seekers, config.n_hiders, config.radar_range]
        self.seats = capacity(len(self.agents), least=2)
        self.fields = fields(self.seats, capacity(grid.area, least=512))
        self.observation_space = _observation_space(config)
        self.action_space = spaces.Discrete(N_ACTIONS)
        self.state_space = spaces.Box(0, 15, (*config.shape, 3), np.uint8)

    @classmethod
    def encoder(cls, observation_space: Space, action_space: spaces.Discrete[Any]) -> Encoder | None:
        return radar_encoder(observation_space, action_space)

    @classmethod
    def evaluation_options(cls, options: dict[str, Any]) -> dict[str, Any]:
        """On a map, the size and the walls of the random boards that a model was trained on do not apply."""
        return options if options.get("board") is None else options | {"size": None, "n_walls": None}

    def check_states(self, states: Array) -> None:
        grid, agents = self.constants.grid, slice(len(self.agents))
        board, echoes = states["board"][:, : grid.area], range(len(self.constants.radar.distances))
        allowed: dict[str, tuple[Array, Any]] = {
            "cell": (states["cell"][:, agents], grid.cells),
            "heading": (states["heading"][:, agents], range(HEADINGS)),
            "echo": (states["echoes"][:, agents], echoes),
            "sighting": (states["sighting"][:, agents], echoes),
            "board": (board, [FREE, WALL, SEEKER_HERE, HIDER_HERE, SEEKER_HERE | HIDER_HERE]),
            "margin of wall": (np.delete(board, grid.cells, axis=1), [WALL]),
        }
        for name, (values, choices) in allowed.items():
            if not np.isin(values, choices).all():
                raise ValueError(f"a game's {name} is out of range")

    def overview(self, state: Record) -> Array:
        """`state` as [rows, columns, 3] planes of walls, seekers and hiders. Bit h marks an agent with heading h."""
        arena, grid = self.constants, self.constants.grid
        planes = np.zeros((grid.area, 3), np.uint8)
        planes[:, 0] = state["board"][: grid.area] == WALL
        for agent in range(arena.n_agents):
            if state["alive"][agent]:
                planes[state["cell"][agent], 1 + (agent >= arena.n_seekers)] |= 1 << state["heading"][agent]
        return planes[grid.cells].reshape(self.state_space.shape)

    def draw(self, state: Record) -> "pygame.Surface":
        from pentathlon.envs.hide_and_seek.render import draw

        return draw(state, self.constants, self.config.shape)


class HideAndSeekV1(HideAndSeek):
    """Hide and seek that is zero-sum between the teams: only a capture pays, and an earlier one pays more.

    Args:
        config: The game's options.
    """

    Config = GameConfigV1
