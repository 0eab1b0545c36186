"""Options of `LoadBalancing-v0`, and where its tasks come from."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pentathlon.kernel import Array
from pentathlon.options import Options, option

MAX_WINDOW = 1024
MAX_SOURCES = 16_384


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
    reward: Literal["local", "team"] = option(
        "local", "local pays each agent by its own estimate of service time; team pays all by the grid's recent mean"
    )
    window: int = option(115, "Steps that the team reward averages over", 1, MAX_WINDOW)

    def check(self) -> None:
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
