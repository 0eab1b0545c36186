"""Options of the contest."""

from dataclasses import dataclass

from pentathlon.options import Options, option


@dataclass(frozen=True)
class ContestConfig(Options):
    """Options of `CandyContest-v0`. Within their limits, every count is exact as a float32."""

    n_machines: int = option(100, "Vending machines", 1, 1024)
    n_players: int = option(2, "Players, who all move at once", 2, 16)
    max_cycles: int = option(1999, "Moves that each player makes in a game", 1, 10**6)
    decay: float = option(0.97, "What each pull multiplies its machine's threshold by", 0, 1)
    reveal: bool = option(False, "Let the picture show the thresholds and the rivals' candy before the game is over")
