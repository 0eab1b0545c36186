"""Reads an id's data file, ``<id>.yaml``: its default algorithm and budget, tuned settings and shipped model.

The file lies beside the module of the id's `Problem`. Another may lie beside the module of a trainer, with that
trainer's `settings` and `presets` for an id that someone else owns.
"""

import dataclasses
import functools
import sys
from pathlib import Path
from typing import Any

import yaml

from pentathlon.options import Options, option
from pentathlon.registry import GAMES, problem_of


@dataclasses.dataclass(frozen=True)
class IdDefaults(Options):
    """The keys of an id's data file. All are optional."""

    like: str | None = option(
        None, "Another id, whose file supplies the keys, and the algorithms' settings, left out here"
    )
    algo: str = option("", "The algorithm that `train` and `tune` use unless they are given `--algo`")
    steps: int = option(100_000, "Steps that `train` takes unless it is given a budget", 1)
    options: dict[str, Any] = option({}, "Options of the environment that the command sets unless it is given others")
    open_ended_preset: str | None = option(None, "A preset that stops by itself. A plain `train ID` uses it")
    episodes: int = option(100, "Episodes of an evaluation", 1)
    metric: str = option("return", "The metric that `tune` improves")
    minimize: bool = option(False, "Whether a lower `metric` is better")
    log_scale: tuple[str, ...] = option((), "Metrics to plot on a logarithmic axis")
    clip_steps: int = option(100, "Steps of the animation in a report", 1)
    model: str | None = option(None, "The checkpoint that `pretrained` returns, relative to this file")
    role: str | None = option(None, "The role to take from that checkpoint, if it is of a game")
    prover: str | None = option(None, 'The ``"module:Class"`` that `verify` and `prove_after` use')
    report: str | None = option(None, 'The ``"module:Class"`` that adds to what `train` and `eval` print and plot')
    settings: dict[str, dict[str, Any] | str] = option(
        {}, "For each algorithm, the settings that are tuned for this id, or the name of a preset that has them"
    )
    presets: dict[str, dict[str, dict[str, Any]]] = option({}, "For each algorithm, named sets of settings")


def defaults_for(env_id: str | None) -> IdDefaults:
    """The defaults of the id `env_id`. One with no data file, such as someone else's, gets general ones."""
    defaults = _beside(problem_of(env_id), env_id)
    return (
        defaults
        if defaults.algo
        else dataclasses.replace(defaults, algo="self-play" if env_id in GAMES else "q-learning")
    )


def files_for(trainer: type, env_id: str | None) -> list[IdDefaults]:
    """The data files that may hold settings of `trainer` for `env_id`. The later one takes precedence."""
    return [_beside(problem_of(env_id), env_id), _beside(trainer, env_id)]


@functools.cache
def _beside(owner: type | None, env_id: str | None) -> IdDefaults:
    source = getattr(sys.modules.get(owner.__module__), "__file__", None) if owner and env_id else None
    path = Path(source).with_name(f"{str(env_id).replace('/', '-')}.yaml") if source else None
    if path is None or not path.is_file():
        return IdDefaults()
    try:
        content = dict(yaml.safe_load(path.read_bytes()) or {})
        if content.get("model"):
            content["model"] = str(path.parent / content["model"])
        inherited = vars(defaults_for(content["like"])) if "like" in content else {}
        content["settings"] = {**inherited.get("settings", {}), **content.get("settings", {})}
        return IdDefaults.from_mapping(inherited | content)
    except (yaml.YAMLError, ValueError, TypeError) as error:
        raise ValueError(f"{path}: {error}") from None
