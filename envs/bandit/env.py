"""`CandyBandit-v0`, and what it shares with `GaussianBandit-v0`."""

from typing import TYPE_CHECKING

import numpy as np
from gymnasium import spaces

from pentathlon.envs.bandit.config import BanditConfig
from pentathlon.envs.bandit.rules import FIELDS, RULES, Machines
from pentathlon.envs.problem import Controls, Problem
from pentathlon.kernel import Array, Record
from pentathlon.options import Options

if TYPE_CHECKING:
    import pygame


def _pull(bandit: Problem, elf: Record, key: str, shift: bool) -> int | None:
    return int(key) if key.isdecimal() and int(key) < bandit.action_space.n else None


class Bandit(Problem):
    """An elf before a row of `machines`. Each pull is an episode."""

    controls = Controls("A digit pulls that machine.", _pull)
    fields = FIELDS
    info = {"regret": "regret", "optimal": "optimal"}
    one_step = True
    needs_reset = False
    render_fps = 8
    machines_shown, digits_shown = 8, 6
    """In the picture: the most machines, and the significant digits of a reward."""

    def __init__(self, config: Options, machines: int) -> None:
        super().__init__(config)
        self.observation_space = spaces.Discrete(1)
        self.action_space = spaces.Discrete(machines)

    def check_states(self, states: Array) -> None:
        if ((states["machine"] < 0) | (states["machine"] >= self.action_space.n)).any():
            raise ValueError(f"the machine pulled last is none of the {self.action_space.n:,}")

    def draw(self, state: Record) -> "pygame.Surface":
        from pentathlon.envs.bandit.render import draw

        return draw(state, int(self.action_space.n), self.machines_shown, self.digits_shown)


class CandyBandit(Bandit):
    """Find the vending machine that pays the most candy."""

    Config = BanditConfig
    rules = RULES

    def __init__(self, config: BanditConfig) -> None:
        super().__init__(config, len(config.probabilities))
        probabilities = np.array(config.probabilities)
        payouts = np.ones_like(probabilities) if config.payouts is None else np.array(config.payouts)
        expected = probabilities * payouts
        self.constants = Machines(probabilities, payouts, expected.max() - expected, 1e-12 * abs(float(expected.max())))
        self.reward_range = (min(float(payouts.min()), 0.0), max(float(payouts.max()), 0.0))
