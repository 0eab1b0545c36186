"""The one place where finished episodes are recorded, whatever played them."""

import itertools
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
_MOST_WAITING = 1024


class EpisodeRecorder:
    """Collects the metrics of finished episodes until they are taken.

    Args:
        roles: The indices of each role's agents.
        shape: The numbers of copies and of agents.
    """

    def __init__(self, roles: Mapping[str, list[int]], shape: tuple[int, int]) -> None:
        self.count = 0
        """How many episodes have been added in all."""
        self._roles, self._shape = roles, shape
        self._parts: defaultdict[str, list[Any]] = defaultdict(list)
        self._waiting: list[tuple[Array, Array, dict[str, Array]]] = []
        """From `add_rows`. Sorting out many steps at once costs hardly more than one."""

    def add(self, lengths: Any, returns: Any, info: Mapping[str, Any]) -> None:
        """Record one episode of a single agent as numbers, or several as arrays.

        Args:
            lengths: In steps.
            returns: The summed rewards.
            info: Of the last step. What is not of the same kind as `lengths` is left out.
        """
        if self._waiting:
            self._sort_out()
        kind = np.ndarray if isinstance(lengths, np.ndarray) else NUMBERS
        for key, values in info.items():
            if isinstance(values, kind):
                self._parts[_metric_name(key)].append(values)
        self._parts["return"].append(returns)
        self._parts["length"].append(lengths)
        self.count += len(lengths) if kind is np.ndarray else 1

    def add_rows(self, rows: Array, lengths: Array, returns: Array, info: Mapping[str, Any]) -> None:
        """Record some copies of a batch or a game, with a mean over the agents of each role.

        Args:
            rows: The indices of those copies.
            lengths: Of their episodes. The array is kept.
            returns: Of their episodes, shaped [episode, agent]. The array is kept.
            info: Arrays with a row for every copy, and Gymnasium's ``_key`` masks.
        """
        copies, agents = self._shape
        columns = {}
        for key, values in info.items():
            if isinstance(values, np.ndarray) and values.size in (copies, copies * agents) and values.ndim:
                columns[key] = (values if len(values) == copies else values.reshape(copies, -1)).take(rows, 0)
        self._waiting.append((lengths, returns, columns))
        self.count += len(rows)
        if len(self._waiting) >= _MOST_WAITING:
            self._sort_out()

    def _sort_out(self) -> None:
        waiting, self._waiting = self._waiting, []
        for keys, steps in itertools.groupby(waiting, lambda step: tuple(step[2])):
            lengths, returns, infos = zip(*steps, strict=True)
            if count := sum(map(len, lengths)):
                info = {key: np.concatenate([one[key] for one in infos], None).reshape(count, -1) for key in keys}
                self._parts["length"].append(np.concatenate(lengths))
                self._add_means(np.concatenate(returns), info)

    def _add_means(self, returns: Array, info: Mapping[str, Array]) -> None:
        for name, (values, known) in (_numbers_in(info, returns.shape) | {"return": (returns, np.True_)}).items():
            known = np.broadcast_to(known, values.shape)
            for role, agents in self._roles.items():
                counts = known[:, agents].sum(axis=1)
                sums = np.where(known, values, 0)[:, agents].sum(axis=1)[counts > 0]
                if len(sums):
                    means = sums if len(agents) == 1 else sums / counts[counts > 0]
                    self._parts[name if role == SOLO else f"{role}/{name}"].append(means)

    def latest(self) -> dict[str, float]:
        """The metrics of the episode that finished last."""
        self._sort_out()
        return {name: np.ravel(parts[-1])[-1] for name, parts in self._parts.items()}

    def take(self) -> Episodes:
        """The episodes that have finished since the last call."""
        if self._waiting:
            self._sort_out()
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
        if values.shape == shape and not str(key).startswith("_"):
            known = info.get(f"_{key}", np.True_)
            if values.dtype == object:  # Where Gymnasium puts NumPy's booleans.
                known = known & np.reshape([isinstance(value, NUMBERS) for value in values.flat], shape)
                values = np.where(known, values, 0).astype(float)
            if values.dtype.kind in "biuf" and (key != "alive" or shape[1] == 1):
                found[_metric_name(key)] = values, known
    return found


def as_columns(infos: Any) -> dict[str, Any]:
    """A batch's `info` in Gymnasium's usual form, also if it is a list with a dictionary for each copy."""
    if isinstance(infos, Mapping):
        return dict(infos)
    columns: dict[str, Any] = {}
    for row, info in enumerate(infos):
        for key, value in (info or {}).items():
            if key not in columns:
                columns[key], columns[f"_{key}"] = np.empty(len(infos), object), np.zeros(len(infos), np.bool_)
            columns[key][row], columns[f"_{key}"][row] = value, True
    return columns


def as_dictionaries(info: Any, copies: int) -> list[dict[str, Any]]:
    """The inverse of `as_columns`: a batch's `info` as a new dictionary for each of its `copies`."""
    if not isinstance(info, Mapping):
        return [dict(one) for one in info]
    infos: list[dict[str, Any]] = [{} for _ in range(copies)]
    for key, column in info.items():
        if not str(key).startswith("_"):
            values = as_dictionaries(column, copies) if isinstance(column, Mapping) else column
            has_rows = hasattr(values, "__len__") and len(values) == copies
            for row in np.flatnonzero(info.get(f"_{key}", np.ones(copies))):
                infos[row][key] = values[row] if has_rows else values
    return infos
