"""Options of the churn ids and of `TableBandit-v0`."""

import os
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pentathlon.envs.problem import MAX_REWARD
from pentathlon.envs.tables.options import FeatureOptions
from pentathlon.envs.tables.sheet import Source
from pentathlon.options import Options, option

Matrix = tuple[tuple[float, ...], ...]
CHURN_REWARDS = ((1.0, -1.5), (-2.0, 0.5))
_REWARDS = "The reward of each action (columns) for each true class (rows)"


@dataclass(frozen=True)
class RowsConfig(Options):
    """The options that all ids of labelled rows share."""

    rewards: Matrix | None = option(CHURN_REWARDS, _REWARDS, -MAX_REWARD, MAX_REWARD)
    balanced: bool = option(True, "Show every class equally often, whatever its share of the rows")
    split: Literal["all", "train", "test", "fit", "validation"] = option(
        "all",
        "Rows to show: all, train (about 80%), test (20%), or train's two parts, fit (60%) and validation (20%)",
    )
    encoding: dict[str, Any] | None = option(
        None, "A trained model's `encoding`, so that columns become features just as in its training"
    )
    trained_on: np.ndarray | None = option(
        None, "The `fingerprints` of a model's training rows; split='test' then shows all other rows"
    )

    def check(self) -> None:
        if self.trained_on is not None and self.split != "test":
            raise ValueError("trained_on goes with split='test'")
        if self.rewards is not None and (len({len(row) for row in self.rewards}) != 1 or not self.rewards[0]):
            raise ValueError("rewards must have a row for each class, all of the same length")
        data: Any = getattr(self, "data", None)
        if isinstance(data, str | os.PathLike):  # A checkpoint must find the file from any folder.
            object.__setattr__(self, "data", os.path.abspath(os.path.expanduser(data)))


@dataclass(frozen=True)
class TelcoConfig(RowsConfig):
    """The options of `TelcoChurn-v0`."""

    data: Source | None = option(None, "IBM's table as a file or DataFrame; by default a cached copy, downloaded once")


@dataclass(frozen=True)
class SyntheticConfig(RowsConfig):
    """The options of `SyntheticChurn-v0`."""

    rows: int = option(20_000, "Number of synthetic customers, who are the same in every run", 10, 10_000_000)


@dataclass(frozen=True)
class TelcoConfigV1(TelcoConfig):
    """The options of `TelcoChurn-v1`."""

    balanced: bool = RowsConfig.with_default("balanced", False)


@dataclass(frozen=True)
class SyntheticConfigV1(SyntheticConfig):
    """The options of `SyntheticChurn-v1`."""

    balanced: bool = RowsConfig.with_default("balanced", False)


@dataclass(frozen=True)
class TableConfig(FeatureOptions, RowsConfig):
    """The options of `TableBandit-v0`. `data` and `target` are required."""

    rewards: Matrix | None = option(
        None, f"{_REWARDS}; by default 1 for the right class, else 0", -MAX_REWARD, MAX_REWARD
    )
    balanced: bool = RowsConfig.with_default("balanced", False)
    data: Source | None = option(None, "Your table, as a CSV, Excel or Parquet file or a DataFrame")
    target: str | None = option(None, "The column that holds each row's class")

    def check(self) -> None:
        super().check()
        for name in ("data", "target"):
            if getattr(self, name) is None:
                raise ValueError(f"TableBandit-v0 needs {name}: give data=, a file or DataFrame, and target=, a column")
