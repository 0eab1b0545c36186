"""The problems, trainers and studies that the suite knows by name. Each is imported only when it is first used.

Another package adds its own by calling the ``register`` functions in a module that it lists as an entry point of the
group ``pentathlon``. Those modules are imported when a name is not found, and by `pentathlon list`.
"""

import contextlib
import functools
import importlib.metadata
import pkgutil
import sys
import warnings
from collections.abc import Mapping
from typing import Any

import gymnasium
import pettingzoo
from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id
from pettingzoo.env_registry.exceptions import PettingZooRegistryError

PROBLEMS: dict[str, str | type] = {}
"""Single-agent ids, each with its `Problem` class or the ``"module:Class"`` that names it."""
GAMES: dict[str, str | type] = {}
"""Multi-agent ids, each with its `Game`."""
TRAINERS: dict[str, str | type] = {}
"""The names that ``--algo`` takes, each with its `Trainer`."""
STUDIES: dict[str, object] = {}
"""The names that `pentathlon bench` takes, each with its `Study`."""


def register(env_id: str, problem: str | type) -> None:
    """Make a `Problem` available to `gymnasium.make`, `make_vec`, the SB3 adapter, the trainers and the command.

    Args:
        env_id: An id in Gymnasium's form, such as ``"Corridor-v0"``.
        problem: The class, or ``"module:Class"`` to import it on first use.
    """
    PROBLEMS[env_id] = problem
    gymnasium.register(
        env_id,
        entry_point="pentathlon.envs.adapters.single:ProblemEnv",
        vector_entry_point="pentathlon.envs.adapters.vector:ProblemVectorEnv",
        kwargs={"problem": problem},
        # The adapter makes both checks itself, at a fraction of the two wrappers' cost.
        order_enforce=False,
        disable_env_checker=True,
    )


def register_game(env_id: str, game: str | type) -> None:
    """Make a `Game` available to `pettingzoo.make`, `make_batch`, the SB3 adapter, the trainers and the command.

    Args:
        env_id: An id such as ``"Tag-v0"``.
        game: The class, or ``"module:Class"`` to import it on first use.
    """
    GAMES[env_id] = game
    pettingzoo.register("parallel", env_id, "pentathlon.envs.adapters.parallel:GameEnv", kwargs={"problem": game})
    pettingzoo.register("aec", env_id, "pentathlon.envs.adapters.parallel:GameAECEnv", kwargs={"problem": game})


def register_trainer(name: str, trainer: str | type) -> None:
    """Make a `Trainer` available to ``--algo``, and let `pentathlon.trainers.load` open its checkpoints.

    Args:
        name: Its name on the command line and in an id's data file, such as ``"sarsa"``.
        trainer: The class, or ``"module:Class"`` to import it on first use.
    """
    TRAINERS[name] = trainer


def register_study(name: str, study: object) -> None:
    """Make a `Study` available to `pentathlon bench`.

    Args:
        name: Its name on the command line.
        study: A `Study`, its ``"module:name"``, or the name of a module whose `STUDY` is one.
    """
    STUDIES[name] = study


@functools.cache
def load_plugins() -> None:
    """Import the modules that installed packages list as entry points. One that fails is left out, with a warning."""
    for plugin in importlib.metadata.entry_points(group="pentathlon"):
        try:
            plugin.load()
        except Exception as error:
            warnings.warn(f"the plugin {plugin.name} ({plugin.value}) failed to load: {error!r}", stacklevel=2)


def resolve(entry: object) -> Any:
    """What an `entry` of the registry stands for. A name is imported."""
    return pkgutil.resolve_name(entry) if isinstance(entry, str) else entry


def find(table: Mapping[str, object], name: str) -> Any:
    """What is registered as `name` in `table`, by us or by a plugin; None if nothing is."""
    if name not in table:
        load_plugins()
    return resolve(table.get(name))


def problem_of(env_id: str | None) -> Any:
    """The `Problem` or `Game` class behind `env_id`; None for any other environment."""
    return resolve((PROBLEMS | GAMES).get(env_id)) if env_id is not None and is_registered(env_id) else None


def algorithm_name(trainer: type) -> str | None:
    """The name under which exactly the class `trainer` is registered, if it is."""
    for name, entry in TRAINERS.items():
        module, _, attribute = entry.partition(":") if isinstance(entry, str) else ("", "", "")
        if trainer in (entry, getattr(sys.modules.get(module), attribute, None)):
            return name
    return None


def resolve_id(env_id: str) -> str:
    """The registered form of `env_id`, by the rules of `gymnasium.make` and `pettingzoo.make`.

    A ``module:`` in front is imported and left out, and a missing version is the latest.
    """
    module, _, name = env_id.rpartition(":")
    if module:
        importlib.import_module(module)
    if is_registered(name):
        return name
    with contextlib.suppress(PettingZooRegistryError):
        return pettingzoo.spec("parallel", name).id
    namespace, stem, version = parse_env_id(name)
    return get_env_id(namespace, stem, find_highest_version(namespace, stem) if version is None else version)


def is_registered(env_id: object) -> bool:
    """Whether Gymnasium or PettingZoo can make `env_id` without importing a module that the id names."""
    if env_id not in gymnasium.registry and env_id not in GAMES:
        load_plugins()
    return env_id in gymnasium.registry or env_id in pettingzoo.parallel_registry
