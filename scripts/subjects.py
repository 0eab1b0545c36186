"""What `eval`, `watch` and `verify` act on: a run folder, a checkpoint, or an id's shipped model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium

from pentathlon.registry import GAMES, PROBLEMS
from pentathlon.scripts.defaults import defaults_for
from pentathlon.scripts.flags import config_of, split_flags
from pentathlon.scripts.runs import read_settings
from pentathlon.scripts.tables import held_out
from pentathlon.trainers import Trainer, load, pretrained
from pentathlon.trainers.catalogue import SHIPPED, trainer_class
from pentathlon.trainers.checkpoint import zip_path


class Subject(NamedTuple):
    model: Any
    env_id: str
    options: dict[str, Any]


def open_subject(name: str, flags: Sequence[str] = ()) -> Subject:
    """The model, and the environment that it was trained on, with the options in `flags` changed."""
    path = Path(name)
    options: Any
    if name in PROBLEMS | GAMES and not path.exists():
        model, env_id, options = pretrained(name), name, {}
    elif path.is_file() or zip_path(path).is_file():
        model = load(path)
        env_id, options = model.task.recipe["id"], model.task.recipe.get("options")
        if options is None:  # Someone else's environment: only a run folder knows how it was made.
            plan = zip_path(path).with_name("settings.json")
            options = read_settings(plan).get("options", {}) if plan.exists() else {}
        if model.task.recipe.get("custom") or env_id not in gymnasium.registry.keys() | GAMES.keys():
            raise ValueError(f"the environment of {name} cannot be made from the file: use evaluate() in Python")
    else:
        raise FileNotFoundError(f"{name} is not a run folder, a checkpoint or an id (see pentathlon list)")
    changes = split_flags(flags, config_of(env_id))[0]
    if isinstance(model, Trainer) and model.task.encoding_option():  # Every row of another file is held out.
        options = (
            options | {"split": "all"} if "data" in changes else held_out(options)
        ) | model.task.encoding_option()
    return Subject(model, env_id, options | changes)


def exhibit(env_id: str) -> Subject:
    """The model that ships for an id, or else its default trainer after the default steps."""
    if env_id in SHIPPED:
        return Subject(pretrained(env_id), env_id, {})
    defaults = defaults_for(env_id)
    return Subject(trainer_class(defaults.algo)(env=env_id, seed=0).learn(defaults.steps), env_id, {})
