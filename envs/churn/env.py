"""`TelcoChurn`, `SyntheticChurn` and `TableBandit`: one problem, with three sources of rows."""

import zlib
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from pentathlon.envs.churn import telco
from pentathlon.envs.churn.config import (
    RowsConfig,
    SyntheticConfig,
    SyntheticConfigV1,
    TableConfig,
    TelcoConfig,
    TelcoConfigV1,
)
from pentathlon.envs.churn.rules import CASE, FIELDS, RULES, Table, make_cases
from pentathlon.envs.churn.synthetic import draw_customers
from pentathlon.envs.problem import Problem
from pentathlon.envs.tables import split
from pentathlon.envs.tables.encoding import (
    check_size,
    column_names,
    feature_names,
    fingerprints,
    learn_scaling,
    raw_features,
    standardised,
)
from pentathlon.envs.tables.inference import infer_classes, infer_columns
from pentathlon.envs.tables.levels import level_numbers
from pentathlon.envs.tables.numbers import MAX_NUMBER
from pentathlon.envs.tables.sheet import Sheet
from pentathlon.kernel import Array, Record

if TYPE_CHECKING:
    import pygame


class LabelledRows(Problem):
    """Labelled rows as a contextual bandit. A subclass reads or draws its rows, and hands them to `_serve`."""

    constants: Table
    encoding: dict[str, Any]
    rules = RULES
    fields = FIELDS
    one_step = True
    sampling_unit = "row"
    render_fps = 2
    fingerprints: Array
    """A hash of the content of each row that is served. Synthetic customers have none."""
    class_shares: Array
    """[class]: its share of the rows that are served, however often it is drawn."""

    def _serve(self, sheet: Sheet, outline: dict[str, Any], labels: Array, chances: Array | None = None) -> None:
        """`chances` is [row, class], for rows whose class is drawn anew each time. `labels` then only stratify."""
        config: RowsConfig = self.config
        check_size(sheet, outline["columns"])
        hashes = fingerprints(sheet, outline["columns"]) if chances is None else None
        sheet.check()

        self.classes: list[str] = outline["classes"]
        rewards = np.eye(len(self.classes)) if config.rewards is None else np.array(config.rewards)
        if len(rewards) != len(self.classes):
            raise ValueError(f"rewards has {len(rewards)} rows, but needs one for each of {self.classes!r:.200}")
        names = outline.get("actions", self.classes)
        self.actions: list[str] = (
            names if len(names) == rewards.shape[1] else [f"action {n}" for n in range(rewards.shape[1])]
        )

        folds, rule = self._folds(hashes, labels)
        test = folds == split.TEST
        self.encoding = config.encoding or (
            outline | {"actions": self.actions} | learn_scaling(raw_features(sheet, outline["columns"]), ~test) | rule
        )
        if config.split != "all" and config.trained_on is None:
            self._refuse_moved_rows(sheet, labels, test)
        chosen = np.isin(folds, split.SERVED[config.split])
        if not chosen.any():
            cause = "was trained on" if config.trained_on is not None else "falls on the other side: it has too few"
            raise ValueError(f"{sheet.name} has no row for split={config.split!r}, as every row {cause}")

        self.feature_names = feature_names(self.encoding["columns"])
        self.features, sizes = standardised(sheet, self.encoding, chosen)
        self.fingerprints = np.zeros(0, np.uint64) if hashes is None else hashes[chosen]
        self.observation_space = spaces.Box(-np.ceil(sizes) - 1, np.ceil(sizes) + 1)
        self.action_space = spaces.Discrete(len(self.actions))
        self.reward_range = (float(rewards.min()), float(rewards.max()))
        self._make_table(rewards, labels[chosen], None if chances is None else chances[chosen])

    def _folds(self, hashes: Array | None, labels: Array) -> tuple[Array, dict[str, Any]]:
        """Each row's fold, and what a new encoding must keep to tell the folds again."""
        config: RowsConfig = self.config
        if config.split == "all":
            return np.full(len(labels), split.TEST + 1, np.int8), {}
        if hashes is None:
            return split.by_position(labels), {}
        if config.trained_on is not None:
            return split.TEST + np.isin(hashes, config.trained_on), {}
        rule = (config.encoding or {}).get("split") or split.choose_rule(hashes, labels)
        return split.folds_of(rule, hashes, labels), {"split": rule}

    def _refuse_moved_rows(self, sheet: Sheet, labels: Array, test: Array) -> None:
        """A split by position holds only while the rows that were trained on are just where they were."""
        if "by_position" in (rule := self.encoding.get("split", {})):
            layouts = (_layout(standardised(sheet, self.encoding, rows)[0], labels[rows]) for rows in (~test, test))
            if rule["by_position"] not in layouts:
                raise ValueError(
                    f"{sheet.name} has changed since this model was trained on it, and an earlier version split it by "
                    "position, so its held-out rows are unknown: restore the file, or train again"
                )

    def _make_table(self, rewards: Array, labels: Array, chances: Array | None) -> None:
        rows, classes = np.arange(len(labels), dtype=np.int32), len(rewards)
        if chances is None:
            self.weights = np.ones(len(rows))
        else:
            labels = np.tile(np.arange(classes, dtype=np.int32), len(rows))
            rows, self.weights = rows.repeat(classes), chances.ravel()
        self.layout = _layout(self.features, labels)
        sizes = np.bincount(labels, self.weights, classes)
        self.class_shares = sizes / sizes.sum()
        drawn = self.weights / sizes[labels] if self.config.balanced else self.weights
        regrets, cases = _regrets(drawn, rewards, known=chances is not None), np.zeros(len(rows), CASE)
        make_cases(rows, labels.astype(np.int32, copy=False), drawn, cases)
        self.constants = Table(self.features, cases, rewards, regrets)

    @classmethod
    def evaluation_options(cls, options: dict[str, Any]) -> dict[str, Any]:
        """The rows that were held out from a model's training rows."""
        held_out = {"train": "test", "fit": "validation"}.get(options.get("split", ""))
        return options if held_out is None else options | {"split": held_out}

    @classmethod
    def tuning_options(cls, options: dict[str, Any]) -> dict[str, Any]:
        return options | {"split": "fit"} if options.get("split") == "train" else options

    def check_states(self, states: Array) -> None:
        counts = {"row": len(self.features), "label": len(self.classes), "action": len(self.actions)}
        for field, count in counts.items():
            if ((states[field] < 0) | (states[field] >= count)).any():
                raise ValueError(f"{field} must lie from 0 to {count - 1:,}")

    def confusion(self, actions: Array) -> Array:
        """Counts [class, action] of the rows of each class that get each action, given `actions` [row]."""
        counts, cases = np.zeros(self.constants.rewards.shape), self.constants.cases
        np.add.at(counts, (cases["label"], actions[cases["row"]]), self.weights)
        return counts

    def rewards_by_row(self, actions: Array) -> tuple[Array, Array]:
        """For each distinct row, its total reward and its number of copies, given `actions` [row].

        Copies of a row are one piece of evidence, except in a table that is all copies of a few profiles.
        """
        cases, rule = self.constants.cases, self.encoding.get("split", {})
        paid = self.weights * self.constants.rewards[cases["label"], actions[cases["row"]]]
        units = cases["row"]
        if len(self.fingerprints) and "salt" in rule:
            units = np.unique(self.fingerprints, return_inverse=True)[1]
        return np.bincount(units, paid), np.bincount(units, self.weights)

    def draw(self, state: Record) -> "pygame.Surface":
        from pentathlon.envs.churn.render import draw

        return draw(state, self.constants, self.feature_names, self.classes, self.actions)


def _layout(features: Array, labels: Array) -> int:
    return zlib.crc32(labels.astype("<i8").data, zlib.crc32(features.ravel().data))


def _regrets(weights: Array, rewards: Array, known: bool) -> Array:
    if not known:
        return np.zeros((0, rewards.shape[1]))
    by_class = weights.reshape(-1, len(rewards))
    expected = by_class / by_class.sum(axis=1, keepdims=True) @ rewards
    return np.asarray(expected.max(axis=1, keepdims=True) - expected)


_CHURN: dict[str, Any] = {"columns": telco.COLUMNS, "classes": telco.CLASSES, "actions": telco.ACTIONS}


class RowsOfAFile(LabelledRows):
    """Rows whose classes are in a column of a table."""

    def _read(self, sheet: Sheet, target: str, outline: dict[str, Any]) -> None:
        self._serve(sheet, outline, level_numbers(sheet.column(target), outline["classes"]))

    @classmethod
    def upgrade(cls, stored_format: int, recipe: dict[str, Any]) -> None:
        """Format 1 split the rows by position."""
        if "encoding" in recipe and recipe.get("options", {}).get("split") != "all":
            recipe["encoding"]["split"] = {"by_position": recipe.get("layout")}


class TelcoChurn(RowsOfAFile):
    """Say whether each of IBM's 7,043 customers stays or leaves."""

    Config = TelcoConfig

    def __init__(self, config: TelcoConfig) -> None:
        super().__init__(config)
        named = [telco.TARGET, *column_names((config.encoding or _CHURN)["columns"])]
        sheet = Sheet(telco.find_table() if config.data is None else config.data, named)
        if config.encoding is None:  # A model may meet a new category, but must not be trained on one as unknown.
            infer_classes(sheet.column(telco.TARGET))
            for spec in telco.COLUMNS:
                if "levels" in spec:
                    level_numbers(sheet.column(spec["name"]), spec["levels"])
        self._read(sheet, telco.TARGET, config.encoding or _CHURN)


class SyntheticChurn(LabelledRows):
    """Say whether each synthetic customer stays or leaves. Regret is known exactly."""

    Config = SyntheticConfig
    info = {"regret": "regret"}

    def __init__(self, config: SyntheticConfig) -> None:
        super().__init__(config)
        _, sheet, leaving = draw_customers(config.rows)
        outline = _CHURN if config.encoding is None else _CHURN | {"columns": config.encoding["columns"]}
        self._serve(sheet, outline, (leaving > 0.5).astype(np.int8), np.stack([1 - leaving, leaving], axis=1))


class TableBandit(RowsOfAFile):
    """Name the class of each row of your own table."""

    Config = TableConfig

    def __init__(self, config: TableConfig) -> None:
        super().__init__(config)
        assert config.data is not None
        assert config.target is not None
        outline = config.encoding
        others = column_names(outline["columns"]) if outline else (*config.drop, *config.categories, *config.numbers)
        sheet = Sheet(config.data, [config.target, *others], config)
        if outline is None:
            outline = {"classes": infer_classes(sheet.column(config.target))} | infer_columns(sheet, [config.target])
        self._read(sheet, config.target, outline)

    @classmethod
    def upgrade(cls, stored_format: int, recipe: dict[str, Any]) -> None:
        """Format 1 also let a feature lie any distance from its mean."""
        super().upgrade(stored_format, recipe)
        if "encoding" in recipe:
            recipe["encoding"]["limit"] = MAX_NUMBER


class TelcoChurnV1(TelcoChurn):
    """Say whether each of IBM's 7,043 customers stays or leaves. Every customer is drawn equally often."""

    Config = TelcoConfigV1


class SyntheticChurnV1(SyntheticChurn):
    """Say whether each synthetic customer stays or leaves. Every customer is drawn equally often."""

    Config = SyntheticConfigV1
