"""Run folders: starting one, resuming one, and training in it."""

import dataclasses
import json
import re
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from pentathlon.files import write_whole
from pentathlon.options import split_json, unknown
from pentathlon.registry import resolve_id
from pentathlon.scripts.experiments.flags import config_of, split_flags
from pentathlon.scripts.experiments.folders import RUNS
from pentathlon.scripts.experiments.limits import UNLIMITED
from pentathlon.scripts.experiments.machine import describe_machine
from pentathlon.scripts.reporting.plots import read_progress
from pentathlon.scripts.reporting.report import report_for
from pentathlon.trainers import Callback, StopAfter, Trainer, load
from pentathlon.trainers.common import checkpoint
from pentathlon.trainers.common.catalogue import trainer_class
from pentathlon.trainers.common.id_defaults import defaults_for
from pentathlon.trainers.common.logger import columns_of
from pentathlon.trainers.common.settings import default_settings
from pentathlon.trainers.contextual.base import ContextualTrainer

SAVE_SECONDS = 60


class Finished(ValueError):
    """A run that is to be resumed has no steps left."""


@dataclasses.dataclass(frozen=True)
class Plan:
    """A run's ``settings.json``. `train --settings` reads the same form, with every key optional."""

    id: str
    algo: str
    seed: int
    steps: int
    episodes: int | None
    options: dict[str, Any]
    settings: dict[str, Any]


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None


def read_versions(folder: Path) -> dict[str, str]:
    """The package versions and the hardware that the run in `folder` was last trained with."""
    content = _read_json(folder / "settings.json")
    return dict(content.get("versions", {})) if isinstance(content, dict) else {}


def read_settings(path: Path) -> dict[str, Any]:
    content = _read_json(path)
    kinds = {
        "id": str,
        "algo": str,
        "seed": int,
        "steps": int,
        "episodes": int | None,
        "options": dict,
        "settings": dict,
    }
    if not isinstance(content, dict):
        raise ValueError(f"{path} must hold a JSON object with any of: {', '.join(kinds)}")
    if (stored_format := content.pop("format", checkpoint.FORMAT)) not in range(1, checkpoint.FORMAT + 1):
        raise ValueError(f"{path} has a newer format: upgrade Pentathlon to open it")
    content.pop("versions", None)
    for key, value in content.items():
        if key not in kinds:
            raise ValueError(f"{path} has the unknown key {key!r}; it may have: {', '.join(kinds)}")
        if not isinstance(value, kinds[key]):
            raise ValueError(f"{path} has the wrong kind of value for {key}: {value!r:.80}")
    if "id" in content:  # A name from a file must never cause an import.
        content["id"] = resolve_id(content["id"].rpartition(":")[2])
    if stored_format == 1 and content.get("settings", {}).get("horizon", 0) == content.get("steps"):
        del content["settings"]["horizon"]  # Format 1 wrote the run's length there, unasked.
    return content


def latest_run(env_id: str, algo: str | None) -> Path:
    """Of the runs under ``runs/`` with this id and, if one is given, algorithm: the one that was trained last."""
    found = []
    for model in [*RUNS.glob("*/model.zip"), *RUNS.glob("*/seed-*/model.zip")]:
        try:
            plan = read_settings(model.with_name("settings.json"))
        except (OSError, ValueError):
            continue
        if plan.get("id") == env_id and algo in (None, plan.get("algo")):
            folder = RUNS / model.relative_to(RUNS).parts[0]
            found.append((model.stat().st_mtime_ns, len(folder.name), folder))
    if not found:
        raise FileNotFoundError(f"there is no run of {env_id} in {RUNS} to resume: name one with --out")
    return max(found)[-1]


def write_plan(plan: Plan, model: Trainer[Any], folder: Path) -> None:
    resolved = {"options": _options_of(model, plan.options), "settings": model.settings.to_json()[0]}
    content = {"format": checkpoint.FORMAT, **dataclasses.asdict(plan), **resolved, "versions": describe_machine()}
    write_whole(folder / "settings.json", json.dumps(content, indent=2))


def _options_of(model: Trainer[Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The environment's options as resolved, with those of `given` that only an adapter or Gymnasium takes."""
    return {**given, **(model.env_info.recipe.storable().options or {})}


def budget(steps: int | None, episodes: int | None, seconds: float | None) -> dict[str, Any]:
    """The limits of a plan that the command line changes. One of time or episodes lifts that of steps."""
    if steps is None and episodes is None and seconds is None:
        return {}
    return {"steps": steps or UNLIMITED, "episodes": episodes}


def new_plan(
    env_id: str, algo: str | None, seed: int | None, file: Path | None, flags: Sequence[str], preset: str | None = None
) -> Plan:
    """The id's defaults, under the settings file, under the flags."""
    given, defaults = _read_file_for(env_id, file), defaults_for(env_id)
    algo = algo or given.get("algo", defaults.algo)
    options, settings = split_flags(flags, config_of(env_id), trainer_class(algo).Settings)
    if preset is not None and given:
        of_file = {name: value for name, value in given.get("settings", {}).items() if name not in settings}
        trainer = trainer_class(algo)
        of_preset = trainer.Settings.merge_defaults(default_settings(trainer, env_id, preset), {}).to_json()[0]
        if name := _first_difference({name: of_preset[name] for name in of_file.keys() & of_preset.keys()}, of_file):
            raise ValueError(f"{file} and the preset {preset} disagree on {name}: give only one of them")
    return Plan(
        env_id,
        algo,
        given.get("seed", 0) if seed is None else seed,
        given.get("steps", defaults.steps),
        given.get("episodes"),
        defaults.options | given.get("options", {}) | options,
        given.get("settings", {}) | settings,
    )


def _read_file_for(env_id: str, file: Path | None) -> dict[str, Any]:
    given = {} if file is None else read_settings(file)
    if given.get("id", env_id) != env_id:
        raise ValueError(f"{file} is for {given['id']}, not {env_id}")
    return given


def _first_difference(asked: Mapping[str, Any], actual: Mapping[str, Any]) -> str | None:
    """The first name whose value is not as asked. None asks for whatever the trainer works out for itself."""

    def agrees(one: Any, other: Any) -> bool:
        if isinstance(one, list | tuple) and isinstance(other, list | tuple):
            return len(one) == len(other) and all(a is None or agrees(a, b) for a, b in zip(one, other, strict=True))
        return bool(one == other or (one is None and isinstance(other, list | tuple)))

    return next((name for name in sorted(asked) if not agrees(asked[name], actual.get(name))), None)


def _logging(plan: Plan, folder: Path, logs: Collection[str]) -> dict[str, Any]:
    """The arguments for the logs that are asked for, or that the folder has already begun."""
    if "decision_log" in logs and not issubclass(trainer_class(plan.algo), ContextualTrainer):
        raise ValueError(f"{plan.algo} keeps no log of decisions: --decisions needs a contextual trainer")
    paths = {"tensorboard_log": folder / "tensorboard", "decision_log": folder / "decisions.csv"}
    return {"log_dir": folder} | {name: path for name, path in paths.items() if name in logs or path.exists()}


def start(plan: Plan, folder: Path, preset: str | None = None, logs: Collection[str] = ()) -> Trainer[Any]:
    trainer, logging = trainer_class(plan.algo), _logging(plan, folder, logs)
    for name in plan.settings.keys() - trainer.Settings.field_names():
        raise unknown("option", name, trainer.Settings.field_names())
    return trainer(env=plan.id, seed=plan.seed, preset=preset, env_kwargs=plan.options, **logging, **plan.settings)


def resume(
    folder: Path, env_id: str, asked: Mapping[str, Any], file: Path | None, flags: Sequence[str], logs: Collection[str]
) -> tuple[Plan, Trainer[Any]]:
    """Open a run to train on. Its budget may change, and nothing else.

    Args:
        asked: Any of `algo`, `seed`, `preset`, `steps` and `episodes` that the command line gives.
    """
    stored = _read_file_for(env_id, folder / "settings.json")
    plan = new_plan(env_id, None, None, folder / "settings.json", ())
    model = load(folder, **_logging(plan, folder, logs))
    if model.env_info.recipe.options is None:  # Format 1 keeps them only in settings.json, unless the id is ours.
        model = load(folder, env_id, env_kwargs=plan.options, **_logging(plan, folder, logs))
    _require_unedited(folder, stored, model)

    given = _read_file_for(env_id, file) | dict(asked)
    options, settings = split_flags(flags, config_of(env_id), model.Settings)
    preset = split_json(default_settings(type(model), env_id, given["preset"]))[0] if "preset" in given else {}
    _require_same(
        "leave that out, or start a new run",
        {"options": given.get("options", {}) | options, "settings": preset | given.get("settings", {}) | settings}
        | {key: given[key] for key in ("algo", "seed") if key in given},
        plan,
        model,
    )
    plan = dataclasses.replace(plan, **{key: asked[key] for key in ("steps", "episodes") if key in asked})
    if model.steps_trained >= plan.steps or model.episodes_trained >= (plan.episodes or UNLIMITED):
        raise Finished(f"{folder} has finished its {model.steps_trained:,} steps: give a larger --steps to go on")
    model.get_env()  # If its data have changed, it is refused before a log is touched.
    for log in ("progress.csv", "decisions.csv"):
        _drop_rows_after(model.steps_trained, folder / log)
    return plan, model


def _require_unedited(folder: Path, stored: dict[str, Any], model: Trainer[Any]) -> None:
    """What `settings.json` has in common with the checkpoint as it was written stands, even if a load migrates it."""
    manifest = checkpoint.read_manifest(folder)
    recipe = manifest["task" if manifest["format"] == 1 else "env"]["recipe"]
    written = {"options": recipe.get("options") or {}, "settings": manifest["settings"]}
    edits = {
        key: {name: value for name, value in stored.get(key, {}).items() if (name, value) not in values.items()}
        for key, values in written.items()
    }
    plan = new_plan(recipe["id"], None, None, folder / "settings.json", ())
    advice = f"undo the edit to {folder / 'settings.json'}, or start a new run from that file with --settings"
    _require_same(advice, edits | {"algo": plan.algo, "seed": plan.seed}, plan, model)


def _require_same(advice: str, asked: dict[str, Any], plan: Plan, model: Trainer[Any]) -> None:
    options, config = _options_of(model, plan.options), config_of(plan.id)

    def resolved(given: dict[str, Any]) -> dict[str, Any]:
        """A path may be written in several ways, and an older file may lack a field of an option."""
        own = {name: value for name, value in (options | given).items() if name in config.field_names()}
        return given | config.from_mapping(own).to_json()[0]

    changed = {
        "algorithm": trainer_class(asked.get("algo", plan.algo)) is not type(model) and type(model).__name__,
        "seed": asked.get("seed", model.seed) != model.seed and str(model.seed),
        "options": _first_difference(resolved(asked["options"]), resolved(options)),
        "settings": _first_difference(asked["settings"], model.settings.to_json()[0]),
    }
    for kind, name in changed.items():
        if name:
            raise ValueError(f"a resumed run keeps its {kind} ({name}): {advice}")


def _drop_rows_after(step: int, log: Path) -> None:
    """After a crash a log runs ahead of the checkpoint. Those steps are about to be taken, and logged, again."""
    if step == 0:
        log.unlink(missing_ok=True)
    elif columns_of(log):
        with log.open("r+b") as file:
            for line in file:
                if (logged := re.match(rb"\d+", line)) and int(logged[0]) > step:
                    file.truncate(file.tell() - len(line))
                    break
                if not line.endswith(b"\n"):  # As an editor may have saved it.
                    file.write(b"\r\n")


class _Autosave(Callback):
    """Saves as training starts, so that a run folder always opens, and every minute after."""

    def __init__(self, plan: Plan, folder: Path) -> None:
        super().__init__()
        self._plan, self._folder, self.started = plan, folder, False

    def on_start(self, model: Trainer[Any], total_timesteps: int) -> None:
        write_plan(self._plan, model, self._folder)
        self._save(model)
        self.started = True

    def on_step(self, model: Trainer[Any]) -> None:
        if time.monotonic() > self._saved + SAVE_SECONDS:
            self._save(model)

    def _save(self, model: Trainer[Any]) -> None:
        model.save(self._folder / "model.zip")
        self._saved = time.monotonic()


def train(
    model: Trainer[Any], plan: Plan, folder: Path, say: Callable[[str], None], seconds: float | None = None
) -> None:
    """Train to the end of the plan. The model is saved and plotted after Ctrl-C or a refusal too."""
    callbacks = [autosave := _Autosave(plan, folder), StopAfter(plan.episodes, seconds)]
    try:
        model.learn(max(plan.steps - model.steps_trained, 0), callbacks, progress_bar=True, reset_num_timesteps=False)
    except KeyboardInterrupt:
        _finish(model, plan.id, folder, say)
        raise KeyboardInterrupt(f"the model is saved in {folder}; continue with --resume") from None
    except ValueError:
        if autosave.started:
            _finish(model, plan.id, folder, say)
        raise
    _finish(model, plan.id, folder, say)
    if summary := model.summary():
        say(summary)


def _finish(model: Trainer[Any], env_id: str, folder: Path, say: Callable[[str], None]) -> None:
    model.save(folder / "model.zip")
    has_log = (folder / "progress.csv").exists()
    if has_log and (text := report_for(model, env_id).after_training(read_progress(folder), folder)):
        say(text)
