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
    """The reward table. Each row is a pair: what a seeker gets, and what a hider gets."""

    capture: tuple[float, float] = _pay((100, -100), "A capture; it replaces all else in that step")
    moved: tuple[float, float] = _pay((-1, 1), "Moved one cell")
    stayed: tuple[float, float] = _pay((-3, -3), "Did not move")
    hit_wall: tuple[float, float] = _pay((-2, -2), "Hit a wall or the border, on top of not moving")
    lost_sight: tuple[float, float] = _pay((-5, 5), "Saw an opponent last step, and sees none now")
    closed_in: tuple[float, float] = _pay((2.5, -2.5), "Or else: saw one last step, now nearer than 1")
    near: tuple[float, float] = _pay((0.5, -0.5), "Or else: sees one nearer than 2")
    in_sight: tuple[float, float] = _pay((0.25, -0.25), "Or else: sees one")
    shared: bool = option(False, "Give each living agent the mean reward of its living team")


EVENTS = ("capture", "moved", "stayed", "hit_wall", "lost_sight", "closed_in", "near", "in_sight")
REWARD_PRESETS = {
    "shaped": Rewards(),
    "sparse": Rewards.from_mapping(dict.fromkeys(EVENTS[1:], (0, 0))),
    "team": Rewards(shared=True),
}


@dataclass(frozen=True)
class GameConfig(Options):
    size: int = option(11, "Cells along each side of the board", 2, 1000)
    n_walls: int = option(15, "Walls on the board", 0)
    n_seekers: int = option(1, "Seekers", 1, 512)
    n_hiders: int = option(1, "Hiders", 1, 512)
    radar_range: float = option(3.0, "How far the radar sees, in cells", 1, 64)
    max_cycles: int = option(400, "Steps after which a game is truncated", 1, 10**15)
    rewards: Literal["shaped", "sparse", "team"] | Rewards = option("shaped", "A preset, or a Rewards table")
    flatten: bool = option(False, "Observe Box(74,) in place of Box(37, 2)")
    encode: bool = option(False, "Observe Box(156,): scaled distances, one-hot kinds and the last action")

    def check(self) -> None:
        room = self.size**2 - self.n_seekers - self.n_hiders
        if self.n_walls > room:
            raise ValueError(
                f"n_walls={self.n_walls} and {self.n_seekers + self.n_hiders} agents "
                f"do not fit on a board of size={self.size}"
            )


@dataclass(frozen=True)
class SeekerConfig(GameConfig):
    opponent: Literal["random", "scripted"] | Policy = option("random", "Who plays all the other agents")
    opponent_deterministic: bool | None = option(None, "Whether a model opponent is greedy; None asks the model")

    def check(self) -> None:
        super().check()
        if self.opponent_deterministic is not None and isinstance(self.opponent, str):
            raise ValueError(f"opponent_deterministic needs a model as the opponent, not {self.opponent!r}")


@dataclass(frozen=True)
class HiderConfig(SeekerConfig):
    opponent: Literal["random", "scripted"] | Policy = option("scripted", "Who plays all the other agents")
