"""Options of the grid, and where its tasks come from."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pentathlon.kernel import Array
from pentathlon.options import Options, option

MAX_WINDOW = 1024
MAX_SOURCES = 16_384
Reward = Literal["time", "local", "team"]
ObsType = Literal["log", "lengths"]
_REWARD_HELP = (
    "time: the rewards sum to minus the time that tasks spend in the grid; local: each agent gets 1 / the time that "
    "its decision is expected to take; team: all get 1 / the grid's recent mean service time"
)
_OBS_TYPE_HELP = "How a queue of n tasks is shown: as log2(1 + n) / 4, at most 3 (log), or as n (lengths)"


@dataclass(frozen=True)
class GridConfig(Options):
    """Options of `LoadBalancing-v0`."""

    size: int = option(10, "Agents along each side of the grid", 1, 1000)
    pattern: Literal["border", "center"] | tuple[tuple[float, ...], ...] = option(
        "border", "Where tasks arrive, or each agent's rate as a size × size array", 0, 1
    )
    rate: float | None = option(
        None, "Each source's chance of a new task at each step; by default it follows from size and mean_work", 0, 1
    )
    mean_work: float = option(10.0, "Steps that a task takes to process, on average", 1, 10**6)
    max_cycles: int = option(10_000, "Steps after which an episode is truncated", 1, 2 * 10**9)
    reward: Reward = option("local", _REWARD_HELP)
    window: int = option(115, "Steps that the team reward averages over", 1, MAX_WINDOW)
    rejection_cost: float | None = option(
        None, "Steps that the time reward counts for each rejected task; by default max_cycles", 0, 10**12
    )
    obs_type: ObsType = option("lengths", _OBS_TYPE_HELP)

    def check(self) -> None:
        if self.rejection_cost is not None and self.reward != "time":
            raise ValueError(f"rejection_cost goes with reward='time', not with reward={self.reward!r}")
        if not isinstance(self.pattern, str):
            if {len(self.pattern), *map(len, self.pattern)} != {self.size}:
                raise ValueError(f"pattern must be a {self.size} × {self.size} array, to match size")
            if self.rate is not None:
                raise ValueError("rate goes with a named pattern: an array holds its own rates")
        if (sources := np.count_nonzero(self.rates())) > MAX_SOURCES:
            raise ValueError(f"pattern has {sources:,} sources of tasks; the limit is {MAX_SOURCES:,}")

    def rates(self) -> Array:
        """Each agent's chance of a new task at each step, with shape (size, size)."""
        if not isinstance(self.pattern, str):
            return np.array(self.pattern)
        sources = np.zeros((self.size, self.size), np.bool_)
        if self.pattern == "border":
            sources[[0, -1], :] = sources[:, [0, -1]] = True
            most_rate, most_load = 0.35, 0.9
        else:
            block = max(1, round(0.42 * self.size))
            first = (self.size - block) // 2
            sources[first : first + block, first : first + block] = True
            most_rate, most_load = min(1, 2 / block), 0.72
        default = min(most_rate, most_load * sources.size / (self.mean_work * sources.sum()))
        return np.asarray(sources * (float(f"{default:.2g}") if self.rate is None else self.rate))


@dataclass(frozen=True)
class GridConfigV1(GridConfig):
    """Options of `LoadBalancing-v1`."""

    reward: Reward = GridConfig.with_default("reward", "time")
    obs_type: ObsType = GridConfig.with_default("obs_type", "log")
