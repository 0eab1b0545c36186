"""Settings of `CoLearning`."""

import math
from dataclasses import dataclass
from typing import Literal

from pentathlon.options import Options, option


@dataclass(frozen=True)
class CoLearningSettings(Options):
    """Settings of `CoLearning`."""

    supervisors: int = option(
        1, "Number of supervisors, each over a block of the grid: a square, or 0 for no sharing", 0, search=[1, 4, 9]
    )
    window: int = option(115, "Steps between rounds of sharing", 1, 10**6, search=[50, 115, 300])
    sharing: Literal["context", "random", "all", "novel"] = option(
        "context",
        "Whose experience an agent gets: similar agents', random agents', everyone's, or everyone's but only for "
        "actions that it has not tried",
        search=["context", "random", "all", "novel"],
    )
    features: Literal["domain", "experience"] = option(
        "domain", "What agents are compared by: their neighbours' traffic (domain), or their own reports (experience)"
    )
    noise: float = option(
        0.0, "Standard deviation of noise added to the features, as a multiple of the most variable feature's", 0, 10**6
    )
    compression: int = option(
        1, "Send each run of this many rewards of a forwarding action as a fitted line; 1 sends every reward", 1, 10**6
    )
    compress_processing: bool = option(
        False, "Apply compression to the rewards for processing as well as for forwarding"
    )
    state: Literal["neighbours", "own"] = option(
        "neighbours", "Whether an agent sees its neighbours' queues, or only its own"
    )
    sharpness: int = option(
        11, "Agents choose actions in proportion to mean reward to this power; higher is greedier", 1, 30
    )

    def check(self) -> None:
        if math.isqrt(self.supervisors) ** 2 != self.supervisors:
            raise ValueError(f"supervisors must be a square number (0, 1, 4, 9, ...), not {self.supervisors}")

    def unused(self) -> dict[str, str]:
        shares = self.supervisors > 0
        by_context = shares and self.sharing in ("context", "random"), "supervisors, and sharing='context' or 'random'"
        needs = {
            **dict.fromkeys(("window", "sharing"), (shares, "supervisors")),
            **dict.fromkeys(("features", "noise"), by_context),
            "compression": (shares and self.compression > 2, "supervisors and runs of 3 or more"),
            "compress_processing": (self.compression > 2, "a compression of 3 or more"),
        }
        return {name: need for name, (is_met, need) in needs.items() if not is_met}
