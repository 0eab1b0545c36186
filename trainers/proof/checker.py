"""The exhaustive checker. It moves by the game's own `step`, and acts by the policy's own `act`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from pentathlon.envs.flappy import rules as game
from pentathlon.envs.flappy.config import FlappyConfig
from pentathlon.kernel import Array, kernel
from pentathlon.trainers.common.recipe import Recipe
from pentathlon.trainers.proof.survey import ALL_TOPS, Survey, Walk, add_entry, end_of_bin, is_known, spot_of, take_off
from pentathlon.trainers.tabular.updates import Memory, act

if TYPE_CHECKING:
    from pentathlon.trainers.tabular.q_learning import QLearning

NO_DEATH = (-1, -1)


class Verdict(NamedTuple):
    proved: bool
    gap: int
    situations: int
    """How many were followed: each is the bird's state as a pipe becomes the current one, with both gaps."""
    frames: int
    gaps: tuple[int, ...] = ()
    """Unless `proved`: gap tops that kill the bird, for ``reset(options={"gaps": ...})``."""

    def __str__(self) -> str:
        if self.proved:
            return f"Proved: with gap={self.gap} the bird never dies, in any of {self.situations:,} situations"
        return f"Not proved: with gap={self.gap} the bird dies on the gaps {','.join(map(str, self.gaps))}"


@kernel
def _dies(walk: Walk, memory: Memory, number: int, next_tops: Array) -> bool:
    """Fly an entry to its death, to the next pipe, or into a flight that has been flown."""
    bird, place = walk.bird, walk.place[0]
    take_off(bird, walk.entries[number], next_tops[0])
    pipe, frame, died = bird.pipe, 0, False
    while not died and bird.pipe == pipe and walk.marks[spot_of(bird, frame)] != place.stamp:
        walk.marks[spot_of(bird, frame)] = place.stamp
        game.observe(bird, walk.course, walk.observation)
        if act(memory, bird, walk.observation, True):  # A branch, so that the processor can guess and run on.
            died = game.step(bird, walk.course, game.FLAP)[1]
        else:
            died = game.step(bird, walk.course, 0)[1]
        frame += 1
    place.frames += frame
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
        walk.place[0].stamp += 1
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
    covered = survey.walk.course.gap, int(survey.place["flown"]) * len(survey.walk.tops), int(survey.place["frames"])
    return (
        Verdict(True, *covered) if death == NO_DEATH else Verdict(False, *covered, (*survey.gaps_to(number), next_top))
    )


def trained_gap(model: "QLearning") -> int:
    """The gap of the game that a model was trained on, which must be ours."""
    recipe = model.env_info.recipe if isinstance(getattr(model, "memory", None), Memory) else Recipe()
    if recipe.id != "FlapPyBird-v0" or recipe.options is None or recipe.wrappers:
        raise ValueError("only a QLearning model of FlapPyBird-v0, trained with no wrapper, can be proved")
    return FlappyConfig.from_mapping(recipe.options).gap


def verify(
    model: "QLearning", gap: int | None = None, tops: Sequence[int] = ALL_TOPS, shortcut: bool = True
) -> Verdict:
    """Prove that ``model.predict(..., deterministic=True)`` never dies, or find the fewest gaps that kill it.

    Args:
        gap: By default the one that the model was trained with.
        tops: The gap tops that can occur; fewer make a reduced game.
        shortcut: With False, fly every next gap apart, even those in one bin. It takes some 15 times as long.
    """
    own_gap = trained_gap(model)
    survey, verdict = Survey(own_gap if gap is None else gap, tops, shortcut), None
    while verdict is None:
        verdict = check_some(survey, model.memory)
    return verdict
