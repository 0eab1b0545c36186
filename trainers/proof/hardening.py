"""Training on every death that a survey meets, until the checker finds none.

All values start at 0, and these Q updates only ever lower them, so a negative value means that death can
follow. A flight that dies, or comes to a state with no safe action left, is swept backwards and flown again.
"""

import numpy as np

from pentathlon.envs.flappy import rules as game
from pentathlon.kernel import Array, kernel
from pentathlon.trainers.proof.survey import FRAMES, Walk, add_entry, end_of_bin, is_known, spot_of, take_off
from pentathlon.trainers.tabular.binning import key_of
from pentathlon.trainers.tabular.table import best_action, best_value, find, find_or_add, free_rows
from pentathlon.trainers.tabular.updates import Memory

STEP = np.dtype([("key", np.int64), ("spot", np.uint64), ("action", np.int64)])


@kernel
def _key_now(walk: Walk, memory: Memory) -> int:
    game.observe(walk.bird, walk.course, walk.obs)
    return key_of(memory.binning, walk.obs)


@kernel
def _arrive(walk: Walk, memory: Memory, number: int, tops: Array) -> float:
    """At a change of pipe, the lowest value under any of these gaps. If none is negative, they are entries."""
    lowest = 0.0
    for top in tops:
        walk.bird.top = top
        if not is_known(walk):
            lowest = min(lowest, best_value(memory.table, find(memory.table, _key_now(walk, memory))))
    for top in tops[: len(tops) if lowest == 0 else 0]:
        walk.bird.top = top
        if not is_known(walk):
            add_entry(walk, number)
    return lowest


@kernel
def _flight(walk: Walk, memory: Memory, number: int, next_tops: Array, path: Array) -> tuple[int, float]:
    """Fly one entry. Returns the moves made, and the last one's target value, which is 0 if all went well."""
    bird, table, stamp = walk.bird, memory.table, walk.cursor[0].stamp
    take_off(bird, walk.entries[number], next_tops[0])
    pipe, moves = bird.pipe, 0
    while walk.marks[spot_of(bird, moves)] != stamp:
        key = _key_now(walk, memory)
        row = find(table, key)
        if best_value(table, row) < 0:
            return moves, memory.rule.gamma * best_value(table, row)
        move = path[moves]
        move.key, move.spot, move.action = key, spot_of(bird, moves), best_action(table, row)
        walk.marks[move.spot] = stamp
        moves += 1
        if move.action:  # A branch, so that the processor can guess and run on.
            reward, died, _ = game.step(bird, walk.course, game.FLAP)
        else:
            reward, died, _ = game.step(bird, walk.course, 0)
        if died:
            return moves, reward
        if bird.pipe != pipe:
            return moves, memory.rule.gamma * _arrive(walk, memory, number, next_tops)
    return moves, 0.0


@kernel
def _lower(walk: Walk, memory: Memory, path: Array, target: float) -> None:
    """Q-learning backwards along a failed flight, at a step size of 1, for as long as the failure carries."""
    for back in range(len(path)):
        move = path[len(path) - 1 - back]
        walk.marks[move.spot] = 0
        if target < 0:
            row = find_or_add(memory.table, move.key)
            values = memory.table.rows[row].values
            values[move.action] = min(values[move.action], target)
            target = memory.rule.gamma * best_value(memory.table, row)


@kernel
def practise_all(walk: Walk, memory: Memory, first: int, last: int, path: Array) -> int:
    """Fly each entry under each next gap until it is safe, or known to be lost. Returns the lessons learned."""
    cursor, lessons, end = walk.cursor[0], 0, 0
    while end < len(walk.tops):
        start, end = end, end_of_bin(walk, memory.binning, walk.entries[first].top, end)
        cursor.stamp += 1
        for number in range(first, last):
            while free_rows(memory.table) > FRAMES:  # If the table fills, the next round takes over.
                moves, target = _flight(walk, memory, number, walk.tops[start:end], path)
                cursor.frames += moves
                if moves == 0 or target == 0:
                    break
                _lower(walk, memory, path[:moves], target)
                lessons += 1
    return lessons


def can_be_flown(walk: Walk, tops: list[int]) -> bool:
    """Whether any actions at all, chosen with foresight, pass these gaps."""
    flock = np.array([walk.bird])
    game.reset(flock[0], walk.course)
    flock["n_fixed"], flock["fixed_tops"][:, : len(tops)], flock["top"], flock["next_top"] = len(tops), tops, *tops[:2]
    while len(flock) and flock[0]["pipe"] < len(tops):
        flock = flock.repeat(2)
        flock = flock[_survivors(flock, walk.course)]
        flock = flock[np.unique(flock["y"] * 100 + flock["velocity"], return_index=True)[1]]
    return len(flock) > 0


@kernel(allocates=True)
def _survivors(flock: Array, course: game.Course) -> Array:
    """Every second bird flaps."""
    return np.array([not game.step(flock[index], course, index & 1)[1] for index in range(len(flock))])
