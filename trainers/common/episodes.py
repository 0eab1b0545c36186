"""The one place where finished episodes are recorded, whatever played them."""

import math
import numbers
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from pentathlon.kernel import Array
from pentathlon.trainers.common.spaces import SOLO

Episodes = dict[str, Array]
"""For some finished episodes: `return`, `length`, and each number in their last `info`.
In a game all but `length` are means over a role, named as in ``seeker/return``."""

NUMBERS = (float, int, np.bool_, numbers.Real)  # The last takes in the first two, but is slow to test for.


class EpisodeRecorder:
    """Collects the metrics of finished episodes until they are taken."""

    def __init__(self) -> None:
        self.count = 0
        """How many episodes have been added in all."""
        self._parts: defaultdict[str, list[Any]] = defaultdict(list)

    def add(self, lengths: Any, returns: Any, info: Mapping[str, Any]) -> None:
        """Record one episode of a single agent as numbers, or several as arrays.

        Args:
            lengths: In steps.
            returns: The summed rewards.
            info: Of the last step. What is not of the same kind as `lengths` is left out.
        """
        kind = np.ndarray if isinstance(lengths, np.ndarray) else NUMBERS
        for key, values in info.items():
            if isinstance(values, kind):
                self._parts[_metric_name(key)].append(values)
        self._parts["return"].append(returns)
        self._parts["length"].append(lengths)
        self.count += len(lengths) if kind is np.ndarray else 1

    def add_rows(
        self, chosen: Array, lengths: Array, returns: Array, info: Mapping[str, Any], roles: Mapping[str, list[int]]
    ) -> None:
        """Record the `chosen` copies of a batch or a game, with a mean over the agents of each of the `roles`.

        Args:
            lengths: Shaped [env].
            returns: Shaped [env, agent].
            info: Arrays with a row for each copy, and Gymnasium's ``_key`` masks.
        """
        self._parts["length"].append(lengths[chosen])
        self.count += int(np.count_nonzero(chosen))
        for name, (values, known) in (_numbers_in(info, returns.shape) | {"return": (returns, np.True_)}).items():
            values, known = values[chosen], np.broadcast_to(known, values.shape)[chosen]
            for role, agents in roles.items():
                counts = known[:, agents].sum(axis=1)
                sums = np.where(known, values, 0)[:, agents].sum(axis=1)[counts > 0]
                if len(sums):
                    means = sums if len(agents) == 1 else sums / counts[counts > 0]
                    self._parts[name if role == SOLO else f"{role}/{name}"].append(means)

    def latest(self) -> dict[str, float]:
        """The metrics of the episode that finished last."""
        return {name: np.ravel(parts[-1])[-1] for name, parts in self._parts.items()}

    def take(self) -> Episodes:
        """The episodes that have finished since the last call."""
        episodes, self._parts = self._parts, defaultdict(list)
        return {
            name: np.concatenate(parts) if isinstance(parts[0], np.ndarray) else np.array(parts)
            for name, parts in episodes.items()
        }


def _metric_name(key: object) -> str:
    return f"info/{key}" if key in ("return", "length") else str(key)


def _numbers_in(info: Mapping[str, Any], shape: tuple[int, ...]) -> dict[str, tuple[Array, Any]]:
    """From a batch's `info`: each number as [env, agent], with Gymnasium's mask of where it was reported."""
    found = {}
    for key, values in info.items():
        if isinstance(values, np.ndarray) and values.size == math.prod(shape) and not str(key).startswith("_"):
            mask = np.asarray(info.get(f"_{key}", True))
            known = mask.reshape((-1, 1) if mask.ndim < 2 else shape)
            if values.dtype == object:  # Where Gymnasium puts NumPy's booleans.
                known = known & np.reshape([isinstance(value, NUMBERS) for value in values.flat], shape)
                values = np.where(known, values.reshape(shape), 0).astype(float)
            if values.dtype.kind in "biuf" and (key != "alive" or shape[1] == 1):
                found[_metric_name(key)] = values.reshape(shape), known
    return found


def as_columns(infos: Any) -> dict[str, Any]:
    """A batch's `info` in Gymnasium's usual form, also if it is a list with a dictionary for each copy."""
    if isinstance(infos, Mapping):
        return dict(infos)
    columns: dict[str, Any] = {}
    for row, info in enumerate(infos):
        for key, value in (info or {}).items():
            columns.setdefault(key, np.empty(len(infos), object))[row] = value
            columns.setdefault(f"_{key}", np.zeros(len(infos), np.bool_))[row] = True
    return columns
