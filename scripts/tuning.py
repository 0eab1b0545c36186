"""Searches a trainer's settings with Optuna."""

import dataclasses
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from pentathlon.extras import needs_extra
from pentathlon.files import replacing
from pentathlon.scripts.defaults import UNLIMITED, defaults_for
from pentathlon.scripts.search_spaces import SEARCH_SPACES, LogRange
from pentathlon.scripts.timing import TimedTraining
from pentathlon.streams import derive
from pentathlon.trainers import Trainer, evaluate
from pentathlon.trainers.catalogue import trainer_class

with needs_extra("tune"):
    import optuna
    from optuna.storages.journal import JournalFileBackend, JournalStorage

STAGES = 2
"""A trial is scored this many times, evenly spaced, so that learning sooner counts."""


@dataclasses.dataclass(frozen=True)
class Search:
    """What makes trials comparable. A search resumes only with the same values."""

    env_id: str
    algo: str
    options: dict[str, Any]
    fixed: dict[str, Any]
    steps: int
    seconds: float | None
    seeds: int
    episodes: int
    max_steps: int | None
    metric: str
    minimize: bool
    seed: int

    def build(self, settings: dict[str, Any], number: int = 0) -> Trainer[Any]:
        # Runs and studies have small seeds, so the derived ones of tuning never meet them.
        seed = derive(self.seed, "tuning", number)
        trainer = trainer_class(self.algo)
        if hasattr(trainer.Settings, "horizon") and "horizon" not in self.fixed:  # Not just the first stage's length.
            settings = settings | {
                "horizon": defaults_for(self.env_id).steps if self.steps == UNLIMITED else self.steps
            }
        return trainer(env=self.env_id, env_kwargs=self.options, seed=seed, **settings, **self.fixed)

    def score(self, settings: dict[str, Any]) -> float:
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


def tune(search: Search, trials: int, folder: Path, report: Callable[[str], None]) -> Path:
    """Run trials until the folder holds `trials` finished ones. Returns the file of the best settings."""
    if search.algo not in SEARCH_SPACES:
        raise ValueError(f"{search.algo} has no settings to tune")
    space = {name: values for name, values in SEARCH_SPACES[search.algo].items() if name not in search.fixed}
    warm_up = search.build({})
    current = {name: getattr(warm_up.settings, name) for name in space}
    warm_up.learn(min(search.steps, 4096))  # So that the first trial does not pay for compiling.

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    folder.mkdir(parents=True, exist_ok=True)
    study = optuna.create_study(
        storage=JournalStorage(JournalFileBackend(str(folder / "trials.log"))),
        study_name="tune",
        direction="minimize" if search.minimize else "maximize",
        load_if_exists=True,
    )
    described = json.loads(json.dumps(dataclasses.asdict(search)))
    if study.user_attrs.get("search", described) != described:
        raise ValueError(f"{folder} holds a search with other arguments: repeat them, or choose a new --out")
    study.set_user_attr("search", described)

    def finished() -> int:
        return len(study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.COMPLETE]))

    best = folder / "best.json"
    while (number := finished()) < trials:
        study.sampler = optuna.samplers.TPESampler(
            n_startup_trials=5, seed=derive(search.seed, "tuning", number, 1) % 2**32
        )
        if number == 0:  # The settings in use go first, so that the search can only improve on them.
            study.enqueue_trial({name: value for name, value in current.items() if _allows(space[name], value)})
        trial = study.ask()
        settings = {name: _suggest(trial, name, values) for name, values in space.items()}
        score = search.score(settings)
        study.tell(trial, score)
        report(f"trial {number + 1} of {trials}: {search.metric} {score:,.4g} (best {study.best_value:,.4g})")
        chosen = {"id": search.env_id, "algo": search.algo, "options": search.options}
        with replacing(best) as file:
            file.write(json.dumps(chosen | {"settings": study.best_params | search.fixed}, indent=2).encode())
    return best


def _allows(values: Any, value: Any) -> bool:
    return bool(values.low <= value <= values.high) if isinstance(values, LogRange) else value in values


def _suggest(trial: optuna.Trial, name: str, values: Any) -> Any:
    if isinstance(values, LogRange):
        return trial.suggest_float(name, *values, log=True)
    return trial.suggest_categorical(name, values)
