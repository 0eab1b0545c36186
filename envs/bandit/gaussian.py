"""`GaussianBandit-v0`: its options, its rules and the problem."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pentathlon.envs.bandit.env import Bandit
from pentathlon.envs.bandit.rules import FIELDS, collect, observe
from pentathlon.envs.problem import Rules, capacity
from pentathlon.kernel import Array, Record, kernel
from pentathlon.options import Options, option
from pentathlon.streams import new_stream, normal, scramble

MAX_ARMS, USUAL_ARMS = 1024, 10
LARGEST = 1e50
"""No run is long enough for a random walk in such steps to pass `MAX_REWARD`."""


@dataclass(frozen=True)
class GaussianConfig(Options):
    """Options of `GaussianBandit-v0`."""

    arms: int | None = option(None, f"Number of arms; None means {USUAL_ARMS}, or as many as means lists", 1, MAX_ARMS)
    means: tuple[float, ...] | None = option(
        None, "Each arm's mean at the start; None draws them from N(0, 1) for each seed", -LARGEST, LARGEST
    )
    offset: float = option(0.0, "Added to every mean", -LARGEST, LARGEST)
    noise: float = option(1.0, "Standard deviation of a reward about its arm's mean", 0, LARGEST)
    drift: float = option(0.0, "Standard deviation of the step that every mean takes after each pull", 0, LARGEST)

    def check(self) -> None:
        if self.means is not None and not 1 <= len(self.means) <= MAX_ARMS:
            raise ValueError(f"means must list 1 to {MAX_ARMS:,} arms, not {len(self.means):,}")
        if self.means is not None and self.arms not in (None, len(self.means)):
            raise ValueError(f"means lists {len(self.means)} arms, but arms is {self.arms}")


class Arms(NamedTuple):
    """An arm's first mean is drawn from N(its centre, `spread`²)."""

    centres: Array
    spread: float
    noise: float
    drift: float


@kernel
def scatter(elf: Record, count: int, deviation: float) -> None:
    """Move each mean by a normal step."""
    elf.best = -np.inf
    for arm in range(count):
        elf.means[arm] += deviation * normal(elf)
        elf.best = max(elf.best, elf.means[arm])


@kernel
def reset(elf: Record, arms: Arms) -> None:
    """The arms outlast an episode. Only a seed, which blanks the record, brings new ones."""
    elf.regret, elf.optimal = 0.0, False
    if not elf.has_arms:
        for arm in range(len(arms.centres)):
            elf.means[arm] = arms.centres[arm]
        scatter(elf, len(arms.centres), arms.spread)
        elf.has_arms = True


@kernel
def step(elf: Record, arms: Arms, arm: int) -> tuple[float, bool, bool]:
    collect(elf, arm, elf.means[arm] + arms.noise * normal(elf))
    elf.regret = elf.best - elf.means[arm]
    elf.optimal = elf.regret == 0
    if arms.drift > 0:
        scatter(elf, len(arms.centres), arms.drift)
    return elf.paid, True, False


class GaussianBandit(Bandit):
    """The k-armed testbed of Sutton and Barto (2018, section 2.3), with normal rewards whose means may drift."""

    Config = GaussianConfig
    rules = Rules(reset, step, observe)
    machines_shown, digits_shown = USUAL_ARMS, 3

    def __init__(self, config: GaussianConfig) -> None:
        centres = np.array(config.means or np.zeros(config.arms or USUAL_ARMS)) + config.offset
        super().__init__(config, len(centres))
        self.constants = Arms(centres, float(config.means is None), config.noise, config.drift)
        means = ("means", np.float64, capacity(len(centres), USUAL_ARMS))
        # With `FIELDS` first, Numba would take this record for a subtype of the candy bandit's, and warn.
        self.fields = [("has_arms", np.bool_), ("best", np.float64), *FIELDS, means]

    @classmethod
    def training_options(cls, options: dict[str, Any], seed: int) -> dict[str, Any]:
        config, stream = GaussianConfig.from_mapping(options), new_stream(int(scramble(np.uint64(seed))))
        return options | {"means": config.means or [normal(stream[0]) for _ in range(config.arms or USUAL_ARMS)]}

    def check_states(self, states: Array) -> None:
        super().check_states(states)
        if not (np.isfinite(states["means"]).all() and np.isfinite(states["best"]).all()):
            raise ValueError("an arm's mean is not a finite number")
