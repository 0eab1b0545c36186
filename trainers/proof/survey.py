"""Walks every situation that a policy can reach in Flappy Bird, breadth first, one pipe at a time.

An *entry* is the bird's state as a pipe becomes the current one. From each entry the policy flies to the
next pipe under every possible next gap. The spacing of pipes repeats from pipe 2 on with period 2, so there
are finitely many entries, and the walk ends when the flights lead to no new one.

The next gap touches nothing before it becomes the current one, except through the policy's eyes. So next
gaps that fall in one bin of the policy's table are flown together, and the flight ends in an entry for each.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pentathlon.envs.adapters.simulation import Simulation
from pentathlon.envs.flappy import rules as game
from pentathlon.envs.flappy.env import FlappyBird
from pentathlon.kernel import Array, Record, kernel
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError, fill
from pentathlon.trainers.tabular.binning import Binning, key_of

ALL_TOPS = range(game.HIGHEST_TOP, game.LOWEST_TOP + 1)
PHASES, HEIGHTS, VELOCITIES = 4, 512, game.MAX_VELOCITY - game.FLAP_VELOCITY + 1
ABOVE_SCREEN = HEIGHTS - game.GROUND  # More than the bird can rise.
FRAMES = game.FIRST_PIPE_X // game.PIPE_SPEED + 1  # More than the longest flight, which is the first.
NO_PARENT, NEXT_GAP_AXIS = -1, 3

ENTRY = np.dtype([(name, np.int32) for name in ("phase", "x0", "y", "velocity", "top", "parent")])
CURSOR = np.dtype([(name, np.int64) for name in ("found", "flown", "wave_end", "stamp", "frames")])


class Walk(NamedTuple):
    bird: Record
    course: game.Course
    obs: Array
    tops: Array
    merges_bins: bool
    entries: Array
    cursor: Array
    known: Array
    """[phase, height, velocity, top]: the x0 of the entry found there, or 0."""
    marks: Array
    """[frame, height, velocity]: the stamp of the latest pair of gaps under which a flight passed there."""


@kernel
def phase_of(pipe: int) -> int:
    return min(pipe, 2 + (pipe & 1))


@kernel
def _key_of_entry(bird: Record) -> tuple[int, int, int, int]:
    return phase_of(bird.pipe), bird.y + ABOVE_SCREEN, bird.velocity - game.FLAP_VELOCITY, bird.top - game.HIGHEST_TOP


@kernel
def is_known(walk: Walk) -> bool:
    x0 = walk.known[_key_of_entry(walk.bird)]
    if x0 != 0 and x0 != walk.bird.x0:
        raise RuntimeError("the spacing of the pipes does not repeat as the survey assumes")
    return bool(x0)


@kernel
def add_entry(walk: Walk, parent: int) -> None:
    bird, entry = walk.bird, walk.entries[walk.cursor[0].found]
    walk.known[_key_of_entry(bird)] = bird.x0
    entry.phase, entry.x0, entry.y, entry.velocity = phase_of(bird.pipe), bird.x0, bird.y, bird.velocity
    entry.top, entry.parent = bird.top, parent
    walk.cursor[0].found += 1


@kernel
def end_of_bin(walk: Walk, binning: Binning, top: int, first: int) -> int:
    """The index in `tops` of the first next gap after `first` that the policy can tell from it."""
    walk.obs[:] = -np.inf  # Opens any gate, and fixes the other axes' bins.
    walk.obs[NEXT_GAP_AXIS] = walk.tops[first] - top
    key = key_of(binning, walk.obs)
    for last in range(first + 1, len(walk.tops)):
        walk.obs[NEXT_GAP_AXIS] = walk.tops[last] - top
        if not walk.merges_bins or key_of(binning, walk.obs) != key:
            return last
    return len(walk.tops)


@kernel
def take_off(bird: Record, entry: Record, next_top: int) -> None:
    bird.pipe, bird.x0, bird.y, bird.velocity = entry.phase, entry.x0, entry.y, entry.velocity
    bird.top, bird.next_top, bird.score = entry.top, next_top, 0


@kernel
def spot_of(bird: Record, frame: int) -> np.uint64:
    """An index into `marks`. Flights under one pair of gaps that meet at a spot are one flight from there on."""
    return np.uint64((frame * HEIGHTS + bird.y + ABOVE_SCREEN) * VELOCITIES + bird.velocity - game.FLAP_VELOCITY)


class Survey:
    """One walk, for openings of height `gap` at these `tops`. With `merges_bins`, a bin's next gaps fly together."""

    def __init__(self, gap: int, tops: Sequence[int] = ALL_TOPS, merges_bins: bool = True) -> None:
        if not len(tops) or not set(tops) <= set(ALL_TOPS):
            raise ValueError(f"tops must list some of the whole numbers from {ALL_TOPS[0]} to {ALL_TOPS[-1]}")
        env = Simulation(FlappyBird, 1, None, {"gap": gap, "max_score": None})
        shape = (PHASES, HEIGHTS, VELOCITIES, len(ALL_TOPS))
        self.walk = Walk(
            bird=env.states[0],
            course=game.Course(*env.problem.constants),
            obs=np.zeros(4, np.float32),
            tops=np.unique(np.array(tops, np.int64)),
            merges_bins=merges_bins,
            entries=np.zeros(np.prod(shape), ENTRY),
            cursor=np.zeros(1, CURSOR),
            known=np.zeros(shape, np.int16),
            marks=np.zeros(FRAMES * HEIGHTS * VELOCITIES, np.int32),
        )
        self.cursor = self.walk.cursor[0]
        game.reset(self.walk.bird, self.walk.course)
        for top in self.walk.tops:
            self.walk.bird["top"] = top
            add_entry(self.walk, NO_PARENT)

    @property
    def done(self) -> bool:
        return bool(self.cursor["flown"] == self.cursor["found"])

    def next_group(self) -> tuple[int, int]:
        """The range of the next entries to fly. They share their phase and their gap, so their flights can merge."""
        cursor, entries = self.cursor, self.walk.entries
        first = int(cursor["flown"])
        if first == cursor["wave_end"]:
            cursor["wave_end"], wave = cursor["found"], entries[first : cursor["found"]]
            wave[:] = wave[np.argsort(wave["top"], kind="stable")]
        cursor["flown"] += np.searchsorted(entries["top"][first : cursor["wave_end"]], entries["top"][first], "right")
        return first, int(cursor["flown"])

    def gaps_to(self, number: int) -> list[int]:
        """The gap tops that lead from the start to an entry, its own included."""
        tops = []
        while number != NO_PARENT:
            tops.append(int(self.walk.entries[number]["top"]))
            number = self.walk.entries[number]["parent"]
        return tops[::-1]

    def arrays(self) -> Arrays:
        return {"entries": self.walk.entries[: self.cursor["found"]], "place": self.walk.cursor}

    def restore(self, saved: Arrays) -> None:
        fill({"place": self.walk.cursor}, saved)
        found, flown, wave_end, stamp, _ = self.cursor.item()
        if not (0 <= flown <= wave_end <= found <= len(self.walk.entries) and 0 <= stamp < 2**30):
            raise CheckpointError("the checkpoint's position in the survey is damaged")
        fill(self.arrays(), saved)
        entries, known = self.arrays()["entries"], self.walk.known
        phase, x0, y, velocity, top, parent = (entries[name] for name in ENTRY.names or ())
        key = phase, y + ABOVE_SCREEN, velocity - game.FLAP_VELOCITY, top - game.HIGHEST_TOP
        bounds = [(index, 0, size - 1) for index, size in zip(key, known.shape, strict=True)]
        bounds += [(x0, 1, game.FIRST_PIPE_X - game.BIRD_X), (parent, NO_PARENT, np.arange(found) - 1)]
        bounds += [(y - velocity.clip(max=0) * (velocity + 1) // 2, game.HIGHEST_Y, game.GROUND)]  # The rise to come.
        bounds += [(np.diff(top[flown:wave_end]), 0, len(ALL_TOPS))]  # The wave under way is sorted.
        if any(((values < low) | (values > high)).any() for values, low, high in bounds):
            raise CheckpointError("the checkpoint's survey is damaged")
        known[:], known[key] = 0, x0
        if np.count_nonzero(known) != found:  # Or new entries could overflow their array.
            raise CheckpointError("the checkpoint's survey lists a situation twice")
