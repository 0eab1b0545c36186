"""The exhaustive checker. It moves by the game's own `step`, and acts by the policy's own `act`."""

from typing import NamedTuple

from pentathlon.envs.flappy import rules as game
from pentathlon.kernel import Array, kernel
from pentathlon.trainers.proof.survey import Survey, Walk, add_entry, end_of_bin, is_known, spot_of, take_off
from pentathlon.trainers.tabular.updates import Memory, act

NO_DEATH = (-1, -1)


class Verdict(NamedTuple):
    """The outcome of checking a Flappy Bird policy."""

    proved: bool
    """Whether the bird never dies."""
    gap: int
    """The height of the openings that the verdict holds for, in pixels."""
    situations: int
    """Situations checked. Each is the bird's state as a pipe becomes the current one, with both gaps."""
    frames: int
    """Steps of the game that the check simulated."""
    gaps: tuple[int, ...] = ()
    """If the proof fails, a shortest list of gap tops that kills the bird, for ``reset(options={"gaps": ...})``."""

    def __str__(self) -> str:
        if self.proved:
            return f"Proved: with gap={self.gap} the bird never dies, in any of {self.situations:,} situations"
        return f"Not proved: with gap={self.gap} the bird dies on the gaps {','.join(map(str, self.gaps))}"


@kernel
def _dies(walk: Walk, memory: Memory, number: int, next_tops: Array) -> bool:
    """Fly an entry to its death, to the next pipe, or into a flight that has been flown."""
    bird, cursor = walk.bird, walk.cursor[0]
    take_off(bird, walk.entries[number], next_tops[0])
    pipe, frame, died = bird.pipe, 0, False
    while not died and bird.pipe == pipe and walk.marks[spot_of(bird, frame)] != cursor.stamp:
        walk.marks[spot_of(bird, frame)] = cursor.stamp
        game.observe(bird, walk.course, walk.obs)
        if act(memory, bird, walk.obs, True):  # A branch, so that the processor can guess and run on.
            died = game.step(bird, walk.course, game.FLAP)[1]
        else:
            died = game.step(bird, walk.course, 0)[1]
        frame += 1
    cursor.frames += frame
    if bird.pipe != pipe:
        for top in next_tops:
            bird.top = top
            if not is_known(walk):
                add_entry(walk, number)
    return died


@kernel
def _fly_all(walk: Walk, memory: Memory, first: int, last: int) -> tuple[int, int]:
    """Fly these entries under every next gap. Returns the entry and the next gap of a death, or NO_DEATH."""
    start = 0
    while start < len(walk.tops):
        end = end_of_bin(walk, memory.binning, walk.entries[first].top, start)
        walk.cursor[0].stamp += 1
        for number in range(first, last):
            if _dies(walk, memory, number, walk.tops[start:end]):
                return number, walk.tops[start]
        start = end
    return NO_DEATH


def check_some(survey: Survey, memory: Memory) -> Verdict | None:
    """Go on with a check for a few milliseconds. Returns the verdict once there is one."""
    number, next_top = death = _fly_all(survey.walk, memory, *survey.next_group())
    if death == NO_DEATH and not survey.done:
        return None
    covered = survey.walk.course.gap, int(survey.cursor["flown"]) * len(survey.walk.tops), int(survey.cursor["frames"])
    return (
        Verdict(True, *covered) if death == NO_DEATH else Verdict(False, *covered, (*survey.gaps_to(number), next_top))
    )
