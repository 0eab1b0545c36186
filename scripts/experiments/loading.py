"""What `eval`, `watch` and `verify` act on: a run folder, a checkpoint, or an id's shipped model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium

from pentathlon.registry import GAMES, PROBLEMS, is_registered, resolve_id
from pentathlon.scripts.experiments.flags import config_of, split_flags
from pentathlon.scripts.experiments.runs import read_settings
from pentathlon.scripts.experiments.seeds import seed_folders
from pentathlon.scripts.reporting.report import report_for
from pentathlon.trainers import load, pretrained
from pentathlon.trainers.common.catalogue import trainer_class
from pentathlon.trainers.common.checkpoint import zip_path
from pentathlon.trainers.common.evaluation import evaluation_options
from pentathlon.trainers.common.id_defaults import defaults_for


class LoadedModel(NamedTuple):
    """A model, with the id and the options of the environment to play it in."""

    model: Any
    env_id: str
    options: dict[str, Any]


def open_model(name: str, flags: Sequence[str] = ()) -> LoadedModel:
    """The model, and the environment that it was trained on, with the options in `flags` changed."""
    path = Path(name)
    if path.is_file() or zip_path(path).is_file():
        model = load(path)
        recipe, plan = model.env_info.recipe, zip_path(path).with_name("settings.json")
        env_id, options = recipe.id, {}
        if recipe.options is None and plan.exists():  # Format 1 keeps them only there, unless the id is ours.
            options = read_settings(plan).get("options", {})
        elif not recipe.is_complete:
            env_id = None
        if env_id is None or not is_registered(env_id):
            raise ValueError(f"the environment of {name} cannot be made from the file: use evaluate() in Python")
    elif (env_id := _our_id(name)) is not None:
        model, options = pretrained(env_id), config_of(env_id)().to_json()[0]
    elif seeds := seed_folders(path):
        raise ValueError(f"{name} holds a run for each of several seeds: name one, such as {seeds[0]}")
    elif (path / "ledger.sqlite").is_file():
        raise ValueError(f"{name} was fitted on a log, and has no environment: use estimate, decide, score or report")
    else:
        raise FileNotFoundError(f"{name} is not a run folder, a checkpoint or an id (see pentathlon list)")
    changes = split_flags(flags, config_of(env_id))[0]
    options = evaluation_options(model, env_id, options | changes)
    return LoadedModel(model, env_id, report_for(model, env_id).evaluation_options(options, changes))


def _our_id(name: str) -> str | None:
    try:
        env_id = resolve_id(name.removeprefix("pentathlon:").replace(":", "/"))  # A path must not cause an import.
    except gymnasium.error.Error:
        return None
    return env_id if env_id in PROBLEMS | GAMES else None


def exhibit(env_id: str) -> LoadedModel:
    """The model that ships for an id, or else its default trainer after the default steps."""
    if defaults_for(env_id).model:
        return open_model(env_id)
    defaults = defaults_for(env_id)
    return LoadedModel(trainer_class(defaults.algo)(env=env_id, seed=0).learn(defaults.steps), env_id, {})
