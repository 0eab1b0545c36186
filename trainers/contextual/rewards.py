"""What has been paid so far: the mean, spread and range of all rewards, and each action's own range.

A wrapper that normalises rewards pays wildly while it finds their scale. So in the first steps the ranges are taken
afresh from ever longer windows, and a start that proves far out of scale is forgotten.
"""

import math
from typing import NamedTuple

import numpy as np

from pentathlon.kernel import Array, Record, kernel
from pentathlon.trainers.common.checkpoint import CheckpointError
from pentathlon.trainers.common.moments import with_sample

MOMENTS = np.dtype([(name, np.float64) for name in ("count", "mean", "squares", "low", "high")])
RANGE = np.dtype([(name, np.float64) for name in ("low", "high", "recent_low", "recent_high", "moved")])
_WINDOW_ENDS = (8, 32, 128, 512, 2048)
_LAST_FORGETTING, _OUT_OF_SCALE = 128, 3


class Tally(NamedTuple):
    seen: Array
    """One record of `MOMENTS`."""
    recent: Array
    """The same for the current window."""
    ranges: Array
    """[action]. `moved` is set when a range changes by more than half, and is the reader's to clear."""
    tries: Array
    """[action]"""

    def check(self) -> None:
        """Refuse counts, read from a file, that a kernel could not divide by."""
        counts = np.concatenate([self.seen["count"], self.recent["count"], self.tries])
        if not (counts >= 0).all() or (self.seen["squares"][0] > 0 and not self.seen["count"][0]):
            raise CheckpointError("the checkpoint's counts of rewards are damaged")


def new_tally(actions: int) -> Tally:
    seen = np.array([(0, 0, 0, np.inf, -np.inf)], MOMENTS)
    ranges = np.array([(np.inf, -np.inf, np.inf, -np.inf, 0)] * actions, RANGE)
    return Tally(seen, seen.copy(), ranges, np.zeros(actions))


@kernel
def deviation(tally: Tally) -> float:
    """The standard deviation of the rewards, or a stand-in until they have varied."""
    seen = tally.seen[0]
    return math.sqrt(seen.squares / seen.count) if seen.squares > 0 else float(abs(seen.mean) + 1)


@kernel
def _add(moments: Record, reward: float) -> None:
    moments.count, moments.mean, moments.squares = with_sample(moments.count, moments.mean, moments.squares, reward)
    moments.low, moments.high = min(moments.low, reward), max(moments.high, reward)


@kernel
def _move(own: Record, low: float, high: float) -> None:
    shift = abs(low - own.low) + (abs(high - own.high) if own.low < own.high else 0.0)  # One value is a low end.
    if own.low <= own.high and 2 * shift > high - low:
        own.moved = 1
    own.low, own.high = low, high


@kernel
def _end_window(tally: Tally, step: float) -> bool:
    seen, recent = tally.seen[0], tally.recent[0]
    forgets = bool(step <= _LAST_FORGETTING and 0 < _OUT_OF_SCALE * (recent.high - recent.low) < seen.high - seen.low)
    if forgets:
        tally.seen[0] = recent
    recent.count, recent.mean, recent.squares, recent.low, recent.high = 0, 0, 0, math.inf, -math.inf
    for own in tally.ranges:
        if own.recent_low < own.recent_high:
            _move(own, own.recent_low, own.recent_high)
        own.recent_low, own.recent_high = math.inf, -math.inf
    return forgets


@kernel
def note(tally: Tally, action: int, reward: float) -> bool:
    """Count a reward. Returns whether the earliest rewards have just been forgotten."""
    own = tally.ranges[action]
    tally.tries[action] += 1
    _add(tally.seen[0], reward)
    _move(own, min(own.low, reward), max(own.high, reward))
    if tally.seen[0].count > _WINDOW_ENDS[-1]:
        return False
    _add(tally.recent[0], reward)
    own.recent_low, own.recent_high = min(own.recent_low, reward), max(own.recent_high, reward)
    step = tally.tries.sum()
    return step in _WINDOW_ENDS and _end_window(tally, step)


@kernel
def note_all(tally: Tally, actions: Array, rewards: Array) -> None:
    for step in range(len(actions)):
        note(tally, actions[step], rewards[step])
