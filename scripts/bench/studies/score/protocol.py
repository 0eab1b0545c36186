"""The five events of the Pentathlon score. Any change that could move a score needs a new `VERSION`."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pentathlon.options import unknown
from pentathlon.streams import derive, new_stream, shuffle

VERSION = 1
TUNING_SEEDS = range(1000)
"""Choose settings on any of these."""
SCORING_SEEDS = range(77_000, 77_005)
"""Scores come from these, and nothing may be chosen on them."""
LEVELS = ("standard", "hard")


class Level(NamedTuple):
    """The standard or the hard setting of an event."""

    options: Mapping[str, Any]
    anchors: tuple[float, float] | None = None
    """The mean returns that score 0 and 100. With None the event scores regret while learning, against the optimum."""


class Event(NamedTuple):
    """One problem, with its budget and its way of scoring."""

    title: str
    steps: int
    standard: Level
    hard: Level
    episodes: int = 0
    """That the final policy plays. On the grid, each agent's counts as one."""
    scale: Callable[[float], float] = float
    """Scores are linear in this function of the mean return."""
    shuffled: str | None = None
    """An option with an entry for each action. Each seed has its own order, so that no fixed action wins."""


_RISKS = (0.1, 0.3, 0.5, 0.7, 0.9)
_FIVE_OFFERS = [[round(0.25 - (leaves - risk) ** 2, 2) for risk in _RISKS] for leaves in (0, 1)]
"""Each offer is the best one for the customers whose chance of leaving is nearest to its risk."""

EVENTS = {
    "CandyBandit-v0": Event(
        "Bandit",
        2000,
        Level({"probabilities": [0.01, 0.05, 0.20, 0.50, 0.65, 0.90]}),
        Level({"probabilities": [odd / 100 for odd in range(1, 100, 2)]}),
        shuffled="probabilities",
    ),
    "SyntheticChurn-v1": Event(
        "Churn",
        5000,
        Level({"rewards": [[1.0, -1.5], [-2.0, 0.5]]}),
        Level({"rewards": _FIVE_OFFERS}),
        shuffled="rewards",
    ),
    "FlapPyBird-v1": Event(
        "Bird",
        500_000,
        Level({"max_score": 100}, (-1, 100)),
        Level({"max_score": 100, "gap": 80}, (-1, 100)),
        episodes=50,
        scale=lambda mean: math.log(2 + mean),
    ),
    "Seeker-v1": Event(
        "Hide and seek",
        500_000,
        Level({}, (0.0147, 0.9405)),
        Level({"size": 15, "n_walls": 28}, (0.005, 0.8839)),
        episodes=250,
    ),
    "LoadBalancing-v1": Event(
        "Load balancing",
        500_000,
        Level({"max_cycles": 500}, (-498.5, -112.6)),
        Level({"max_cycles": 500, "pattern": "center"}, (-480.2, -87.3)),
        episodes=400,
        scale=lambda mean: -math.log(-mean),
    ),
}


def level_of(env_id: str, level: str) -> Level:
    """The `level`, ``"standard"`` or ``"hard"``, of the event on `env_id`."""
    if env_id not in EVENTS:
        raise unknown("event", env_id, EVENTS)
    if level not in LEVELS:
        raise unknown("level", level, LEVELS)
    return EVENTS[env_id].hard if level == "hard" else EVENTS[env_id].standard


def options_for(env_id: str, level: str, seed: int) -> dict[str, Any]:
    """The environment's options in one run."""
    options = dict(level_of(env_id, level).options)
    if name := EVENTS[env_id].shuffled:
        values = np.array(options[name])
        shuffle(new_stream(derive(seed, "environment", 1))[0], order := np.arange(values.shape[-1]), len(order))
        options[name] = values[..., order].tolist()
    return options


def score_of(env_id: str, result: float, anchors: tuple[float, float]) -> float:
    """Where `result` lies between the `anchors`, which score 0 and 100."""
    own, chance, reference = map(EVENTS[env_id].scale, (result, *anchors))
    return 100 * (own - chance) / (reference - chance)
