"""Finds a registered trainer by its name, and opens the checkpoint of any of them."""

from typing import Any

from pentathlon.files import PathLike
from pentathlon.options import unknown
from pentathlon.registry import GAMES, PROBLEMS, TRAINERS, find, resolve_id
from pentathlon.trainers.common.base import Trainer
from pentathlon.trainers.common.checkpoint import CheckpointError
from pentathlon.trainers.common.id_defaults import defaults_for
from pentathlon.trainers.common.saved_model import SavedModel

OUR_CLASSES = {
    entry.partition(":")[2]: name
    for name, entry in TRAINERS.items()
    if isinstance(entry, str) and entry.startswith("pentathlon.")
}
"""The name of each of our own trainers' classes, with its name on the command line."""


def trainer_class(name: str) -> type[Trainer[Any]]:
    """The trainer that is registered as `name`. One of ours is also found by the name of its class."""
    trainer: type[Trainer[Any]] | None = find(TRAINERS, OUR_CLASSES.get(name, name))
    if trainer is None:
        raise unknown("algorithm", name, TRAINERS)
    return trainer


def load(path: PathLike, env: Any = None, **changes: Any) -> Trainer[Any]:
    """Open the checkpoint of any registered trainer.

    Args:
        path: The file, or a run folder.
        env: The environment to train on, if the file cannot make it. See `Trainer.load`.
        **changes: Logging arguments, a `preset` or settings to go on with, and custom parts such as a regressor.
    """
    saved = SavedModel.read(path)
    trainer: type[Trainer[Any]] | None = find(TRAINERS, saved.algo or OUR_CLASSES.get(saved.trainer, ""))
    if trainer is None:
        raise CheckpointError(
            f"{path} holds a {saved.trainer!r:.80}, which is no registered trainer: install the package that "
            "registers it, or call that class's own load"
        )
    return trainer.from_saved(saved, env, changes)


def pretrained(env_id: str) -> Any:
    """The trained model that ships for the id `env_id`. It fits that id's default options."""
    defaults = defaults_for(env_id := resolve_id(env_id))
    if defaults.model is None:
        shipped = [other for other in PROBLEMS | GAMES if defaults_for(other).model]
        raise ValueError(f"no trained model ships for {env_id}; there is one for {', '.join(shipped)}")
    model: Any = load(defaults.model)
    return model if defaults.role is None else model.policy(defaults.role)
