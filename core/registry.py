"""Registers a problem with Gymnasium, or a game with PettingZoo, behind the suite's adapters."""

import gymnasium
import pettingzoo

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
