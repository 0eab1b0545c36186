"""`FlapPyBird-v0`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from pentathlon.envs.adapters.loops import NO_LIMIT
from pentathlon.envs.flappy import rules as game
from pentathlon.envs.flappy.config import FlappyConfig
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


class FlappyBird(Problem):
    """Flap through the gaps between pipes, for ever."""

    Config = FlappyConfig
    constants: game.Course
    rules = game.RULES
    controls = Controls("Space or Up flaps.", _flap, idle=0)
    fields = game.FIELDS
    info = {"score": "score"}

    def __init__(self, config: FlappyConfig) -> None:
        super().__init__(config)
        rewards = config.death_reward, config.pipe_reward, config.step_reward
        self.constants = game.Course(config.gap, config.max_score or NO_LIMIT, *rewards)
        tops = game.LOWEST_TOP - game.HIGHEST_TOP
        bounds = [
            (-game.PIPE_WIDTH - game.PIPE_SPEED, game.FIRST_PIPE_X - game.BIRD_X),
            (game.HIGHEST_TOP + config.gap - game.LOWEST_Y, game.LOWEST_TOP + config.gap - game.HIGHEST_Y),
            (game.FLAP_VELOCITY, game.MAX_VELOCITY),
            (-tops, tops),
        ]
        self.observation_space = spaces.Box(*np.array(bounds, np.float32).T)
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
    """To be written."""
