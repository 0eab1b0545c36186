"""`FlapPyBird-v0` and `FlapPyBird-v1`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from gymnasium import spaces

from pentathlon.envs.adapters.loops import NO_LIMIT
from pentathlon.envs.flappy import pixels
from pentathlon.envs.flappy import rules as game
from pentathlon.envs.flappy.config import FlappyConfig, FlappyConfigV1
from pentathlon.envs.problem import Controls, Problem
from pentathlon.kernel import Array, Record
from pentathlon.options import Options, option

if TYPE_CHECKING:
    import pygame


@dataclass(frozen=True)
class ResetOptions(Options):
    """The `options` that a reset accepts."""

    gaps: tuple[int, ...] = option(
        (), "The y of the top of each of the first gaps, in pixels", game.HIGHEST_TOP, game.LOWEST_TOP
    )

    def check(self) -> None:
        if len(self.gaps) > game.MAX_FIXED_GAPS:
            raise ValueError(f"gaps may fix at most {game.MAX_FIXED_GAPS} gaps, not {len(self.gaps):,}")


def _flap(game: Problem, bird: Record, key: str, shift: bool) -> int | None:
    return 1 if key in ("space", "up") else None


def _bounds(gap: int) -> Array:
    """The least and the greatest of each number that the bird observes, before any scaling."""
    tops = game.LOWEST_TOP - game.HIGHEST_TOP
    bounds = [
        (-game.PIPE_WIDTH - game.PIPE_SPEED, game.FIRST_PIPE_X - game.BIRD_X),
        (game.HIGHEST_TOP + gap - game.LOWEST_Y, game.LOWEST_TOP + gap - game.HIGHEST_Y),
        (game.FLAP_VELOCITY, game.MAX_VELOCITY),
        (-tops, tops),
    ]
    return np.array(bounds, np.float32).T


class FlappyBird(Problem):
    """Flap through the gaps between pipes, for ever."""

    Config: ClassVar[type[FlappyConfig]] = FlappyConfig
    constants: game.Course
    rules = game.RULES
    controls = Controls("Space or Up flaps.", _flap, idle=0)
    fields = game.FIELDS
    info = {"score": "score"}
    observation_options = ("obs_type", "scale_obs")

    def __init__(self, config: FlappyConfig) -> None:
        super().__init__(config)
        rewards = config.death_reward, config.pipe_reward, config.step_reward
        least_y = 0 if config.deadly_ceiling else game.HIGHEST_Y
        self.constants = game.Course(config.gap, config.max_score or NO_LIMIT, *rewards, least_y)
        if config.obs_type == "pixels":
            self.rules = pixels.RULES
            self.observation_space = spaces.Box(0, 255, (config.obs_size, config.obs_size, 1), np.uint8)
        elif config.scale_obs:
            self.rules = game.SCALED_RULES
            self.observation_space = spaces.Box(*_bounds(config.gap) / np.array(game.SCALES, np.float32))
        else:
            self.observation_space = spaces.Box(*_bounds(config.gap))
        self.action_space = spaces.Discrete(2)

    def parse_reset_options(self, options: Mapping[str, Any]) -> Callable[[Record], None]:
        tops = ResetOptions.from_mapping(options).gaps

        def fix_gaps(bird: Record) -> None:
            bird["n_fixed"] = len(tops)
            bird["fixed_tops"][: len(tops)] = tops
            for name, top in zip(("top", "next_top"), tops, strict=False):
                bird[name] = top

        return fix_gaps

    def check_states(self, states: Array) -> None:
        tops = game.HIGHEST_TOP, game.LOWEST_TOP
        bounds = {
            "pipe": (0, 2**62),
            "n_fixed": (0, game.MAX_FIXED_GAPS),
            "x0": (-game.PIPE_WIDTH - game.PIPE_SPEED, game.FIRST_PIPE_X - game.BIRD_X),
            "y": (game.HIGHEST_Y, game.LOWEST_Y),
            "velocity": (game.FLAP_VELOCITY, game.MAX_VELOCITY),
            "top": tops,
            "next_top": tops,
        }
        for name, (low, high) in bounds.items():
            if ((states[name] < low) | (states[name] > high)).any():
                raise ValueError(f"a bird's {name} lies outside {low:,} to {high:,}")

    def draw(self, state: Record) -> "pygame.Surface":
        from pentathlon.envs.flappy.render import draw

        return draw(state, self.constants)


class FlappyBirdV1(FlappyBird):
    """Flap through the gaps between pipes: 1 for each of up to 1,000, and -1 for a crash."""

    Config = FlappyConfigV1
