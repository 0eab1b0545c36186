"""Searches a trainer's settings with Optuna, some trials at a time."""

import dataclasses
import functools
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from pentathlon.extras import needs_extra
from pentathlon.files import locked, write_whole
from pentathlon.options import LogRange, Options, split_json
from pentathlon.registry import problem_of, resolve_id
from pentathlon.scripts.experiments.folders import is_empty
from pentathlon.scripts.experiments.timing import TimedTraining, warm_up
from pentathlon.scripts.experiments.workers import Failure, Workers
from pentathlon.streams import derive
from pentathlon.trainers import Totals, Trainer, evaluate
from pentathlon.trainers.bandits.arms import BanditTrainer
from pentathlon.trainers.common import checkpoint
from pentathlon.trainers.common.catalogue import trainer_class
from pentathlon.trainers.common.evaluation import evaluation_options

with needs_extra("tune"):
    import optuna
    from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
    from optuna.storages.journal import JournalFileBackend, JournalStorage
    from optuna.trial import FrozenTrial, TrialState

STAGES = 2
"""A trial is scored this many times, evenly spaced, so that learning sooner counts."""
Settings = dict[str, Any]
_FINISHED = (TrialState.COMPLETE, TrialState.FAIL)


@dataclasses.dataclass(frozen=True)
class Search:
    """What makes trials comparable. A search resumes only with the same values."""

    env_id: str
    algo: str
    options: dict[str, Any]
    fixed: Settings
    steps: int
    seconds: float | None
    seeds: int
    episodes: int
    max_steps: int | None
    metric: str
    minimize: bool
    seed: int
    typed_id: str
    """The id as it was given, with any ``module:`` that a worker must import. It is no part of the comparison."""

    def description(self) -> dict[str, Any]:
        compared = [field.name for field in dataclasses.fields(self) if field.name != "typed_id"]
        return split_json({name: getattr(self, name) for name in compared})[0]

    def build(self, settings: Settings, number: int = 0) -> Trainer[Any]:
        # Runs and studies have small seeds, so the derived ones of tuning never meet them.
        seed = derive(self.seed, "tuning", number)
        problem = problem_of(resolve_id(self.typed_id))
        options = self.options if problem is None else problem.tuning_options(self.options)
        return trainer_class(self.algo)(env=self.env_id, env_kwargs=options, seed=seed, **settings, **self.fixed)

    def score(self, settings: Settings) -> float:
        if self.seconds is not None:
            warm_up(self.build(settings))
        scores = []
        for number in range(self.seeds):
            model, totals = self.build(settings, number), Totals()
            timed = TimedTraining(model, totals)
            for stage in range(1, STAGES + 1):
                timed.until(None if self.seconds is None else self.seconds * stage / STAGES, self.steps // STAGES)
                metrics = totals.means() if self._is_bandit(model, totals) else self._evaluate(model)
                if self.metric not in metrics:
                    raise ValueError(f"unknown metric {self.metric!r}; choose from: {', '.join(metrics)}")
                scores.append(metrics[self.metric])
        return float(np.mean(scores))

    def _is_bandit(self, model: Trainer[Any], totals: Totals) -> bool:
        """A bandit is judged by what it earns while it learns, unless some of its data are held out to judge it on."""
        one_step = isinstance(model, BanditTrainer) or totals.means().get("length") == 1
        return one_step and evaluation_options(model, self.env_id, {}) == model.env_info.recipe.env_kwargs(
            self.env_id, {}
        )

    def _evaluate(self, model: Trainer[Any]) -> dict[str, float]:
        result = evaluate(model, self.env_id, self.episodes, seed=model.seed, max_steps=self.max_steps)
        return {name: float(values.mean()) for name, values in result.episodes.items()}

    @property
    def direction(self) -> Any:
        return "minimize" if self.minimize else "maximize"

    @functools.cached_property
    def in_use(self) -> Options:
        """The settings that `train` would have."""
        settings: Options = self.build({}).settings
        return settings

    @property
    def ranges(self) -> dict[str, Any]:
        """For each setting that has an effect, its declared range, widened to hold the value in use."""
        declared, unused = self.in_use.fields_with("search"), self.in_use.unused()
        return {name: _widened(declared[name], getattr(self.in_use, name)) for name in declared if name not in unused}

    @property
    def space(self) -> dict[str, BaseDistribution]:
        return {
            name: FloatDistribution(*values, log=True)
            if isinstance(values, LogRange)
            else CategoricalDistribution(values)
            for name, values in self.ranges.items()
            if name not in self.fixed
        }

    def propose(self, number: int, known: Sequence[FrozenTrial], start: Settings) -> Settings:
        """The settings of a trial. They depend on nothing but these arguments, so on no worker's pace.

        Any values in `start` are kept, and the sampler draws the others.
        """
        sampler = optuna.samplers.TPESampler(n_startup_trials=5, seed=derive(self.seed, "tuning", number, 1) % 2**32)
        study = optuna.create_study(sampler=sampler, direction=self.direction)
        study.add_trials(known)
        ranges = self.ranges
        if kept := {name: start[name] for name in self.space if name in start and _allows(ranges[name], start[name])}:
            study.enqueue_trial(kept)
        return study.ask(self.space).params


def _widened(values: Any, value: Any) -> Any:
    if _allows(values, value):
        return values
    if isinstance(values, LogRange):
        return LogRange(min(values.low, value / 2), max(values.high, 2 * value)) if value else values
    return [*values, value]


def _allows(values: Any, value: Any) -> bool:
    if isinstance(values, LogRange):
        return value is not None and values.low <= value <= values.high
    return value in values


class _NoLock:
    """The whole folder is locked. Optuna's own lock is a link, which outlives a kill and which Windows refuses."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def _open_study(search: Search, folder: Path) -> tuple[optuna.Study, list[Settings]]:
    """The folder's study, and the trials of an earlier release, whose scores do not compare with today's."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    journal = folder / "trials.log"
    if not (journal.exists() or is_empty(folder)):
        raise FileExistsError(f"{folder} is not empty, and holds no search: choose another --out")
    with journal.open("a+b") as file:  # A kill may have left half a line.
        file.truncate(journal.read_bytes().rfind(b"\n") + 1)
    storage = JournalStorage(JournalFileBackend(str(journal), cast(Any, _NoLock())))
    studies = [optuna.load_study(study_name=name, storage=storage) for name in optuna.get_all_study_names(storage)]
    described = search.description()
    for stored in (study.user_attrs["search"] for study in studies if "search" in study.user_attrs):
        if stored | {"env_id": resolve_id(stored["env_id"].rpartition(":")[2])} != described:
            raise ValueError(f"{folder} holds a search with other arguments: repeat them, or choose a new --out")
    name = f"format-{checkpoint.FORMAT}-{search.direction}"
    earlier = [study for study in studies if study.study_name != name and study.trials][-1:]
    study = optuna.create_study(storage=storage, study_name=name, direction=search.direction, load_if_exists=True)
    return study, [trial.params for one in earlier for trial in one.get_trials(states=_FINISHED)]


def tune(search: Search, trials: int, batch: int, folder: Path, workers: Workers, say: Callable[[str], None]) -> Path:
    """Run trials until the folder holds `trials`. Returns the file of the best settings.

    Each `batch` of trials is proposed from the results of the earlier batches, and runs side by side.
    """
    if not search.ranges:
        raise ValueError(f"{search.algo} has no settings to tune")
    current = vars(search.in_use)
    with locked(folder):
        study, earlier = _open_study(search, folder)
        starts = earlier or [current]  # The settings in use go first, so that the search can only improve on them.
        trials = max(trials, len(earlier))
        while len(done := study.get_trials(states=_FINISHED)) < trials:
            first = len(done) // batch * batch
            numbers = range(len(done), min(first + batch, trials))
            proposals = [search.propose(n, done[:first], starts[n] if n < len(starts) else {}) for n in numbers]
            scores = dict(workers([functools.partial(search.score, settings) for settings in proposals]))
            if not done and all(isinstance(score, Failure) for score in scores.values()):
                raise ValueError(f"every trial failed. The first: {scores[0].cause}")  # type: ignore[union-attr]
            study.set_user_attr("search", search.description())
            for index, number in enumerate(numbers):
                outcome = _record(study, search, proposals[index], scores[index])
                say(f"{'scored anew, ' * (number < len(earlier))}trial {number + 1} of {trials}: {outcome}")
            _write_best(study, search, folder)
        return _write_best(study, search, folder)


def _record(study: optuna.Study, search: Search, settings: Settings, score: float | Failure) -> str:
    add = functools.partial(optuna.trial.create_trial, params=settings, distributions=search.space)
    if isinstance(score, Failure):
        study.add_trial(add(state=TrialState.FAIL, user_attrs={"cause": score.cause}))
        return f"failed with {settings}. {score.cause}"
    study.add_trial(add(value=score))
    return f"{search.metric} {score:,.4g} (best {study.best_value:,.4g})"


def _write_best(study: optuna.Study, search: Search, folder: Path) -> Path:
    chosen = {"id": search.env_id, "algo": search.algo, "options": search.options}
    write_whole(folder / "best.json", json.dumps(chosen | {"settings": study.best_params | search.fixed}, indent=2))
    return folder / "best.json"
