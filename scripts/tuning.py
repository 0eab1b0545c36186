"""Searches a trainer's settings with Optuna, some trials at a time."""

import dataclasses
import functools
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pentathlon.extras import needs_extra
from pentathlon.files import write_whole
from pentathlon.scripts.defaults import UNLIMITED, defaults_for
from pentathlon.scripts.search_spaces import SEARCH_SPACES, LogRange
from pentathlon.scripts.timing import TimedTraining
from pentathlon.scripts.workers import Failure, Workers
from pentathlon.streams import derive
from pentathlon.trainers import Trainer, evaluate
from pentathlon.trainers.catalogue import trainer_class

with needs_extra("tune"):
    import optuna
    from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
    from optuna.storages.journal import JournalFileBackend, JournalStorage
    from optuna.trial import FrozenTrial, TrialState

STAGES = 2
"""A trial is scored this many times, evenly spaced, so that learning sooner counts."""
Settings = dict[str, Any]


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

    def build(self, settings: Settings, number: int = 0) -> Trainer[Any]:
        # Runs and studies have small seeds, so the derived ones of tuning never meet them.
        seed = derive(self.seed, "tuning", number)
        trainer = trainer_class(self.algo)
        return trainer(env=self.env_id, env_kwargs=self.options, seed=seed, **settings, **self.fixed)

    def score(self, settings: Settings) -> float:
        if self.seconds is not None:
            self.build(settings).learn(4096)  # So that no trial's time goes on loading or compiling code.
        scores = []
        for number in range(self.seeds):
            model = self.build(settings, number)
            timed = TimedTraining(model)
            for stage in range(1, STAGES + 1):
                timed.until(None if self.seconds is None else self.seconds * stage / STAGES, self.steps // STAGES)
                scores.append(self._figure(model))
        return float(np.mean(scores))

    def _figure(self, model: Trainer[Any]) -> float:
        options = model.task.recipe.get("options", self.options)
        result = evaluate(
            model, self.env_id, self.episodes, seed=model.seed, max_steps=self.max_steps, env_kwargs=options
        )
        if self.metric not in result:
            raise ValueError(f"unknown metric {self.metric!r}; choose from: {', '.join(result)}")
        return float(result.episodes[self.metric].mean())

    @property
    def direction(self) -> Any:
        return "minimize" if self.minimize else "maximize"

    @property
    def space(self) -> dict[str, BaseDistribution]:
        return {
            name: FloatDistribution(*values, log=True)
            if isinstance(values, LogRange)
            else CategoricalDistribution(values)
            for name, values in SEARCH_SPACES[self.algo].items()
            if name not in self.fixed
        }

    def propose(self, number: int, known: Sequence[FrozenTrial], current: Settings) -> Settings:
        """The settings of a trial. They depend on nothing but these arguments, so on no worker's pace."""
        sampler = optuna.samplers.TPESampler(n_startup_trials=5, seed=derive(self.seed, "tuning", number, 1) % 2**32)
        study = optuna.create_study(sampler=sampler, direction=self.direction)
        study.add_trials(known)
        if number == 0:  # The settings in use go first, so that the search can only improve on them.
            ranges = SEARCH_SPACES[self.algo]
            study.enqueue_trial({name: current[name] for name in self.space if _allows(ranges[name], current[name])})
        return study.ask(self.space).params


def _allows(values: Any, value: Any) -> bool:
    return bool(values.low <= value <= values.high) if isinstance(values, LogRange) else value in values


def _open_study(search: Search, folder: Path) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    folder.mkdir(parents=True, exist_ok=True)
    storage = JournalStorage(JournalFileBackend(str(folder / "trials.log")))
    study = optuna.create_study(storage=storage, study_name="tune", direction=search.direction, load_if_exists=True)
    described = json.loads(json.dumps(dataclasses.asdict(search)))
    if study.user_attrs.get("search", described) != described:
        raise ValueError(f"{folder} holds a search with other arguments: repeat them, or choose a new --out")
    return study


def tune(search: Search, trials: int, batch: int, folder: Path, workers: Workers, say: Callable[[str], None]) -> Path:
    """Run trials until the folder holds `trials`. Returns the file of the best settings.

    Each `batch` of trials is proposed from the results of the earlier batches, and runs side by side.
    """
    if search.algo not in SEARCH_SPACES:
        raise ValueError(f"{search.algo} has no settings to tune")
    current, study = vars(search.build({}).settings), _open_study(search, folder)
    while len(done := study.get_trials(states=[TrialState.COMPLETE, TrialState.FAIL])) < trials:
        first = len(done) // batch * batch
        numbers = range(len(done), min(first + batch, trials))
        proposals = [search.propose(number, done[:first], current) for number in numbers]
        scores = dict(workers([functools.partial(search.score, settings) for settings in proposals]))
        if not done and all(isinstance(score, Failure) for score in scores.values()):
            raise ValueError(f"every trial failed. The first: {scores[0].cause}")  # type: ignore[union-attr]
        study.set_user_attr("search", dataclasses.asdict(search))
        for place, number in enumerate(numbers):
            say(f"trial {number + 1} of {trials}: {_record(study, search, proposals[place], scores[place])}")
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
