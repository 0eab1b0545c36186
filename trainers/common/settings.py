"""Works out a trainer's settings: those that are passed, over a preset or those tuned for the id."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pentathlon.options import Options, unknown
from pentathlon.registry import algorithm_name
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.id_defaults import files_for

S = TypeVar("S", bound=Options)
Values = Mapping[str, Any]


def presets_of(trainer: Any, env_id: str | None) -> dict[str, Values]:
    """The presets of the class `trainer` by name: its own, and those in the data files of `env_id`."""
    presets = dict(trainer.presets)
    for file in files_for(trainer, env_id):
        presets |= _entry(file.presets, trainer)
    return presets


def default_settings(trainer: Any, env_id: str | None, preset: str | None = None) -> dict[str, Any]:
    """The settings of the class `trainer` that are tuned for `env_id`; or, in their place, those of a `preset`."""
    if preset is None:
        tuned: dict[str, Any] = {}
        for entry in (_entry(file.settings, trainer) for file in files_for(trainer, env_id)):
            tuned |= default_settings(trainer, env_id, entry) if isinstance(entry, str) else entry
        return tuned
    if preset not in (presets := presets_of(trainer, env_id)):
        raise unknown("preset", preset, presets)
    return dict(presets[preset])


def _entry(by_algorithm: Mapping[str, Any], trainer: type) -> Any:
    """A subclass with no entry of its own takes its nearest ancestor's."""
    return next(
        (by_algorithm[name] for name in map(algorithm_name, trainer.__mro__) if name and name in by_algorithm), {}
    )


def fit_to_wrappers(kind: type[Options], defaults: Values, given: Values, env_info: EnvInfo) -> Values:
    """The `defaults` that still hold behind a wrapper that changes observations.

    Those in the environment's own units hold only if the wrapper merely rescales, which `env_info` then undoes. A
    number that is `given` is in the units that the wrapper shows, so nothing is undone for it.
    """
    in_raw_units = kind.fields_with("raw_units")
    own = {name: given[name] for name in in_raw_units.keys() & given.keys()}
    insisted = [name for name, value in own.items() if value is True]
    if (insisted or (not own and any(map(defaults.get, in_raw_units)))) and env_info.undo_rescaling():
        return defaults
    if insisted:
        raise ValueError(f"{insisted[0]} needs the raw observations, which {env_info.recipe.changed_by} changes")
    return {name: value for name, value in defaults.items() if name not in in_raw_units}
