"""Run folders: starting one, resuming one, and training in it."""

import dataclasses
import itertools
import json
import re
import shlex
import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import gymnasium

from pentathlon.files import write_whole
from pentathlon.registry import GAMES, PROBLEMS
from pentathlon.scripts import tables
from pentathlon.scripts.defaults import UNLIMITED, defaults_for
from pentathlon.scripts.flags import config_of, split_flags
from pentathlon.scripts.machine import describe_machine
from pentathlon.scripts.plots import read_progress, run_figure, save_figure
from pentathlon.trainers import Callback, StopAfter, Trainer, load
from pentathlon.trainers.catalogue import trainer_class
from pentathlon.trainers.contextual.base import ContextualTrainer
from pentathlon.trainers.logger import columns_of
from pentathlon.trainers.task import make_env

RUNS = Path("runs")
FORMAT = 1
SAVE_SECONDS = 60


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
    """Those that a run was last trained with, and its hardware."""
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
    if content.pop("format", FORMAT) != FORMAT:
        raise ValueError(f"{path} has a newer format: upgrade Pentathlon to open it")
    content.pop("versions", None)
    for key, value in content.items():
        if key not in kinds:
            raise ValueError(f"{path} has the unknown key {key!r}; it may have: {', '.join(kinds)}")
        if not isinstance(value, kinds[key]):
            raise ValueError(f"{path} has the wrong kind of value for {key}: {value!r:.80}")
    return content


def _numbered(name: str) -> "itertools.chain[Path]":
    name = re.sub(r"[^\w.-]", "-", name)
    return itertools.chain([RUNS / name], (RUNS / f"{name}-{number}" for number in itertools.count(2)))


def new_folder(out: Path | None, name: str) -> Path:
    """`out` if it holds nothing yet, or by default the first unused ``runs/<name>-<n>``."""
    if out is None:
        return next(folder for folder in _numbered(name) if not folder.exists())
    if out.exists() and any(out.iterdir()):
        raise FileExistsError(f"{out} is not empty: choose another --out, or add --resume to continue a run")
    return out


def latest_folder(name: str) -> Path:
    folders = list(itertools.takewhile(Path.exists, _numbered(name)))
    if not folders:
        raise FileNotFoundError(f"there is no run in {RUNS / name} to resume: name one with --out")
    return folders[-1]


def write_plan(plan: Plan, model: Trainer[Any], folder: Path) -> None:
    resolved = {"options": model.task.recipe.get("options", plan.options), "settings": model.settings.to_json()[0]}
    content = {"format": FORMAT, **dataclasses.asdict(plan), **resolved, "versions": describe_machine()}
    write_whole(folder / "settings.json", json.dumps(content, indent=2))


def budget(steps: int | None, episodes: int | None, seconds: float | None) -> dict[str, Any]:
    """The limits of a plan that the command line changes. One of time or episodes lifts that of steps."""
    if steps is None and episodes is None and seconds is None:
        return {}
    return {"steps": steps or UNLIMITED, "episodes": episodes}


def new_plan(
    env_id: str,
    algo: str | None,
    seed: int | None,
    file: Path | None,
    flags: Sequence[str],
    resuming: Path | None = None,
) -> Plan:
    """The id's defaults, under the settings file, under the flags. Nothing may differ from a resumed run's."""
    earlier = {} if resuming is None else read_settings(resuming / "settings.json")
    given = earlier | ({} if file is None else read_settings(file))
    if given.get("id", env_id) != env_id:
        raise ValueError(f"{file or resuming} is for {given['id']}, not {env_id}")
    defaults = defaults_for(env_id)
    algo = algo or given.get("algo", defaults.algo)
    options, settings = split_flags(flags, config_of(env_id), trainer_class(algo).Settings)
    plan = Plan(
        env_id,
        algo,
        given.get("seed", 0) if seed is None else seed,
        given.get("steps", defaults.steps),
        given.get("episodes"),
        defaults.options | given.get("options", {}) | options,
        given.get("settings", {}) | settings,
    )
    asked = json.loads(json.dumps(dataclasses.asdict(plan)))
    if earlier and env_id in PROBLEMS | GAMES:
        asked["options"] = config_of(env_id).from_mapping(plan.options).to_json()[0]
    if changed := [key for key, value in earlier.items() if asked[key] != value]:
        raise ValueError(f"a resumed run keeps its {changed[0]}: leave that out, or start a new run")
    return plan


def _logging(plan: Plan, folder: Path, logs: Collection[str]) -> dict[str, Any]:
    """The arguments for the logs that are asked for, or that the folder has already begun."""
    if "decision_log" in logs and not issubclass(trainer_class(plan.algo), ContextualTrainer):
        raise ValueError(f"{plan.algo} keeps no log of decisions: --decisions needs a contextual trainer")
    paths = {"tensorboard_log": folder / "tensorboard", "decision_log": folder / "decisions.csv"}
    return {"log_dir": folder} | {name: path for name, path in paths.items() if name in logs or path.exists()}


def start(plan: Plan, folder: Path, preset: str | None = None, logs: Collection[str] = ()) -> Trainer[Any]:
    trainer, logging = trainer_class(plan.algo), _logging(plan, folder, logs)
    trainer.Settings.check_names(plan.settings)
    return trainer(env=plan.id, seed=plan.seed, preset=preset, env_kwargs=plan.options, **logging, **plan.settings)


def resume(plan: Plan, folder: Path, preset: str | None, logs: Collection[str]) -> Trainer[Any]:
    ours = plan.id in PROBLEMS | GAMES
    if not ours and plan.id not in gymnasium.registry:  # A name from a file must never cause an import.
        raise ValueError(f"{plan.id} is not registered: resume it from Python, with load(path, env=...)")
    env = None if ours else make_env(plan.id, plan.settings.get("n_envs", 1), **plan.options)
    model = load(folder, env, **_logging(plan, folder, logs))
    if preset is not None and dataclasses.replace(model.settings, **model.preset(preset)) != model.settings:
        raise ValueError(f"a resumed run keeps its settings, which are not those of {preset}: leave --preset out")
    if model.steps_trained >= plan.steps or model.episodes_trained >= (plan.episodes or UNLIMITED):
        raise ValueError(f"{folder} has finished its {model.steps_trained:,} steps: give a larger --steps to go on")
    for log in ("progress.csv", "decisions.csv"):
        _drop_rows_after(model.steps_trained, folder / log)
    return model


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


def quoted(path: Path) -> str:
    """A path as one word of a shell command."""
    return shlex.quote(str(path))


class _Autosave(Callback):
    """Saves as training starts, so that a run folder always opens, and every minute after."""

    def __init__(self, plan: Plan, folder: Path) -> None:
        super().__init__()
        self._plan, self._folder = plan, folder

    def on_start(self, model: Trainer[Any], total_timesteps: int) -> None:
        write_plan(self._plan, model, self._folder)
        self._save(model)

    def on_step(self, model: Trainer[Any]) -> None:
        if time.monotonic() > self._saved + SAVE_SECONDS:
            self._save(model)

    def _save(self, model: Trainer[Any]) -> None:
        model.save(self._folder / "model.zip")
        self._saved = time.monotonic()


def train(
    model: Trainer[Any], plan: Plan, folder: Path, report: Callable[[str], None], seconds: float | None = None
) -> None:
    """Train to the end of the plan. The model is saved and plotted after Ctrl-C or a refusal too."""
    callbacks = [_Autosave(plan, folder), StopAfter(plan.episodes, seconds)]
    try:
        model.learn(max(plan.steps - model.steps_trained, 0), callbacks, progress_bar=True, reset_num_timesteps=False)
    except KeyboardInterrupt:
        _finish(model, folder, report)
        raise KeyboardInterrupt(f"the model is saved in {folder}; continue with --resume") from None
    except ValueError:
        if (folder / "model.zip").exists():
            _finish(model, folder, report)
        raise
    _finish(model, folder, report)
    if proof := getattr(model, "proof", None):
        report(str(proof))


def _finish(model: Trainer[Any], folder: Path, report: Callable[[str], None]) -> None:
    model.save(folder / "model.zip")
    if not (folder / "progress.csv").exists():
        return
    log, recipe = read_progress(folder), model.task.recipe
    if "encoding" not in recipe:
        save_figure(run_figure(model, log), folder / "learning.png")
        return
    options = tables.held_out(recipe["options"])
    confusion, reward = tables.confusion_table(model, recipe["id"], options)
    save_figure(tables.figure(log, confusion, options["split"]), folder / "learning.png")
    tables.export(confusion.reset_index(allow_duplicates=True), folder / "confusion.csv")
    report(tables.describe(confusion, reward, options["split"]))
