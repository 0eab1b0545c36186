"""Options of `CandyBandit-v0`."""

from dataclasses import dataclass

from pentathlon.envs.problem import MAX_REWARD
from pentathlon.options import Options, option

MAX_MACHINES = 1_000_000


@dataclass(frozen=True)
class BanditConfig(Options):
    """Options of `CandyBandit-v0`."""

    probabilities: tuple[float, ...] = option(
        (0.01, 0.05, 0.20, 0.50, 0.65, 0.90), "Each machine's chance of paying", 0, 1
    )
    payouts: tuple[float, ...] | None = option(
        None, "The reward that each machine pays; None means 1 for every machine", -MAX_REWARD, MAX_REWARD
    )

    def check(self) -> None:
        machines = len(self.probabilities)
        if not 1 <= machines <= MAX_MACHINES:
            raise ValueError(f"probabilities must list 1 to {MAX_MACHINES:,} machines, not {machines:,}")
        if self.payouts is not None and len(self.payouts) != machines:
            raise ValueError(f"payouts lists {len(self.payouts)} machines, but probabilities lists {machines}")
