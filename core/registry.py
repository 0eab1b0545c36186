"""Registers a problem with Gymnasium, or a game with PettingZoo, behind the suite's adapters."""

import contextlib
import importlib

import gymnasium
import pettingzoo
from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id
from pettingzoo.env_registry.exceptions import PettingZooRegistryError

PROBLEMS: dict[str, str | type] = {}
"""Single-agent ids, each with its `Problem` class or the ``"module:Class"`` that names it."""

GAMES: dict[str, str | type] = {}
"""Multi-agent ids, likewise with their `Game`."""


def register(env_id: str, problem: str | type) -> None:
    """Make a `Problem` available to `gymnasium.make`, `make_vec`, the SB3 adapter and the trainers."""
    PROBLEMS[env_id] = problem
    gymnasium.register(
        env_id,
        entry_point="pentathlon.envs.single:ProblemEnv",
        vector_entry_point="pentathlon.envs.vector:ProblemVectorEnv",
        kwargs={"problem": problem},
        # The adapter makes both checks itself, at a fraction of the two wrappers' cost.
        order_enforce=False,
        disable_env_checker=True,
    )


def register_game(env_id: str, game: str | type) -> None:
    """Make a `Game` available to `pettingzoo.make`, `make_batch`, the SB3 adapter and the trainers."""
    GAMES[env_id] = game
    pettingzoo.register("parallel", env_id, "pentathlon.envs.parallel:GameEnv", kwargs={"problem": game})
    pettingzoo.register("aec", env_id, "pentathlon.envs.parallel:GameAECEnv", kwargs={"problem": game})


def resolve_id(env_id: str) -> str:
    """The registered form of an id, by the rules of `gymnasium.make` and `pettingzoo.make`.

    A ``module:`` in front is imported and left out, and a missing version is the latest.
    """
    module, _, name = env_id.rpartition(":")
    if module:
        importlib.import_module(module)
    if name in gymnasium.registry:
        return name
    with contextlib.suppress(PettingZooRegistryError):
        return pettingzoo.spec("parallel", name).id
    namespace, stem, version = parse_env_id(name)
    return get_env_id(namespace, stem, find_highest_version(namespace, stem) if version is None else version)


def is_registered(env_id: object) -> bool:
    """Whether Gymnasium or PettingZoo can make this id without importing a module that the id names."""
    return env_id in gymnasium.registry or env_id in pettingzoo.parallel_registry
