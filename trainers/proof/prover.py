"""`FlappyProver`, which `verify` and `prove_after` reach through the data file of the bird's id."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pentathlon.envs.flappy import rules as game
from pentathlon.envs.flappy.config import FlappyConfig
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError, fill, nest, under
from pentathlon.trainers.proof.checker import Verdict, check_some
from pentathlon.trainers.proof.hardening import STEP, can_be_flown, practise_all
from pentathlon.trainers.proof.survey import ALL_TOPS, FRAMES, Survey
from pentathlon.trainers.tabular.q_learning import QLearning

STAGES = [np.linspace(ALL_TOPS[0], ALL_TOPS[-1], count).round().astype(int).tolist() for count in (2, 8, 24, 60, 142)]
CHECKING = len(STAGES)
ROOM = 100_000
PROGRESS = np.dtype([(name, np.int64) for name in ("stage", "rounds", "lessons", "all_lessons")])


class UnwinnableError(ValueError):
    """Training cannot end in a proof."""


def _check_game(config: FlappyConfig) -> None:
    if config.scale_obs or config.obs_type != "state":
        raise ValueError("a proof needs the bird's unscaled observations: scale_obs=False and obs_type='state'")
    if config.deadly_ceiling:
        raise ValueError("a proof needs deadly_ceiling=False")


def _trained_gap(model: QLearning) -> int:
    """Raises ValueError for a model that was trained on another game than the one that the checker plays."""
    options = model.env_info.recipe.options or {}
    config = FlappyConfig.from_mapping({name: options[name] for name in options.keys() & FlappyConfig.field_names()})
    _check_game(config)
    return config.gap


class FlappyProver:
    """The `Prover` for any id with the rules and the observations of `FlappyBird`.

    It trains `model` in rounds, each a walk over every situation. The first rounds use a few gap tops, where most
    lessons are learned cheaply, and the last use all of them.
    """

    def __init__(self, model: QLearning) -> None:
        self.model, self.gap = model, _trained_gap(model)
        self._progress = np.zeros(1, PROGRESS)
        self.progress = self._progress[0]
        self.verdict: Verdict | None = None
        self._survey = self._new_survey()
        self._path = np.zeros(FRAMES, STEP)

    @staticmethod
    def verify(
        model: QLearning, gap: int | None = None, tops: Sequence[int] = ALL_TOPS, shortcut: bool = True
    ) -> Verdict:
        """Prove that the greedy bird never dies, or find the fewest gaps that kill it.

        Args:
            model: The model to check.
            gap: The height of the openings, in pixels. By default it is the one that the model was trained with.
            tops: The gap tops that can occur. Fewer make a reduced game.
            shortcut: With False, fly every next gap separately, even those in one bin. That takes 15 times as long.
        """
        trained_gap = _trained_gap(model)
        survey, verdict = Survey(trained_gap if gap is None else gap, tops, shortcut), None
        while verdict is None:
            verdict = check_some(survey, model.memory)
        return verdict

    @staticmethod
    def check_env(env: Any) -> None:
        config = env.problem.config
        _check_game(config)
        if config.death_reward >= 0 or config.pipe_reward or config.step_reward:
            raise ValueError("a proof needs death_reward below 0 and the other rewards 0: change them, or give steps")

    def statistics(self) -> dict[str, float]:
        return {"rounds": int(self.progress["rounds"]), "deaths_replayed": int(self.progress["all_lessons"])}

    def _new_survey(self) -> Survey:
        return Survey(self.gap, STAGES[min(self.progress["stage"], CHECKING - 1)])

    def advance(self) -> int:
        """Train, or in the last stage check, for a few milliseconds. Returns the frames flown."""
        survey, progress = self._survey, self.progress
        frames = int(survey.cursor["frames"])
        if progress["stage"] == CHECKING:
            self.verdict = check_some(survey, self.model.memory)
            if self.verdict is not None and not self.verdict.proved:
                raise RuntimeError(f"training found no death, but the checker did. {self.verdict}")
        else:
            self.model.make_room(ROOM)
            lessons = practise_all(survey.walk, self.model.memory, *survey.next_group(), self._path)
            progress["lessons"] += lessons
            progress["all_lessons"] += lessons
            if survey.done:
                self._end_round()
        return int(survey.cursor["frames"]) - frames

    def _end_round(self) -> None:
        start = [game.FIRST_PIPE_X - game.BIRD_X, self.gap - game.START_Y, game.FLAP_VELOCITY, 0]
        if (self.model.q_values(start + np.outer(ALL_TOPS, [0, 1, 0, 0])).max(axis=1) < 0).any():
            raise UnwinnableError(self._why_lost())
        self.progress["stage"] += self.progress["lessons"] == 0
        self.progress["rounds"] += 1
        self.progress["lessons"] = 0
        self._survey = self._new_survey()

    def _why_lost(self) -> str:
        high, low = ALL_TOPS[0], ALL_TOPS[-1]
        for tops in ([high, low] * 3, [low, high] * 3):
            if not can_be_flown(self._survey.walk, tops):
                return f"gap={self.gap} makes the game unwinnable: no actions at all pass the gaps {tops}"
        return f"gap={self.gap} makes the game unwinnable with these bins: finer bin_widths or a wider gate may win it"

    def arrays(self) -> Arrays:
        return {"progress": self._progress, **nest("survey", self._survey.arrays())}

    def restore(self, saved: Arrays) -> None:
        fill({"progress": self._progress}, saved)
        if min(self.progress.item()) < 0 or self.progress["stage"] > CHECKING:
            raise CheckpointError("the checkpoint's progress towards a proof is damaged")
        self._survey = self._new_survey()
        if self.progress["stage"] != CHECKING:  # No file is taken at its word: a check starts over.
            self._survey.restore(under("survey", saved))
