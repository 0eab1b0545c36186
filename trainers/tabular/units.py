"""Keeps the bins that are tuned for an id away from observations that an option has put in other units."""

from typing import Any

from pentathlon.options import Options
from pentathlon.trainers.common.recipe import Recipe
from pentathlon.trainers.common.settings import default_settings, presets_of


def changed_units(recipe: Recipe) -> dict[str, Any]:
    """Those of the problem's `observation_options` that the `recipe` sets to other than the id's default."""
    defaults = Recipe(id=recipe.id).observation_options
    return {name: value for name, value in recipe.observation_options.items() if value != defaults[name]}


def check_units(trainer: type, settings: Options, recipe: Recipe) -> None:
    """Raise ValueError if any of the `settings` has a value that is tuned for observations in other units."""
    if recipe.changed_by or not (changed := changed_units(recipe)):
        return  # Behind a wrapper that changes observations, the tuned values have been dropped already.
    tuned = [default_settings(trainer, recipe.id), *presets_of(trainer, recipe.id).values()]
    own = settings.to_json()[0]
    misfits = [
        name
        for name in settings.fields_with("raw_units")
        if own[name] is not None and any(own[name] == values.get(name) for values in tuned)
    ]
    if misfits:
        cause = " and ".join(f"{name}={value!r}" for name, value in changed.items())
        raise ValueError(
            f"{cause} changes the observations for which {recipe.id}'s {', '.join(misfits)} were tuned: "
            "leave that option as it is, or give these settings in the new units"
        )
