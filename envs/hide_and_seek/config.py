"""Options of the `HideAndSeek`, `Seeker` and `Hider` ids."""

from dataclasses import dataclass
from typing import Any, Literal

from pentathlon.envs.hide_and_seek.maps import MAX_SIZE, WALL_MARK, check_room, read_map
from pentathlon.envs.policy import Policy
from pentathlon.envs.problem import MAX_REWARD
from pentathlon.options import Options, option

SIZE, N_WALLS, OBS_SIZE = 11, 15, 84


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
    timed: bool = option(
        False, "Multiply `capture` at step t by (1 - t / max_cycles) / n_hiders, and split it among all the seekers"
    )


EVENTS = ("capture", "moved", "stayed", "hit_wall", "lost_sight", "closed_in", "near", "in_sight")
_NO_SHAPING = dict.fromkeys(EVENTS[1:], (0, 0))
REWARD_PRESETS = {
    "zero-sum": Rewards.from_mapping({**_NO_SHAPING, "capture": (1, -1), "timed": True}),
    "shaped": Rewards(),
    "sparse": Rewards.from_mapping(_NO_SHAPING),
    "team": Rewards(shared=True),
}
RewardTable = Literal["zero-sum", "shaped", "sparse", "team"] | Rewards


@dataclass(frozen=True)
class GameConfig(Options):
    """Options of `HideAndSeek-v0`."""

    size: int | None = option(
        None, f"Cells along each side of the board. None is {SIZE}, or as in `board`", 2, MAX_SIZE
    )
    n_walls: int | None = option(None, f"Cells of the board that are walls. None is {N_WALLS}, or as in `board`", 0)
    n_seekers: int = option(1, "Number of seekers", 1, 512)
    n_hiders: int = option(1, "Number of hiders", 1, 512)
    radar_range: float = option(3.0, "How far the radar sees, in cells", 1, 64)
    max_cycles: int = option(400, "Steps after which a game is truncated", 1, 10**15)
    rewards: RewardTable = option("shaped", "The name of a reward table, or a `Rewards` of your own")
    flatten: bool = option(False, "Flatten the radar from Box(37, 2) to Box(74,)")
    encode: bool = option(
        False, "Encode the radar for a network, as Box(156,): nearness, one-hot kinds and the last action"
    )
    board: str | tuple[str, ...] | None = option(
        None, "A map to play on, as text or a list of rows: `#` wall, `.` free, `S` and `H` starts. None is random"
    )
    obs_type: Literal["radar", "pixels"] = option("radar", "Observe the radar's numbers, or a grey image of them")
    obs_size: int = option(OBS_SIZE, 'Pixels along each side of the image, with obs_type="pixels"', 16, 512)

    def check(self) -> None:
        if self.board is None:
            self._check_random_board()
        else:
            object.__setattr__(self, "board", rows := read_map(self.board))
            self._check_map(rows)
        if self.obs_type == "pixels" and (self.encode or self.flatten):
            raise ValueError(f'{"encode" if self.encode else "flatten"}=True needs obs_type="radar", not "pixels"')
        if self.obs_type == "radar" and self.obs_size != OBS_SIZE:
            raise ValueError(f'obs_size={self.obs_size} has no effect without obs_type="pixels"')

    def _check_random_board(self) -> None:
        size = self.shape[0]
        if self.random_walls > size**2 - self.n_seekers - self.n_hiders:
            raise ValueError(
                f"n_walls={self.random_walls} and {self.n_seekers + self.n_hiders} agents "
                f"do not fit on a board of size={size}"
            )

    def _check_map(self, rows: tuple[str, ...]) -> None:
        height, width, walls = len(rows), len(rows[0]), "".join(rows).count(WALL_MARK)
        for name, value, agrees in (
            ("size", self.size, self.size == height == width),
            ("n_walls", self.n_walls, self.n_walls == walls),
        ):
            if value is not None and not agrees:
                raise ValueError(
                    f"{name}={value} contradicts board, which has {height} rows, {width} columns and {walls} walls: "
                    "leave out size and n_walls, or set them to None"
                )
        check_room(rows, self.n_seekers, self.n_hiders)

    @property
    def shape(self) -> tuple[int, int]:
        """The board's rows and columns."""
        return (len(self.board), len(self.board[0])) if self.board else (self.size or SIZE, self.size or SIZE)

    @property
    def random_walls(self) -> int:
        """The walls of a board that is laid out at random."""
        return N_WALLS if self.n_walls is None else self.n_walls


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

    opponent: Literal["random", "scripted"] | Policy = SeekerConfig.with_default("opponent", "scripted")


@dataclass(frozen=True)
class GameConfigV1(GameConfig):
    """Options of `HideAndSeek-v1`: those of v0, with zero-sum rewards."""

    rewards: RewardTable = GameConfig.with_default("rewards", "zero-sum")


@dataclass(frozen=True)
class SoloConfigV1(HiderConfig):
    """Options of `Seeker-v1` and `Hider-v1`: those of v0, with zero-sum rewards and the script as the opponent."""

    rewards: RewardTable = GameConfig.with_default("rewards", "zero-sum")
