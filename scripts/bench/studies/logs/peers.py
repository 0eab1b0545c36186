"""Vowpal Wabbit and MABWiser as learners from a log, and the search that tunes them."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pentathlon.kernel import Array
from pentathlon.scripts.bench.runner import Row

Grid = dict[str, Sequence[Any]]


class Logged(NamedTuple):
    features: Array
    actions: Array
    rewards: Array
    propensities: Array


def _lines(features: Array) -> list[str]:
    template = "|x " + " ".join(f"f{index}:%.4g" for index in range(features.shape[1]))
    return [template % tuple(row) for row in features.tolist()]


def _wabbit(log: Logged, new: Array, model: str, cb_type: str, rate: float, passes: int, baseline: float) -> Array:
    """A cost is the `baseline` less the reward."""
    import vowpalwabbit

    labels = zip(log.actions + 1, baseline - log.rewards, log.propensities, _lines(log.features), strict=True)
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "log")).write_text("".join("{}:{}:{} {}\n".format(*label) for label in labels))
        flags = f"--cb 2 --cb_type {cb_type} -l {rate} --passes {passes} --holdout_off -c --quiet {model}"
        agent = vowpalwabbit.Workspace(arg_list=[*flags.split(), "-d", str(path)])
        chosen = np.array([agent.predict(line) for line in _lines(new)]) - 1
        agent.finish()
    return np.asarray(chosen)


def _mabwiser(log: Logged, new: Array, l2_lambda: float = 0, k: int = 0, **tree: int) -> Array:
    """It has no intercept of its own, so it is given a constant feature."""
    from mabwiser.mab import MAB, LearningPolicy, NeighborhoodPolicy

    if l2_lambda:
        agent = MAB([0, 1], LearningPolicy.LinGreedy(0, l2_lambda))
    else:
        neighbours = NeighborhoodPolicy.KNearest(k) if k else NeighborhoodPolicy.TreeBandit(tree)
        agent = MAB([0, 1], LearningPolicy.EpsilonGreedy(0), neighbours)
    agent.fit(log.actions, log.rewards, np.pad(log.features, ((0, 0), (0, 1)), constant_values=10))
    return np.array(agent.predict(np.pad(new, ((0, 0), (0, 1)), constant_values=10)))


class Peer(NamedTuple):
    module: str
    choose: Callable[..., Array]
    grids: list[Grid]
    """One for each family of its models."""


_WABBIT: Grid = {
    "rate": (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3),
    "passes": (1, 2, 5, 15, 40, 100),
    "cb_type": ("dr", "mtr", "ips"),
    "baseline": (-0.5, 0, 0.5, 1, 1.5),
}
PEERS = {
    "Vowpal Wabbit": Peer("vowpalwabbit", _wabbit, [{"model": (model,)} | _WABBIT for model in ("", "-q xx")]),
    "MABWiser": Peer(
        "mabwiser",
        _mabwiser,
        [
            {"l2_lambda": (0.01, 0.1, 1, 10, 30, 100, 300, 1000, 3000)},
            {"max_depth": (1, 2, 3, 4, 6, 8, 12, 20, 40), "min_samples_leaf": (1, 2, 5, 10, 20, 40, 80)},
            {"k": (2, 5, 15, 40, 100, 250, 600)},
        ],
    ),
}


def middle(grid: Grid) -> Row:
    return {name: values[(len(values) - 1) // 2] for name, values in grid.items()}


def tuned(grids: list[Grid], value: Callable[[Row], float]) -> Row:
    """The best settings found by climbing from the middle of each of the `grids` until no neighbour is better."""
    known: dict[str, float] = {}

    def remembered(settings: Row) -> float:
        if (key := repr(settings)) not in known:
            known[key] = value(settings)
        return known[key]

    def climbed(grid: Grid) -> Row:
        best, last = middle(grid), None
        while best != last:
            last = best
            for name, values in grid.items():
                place = values.index(best[name])
                best = max(
                    [best, *(best | {name: one} for one in values[max(place - 1, 0) : place + 2])], key=remembered
                )
        return best

    return max(map(climbed, grids), key=remembered)
