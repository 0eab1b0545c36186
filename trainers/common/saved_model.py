"""What a checkpoint says about a model, as a type; and the migration of what is common to all trainers."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

import pentathlon
from pentathlon.envs.adapters.loops import NO_LIMIT
from pentathlon.files import PathLike
from pentathlon.options import Options, option, split_json, whole_number
from pentathlon.registry import problem_of, resolve_id
from pentathlon.trainers.common import checkpoint
from pentathlon.trainers.common.bookmark import Bookmark
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError, nest, under
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.recipe import Recipe, make_env
from pentathlon.trainers.common.rescaling import Rescaling
from pentathlon.trainers.common.spaces import Spaces, flat_size, role_of


@dataclasses.dataclass(frozen=True)
class Counters(Options):
    """Those attributes of `Progress` that a checkpoint holds."""

    num_timesteps: int = option(0, "Steps since the counter last restarted", 0, NO_LIMIT)
    steps_trained: int = option(0, "Steps in all", 0, NO_LIMIT)
    episodes_trained: int = option(0, "Episodes in all", 0, NO_LIMIT)
    seconds_trained: float = option(0.0, "Seconds in all", 0)
    step_goal: int = option(0, "Where the latest `learn` was to end", 0)


@dataclasses.dataclass
class SavedModel:
    """The content of a checkpoint."""

    trainer: str
    """The name of its class."""
    algo: str | None
    """The name under which that class is registered, if it is."""
    seed: int
    settings: dict[str, Any]
    missing: list[str]
    """The settings that JSON cannot hold, such as a regressor."""
    counters: Counters
    env_info: EnvInfo
    arrays: Arrays
    """From the trainer's `get_arrays`."""
    bookmark: Bookmark | None
    format: int = checkpoint.FORMAT

    def write(self, path: PathLike) -> None:
        """Write the checkpoint to `path`, atomically."""
        info = self.env_info
        manifest = {
            "pentathlon": pentathlon.__version__,
            **{name: getattr(self, name) for name in ("trainer", "algo", "seed", "settings", "missing")},
            "counters": vars(self.counters),
            "env": {"agents": info.agents, "num_envs": info.num_envs, "recipe": info.recipe.storable().to_json()[0]},
        }
        arrays = nest("model", self.arrays) | nest("environment", self.bookmark.to_arrays() if self.bookmark else {})
        for index, spaces in enumerate(info.role_spaces.values()):
            arrays |= nest(f"spaces/{index}", spaces.to_arrays())
        if info.rescaling is not None:
            arrays["spaces/rescaling"] = np.stack(info.rescaling.coefficients())
        checkpoint.write(path, manifest, arrays)

    def env_info_on(self, env: Any, env_kwargs: dict[str, Any]) -> EnvInfo:
        """The environment that the model goes on with: `env` if it is given, as an id or made, or else its own."""
        if isinstance(env, str):
            options = self.env_info.recipe.env_kwargs(env_id := resolve_id(env), env_kwargs)
            info = EnvInfo.of_id(make_env(env_id, self.env_info.num_envs, **options), env_id, options)
        elif env_kwargs:
            raise ValueError("env_kwargs goes with an id: pass that as env=")
        else:
            info = self.env_info if env is None else EnvInfo.of(env)
        info.adapt_to(self.env_info)
        return info

    @classmethod
    def read(cls, path: PathLike) -> Self:
        """Read the checkpoint at `path`, in any format. Its trainer's own part is left for `Trainer.upgrade`."""
        manifest, arrays = checkpoint.read(path)
        with reporting_damage(ValueError):
            if manifest["format"] == 1:
                _upgrade_format_1(manifest)
            agents, num_envs, recipe = (manifest["env"][key] for key in ("agents", "num_envs", "recipe"))
            _add_newer_options(recipe)
            roles = enumerate(dict.fromkeys(map(role_of, agents)))
            role_spaces = {role: Spaces.from_arrays(under(f"spaces/{index}", arrays)) for index, role in roles}
            info = EnvInfo(agents, role_spaces, whole_number("num_envs", num_envs, 1), Recipe.from_mapping(recipe))
            if "spaces/rescaling" in arrays:
                info.rescaling = Rescaling(*arrays["spaces/rescaling"].reshape(2, flat_size(info.observation_space)))
            return cls(
                **{name: manifest[name] for name in ("trainer", "algo", "seed", "settings", "missing", "format")},
                counters=Counters.from_mapping(manifest["counters"]),
                env_info=info,
                arrays=under("model", arrays),
                bookmark=Bookmark.from_arrays(under("environment", arrays)),
            )


@contextlib.contextmanager
def reporting_damage(*more: type[Exception]) -> Iterator[None]:
    """Turn the errors that a malformed checkpoint causes, and `more`, into a CheckpointError."""
    kinds: tuple[Any, ...] = (LookupError, TypeError, AttributeError, OverflowError, MemoryError, *more)
    try:
        yield
    except kinds as error:
        raise CheckpointError(f"the checkpoint is damaged, or too large for this machine: {error!r}") from error


def _add_newer_options(recipe: dict[str, Any]) -> None:
    """An option that is newer than the file has its default, under which the id behaves as it always did."""
    if (problem := problem_of(recipe.get("id"))) and recipe.get("options") is not None:
        defaults = {field.name: field.default for field in dataclasses.fields(problem.Config)}
        for name, value in split_json(defaults)[0].items():
            if name not in recipe["missing"]:
                recipe["options"].setdefault(name, value)


def _upgrade_format_1(manifest: dict[str, Any]) -> None:
    task = manifest["task"]
    old = task["recipe"]
    if problem := problem_of(old["id"]):
        problem.upgrade(1, old)
    recipe = {key: old[key] for key in ("id", "options", "layout") if key in old} | old.get("batch", {})
    recipe["missing"] = old.get("custom", [])
    recipe["fitted_options"] = {"encoding": old["encoding"]} if "encoding" in old else {}
    manifest["env"] = {"agents": task["agents"], "num_envs": task["copies"], "recipe": recipe}
    manifest["missing"], manifest["algo"] = manifest["custom"], None
    manifest["counters"]["step_goal"] = manifest["counters"].pop("goal")
