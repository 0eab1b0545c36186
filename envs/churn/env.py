"""`TelcoChurn-v0`, `SyntheticChurn-v0` and `TableBandit-v0`: one problem, with three sources of rows."""

import zlib
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from pentathlon.envs.churn import telco
from pentathlon.envs.churn.config import RowsConfig, SyntheticConfig, TableConfig, TelcoConfig
from pentathlon.envs.churn.encoding import (
    feature_names,
    learn_scaling,
    level_numbers,
    raw_features,
    standardised,
)
from pentathlon.envs.churn.inference import infer_classes, infer_columns
from pentathlon.envs.churn.rules import CASE, FIELDS, RULES, Table, make_cases
from pentathlon.envs.churn.sheet import Sheet
from pentathlon.envs.churn.synthetic import draw_customers
from pentathlon.envs.problem import Problem
from pentathlon.kernel import Array, Record

if TYPE_CHECKING:
    import pygame

HELD_OUT_SHARE = 0.2


def held_out(strata: Array) -> Array:
    """A fixed fifth of the rows of each stratum."""
    shuffled = np.random.RandomState(0).permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    chosen = np.zeros(len(strata), np.bool_)
    for rows in np.split(order, np.cumsum(np.bincount(strata))[:-1]):
        chosen[rows[: round(HELD_OUT_SHARE * len(rows))]] = True
    return chosen


class LabelledRows(Problem):
    """A subclass reads or draws its rows, and hands them to `_serve`."""

    constants: Table
    encoding: dict[str, Any]
    rules = RULES
    fields = FIELDS
    one_step = True
    render_fps = 2

    def _serve(self, raw: Array, outline: dict[str, Any], labels: Array, chances: Array | None = None) -> None:
        """`chances` is [row, class], for rows whose class is drawn anew each time. `labels` then only stratify."""
        config: RowsConfig = self.config
        self.classes: list[str] = outline["classes"]
        rewards = np.eye(len(self.classes)) if config.rewards is None else np.array(config.rewards)
        if len(rewards) != len(self.classes):
            raise ValueError(f"rewards has {len(rewards)} rows, but needs one for each of {self.classes!r:.200}")
        names = outline.get("actions", self.classes)
        self.actions: list[str] = (
            names if len(names) == rewards.shape[1] else [f"action {n}" for n in range(rewards.shape[1])]
        )

        test = np.zeros(len(labels), np.bool_) if config.split == "all" else held_out(labels)
        self.encoding = config.encoding or outline | {"actions": self.actions} | learn_scaling(raw, ~test)
        self.feature_names = feature_names(self.encoding["columns"])
        features = standardised(raw, self.encoding)
        bound = np.ceil(np.abs(features).max(axis=0)) + 1
        self.observation_space = spaces.Box(-bound, bound)
        self.action_space = spaces.Discrete(len(self.actions))
        self.reward_range = (float(rewards.min()), float(rewards.max()))

        chosen = test if config.split == "test" else ~test
        if not chosen.any():
            raise ValueError("the table has too few rows to hold any out for split='test'")
        self.features, count = features[chosen], int(chosen.sum())
        if chances is None:
            rows, labels, self.weights = np.arange(count), labels[chosen], np.ones(count)
        else:
            (rows, labels), self.weights = (
                np.divmod(np.arange(count * len(rewards)), len(rewards)),
                chances[chosen].ravel(),
            )
        drawn = self.weights / np.bincount(labels, self.weights)[labels] if config.balanced else self.weights
        cases = np.zeros(len(rows), CASE)
        make_cases(rows, labels, drawn, cases)
        self.constants = Table(self.features, cases, rewards, _regrets(drawn, rewards, known=chances is not None))
        self.layout = zlib.crc32(labels.astype("<i8").data, zlib.crc32(self.features.data))

    def confusion(self, actions: Array) -> Array:
        """[class, action]: how many rows of each class get each action, given an action for each row."""
        counts, cases = np.zeros(self.constants.rewards.shape), self.constants.cases
        np.add.at(counts, (cases["label"], actions[cases["row"]]), self.weights)
        return counts

    def draw(self, state: Record) -> "pygame.Surface":
        from pentathlon.envs.churn.render import draw

        return draw(state, self)


def _regrets(weights: Array, rewards: Array, known: bool) -> Array:
    if not known:
        return np.zeros((0, rewards.shape[1]))
    by_class = weights.reshape(-1, len(rewards))
    expected = by_class / by_class.sum(axis=1, keepdims=True) @ rewards
    return np.asarray(expected.max(axis=1, keepdims=True) - expected)


_CHURN = {"columns": telco.COLUMNS, "classes": telco.CLASSES, "actions": telco.ACTIONS}


def _read(sheet: Sheet, target: str, outline: dict[str, Any]) -> tuple[Array, dict[str, Any], Array]:
    labels = level_numbers(sheet.column(target), outline["classes"])
    return raw_features(sheet, outline["columns"]), outline, labels


class TelcoChurn(LabelledRows):
    """Say whether each of IBM's 7,043 customers stays or leaves."""

    Config = TelcoConfig

    def __init__(self, config: TelcoConfig) -> None:
        super().__init__(config)
        sheet = Sheet(telco.find_table() if config.data is None else config.data)
        if config.encoding is None:
            infer_classes(sheet.column(telco.TARGET))  # Refuses a table of one class.
        self._serve(*_read(sheet, telco.TARGET, config.encoding or _CHURN))


class SyntheticChurn(LabelledRows):
    """The same with made-up customers, so that regret is exact."""

    Config = SyntheticConfig
    info = {"regret": "regret"}

    def __init__(self, config: SyntheticConfig) -> None:
        super().__init__(config)
        table, raw, leaving = draw_customers(config.rows)
        if config.encoding is not None:
            raw = raw_features(Sheet(table), config.encoding["columns"])
        self._serve(raw, _CHURN, (leaving > 0.5).astype(np.int64), np.stack([1 - leaving, leaving], axis=1))


class TableBandit(LabelledRows):
    """Name the class of each row of your own table."""

    Config = TableConfig

    def __init__(self, config: TableConfig) -> None:
        super().__init__(config)
        assert config.data is not None
        assert config.target is not None
        sheet, outline = Sheet(config.data), config.encoding
        if outline is None:
            outline = {"classes": infer_classes(sheet.column(config.target)), "columns": infer_columns(sheet, config)}
        self._serve(*_read(sheet, config.target, outline))
