"""Options of `HideAndSeek-v0`, `Seeker-v0` and `Hider-v0`."""

from dataclasses import dataclass
from typing import Any, Literal

from pentathlon.envs.policy import Policy
from pentathlon.envs.problem import MAX_REWARD
from pentathlon.options import Options, option


def _pay(default: tuple[float, float], event: str) -> Any:
    return option(default, event, -MAX_REWARD, MAX_REWARD)


@dataclass(frozen=True)
class Rewards(Options):
    """The reward table. Each event's reward is a pair: what a seeker gets, and what a hider gets."""

    capture: tuple[float, float] = _pay((100, -100), "For a capture. It replaces every other reward of the step")
    moved: tuple[float, float] = _pay((-1, 1), "For moving one cell")
    stayed: tuple[float, float] = _pay((-3, -3), "For not moving")
    hit_wall: tuple[float, float] = _pay((-2, -2), "For hitting a wall or the border, on top of `stayed`")
    lost_sight: tuple[float, float] = _pay((-5, 5), "For seeing no opponent, after seeing one a step ago")
    closed_in: tuple[float, float] = _pay(
        (2.5, -2.5), "For seeing an opponent within 1 cell, after seeing one a step ago"
    )
    near: tuple[float, float] = _pay((0.5, -0.5), "For seeing an opponent within 2 cells, unless `closed_in` applies")
    in_sight: tuple[float, float] = _pay((0.25, -0.25), "For seeing an opponent 2 or more cells away")
    shared: bool = option(False, "Give each living agent the mean reward of its living team")


EVENTS = ("capture", "moved", "stayed", "hit_wall", "lost_sight", "closed_in", "near", "in_sight")
REWARD_PRESETS = {
    "shaped": Rewards(),
    "sparse": Rewards.from_mapping(dict.fromkeys(EVENTS[1:], (0, 0))),
    "team": Rewards(shared=True),
}


@dataclass(frozen=True)
class GameConfig(Options):
    """Options of `HideAndSeek-v0`."""

    size: int = option(11, "Cells along each side of the board", 2, 1000)
    n_walls: int = option(15, "Cells of the board that are walls", 0)
    n_seekers: int = option(1, "Number of seekers", 1, 512)
    n_hiders: int = option(1, "Number of hiders", 1, 512)
    radar_range: float = option(3.0, "How far the radar sees, in cells", 1, 64)
    max_cycles: int = option(400, "Steps after which a game is truncated", 1, 10**15)
    rewards: Literal["shaped", "sparse", "team"] | Rewards = option(
        "shaped", "The name of a reward table, or a `Rewards` of your own"
    )
    flatten: bool = option(False, "Flatten the radar from Box(37, 2) to Box(74,)")
    encode: bool = option(
        False, "Encode the radar for a network, as Box(156,): nearness, one-hot kinds and the last action"
    )

    def check(self) -> None:
        room = self.size**2 - self.n_seekers - self.n_hiders
        if self.n_walls > room:
            raise ValueError(
                f"n_walls={self.n_walls} and {self.n_seekers + self.n_hiders} agents "
                f"do not fit on a board of size={self.size}"
            )


@dataclass(frozen=True)
class SeekerConfig(GameConfig):
    """Options of `Seeker-v0`: those of the game, and the opponent."""

    opponent: Literal["random", "scripted"] | Policy = option(
        "random", "Who plays all the other agents: a built-in player, or any model with `predict`"
    )
    opponent_deterministic: bool | None = option(
        None, "Whether a model given as `opponent` acts greedily. None lets it play as it does in `evaluate`"
    )

    def check(self) -> None:
        super().check()
        if self.opponent_deterministic is not None and isinstance(self.opponent, str):
            raise ValueError(f"opponent_deterministic needs a model as the opponent, not {self.opponent!r}")


@dataclass(frozen=True)
class HiderConfig(SeekerConfig):
    """Options of `Hider-v0`: those of `Seeker-v0`, with the script as the default opponent."""

    opponent: Literal["random", "scripted"] | Policy = option(
        "scripted", "Who plays all the other agents: a built-in player, or any model with `predict`"
    )
