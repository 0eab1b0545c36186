"""Points out features that look like outcomes. A policy that leans on one has no such column when it must decide."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pentathlon.envs.tables.encoding import feature_names
from pentathlon.kernel import Array
from pentathlon.trainers.logs.log import Log

_MOST_ROWS, _BINS = 100_000, 10
_EXPLAINED = 0.6
_LOG_FLUKE = np.log(1e-20)


def _variance_within(rewards: Array, cells: Array) -> float:
    """The variance that is left within the `cells` [row], allowing for their number."""
    counts = np.bincount(cells)
    means = np.bincount(cells, rewards) / np.maximum(counts, 1)
    freedom = len(rewards) - np.count_nonzero(counts)
    return float(((rewards - means[cells]) ** 2).sum() / freedom) if 2 * freedom > len(rewards) else np.inf


def _sign(feature: Array, log: Log, variance: float) -> str | None:
    ordered = np.sort(feature)
    edges = np.unique(ordered[np.linspace(0, len(feature) - 1, _BINS + 1).astype(int)])
    bins = edges.searchsorted(feature)
    if (left := _variance_within(log.rewards, log.actions * (_BINS + 1) + bins)) < (1 - _EXPLAINED) * variance:
        return f"it alone explains {1 - left / variance:.0%} of the reward's variance"
    is_usual = feature == ordered[len(ordered) // 2]
    for rewards in (log.rewards[is_usual], log.rewards[~is_usual]):
        if (
            len(rewards)
            and np.ptp(rewards) == 0
            and len(rewards) * np.log(np.mean(log.rewards == rewards[0])) < _LOG_FLUKE
        ):
            return (
                f"it singles out {len(rewards) / len(feature):.1%} of the rows, whose reward is always {rewards[0]:g}"
            )
    return None


def outcome_warnings(log: Log, encoding: Mapping[str, Any]) -> list[str]:
    """A sentence for each column that nearly gives the reward away, or that fixes it in many rows."""
    log = log.take(np.arange(0, len(log.actions), -(-len(log.actions) // _MOST_ROWS)))
    variance, features, warnings = _variance_within(log.rewards, log.actions), iter(log.contexts.T), []
    for spec in encoding["columns"] if 1e-12 * log.rewards.var() < variance < np.inf else ():
        signs = [_sign(next(features), log, variance) for _ in feature_names([spec])]
        if sign := next(filter(None, signs), None):
            warnings.append(
                f"Warning: {spec['name']!r} looks like an outcome, as {sign}. "
                "If it was not known when the offer was chosen, list it in drop and fit again."
            )
    return warnings
